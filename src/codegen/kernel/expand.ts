// Gives the formula for one element of an IR value, by going back through everything that is not stored. On the way it
// notes what would be computed too often.
import { type DType, isFloat } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import { combiners, type Instruction, type OpOf, type Range, type Value } from "../../ir/ops.ts";
import { dtypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import { type Axes, offsetOf } from "./axes.ts";
import { type Formula, type FormulaOf, Formulas, reachable, totalCost } from "./formula.ts";
import { type FusibleKind, type Graph, isView } from "./graph.ts";

/** An axis this short is unrolled rather than looped over, as long as that makes no more than `mostCopies` of a body. */
export const tinyExtent = 4;
export const mostCopies = 16;

/** Recomputing this much costs no more than writing and reading memory. */
const cheapCost = 4;

/** A value that one kernel needs at more places than this is stored: stencils of stencils would grow without bound. */
const mostPlaces = 32;

/** The element that is asked for, and the loops around the asker, outermost first. */
interface Point {
  readonly index: readonly Dim[];
  readonly loops: readonly DimName[];
}

/** A value whose elements would each be computed once for every step of the `idle` loops, or of some other walk. */
export interface Repetition {
  readonly value: Value;
  readonly idle: readonly DimName[];
}

export const positionIn = ({ start, step }: Range, position: Dim): Dim =>
  dims.add(start, dims.multiply(position, step));

type Rule<K extends FusibleKind> = (expander: Expander, instruction: Instruction<OpOf<K>>, point: Point) => Formula;

const rules: { [K in FusibleKind]: Rule<K> } = {
  constant: ({ formulas }, { op, results }) =>
    formulas.make({ kind: "literal", value: op.data[0] }, dtypeOf(results[0])),
  size: (expander, { op }) => expander.index(op.size),
  iota: (expander, _, { index }) => expander.index(index[0]),
  map(expander, { op, operands, results }, point) {
    const elements = operands.map((operand) => expander.element(operand, point));
    return expander.map(op.function, dtypeOf(results[0]), elements);
  },
  convert: (expander, { operands, results }, point) =>
    expander.convert(expander.element(operands[0], point), dtypeOf(results[0])),
  coerce: (expander, { operands }, point) => expander.element(operands[0], point),
  reshape(expander, { operands: [x], results }, { index, loops }) {
    const shape = shapeOf(results[0]);
    if (expander.isInMemory(x)) return expander.load(x, offsetOf(index, shape));
    return expander.element(x, { index: expander.axes.reshape(index, shape, shapeOf(x)), loops });
  },
  permute: (expander, { op, operands }, { index, loops }) =>
    expander.element(operands[0], { index: index.map((_, axis) => index[op.axes.indexOf(axis)]), loops }),
  slice: (expander, { op, operands }, { index, loops }) =>
    expander.element(operands[0], { index: op.ranges.map((range, axis) => positionIn(range, index[axis])), loops }),
  broadcast(expander, { operands: [x] }, { index, loops }) {
    const isStretched = (axis: number) => dims.equal(shapeOf(x)[axis], 1);
    const element = expander.element(x, {
      index: index.map((at, axis) => (isStretched(axis) ? dims.zero : at)),
      loops,
    });
    const dropped = expander.formulas.loopsIn(index.filter((_, axis) => isStretched(axis)));
    const sharesLoops = [...dropped].some((name) => element.loops.has(name));
    return expander.noteRepetition(x, element, loops, sharesLoops);
  },
  window(expander, { op, operands: [x], results }, { index, loops }) {
    const [tap, taps] = [index[index.length - 1], shapeOf(results[0])[index.length - 1]];
    const position = dims.add(dims.multiply(index[op.axis], op.stride), dims.multiply(tap, op.dilation));
    const element = expander.element(x, { index: index.slice(0, -1).with(op.axis, position), loops });
    const gap = dims.asConstant(dims.subtract(op.stride, dims.multiply(taps, op.dilation))) ?? -1;
    return expander.noteRepetition(x, element, loops, gap < 0);
  },
  gather(expander, { operands: [x, ...ids] }, { index, loops }) {
    const rank = shapeOf(ids[0]).length;
    const picked = ids.map((id) => expander.positionFrom(expander.element(id, { index: index.slice(0, rank), loops })));
    // Nothing was proved or checked of an empty subscript, so no read by one may leave a loop that can be empty.
    const mayBeEmpty = [...expander.formulas.loopsIn(index.slice(0, rank))].filter(
      (name) => !dims.asConstant(expander.extentOf(name)),
    );
    // What is computed in place may read by one of the positions alone.
    const held = expander.isInMemory(x)
      ? expander.tied(picked, mayBeEmpty)
      : picked.flatMap((at, axis) => (expander.walks(at, shapeOf(x)[axis]) ? at : expander.tied([at], mayBeEmpty)));
    const element = expander.element(x, { index: [...held, ...index.slice(rank)], loops });
    return expander.noteRepetition(x, element, loops, true);
  },
  reduce(expander, { op, operands: [x], results: [result] }, { index, loops }) {
    const shape = shapeOf(x);
    const around = enclosing(loops, expander.formulas.loopsIn(index));
    const over: DimName[] = [];
    let indices = [index];
    for (const axis of op.axes) {
      const size = dims.asConstant(shape[axis]) ?? 0;
      if (size > 0 && size <= tinyExtent && indices.length * size <= mostCopies) {
        indices = indices.flatMap((at) => Array.from({ length: size }, (_, k) => at.with(axis, dims.of(k))));
      } else {
        const walk = expander.axes.axis(shape[axis], [...around, ...over]);
        over.push(...walk.loops);
        indices = indices.map((at) => at.with(axis, walk.position));
      }
    }
    const body = indices
      .map((at) => expander.element(x, { index: at, loops: [...around, ...over] }))
      .reduce((total, part) => expander.map(combiners[op.reduction], dtypeOf(x), [total, part]));
    if (over.length === 0) return body;
    const total = expander.formulas.make({ kind: "reduce", reduction: op.reduction, over }, body.dtype, [body]);
    const isHoisted = expander.innermost !== undefined && !total.loops.has(expander.innermost);
    return expander.noteRepetition(result, total, loops, isHoisted && runsDownColumns(total, over));
  },
};

/** Whether a reduction steps through a tensor by strides, where a kernel of its own would read that in vectors. */
function runsDownColumns(total: Formula, over: readonly DimName[]): boolean {
  const isAdjacent = (offset: Dim, loop: DimName) => dims.equal(dims.linearIn(offset, loop)?.slope ?? 0, 1);
  const inner = over[over.length - 1];
  const loads = reachable(total.operands, ({ loops }) => loops.has(inner)).filter((formula) => formula.kind === "load");
  return (
    !loads.some(({ offset }) => over.some((loop) => isAdjacent(offset, loop))) &&
    loads.some(({ offset }) => [...total.loops].some((loop) => isAdjacent(offset, loop)))
  );
}

/** The loops that stay open around a formula once it is hoisted out of those that it can leave. */
const enclosing = (loops: readonly DimName[], needed: ReadonlySet<DimName>): DimName[] =>
  loops.slice(0, loops.findLastIndex((name) => needed.has(name)) + 1);

export class Expander {
  readonly formulas = new Formulas();
  readonly repetitions: Repetition[] = [];
  /** For each member, the offsets at which the kernel uses it. */
  readonly memberOffsets = new Map<Value, Set<string>>();
  /** For each value that it has gone back through, the formula at each index, in each nest of loops. */
  readonly elements = new Map<Value, Map<string, Formula>>();
  /** The last of the kernel's own loops. */
  innermost: DimName | undefined;

  /** `members` are the stored values that this kernel computes, and so need not read back. */
  constructor(
    private readonly graph: Graph,
    readonly axes: Axes,
    members: readonly Value[],
  ) {
    for (const member of members) this.memberOffsets.set(member, new Set());
  }

  element(value: Value, point: Point): Formula {
    const offsets = this.memberOffsets.get(value);
    offsets?.add(offsetOf(point.index, shapeOf(value)).key);
    const isLiteral = isScalar(value.type) && this.graph.definitionOf(value)?.operands.length === 0;
    const definition = offsets || isLiteral ? this.graph.definitionOf(value) : this.graph.fusedDefinitionOf(value);
    if (!definition) return this.load(value, offsetOf(point.index, shapeOf(value)));
    // A view of nothing may lose its empty loop, and a load that left that loop would then be reached.
    if (shapeOf(value).some((size) => size.key === "0")) {
      return this.convert(this.formulas.make({ kind: "literal", value: 0 }, "i32"), dtypeOf(value));
    }
    const known = this.elements.get(value) ?? new Map<string, Formula>();
    this.elements.set(value, known);
    // Inside other loops, the same element may be computed too often, and its reductions may not have the same names.
    const around = enclosing(point.loops, this.formulas.loopsIn(point.index));
    const key = `${point.index.map((position) => position.key)} in ${around}`;
    let formula = known.get(key);
    if (formula) return formula;
    if (known.size >= mostPlaces && !isView(definition) && definition.operands.length > 0) {
      this.repetitions.push({ value, idle: [] });
      return this.load(value, dims.zero);
    }
    // The table pairs each kind with its own instruction, which an indexed call cannot express.
    formula = rules[definition.op.kind as FusibleKind](this, definition as never, point);
    known.set(key, formula);
    return formula;
  }

  isInMemory(value: Value): boolean {
    const storage = this.graph.storageOf(value);
    return !this.memberOffsets.has(storage) && !this.graph.fusedDefinitionOf(storage);
  }

  load(value: Value, offset: Dim): Formula {
    if (isScalar(value.type)) return this.formulas.make({ kind: "scalar", source: value }, dtypeOf(value));
    return this.place(this.graph.storageOf(value), offset);
  }

  place(value: Value, offset: Dim): FormulaOf<"load"> {
    return this.formulas.load(value, dtypeOf(value), offset);
  }

  index(index: Dim, dtype: DType = "i64"): Formula {
    return this.formulas.make({ kind: "index", index }, dtype, this.formulas.lookupsIn(index));
  }

  /** Arithmetic on indices stays a polynomial, so that gathering by it can turn out to be a plain load. */
  map(name: Elementwise, dtype: DType, operands: readonly Formula[]): Formula {
    const [a, b] = operands.map(asPolynomial);
    if (a && b && name === "add") return this.index(dims.add(a, b));
    if (a && b && name === "subtract") return this.index(dims.subtract(a, b));
    if (a && b && name === "multiply" && operands.some(({ loops }) => loops.size === 0)) {
      return this.index(dims.multiply(a, b));
    }
    return this.formulas.make({ kind: "map", function: name }, dtype, operands);
  }

  /** Positions are made in the type that is wanted: vectors of `i64` are slow. */
  convert(x: Formula, dtype: DType): Formula {
    if (x.dtype === dtype) return x;
    if (x.kind === "index" && x.dtype === "i64" && x.loops.size > 0) {
      if (dtype === "i32") return this.index(x.index, dtype);
      if (isFloat(dtype) && x.index.terms.every(isSmallMultiple))
        return this.convert(this.index(x.index, "f64"), dtype);
    }
    return this.formulas.make({ kind: "convert" }, dtype, [x]);
  }

  /** The position that a computed index stands for, with as little of it looked up as can be. */
  positionFrom(id: Formula): Dim {
    if (id.kind === "map" && id.function === "add")
      return dims.add(...id.operands.map((part) => this.positionFrom(part)));
    return asPolynomial(id) ?? this.formulas.lookup(id);
  }

  /** Whether a position is that of a loop over a whole axis of this size. */
  walks(position: Dim, size: Dim): boolean {
    const extent = this.axes.extents.get(position.key);
    return extent !== undefined && dims.equal(extent, size);
  }

  /** The same positions, written so as to depend on each of `loops`. That keeps what they read inside those loops. */
  tied(positions: readonly Dim[], loops: readonly DimName[]): Dim[] {
    const kept = this.formulas.loopsIn(positions);
    const zeros = loops
      .filter((name) => !kept.has(name))
      .map((name) => dims.divide(dims.variable(name), dims.add(this.extentOf(name), 1)));
    return positions.map((position) => dims.add(position, ...zeros));
  }

  /** `revisits` says that the walk itself comes back to elements of `value`, however the loops are nested. */
  noteRepetition(value: Value, element: Formula, loops: readonly DimName[], revisits: boolean): Formula {
    const idle = enclosing(loops, element.loops).filter((name) => !element.loops.has(name));
    if (idle.length === 0 && !revisits) return element;
    const base = this.graph.baseOf(value);
    if (!this.memberOffsets.has(base) && !this.graph.fusedDefinitionOf(base)) return element;
    const repeated = reachable([element], (formula) => formula.loops.size > 0);
    const isCostly = totalCost(repeated) > cheapCost || repeated.some(({ kind }) => kind === "reduce");
    if (isCostly) this.repetitions.push({ value: base, idle: revisits ? [] : idle });
    return element;
  }

  extentOf(loop: DimName): Dim {
    return present(this.axes.extents.get(loop), `the extent of ${loop}`);
  }
}

/** Products of these cannot pass 2^53, where a polynomial's coefficients end. */
const smallCoefficient = 2 ** 26;

const isSmallMultiple = ({ coefficient, factors }: dims.Term): boolean =>
  Math.abs(coefficient) < smallCoefficient && factors.length <= 1;

function asPolynomial(formula: Formula): Dim | undefined {
  if (formula.dtype !== "i64") return undefined;
  if (formula.kind === "literal") {
    return Math.abs(Number(formula.value)) < smallCoefficient ? dims.of(Number(formula.value)) : undefined;
  }
  if (formula.kind !== "index" || formula.index.terms.length > 8) return undefined;
  return formula.index.terms.every(({ coefficient }) => Math.abs(coefficient) < smallCoefficient)
    ? formula.index
    : undefined;
}
