// The driver API. Work waits in its stream until the host synchronises, so a missing wait shows as a wrong result.
#include <cstdio>

#include "emulator.h"
#include "libraries.h"

// A launch, or else a call of `perform` on `data`.
struct Work {
  Launch launch;
  void (*perform)(const void *data);
  std::vector<u8> data;
};

struct CUctx_st {};

struct CUgraphNode_st {
  CUgraph graph;
  size_t position;
};

// Each node is a kernel or a child graph. Only chains are known, so that a missing edge is a fault.
struct CUgraph_st {
  std::vector<std::vector<Work>> nodes;
  bool isDestroyed = false;
};

struct CUgraphExec_st {
  CUgraph source;
  std::vector<std::vector<Work>> nodes;
  bool isDestroyed = false;
};

struct CUstream_st {
  std::vector<Work> queue;
  CUgraph capture = nullptr;
  bool isCaptureSpoilt = false;
};

namespace {

CUctx_st primary;
thread_local CUcontext current;
bool isInitialised;
// There is one stream, so that no two can race.
CUstream_st theStream;
Fault lasting, latest;
std::map<std::string, long> calls;

void insist(bool holds, const char *what) {
  if (!holds) fail(CUDA_ERROR_INVALID_VALUE, "%s", what);
}

enum Needs { NOTHING, INITIALISATION, CONTEXT, NO_CAPTURE };

void prepare(const char *name, Needs needs) {
  calls[name]++;
  if (needs >= INITIALISATION && !isInitialised) fail(CUDA_ERROR_NOT_INITIALIZED, "initialization error");
  if (needs >= CONTEXT && !current) fail(CUDA_ERROR_INVALID_CONTEXT, "invalid device context");
  if (needs >= CONTEXT && lasting.code) throw lasting;
  if (needs == NO_CAPTURE && theStream.capture) {
    theStream.isCaptureSpoilt = true;
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s is not permitted while a stream is capturing", name);
  }
}

#define CALL(needs, ...)      \
  try {                       \
    prepare(__func__, needs); \
    __VA_ARGS__;              \
    return CUDA_SUCCESS;      \
  } catch (Fault & fault) {   \
    latest = fault;           \
    return fault.code;        \
  }

void enqueue(CUstream stream, const Work &work) {
  insist(stream == &theStream, "that is not a stream that was created");
  if (stream->capture) stream->capture->nodes.push_back({work});
  else stream->queue.push_back(work);
}

// As on a real device, a kernel's fault ends the context.
void drain(CUstream stream) {
  insist(stream == &theStream, "that is not a stream that was created");
  std::vector<Work> queue = std::move(stream->queue);
  try {
    for (Work &work : queue) work.perform ? work.perform(work.data.data()) : execute(work.launch);
  } catch (Fault &fault) {
    throw lasting = fault;
  }
}

Work launchOf(const CUDA_KERNEL_NODE_PARAMS &given) {
  const CUfunc_st *function = given.func;
  insist(function && !given.extra && !given.kern && !given.ctx, "a launch needs a function and its parameters");
  insist(given.gridDimX && given.gridDimX < 1u << 31 && given.gridDimY && given.gridDimY < 1u << 16, "the grid is too large or empty");
  insist(given.blockDimX && given.blockDimX <= function->mostThreads && given.blockDimX <= 1024, "the block is too large or empty");
  insist(given.gridDimZ == 1 && given.blockDimY == 1 && given.blockDimZ == 1 && !given.sharedMemBytes, "the emulator has no such launch");
  Work work{{function, given.gridDimX, given.gridDimY, given.blockDimX, std::vector<u8>(function->parameterBytes)}};
  void **value = given.kernelParams;
  for (auto [offset, bytes] : function->parameters) memcpy(&work.launch.parameters[offset], *value++, bytes);
  return work;
}

struct Transfer {
  u64 device, bytes;
  void *host;
};

Work transferOf(void (*perform)(const void *), Transfer transfer, const void *staged = nullptr) {
  deviceBytes(transfer.device, transfer.bytes);
  Work work{{}, perform, std::vector<u8>(sizeof transfer + (staged ? transfer.bytes : 0))};
  memcpy(work.data.data(), &transfer, sizeof transfer);
  if (staged) memcpy(work.data.data() + sizeof transfer, staged, transfer.bytes);
  return work;
}

void upload(const void *data) {
  auto *transfer = (const Transfer *)data;
  memcpy(deviceBytes(transfer->device, transfer->bytes), transfer + 1, transfer->bytes);
}

void download(const void *data) {
  auto *transfer = (const Transfer *)data;
  memcpy(transfer->host, deviceBytes(transfer->device, transfer->bytes), transfer->bytes);
}

template <class Object> Object *alive(Object *object) {
  insist(object && !object->isDestroyed, "a graph is used after it was destroyed");
  return object;
}

std::vector<Work> flattened(const std::vector<std::vector<Work>> &nodes) {
  std::vector<Work> all;
  for (auto &node : nodes) all.insert(all.end(), node.begin(), node.end());
  return all;
}

CUgraphNode append(CUgraph graph, const CUgraphNode *after, size_t count, std::vector<Work> work) {
  size_t position = alive(graph)->nodes.size();
  bool followsLast = count == 1 && after[0]->graph == graph && after[0]->position + 1 == position;
  insist(position ? followsLast : count == 0, "a node does not depend on the one before it");
  graph->nodes.push_back(std::move(work));
  return new CUgraphNode_st{graph, position};
}

void replace(CUgraphExec executable, CUgraphNode node, std::vector<Work> work) {
  insist(alive(executable)->source == alive(node->graph), "the node is of another graph");
  std::vector<Work> &old = executable->nodes[node->position];
  insist(old.size() == work.size() && !old[0].perform == !work[0].perform, "the topology has changed");
  old = std::move(work);
}

CUmodule load(const char *image) {
  long capability = setting("EMULATED_CAPABILITY", 90), driver = setting("EMULATED_DRIVER_VERSION", 13000);
  bool isBinary = !strncmp(image, "\177ELF", 4);
  CUmodule module = parse(isBinary ? image + endOfBinary(image) : image);
  // PTX 8.n came with CUDA 12.n, and 9.n with 13.n. A binary needs only a driver of its major version.
  int needed = (module->version / 10 + 4) * 1000 + (isBinary ? 0 : module->version % 10 * 10);
  if (needed > driver) fail(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the code was compiled with an unsupported toolchain");
  if (module->target > capability || (isBinary && module->target / 10 != capability / 10)) {
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device");
  }
  return module;
}

int attributeOf(CUdevice_attribute attribute) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return setting("EMULATED_CAPABILITY", 90) / 10;
  insist(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, "the emulator has no such attribute");
  return setting("EMULATED_CAPABILITY", 90) % 10;
}

u64 totalBytes() { return (u64)setting("EMULATED_MEGABYTES", 4096) << 20; }

} // namespace

