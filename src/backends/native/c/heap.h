// The allocator: size classes, each reused last in, first out, so that a new block is likely to be in the cache.
// A heap belongs to one thread.
#pragma once
#include "module.h"

// The header of src/abi/memory.ts. A block that is in use lies on the list of whoever will free it.
typedef struct Block {
  i64 handle[5];
  struct Block *next;
  struct Block **link; // What points at this block.
  i64 size_class;
} Block;

enum { SIZE_CLASSES = 200 };

typedef struct {
  Block *spare[SIZE_CLASSES];
  i64 spare_bytes, used_bytes, peak_bytes;
  i64 largest_request;
} Heap;

void heap_open(Heap *);
// Gives 0 if there is no room.
Block *heap_allocate(Heap *, Block **list, i64 bytes);
void heap_free(Heap *, Block *);
void heap_free_all(Heap *, Block **list);
// Returns every spare block to the system.
void heap_trim(Heap *);

void block_move(Block *, Block **list);
i64 block_bytes(const Block *);
