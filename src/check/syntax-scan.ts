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

export function holdsCall(syntax: Node): boolean {
  let isFound = false;
  visit(syntax, ({ kind }) => {
    isFound ||= kind === "call" || kind === "methodCall";
  });
  return isFound;
}

/** The names that `?N` introduces in a type. */
export function sizesNamedIn(syntax: ast.Type): ast.Name[] {
  const names: ast.Name[] = [];
  visit(syntax, (node) => node.kind === "runtimeSize" && node.name && names.push(node.name));
  return names;
}

/** The variables that a place, or a tuple of places, is a part of. */
function rootsOf(place: ast.Expression | undefined): string[] {
  switch (place?.kind) {
    case "name":
      return [place.text];
    case "field":
    case "tupleField":
    case "subscript":
      return rootsOf(place.target);
    case "tuple":
      return place.elements.flatMap(rootsOf);
    case "borrow":
    case "cast":
      return rootsOf(place.operand);
    case "block":
      return rootsOf(place.result?.expression);
    case "match":
      return place.arms.flatMap(({ body }) => rootsOf(body));
    case "methodCall":
      return [place.receiver, ...place.arguments.map(({ value }) => value)].flatMap(rootsOf);
    case "call":
      return place.arguments.flatMap(({ value }) => rootsOf(value));
    default:
      return [];
  }
}

function changedBy(node: Node): string[] {
  if (node.kind === "assign") return rootsOf(node.target);
  if (node.kind !== "call" && node.kind !== "methodCall") return [];
  const callee = node.kind === "call" ? node.callee : node.name;
  return "text" in callee && callee.text === "push" ? rootsOf(node) : [];
}

/** The variables that a piece of source may change. */
export function namesAssignedIn(syntax: Node): Set<string> {
  const names = new Set<string>();
  visit(syntax, (node) => {
    for (const name of changedBy(node)) names.add(name);
  });
  return names;
}
