// Attributes: which exist, and what each may stand before.
import type * as ast from "../../syntax/ast.ts";
import { suggest } from "../names.ts";
import type { Scope } from "../scope.ts";

type Bearer = Exclude<ast.Item, ast.Import> | ast.FieldDeclaration;

export const bearers: ReadonlyMap<string, "function" | "field" | "anything"> = new Map([
  ["allow", "anything"],
  ["buffer", "field"],
  ["grad", "function"],
  ["io", "function"],
  ["jit", "function"],
  ["stage", "function"],
] as const);

const warnings = ["W2001", "W2002", "W2003", "W2004", "W2005"];

/** The names of a declaration's or a statement's attributes. `@allow` takes effect here. */
export function checkAttributes(scope: Scope, bearer: Bearer): Set<string> {
  const sort = !("kind" in bearer) ? "field" : bearer.kind === "fn" ? "function" : "other";
  for (const { name, span, arguments: given } of bearer.attributes) {
    const wanted = bearers.get(name.text);
    if (!wanted) scope.report("E1101", span, `unknown attribute \`@${name.text}\``, suggest(name, bearers.keys()));
    else if (wanted !== "anything" && wanted !== sort)
      scope.report("E1102", span, `\`@${name.text}\` stands before a ${wanted}`);
    else if (name.text !== "allow" && given.length > 0)
      scope.report("E1103", span, `\`@${name.text}\` takes no arguments`);
    else if (name.text === "allow") {
      const codes = given.map(({ value }) => (value.kind === "name" ? value.text : ""));
      if (codes.length === 0 || !codes.every((code) => warnings.includes(code))) {
        scope.report("E1103", span, `\`@allow\` takes the codes of warnings: ${warnings.join(", ")}`);
      } else for (const code of codes) scope.session.allow(code, bearer.span);
    }
  }
  return new Set(bearer.attributes.map(({ name }) => name.text));
}
