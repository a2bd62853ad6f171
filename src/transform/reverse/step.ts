// What a derivative rule is given.
import type { Builder } from "../../ir/builder.ts";
import type { Block, Instruction, OpKind, OpOf, Value } from "../../ir/ops.ts";
import type { Accumulators } from "./cotangents.ts";

/** One expansion of a derivative. */
export interface Pass {
  /** Stands in the backward pass, which uses the forward pass's values and sizes as if they were in scope. */
  readonly b: Builder;
  readonly active: ReadonlySet<Value>;
  /** See `volatileValues`. */
  readonly volatile: ReadonlySet<Value>;
  /** Emits the backward pass of a block, and gives the block with what that needs added to it. */
  reverse(block: Block, cotangents: Accumulators): Block;
  /** Emits the gradients of a composite's body, for one that has no rule of its own. */
  throughMeaning(body: Block, operands: readonly Value[], g: Value): Value[];
}

/** One instruction, of which at least one result has a cotangent. */
export interface Step extends Pass {
  readonly instruction: Instruction;
  readonly operands: readonly Value[];
  readonly result: Value;
  readonly cotangents: Accumulators;
  /** Computes a value in the forward pass, just before the instruction. */
  inForwardPass(build: () => Value): Value;
  /** Puts another instruction in this one's place in the forward pass. */
  replace(instruction: Instruction): void;
}

/** Adds to the cotangents of an instruction's operands, given `g`, the cotangent of its one result. */
export type Pullback<K extends OpKind> = (op: OpOf<K>, g: Value, step: Step) => void;
