// Stands in for the compiler flags that Quoin's own builds use, and for the maths library.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#if !defined(__GNUC__) || !defined(__LP64__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "This file needs GCC or Clang, and a little-endian system whose long has 64 bits."
#endif
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "This file relies on IEEE arithmetic: compile it without -ffast-math or -Ofast."
#endif

// The runtime uses the extensions that GCC and Clang share, and no program needs all of it.
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Woverlength-strings"
#pragma GCC diagnostic ignored "-Wunused-function"

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#ifndef __OPTIMIZE__
#pragma GCC optimize("O2")
#endif
#pragma GCC optimize("fp-contract=off", "no-strict-aliasing", "no-optimize-sibling-calls")
#endif

#define FORMULA static inline __attribute__((always_inline))

// From 2^52 on, every double is whole.
FORMULA double truncated(double x) { return __builtin_fabs(x) < 0x1p52 ? __builtin_copysign((double)(long)x, x) : x; }
FORMULA double floored(double x) { return truncated(x) > x ? truncated(x) - 1 : truncated(x); }
FORMULA double ceiled(double x) { return truncated(x) < x ? truncated(x) + 1 : truncated(x); }
FORMULA double rounded(double x) {
  return __builtin_fabs(x) < 0x1p52 ? __builtin_copysign(__builtin_fabs(x) + 0x1p52 - 0x1p52, x) : x;
}

FORMULA double square_root(double x) {
#if defined(__x86_64__)
  __asm__("sqrtsd %0, %0" : "+x"(x));
#elif defined(__aarch64__)
  __asm__("fsqrt %d0, %d0" : "+w"(x));
#else
  x = __builtin_sqrt(x);
#endif
  return x;
}

// Each of these, taken in double precision, rounds to the right float.
#define __builtin_floor(x) floored(x)
#define __builtin_ceil(x) ceiled(x)
#define __builtin_rint(x) rounded(x)
#define __builtin_sqrt(x) square_root(x)
#define __builtin_floorf(x) ((float)floored(x))
#define __builtin_ceilf(x) ((float)ceiled(x))
#define __builtin_rintf(x) ((float)rounded(x))
#define __builtin_sqrtf(x) ((float)square_root(x))
