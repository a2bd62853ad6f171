// The one pool of threads that all modules in a process share.
#pragma once
#include "module.h"

enum { MAX_WORKERS = 256 };

// Runs every task, on the calling thread (worker 0) and on those of the first `workers` that come in time.
void pool_launch(size workers, Task, const void *operands, size tasks);
