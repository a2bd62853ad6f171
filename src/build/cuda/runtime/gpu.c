// A session's GPU: its stream, its buffers, and the launching of kernels.
#include <cuda_runtime_api.h>

#include "tables.h"

// A handle whose data lie on the GPU.
enum { ON_GPU = -1 };

typedef struct Buffer {
  Handle handle;
  struct Buffer *next, **link; // Its list, and what points at it there.
  const void *original;        // Of one that is kept.
} Buffer;

typedef struct {
  Session session; // First, so that it is a session.
  int number;
  cudaStream_t stream;
  const char *place; // Of the step at hand, for messages.
  // Those of the latest call; the copies of data that do not change; and those that are free, by their size class.
  Buffer *live, *kept, *spare[SIZE_CLASSES];
  i64 used_bytes, spare_bytes, peak_bytes;
} Gpu;

typedef struct {
  int threads;
  const char *parameters; // For each, 'b' if it is a buffer, 'n' if a size, and else 's'.
} Kernel;

// Starts the message of a failure.
static Session *failing(Gpu *gpu) {
  gpu->session.text.length = 0;
  say(&gpu->session, "%s: ", gpu->place);
  return &gpu->session;
}

static void insist_on_cuda(Gpu *gpu, cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError(); // The program around us is not to find it.
  say(failing(gpu), "CUDA failed on GPU %d: %s", gpu->number, cudaGetErrorString(status));
  stop(&gpu->session, STATUS_FAILED);
}

// Sizes are worked out in doubles, which round from 2^53 on.
static double exact(Gpu *gpu, double size) {
  if (__builtin_fabs(size) < 0x1p53) return size;
  say(failing(gpu), "on a GPU, sizes and the bounds of loops must stay below 2^53");
  stop(&gpu->session, STATUS_FAILED);
}

static void finish(Gpu *gpu) { insist_on_cuda(gpu, cudaStreamSynchronize(gpu->stream)); }

static Buffer *put_on(Buffer **list, Buffer *buffer) {
  if (buffer->link && (*buffer->link = buffer->next)) buffer->next->link = buffer->link;
  if ((buffer->next = *list)) buffer->next->link = &buffer->next;
  buffer->link = list;
  return *list = buffer;
}

// The stream runs in order, so a buffer can be used again at once.
static void recycle(Gpu *gpu, Buffer *buffer) {
  gpu->used_bytes -= buffer->handle.capacity;
  gpu->spare_bytes += buffer->handle.capacity;
  put_on(&gpu->spare[class_of(HEADER + buffer->handle.capacity)], buffer);
}

// The stream must be idle. Gives the first error.
static cudaError_t free_spare_buffers(Gpu *gpu) {
  cudaError_t first = cudaSuccess;
  for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
    for (Buffer *buffer; (buffer = gpu->spare[size_class]); free(buffer)) {
      cudaError_t status = cudaFree(buffer->handle.data);
      if (first == cudaSuccess) first = status;
      gpu->spare[size_class] = buffer->next;
    }
  }
  gpu->spare_bytes = 0;
  return first;
}

static void trim(Gpu *gpu) {
  finish(gpu);
  insist_on_cuda(gpu, free_spare_buffers(gpu));
}

__attribute__((noreturn)) static void lack_room(Gpu *gpu, double bytes) {
  say(failing(gpu), "out of memory: cannot allocate %.0f bytes", bytes);
  stop(&gpu->session, STATUS_FAILED);
}

static Buffer *make_buffer(Gpu *gpu, i64 capacity, i64 wanted) {
  if (gpu->spare_bytes > ALWAYS_KEPT + 2 * gpu->peak_bytes) trim(gpu);
  void *data;
  cudaError_t status = cudaMalloc(&data, (size_t)capacity);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    trim(gpu);
    status = cudaMalloc(&data, (size_t)capacity);
  }
  if (status == cudaErrorMemoryAllocation) cudaGetLastError(), lack_room(gpu, (double)wanted);
  insist_on_cuda(gpu, status);
  Buffer *buffer = calloc(1, sizeof *buffer);
  if (!buffer) cudaFree(data), lack_room(gpu, sizeof *buffer);
  buffer->handle = (Handle){0, data, 0, ON_GPU, capacity};
  gpu->spare_bytes += capacity;
  return buffer;
}

// Uninitialised, with one reference.
static i64 new_buffer(Gpu *gpu, double size) {
  if (size > 0x1p50) lack_room(gpu, size);
  i64 bytes = size > 0 ? (i64)size : 0;
  int size_class = class_of(HEADER + bytes);
  Buffer *buffer = gpu->spare[size_class];
  if (!buffer) buffer = make_buffer(gpu, class_bytes(size_class) - HEADER, bytes);
  gpu->spare_bytes -= buffer->handle.capacity;
  gpu->used_bytes += buffer->handle.capacity;
  if (gpu->used_bytes > gpu->peak_bytes) gpu->peak_bytes = gpu->used_bytes;
  buffer->handle.count = 1;
  buffer->handle.bytes = bytes;
  return (i64)put_on(&gpu->live, buffer);
}

static void transfer(Gpu *gpu, void *to, const void *from, i64 bytes, enum cudaMemcpyKind direction) {
  if (bytes) insist_on_cuda(gpu, cudaMemcpyAsync(to, from, (size_t)bytes, direction, gpu->stream));
}

