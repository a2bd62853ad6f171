// What the checker tells an editor as it works. A plain check has no observer, and records none of this.
import type { Span } from "../base/source.ts";
import type * as ast from "../syntax/ast.ts";
import type { Entry, Namespace, Signature } from "./items.ts";
import type { Path, Use } from "./names.ts";
import type { Scope } from "./scope.ts";
import type { Field, Type } from "./types/type.ts";

/** What a name in the source stands for. */
export type Referent =
  | Entry
  /** Its type is in terms of the record that it is taken from. */
  | { readonly kind: "field"; readonly field: Field }
  /** `promise` is the method of a protocol that it implements. */
  | { readonly kind: "method"; readonly signature: Signature; readonly promise?: Signature }
  /** The label of an argument, which names the parameter or the generic that is declared there. */
  | { readonly kind: "label"; readonly origin?: Span };

/** Lambdas and trials are checked more than once, so a place may be told of again. The last word stands. */
export interface Observer {
  /** A declaration or a use. */
  named(span: Span, referent: Referent): void;
  /** A name in the source has been looked for. What was found need not suit the use. */
  sought(scope: Scope, path: Path, use: Use, found: Entry | undefined): void;
  /** A field of this type has been looked for. */
  selected(scope: Scope, name: ast.Name, type: Type): void;
  /** An expression's own type, before it is fitted to what is expected of it. */
  typed(scope: Scope, syntax: ast.Expression, type: Type): void;
  /** The work depends on what a file means by this name, or, with none, on every name that there is. */
  consulted(namespace: Namespace, name?: string): void;
}
