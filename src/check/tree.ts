// The checked tree: a small, explicit language with every name resolved, every type known and every bound proved.
//
// Sizes. A dimension in the tree mentions only names that were defined earlier in the same function: by its generics,
// by a binding's `size`, or by an `open`. A size outlives the plain block that defines it, but never a branch, a loop
// body or a lambda. Two dimensions that have to agree are proved equal, and may still be spelled differently.
import type { Span } from "../base/source.ts";
import type { Dim, DimName } from "../dims/dim.ts";
import type { Proposition } from "../dims/proposition.ts";
import type { IntrinsicName } from "./intrinsic-names.ts";
import type { Generic, Substitution, Type } from "./types/type.ts";

/** A variable or parameter, told from others by identity. */
export interface Binding {
  readonly name: string;
  readonly span: Span;
  readonly type: Type;
  readonly mutable: boolean;
  /** Present on an immutable integer scalar whose value some dimension mentions, under this name. */
  readonly size?: DimName;
}

interface Typed {
  readonly type: Type;
  readonly span: Span;
}

export type Expression = Typed & Node;

export type Node =
  /** A scalar or a tensor, in row-major order. Integers and booleans are bigints, unless the type is a float's. */
  | { readonly kind: "constant"; readonly values: readonly (number | bigint)[] }
  | { readonly kind: "text"; readonly value: string }
  /** The exact value of a dimension, which may be negative, as a scalar of the node's integer type. */
  | { readonly kind: "size"; readonly value: Dim }
  | { readonly kind: "local"; readonly binding: Binding }
  /** A tuple, or a record with its fields in their declared order. */
  | { readonly kind: "aggregate"; readonly items: readonly Expression[] }
  /** A tensor with the items along a new first axis, or an array, or an empty list: the type says which. */
  | { readonly kind: "collection"; readonly items: readonly Expression[] }
  | { readonly kind: "access"; readonly value: Expression; readonly step: Step }
  | Call
  | Intrinsic
  | Lambda
  /** Calls a parameter or variable that holds a lambda. */
  | { readonly kind: "apply"; readonly callee: Expression; readonly arguments: readonly Expression[] }
  /** Converts a tensor's elements to the node's, as `as` does. */
  | { readonly kind: "convert"; readonly value: Expression }
  /** The same data under the node's type: sizes that are proved equal, or other bounds and refinements. */
  | { readonly kind: "coerce"; readonly value: Expression }
  /** Makes a value of the node's sized type. `sizes` gives each of that type's sizes. */
  | { readonly kind: "pack"; readonly value: Expression; readonly sizes: readonly Dim[] }
  /** Gives the inner value of a sized one, and defines these names as its sizes. */
  | { readonly kind: "open"; readonly value: Expression; readonly sizes: readonly DimName[] }
  | { readonly kind: "block"; readonly statements: readonly Statement[]; readonly result: Expression }
  /** Each branch has the node's type, or `never`. `&&`, `||` and `match` come as this too. */
  | {
      readonly kind: "if";
      readonly condition: Expression;
      readonly consequent: Expression;
      readonly alternative: Expression;
    }
  | { readonly kind: "break" | "continue" }
  /** Leaves the nearest function or lambda. */
  | { readonly kind: "return"; readonly value: Expression }
  /** To reach one is E1105. */
  | { readonly kind: "placeholder" };

export type Step =
  /** Of a tuple or a record. */
  | { readonly kind: "field"; readonly position: number }
  /** Of an array or a list. The index is an `i64` within bounds. */
  | { readonly kind: "item"; readonly index: Expression }
  /** Of a tensor's first axes, in order. */
  | { readonly kind: "subscripts"; readonly subscripts: readonly Subscript[] };

export type Subscript =
  /**
   * An `i64` scalar or tensor within bounds, whose axes take the place of this one. Several tensors stand side by side,
   * have one shape, and are read together, as in NumPy.
   */
  | { readonly kind: "at"; readonly index: Expression }
  | { readonly kind: "slice"; readonly start: Dim; readonly length: Dim };

