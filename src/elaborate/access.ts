// Reading and replacing the parts of a value: fields, items and subscripts.
import type { Dim, Shape } from "../dims/dim.ts";
import { commonShape, range } from "../ir/builder.ts";
import type { Range, Value } from "../ir/ops.ts";
import { shapeOf } from "../ir/types.ts";
import { type Datum, fromTensor, itemAt, leafOf, leavesOf, membersOf } from "./datum.ts";
import type { Emitter } from "./emitter.ts";

export type Pick =
  | { readonly kind: "slice"; readonly start: Dim; readonly length: Dim }
  | { readonly kind: "at"; readonly position: Dim }
  /** Positions that only the data know. */
  | { readonly kind: "ids"; readonly ids: Value };

/** A step of the checked tree, with its indices evaluated. */
export type Selector =
  | { readonly kind: "field"; readonly position: number }
  | { readonly kind: "item"; readonly index: Dim }
  | { readonly kind: "subscripts"; readonly picks: readonly Pick[] };

const count = (length: number, from = 0): number[] => Array.from({ length }, (_, k) => from + k);

/** The order of axes that takes the `length` axes at `from` to the place `to`. */
function moving(rank: number, from: number, length: number, to: number): number[] {
  return count(rank)
    .toSpliced(from, length)
    .toSpliced(to, 0, ...count(length, from));
}

/** Subscripts in two stages: a view, and then index tensors that pick along neighbouring axes of the view. */
interface Plan {
  readonly ranges: readonly Range[];
  /** Without the axes that a single position removes. */
  readonly shape: Shape;
  readonly ids: readonly Value[];
  readonly firstPicked: number;
}

function plan(x: Value, picks: readonly Pick[]): Plan {
  const ranges = shapeOf(x).map((size, axis) => {
    const pick = picks.at(axis);
    if (pick?.kind === "slice") return range(pick.start, pick.length);
    return pick?.kind === "at" ? range(pick.position, 1) : range(0, size);
  });
  const kept = picks.filter((pick) => pick.kind !== "at");
  return {
    ranges,
    shape: ranges.flatMap(({ size }, axis) => (picks.at(axis)?.kind === "at" ? [] : [size])),
    ids: kept.flatMap((pick) => (pick.kind === "ids" ? [pick.ids] : [])),
    firstPicked: kept.findIndex((pick) => pick.kind === "ids"),
  };
}

const rankOf = (x: Value): number => shapeOf(x).length;

const pickedRank = (ids: readonly Value[]): number => commonShape(ids.map(shapeOf)).length;

function readTensor(b: Emitter, x: Value, picks: readonly Pick[]): Value {
  const { ranges, shape, ids, firstPicked } = plan(x, picks);
  const view = b.reshape(b.slice(x, ranges), shape);
  if (ids.length === 0) return view;
  const rows = b.gather(b.permute(view, moving(shape.length, firstPicked, ids.length, 0)), ids);
  return b.permute(rows, moving(rankOf(rows), 0, pickedRank(ids), firstPicked));
}

function writeTensor(b: Emitter, x: Value, picks: readonly Pick[], part: Value): Value {
  const { ranges, shape, ids, firstPicked } = plan(x, picks);
  const sliced = ranges.map(({ size }) => size);
  if (ids.length === 0) return b.update(x, ranges, b.reshape(b.coerceShape(part, shape), sliced));
  const view = b.slice(x, ranges);
  const target = b.permute(b.reshape(view, shape), moving(shape.length, firstPicked, ids.length, 0));
  const rows = b.permute(part, moving(rankOf(part), firstPicked, pickedRank(ids), 0));
  const written = b.scatter("replace", target, ids, rows);
  const restored = b.reshape(b.permute(written, moving(shape.length, 0, ids.length, firstPicked)), sliced);
  return view === x ? restored : b.update(x, ranges, restored);
}

export function read(b: Emitter, whole: Datum, selector: Selector): Datum {
  if (selector.kind === "field") return membersOf(whole)[selector.position];
  if (selector.kind === "item") return itemAt(b, whole, selector.index);
  return fromTensor(readTensor(b, leafOf(whole), selector.picks));
}

/** `whole` with the part at the end of the path replaced. */
export function replace(b: Emitter, whole: Datum, path: readonly Selector[], part: Datum): Datum {
  if (path.length === 0) return part;
  const [selector, ...rest] = path;
  const inner = rest.length === 0 ? part : replace(b, read(b, whole, selector), rest, part);
  const { type, leaves } = whole;
  switch (selector.kind) {
    case "field":
      return { type, leaves: leavesOf(membersOf(whole).with(selector.position, inner)) };
    case "item":
      return { type, leaves: leaves.map((sequence, k) => b.set(sequence, selector.index, inner.leaves[k])) };
    case "subscripts":
      return { type, leaves: [writeTensor(b, leafOf(whole), selector.picks, leafOf(inner))] };
  }
}
