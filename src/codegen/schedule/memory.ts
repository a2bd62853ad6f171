// Moves vectors between registers and memory, where their lanes lie side by side, two apart, or anywhere.

import { indices } from "../../base/lists.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Stored } from "../loop/ir.ts";

/** A vector's width. In a loop's tail, only the first `count` lanes are real. */
export interface Width {
  readonly lanes: number;
  readonly count?: Expression;
}

export interface Buffer {
  readonly stored: Stored;
  readonly pointer: Expression;
}

/** Every second element, from two plain loads that touch nothing past the last one wanted. */
export function loadAlternate(
  code: Code,
  { stored, pointer }: Buffer,
  start: Expression,
  { lanes, count }: Width,
): Expression {
  if (!count) {
    const [low, high] = [0, lanes - 1].map((skip) => code.let(e.load(stored, pointer, e.add(start, skip), lanes)));
    return e.shuffle(
      low,
      high,
      indices(lanes).map((lane) => 2 * lane + (2 * lane < lanes ? 0 : 1)),
    );
  }
  const span = code.let(e.subtract(e.multiply(count, 2), 1), "span");
  const low = code.let(e.load(stored, pointer, start, lanes, e.min(span, lanes)));
  const high = code.variable(low, "high");
  code.if(e.less(lanes, span), () =>
    code.set(high, e.load(stored, pointer, e.add(start, lanes), lanes, e.subtract(span, lanes))),
  );
  return e.shuffle(
    low,
    high,
    indices(lanes).map((lane) => 2 * lane),
  );
}

/** Stores `even[0], odd[0], even[1], odd[1] …`. */
export function storeInterleaved(
  code: Code,
  { stored, pointer }: Buffer,
  start: Expression,
  { lanes, count }: Width,
  [even, odd]: readonly Expression[],
): void {
  const half = (first: number) =>
    e.shuffle(
      even,
      odd,
      indices(lanes).map((lane) => first + (lane >> 1) + (lane % 2) * lanes),
    );
  const span = code.let(e.multiply(count ?? lanes, 2), "span");
  code.store(stored, pointer, start, half(0), e.min(span, lanes));
  code.if(e.less(lanes, span), () =>
    code.store(stored, pointer, e.add(start, lanes), half(lanes / 2), e.subtract(span, lanes)),
  );
}

/** Lanes that are not real read the first lane's element, since their own offsets mean nothing. */
export function loadScattered(
  code: Code,
  { stored, pointer }: Buffer,
  offsetOf: (lane: number) => Expression,
  { lanes, count }: Width,
): Expression {
  const first = code.let(offsetOf(0), "at");
  const offsets = indices(lanes).map((lane) => {
    const isReal = e.less(lane, count ?? lanes);
    return lane === 0 || e.known(isReal) === 0 ? first : e.select(isReal, offsetOf(lane), first);
  });
  return e.build(offsets.map((offset) => e.load(stored, pointer, offset)));
}

export function storeScattered(
  code: Code,
  { stored, pointer }: Buffer,
  offsetOf: (lane: number) => Expression,
  { lanes, count }: Width,
  value: Expression,
): void {
  for (const lane of indices(lanes)) {
    code.if(e.less(lane, lane > 0 && count ? count : lanes), () =>
      code.store(stored, pointer, offsetOf(lane), e.lane(value, lane)),
    );
  }
}