export interface Call {
  readonly kind: "call";
  readonly callee: FunctionDefinition;
  /** The callee's generics, in the caller's terms. */
  readonly substitution: Substitution;
  /** The same, with the sizes that its integer parameters stand for. */
  readonly sizes?: Substitution;
  /** One for each parameter, of its type. Where one is absent, the parameter has a default or is optional. */
  readonly arguments: readonly (Expression | undefined)[];
}

export interface Intrinsic {
  readonly kind: "intrinsic";
  readonly name: IntrinsicName;
  /** As `intrinsic-names.ts` lists them. Only an optional one is absent. */
  readonly operands: readonly (Expression | undefined)[];
}

/** Every function value is one of these, with its types settled. It never assigns to a variable outside itself. */
export interface Lambda {
  readonly kind: "lambda";
  readonly parameters: readonly Binding[];
  readonly result: Type;
  readonly body: Expression;
}

export type Statement =
  | { readonly kind: "let"; readonly binding: Binding; readonly value: Expression }
  /** The value has exactly the type of the place, and is read first. */
  | {
      readonly kind: "assign";
      readonly binding: Binding;
      readonly path: readonly Step[];
      readonly value: Expression;
      readonly span: Span;
    }
  /** `start`, `end` and the binding are `i64`. The bounds are read once, and the loop is empty unless `start < end`. */
  | {
      readonly kind: "for";
      readonly binding: Binding;
      readonly start: Expression;
      readonly end: Expression;
      readonly body: Expression;
      readonly span: Span;
    }
  | { readonly kind: "while"; readonly condition: Expression; readonly body: Expression; readonly span: Span }
  | { readonly kind: "evaluate"; readonly value: Expression };

export interface Parameter {
  readonly binding: Binding;
  /** May be left out, and has no default. Only a primitive has these. */
  readonly optional: boolean;
  /** In the function's own scope: it may mention the generics and earlier parameters. */
  readonly default?: Expression;
}

export interface Requirement {
  readonly claim: Proposition;
  /** As the user wrote it. */
  readonly text: string;
}

/** A function, a method (whose first parameter is `self`), a constant (which has none), or a file's statements. */
export interface FunctionDefinition {
  readonly name: string;
  readonly span: Span;
  readonly inLibrary: boolean;
  /** A constant is computed once, however many calls read it. */
  readonly isConstant?: true;
  /** Names without their `@`. */
  readonly attributes: ReadonlySet<string>;
  readonly generics: readonly Generic[];
  readonly parameters: readonly Parameter[];
  readonly result: Type;
  /** What every caller must establish: the `where` clause, and that the parameters' types are well formed. */
  readonly requirements: readonly Requirement[];
  /** The parameters written with `&`, which do not use up a linear value. */
  readonly borrowed?: ReadonlySet<Binding>;
  /** The generics and parameters that serve as axes, here or in a callee, and so must be numbers when it is compiled. */
  readonly axisSizes?: Set<string>;
}

/** What a call runs. */
export type Instance =
  | {
      readonly kind: "body";
      /** For a protocol's method, the method that implements it, and `substitution` is for that one. */
      readonly definition: FunctionDefinition;
      readonly substitution: Substitution;
      /** A `placeholder` where a user's function has only a signature. */
      readonly body: Expression;
    }
  /** A library function that has only a signature: the elaborator knows it by its name. */
  | { readonly kind: "primitive" };

export interface CheckedProgram {
  /** The functions that the entry file declares, then those that it imports without a prefix. */
  readonly functions: ReadonlyMap<string, FunctionDefinition>;
  /** The entry file's own statements. */
  readonly topLevel: FunctionDefinition;
  /** `substitution` must leave no generic type open. A library function's body is checked when it is first asked for. */
  instantiate(callee: FunctionDefinition, substitution: Substitution): Instance;
  /** Statements that check the refinements of a function's parameters, for arguments that arrive from outside. */
  entryGuards(definition: FunctionDefinition): readonly Statement[];
  /** A function of `std/`. */
  libraryFunction(name: string): FunctionDefinition | undefined;
}
