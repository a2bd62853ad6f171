// The checks that a program makes at run time. Each is an `assert`, placed at the user's code.
import type { Action, Effect, Piece } from "../abi/effect.ts";
import { placeOf } from "../base/source.ts";
import { nothing, type Type } from "../check/types/type.ts";
import { type Dim, product } from "../dims/dim.ts";
import type { Value } from "../ir/ops.ts";
import { shapeOf } from "../ir/types.ts";
import { type Datum, fromSize, fromTensor, leavesOf, storable } from "./datum.ts";
import type { Emitter } from "./emitter.ts";
import { layoutOf } from "./layout.ts";

/** Literal text, and values to be shown within it. */
export type Message = readonly (string | Datum)[];

export const piecesOf = (message: Message): Piece[] => message.map((part) => (typeof part === "string" ? part : {}));

export const valuesOf = (message: Message): Datum[] => message.filter((part) => typeof part !== "string");

export function joined(parts: readonly Message[], separator: string): Message {
  return parts.flatMap((part, k) => (k === 0 ? part : [separator, ...part]));
}

export function shownShape(b: Emitter, shape: readonly Dim[]): Message {
  const sizes = shape.map((size) => [fromSize(b, size)]);
  return ["[", ...joined(sizes, ", "), "]"];
}

export function effectOf(b: Emitter, action: Action, operands: readonly Datum[], result: Type = nothing): Effect {
  const layouts = operands.map(({ type }) => layoutOf(storable(b, type)));
  return { action, operands: layouts, result: layoutOf(storable(b, result)), place: placeOf(b.span) };
}

/** Stops the program unless a scalar condition holds. A refusal puts the blame on the entry's arguments. */
export function check(b: Emitter, condition: Value, message: Message, isRefusal = false): void {
  if (b.knownNumber(condition) === 1) return;
  const values = valuesOf(message);
  b.assert(
    condition,
    effectOf(b, { kind: "fail", pieces: piecesOf(message), ...(isRefusal && { isRefusal }) }, values),
    leavesOf(values),
  );
}

/** Stops the program unless `ok` holds everywhere. The message is given the first element of `x` where it does not. */
export function checkEach(
  b: Emitter,
  ok: Value,
  x: Value,
  message: (offender: Datum) => Message,
  isRefusal = false,
): void {
  const shape = shapeOf(x);
  if (shape.length === 0) {
    check(b, ok, message(fromTensor(x)), isRefusal);
    return;
  }
  const allOk = b.reduceAll("min", ok);
  const report = (): Value[] => {
    const count = product(shape);
    const places = b.map("select", b.reshape(ok, [count]), b.size(count), b.iota([count]));
    const first = b.reduceAll("min", places);
    const offender = fromTensor(b.gather(b.reshape(x, [count]), [first]));
    const position = shape.map((size, axis) => {
      const within = b.map("divide", first, b.size(product(shape.slice(axis + 1))));
      return [fromTensor(b.map("remainder", within, b.size(size)))];
    });
    check(b, allOk, [...message(offender), " (at [", ...joined(position, ", "), "])"], isRefusal);
    return [];
  };
  b.if(allOk, () => [], report);
}

/** Whether two lists of sizes are equal, as a scalar. */
export function sameSizes(b: Emitter, left: readonly Dim[], right: readonly Dim[]): Value {
  const tests = left.map((size, k) => b.map("equal", b.size(size), b.size(right[k])));
  return tests.reduce((all, test) => b.map("minimum", all, test), b.scalar("bool", 1));
}