extern "C" {

// For tests: how often a function has been called.
long emulatorCalls(const char *name) { return calls[name]; }

CUresult emulatorEnqueue(CUstream stream, void (*perform)(const void *), const void *data, size_t bytes) {
  CALL(CONTEXT, enqueue(stream, {{}, perform, {(const u8 *)data, (const u8 *)data + bytes}}))
}

void *emulatorBytes(const void *address, size_t bytes) { return deviceBytes((u64)address, bytes); }
int emulatorIsCapturing() { return theStream.capture != nullptr; }

CUresult cuInit(unsigned flags) {
  CALL(NOTHING, insist(!flags, "the flags must be 0");
       if (!setting("EMULATED_DEVICES", 1)) fail(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected");
       isInitialised = true)
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  *text = code == latest.code ? latest.message.c_str() : "unknown error";
  return CUDA_SUCCESS;
}

// NVRTC asks for the driver's cache in this way, and does without.
CUresult cuGetExportTable(const void **, const CUuuid *) { return CUDA_ERROR_NOT_FOUND; }

CUresult cuDriverGetVersion(int *version) { CALL(NOTHING, *version = setting("EMULATED_DRIVER_VERSION", 13000)) }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { CALL(INITIALISATION, insist(!ordinal, "no such device"); *device = 0) }
CUresult cuDeviceGetName(char *name, int length, CUdevice) { CALL(INITIALISATION, snprintf(name, length, "Emulated GPU")) }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) { CALL(INITIALISATION, *value = attributeOf(which)) }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { CALL(INITIALISATION, *bytes = totalBytes()) }
// Unlike the real one, this forgives a fault, so that one process can test several.
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) { CALL(INITIALISATION, *context = &primary; lasting = {}) }
CUresult cuCtxSetCurrent(CUcontext context) { CALL(INITIALISATION, insist(context == &primary, "no such context"); current = context) }

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { CALL(NO_CAPTURE, insist(bytes, "no bytes"); *address = allocate(bytes)) }
CUresult cuMemFree(CUdeviceptr address) { CALL(NO_CAPTURE, release(address)) }

