// The runtime API, for programs that nvcc links with no runtime of its own. Their PTX must not be compressed.
#include <cuda_runtime_api.h>

#include "emulator.h"

namespace {

struct Registered {
  const char *ptx, *name;
  CUfunction function;
};

// Programs register their kernels before `main`.
std::map<const void *, Registered> &kernels() {
  static std::map<const void *, Registered> all;
  return all;
}

// The two APIs give the same numbers to the errors that they share.
cudaError_t asRuntime(CUresult result) { return (cudaError_t)result; }

CUresult load(Registered &kernel) {
  static std::map<const char *, CUmodule> modules;
  CUmodule &module = modules[kernel.ptx];
  CUresult result = module ? CUDA_SUCCESS : cuModuleLoadData(&module, kernel.ptx);
  return result ?: cuModuleGetFunction(&kernel.function, module, kernel.name);
}

} // namespace

extern "C" {

// The wrapper's second word is the address of a container, whose second word is the length of its contents.
void **__cudaRegisterFatBinary(void *wrapper) {
  const u64 *container = ((const u64 **)wrapper)[1];
  return (void **)memmem(container, 16 + container[1], ".version", strlen(".version"));
}

void __cudaRegisterFunction(void **ptx, const char *stub, char *, const char *name) { kernels()[stub] = {(const char *)ptx, name}; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 0; }

// Each kernel has a stub for `<<< >>>`, which must link although nothing calls it.
void __cudaPopCallConfiguration() { abort(); }
void __cudaGetKernel() { abort(); }
void __cudaLaunchKernel() { abort(); }

cudaError_t cudaSetDevice(int number) {
  CUdevice device;
  CUcontext context;
  return asRuntime(cuInit(0) ?: cuDeviceGet(&device, number) ?: cuDevicePrimaryCtxRetain(&context, device) ?: cuCtxSetCurrent(context));
}

const char *cudaGetErrorString(cudaError_t error) {
  const char *text;
  cuGetErrorString((CUresult)error, &text);
  return text;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return asRuntime(cuStreamCreate(stream, flags)); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return asRuntime(cuStreamSynchronize(stream)); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return asRuntime(cuStreamSynchronize(stream)); }
cudaError_t cudaMalloc(void **address, size_t bytes) { return asRuntime(cuMemAlloc((CUdeviceptr *)address, bytes)); }
cudaError_t cudaFree(void *address) { return asRuntime(cuMemFree((CUdeviceptr)address)); }

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind direction, cudaStream_t stream) {
  if (direction == cudaMemcpyHostToDevice) return asRuntime(cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream));
  if (direction == cudaMemcpyDeviceToHost) return asRuntime(cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream));
  return asRuntime(cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream));
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **parameters, size_t shared, cudaStream_t stream) {
  Registered &kernel = kernels().at(stub);
  CUresult loaded = kernel.function ? CUDA_SUCCESS : load(kernel);
  return asRuntime(loaded ?: cuLaunchKernel(kernel.function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, parameters, nullptr));
}
}
