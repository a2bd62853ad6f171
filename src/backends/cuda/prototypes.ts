// What we use of the driver, NVRTC and cuBLAS, spelled as in their headers. A test holds every line to those.

/** The C types that are not pointers, as `koffi` knows them. */
export const valueTypes = {
  int: "int",
  unsigned: "uint",
  size_t: "size_t",
  "long long": "int64",
  "unsigned long long": "uint64",
  CUdevice: "int",
  CUdeviceptr: "uint64",
  CUdevice_attribute: "int",
  CUresult: "int",
  CUstreamCaptureMode: "int",
  nvrtcResult: "int",
  cublasMath_t: "int",
  cublasOperation_t: "int",
  cublasStatus_t: "int",
} as const;

/** The parameters of functions, by the symbol that the library exports. Each gives a status, which is 0 for success. */
export type Prototypes = Readonly<Record<string, readonly string[]>>;

/** A driver for CUDA 12.0 has all of these. */
export const driverPrototypes = {
  cuInit: ["unsigned"],
  cuDriverGetVersion: ["int *"],
  cuGetErrorString: ["CUresult", "const char **"],
  cuDeviceGet: ["CUdevice *", "int"],
  cuDeviceGetName: ["char *", "int", "CUdevice"],
  cuDeviceGetAttribute: ["int *", "CUdevice_attribute", "CUdevice"],
  cuDeviceTotalMem_v2: ["size_t *", "CUdevice"],
  cuDevicePrimaryCtxRetain: ["CUcontext *", "CUdevice"],
  cuCtxSetCurrent: ["CUcontext"],
  cuMemAlloc_v2: ["CUdeviceptr *", "size_t"],
  cuMemFree_v2: ["CUdeviceptr"],
  cuMemcpyHtoDAsync_v2: ["CUdeviceptr", "const void *", "size_t", "CUstream"],
  cuMemcpyDtoHAsync_v2: ["void *", "CUdeviceptr", "size_t", "CUstream"],
  cuMemcpyDtoDAsync_v2: ["CUdeviceptr", "CUdeviceptr", "size_t", "CUstream"],
  cuModuleLoadData: ["CUmodule *", "const void *"],
  cuModuleGetFunction: ["CUfunction *", "CUmodule", "const char *"],
  cuLaunchKernel: [
    "CUfunction",
    ...(["unsigned", "unsigned", "unsigned", "unsigned", "unsigned", "unsigned", "unsigned"] as const),
    ...(["CUstream", "void **", "void **"] as const),
  ],
  cuStreamCreate: ["CUstream *", "unsigned"],
  cuStreamSynchronize: ["CUstream"],
  cuStreamBeginCapture_v2: ["CUstream", "CUstreamCaptureMode"],
  cuStreamEndCapture: ["CUstream", "CUgraph *"],
  cuGraphCreate: ["CUgraph *", "unsigned"],
  cuGraphDestroy: ["CUgraph"],
  cuGraphAddKernelNode_v2: [
    "CUgraphNode *",
    "CUgraph",
    "const CUgraphNode *",
    "size_t",
    "const CUDA_KERNEL_NODE_PARAMS *",
  ],
  cuGraphAddChildGraphNode: ["CUgraphNode *", "CUgraph", "const CUgraphNode *", "size_t", "CUgraph"],
  cuGraphInstantiateWithFlags: ["CUgraphExec *", "CUgraph", "unsigned long long"],
  cuGraphExecKernelNodeSetParams_v2: ["CUgraphExec", "CUgraphNode", "const CUDA_KERNEL_NODE_PARAMS *"],
  cuGraphExecChildGraphNodeSetParams: ["CUgraphExec", "CUgraphNode", "CUgraph"],
  cuGraphExecDestroy: ["CUgraphExec"],
  cuGraphLaunch: ["CUgraphExec", "CUstream"],
} as const satisfies Prototypes;

export const nvrtcPrototypes = {
  nvrtcVersion: ["int *", "int *"],
  nvrtcGetNumSupportedArchs: ["int *"],
  nvrtcGetSupportedArchs: ["int *"],
  nvrtcCreateProgram: [
    "nvrtcProgram *",
    "const char *",
    "const char *",
    "int",
    "const char *const *",
    "const char *const *",
  ],
  nvrtcCompileProgram: ["nvrtcProgram", "int", "const char *const *"],
  nvrtcGetProgramLogSize: ["nvrtcProgram", "size_t *"],
  nvrtcGetProgramLog: ["nvrtcProgram", "char *"],
  nvrtcGetCUBINSize: ["nvrtcProgram", "size_t *"],
  nvrtcGetCUBIN: ["nvrtcProgram", "char *"],
  nvrtcGetPTXSize: ["nvrtcProgram", "size_t *"],
  nvrtcGetPTX: ["nvrtcProgram", "char *"],
  nvrtcDestroyProgram: ["nvrtcProgram *"],
} as const satisfies Prototypes;

const batchedProduct = <Float extends string>(float: Float) =>
  [
    ...(["cublasHandle_t", "cublasOperation_t", "cublasOperation_t", "int", "int", "int"] as const),
    ...([`const ${float} *`, `const ${float} *`, "int", "long long", `const ${float} *`, "int", "long long"] as const),
    ...([`const ${float} *`, `${float} *`, "int", "long long", "int"] as const),
  ] as const;

export const cublasPrototypes = {
  cublasCreate_v2: ["cublasHandle_t *"],
  cublasSetStream_v2: ["cublasHandle_t", "cudaStream_t"],
  cublasSetWorkspace_v2: ["cublasHandle_t", "void *", "size_t"],
  cublasSetMathMode: ["cublasHandle_t", "cublasMath_t"],
  cublasSgemmStridedBatched: batchedProduct("float"),
  cublasDgemmStridedBatched: batchedProduct("double"),
} as const satisfies Prototypes;

/** These give a `const char *` instead. */
export const explainers = {
  nvrtcGetErrorString: "nvrtcResult",
  cublasGetStatusString: "cublasStatus_t",
} as const;

export const constants = {
  CUDA_ERROR_OUT_OF_MEMORY: 2,
  CUDA_ERROR_STUB_LIBRARY: 34,
  CUDA_ERROR_NO_DEVICE: 100,
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: 803,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 76,
  CU_STREAM_NON_BLOCKING: 1,
  CU_STREAM_CAPTURE_MODE_RELAXED: 2,
  NVRTC_ERROR_COMPILATION: 6,
  CUBLAS_OP_N: 0,
  CUBLAS_OP_T: 1,
  CUBLAS_DEFAULT_MATH: 0,
} as const;

/** `CUDA_KERNEL_NODE_PARAMS`: its size, and the offsets of the fields that are not left zero. */
export const kernelNode = {
  bytes: 72,
  fields: {
    func: 0,
    gridDimX: 8,
    gridDimY: 12,
    gridDimZ: 16,
    blockDimX: 20,
    blockDimY: 24,
    blockDimZ: 28,
    kernelParams: 40,
  },
} as const;
