// The device's memory. The high bits of an address number its allocation, so no overrun reaches another.
#include <cstdarg>
#include <cstdio>

#include "emulator.h"

void fail(CUresult code, const char *format, ...) {
  char message[1000];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  throw Fault{code, message};
}

void Region::open(u64 wanted) {
  size = wanted;
  bytes = (u8 *)memset(malloc(size + 1), 0xff, size);
}

void Region::close() {
  free(bytes), free(ofWords), free(ofBytes);
  *this = {};
}

static std::vector<Region> regions;
static u64 usedBytes;
constexpr u64 firstAddress = 1ull << 44, offsetBits = 32, mostRegions = 1 << 20;

u64 allocate(u64 bytes) {
  bool fits = bytes >> offsetBits == 0 && usedBytes + bytes <= (u64)setting("EMULATED_MEGABYTES", 4096) << 20;
  if (!fits || regions.size() == mostRegions) fail(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  usedBytes += bytes;
  regions.emplace_back().open(bytes);
  return firstAddress + ((regions.size() - 1) << offsetBits);
}

Region &regionOf(u64 address, u64 &offset) {
  u64 number = (address - firstAddress) >> offsetBits;
  if (number >= regions.size() || !regions[number].bytes) {
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "the address %lx is not in use, or has been freed", address);
  }
  offset = (u32)address;
  return regions[number];
}

void release(u64 address) {
  u64 offset;
  Region &region = regionOf(address, offset);
  if (offset) fail(CUDA_ERROR_INVALID_VALUE, "the address to free is inside an allocation");
  usedBytes -= region.size;
  region.close();
}

u8 *deviceBytes(u64 address, u64 bytes) {
  u64 offset;
  Region &region = regionOf(address, offset);
  if (bytes > region.size || offset > region.size - bytes) {
    fail(CUDA_ERROR_INVALID_VALUE, "%lu bytes at %lu are out of bounds of %lu", bytes, offset, region.size);
  }
  return region.bytes + offset;
}
