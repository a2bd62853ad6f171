// What an entry point takes and returns.
import type { Place } from "../base/source.ts";
import type { Dim, DimName } from "../dims/dim.ts";
import type { Layout } from "./layout.ts";

export interface Parameter {
  readonly name: string;
  readonly layout: Layout;
  /** The size that this integer parameter's value gives, when shapes or requirements mention it. */
  readonly defines?: DimName;
}

export interface Requirement {
  readonly left: Dim;
  readonly relation: "==" | "!=" | "<" | "<=" | ">" | ">=";
  readonly right: Dim;
  /** As the user wrote it. */
  readonly text: string;
}

export interface Signature {
  readonly name: string;
  readonly place: Place;
  /** The sizes that stay run-time integers. The caller infers them from the arguments. */
  readonly sizes: readonly DimName[];
  readonly parameters: readonly Parameter[];
  /** The caller checks these before the call. */
  readonly requirements: readonly Requirement[];
  readonly result: Layout;
}
