// What the library promises of the floats that some of its functions give.

import type { Checked } from "../nodes.ts";
import { isFloatElement } from "../types/elements.ts";
import { closed, floatsIn } from "../values/refinements.ts";

const ranges: ReadonlyMap<string, readonly [low: number, high: number]> = new Map([
  ["abs", [0, Infinity]],
  ["exp", [0, Infinity]],
  ["relu", [0, Infinity]],
  ["softplus", [0, Infinity]],
  ["sqrt", [0, Infinity]],
  ["sigmoid", [0, 1]],
  ["softmax", [0, 1]],
]);

/** The result of a library function, with what is promised of it. */
export function promised(name: string, result: Checked): Checked {
  const range = ranges.get(name);
  const areFloats = result.type.kind === "tensor" && isFloatElement(result.type.element);
  return range && areFloats ? { ...result, known: floatsIn(closed(...range)) } : result;
}
