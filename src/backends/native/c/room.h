// How much memory the process may have, and how much it has. A system may promise more than the machine or the
// container holds, and then kill the process that touches it.
#pragma once
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "module.h"

// Where /proc/self/cgroup and /sys/fs/cgroup are found.
#ifndef QUOIN_SYSTEM_ROOT
#define QUOIN_SYSTEM_ROOT ""
#endif

// Gives the less of `bytes` and the limits of a control group and of those around it. `group` is used up.
static i64 within_groups(i64 bytes, const char *controller, char *group, const char *name) {
  for (;;) {
    char path[2048];
    snprintf(path, sizeof path, QUOIN_SYSTEM_ROOT "/sys/fs/cgroup/%s%.1024s/%s", controller, group, name);
    FILE *file = fopen(path, "r");
    long long limit;
    if (file && fscanf(file, "%lld", &limit) == 1 && limit < bytes) bytes = limit;
    if (file) fclose(file);
    char *last = strrchr(group, '/');
    if (!last) return bytes;
    *last = 0;
  }
}

static i64 memory_limit(void) {
  i64 bytes = (i64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  FILE *file = fopen(QUOIN_SYSTEM_ROOT "/proc/self/cgroup", "r");
  if (!file) return bytes;
  for (char line[1024], group[1024]; fgets(line, sizeof line, file);) {
    if (sscanf(line, "0::%1023[^\n]", group) == 1) bytes = within_groups(bytes, "", group, "memory.max");
    else if (sscanf(line, "%*d:memory:%1023[^\n]", group) == 1)
      bytes = within_groups(bytes, "memory", group, "memory.limit_in_bytes");
  }
  fclose(file);
  return bytes;
}

// The pages that have been touched, by any thread, and that no file backs. Gives 0 where the system does not say.
static i64 resident_bytes(void) {
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file) return 0;
  long long resident, of_files;
  int count = fscanf(file, "%*s %lld %lld", &resident, &of_files);
  fclose(file);
  return count == 2 ? (resident - of_files) * sysconf(_SC_PAGESIZE) : 0;
}
