// The bridge between Node and generated modules. ../addon.ts says what each export does. Addresses cross as doubles.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include "heap.h"
#include "napi.h"
#include "pool.h"
#include "stack.h"

// Blocks that stay in use for as long as a JavaScript object is alive.
typedef struct Lease {
  napi_ref holder;
  struct Lease *next;
  int count;
  Kept blocks[];
} Lease;

// There is one for each JavaScript thread.
typedef struct {
  Runtime runtime; // First, so that a service can find the rest.
  napi_env env;
  napi_value perform;
  Lease *leases;
  Heap heap;
  jmp_buf call_start;
} Host;

static pointer service_allocate(Runtime *runtime, i64 bytes) {
  return (pointer)heap_allocate(&((Host *)runtime)->heap, bytes);
}

static void service_free(Runtime *runtime, pointer block) { heap_free(&((Host *)runtime)->heap, (Block *)block); }

// Nothing needs unwinding: the call's blocks are on its list.
static void service_overflow(Runtime *runtime) { _longjmp(((Host *)runtime)->call_start, 1); }

static napi_value from_number(const Host *host, double number) {
  napi_value value = 0;
  napi_create_double(host->env, number, &value);
  return value;
}

static napi_value from_address(const Host *host, const void *address) { return from_number(host, (size_t)address); }

static double to_number(const Host *host, napi_value value) {
  double number = 0;
  napi_get_value_double(host->env, value, &number);
  return number;
}

static void *to_address(const Host *host, napi_value value) { return (void *)(size_t)to_number(host, value); }

static void *to_elements(const Host *host, napi_value array) {
  void *elements = 0;
  napi_get_typedarray_info(host->env, array, 0, 0, &elements, 0, 0);
  return elements;
}

static i32 service_effect(Runtime *runtime, i32 index) {
  Host *host = (Host *)runtime;
  // Without a scope of its own, a long run would keep the handles of every effect.
  napi_handle_scope scope;
  napi_open_handle_scope(host->env, &scope);
  napi_value argument = from_number(host, index), status;
  i32 failed = napi_call_function(host->env, host->perform, host->perform, 1, &argument, &status) ||
               to_number(host, status) != 0;
  napi_close_handle_scope(host->env, scope);
  return failed;
}

#define FUNCTION(name, arity)                                                \
  static napi_value name##_body(Host *host, const napi_value *argument);     \
  static napi_value name##_callback(napi_env env, napi_callback_info info) { \
    size_t count = arity;                                                    \
    napi_value arguments[arity + 1];                                         \
    void *host;                                                              \
    napi_get_cb_info(env, info, &count, arguments, 0, &host);                \
    return name##_body(host, arguments);                                     \
  }                                                                          \
  static napi_value name##_body(Host *host, __attribute__((unused)) const napi_value *argument)

FUNCTION(open, 1) {
  char path[4096];
  napi_get_value_string_utf8(host->env, argument[0], path, sizeof path, 0);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void *entry = library ? dlsym(library, "enter_module") : 0;
  if (entry) return from_address(host, entry);
  napi_throw_error(host->env, 0, dlerror());
  return 0;
}

FUNCTION(run, 4) {
  Entry entry = (Entry)to_address(host, argument[0]);
  double workers = to_number(host, argument[2]);
  host->runtime.workers = workers < MAX_WORKERS ? (size)workers : MAX_WORKERS;
  host->perform = argument[3];
  if (!_setjmp(host->call_start)) return from_number(host, entry(&host->runtime, to_address(host, argument[1])));
  napi_throw_range_error(host->env, 0, "Maximum call stack size exceeded");
  return 0;
}

static void keep_all(Host *host, const napi_value *argument) {
  const double *pairs = to_address(host, argument[0]), *end = pairs + (size_t)to_number(host, argument[1]);
  for (; pairs < end; pairs += 2) {
    Lease *lease = (Lease *)(size_t)pairs[0];
    lease->blocks[lease->count++] = heap_keep((Block *)(size_t)pairs[1]);
  }
}

FUNCTION(keep, 2) {
  keep_all(host, argument);
  return 0;
}

FUNCTION(release, 2) {
  keep_all(host, argument);
  heap_end_call(&host->heap);
  return from_number(host, host->heap.used_bytes);
}

