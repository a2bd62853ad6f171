// What an expression does to the code around it: the variables that it reads and assigns, and how it may leave early.
import { unreachable } from "../base/invariant.ts";
import { childrenOf, expressionsOf } from "../check/analyses/walk.ts";
import type { Binding, Expression, Statement } from "../check/tree.ts";

/** `stop` is a path that cannot go on, such as one behind a `require` that is known to fail. */
export type JumpKind = "continue" | "break" | "return" | "stop";

export interface Usage {
  readonly reads: Set<Binding>;
  readonly writes: Set<Binding>;
  readonly jumps: Set<JumpKind>;
}

const emptyUsage = (): Usage => ({ reads: new Set(), writes: new Set(), jumps: new Set() });

const usages = new WeakMap<Expression, Usage>();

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
      addAll(usage, expressionsOf(statement));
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

function addAll(usage: Usage, nodes: readonly Expression[]): void {
  for (const node of nodes) {
    if (node.kind === "block") merge(usage, blockUsage(node));
    else if (node.kind === "lambda") merge(usage, usageOf(node.body), node.parameters, ["return", "stop"]);
    else addAll(usage, childrenOf(node));
    if (node.kind === "local") usage.reads.add(node.binding);
    if (node.kind === "break" || node.kind === "continue" || node.kind === "return") usage.jumps.add(node.kind);
    if (node.type.kind === "never" || (node.kind === "intrinsic" && node.name === "require")) usage.jumps.add("stop");
  }
}

export function usageOf(...nodes: readonly Expression[]): Usage {
  const usage = emptyUsage();
  addAll(usage, nodes);
  return usage;
}
