// The arguments of a call, which are checked only once the callee has said what it expects of each.

import { counted } from "../../base/counted.ts";
import type { Span } from "../../base/source.ts";
import { listNames } from "../../base/spelling.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Axes } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import { type Reader, readInteger, readShape, shapeOfValue, sizeOfValue } from "../declarations/sizes.ts";
import { check } from "../expressions/index.ts";
import { suggest } from "../names.ts";
import { type Checked, invalidAt, type Knowledge } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { type Goal, reach } from "../types/fit.ts";
import { invalid, type Type } from "../types/type.ts";

export interface Argument {
  readonly name?: string;
  /** Where its name is written, if it is written as `name=`. */
  readonly label?: Span;
  readonly span: Span;
  /** Present if it is still source text, which may be read as a size, a shape, a type or a function instead. */
  readonly syntax?: ast.Expression;
  isTaken: boolean;
  check(goal?: Goal): Checked;
}

export interface Site {
  readonly span: Span;
  readonly generics: readonly ast.GenericArgument[];
  readonly arguments: readonly Argument[];
  readonly goal?: Goal;
}

/** The type of a lambda's parameter, and what is known of its value. */
export type Given = Knowledge & { readonly type: Type };

/** Anything that can be called. It may be generic, and is checked anew at each use. */
export interface Callable {
  call(scope: Scope, site: Site): Checked;
  /** The types of its parameters, if they do not depend on a call. */
  parameters?(): readonly Type[] | undefined;
  /** For a lambda in the source: reports the errors that it has whatever it is called with. */
  probe?(scope: Scope): void;
  /** For a lambda in the source: the function value with these parameters. */
  specialize?(scope: Scope, parameters: readonly Given[], result: Goal | undefined): Checked;
}

export function argumentOf(
  scope: Scope,
  syntax: ast.Expression,
  name?: string,
  span = syntax.span,
  label?: Span,
): Argument {
  return {
    name,
    label,
    span,
    syntax,
    isTaken: false,
    check(goal) {
      this.isTaken = true;
      return check(scope, syntax, goal);
    },
  };
}

export const argumentsOf = (scope: Scope, syntax: readonly ast.Argument[]): Argument[] =>
  syntax.map(({ name, value, span }) => argumentOf(scope, value, name?.text, span, name?.span));

/** An argument that has been checked already. */
export const passing = (scope: Scope, value: Checked, name?: string): Argument => ({
  name,
  span: value.span,
  isTaken: true,
  check: (goal) => scope.attempt(value.span, () => reach(scope, value, goal)) ?? invalidAt(value.span),
});

/** Takes an argument as source text. */
export function takeSyntax(argument: Argument): ast.Expression | undefined {
  if (argument.syntax) argument.isTaken = true;
  return argument.syntax;
}

export function sizeOfArgument(reader: Reader, argument: Argument): Dim {
  const syntax = takeSyntax(argument);
  return syntax ? readInteger(reader, syntax) : sizeOfValue(reader, argument.check());
}

export function shapeOfArgument(reader: Reader, argument: Argument): Axes {
  const syntax = takeSyntax(argument);
  return syntax ? readShape(reader, syntax) : shapeOfValue(reader, argument.check());
}

/** After a call has failed, finds the errors of their own in the arguments that it never reached. */
export function checkUntaken(given: readonly Argument[]): void {
  for (const argument of given) if (!argument.isTaken) argument.check({ type: invalid });
}

interface Wanted {
  readonly name: string;
  readonly optional: boolean;
  readonly origin?: Span;
}

/** Pairs arguments with parameters. With `others`, those of that sort that match no parameter are let through. */
export function matchArguments(
  scope: Scope,
  callee: string,
  wanted: readonly Wanted[],
  given: readonly Argument[],
  span: Span,
  others?: "positional" | "named",
): { named: Map<string, Argument>; rest: Argument[] } {
  const names = wanted.map(({ name }) => name);
  const usage = `note: ${names.length > 0 ? `its parameters are ${listNames(names)}` : "it has no parameters"}`;
  const named = new Map<string, Argument>();
  const rest: Argument[] = [];
  const { observer } = scope.session;
  for (const { name, label } of observer ? given : []) {
    if (label) observer?.named(label, { kind: "label", origin: wanted.find((each) => each.name === name)?.origin });
  }
  for (const [position, argument] of given.entries()) {
    if (!argument.name && position > 0 && given[position - 1].name) {
      scope.fail("E1103", argument.span, "an argument without a name cannot follow one with a name");
    }
    const name = argument.name ?? names.at(position);
    if (name && named.has(name))
      scope.fail("E1103", argument.span, `\`${name}\` is given twice in this call of \`${callee}\``);
    if (name && names.includes(name)) named.set(name, argument);
    else if (others === (name ? "named" : "positional")) rest.push(argument);
    else if (name) {
      const details = suggest({ text: name, span: argument.label }, names, usage);
      scope.fail("E1103", argument.span, `\`${callee}\` has no parameter \`${name}\``, details);
    } else {
      const most = `${wanted.some(({ optional }) => optional) ? "at most " : ""}${counted(names.length, "argument")}`;
      scope.fail("E1103", span, `\`${callee}\` takes ${most}, and is given ${given.length}`, { notes: [usage] });
    }
  }
  const missing = wanted.filter(({ name, optional }) => !optional && !named.has(name)).map(({ name }) => name);
  if (missing.length > 0)
    scope.fail("E1103", span, `this call of \`${callee}\` lacks ${listNames(missing)}`, { notes: [usage] });
  return { named, rest };
}
