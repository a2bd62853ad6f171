// Keeps a device's freed buffers for reuse, since its own allocator is slow and may wait for the queue.
import type { Device } from "./device.ts";

const leastBytes = 256;
/** Idle buffers may add up to this much, or to twice the most that was ever in use. */
const leastIdleBytes = 2 ** 26;

export interface Block {
  readonly buffer: unknown;
  readonly capacity: number;
  /** Counts up from the first block that was made. */
  readonly age: number;
  /** Whether it is for tensors that callers keep. If those took a call's working blocks, all its addresses would shift. */
  readonly isForResults: boolean;
  /** How many calls, constants and tensors hold it. One that is alone may write to it. */
  holders: number;
}

/** Sizes within an eighth of one another share a capacity, so that a size that creeps upward still finds buffers. */
function capacityFor(bytes: number): number {
  const step = bytes < 8 * leastBytes ? leastBytes : bytes < 2 ** 31 ? 1 << (28 - Math.clz32(bytes)) : 2 ** 28;
  return Math.max(leastBytes, Math.ceil(bytes / step) * step);
}

/** Capacities are even. */
const shelfFor = (capacity: number, isForResults: boolean): number => capacity + (isForResults ? 1 : 0);

export class Pool {
  usedBytes = 0;
  idleBytes = 0;
  private peakBytes = 0;
  private made = 0;
  /** The oldest is last and is taken first, so work that is repeated gets the same buffers every time. */
  private readonly idle = new Map<number, Block[]>();

  constructor(private readonly device: Device) {}

  /** A block with one holder, or nothing if there is no room. */
  take(bytes: number, isForResults: boolean): Block | undefined {
    const { mostBufferBytes } = this.device;
    if (bytes > mostBufferBytes) return undefined;
    const capacity = Math.min(capacityFor(bytes), mostBufferBytes);
    let block = this.idle.get(shelfFor(capacity, isForResults))?.pop();
    if (block) this.idleBytes -= capacity;
    else block = this.make(capacity, isForResults);
    if (!block) return undefined;
    block.holders = 1;
    this.usedBytes += capacity;
    this.peakBytes = Math.max(this.peakBytes, this.usedBytes);
    return block;
  }

  /** Ends one hold. */
  drop(block: Block): void {
    if (--block.holders > 0) return;
    this.usedBytes -= block.capacity;
    this.idleBytes += block.capacity;
    const shelf = shelfFor(block.capacity, block.isForResults);
    const blocks = this.idle.get(shelf);
    if (!blocks) {
      this.idle.set(shelf, [block]);
      return;
    }
    let place = blocks.length;
    for (; place > 0 && blocks[place - 1].age < block.age; place--) blocks[place] = blocks[place - 1];
    blocks[place] = block;
  }

  /** Gives every idle buffer back to the device. */
  trim(): void {
    for (const blocks of this.idle.values()) for (const { buffer } of blocks) this.device.free(buffer);
    this.idle.clear();
    this.idleBytes = 0;
  }

  private make(capacity: number, isForResults: boolean): Block | undefined {
    if (this.idleBytes > Math.max(leastIdleBytes, 2 * this.peakBytes)) this.trim();
    let buffer = this.device.allocate(capacity);
    if (buffer === undefined && this.idleBytes > 0) {
      this.trim();
      buffer = this.device.allocate(capacity);
    }
    return buffer === undefined ? undefined : { buffer, capacity, age: this.made++, isForResults, holders: 0 };
  }
}
