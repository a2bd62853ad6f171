// cuBLAS's batched products: column-major, with the checks of its reference.
#include <cublas_v2.h>
#include <stdlib.h>

#include "libraries.h"

struct cublasContext {
  cudaStream_t stream;
  void *workspace;
};

typedef struct {
  const void *address;
  int isTransposed, rows, columns, leading;
  long long stride;
} Matrices;

typedef struct {
  int width, batch;
  Matrices a, b, c;
} Product;

static int storedRows(const Matrices *m) { return m->isTransposed ? m->columns : m->rows; }

static size_t placeOf(const Matrices *m, int batch, int row, int column) {
  return batch * m->stride + (m->isTransposed ? (size_t)row * m->leading + column : (size_t)column * m->leading + row);
}

static void *bytesOf(const Product *p, const Matrices *m) {
  return emulatorBytes(m->address, (placeOf(m, p->batch - 1, m->rows - 1, m->columns - 1) + 1) * p->width);
}

#define MULTIPLY(Float)                                                                       \
  for (int batch = 0; batch < p->batch; batch++)                                              \
    for (int column = 0; column < p->c.columns; column++)                                     \
      for (int row = 0; row < p->c.rows; row++) {                                             \
        const Float *x = (Float *)a + placeOf(&p->a, batch, row, 0);                          \
        const Float *y = (Float *)b + placeOf(&p->b, batch, 0, column);                       \
        double sum = 0;                                                                       \
        for (int k = 0; k < p->a.columns; k++) sum += (double)x[k * aStep] * y[k * bStep];    \
        ((Float *)c)[placeOf(&p->c, batch, row, column)] = sum;                               \
      }

static void multiply(const void *data) {
  const Product *p = data;
  void *a = bytesOf(p, &p->a), *b = bytesOf(p, &p->b), *c = bytesOf(p, &p->c);
  size_t aStep = placeOf(&p->a, 0, 0, 1), bStep = placeOf(&p->b, 0, 1, 0);
  if (p->width == 4) MULTIPLY(float) else MULTIPLY(double)
}

static cublasStatus_t enqueue(cublasHandle_t handle, Product p, double alpha, double beta) {
  if (p.a.leading < storedRows(&p.a) || p.b.leading < storedRows(&p.b) || p.c.leading < p.c.rows) return CUBLAS_STATUS_INVALID_VALUE;
  if (p.batch < 1 || p.a.rows < 1 || p.a.columns < 1 || p.b.columns < 1 || alpha != 1 || beta != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  // With no workspace of its own, the real library would put allocations into the graph, and a child graph may have none.
  if (emulatorIsCapturing() && !handle->workspace) return CUBLAS_STATUS_ALLOC_FAILED;
  return emulatorEnqueue(handle->stream, multiply, &p, sizeof p) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

#define GEMM(name, Float)                                                                                            \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t turnA, cublasOperation_t turnB, int m, int n, int k,  \
                      const Float *alpha, const Float *a, int lda, long long strideA, const Float *b, int ldb,       \
                      long long strideB, const Float *beta, Float *c, int ldc, long long strideC, int batch) {       \
    Product p = {sizeof(Float), batch, {a, turnA == CUBLAS_OP_T, m, k, lda, strideA},                                \
                 {b, turnB == CUBLAS_OP_T, k, n, ldb, strideB}, {c, 0, m, n, ldc, strideC}};                         \
    return enqueue(handle, p, *alpha, *beta);                                                                        \
  }

GEMM(cublasSgemmStridedBatched, float)
GEMM(cublasDgemmStridedBatched, double)

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  if (emulatorIsCapturing()) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = calloc(1, sizeof **handle);
  return CUBLAS_STATUS_SUCCESS;
}

// As in the real library, this forgets the workspace.
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = (struct cublasContext){stream};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
  handle->workspace = bytes ? workspace : 0;
  return (size_t)workspace % 256 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

// Every other mode may give up digits.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return mode == CUBLAS_DEFAULT_MATH ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

const char *cublasGetStatusString(cublasStatus_t status) { return "the emulated cuBLAS refuses this call"; }