// The host's memory is pageable, so it cannot be captured, and what is uploaded is copied at once.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  CALL(NO_CAPTURE, enqueue(stream, transferOf(upload, {to, bytes}, from)))
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CALL(NO_CAPTURE, enqueue(stream, transferOf(download, {from, bytes, to})))
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CALL(CONTEXT, enqueue(stream, transferOf(download, {from, bytes, deviceBytes(to, bytes)})))
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) { CALL(NO_CAPTURE, *module = load((const char *)image)) }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  CALL(CONTEXT, if (!module->functions.count(name)) fail(CUDA_ERROR_NOT_FOUND, "named symbol not found");
       *function = &module->functions[name])
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threadsX, unsigned threadsY,
                        unsigned threadsZ, unsigned shared, CUstream stream, void **parameters, void **extra) {
  CALL(CONTEXT, enqueue(stream, launchOf({function, x, y, z, threadsX, threadsY, threadsZ, shared, parameters, extra})))
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) { CALL(CONTEXT, insist(flags <= 1, "no such flags"); *stream = &theStream) }
CUresult cuStreamSynchronize(CUstream stream) { CALL(NO_CAPTURE, drain(stream)) }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  CALL(NO_CAPTURE, insist(stream == &theStream && mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "cannot capture that");
       stream->capture = new CUgraph_st; stream->isCaptureSpoilt = false)
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  CALL(CONTEXT, insist(stream->capture, "the stream is not capturing");
       *graph = stream->isCaptureSpoilt ? nullptr : stream->capture; stream->capture = nullptr;
       if (!*graph) fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"))
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) { CALL(CONTEXT, insist(!flags, "the flags must be 0"); *graph = new CUgraph_st) }
CUresult cuGraphDestroy(CUgraph graph) { CALL(CONTEXT, *alive(graph) = {{}, true}) }
CUresult cuGraphExecDestroy(CUgraphExec executable) { CALL(CONTEXT, *alive(executable) = {nullptr, {}, true}) }

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *given) {
  CALL(CONTEXT, *node = append(graph, after, count, {launchOf(*given)}))
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUgraph child) {
  CALL(CONTEXT, *node = append(graph, after, count, flattened(alive(child)->nodes)))
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
  CALL(NO_CAPTURE, insist(!flags, "the emulator has no such flags"); *executable = new CUgraphExec_st{graph, alive(graph)->nodes})
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given) {
  CALL(CONTEXT, replace(executable, node, {launchOf(*given)}))
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  CALL(CONTEXT, replace(executable, node, flattened(alive(child)->nodes)))
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CALL(NO_CAPTURE, for (Work &work : flattened(alive(executable)->nodes)) enqueue(stream, work))
}
}
