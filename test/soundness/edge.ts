// What the tables of edges are made of.

export interface Edge {
  /** A function on one line, from just after its name. */
  readonly code: string;
  /** Whether the checker must accept it. If not, it must find fault with a shape or a bound. */
  readonly holds: boolean;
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
