// Builds IR and works out result types. It trusts its caller: where two shapes must agree and are written differently,
// it inserts a `coerce`, which the interpreter checks.

import type { Effect } from "../abi/effect.ts";
import { type LeafType, leafTypes } from "../abi/layout.ts";
import { DiagnosticError } from "../base/diagnostic.ts";
import { arrayTypes, type ComputeType, computeTypeOf, type DType, type Elements } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { limits } from "../base/limits.ts";
import type { Span } from "../base/source.ts";
import * as dims from "../dims/dim.ts";
import { type Dim, type DimLike, type DimName, type Shape, sameShape } from "../dims/dim.ts";
import { type Elementwise, type ElementwiseSignature, elementwise } from "./elementwise.ts";
import {
  type Block,
  type Composite,
  type Convolution,
  type ConvolutionRole,
  convolutionRoles,
  type Instruction,
  type Op,
  type Range,
  type Reduction,
  tensorType,
  type Value,
} from "./ops.ts";
import { convolutionShape, dtypeOf, elementTypeOf, sameType, shapeOf, typesOf } from "./types.ts";

export const range = (start: DimLike, size: DimLike, step: DimLike = 1): Range => ({
  start: dims.of(start),
  size: dims.of(size),
  step: dims.of(step),
});

/** The ranges that take `part` of one axis and the whole of the others. */
export const rangesAlong = (shape: Shape, axis: number, part: Range): Range[] =>
  shape.map((size, k) => (k === axis ? part : range(0, size)));

export const isUnit = (size: Dim): boolean => size.key === "1";

/** The shape that operands broadcast to. Sizes other than a literal 1 are taken to be equal. */
export function commonShape(shapes: readonly Shape[]): Shape {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from({ length: rank }, (_, axis) => {
    const sizes = shapes.flatMap((shape) => shape[axis - rank + shape.length] ?? []);
    return sizes.find((size) => !isUnit(size)) ?? dims.one;
  });
}

let sizesNamed = 0;

/** A size variable that no other binding has. */
export const freshSize = (hint: string): DimName => `${hint.split("#")[0]}#s${sizesNamed++}`;

export class Builder {
  private instructions: Instruction[] = [];
  /** The instructions so far, and the calls that were inlined for them. */
  spent = 0;

  /** `span` is the source place that new instructions are given. */
  constructor(public span: Span) {}

  /** Inlining and nested derivatives can each double a program, so a few lines could take all the time and memory. */
  spend(): void {
    if (++this.spent <= limits.instructions) return;
    const message = `this program grows past ${limits.instructions} operations as its calls and derivatives are expanded`;
    const notes = ["help: a `for` loop is compiled once, however many turns it takes"];
    throw new DiagnosticError({ code: "E1002", severity: "error", message, span: this.span, notes });
  }

  append(instruction: Instruction): void {
    this.spend();
    this.instructions.push(instruction);
  }

  emit(op: Op, operands: readonly Value[], types: readonly LeafType[]): Value[] {
    const results = types.map((type) => ({ type }));
    this.append({ op, operands, results, span: this.span });
    return results;
  }

  private tensor(op: Op, operands: readonly Value[], shape: Shape, dtype = dtypeOf(operands[0])): Value {
    return this.emit(op, operands, [tensorType(dtype, shape)])[0];
  }

  /** Collects what `build` emits into a block of its own. */
  block(types: readonly LeafType[], build: (parameters: Value[]) => readonly Value[]): Block {
    const outer = this.instructions;
    const parameters = types.map((type) => ({ type }));
    this.instructions = [];
    try {
      const results = build(parameters);
      return { parameters, instructions: this.instructions, results };
    } finally {
      this.instructions = outer;
    }
  }

  // ── Sources

  constant(dtype: DType, shape: readonly number[], data: Elements): Value {
    return this.tensor({ kind: "constant", data }, [], shape.map(dims.of), dtype);
  }

  scalar(dtype: ComputeType, value: number | bigint): Value {
    const data = dtype === "i64" ? BigInt64Array.of(BigInt(value)) : new arrayTypes[dtype]([Number(value)]);
    return this.constant(dtype, [], data);
  }

  full(dtype: DType, shape: Shape, value: number | bigint): Value {
    return this.broadcast(this.convert(this.scalar(computeTypeOf(dtype), value), dtype), shape);
  }

  text(text: string): Value {
    return this.emit({ kind: "text", text }, [], [{ kind: "text" }])[0];
  }

  undefined(type: LeafType): Value {
    return this.emit({ kind: "undefined" }, [], [type])[0];
  }

