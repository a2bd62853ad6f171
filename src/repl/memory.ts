// What a session at the prompt remembers. It is plain data, so that it can be kept safe outside the process that runs code.
import type { SourceFile } from "../base/source.ts";
import type { Knowledge } from "../check/nodes.ts";
import type { Type } from "../check/types/type.ts";
import type { Value } from "../runtime/value.ts";
import type * as ast from "../syntax/ast.ts";

/** Every size in its type is a number, since the value exists. */
export interface Variable {
  readonly kind: "variable";
  readonly pattern: Extract<ast.Pattern, { kind: "binding" }>;
  readonly type: Type;
  readonly value: Value;
  /** With `untyped`, it is a `let mut` that an assignment may still widen. */
  readonly knowledge: Knowledge;
}

export type Named =
  | Variable
  /** Named by `?N`. */
  | { readonly kind: "size"; readonly value: number }
  /** A function exists only while code is compiled, so its `let` is checked again, among what it saw, at each use. */
  | { readonly kind: "function"; readonly syntax: ast.Let; readonly captured: Names };

export type Names = ReadonlyMap<string, Named>;

export interface Definition {
  /** A later definition with the same key replaces it. */
  readonly key: string;
  readonly syntax: ast.Declaration;
  /** It does not check since something that it uses was replaced, and it returns when it does again. */
  readonly isSetAside: boolean;
}

export interface Definitions {
  readonly items: readonly Definition[];
  /** The imported files as they were read, by their paths. */
  readonly sources: ReadonlyMap<string, SourceFile>;
}

export interface Memory {
  readonly definitions: Definitions;
  readonly names: Names;
}

/** What one step does to the memory. A name that stands for `undefined` is forgotten. */
export interface Change {
  readonly definitions?: Definitions;
  readonly names: ReadonlyMap<string, Named | undefined>;
}

export const emptyMemory: Memory = { definitions: { items: [], sources: new Map() }, names: new Map() };

export function changed(memory: Memory, { definitions = memory.definitions, names: news }: Change): Memory {
  const names = new Map(memory.names);
  for (const [name, named] of news) {
    if (named) names.set(name, named);
    else names.delete(name);
  }
  return { definitions, names };
}
