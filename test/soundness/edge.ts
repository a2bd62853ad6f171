// What the tables of edges are made of, and how the checker is held to them.
import { isError } from "../../src/base/diagnostic.ts";
import { type DiagnosticJson, toJson } from "../../src/base/render.ts";
import { type CheckSettings, checkSource } from "../../src/driver/check.ts";
import { nodeHost } from "../../src/driver/node/host.ts";

export interface Edge {
  /** A function on one line, from just after its name. */
  readonly code: string;
  /** Whether the checker must accept it. If not, it must find fault with a shape or a bound. */
  readonly holds: boolean;
  /** What the refusal must have in its code, message or notes, where any fault with a shape would not do. */
  readonly says?: string;
}

/** Both ends belong to it. */
export const interval = (low: number, high: number): number[] =>
  Array.from({ length: Math.max(0, high - low + 1) }, (_, step) => low + step);

/** The edges for every way to take one value from each list. */
export function grid<const Point extends readonly unknown[]>(
  lists: { readonly [K in keyof Point]: readonly Point[K][] },
  edges: (...point: Point) => Edge | readonly Edge[],
): Edge[] {
  let points: unknown[][] = [[]];
  for (const list of lists) points = points.flatMap((point) => list.map((value) => [...point, value]));
  // Each point has one value of each list, in their order.
  return points.flatMap((point) => edges(...(point as unknown as Point)));
}

/** An expression that has this type, or with `false` has none. */
export const typed = (parameters: string, body: string, type: string | false): Edge => ({
  code: type ? `(${parameters}) -> ${type} = ${body}` : `(${parameters}) { let _result = ${body}; }`,
  holds: type !== false,
});

export type Sizes = readonly number[];

/** An expression of `f32` tensors called `a`, `b` and `c`. */
export const shaped = (operands: readonly Sizes[], body: string, result: Sizes | false): Edge =>
  typed(operands.map((sizes, k) => `${"abc"[k]}: f32[${sizes}]`).join(", "), body, result && `f32[${result}]`);

/** The edges that the checker gets wrong, all in one check. They may call what `declarations` holds. */
export async function misjudged(
  edges: readonly Edge[],
  declarations = "",
  settings?: CheckSettings,
): Promise<string[]> {
  const text = edges.map(({ code }, row) => `fn f${row}${code}\n`).join("") + declarations;
  const errors = (await checkSource(nodeHost, { path: "edges.qn", text }, settings)).diagnostics
    .filter(isError)
    .map(toJson);
  const shown = ({ code, message, notes }: DiagnosticJson) => [code, message, ...notes].join(" ");
  const wrong = edges.flatMap(({ code, holds, says = "E13" }, row) => {
    const error = errors.find(({ line }) => line === row + 1);
    const isRight = holds ? !error : error && shown(error).includes(says);
    return isRight ? [] : [`${code}: ${error ? shown(error) : "accepted"}`];
  });
  return [...wrong, ...errors.filter(({ line }) => line > edges.length).map(shown)];
}
