// The host IR: what the calling thread does, step by step. It launches kernels, branches, loops, performs effects, and
// says when each buffer begins and ends. Fusion makes the steps; the buffer plan adds those that manage memory.
import type { TensorType } from "../../abi/layout.ts";
import type { Span } from "../../base/source.ts";
import type { Instruction, OpKind, OpOf, Value } from "../../ir/ops.ts";
import { isScalar } from "../../ir/types.ts";
import type { View } from "../kernel/describe.ts";
import type { FusibleKind } from "../kernel/graph.ts";
import { type Kernel, overlaps, sourcesOf, targetsOf } from "../kernel/kernel.ts";

export type ContractionKind = "dot" | "convolve" | "composite";

/** Gone before code generation, or lowered to kernels. */
type Lowered =
  | Exclude<FusibleKind, "constant">
  | "update"
  | "scatter"
  | ContractionKind
  | "pad"
  | "concat"
  | "stopGradient"
  | "tabulate"
  | "vjp"
  | "jvp";

export type HostKind = Exclude<OpKind, Lowered>;

/** One allocation, cut into slots. Each slot is as large as the largest of the types that take turns in it. */
export interface Arena {
  readonly slots: readonly (readonly TensorType[])[];
  readonly slotOf: ReadonlyMap<Value, number>;
}

/** For some targets, a source that ends with the step, and whose buffer they take if nothing else refers to it. */
export type Heirs = ReadonlyMap<Value, Value>;

export type Work =
  /** Defines the kernel's targets. */
  | { readonly kind: "kernel"; readonly kernel: Kernel; readonly heirs?: Heirs; readonly span: Span }
  /** `result` starts as `target`, whose reference it takes, and which is copied only if there are others. */
  | {
      readonly kind: "write";
      readonly target: Value;
      readonly result: Value;
      readonly kernel: Kernel;
      readonly span: Span;
    }
  /**
   * A product, a convolution or a tiled composite. The epilogue's loops are the rows and the columns of the result seen as
   * a matrix. It may overwrite the result, as one of its targets.
   */
  | {
      readonly kind: "contraction";
      readonly instruction: Instruction<OpOf<ContractionKind>>;
      /** One for each operand. A convolution's are dense. */
      readonly views: readonly View[];
      readonly epilogue?: Kernel;
      /** The value in whose buffer the result is computed. */
      readonly into: Value;
      readonly heirs?: Heirs;
      /** A source that `into` may take over too, in a schedule that keeps the sums elsewhere until the epilogue. */
      readonly spareForInto?: Value | undefined;
      readonly span: Span;
    }
  /** Its operands are stored values, and `regions` stand for its blocks. */
  | {
      readonly kind: "instruction";
      readonly instruction: Instruction<OpOf<HostKind>>;
      readonly regions: readonly Region[];
      readonly span: Span;
    };

export type Step =
  | Work
  | { readonly kind: "retain"; readonly value: Value }
  | { readonly kind: "release"; readonly value: Value }
  | { readonly kind: "reserve"; readonly arena: Arena; readonly span: Span }
  | { readonly kind: "free"; readonly arena: Arena };

/** A region owns one reference to each of its parameters, and hands on one to each of its results. */
export interface Region {
  readonly parameters: readonly Value[];
  readonly steps: readonly Step[];
  readonly results: readonly Value[];
}

export const isWork = (step: Step): step is Work => !("value" in step || "arena" in step);

export const hasBuffer = (value: Value): boolean => !isScalar(value.type);

export function definedBy(work: Work): readonly Value[] {
  switch (work.kind) {
    case "kernel":
      return [...targetsOf(work.kernel)];
    case "write":
      return [work.result];
    case "contraction":
      return [...new Set([work.into, ...(work.epilogue ? targetsOf(work.epilogue) : [])])];
    case "instruction":
      return work.instruction.results;
  }
}

/** The operands to which a step needs a reference of its own, once for each time that they occur. */
export function takenBy(work: Work): readonly Value[] {
  if (work.kind === "write") return [work.target];
  if (work.kind !== "instruction") return [];
  const { op, operands } = work.instruction;
  const takes = ["sequence", "fill", "set", "push", "box", "unbox", "for", "while", "call"].includes(op.kind);
  return takes ? operands.filter(hasBuffer) : [];
}

/** The values from before it that a step reads without taking them, in its regions too. */
export function readBy(work: Work): ReadonlySet<Value> {
  let values = knownReads.get(work);
  if (!values) {
    values = new Set(findReads(work));
    knownReads.set(work, values);
  }
  return values;
}

const knownReads = new WeakMap<Work, ReadonlySet<Value>>();

function findReads(work: Work): Value[] {
  switch (work.kind) {
    case "kernel":
      return [...sourcesOf(work.kernel)];
    case "write": {
      // To count as a reader of the target is to force a copy of it.
      const inPlace = overlaps(work.kernel, work.target) ? [work.result] : [work.result, work.target];
      return [...sourcesOf(work.kernel)].filter((source) => !inPlace.includes(source));
    }
    case "contraction": {
      const later = [...(work.epilogue ? sourcesOf(work.epilogue) : [])];
      return [
        ...work.views.map(({ source }) => source),
        ...later.filter((source) => source !== work.instruction.results[0]),
      ];
    }
    case "instruction": {
      const taken = takenBy(work);
      return [
        ...work.instruction.operands.filter((value) => !taken.includes(value)),
        ...work.regions.flatMap(capturedBy),
      ];
    }
  }
}

export const usedBy = (work: Work): Value[] => [...readBy(work), ...takenBy(work)];

function capturedBy({ parameters, steps, results }: Region): Value[] {
  const work = steps.filter(isWork);
  const own = new Set([...parameters, ...work.flatMap(definedBy)]);
  return [...work.flatMap(usedBy), ...results].filter((value) => !own.has(value));
}
