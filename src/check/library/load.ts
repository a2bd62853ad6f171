// The named arguments of `load`, which say how to read a table.
import { DataError } from "../../data/source.ts";
import { type LoadSettings, loadSettings } from "../../data/table/settings.ts";
import type * as ast from "../../syntax/ast.ts";
import { takeSyntax } from "../calls/arguments.ts";
import type { Expression } from "../tree.ts";
import type { Call } from "./rule.ts";

function literalOf(syntax: ast.Expression | undefined): unknown {
  if (syntax?.kind === "string" || syntax?.kind === "boolean") return syntax.value;
  if (syntax?.kind === "integer") return Number(syntax.value);
  const items = syntax?.kind === "list" ? syntax.elements.map(literalOf) : [undefined];
  return items.includes(undefined) ? undefined : items;
}

/** The settings as JSON, which is how the checked tree carries them. */
export function settingsOfCall({ scope, rest }: Call): string | undefined {
  const given = rest.map((argument) => {
    const { name = "", span } = argument;
    const value = literalOf(takeSyntax(argument));
    if (value === undefined) scope.fail("E1102", span, `the \`${name}\` of \`load\` must be written out as a literal`);
    try {
      return loadSettings({ [name]: value });
    } catch (fault) {
      if (!(fault instanceof DataError)) throw fault;
      return scope.fail("E1103", span, fault.message, { notes: [...fault.notes] });
    }
  });
  return given.length > 0 ? JSON.stringify(Object.assign({}, ...given)) : undefined;
}

export const settingsOfOperand = (operand: Expression | undefined): LoadSettings | undefined =>
  operand?.kind === "text" ? JSON.parse(operand.value) : undefined;
