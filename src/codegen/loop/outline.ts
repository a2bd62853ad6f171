// Turns a list of statements into a function of its own: finds the locals that it takes from outside, and a key that is
// the same for lists that differ only in those.
import { unreachable } from "../../base/invariant.ts";
import type { Access, Expression, Local, Statement } from "./ir.ts";

const accessParts = ({ pointer, index, count }: Access): Expression[] =>
  count ? [pointer, index, count] : [pointer, index];

export function subexpressions(expression: Expression): readonly Expression[] {
  if (expression.kind === "load") return accessParts(expression.access);
  return "operands" in expression ? expression.operands : [];
}

/** The expressions that a statement itself evaluates or assigns. */
export function expressionsOf(statement: Statement): readonly Expression[] {
  switch (statement.kind) {
    case "declare":
      return [statement.value];
    case "assign":
      return [statement.local, statement.value];
    case "store":
      return [...accessParts(statement.access), statement.value];
    case "copy":
      return [statement.to, statement.from, statement.bytes];
    case "prefetch":
      return [statement.address];
    case "if":
      return [statement.condition];
    case "for":
      return [statement.from, statement.to, statement.step];
    case "return":
      return statement.value ? [statement.value] : [];
    case "call":
    case "service":
      return statement.operands;
    case "launch":
      return [statement.tasks, ...statement.operands];
    case "exchange":
      return [statement.value];
    case "barrier":
    case "loop":
    case "break":
      return [];
  }
}

export function bodiesOf(statement: Statement): readonly (readonly Statement[])[] {
  if (statement.kind === "if") return [statement.whenTrue, statement.whenFalse];
  return "body" in statement ? [statement.body] : [];
}

export const everyStatement = (statements: readonly Statement[]): Statement[] =>
  statements.flatMap((statement) => [statement, ...bodiesOf(statement).flatMap(everyStatement)]);

export function mapBodies(statement: Statement, change: (inner: Statement) => Statement[]): Statement {
  if ("body" in statement) return { ...statement, body: statement.body.flatMap(change) };
  if (statement.kind !== "if") return statement;
  return { ...statement, whenTrue: statement.whenTrue.flatMap(change), whenFalse: statement.whenFalse.flatMap(change) };
}

export function declaredBy(statement: Statement): Local | undefined {
  if (statement.kind === "declare") return statement.local;
  if (statement.kind === "for") return statement.counter;
  return "result" in statement ? statement.result : undefined;
}

/** What sets a node apart from others of its kind, its children aside. */
function detailOf(node: Statement | Expression): unknown {
  switch (node.kind) {
    case "load":
    case "store":
      return node.access.stored;
    case "constant":
      return Object.is(node.value, -0) ? "-0" : node.value;
    case "operator":
      return node.operator;
    case "shuffle":
      return node.picks;
    case "data":
      return node.index;
    case "exchange":
      return node.distance;
    case "launch":
      return node.kernel;
    case "service":
      return node.service;
    case "call":
      return node.callee;
    case "local":
    case "declare":
    case "assign":
    case "copy":
    case "prefetch":
    case "if":
    case "for":
    case "loop":
    case "break":
    case "return":
    case "barrier":
      return "";
    default:
      return unreachable(node);
  }
}

export function outline(body: readonly Statement[], given: readonly Local[]): { captured: Local[]; key: string } {
  const numbers = new Map<Local, number>(given.map((local, number) => [local, number]));
  const captured: Local[] = [];
  const key: unknown[] = [];
  const visitExpression = (expression: Expression): void => {
    key.push(expression.type.scalar, expression.type.lanes);
    if (expression.kind === "local") {
      if (!numbers.has(expression)) {
        numbers.set(expression, numbers.size);
        captured.push(expression);
      }
      key.push(`%${numbers.get(expression)}`);
      return;
    }
    key.push(expression.kind, detailOf(expression));
    subexpressions(expression).forEach(visitExpression);
    key.push(")");
  };
  const visitBody = (statements: readonly Statement[]): void => {
    for (const statement of statements) {
      key.push(statement.kind, detailOf(statement));
      expressionsOf(statement).forEach(visitExpression);
      const declared = declaredBy(statement);
      if (declared) key.push(`=${numbers.set(declared, numbers.size).size}`);
      bodiesOf(statement).forEach(visitBody);
    }
    key.push("}");
  };
  visitBody(body);
  return { captured, key: key.join(" ") };
}
