// How far the calling thread's stack may grow.
#pragma once
#include <pthread.h>

#include "module.h"

// Leaves room for the functions that the deepest level of a recursion calls.
static pointer stack_limit(void) {
  enum { MARGIN = 256 << 10 };
#ifdef __APPLE__
  return (pointer)pthread_get_stackaddr_np(pthread_self()) - pthread_get_stacksize_np(pthread_self()) + MARGIN;
#else
  pthread_attr_t attributes;
  void *lowest;
  size_t bytes;
  if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  // With no limit set, the stack would grow until memory ran out.
  enum { MOST = 256 << 20 };
  return (pointer)lowest + (bytes > MOST ? bytes - MOST : bytes < 2 * MARGIN ? bytes / 2 : MARGIN);
#endif
}
