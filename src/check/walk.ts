// Visiting the checked tree.
import { indicesOf } from "./nodes.ts";
import type { Expression, Statement } from "./tree.ts";

/** The expressions directly in a statement, in the order that they run. */
export function expressionsOf(statement: Statement): Expression[] {
  switch (statement.kind) {
    case "let":
    case "evaluate":
      return [statement.value];
    case "assign":
      return [statement.value, ...statement.path.flatMap(indicesOf)];
    case "for":
      return [statement.start, statement.end, statement.body];
    case "while":
      return [statement.condition, statement.body];
  }
}

/** The expressions directly in an expression, in the order that they run. */
export function childrenOf(node: Expression): readonly Expression[] {
  switch (node.kind) {
    case "aggregate":
    case "collection":
      return node.items;
    case "access":
      return [node.value, ...indicesOf(node.step)];
    case "call":
      return node.arguments.filter((argument) => argument !== undefined);
    case "intrinsic":
      return node.operands.filter((operand) => operand !== undefined);
    case "lambda":
      return [node.body];
    case "apply":
      return [node.callee, ...node.arguments];
    case "convert":
    case "coerce":
    case "pack":
    case "open":
    case "return":
      return [node.value];
    case "block":
      return [...node.statements.flatMap(expressionsOf), node.result];
    case "if":
      return [node.condition, node.consequent, node.alternative];
    default:
      return [];
  }
}

/** Every expression within one, itself included, outermost first. */
export function descendantsOf(root: Expression, found: Expression[] = []): Expression[] {
  found.push(root);
  for (const child of childrenOf(root)) descendantsOf(child, found);
  return found;
}
