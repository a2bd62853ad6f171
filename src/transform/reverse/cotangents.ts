// The cotangent of each kind of leaf, and the accumulators that gather them. A zero can be made from a type alone:
// - A tensor's cotangent is a tensor of its type.
// - A sequence's is a sequence of its elements' cotangents. It may stop early, and the rest is zero; it may also run on
//   past the end, and what lies there is never read.
// - A box's is a sequence of boxes, whose contents add up to the cotangent of what it hides.
import type { LeafType } from "../../abi/layout.ts";
import { computeTypeOf } from "../../base/dtype.ts";
import type { Dim, DimLike } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Builder, isUnit } from "../../ir/builder.ts";
import type { Range, Value } from "../../ir/ops.ts";
import { dtypeOf, elementTypeOf, shapeOf } from "../../ir/types.ts";

export function cotangentType(type: LeafType): LeafType {
  if (type.kind === "box") return { kind: "sequence", element: type };
  return type.kind === "sequence" ? { kind: "sequence", element: cotangentType(type.element) } : type;
}

/** In this file `type` is always the type of the primal. */
export function zeroCotangent(b: Builder, type: LeafType): Value {
  if (type.kind === "tensor") return b.full(type.dtype, type.shape, 0);
  return type.kind === "text" ? b.text("") : b.sequence(elementTypeOf({ type: cotangentType(type) }), []);
}

/** Does arithmetic on tensors that may be of a type that is only stored. */
export function widened(b: Builder, operands: readonly Value[], compute: (operands: Value[]) => Value): Value {
  const dtype = dtypeOf(operands[0]);
  return b.convert(compute(operands.map((operand) => b.convert(operand, computeTypeOf(dtype)))), dtype);
}

export function elementAt(b: Builder, element: LeafType, cotangent: Value, index: DimLike): Value {
  const isPresent = b.map("less", b.size(index), b.length(cotangent));
  return b.if(
    isPresent,
    () => [b.get(cotangent, index)],
    () => [zeroCotangent(b, element)],
  )[0];
}

export function addToElement(b: Builder, element: LeafType, cotangent: Value, index: Dim, part: Value): Value {
  const length = b.bindSize(b.length(cotangent));
  const grow = (_: Dim, [shorter]: Value[]) => [b.push(shorter, zeroCotangent(b, element))];
  return b.if(
    b.map("less", b.size(index), b.size(length)),
    () => [b.set(cotangent, index, addCotangents(b, element, b.get(cotangent, index), part))],
    () => [b.push(b.for(length, index, [cotangent], grow)[0], part)],
  )[0];
}

export function addCotangents(b: Builder, type: LeafType, first: Value, second: Value): Value {
  if (type.kind === "tensor") return widened(b, [first, second], (terms) => b.map("add", ...terms));
  return b.overPositions(second, first, (total, position) => {
    const part = b.get(second, position);
    return type.kind === "sequence" ? addToElement(b, type.element, total, position, part) : b.push(total, part);
  });
}

interface Piece {
  readonly ranges: readonly Range[];
  readonly value: Value;
}

/** The pieces in order along the one axis that they cut, if they cover a tensor exactly. */
function tiling(pieces: readonly Piece[], shape: dims.Shape): { axis: number; parts: Value[] } | undefined {
  const axis = pieces[0].ranges.findIndex(({ size }, k) => !dims.equal(size, shape[k]));
  const isSlab = ({ ranges }: Piece) =>
    ranges.every(({ size, step }, k) => isUnit(step) && (k === axis || dims.equal(size, shape[k])));
  if (axis < 0 || !pieces.every(isSlab)) return undefined;
  const remaining = new Set(pieces);
  const parts: Value[] = [];
  let end = dims.zero;
  while (remaining.size > 0) {
    const next = [...remaining].find(({ ranges }) => dims.equal(ranges[axis].start, end));
    if (!next) return undefined;
    remaining.delete(next);
    parts.push(next.value);
    end = dims.add(end, next.ranges[axis].size);
  }
  return dims.equal(end, shape[axis]) ? { axis, parts } : undefined;
}

/** The cotangents in one block of the backward pass. A value that has none has a zero, which is never computed. */
export class Accumulators {
  private readonly totals = new Map<Value, Value>();
  /** Cotangents of slices of tensors that have no total yet. Often they can be joined, with no zeros to add to. */
  private readonly pieces = new Map<Value, Piece[]>();

  constructor(
    private readonly b: Builder,
    readonly isActive: (primal: Value) => boolean,
  ) {}

  of(primal: Value): Value | undefined {
    const pieces = this.pieces.get(primal);
    this.pieces.delete(primal);
    if (pieces) this.assemble(primal, pieces);
    return this.totals.get(primal);
  }

  readonly orZero = (primal: Value): Value => this.of(primal) ?? zeroCotangent(this.b, primal.type);

  set(primal: Value, total: Value): void {
    this.totals.set(primal, this.b.coerce(total, cotangentType(primal.type)));
  }

  /** `part` is only built if the primal is active. */
  add(primal: Value, part: () => Value): void {
    if (!this.isActive(primal)) return;
    const [total, term] = [this.of(primal), this.b.coerce(part(), cotangentType(primal.type))];
    this.set(primal, total ? addCotangents(this.b, primal.type, total, term) : term);
  }

  /** Changes the total, in place where the op allows. */
  change(primal: Value, change: (total: Value) => Value): void {
    if (this.isActive(primal)) this.set(primal, change(this.orZero(primal)));
  }

  addAt(primal: Value, ranges: readonly Range[], value: Value): void {
    if (this.totals.has(primal)) this.change(primal, (total) => addAt(this.b, total, ranges, value));
    else if (this.isActive(primal)) this.pieces.set(primal, [...(this.pieces.get(primal) ?? []), { ranges, value }]);
  }

  private assemble(primal: Value, pieces: readonly Piece[]): void {
    const { b } = this;
    const tiles = tiling(pieces, shapeOf(primal));
    const [{ ranges, value }, ...rest] = pieces;
    if (tiles) this.set(primal, b.concat(tiles.parts, tiles.axis));
    else {
      this.set(primal, b.update(zeroCotangent(b, primal.type), ranges, value));
      for (const piece of rest) this.addAt(primal, piece.ranges, piece.value);
    }
  }
}

export function addAt(b: Builder, total: Value, ranges: readonly Range[], part: Value): Value {
  const sum = widened(b, [b.slice(total, ranges), part], (terms) => b.map("add", ...terms));
  return b.update(total, ranges, sum);
}