  /** Each element's position along `axis`. */
  iota(shape: Shape, axis = 0): Value {
    const line = this.tensor({ kind: "iota" }, [], [shape[axis]], "i64");
    const upright = shape.map((size, k) => (k === axis ? size : dims.one));
    return this.broadcast(this.reshape(line, upright), shape);
  }

  size(size: DimLike): Value {
    return this.tensor({ kind: "size", size: dims.of(size) }, [], [], "i64");
  }

  bindSize(value: Value, name: DimName = freshSize("n")): Dim {
    this.emit({ kind: "bindSize", name }, [this.convert(value, "i64")], []);
    return dims.variable(name);
  }

  // ── Elements

  /** Broadcasts its operands. A plain number takes the element type of the others. */
  map(name: Elementwise, ...operands: readonly (Value | number)[]): Value {
    const typed = operands.slice(name === "select" ? 1 : 0).find((operand) => typeof operand !== "number");
    invariant(typed, `${name} needs an operand with a type`);
    const dtype = computeTypeOf(dtypeOf(typed));
    const values = operands.map((operand) => (typeof operand === "number" ? this.scalar(dtype, operand) : operand));
    const shape = commonShape(values.map(shapeOf));
    const stretched = values.map((value) => this.broadcast(value, shape));
    const { compares }: ElementwiseSignature = elementwise[name];
    return this.tensor({ kind: "map", function: name }, stretched, shape, compares ? "bool" : dtype);
  }

  convert(x: Value, dtype: DType): Value {
    return dtypeOf(x) === dtype ? x : this.tensor({ kind: "convert" }, [x], shapeOf(x), dtype);
  }

  // ── Views

  coerce(x: Value, type: LeafType): Value {
    return sameType(x.type, type) ? x : this.emit({ kind: "coerce" }, [x], [type])[0];
  }

  private coerceAll(values: readonly Value[], types: readonly LeafType[]): Value[] {
    return values.map((value, k) => this.coerce(value, types[k]));
  }

  coerceShape(x: Value, shape: Shape): Value {
    return this.coerce(x, tensorType(dtypeOf(x), shape));
  }

  reshape(x: Value, shape: Shape): Value {
    return sameShape(shapeOf(x), shape) ? x : this.tensor({ kind: "reshape" }, [x], shape);
  }

  permute(x: Value, axes: readonly number[]): Value {
    if (axes.every((axis, k) => axis === k)) return x;
    const shape = axes.map((axis) => shapeOf(x)[axis]);
    return this.tensor({ kind: "permute", axes }, [x], shape);
  }

  /** Exchanges two axes: by default the last two. */
  transpose(x: Value, a = shapeOf(x).length - 2, b = shapeOf(x).length - 1): Value {
    const axes = shapeOf(x).map((_, axis) => (axis === a ? b : axis === b ? a : axis));
    return this.permute(x, axes);
  }

  /** Aligns on the right, as NumPy does. */
  broadcast(x: Value, shape: Shape): Value {
    const leading = shape.slice(shapeOf(x).length).map(() => dims.one);
    const aligned = this.reshape(x, [...leading, ...shapeOf(x)]);
    const fitted = shapeOf(aligned).map((size, axis) => (isUnit(size) ? size : shape[axis]));
    const source = this.coerceShape(aligned, fitted);
    return sameShape(fitted, shape) ? source : this.tensor({ kind: "broadcast" }, [source], shape);
  }

  slice(x: Value, ranges: readonly Range[]): Value {
    const shape = ranges.map(({ size }) => size);
    const isWhole = sameShape(shape, shapeOf(x)) && ranges.every(({ step }) => isUnit(step));
    return isWhole ? x : this.tensor({ kind: "slice", ranges }, [x], shape);
  }

  /** `x[index]`, without the first axis. */
  row(x: Value, index: DimLike): Value {
    return this.reshape(this.slice(x, rangesAlong(shapeOf(x), 0, range(index, 1))), shapeOf(x).slice(1));
  }

  window(x: Value, axis: number, count: Dim, taps: Dim, stride: Dim, dilation = dims.one): Value {
    return this.tensor({ kind: "window", axis, stride, dilation }, [x], [...shapeOf(x).with(axis, count), taps]);
  }

  stopGradient(x: Value): Value {
    return this.emit({ kind: "stopGradient" }, [x], [x.type])[0];
  }

  // ── Assembly

  pad(x: Value, fill: Value, before: Shape, shape: Shape): Value {
    return sameShape(shapeOf(x), shape) ? x : this.tensor({ kind: "pad", before }, [x, fill], shape);
  }

