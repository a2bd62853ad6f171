#include "heap.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "room.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

enum { HEADER = sizeof(Block), HUGE_PAGE = 2 << 20, ALWAYS_KEPT = 64 << 20 };
_Static_assert(HEADER == 64, "a header is one cache line");

// Classes measure the data alone, so that a tensor of 2^n bytes fits exactly. They go up by 64 bytes to 256, and then
// in four steps for each doubling.
static int class_of(i64 bytes) {
  i64 data = bytes - HEADER;
  if (data <= 256) return data <= 0 ? 0 : (int)((data - 1) >> 6);
  int top = 63 - __builtin_clzll((u64)data - 1);
  return 4 * (top - 7) + (int)((data - 1) >> (top - 2) & 3);
}

static i64 class_bytes(i64 size_class) {
  if (size_class < 4) return HEADER + 64 * (size_class + 1);
  return HEADER + ((5 + size_class % 4) << (size_class / 4 + 5));
}

void heap_open(Heap *heap) { *heap = (Heap){.most_bytes = memory_limit()}; }

static Block *take_spare(Heap *heap, int size_class) {
  Stack *stack = &heap->spare[size_class];
  if (stack->count == 0) return 0;
  heap->spare_bytes -= class_bytes(size_class);
  if (stack->count > 1) __builtin_prefetch(stack->blocks[stack->count - 2], 1);
  return stack->blocks[--stack->count];
}

static void shrink(Heap *heap, i64 spare_bytes) {
  for (int size_class = SIZE_CLASSES - 1; size_class >= 0 && heap->spare_bytes > spare_bytes; size_class--) {
    while (heap->spare[size_class].count && heap->spare_bytes > spare_bytes) free(take_spare(heap, size_class));
  }
}

void heap_trim(Heap *heap) {
  shrink(heap, 0);
  for (Stack *stack = heap->spare; stack < heap->spare + SIZE_CLASSES; stack++) {
    free(stack->blocks);
    *stack = (Stack){0};
  }
  heap->peak_bytes = heap->used_bytes;
}

// The system is asked once for each huge page of growth. It does not see the blocks that are still untouched.
static bool has_room(Heap *heap, i64 bytes) {
  i64 held = heap->used_bytes + heap->spare_bytes;
  if ((held + bytes) / HUGE_PAGE != held / HUGE_PAGE) {
    i64 resident = resident_bytes();
    if (resident > held) held = resident;
  }
  return bytes <= heap->most_bytes - held;
}

static Block *from_system(Heap *heap, i64 wanted) {
  // The rest of the block is never touched.
  if (!has_room(heap, wanted)) return 0;
  i64 bytes = class_bytes(class_of(wanted));
  void *memory;
  if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : HEADER, (size_t)bytes)) return 0;
#ifdef MADV_HUGEPAGE
  if (bytes >= HUGE_PAGE) madvise(memory, (size_t)(bytes - bytes % HUGE_PAGE), MADV_HUGEPAGE);
#endif
  return memory;
}

// The heap grows only here, so this bounds it: to twice the most that was ever in use at once.
static NOINLINE Block *grow(Heap *heap, i64 bytes) {
  shrink(heap, 2 * heap->peak_bytes - heap->used_bytes + ALWAYS_KEPT);
  Block *block = from_system(heap, bytes);
  if (block) return block;
  shrink(heap, 0);
#ifdef __GLIBC__
  // It keeps the pages of small blocks that have been freed.
  malloc_trim(0);
#endif
  return from_system(heap, bytes);
}

Block *heap_allocate(Heap *heap, i64 bytes) {
  if (bytes < 0 || bytes > heap->most_bytes - heap->used_bytes) return 0;
  int size_class = class_of(bytes);
  Block *block = take_spare(heap, size_class);
  if (!block && !(block = grow(heap, bytes))) return 0;
  heap->used_bytes += class_bytes(size_class);
  if (heap->used_bytes > heap->peak_bytes) heap->peak_bytes = heap->used_bytes;
  ASAN_POISON_MEMORY_REGION(block, class_bytes(size_class));
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  block->size_class = size_class;
  block->next = heap->current;
  block->link = &heap->current;
  if (heap->current) heap->current->link = &block->next;
  return heap->current = block;
}

Kept heap_keep(Block *block) {
  *block->link = block->next;
  if (block->next) block->next->link = block->link;
  return (Kept){block, (int)block->size_class};
}

static NOINLINE bool enlarge(Stack *stack) {
  i64 capacity = 2 * stack->capacity + 16;
  Block **blocks = realloc(stack->blocks, (size_t)capacity * sizeof *blocks);
  if (blocks) *stack = (Stack){blocks, stack->count, capacity};
  return blocks;
}

void heap_give_back(Heap *heap, Kept kept) {
  Stack *stack = &heap->spare[kept.size_class];
  i64 bytes = class_bytes(kept.size_class);
  heap->used_bytes -= bytes;
  if (stack->count == stack->capacity && !enlarge(stack)) {
    free(kept.block);
    return;
  }
  stack->blocks[stack->count++] = kept.block;
  heap->spare_bytes += bytes;
  ASAN_POISON_MEMORY_REGION(kept.block, bytes);
}

void heap_free(Heap *heap, Block *block) { heap_give_back(heap, heap_keep(block)); }

void heap_end_call(Heap *heap) {
  while (heap->current) heap_free(heap, heap->current);
}
