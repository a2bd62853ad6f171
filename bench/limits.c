// Measures what the machine can do at best, on THREADS threads, for limits.mjs. Usage: limits THREADS ELEMENTS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX2__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
typedef float Vector __attribute__((vector_size(4 * LANES)));

enum { CHAINS = 12, STEPS = 10000000, TRIES = 9, MOST_THREADS = 1024 };

static long threads, vectors;
static Vector *first, *second, *third;
static volatile float sink, factor = 0.5f;

static void *multiply_add(void *part) {
  Vector sums[CHAINS], a = factor + (Vector){0}, b = a + 1;
  for (int chain = 0; chain < CHAINS; chain++) sums[chain] = a * (float)chain;
  for (long step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * a + b;
  }
  for (int chain = 0; chain < CHAINS; chain++) sink = sums[chain][0];
  return part;
}

#define EACH(i, part, step) \
  for (long i = (long)part * (vectors / threads), end = i + vectors / threads; i + step <= end; i += step)

static void *read_two(void *part) {
  Vector even = {0}, odd = {0};
  EACH(i, part, 2) even += first[i] + second[i], odd += first[i + 1] + second[i + 1];
  sink = (even + odd)[0];
  return part;
}

static void *triad(void *part) {
  EACH(i, part, 1) third[i] = first[i] + 3.0f * second[i];
  return part;
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median_seconds(void *(*work)(void *)) {
  double times[TRIES];
  for (int try = 0; try < TRIES; try++) {
    pthread_t started[MOST_THREADS];
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    for (long part = 1; part < threads; part++) pthread_create(&started[part], 0, work, (void *)part);
    work(0);
    for (long part = 1; part < threads; part++) pthread_join(started[part], 0);
    clock_gettime(CLOCK_MONOTONIC, &after);
    times[try] = after.tv_sec - before.tv_sec + (after.tv_nsec - before.tv_nsec) * 1e-9;
  }
  qsort(times, TRIES, sizeof *times, compare);
  return times[TRIES / 2];
}

static Vector *array(size_t bytes) {
  void *memory;
  if (posix_memalign(&memory, 2 << 20, bytes)) exit(1);
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memset(memory, 0x3f, bytes);
}

int main(int count, char **words) {
  if (count != 3) return 2;
  threads = atol(words[1]);
  vectors = atol(words[2]) / LANES;
  double bytes = vectors * sizeof(Vector);
  first = array(bytes), second = array(bytes), third = array(bytes);
  printf("{\"multiplyAdd\": %g, ", 2e-9 * LANES * CHAINS * STEPS * threads / median_seconds(multiply_add));
  printf("\"read\": %g, ", 2e-9 * bytes / median_seconds(read_two));
  printf("\"triad\": %g}\n", 3e-9 * bytes / median_seconds(triad));
}
