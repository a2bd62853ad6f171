// How leaves lie in the memory of a CPU back end.
//
// A *slot* is 8 bytes. It holds a scalar (a rank-0 tensor) or the address of a *handle*. A scalar lies in its slot as
// an `i64` if it is a `bool` or an integer, and as an `f64` if it is a float of any width. A box is the handle of what
// it hides; a boxed scalar is a tensor of one element.
//
// Calls in both directions pass through one *frame* of slots, which the host owns:
// - An entry finds its signature's sizes there, then the leaves of its parameters. It leaves the leaves of its result
//   from slot 0, and returns 0; or it returns 1 after an effect has failed.
// - An effect finds `sizesOfEffect` there, then the leaves of its operands, which it only borrows. It leaves the leaves
//   of its result from slot 0, and the program owns them.
//
// Every handle that an entry returns, and every handle inside one, is a block of its own that nothing else refers to.
// After a failure the host frees every block that was allocated during the call.

export const slotBytes = 8;

/** The slots of a handle. */
export const handleSlots = {
  /** How many references there are. */
  count: 0,
  /** The address of the elements, of the UTF-8 bytes, or of a sequence's slots. */
  data: 1,
  /** How many bytes at `data` are in use. */
  bytes: 2,
  /** 1 if the data are the addresses of handles, else 0. */
  holdsHandles: 3,
  /** How many bytes there is room for at `data`. */
  capacity: 4,
} as const;

/** A block from the allocator starts with its handle and has its data at this offset, which is also its alignment. */
export const headerBytes = 64;

/** The header's bytes from here on are the allocator's own. */
export const allocatorBytesFrom = 40;

/** The count of a handle that the caller lends. Its data may lie anywhere, and are never written or freed. */
export const lentCount = 2 ** 40;
