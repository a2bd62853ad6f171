// Finding what a name stands for, and saying so helpfully when it stands for nothing.
import type { Span } from "../base/source.ts";
import { closestName, listNames, mostAdvisedErrors, respelling } from "../base/spelling.ts";
import type * as ast from "../syntax/ast.ts";
import { ourWordFor, recipe } from "./habits.ts";
import type { Entry } from "./items.ts";
import type { Details, Scope } from "./scope.ts";
import { abandon } from "./session.ts";

export interface Path {
  readonly qualifier?: ast.Name;
  readonly name: string;
  /** It ends with the name, and may start at the qualifier. */
  readonly span: Span;
}

export const lastNameOf = ({ name, span }: Path): ast.Name => ({
  text: name,
  span: { ...span, start: span.end - name.length },
});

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
function itemsBehind(
  scope: Scope,
  { text: prefix, span }: ast.Name,
): ((name: string) => Entry | undefined) | undefined {
  const entry = scope.lookUp(prefix, isModule);
  if (entry?.kind === "module") {
    scope.session.observer?.named(span, entry);
    return (name) => scope.itemOf(entry.namespace, name);
  }
  if (entry?.kind === "broken") return () => entry;
  if (prefix !== "std" || entry?.kind === "local") return undefined;
  return (name) => (name.startsWith("_") && !scope.inLibrary ? undefined : scope.session.library.own.get(name));
}

export const isPrefix = (scope: Scope, syntax: ast.Expression): syntax is ast.Reference =>
  syntax.kind === "name" &&
  itemsBehind(scope, syntax) !== undefined &&
  scope.lookUp(syntax.text, isModule)?.kind !== "broken";

/** The item or variable that an expression names: `f`, or `layers.f`. */
export function pathOf(scope: Scope, syntax: ast.Expression): Path | undefined {
  if (syntax.kind === "name") return { name: syntax.text, span: syntax.span };
  if (syntax.kind !== "field" || !isPrefix(scope, syntax.target)) return undefined;
  return { qualifier: syntax.target, name: syntax.name.text, span: syntax.span };
}

export const pathOfType = ({ qualifier, name }: ast.NamedType): Path => ({
  qualifier,
  name: name.text,
  span: name.span,
});

export function find(scope: Scope, path: Path, use: Use): Entry | undefined {
  const { qualifier, name } = path;
  const found = qualifier
    ? itemsBehind(scope, qualifier)?.(name)
    : scope.lookUp(name, (entry) => entry.kind === "ambiguous" || use.suits(entry));
  scope.session.observer?.sought(scope, path, use, found);
  return found;
}

/** Like `find`, and reports a name that stands for nothing, with any advice that the place has to give. */
export function resolve(scope: Scope, path: Path, use: Use, ...advice: string[]): Entry {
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
  if (qualifier && !itemsBehind(scope, qualifier)) scope.fail("E1101", span, `unknown import \`${qualifier.text}\``);
  if (qualifier) {
    const details = suggest(lastNameOf(path), namesThatSuit(entriesBehind(scope, qualifier), use));
    scope.fail("E1101", span, `\`${qualifier.text}\` has no ${use.noun} \`${name}\``, details);
  }
  const isTopLevel = scope.namespace.variables?.has(name) && scope.frame.owner;
  const notes = [
    `note: functions do not see top-level variables`,
    `help: pass \`${name}\` as a parameter, or make it a \`const\``,
  ];
  const details = isTopLevel
    ? { notes }
    : (use === functionUse && recipe(name)) || suggest(lastNameOf(path), candidates(scope, use), ...advice);
  return scope.fail("E1101", span, `unknown ${use.noun} \`${name}\``, details);
}

/** The items that the file behind a prefix declares itself. */
export function entriesBehind(scope: Scope, prefix: ast.Name): Iterable<[string, Entry]> {
  const entry = scope.lookUp(prefix.text, isModule);
  const namespace = entry?.kind === "module" ? entry.namespace : scope.session.library;
  scope.session.observer?.consulted(namespace);
  return entry?.kind === "module" || prefix.text === "std" ? namespace.own : [];
}

function* namesThatSuit(entries: Iterable<[string, Entry]>, use: Use): Generator<string> {
  for (const [name, entry] of entries) if (use.suits(entry) && !name.startsWith("_")) yield name;
}

export function* candidates(scope: Scope, use: Use): Generator<string> {
  yield* use.builtIn ?? [];
  if (scope.session.reportedSoFar < mostAdvisedErrors) yield* namesThatSuit(scope.visibleNames(), use);
}

/** The notes, and after them the name that was probably meant. Only a name that is written out can be corrected. */
export function suggest(name: { text: string; span?: Span }, known: Iterable<string>, ...notes: string[]): Details {
  const [names, ours] = [[...known], ourWordFor.get(name.text)];
  const meant = ours && names.includes(ours) ? ours : closestName(name.text, names);
  if (!meant || meant === name.text) return { notes };
  return { notes: [...notes, `help: did you mean \`${meant}\`?`], fixes: name.span && [respelling(name.span, meant)] };
}