  concat(parts: readonly Value[], axis: number): Value {
    const like = shapeOf(parts[0]);
    const fitted = parts.map((part) => this.coerceShape(part, like.with(axis, shapeOf(part)[axis])));
    const total = dims.add(...parts.map((part) => shapeOf(part)[axis]));
    return this.tensor({ kind: "concat", axis }, fitted, like.with(axis, total));
  }

  /** `part` is broadcast to the ranges. */
  update(x: Value, ranges: readonly Range[], part: Value): Value {
    const shape = ranges.map(({ size }) => size);
    return this.tensor({ kind: "update", ranges }, [x, this.broadcast(part, shape)], shapeOf(x));
  }

  /** The index tensors are broadcast together. */
  gather(x: Value, ids: readonly Value[]): Value {
    const picked = commonShape(ids.map(shapeOf));
    const stretched = ids.map((id) => this.broadcast(id, picked));
    return this.tensor({ kind: "gather" }, [x, ...stretched], [...picked, ...shapeOf(x).slice(ids.length)]);
  }

  scatter(combine: "add" | "replace", x: Value, ids: readonly Value[], parts: Value): Value {
    const picked = commonShape(ids.map(shapeOf));
    const fitted = this.broadcast(parts, [...picked, ...shapeOf(x).slice(ids.length)]);
    const stretched = ids.map((id) => this.broadcast(id, picked));
    return this.tensor({ kind: "scatter", combine }, [x, fitted, ...stretched], shapeOf(x));
  }

  // ── Along axes

  reduce(reduction: Reduction, x: Value, axes: readonly number[], ties: "share" | "first" = "share"): Value {
    const long = axes.filter((axis) => !isUnit(shapeOf(x)[axis])).sort((a, b) => a - b);
    const shape = shapeOf(x).map((size, axis) => (axes.includes(axis) ? dims.one : size));
    return long.length === 0 ? x : this.tensor({ kind: "reduce", reduction, axes: long, ties }, [x], shape);
  }

  /** Over all elements, to a scalar. */
  reduceAll(reduction: Reduction, x: Value): Value {
    return this.reshape(this.reduce(reduction, x, [...shapeOf(x).keys()]), []);
  }

  cumulate(x: Value, axis: number): Value {
    return this.tensor({ kind: "cumulate", axis }, [x], shapeOf(x));
  }

  argsort(x: Value, descending: boolean, count?: Dim): Value {
    return this.tensor({ kind: "argsort", descending }, [x], count ? shapeOf(x).with(-1, count) : shapeOf(x), "i64");
  }

  // ── Contractions

  /** `a @ b` for ranks of 2 and more. Leading axes broadcast; against a plain matrix they fold into the rows. */
  matmul(a: Value, b: Value): Value {
    const [left, right] = [shapeOf(a), shapeOf(b)];
    const [rows, inner] = left.slice(-2);
    const columns = right[right.length - 1];
    if (right.length === 2 && left.length > 2) {
      const flat = this.reshape(a, [dims.product(left.slice(0, -1)), inner]);
      return this.reshape(this.matmul(flat, b), [...left.slice(0, -1), columns]);
    }
    const batch = commonShape([left.slice(0, -2), right.slice(0, -2)]);
    const operands = [this.broadcast(a, [...batch, rows, inner]), this.broadcast(b, [...batch, inner, columns])];
    return this.tensor({ kind: "dot" }, operands, [...batch, rows, columns]);
  }

  convolve(solveFor: ConvolutionRole, sizes: Convolution, first: Value, second: Value): Value {
    const given = convolutionRoles.filter((role) => role !== solveFor);
    const operands = [first, second].map((x, k) => this.coerceShape(x, convolutionShape(sizes, given[k])));
    return this.tensor({ kind: "convolve", solveFor, sizes }, operands, convolutionShape(sizes, solveFor));
  }

  composite(composite: Composite, operands: readonly Value[], meaning: (parameters: Value[]) => Value[]): Value[] {
    const body = this.block(typesOf(operands), meaning);
    return this.emit({ kind: "composite", composite, body }, operands, typesOf(body.results));
  }

  // ── Sequences and boxes

  sequence(element: LeafType, elements: readonly Value[]): Value {
    const operands = elements.map((value) => this.coerce(value, element));
    return this.emit({ kind: "sequence" }, operands, [{ kind: "sequence", element }])[0];
  }

  fill(length: Dim, element: Value): Value {
    return this.emit({ kind: "fill", length }, [element], [{ kind: "sequence", element: element.type }])[0];
  }

  length(sequence: Value): Value {
    return this.tensor({ kind: "length" }, [sequence], [], "i64");
  }

