// What the stand-ins for the other libraries need of the driver's.
#pragma once
#include <cuda.h>
#include <elf.h>

#ifdef __cplusplus
extern "C" {
#endif

// Puts a call on a copy of the data into a stream, or into the graph that it is capturing.
CUresult emulatorEnqueue(CUstream, void (*perform)(const void *data), const void *data, size_t bytes);
// For queued work: where device memory lies on the host. Out of bounds, it does not return.
void *emulatorBytes(const void *address, size_t bytes);
int emulatorIsCapturing(void);

#ifdef __cplusplus
}
#endif

// The emulator cannot run machine code, so a binary is followed by the PTX that it was made from, which starts here.
static inline size_t endOfBinary(const char *image) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  size_t segments = header->e_phoff + header->e_phnum * header->e_phentsize;
  size_t sections = header->e_shoff + header->e_shnum * header->e_shentsize;
  return segments > sections ? segments : sections;
}
