// Expands `tabulate`: into whole-tensor ops where every instruction of its body has a batching rule, else into a loop.
import { zero } from "../../dims/dim.ts";
import { type Builder, range, rangesAlong } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, OpOf, Value } from "../../ir/ops.ts";
import { shapeOf, typesOf } from "../../ir/types.ts";
import type { Facts } from "../facts.ts";
import { Batcher } from "./batcher.ts";
import { selectBranches } from "./branches.ts";
import { findVarying, Unbatchable } from "./varying.ts";

export interface Batched {
  /** Computes all positions at once. */
  readonly block: Block;
  /** The block may only run if there is a position. */
  readonly isPartial: boolean;
  /** Emits the block where the builder stands. */
  emit(): Value[];
}

export function batched(b: Builder, op: OpOf<"tabulate">, facts: Facts): Batched | undefined {
  const { index, size } = op;
  try {
    const body = selectBranches(b, op.body, facts.inside(op), findVarying(op));
    const batcher = new Batcher(b, index, size, findVarying({ index, body }), facts);
    const block = b.block([], () => {
      batcher.inline(body);
      return body.results.map(batcher.lifted);
    });
    const isPartial = batcher.isPartial && !facts.runsAtLeastOnce({ from: zero, to: size });
    return { block, isPartial, emit: () => new Cloner(b).inline(block) };
  } catch (error) {
    if (error instanceof Unbatchable) return undefined;
    throw error;
  }
}

function asLoop(b: Builder, { index, size, body }: OpOf<"tabulate">, blank: readonly Value[]): Value[] {
  return b.for(0, size, blank, (position, filled) => {
    const cloner = new Cloner(b);
    cloner.sizes.set(index, position);
    return cloner
      .inline(body)
      .map((row, k) => b.update(filled[k], rangesAlong(shapeOf(filled[k]), 0, range(position, 1)), row));
  });
}

/** `facts` hold where the `tabulate` stands, and know its results. */
export function expandTabulate(b: Builder, op: OpOf<"tabulate">, results: readonly Value[], facts: Facts): Value[] {
  const blank = (): Value[] => typesOf(results).map((type) => b.undefined(type));
  const whole = batched(b, op, facts);
  if (!whole) return asLoop(b, op, blank());
  return whole.isPartial ? b.if(b.map("less", 0, b.size(op.size)), whole.emit, blank, typesOf(results)) : whole.emit();
}
