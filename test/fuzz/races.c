// Drives the thread pool under ThreadSanitizer: races ROUNDS. Tasks use plain memory, so only the pool orders them.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "pool.h"

enum { CALLERS = 3, MOST_WORKERS = 6, MOST_TASKS = 70 };

typedef struct {
  i64 round;
  i64 *results; // One for each task.
  i64 *counts;  // One for each worker, as a kernel's scratch is.
} Operands;

static i64 rounds;

static void task(const void *packed, size index, size worker) {
  const Operands *operands = packed;
  // Giving up the core lets the others steal, even on a machine with only one.
  if ((index + operands->round) % 16 == 0) nanosleep(&(struct timespec){.tv_nsec = 1000}, 0);
  operands->results[index] += operands->round + index;
  operands->counts[worker]++;
}

// Gives how many launches did not run each task exactly once.
static void *call(void *seed) {
  u32 state = (u32)(size)seed;
  size wrong = 0;
  for (i64 round = 0; round < rounds; round++) {
    size workers = 1 + rand_r(&state) % MOST_WORKERS, tasks = rand_r(&state) % MOST_TASKS;
    i64 results[MOST_TASKS] = {0}, counts[MOST_WORKERS] = {0}, done = 0;
    pool_launch(workers, task, &(Operands){round, results, counts}, tasks);
    for (size index = 0; index < tasks; index++) done += results[index] == round + index;
    for (size worker = 0; worker < workers; worker++) done += counts[worker];
    wrong += done != 2 * tasks;
    // Long enough for the workers to fall asleep.
    if (round % 50 == 49) nanosleep(&(struct timespec){.tv_nsec = 4000000}, 0);
  }
  return (void *)wrong;
}

int main(int count, char **words) {
  rounds = count > 1 ? atoll(words[1]) : 0;
  size wrong = (size)call(0);
  pthread_t callers[CALLERS];
  for (size k = 0; k < CALLERS; k++) pthread_create(&callers[k], 0, call, (void *)(k + 1));
  for (size k = 0; k < CALLERS; k++) {
    void *result;
    pthread_join(callers[k], &result);
    wrong += (size)result;
  }
  printf("%lld launches, %ld wrong\n", rounds * (CALLERS + 1), wrong);
  return wrong != 0;
}
