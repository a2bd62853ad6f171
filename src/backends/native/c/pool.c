// Each worker starts on a share of its own, so that from one launch to the next it meets the data that it has cached,
// and then takes tasks from the far end of the others' shares. Nobody waits for a worker that has claimed nothing.
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum { SPINS_PER_YIELD = 64, AWAKE_NANOSECONDS = 2000000, STACK_BYTES = 8 << 20 };

// A share is one word, so that one exchange both claims a task and confirms that the launch admits this worker.
enum { TASK_BITS = 26, MAX_TASKS = (1 << TASK_BITS) - 1 };
static u64 share_of(size workers, size first, size end) {
  return (u64)workers << 2 * TASK_BITS | (u64)first << TASK_BITS | (u64)end;
}
static size share_workers(u64 share) { return (size)(share >> 2 * TASK_BITS); }
static size share_first(u64 share) { return share >> TASK_BITS & MAX_TASKS; }
static size share_end(u64 share) { return share & MAX_TASKS; }

typedef struct {
  _Alignas(128) _Atomic u64 share;
  atomic_bool asleep;
  pthread_mutex_t lock;
  pthread_cond_t wake;
} Worker;

static Worker pool[MAX_WORKERS];

// Valid for whoever has claimed a task and not yet counted it as finished.
static struct {
  _Alignas(128) Task run;
  const void *operands;
  size base;
  _Atomic size finished;
} job;

static _Alignas(128) atomic_flag in_use = ATOMIC_FLAG_INIT;
static size started = 1;

static bool is_empty(u64 share) { return share_first(share) == share_end(share); }

static size drain(size owner, size worker) {
  size done = 0;
  u64 share = atomic_load(&pool[owner].share);
  while (!is_empty(share) && worker < share_workers(share)) {
    u64 rest = owner == worker ? share + (1ull << TASK_BITS) : share - 1;
    if (!atomic_compare_exchange_weak(&pool[owner].share, &share, rest)) continue;
    job.run(job.operands, job.base + (owner == worker ? share_first(share) : share_end(rest)), worker);
    done++;
    share = rest;
  }
  return done;
}

static size work(size worker, size workers) {
  size done = 0;
  for (size step = 0; step < workers; step++) done += drain((worker + step) % workers, worker);
  return done;
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static i64 now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

// Spinning alone would starve the caller whenever another process takes a core, so this yields, and in the end sleeps.
static u64 await_share(Worker *self) {
  u64 share;
  for (;;) {
    i64 deadline = now() + AWAKE_NANOSECONDS;
    do {
      for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
        if (!is_empty(share = atomic_load(&self->share))) return share;
        relax();
      }
      sched_yield();
    } while (now() < deadline);

    pthread_mutex_lock(&self->lock);
    atomic_store(&self->asleep, true);
    while (atomic_load(&self->asleep) && is_empty(atomic_load(&self->share))) pthread_cond_wait(&self->wake, &self->lock);
    atomic_store(&self->asleep, false);
    pthread_mutex_unlock(&self->lock);
  }
}

static void *serve(void *self) {
  for (;;) {
    size done = work((Worker *)self - pool, share_workers(await_share(self)));
    if (done) atomic_fetch_add(&job.finished, done);
  }
  return 0;
}

// Gives how many workers there are, which is fewer than asked for if the system refuses a thread.
static NOINLINE size start(size workers) {
  sigset_t all, before;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  // Signals are the host's to handle.
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (; started < workers; started++) {
    pthread_t thread;
    pthread_mutex_init(&pool[started].lock, 0);
    pthread_cond_init(&pool[started].wake, 0);
    if (pthread_create(&thread, &attributes, serve, &pool[started])) break;
  }
  pthread_sigmask(SIG_SETMASK, &before, 0);
  pthread_attr_destroy(&attributes);
  return started;
}

static void rouse(Worker *worker) {
  if (!atomic_load(&worker->asleep)) return;
  pthread_mutex_lock(&worker->lock);
  atomic_store(&worker->asleep, false);
  pthread_mutex_unlock(&worker->lock);
  pthread_cond_signal(&worker->wake);
}

static void fork_and_join(size workers, size tasks) {
  if (workers > tasks) workers = tasks;
  atomic_store_explicit(&job.finished, 0, memory_order_relaxed);
  for (size worker = workers - 1; worker >= 0; worker--) {
    atomic_store(&pool[worker].share, share_of(workers, tasks * worker / workers, tasks * (worker + 1) / workers));
  }
  for (size worker = 1; worker < workers; worker++) rouse(&pool[worker]);
  size others = tasks - work(0, workers);
  for (u32 spin = 1; atomic_load(&job.finished) != others; spin++) {
    if (spin % SPINS_PER_YIELD) relax();
    else sched_yield();
  }
}

void pool_launch(size workers, Task run, const void *operands, size tasks) {
  // A second caller, on another of the host's threads, works alone.
  if (tasks <= 1 || workers <= 1 || atomic_flag_test_and_set(&in_use)) {
    for (size task = 0; task < tasks; task++) run(operands, task, 0);
    return;
  }
  if (started < workers) workers = start(workers);
  job.run = run;
  job.operands = operands;
  for (job.base = 0; job.base < tasks; job.base += MAX_TASKS) {
    fork_and_join(workers, tasks - job.base < MAX_TASKS ? tasks - job.base : MAX_TASKS);
  }
  atomic_flag_clear_explicit(&in_use, memory_order_release);
}
