// The one memory that all modules and threads share, and its allocator. Only what is pinned outlives a call.
import { allocatorBytesFrom, headerBytes } from "../../abi/memory.ts";
import { arrayTypes, type Elements } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { addresses, maximumPages, pageBytes } from "./layout.ts";
import { Ranges } from "./ranges.ts";

/** The words of a block's header that are the allocator's. */
const sizeAt = allocatorBytesFrom;
const nextAt = allocatorBytesFrom + 4;

/** A block up to this size waits in a list of its own size once it is freed. A larger one merges with its neighbours. */
const smallBytes = 2 ** 14;

/** The memory reaches this far past every block, for the tails that read a whole vector. */
const slackBytes = pageBytes;

const roundUp = (bytes: number): number => Math.max(1, Math.ceil(bytes / headerBytes)) * headerBytes;

/** What every typed array can do with another of its own class. */
interface Copier {
  set(from: ArrayLike<unknown>, at?: number): void;
  subarray(start: number, end: number): ArrayLike<unknown>;
}

/** A shared memory reserves the addresses of its greatest size at once, which a phone may refuse. */
function sharedMemory(maximum: number): WebAssembly.Memory {
  const initial = (2 * addresses.heap) / pageBytes;
  try {
    return new WebAssembly.Memory({ initial, maximum, shared: true });
  } catch (error) {
    if (error instanceof RangeError && maximum >= 2 * initial) return sharedMemory(maximum >> 1);
    throw error;
  }
}

export class Heap {
  readonly memory = sharedMemory(maximumPages);
  /** Replaced whenever the memory grows. */
  view = new DataView(this.memory.buffer);
  capacity = this.view.byteLength;
  /** The whole memory in each class of array, since making a view costs more than copying a small tensor. */
  private readonly arrays = new Map<unknown, Copier>();
  private readonly unpinned: Ranges;
  private unused: Ranges;
  /** The most recently freed small block of each size. */
  private readonly lists = new Uint32Array(smallBytes / headerBytes + 1);

  constructor(mostBytes = Infinity) {
    const end = Math.min(addresses.heap + roundUp(mostBytes), maximumPages * pageBytes - slackBytes);
    this.unpinned = new Ranges([addresses.heap, end]);
    this.unused = this.unpinned.copy();
  }

  /** Gives 0 if there is no room. */
  allocate(wanted: number): number {
    if (!(wanted >= 0)) return 0;
    const bytes = roundUp(wanted);
    if (bytes <= smallBytes) {
      const block = this.lists[bytes / headerBytes];
      if (block !== 0) {
        this.lists[bytes / headerBytes] = this.view.getUint32(block + nextAt, true);
        return block;
      }
    }
    let block = this.take(this.unused, bytes);
    if (block === 0) {
      this.mergeSmallBlocks();
      block = this.take(this.unused, bytes);
    }
    if (block !== 0) this.view.setUint32(block + sizeAt, bytes, true);
    return block;
  }

  free(block: number): void {
    const bytes = this.view.getUint32(block + sizeAt, true);
    if (bytes > smallBytes) {
      this.unused.give(block, bytes);
      return;
    }
    this.view.setUint32(block + nextAt, this.lists[bytes / headerBytes], true);
    this.lists[bytes / headerBytes] = block;
  }

  /** Frees every block. It trusts nothing that a call wrote, so it also mends what a trap left half done. */
  reset(): void {
    this.unused = this.unpinned.copy();
    this.lists.fill(0);
  }

  /** Sets room aside, between calls, until `unpin`. Gives 0 if there is none. */
  pin(bytes: number): number {
    const address = this.take(this.unpinned, roundUp(bytes));
    this.reset();
    return address;
  }

  /** Pins a block of the call in progress, and gives its size. */
  keep(block: number): number {
    const bytes = this.view.getUint32(block + sizeAt, true);
    this.unpinned.remove(block, bytes);
    return bytes;
  }

  /** The room is not used again until the next `reset`, so a call in progress may go on reading it. */
  unpin(address: number, bytes: number): void {
    this.unpinned.give(address, roundUp(bytes));
  }

  /** The address is a multiple of the element's size, here and in `write`. */
  read(address: number, into: Elements): void {
    const start = address / into.BYTES_PER_ELEMENT;
    const target: Copier = into;
    target.set(this.arrayLike(into).subarray(start, start + into.length));
  }

  write(address: number, from: Elements): void {
    this.arrayLike(from).set(from, address / from.BYTES_PER_ELEMENT);
  }

  private arrayLike(elements: Elements): Copier {
    const known = this.arrays.get(elements.constructor);
    if (known) return known;
    const kinds: (new (buffer: ArrayBuffer) => Copier)[] = Object.values(arrayTypes);
    const kind = kinds.find((candidate) => elements instanceof candidate);
    const array = new (present(kind, "class of array"))(this.view.buffer);
    this.arrays.set(elements.constructor, array);
    return array;
  }

  private take(ranges: Ranges, bytes: number): number {
    const address = ranges.take(bytes);
    const end = address + bytes + slackBytes;
    if (address === 0 || end <= this.capacity || this.growTo(2 * end) || this.growTo(end)) return address;
    ranges.give(address, bytes);
    return 0;
  }

  private growTo(bytes: number): boolean {
    try {
      this.memory.grow(Math.min(maximumPages, Math.ceil(bytes / pageBytes)) - this.capacity / pageBytes);
    } catch (error) {
      if (error instanceof RangeError) return false;
      throw error;
    }
    this.view = new DataView(this.memory.buffer);
    this.capacity = this.view.byteLength;
    this.arrays.clear();
    return true;
  }

  private mergeSmallBlocks(): void {
    for (const [size, first] of this.lists.entries()) {
      for (let block = first; block !== 0; block = this.view.getUint32(block + nextAt, true)) {
        this.unused.give(block, size * headerBytes);
      }
    }
    this.lists.fill(0);
  }
}
