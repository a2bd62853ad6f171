// Visiting the checked tree.
import { indicesOf } from "../nodes.ts";
import type { Expression, FunctionDefinition, Statement, Step } from "../tree.ts";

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

type Change = (child: Expression) => Expression;

function mapStep(step: Step, change: Change): Step {
  if (step.kind === "field") return step;
  if (step.kind === "item") return { ...step, index: change(step.index) };
  const subscripts = step.subscripts.map((each) =>
    each.kind === "at" ? { ...each, index: change(each.index) } : each,
  );
  return { ...step, subscripts };
}

function mapStatement(statement: Statement, change: Change): Statement {
  switch (statement.kind) {
    case "let":
    case "evaluate":
      return { ...statement, value: change(statement.value) };
    case "assign":
      return {
        ...statement,
        value: change(statement.value),
        path: statement.path.map((step) => mapStep(step, change)),
      };
    case "for":
      return { ...statement, start: change(statement.start), end: change(statement.end), body: change(statement.body) };
    case "while":
      return { ...statement, condition: change(statement.condition), body: change(statement.body) };
  }
}

/** An expression with each of those directly in it changed. */
export function mapChildren(node: Expression, change: Change): Expression {
  const ifPresent = (child: Expression | undefined) => child && change(child);
  switch (node.kind) {
    case "aggregate":
    case "collection":
      return { ...node, items: node.items.map(change) };
    case "access":
      return { ...node, value: change(node.value), step: mapStep(node.step, change) };
    case "call":
      return { ...node, arguments: node.arguments.map(ifPresent) };
    case "intrinsic":
      return { ...node, operands: node.operands.map(ifPresent) };
    case "lambda":
      return { ...node, body: change(node.body) };
    case "apply":
      return { ...node, callee: change(node.callee), arguments: node.arguments.map(change) };
    case "block": {
      const statements = node.statements.map((statement) => mapStatement(statement, change));
      return { ...node, statements, result: change(node.result) };
    }
    case "if": {
      const [condition, consequent, alternative] = [node.condition, node.consequent, node.alternative].map(change);
      return { ...node, condition, consequent, alternative };
    }
    case "convert":
    case "coerce":
    case "pack":
    case "open":
    case "return":
      return { ...node, value: change(node.value) };
    default:
      return node;
  }
}

/** Every expression within one, itself included, outermost first. */
export function descendantsOf(root: Expression, found: Expression[] = []): Expression[] {
  found.push(root);
  for (const child of childrenOf(root)) descendantsOf(child, found);
  return found;
}

/** The statements of the blocks among some expressions. */
export const statementsIn = (nodes: readonly Expression[]): Statement[] =>
  nodes.flatMap((node) => (node.kind === "block" ? node.statements : []));

/** A `break` that leaves the loop whose body this is. */
export function exitOf(node: Expression): Expression | undefined {
  if (node.kind === "break") return node;
  const loops = new Set(statementsIn([node]).flatMap((statement) => ("body" in statement ? [statement.body] : [])));
  for (const child of childrenOf(node)) {
    const exit = loops.has(child) ? undefined : exitOf(child);
    if (exit) return exit;
  }
  return undefined;
}

/** The name of the library's operation that an expression calls, with its arguments. */
export function libraryCall(
  node: Expression,
): { name: string; operands: readonly (Expression | undefined)[] } | undefined {
  if (node.kind === "intrinsic") return node;
  return node.kind === "call" && node.callee.inLibrary
    ? { name: node.callee.name, operands: node.arguments }
    : undefined;
}

/**
 * A fact about each function that rests on the same fact about those that it calls. It is worked out for callees first
 * and with no recursion, since a chain of calls can be as long as the program. Within a cycle it is found missing.
 */
export function summarize<T>(
  bodies: ReadonlyMap<FunctionDefinition, Pick<Body, "nodes">>,
  summaryOf: (definition: FunctionDefinition, known: ReadonlyMap<FunctionDefinition, T>) => T,
): Map<FunctionDefinition, T> {
  const known = new Map<FunctionDefinition, T>();
  const entered = new Set<FunctionDefinition>();
  const stack = [...bodies.keys()].reverse().map((definition) => ({ definition, isReady: false }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { definition, isReady } = next;
    if (isReady) known.set(definition, summaryOf(definition, known));
    if (entered.has(definition)) continue;
    entered.add(definition);
    stack.push({ definition, isReady: true });
    for (const node of bodies.get(definition)?.nodes ?? []) {
      if (node.kind === "call" && bodies.has(node.callee)) stack.push({ definition: node.callee, isReady: false });
    }
  }
  return known;
}

/** The body of one of the user's functions, and every expression in it. */
export interface Body {
  readonly root: Expression;
  readonly nodes: readonly Expression[];
}

export type Bodies = ReadonlyMap<FunctionDefinition, Body>;
