// What an expression does to the code around it: the variables that it reads and assigns, and how it may leave early.
import { unreachable } from "../base/invariant.ts";
import type { Binding, Expression, Statement, Step } from "../check/tree.ts";

/** `stop` is a path that cannot go on, such as one behind a `require` that is known to fail. */
export type JumpKind = "continue" | "break" | "return" | "stop";

export interface Usage {
  readonly reads: Set<Binding>;
  readonly writes: Set<Binding>;
  readonly jumps: Set<JumpKind>;
}

const emptyUsage = (): Usage => ({ reads: new Set(), writes: new Set(), jumps: new Set() });

const usages = new WeakMap<Expression, Usage>();

function indicesOf(step: Step): readonly Expression[] {
  if (step.kind === "field") return [];
  if (step.kind === "item") return [step.index];
  return step.subscripts.flatMap((subscript) => (subscript.kind === "at" ? [subscript.index] : []));
}

/** Adds `inner`, less the bindings and the jumps that end with it. */
function merge(into: Usage, inner: Usage, declared: readonly Binding[] = [], caught: readonly JumpKind[] = []): void {
  const own = new Set(declared);
  for (const binding of inner.reads) if (!own.has(binding)) into.reads.add(binding);
  for (const binding of inner.writes) if (!own.has(binding)) into.writes.add(binding);
  for (const jump of inner.jumps) if (!caught.includes(jump)) into.jumps.add(jump);
}

const loopJumps: readonly JumpKind[] = ["continue", "break", "stop"];

function addStatement(usage: Usage, statement: Statement): void {
  switch (statement.kind) {
    case "let":
    case "evaluate":
      addAll(usage, [statement.value]);
      break;
    case "assign":
      usage.reads.add(statement.binding);
      usage.writes.add(statement.binding);
      addAll(usage, [statement.value, ...statement.path.flatMap(indicesOf)]);
      break;
    case "for":
      addAll(usage, [statement.start, statement.end]);
      merge(usage, usageOf(statement.body), [statement.binding], loopJumps);
      break;
    case "while":
      merge(usage, usageOf(statement.condition, statement.body), [], loopJumps);
      break;
    default:
      unreachable(statement);
  }
}

function childrenOf(node: Expression): readonly (Expression | undefined)[] {
  switch (node.kind) {
    case "aggregate":
    case "collection":
      return node.items;
    case "access":
      return [node.value, ...indicesOf(node.step)];
    case "call":
      return node.arguments;
    case "intrinsic":
      return node.operands;
    case "apply":
      return [node.callee, ...node.arguments];
    case "convert":
    case "coerce":
    case "pack":
    case "open":
    case "return":
      return [node.value];
    case "if":
      return [node.condition, node.consequent, node.alternative];
    default:
      return [];
  }
}

function blockUsage(block: Expression & { kind: "block" }): Usage {
  let usage = usages.get(block);
  if (!usage) {
    const inner = emptyUsage();
    for (const statement of block.statements) addStatement(inner, statement);
    addAll(inner, [block.result]);
    usage = emptyUsage();
    const declared = block.statements.flatMap((statement) => (statement.kind === "let" ? [statement.binding] : []));
    merge(usage, inner, declared);
    usages.set(block, usage);
  }
  return usage;
}

function addAll(usage: Usage, nodes: readonly (Expression | undefined)[]): void {
  for (const node of nodes) {
    if (!node) continue;
    if (node.kind === "local") usage.reads.add(node.binding);
    else if (node.kind === "block") merge(usage, blockUsage(node));
    else if (node.kind === "lambda") merge(usage, usageOf(node.body), node.parameters, ["return", "stop"]);
    else if (node.kind === "break" || node.kind === "continue" || node.kind === "return") usage.jumps.add(node.kind);
    if (node.type.kind === "never" || (node.kind === "intrinsic" && node.name === "require")) usage.jumps.add("stop");
    addAll(usage, childrenOf(node));
  }
}

export function usageOf(...nodes: readonly Expression[]): Usage {
  const usage = emptyUsage();
  addAll(usage, nodes);
  return usage;
}
