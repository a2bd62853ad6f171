// What every generated module starts with: its types, and the services that it is given.
#pragma once

// Memory is reused for elements of any type, also where no flag tells the compiler so.
#define ALIASING __attribute__((may_alias))

typedef unsigned char u8;
typedef short i16 ALIASING;
typedef unsigned short u16 ALIASING;
typedef int i32 ALIASING;
typedef unsigned u32 ALIASING;
typedef long long i64 ALIASING;
typedef unsigned long long u64;
typedef float f32 ALIASING;
typedef double f64 ALIASING;
typedef long size;
typedef char *pointer;

typedef void (*Task)(const void *operands, size task, size worker);

typedef struct Runtime Runtime;
struct Runtime {
  pointer (*allocate)(Runtime *, i64 bytes);
  void (*free)(Runtime *, pointer block);
  i32 (*effect)(Runtime *, i32 index);
  void (*launch)(size workers, Task, const void *operands, size tasks);
  size workers;
  pointer stack_limit;
  void (*overflow)(Runtime *); // Abandons the call.
};

#define CHECK_STACK(runtime) \
  if ((pointer)__builtin_frame_address(0) < (runtime)->stack_limit) (runtime)->overflow(runtime)

typedef i32 (*Entry)(Runtime *, pointer frame);

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

// A vector comes with a twin that may lie at any address.
#define VECTOR(element, lanes)                                                             \
  typedef element element##x##lanes __attribute__((vector_size(lanes * sizeof(element)))); \
  typedef element element##x##lanes##_unaligned __attribute__((vector_size(lanes * sizeof(element)), aligned(1)))
#define AT(vector, address) (*(vector##_unaligned *)(address))

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
#define QUOIN_AVX512 1
#endif

// GCC and Clang each have a way of their own to say so.
#if defined(__SANITIZE_ADDRESS__)
#define QUOIN_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define QUOIN_SANITIZED 1
#endif
#endif

// Only GCC before 10 lacks this, and it has every builtin that we ask for first.
#ifndef __has_builtin
#define __has_builtin(name) 1
#endif
