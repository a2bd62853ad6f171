// One call of a function of a device program: its registers, its sizes, and how far it has come.
import type { Register } from "../../abi/device-program.ts";
import { InternalError, present } from "../../base/invariant.ts";
import type { Place } from "../../base/source.ts";
import { asConstant, type Dim, type DimName, evaluate } from "../../dims/dim.ts";
import { type Held, HeldBuffer, type Holds, type Scalar, Sequence } from "./references.ts";

/** Work that yields whenever the host must wait for the device. */
export type Waiting<Result = void> = Generator<Promise<unknown>, Result, void>;

/** Gives nothing, unless what comes next is a frame of its own or may have to wait. */
export type Operation = (frame: Frame) => Frame | Waiting | undefined;

/** What the frames of one call of an entry share. */
export interface Run {
  readonly holds: Holds;
  /** Of the last step that could fail. */
  place: Place;
  /** Since the last stretch of work was submitted. */
  launches: number;
  /** How many have been submitted since the host last waited for the device. */
  backlog: number;
}

const misuse = (what: string): never => {
  throw new InternalError(`a register of a device program does not hold ${what}`);
};

export const asBuffer = (held: Held): HeldBuffer => (held instanceof HeldBuffer ? held : misuse("a buffer"));

export const asSequence = (held: Held): Sequence => (held instanceof Sequence ? held : misuse("a sequence"));

/** A box that is undefined may be opened, and holds nothing. */
export const asScalar = (held: Held = 0): Scalar =>
  typeof held === "number" || typeof held === "bigint" ? held : misuse("a scalar");

export class Frame {
  readonly registers: Held[];
  readonly sizes = new Map<DimName, number>();
  /** The position of the next operation. */
  next = 0;

  constructor(
    readonly run: Run,
    readonly operations: readonly Operation[],
    registers: number,
    /** The frame that waits for this one, and the registers that it wants the results in. */
    readonly caller?: { readonly frame: Frame; readonly results: readonly Register[] },
    readonly depth = 0,
  ) {
    this.registers = new Array<Held>(registers).fill(undefined);
  }

  readonly size = (name: DimName): number => present(this.sizes.get(name), "a size");

  buffer(register: Register): HeldBuffer {
    return asBuffer(this.registers[register]);
  }

  sequence(register: Register): Sequence {
    return asSequence(this.registers[register]);
  }

  scalar(register: Register): Scalar {
    return asScalar(this.registers[register]);
  }
}

export type Size = (frame: Frame) => number;

export function sizeOf(dim: Dim): Size {
  const fixed = asConstant(dim);
  return fixed === undefined ? (frame) => evaluate(dim, frame.size) : () => fixed;
}
