// What registers hold while a call runs, and the counting of references to it.
import { arrayTypes, type DType, type Elements } from "../../base/dtype.ts";
import type { DeviceMemory } from "./memory.ts";
import type { Block } from "./pool.ts";
import { type Member, Roster } from "./roster.ts";

/** A host scalar, as the typed array of its element type holds it. */
export type Scalar = number | bigint;

/** One call's hold on a block. */
export class HeldBuffer implements Member {
  count = 1;
  place = 0;

  constructor(
    readonly block: Block,
    readonly bytes: number,
  ) {}

  /** Whether it may be written. */
  get isAlone(): boolean {
    return this.count === 1 && this.block.holders === 1;
  }
}

export class Sequence {
  count = 1;

  constructor(readonly items: Held[]) {}
}

/** Texts are left to the garbage collector. Nothing stands for an element that was taken out of its sequence. */
export type Held = Scalar | string | HeldBuffer | Sequence | undefined;

export function retain(held: Held, times = 1): void {
  if (typeof held === "object") held.count += times;
}

export function elementsOf(dtype: DType, value: Scalar): Elements {
  const elements = new arrayTypes[dtype](1);
  elements[0] = dtype === "i64" ? BigInt(value) : value;
  return elements;
}

/** The buffers of one call. However it ends, none of them is lost. */
export class Holds {
  private readonly buffers = new Roster<HeldBuffer>();

  constructor(readonly memory: DeviceMemory) {}

  /** Takes over one hold on the block. */
  adopt(block: Block, bytes: number): HeldBuffer {
    return this.buffers.add(new HeldBuffer(block, bytes));
  }

  allocate(bytes: number, isResult = false): HeldBuffer {
    return this.adopt(this.memory.allocate(bytes, isResult), bytes);
  }

  upload(elements: Elements): HeldBuffer {
    return this.adopt(this.memory.upload(elements), elements.byteLength);
  }

  release(held: Held): void {
    if (typeof held !== "object" || --held.count > 0) return;
    if (held instanceof Sequence) for (const item of held.items) this.release(item);
    else {
      this.buffers.remove(held);
      this.memory.pool.drop(held.block);
    }
  }

  /** Trades a reference for the only one to an equal buffer. */
  ownBuffer(buffer: HeldBuffer): HeldBuffer {
    if (buffer.isAlone) return buffer;
    const copy = this.allocate(buffer.bytes);
    if (buffer.bytes > 0) this.memory.device.copy(copy.block.buffer, buffer.block.buffer, buffer.bytes);
    this.release(buffer);
    return copy;
  }

  /** The same for a sequence. */
  ownSequence(sequence: Sequence): Sequence {
    if (sequence.count === 1) return sequence;
    for (const item of sequence.items) retain(item);
    sequence.count--;
    return new Sequence([...sequence.items]);
  }

  end(): void {
    for (const { block } of this.buffers.members.splice(0)) this.memory.pool.drop(block);
  }
}
