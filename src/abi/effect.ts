// What compiled code can ask of its host. An effect's operands and results are the leaves of its layouts, in order.
import type { Piece } from "../base/pieces.ts";
import type { Place } from "../base/source.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import { type DimName, variablesOf } from "../dims/dim.ts";
import type { Layout } from "./layout.ts";

export type { Piece };

/** A path that is written as a literal starts at the `folder` of its source file; any other, at the working folder. */
export interface PathOrigin {
  readonly folder?: string;
  readonly literal?: string;
}

/**
 * A reading of the clock for the profiler, which gives the program nothing. The one at the end of a kernel has for its
 * operand the work that was done, as an `f64`.
 */
export type Probe = "start" | { readonly kernel: string; readonly unit: "flop" | "byte" };

/** `toFirst` is the transpose of `fromFirst`: process 0 gets the sum, and the others zeros. */
export type Collective = "sum" | "mean" | "fromFirst" | "toFirst" | "barrier";

export type Action =
  /** Writes the pieces to standard output. */
  | { readonly kind: "write"; readonly pieces: readonly Piece[] }
  /** Returns the pieces as text. */
  | { readonly kind: "format"; readonly pieces: readonly Piece[] }
  /** Stops the program, with the pieces as its message. A refusal puts the blame on the entry's arguments. */
  | { readonly kind: "fail"; readonly pieces: readonly Piece[]; readonly isRefusal?: boolean }
  /** `(done: i64, total: i64, note: text)`. */
  | { readonly kind: "progress" }
  /** `(path: text)`, returning the result's layout. */
  | ({ readonly kind: "load"; readonly table?: LoadSettings } & PathOrigin)
  /** `(path: text, value)`. */
  | ({ readonly kind: "save" } & PathOrigin)
  /** `(path: text) -> bool`. */
  | ({ readonly kind: "exists" } & PathOrigin)
  /** `(path: text, name: text) -> bool`. */
  | ({ readonly kind: "hasTensor" } & PathOrigin)
  /** `() -> f64`, in seconds. */
  | { readonly kind: "clock"; readonly probe?: Probe }
  /** `(text) -> u8[?]`. */
  | { readonly kind: "encode" }
  /** `(u8[N]) -> text`. */
  | { readonly kind: "decode" }
  /** `(text, text) -> bool`. */
  | { readonly kind: "sameText" }
  /** `() -> i64`. This and the next occur only in code that was compiled for several processes. */
  | { readonly kind: "world"; readonly asks: "count" | "index" }
  /** `(tree)`, returning one of the same layout. */
  | { readonly kind: "collective"; readonly collective: Collective };

export interface Effect {
  readonly action: Action;
  readonly operands: readonly Layout[];
  readonly result: Layout;
  readonly place: Place;
}

export const nothing: Layout = { kind: "tuple", items: [] };

function addFreeSizes(layout: Layout, found: Set<DimName>): void {
  switch (layout.kind) {
    case "tensor":
      for (const dim of layout.bound ? [...layout.shape, layout.bound] : layout.shape) variablesOf(dim, found);
      break;
    case "record":
      for (const field of layout.fields) addFreeSizes(field.layout, found);
      break;
    case "tuple":
      for (const item of layout.items) addFreeSizes(item, found);
      break;
    case "array":
      if (layout.length) variablesOf(layout.length, found);
      addFreeSizes(layout.element, found);
      break;
    case "sized": {
      const inner = new Set<DimName>();
      addFreeSizes(layout.inner, inner);
      for (const name of inner) if (!layout.sizes.includes(name)) found.add(name);
      break;
    }
  }
}

/** The sizes that the host must be told to make sense of an effect's layouts, in the order that it is told them. */
export function sizesOfEffect({ operands, result }: Effect): DimName[] {
  const found = new Set<DimName>();
  for (const layout of [...operands, result]) addFreeSizes(layout, found);
  return [...found];
}