FUNCTION(allocate, 1) { return from_address(host, service_allocate(&host->runtime, (i64)to_number(host, argument[0]))); }

FUNCTION(addressOf, 1) { return from_address(host, to_elements(host, argument[0])); }

FUNCTION(copy, 3) {
  size_t bytes = (size_t)to_number(host, argument[2]);
  if (bytes) memcpy(to_address(host, argument[0]), to_address(host, argument[1]), bytes);
  return 0;
}

FUNCTION(lease, 2) {
  Lease *lease = malloc(sizeof *lease + (size_t)to_number(host, argument[1]) * sizeof(Kept));
  if (!lease || napi_create_reference(host->env, argument[0], 0, &lease->holder)) {
    free(lease);
    napi_throw_error(host->env, 0, "out of memory");
    return 0;
  }
  lease->count = 0;
  lease->next = host->leases;
  host->leases = lease;
  return from_address(host, lease);
}

static void end_lease(Host *host, Lease **link) {
  Lease *lease = *link;
  *link = lease->next;
  while (lease->count) heap_give_back(&host->heap, lease->blocks[--lease->count]);
  napi_delete_reference(host->env, lease->holder);
  free(lease);
}

FUNCTION(sweep, 0) {
  for (Lease **link = &host->leases; *link;) {
    napi_value holder = 0;
    if (napi_get_reference_value(host->env, (*link)->holder, &holder) || holder) link = &(*link)->next;
    else end_lease(host, link);
  }
  return from_number(host, host->heap.used_bytes);
}

FUNCTION(trim, 0) {
  heap_trim(&host->heap);
  return 0;
}

static void close_host(void *data) {
  Host *host = data;
  while (host->leases) end_lease(host, &host->leases);
  heap_end_call(&host->heap);
  heap_trim(&host->heap);
  free(host);
}

// Gives 0 where the system does not say.
static long cache_bytes(int level) {
#if defined(__APPLE__)
  i64 bytes = 0;
  size_t length = sizeof bytes;
  sysctlbyname(level == 1 ? "hw.l1dcachesize" : "hw.l2cachesize", &bytes, &length, 0, 0);
#elif defined(_SC_LEVEL1_DCACHE_SIZE)
  long bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
#else
  long bytes = 0 * level;
#endif
  return bytes > 0 ? bytes : 0;
}

// The addon is compiled with the flags of the modules, so what the compiler allows here it allows there.
#if defined(QUOIN_AVX512)
enum { VECTOR_BYTES = 64, VECTOR_REGISTERS = 32 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, VECTOR_REGISTERS = 16 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#else
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 16 };
#endif

#if defined(__FMA__) || defined(__aarch64__)
enum { FUSED_MULTIPLY_ADD = 1 };
#else
enum { FUSED_MULTIPLY_ADD = 0 };
#endif

EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  Host *host = calloc(1, sizeof *host);
  if (!host) {
    napi_throw_error(env, 0, "out of memory");
    return 0;
  }
  host->runtime = (Runtime){service_allocate, service_free, service_effect, pool_launch, 1, stack_limit(), service_overflow};
  host->env = env;
  heap_open(&host->heap);
  napi_add_env_cleanup_hook(env, close_host, host);

#define ROW(name) {#name, name##_callback}
  const struct {
    const char *name;
    napi_callback callback;
  } functions[] = {ROW(open), ROW(run),   ROW(release), ROW(allocate), ROW(addressOf),
                   ROW(copy), ROW(lease), ROW(keep),    ROW(sweep),    ROW(trim)};
  for (size_t row = 0; row < sizeof functions / sizeof *functions; row++) {
    napi_value function;
    napi_create_function(env, functions[row].name, NAPI_AUTO_LENGTH, functions[row].callback, host, &function);
    napi_set_named_property(env, exports, functions[row].name, function);
  }
  napi_set_named_property(env, exports, "vectorBytes", from_number(host, VECTOR_BYTES));
  napi_set_named_property(env, exports, "vectorRegisters", from_number(host, VECTOR_REGISTERS));
  napi_set_named_property(env, exports, "fusedMultiplyAdd", from_number(host, FUSED_MULTIPLY_ADD));
  napi_set_named_property(env, exports, "firstCacheBytes", from_number(host, cache_bytes(1)));
  napi_set_named_property(env, exports, "secondCacheBytes", from_number(host, cache_bytes(2)));
  return exports;
}
