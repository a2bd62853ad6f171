// One call of a function of a device program: its registers, its sizes, and how far it has come.
import type { Register } from "../../abi/device-program.ts";
import { InternalError, present } from "../../base/invariant.ts";
import type { Place } from "../../base/source.ts";
import { asConstant, type Dim, type DimName, evaluate, variablesOf } from "../../dims/dim.ts";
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

const asBuffer = (held: Held): HeldBuffer => (held instanceof HeldBuffer ? held : misuse("a buffer"));

export const asSequence = (held: Held): Sequence => (held instanceof Sequence ? held : misuse("a sequence"));

/** A box that is undefined may be opened, and holds nothing. */
export const asScalar = (held: Held = 0): Scalar =>
  typeof held === "number" || typeof held === "bigint" ? held : misuse("a scalar");

export class Scope {
  readonly sizes = new Map<DimName, number>();

  size(name: DimName): number {
    return present(this.sizes.get(name), "a size");
  }
}

export class Frame extends Scope {
  readonly registers: Held[];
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
    super();
    this.registers = new Array<Held>(registers).fill(undefined);
  }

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

export type Size = (scope: Scope) => number;

/** Works something out again only when one of the sizes in `dims`, on which alone it depends, has changed. */
export function remembering<T, S extends Scope>(dims: readonly Dim[], compute: (scope: S) => T): (scope: S) => T {
  const names = [...new Set(dims.flatMap((dim) => [...variablesOf(dim)]))];
  const seen = names.map(() => 0);
  let last: T | undefined;
  return (scope) => {
    for (let k = 0; k < names.length; k++) {
      const size = scope.size(names[k]);
      if (size === seen[k]) continue;
      seen[k] = size;
      last = undefined;
    }
    last ??= compute(scope);
    return last;
  };
}

export function sizeOf(dim: Dim): Size {
  const fixed = asConstant(dim);
  return fixed === undefined ? remembering([dim], (scope) => evaluate(dim, (name) => scope.size(name))) : () => fixed;
}
