// The derivative rule of every op that gives one value.
import * as dims from "../../dims/dim.ts";
import { type Builder, isUnit, range, rangesAlong } from "../../ir/builder.ts";
import { convolutionRoles, type OpKind, type OpOf, tensorType, type Value } from "../../ir/ops.ts";
import { dtypeOf, elementTypeOf, shapeOf } from "../../ir/types.ts";
import { composite, cumulate, reduce, window } from "./axes.ts";
import { addCotangents, addToElement, cotangentType, elementAt, widened, zeroCotangent } from "./cotangents.ts";
import { partials } from "./elements.ts";
import type { Pullback, Step } from "./step.ts";

/** A rule that maps the cotangent of the result to that of the first operand. */
const linear =
  <O>(transpose: (b: Builder, g: Value, x: Value, op: O) => Value) =>
  (op: O, g: Value, { b, operands: [x], cotangents }: Step): void =>
    cotangents.add(x, () => transpose(b, g, x, op));

const zeroScalar = (b: Builder, like: Value): Value => b.full(dtypeOf(like), [], 0);

/** The cotangents of scattered parts, less those that a later part with the same index replaces. */
function ofSurvivors(b: Builder, g: Value, ids: readonly Value[]): Value {
  const [picked, parts] = [shapeOf(ids[0]), b.gather(g, ids)];
  if (picked.every(isUnit)) return parts;
  const order = b.reshape(b.iota([dims.product(picked)]), picked);
  const writers = b.scatter("replace", b.undefined(tensorType("i64", shapeOf(g).slice(0, ids.length))), ids, order);
  const upright = shapeOf(parts).map((_, axis) => picked[axis] ?? dims.one);
  const survives = b.reshape(b.map("equal", b.gather(writers, ids), order), upright);
  return widened(b, [parts], ([wide]) => b.map("select", survives, wide, 0));
}

export type SingleKind = Exclude<OpKind, "effect" | "if" | "for" | "while" | "call" | "tabulate" | "vjp" | "jvp">;

/** `null` marks the ops whose results are never active. */
export const pullbacks: { [K in SingleKind]: Pullback<K> | null } = {
  constant: null,
  text: null,
  undefined: null,
  iota: null,
  size: null,
  bindSize: null,
  stopGradient: null,
  argsort: null,
  length: null,
  assert: null,

  map(op, g, { b, operands, result, cotangents }) {
    const [x, y] = operands;
    for (const [k, partial] of partials[op.function].entries()) {
      if (partial) cotangents.add(operands[k], () => partial({ b, x, y, result, g }));
    }
  },
  convert: linear((b, g, x) => b.convert(g, dtypeOf(x))),

  reshape: linear((b, g, x) => b.reshape(g, shapeOf(x))),
  coerce: linear((_, g) => g),
  permute: linear((b, g, _, { axes }: OpOf<"permute">) => {
    const inverse = axes.map((_, axis) => axes.indexOf(axis));
    return b.permute(g, inverse);
  }),
  broadcast: linear((b, g, x) => {
    const stretched = [...shapeOf(x).keys()].filter((axis) => isUnit(shapeOf(x)[axis]));
    return widened(b, [g], ([wide]) => b.reduce("sum", wide, stretched));
  }),
  slice: ({ ranges }, g, { operands: [x], cotangents }) => cotangents.addAt(x, ranges, g),
  window,

  pad({ before }, g, { b, operands: [x, fill], cotangents }) {
    const inner = shapeOf(x).map((size, axis) => range(before[axis], size));
    cotangents.add(x, () => b.slice(g, inner));
    cotangents.add(fill, () =>
      widened(b, [g], ([wide]) => b.reduceAll("sum", b.update(wide, inner, zeroScalar(b, wide)))),
    );
  },
  concat({ axis }, g, { b, operands, cotangents }) {
    let start = dims.zero;
    for (const part of operands) {
      const along = range(start, shapeOf(part)[axis]);
      cotangents.add(part, () => b.slice(g, rangesAlong(shapeOf(g), axis, along)));
      start = dims.add(start, along.size);
    }
  },
  update({ ranges }, g, { b, operands: [x, part], cotangents }) {
    cotangents.add(part, () => b.slice(g, ranges));
    cotangents.add(x, () => b.update(g, ranges, zeroScalar(b, g)));
  },
  gather: (_, g, { b, operands: [x, ...ids], cotangents }) =>
    cotangents.change(x, (total) => widened(b, [total, g], ([wide, parts]) => b.scatter("add", wide, ids, parts))),
  scatter({ combine }, g, { b, operands: [x, parts, ...ids], cotangents }) {
    cotangents.add(parts, () => (combine === "add" ? b.gather(g, ids) : ofSurvivors(b, g, ids)));
    cotangents.add(x, () => (combine === "add" ? g : b.scatter("replace", g, ids, zeroScalar(b, g))));
  },

  reduce,
  cumulate,
  composite,
  dot(_, g, { b, operands: [left, right], cotangents }) {
    cotangents.add(left, () => b.matmul(g, b.transpose(right)));
    cotangents.add(right, () => b.matmul(b.transpose(left), g));
  },
  convolve({ solveFor, sizes }, g, { b, operands, cotangents }) {
    const tensors = operands.toSpliced(convolutionRoles.indexOf(solveFor), 0, g);
    for (const [k, role] of convolutionRoles.entries()) {
      const [first, second] = tensors.toSpliced(k, 1);
      if (role !== solveFor) cotangents.add(tensors[k], () => b.convolve(role, sizes, first, second));
    }
  },

  sequence(_, g, { b, operands, cotangents }) {
    for (const [k, element] of operands.entries()) cotangents.add(element, () => elementAt(b, element.type, g, k));
  },
  fill: ({ length }, g, { b, operands: [element], cotangents }) =>
    cotangents.change(element, (initial) => {
      const add = (k: dims.Dim, [total]: Value[]) => [addCotangents(b, element.type, total, b.get(g, k))];
      return b.for(0, dims.min(length, b.bindSize(b.length(g))), [initial], add)[0];
    }),
  get: ({ index }, g, { b, operands: [sequence], result, cotangents }) =>
    cotangents.change(sequence, (total) => addToElement(b, result.type, total, index, g)),
  set({ index }, g, { b, operands: [sequence, element], cotangents }) {
    cotangents.add(element, () => elementAt(b, element.type, g, index));
    const cleared = () => [b.set(g, index, zeroCotangent(b, element.type))];
    cotangents.add(sequence, () => b.if(b.map("less", b.size(index), b.length(g)), cleared, () => [g])[0]);
  },
  push(_, g, { b, operands: [sequence, element], cotangents, inForwardPass }) {
    const position = () => b.bindSize(inForwardPass(() => b.length(sequence)));
    cotangents.add(element, () => elementAt(b, elementTypeOf(sequence), g, position()));
    cotangents.add(sequence, () => g);
  },
  box: (_, g, { b, operands: [x], cotangents }) =>
    cotangents.change(x, (initial) =>
      b.overPositions(g, initial, (total, k) =>
        addCotangents(b, x.type, total, b.unbox(b.get(g, k), cotangentType(x.type))),
      ),
    ),
  unbox: (_, g, { b, operands: [box], cotangents }) => cotangents.change(box, (total) => b.push(total, b.box(g))),
};
