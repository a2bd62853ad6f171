// The allocator: size classes, each reused last in, first out, so that a new block is likely to be in the cache.
// A heap belongs to one thread.
#pragma once
#include "module.h"

// The header of src/abi/memory.ts.
typedef struct Block {
  i64 handle[5];
  struct Block *next;
  struct Block **link; // What points at this block.
  i64 size_class;
} Block;

// A block that has outlived its call. By the time it comes back it is cold, so nothing needs to read it.
typedef struct {
  Block *block;
  int size_class;
} Kept;

typedef struct {
  Block **blocks;
  i64 count, capacity;
} Stack;

enum { SIZE_CLASSES = 200 };

typedef struct {
  Block *current; // The list of blocks that belong to the call in progress.
  i64 spare_bytes, used_bytes, peak_bytes;
  i64 most_bytes; // That the whole process may have.
  Stack spare[SIZE_CLASSES];
} Heap;

void heap_open(Heap *);
// Gives 0 if there is no room.
Block *heap_allocate(Heap *, i64 bytes);
void heap_free(Heap *, Block *);
// Takes a block from the call, until it is given back.
Kept heap_keep(Block *);
void heap_give_back(Heap *, Kept);
// Frees what the call still has.
void heap_end_call(Heap *);
// Returns every spare block to the system.
void heap_trim(Heap *);
