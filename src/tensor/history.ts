// What a tensor remembers of where it came from, and the modes that decide what an operation does besides computing.
import type { Watch } from "../runtime/storage.ts";
import type { Kind } from "./engine/form.ts";
import type { Plan } from "./engine/plan.ts";
import type { Tensor } from "./tensor.ts";
import type { Trace } from "./trace.ts";

/** A tensor has one if it requires a gradient. Its views share it. */
export type History = Leaf | Outcome;

/** Where gradients accumulate. */
export interface Leaf {
  readonly origin: "leaf";
  /** The tensor that it was made for, as against the views of that. While it is frozen, nothing accumulates. */
  readonly owner: Tensor;
  /** The owner's, and the gradient's. */
  readonly kind: Kind;
  gradient: Tensor | undefined;
  isZeroed: boolean;
  /** The trace during which it was made, and to which it then belongs. */
  readonly trace: Trace | undefined;
}

export interface Outcome {
  readonly origin: "step";
  readonly kind: Kind;
  readonly step: Step;
}

/** One recorded operation. */
export interface Step {
  /** Greater than that of every step before it. */
  readonly order: number;
  /** Without one, the result is the operand itself: the point at which `grad` stops. */
  readonly plan: Plan | undefined;
  readonly operands: readonly Tensor[];
  /** These two go with the operands. */
  readonly sources: readonly (History | undefined)[];
  readonly watches: readonly Watch[];
  readonly outcomes: (Outcome | undefined)[];
  /** The watches that count this step among their readers, until a backward pass has been through it. */
  held: readonly Watch[] | undefined;
  isPending: boolean;
}

interface Mode {
  isRecording: boolean;
  /** Inside `grad` and its kin, whose backward pass is sure to follow, and to notice any write. */
  isDifferentiating: boolean;
  trace: Trace | undefined;
}

export const mode: Mode = { isRecording: true, isDifferentiating: false, trace: undefined };

export function within<T>(changes: Partial<Mode>, work: () => T): T {
  const { isRecording, isDifferentiating, trace } = mode;
  Object.assign(mode, changes);
  try {
    return work();
  } finally {
    mode.isRecording = isRecording;
    mode.isDifferentiating = isDifferentiating;
    mode.trace = trace;
  }
}

/** A flag of JavaScript's that `jit` follows: it traces once for each value that was read, and repeats a change. */
export class Switch {
  constructor(public untraced: boolean) {}

  get isOn(): boolean {
    mode.trace?.readsSwitch(this);
    return this.untraced;
  }

  set isOn(value: boolean) {
    mode.trace?.setsSwitch(this, value);
    this.untraced = value;
  }
}

export const newLeaf = (owner: Tensor): Leaf => ({
  origin: "leaf",
  owner,
  kind: owner.kind,
  gradient: undefined,
  isZeroed: false,
  trace: mode.trace,
});

export function gradientOf(leaf: Leaf): Tensor | undefined {
  mode.trace?.readsGradient(leaf);
  return leaf.gradient;
}

/** No gradient stands for zeros. */
export function setGradient(leaf: Leaf, gradient: Tensor | undefined): void {
  mode.trace?.changesGradient(leaf);
  leaf.gradient = gradient;
  leaf.isZeroed = !gradient;
}
