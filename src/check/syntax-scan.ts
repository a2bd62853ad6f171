// Questions about source text that are answered before it is checked.
import type * as ast from "../syntax/ast.ts";

type Node = ast.Item | ast.Expression;

/** Visits the nodes of a tree, and also its other objects, which a visitor tells apart by their `kind` or lack of one. */
function visit(value: unknown, see: (node: Node) => void): void {
  if (typeof value !== "object" || value === null) return;
  see(value as Node);
  for (const [key, part] of Object.entries(value)) if (key !== "span") visit(part, see);
}

/** Every name that is written in a piece of source, in whatever role. */
export function namesMentionedIn(syntax: Node): Set<string> {
  const names = new Set<string>();
  visit(syntax, (node) => "text" in node && typeof node.text === "string" && names.add(node.text));
  return names;
}

/** The names that `?N` introduces in a type. */
export function sizesNamedIn(syntax: ast.Type): Set<string> {
  const names = new Set<string>();
  visit(syntax, (node) => node.kind === "runtimeSize" && node.name && names.add(node.name.text));
  return names;
}

function rootOf(place: ast.Expression | undefined): string | undefined {
  switch (place?.kind) {
    case "name":
      return place.text;
    case "field":
    case "tupleField":
    case "subscript":
      return rootOf(place.target);
    case "methodCall":
      return rootOf(place.receiver);
    case "call":
      return rootOf(place.arguments[0]?.value);
    default:
      return undefined;
  }
}

function changedBy(node: Node): (string | undefined)[] {
  if (node.kind === "assign") return [rootOf(node.target)];
  if (node.kind !== "call" && node.kind !== "methodCall") return [];
  const callee = node.kind === "call" ? node.callee : node.name;
  if (!("text" in callee) || callee.text !== "push") return [];
  return [rootOf(node), ...node.arguments.map(({ value }) => rootOf(value))];
}

/** The variables that a piece of source may change. */
export function namesAssignedIn(syntax: Node): Set<string> {
  const names = new Set<string>();
  visit(syntax, (node) => {
    for (const name of changedBy(node)) if (name) names.add(name);
  });
  return names;
}
