// Rules for the functions that call a function many times.
import type { Type } from "../../check/types/type.ts";
import { type Dim, one, type Shape, zero } from "../../dims/dim.ts";
import { range, rangesAlong } from "../../ir/builder.ts";
import type { Value } from "../../ir/ops.ts";
import { shapeOf } from "../../ir/types.ts";
import { apply, closureOf } from "../calls.ts";
import {
  conform,
  type Datum,
  fromSize,
  itemAt,
  itemTypeOf,
  leafOf,
  lengthOf,
  pushed,
  sequencesOf,
  storable,
} from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { isEmptyRange, loopWhile } from "../flow.ts";
import { tensorOf } from "../layout.ts";
import type { Rule, Use } from "./use.ts";

type Step = (index: Dim, carried: Value[]) => readonly Value[];

function repeat(b: Emitter, count: Dim, initial: readonly Value[], step: Step): readonly Value[] {
  return isEmptyRange(zero, count) ? initial : b.for(0, count, initial, step);
}

const applyOperand = (use: Use, name: string, ...values: readonly Datum[]): Datum =>
  apply(use.frame, use.datum(name), values);

/** A tensor, or nested arrays or lists, of the given type, from one item for each position in `counts`. */
function collect(b: Emitter, type: Type, counts: Shape, item: (at: Dim[]) => Datum, at: Dim[] = []): readonly Value[] {
  if (at.length === counts.length) return conform(b, item(at).leaves, type).leaves;
  const count = counts[at.length];
  const inner = (index: Dim): readonly Value[] => collect(b, itemTypeOf(type), counts, item, [...at, index]);
  if (type.kind !== "tensor") {
    return repeat(b, count, sequencesOf(b, itemTypeOf(type), []), (index, items) => pushed(b, items, inner(index)));
  }
  const { dtype, shape } = tensorOf(type);
  return isEmptyRange(zero, count) ? [b.full(dtype, shape, 0)] : b.tabulate(count, inner);
}

function leadingSizes(type: Type, count: number): Dim[] {
  if (count === 0) return [];
  const length = type.kind === "array" ? type.length : tensorOf(type).shape[0];
  return [length, ...leadingSizes(itemTypeOf(type), count - 1)];
}

export const tabulate: Rule = (use, b) => {
  const counts = leadingSizes(use.type, closureOf(use.frame, use.datum("f")).lambda.parameters.length);
  return collect(b, use.type, counts, (at) => applyOperand(use, "f", ...at.map((index) => fromSize(b, index))));
};

/** What `map` and `each` go over: all the axes of a tensor, or the items of an array or a list. */
function elementsOf(b: Emitter, x: Datum): { counts: Shape; elementAt: (at: readonly Dim[]) => Datum } {
  return {
    counts: x.type.kind === "tensor" ? tensorOf(x.type).shape : [lengthOf(b, x)],
    elementAt: (at) => at.reduce((part, index) => itemAt(b, part, index), x),
  };
}

export const map: Rule = (use, b) => {
  const { counts, elementAt } = elementsOf(b, use.datum("x"));
  return collect(b, use.type, counts, (at) => applyOperand(use, "f", elementAt(at)));
};

export const each: Rule = (use, b) => {
  const { counts, elementAt } = elementsOf(b, use.datum("x"));
  const visit = (at: readonly Dim[]): readonly Value[] => {
    if (at.length < counts.length) return repeat(b, counts[at.length], [], (index) => visit([...at, index]));
    applyOperand(use, "f", elementAt(at));
    return [];
  };
  return visit([]);
};

/** The state of a loop: its first leaves, and a way to apply a function to any later ones. */
function stateOf(use: Use, b: Emitter, type: Type) {
  return {
    initial: conform(b, use.datum("init").leaves, storable(b, type)).leaves,
    pass: (name: string, leaves: readonly Value[], ...others: readonly Datum[]): readonly Value[] =>
      applyOperand(use, name, { type, leaves }, ...others).leaves,
  };
}

export const fold: Rule = (use, b) => {
  const x = use.datum("x");
  const { initial, pass } = stateOf(use, b, use.type);
  return repeat(b, lengthOf(b, x), initial, (index, state) => pass("f", state, itemAt(b, x, index)));
};

export const scan: Rule = (use, b) => {
  const x = use.datum("x");
  const itemType = itemTypeOf(use.type);
  const { initial, pass } = stateOf(use, b, itemType);
  const isTensor = use.type.kind === "tensor";
  const empty = isTensor ? [b.full(use.dtype, use.shape, 0)] : sequencesOf(b, itemType, []);
  const results = repeat(b, lengthOf(b, x), [...initial, ...empty], (index, carried) => {
    const { leaves } = conform(b, pass("f", carried.slice(0, initial.length), itemAt(b, x, index)), itemType);
    const seen = carried.slice(initial.length);
    if (!isTensor) return [...leaves, ...pushed(b, seen, leaves)];
    const row = b.reshape(leaves[0], [one, ...shapeOf(leaves[0])]);
    return [...leaves, b.update(seen[0], rangesAlong(use.shape, 0, range(index, 1)), row)];
  });
  return results.slice(initial.length);
};

export const iterate: Rule = (use, b) => {
  const { initial, pass } = stateOf(use, b, use.type);
  return repeat(b, b.sizeOf(use.stored("n")), initial, (_, state) => pass("f", state));
};

export const iterateUntil: Rule = (use, b) => {
  const { initial, pass } = stateOf(use, b, use.type);
  return loopWhile(b, [zero, b.sizeOf(leafOf(use.datum("max")))], initial, (_, state) =>
    b.if(
      pass("done", state)[0],
      () => [b.scalar("bool", 0), ...state],
      () => [b.scalar("bool", 1), ...pass("step", state)],
    ),
  );
};
