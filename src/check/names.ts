// Finding what a name stands for, and saying so helpfully when it stands for nothing.
import type { Span } from "../base/source.ts";
import { closestName } from "../base/spelling.ts";
import type * as ast from "../syntax/ast.ts";
import type { Entry } from "./items.ts";
import { findItem, type Scope } from "./scope.ts";
import { abandon } from "./session.ts";
import { listNames } from "./show.ts";

export interface Path {
  readonly qualifier?: string;
  readonly name: string;
  readonly span: Span;
}

/** What a place in the source can use: the entries that suit it, and what to call them. */
export interface Use {
  readonly noun: string;
  suits(entry: Entry): boolean;
  /** Names that suit it and have no entry. */
  readonly builtIn?: readonly string[];
}

export const valueUse: Use = {
  noun: "name",
  suits: (entry) => entry.kind !== "type" && entry.kind !== "protocol",
};

/** A variable called `mean` does not hide the function from a call. */
export const functionUse: Use = {
  noun: "function",
  suits: (entry) =>
    entry.kind === "local"
      ? entry.binding.type.kind === "function"
      : entry.kind === "function" || entry.kind === "callable" || entry.kind === "stage",
};

const isModule = (entry: Entry): boolean => entry.kind === "module" || entry.kind === "local";

/** The items behind a prefix: `std`, or the name of an import. */
function itemsBehind(scope: Scope, prefix: string): ((name: string) => Entry | undefined) | undefined {
  const entry = scope.lookUp(prefix, isModule);
  if (entry?.kind === "module") return (name) => findItem(entry.namespace, name);
  if (entry?.kind === "broken") return () => entry;
  if (prefix !== "std" || entry?.kind === "local") return undefined;
  return (name) => (name.startsWith("_") && !scope.inLibrary ? undefined : scope.session.library.own.get(name));
}

export const isPrefix = (scope: Scope, syntax: ast.Expression): syntax is ast.Reference =>
  syntax.kind === "name" &&
  itemsBehind(scope, syntax.text) !== undefined &&
  scope.lookUp(syntax.text, isModule)?.kind !== "broken";

/** The item or variable that an expression names: `f`, or `layers.f`. */
export function pathOf(scope: Scope, syntax: ast.Expression): Path | undefined {
  if (syntax.kind === "name") return { name: syntax.text, span: syntax.span };
  if (syntax.kind !== "field" || !isPrefix(scope, syntax.target)) return undefined;
  return { qualifier: syntax.target.text, name: syntax.name.text, span: syntax.span };
}

export const pathOfType = ({ qualifier, name }: ast.NamedType): Path => ({
  qualifier: qualifier?.text,
  name: name.text,
  span: name.span,
});

export function find(scope: Scope, { qualifier, name }: Path, use: Use): Entry | undefined {
  if (qualifier) return itemsBehind(scope, qualifier)?.(name);
  return scope.lookUp(name, (entry) => entry.kind === "ambiguous" || use.suits(entry));
}

/** Like `find`, and reports a name that stands for nothing. */
export function resolve(scope: Scope, path: Path, use: Use): Entry {
  const { qualifier, name, span } = path;
  const entry = find(scope, path, use);
  if (entry?.kind === "broken") return abandon();
  if (entry?.kind === "ambiguous") {
    scope.fail("E1101", span, `\`${name}\` comes from more than one import: ${listNames(entry.paths)}`, {
      notes: ['help: give one of them a prefix, with `import "…" as name;`'],
    });
  }
  if (entry) return entry;
  if (scope.namespace.isIncomplete) abandon();
  if (qualifier && !itemsBehind(scope, qualifier)) scope.fail("E1101", span, `unknown import \`${qualifier}\``);
  if (qualifier) scope.fail("E1101", span, `\`${qualifier}\` has no ${use.noun} \`${name}\``);
  const isTopLevel = scope.namespace.variables?.has(name) && scope.frame.owner;
  const notes = isTopLevel
    ? [
        `note: functions do not see top-level variables`,
        `help: pass \`${name}\` as a parameter, or make it a \`const\``,
      ]
    : suggest(name, candidates(scope, use));
  return scope.fail("E1101", span, `unknown ${use.noun} \`${name}\``, { notes });
}

export function* candidates(scope: Scope, use: Use): Generator<string> {
  yield* use.builtIn ?? [];
  for (const [name, entry] of scope.visibleNames()) if (use.suits(entry) && !name.startsWith("_")) yield name;
}

export function suggest(name: string, known: Iterable<string>): string[] {
  const meant = closestName(name, known);
  return meant && meant !== name ? [`help: did you mean \`${meant}\`?`] : [];
}
