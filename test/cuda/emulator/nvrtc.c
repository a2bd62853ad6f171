// The real NVRTC, named in REAL_NVRTC when this is built, but for one thing: it appends the PTX to each binary.
#include <dlfcn.h>
#include <nvrtc.h>

#include "libraries.h"

#define REAL(name) ((__typeof__(&name))dlsym(dlopen(REAL_NVRTC, RTLD_NOW), #name))

const char *nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcVersion(int *major, int *minor) { return REAL(nvrtcVersion)(major, minor); }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int *list) { return REAL(nvrtcGetSupportedArchs)(list); }
nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) { return REAL(nvrtcDestroyProgram)(program); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) { return REAL(nvrtcGetProgramLogSize)(program, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) { return REAL(nvrtcGetProgramLog)(program, log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) { return REAL(nvrtcGetPTXSize)(program, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) { return REAL(nvrtcGetPTX)(program, ptx); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count,
                               const char *const *headers, const char *const *names) {
  return REAL(nvrtcCreateProgram)(program, source, name, count, headers, names);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  return REAL(nvrtcCompileProgram)(program, count, options);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  size_t ptx = 0;
  nvrtcResult result = nvrtcGetPTXSize(program, &ptx) ?: REAL(nvrtcGetCUBINSize)(program, size);
  *size += ptx;
  return result;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *binary) {
  return REAL(nvrtcGetCUBIN)(program, binary) ?: nvrtcGetPTX(program, binary + endOfBinary(binary));
}