  get(sequence: Value, index: DimLike): Value {
    return this.emit({ kind: "get", index: dims.of(index) }, [sequence], [elementTypeOf(sequence)])[0];
  }

  set(sequence: Value, index: DimLike, element: Value): Value {
    const operands = [sequence, this.coerce(element, elementTypeOf(sequence))];
    return this.emit({ kind: "set", index: dims.of(index) }, operands, [sequence.type])[0];
  }

  push(sequence: Value, element: Value): Value {
    return this.emit({ kind: "push" }, [sequence, this.coerce(element, elementTypeOf(sequence))], [sequence.type])[0];
  }

  box(x: Value): Value {
    return this.emit({ kind: "box" }, [x], [{ kind: "box" }])[0];
  }

  unbox(box: Value, type: LeafType): Value {
    return this.emit({ kind: "unbox" }, [box], [type])[0];
  }

  // ── Effects and control

  effect(effect: Effect, operands: readonly Value[]): Value[] {
    const fitted = this.coerceAll(operands, effect.operands.flatMap(leafTypes));
    return this.emit({ kind: "effect", effect }, fitted, leafTypes(effect.result));
  }

  assert(condition: Value, failure: Effect, operands: readonly Value[]): void {
    const fitted = this.coerceAll(operands, failure.operands.flatMap(leafTypes));
    this.emit({ kind: "assert", failure }, [condition, ...fitted], []);
  }

  /** The results have `types` if those are given, and else the types that `whenTrue` gives. */
  if(condition: Value, whenTrue: () => Value[], whenFalse: () => Value[], types?: readonly LeafType[]): Value[] {
    const first = this.block([], () => (types ? this.coerceAll(whenTrue(), types) : whenTrue()));
    const second = this.block([], () => this.coerceAll(whenFalse(), typesOf(first.results)));
    return this.emit({ kind: "if", whenTrue: first, whenFalse: second }, [condition], typesOf(first.results));
  }

  for(
    from: DimLike,
    to: DimLike,
    initial: readonly Value[],
    step: (index: Dim, carried: Value[]) => readonly Value[],
    index: DimName = freshSize("i"),
    isOrdered = false,
  ): Value[] {
    const types = typesOf(initial);
    const body = this.block(types, (carried) => this.coerceAll(step(dims.variable(index), carried), types));
    return this.emit({ kind: "for", index, from: dims.of(from), to: dims.of(to), body, isOrdered }, initial, types);
  }

  /** Folds `step` over the positions of a sequence. */
  overPositions(sequence: Value, initial: Value, step: (total: Value, position: Dim) => Value): Value {
    const length = this.bindSize(this.length(sequence));
    return this.for(0, length, [initial], (position, [total]) => [step(total, position)])[0];
  }

  /** `step` returns whether to go on, then the next carried values. */
  while(go: Value, initial: readonly Value[], step: (carried: Value[]) => readonly Value[]): Value[] {
    const types = typesOf(initial);
    const body = this.block(types, (carried) => this.coerceAll(step(carried), [go.type, ...types]));
    return this.emit({ kind: "while", body }, [go, ...initial], types);
  }

  tabulate(size: Dim, element: (index: Dim) => readonly Value[], index: DimName = freshSize("i")): Value[] {
    const body = this.block([], () => element(dims.variable(index)));
    const types = body.results.map((result) => tensorType(dtypeOf(result), [size, ...shapeOf(result)]));
    return this.emit({ kind: "tabulate", index, size, body }, [], types);
  }

  /** `seed` is given the types of the body's results, and makes the cotangents of the first ones. */
  vjp(
    primals: readonly Value[],
    compute: (primals: Value[]) => readonly Value[],
    seed: (types: LeafType[]) => readonly Value[],
  ): { results: Value[]; gradients: Value[] } {
    const body = this.block(typesOf(primals), compute);
    const types = typesOf(body.results);
    const operands = [...primals, ...this.coerceAll(seed(types), types)];
    const all = this.emit({ kind: "vjp", body }, operands, [...types, ...typesOf(primals)]);
    return { results: all.slice(0, types.length), gradients: all.slice(types.length) };
  }

  jvp(
    primals: readonly Value[],
    tangents: readonly Value[],
    compute: (primals: Value[]) => readonly Value[],
  ): { results: Value[]; tangents: Value[] } {
    const body = this.block(typesOf(primals), compute);
    const types = typesOf(body.results);
    const operands = [...primals, ...this.coerceAll(tangents, typesOf(primals))];
    const all = this.emit({ kind: "jvp", body }, operands, [...types, ...types]);
    return { results: all.slice(0, types.length), tangents: all.slice(types.length) };
  }
}