// The data are pageable, and so have been copied aside when this returns; or they are an argument, which outlasts the call.
static i64 upload(Gpu *gpu, const void *data, i64 bytes) {
  Handle *buffer = (Handle *)new_buffer(gpu, (double)bytes);
  transfer(gpu, buffer->data, data, bytes, cudaMemcpyHostToDevice);
  return (i64)buffer;
}

static void download(Gpu *gpu, void *to, i64 buffer, i64 bytes) {
  transfer(gpu, to, ((Handle *)buffer)->data, bytes, cudaMemcpyDeviceToHost);
  finish(gpu);
}

static Buffer *kept_copy(const Gpu *gpu, const void *data, i64 bytes) {
  Buffer *buffer = gpu->kept;
  while (buffer && (buffer->original != data || buffer->handle.bytes != bytes)) buffer = buffer->next;
  return buffer;
}

// A copy of data that do not change, made once. So many refer to it that nothing writes to it or frees it.
static i64 keep(Gpu *gpu, const void *data, i64 bytes) {
  Buffer *buffer = kept_copy(gpu, data, bytes);
  if (!buffer) buffer = put_on(&gpu->kept, (Buffer *)upload(gpu, data, bytes));
  buffer->original = data;
  buffer->handle.count = lent_count;
  return (i64)buffer;
}

// The .cu file defines these.
extern const void *const KERNEL_FUNCTIONS[];
extern const i64 KERNEL_REACH;

static void launch(Gpu *gpu, const Kernel *kernels, int number, double blocks, i64 *operands) {
  if (blocks <= 0) return;
  const Kernel *kernel = &kernels[number];
  size_t count = strlen(kernel->parameters);
  double reach = blocks * kernel->threads;
  void *places[count + 1];
  for (size_t position = 0; position < count; position++) {
    char kind = kernel->parameters[position];
    const Handle *buffer = (const Handle *)operands[position];
    reach = dim_max(reach, kind == 'b' ? (double)buffer->bytes : kind == 'n' ? (double)llabs(operands[position]) : 0);
    if (kind == 'b') operands[position] = (i64)buffer->data;
    places[position] = &operands[position]; // The low bytes come first.
  }
  if (reach > (double)KERNEL_REACH || blocks > 0x7fffffff) {
    say(failing(gpu), blocks > 0x7fffffff ? "this needs more blocks of threads than CUDA allows"
                                          : "these sizes need 64 bits: compile the .cu file with -DQUOIN_WIDE");
    stop(&gpu->session, STATUS_FAILED);
  }
  dim3 grid = {(unsigned)blocks, 1, 1}, block = {(unsigned)kernel->threads, 1, 1};
  insist_on_cuda(gpu, cudaLaunchKernel(KERNEL_FUNCTIONS[number], grid, block, places, 0, gpu->stream));
}

// Also takes back what the last call still had.
static Gpu *begin_on_gpu(Runtime *runtime) {
  Gpu *gpu = (Gpu *)runtime;
  gpu->place = gpu->session.function->place;
  insist_on_cuda(gpu, cudaSetDevice(gpu->number));
  if (!gpu->stream) insist_on_cuda(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
  while (gpu->live) recycle(gpu, gpu->live);
  return gpu;
}

static Session *open_gpu_session(int number) {
  Session *session = number < 0 ? 0 : open_session(1);
  Gpu *gpu = session ? calloc(1, sizeof *gpu) : 0;
  if (gpu) gpu->session = *session, gpu->number = number;
  free(session);
  return (Session *)gpu;
}

// There is nobody to tell of an error.
static void close_gpu_session(Session *session) {
  Gpu *gpu = (Gpu *)session;
  if (gpu && gpu->stream && cudaSetDevice(gpu->number) == cudaSuccess) {
    cudaStreamSynchronize(gpu->stream);
    while (gpu->live) recycle(gpu, gpu->live);
    while (gpu->kept) recycle(gpu, gpu->kept);
    free_spare_buffers(gpu);
    cudaStreamDestroy(gpu->stream);
  }
  close_session(session);
}

// Runs as a call, for the sake of its locking and its errors. The frame holds an address and a number of bytes.
static i32 enter_keeping(Runtime *runtime, pointer frame) {
  Gpu *gpu = begin_on_gpu(runtime);
  const void *data = ((const void **)frame)[0];
  i64 bytes = ((const i64 *)frame)[1];
  for (Buffer *buffer = gpu->kept, *next; buffer; buffer = next) {
    next = buffer->next;
    if (buffer->original == data) recycle(gpu, buffer);
  }
  if (data && bytes > 0) keep(gpu, data, bytes);
  finish(gpu);
  return 0;
}

static int keep_on_gpu(Session *session, const void *data, i64 bytes) {
  static const Type word = {.kind = TENSOR, .text = "i64", .bytes = 8, .leaves = "s", .element = OF_I64};
  static const Field parameters[] = {{"data", &word, 0, 0}, {"bytes", &word, 0, 0}};
  static const int no_sizes[] = {-1};
  static const Function function = {"keep_on_gpu", "keep_on_gpu", no_sizes, 0, 2, 0, parameters, 0, 0};
  static const Kernels kernels = {enter_keeping, 0, 2};
  return call_function(session, &function, &kernels, (const void *[]){&data, &bytes}, 0);
}
