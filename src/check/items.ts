// What a name can stand for.
import type { Span } from "../base/source.ts";
import type { DimName } from "../dims/dim.ts";
import type * as ast from "../syntax/ast.ts";
import type { Callable } from "./calls/arguments.ts";
import type { Checked, Knowledge } from "./nodes.ts";
import type { Frame, Scope } from "./scope.ts";
import type { Binding, FunctionDefinition, Parameter, Requirement } from "./tree.ts";
import type { Generic, GenericValue, Substitution, Type } from "./types/type.ts";

/** `origin` is the name in its declaration. */
export type Entry = Meaning & { readonly origin?: Span };

type Meaning =
  | Local
  /** A generic, or a size that `?N` has named. */
  | { readonly kind: "generic"; readonly value: GenericValue }
  | { readonly kind: "function"; readonly signature: () => Signature | undefined }
  /** An operation of the library that has a rule of its own, or a function that a `let` has named. */
  | { readonly kind: "callable"; readonly callable: Callable }
  | { readonly kind: "stage"; readonly syntax: ast.FunctionDeclaration; readonly home: Scope }
  | { readonly kind: "const"; readonly value: () => Checked | undefined }
  | { readonly kind: "type"; readonly declaration: () => TypeDeclaration | undefined }
  | { readonly kind: "protocol"; readonly protocol: () => Protocol | undefined }
  | { readonly kind: "module"; readonly namespace: Namespace }
  /** Two imports bring this name in. */
  | { readonly kind: "ambiguous"; readonly paths: readonly string[] }
  /** Its declaration has an error, which has been reported. */
  | { readonly kind: "broken" };

export interface Local {
  readonly kind: "local";
  readonly id: number;
  readonly binding: Binding;
  readonly knowledge: Knowledge;
  readonly frame: Frame;
  /** Where a `let mut` took its type from a bare number or an index, so that an assignment may yet widen it. */
  readonly tentative?: ast.Pattern;
}

export interface Namespace {
  readonly own: Map<string, Entry>;
  readonly imports: { readonly path: string; readonly namespace: Namespace }[];
  /** The names of its top-level `let`s, which functions do not see. */
  readonly variables?: ReadonlySet<string>;
  /** An import could not be read, so that any unknown name may be one of its items. */
  isIncomplete?: boolean;
}

/** A record or an alias. */
export interface TypeDeclaration {
  readonly name: string;
  readonly generics: readonly Generic[];
  /** In terms of the generics. */
  readonly type: Type;
  /** What makes its sizes well formed. */
  readonly requirements: readonly Requirement[];
}

export interface Protocol {
  readonly name: string;
  readonly generics: readonly Generic[];
  /** The generic that stands for the implementing type. */
  readonly self: Generic;
  /** Each has `self` and the protocol's generics among its own. */
  readonly methods: ReadonlyMap<string, () => Signature | undefined>;
}

/** That a type implements a protocol. */
export interface Bound {
  readonly subject: Type;
  readonly protocol: Protocol;
  readonly arguments: readonly GenericValue[];
}

export interface Implementation {
  readonly generics: readonly Generic[];
  readonly target: Type;
  readonly meets?: Bound;
  readonly requirements: readonly Requirement[];
  readonly bounds: readonly Bound[];
  readonly methods: ReadonlyMap<string, () => Signature | undefined>;
  /** For each method of the protocol, a function of the protocol's signature that calls the one here. */
  readonly adapters: ReadonlyMap<string, () => FunctionDefinition | undefined>;
}

/** What a call gives an argument for. */
export type Slot =
  | {
      readonly kind: "value";
      readonly name: string;
      readonly parameter: Parameter;
      /** The name under which the signature mentions its value. */
      readonly size?: DimName;
      readonly default?: Checked;
    }
  /** `shape: Shape`, which is a generic, and no parameter at run time. */
  | { readonly kind: "shape"; readonly name: string; readonly generic: string; readonly origin?: Span };

export interface Signature extends FunctionDefinition {
  readonly doc?: string;
  readonly slots: readonly Slot[];
  /** The generics that a call can give by position. */
  readonly declared: readonly Generic[];
  readonly bounds: readonly Bound[];
  readonly hasReceiver: boolean;
  readonly borrowed: ReadonlySet<Binding>;
  /** Sees the generics, the parameters and the requirements. */
  readonly scope: Scope;
  /** For a protocol's method: the protocol, and whether it has a body to fall back on. */
  readonly protocol?: Protocol;
  readonly hasBody: boolean;
  /** It stands for a record's literal, whose fields are its parameters. */
  readonly isConstructor?: boolean;
}

export const isSignature = (definition: FunctionDefinition): definition is Signature => "slots" in definition;

/** A function, with some of its generics decided already. */
export interface Method {
  readonly signature: Signature;
  readonly preset?: Substitution;
}
