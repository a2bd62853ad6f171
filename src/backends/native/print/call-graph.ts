// Which of a module's functions call which, and how large they are: what is needed to share them out among C files.
import { present } from "../../../base/invariant.ts";
import type { Expression, LoopFunction, LoopModule, Statement } from "../../../codegen/loop/ir.ts";
import { bodiesOf, expressionsOf, subexpressions } from "../../../codegen/loop/outline.ts";

interface Summary {
  /** Once for each call. */
  readonly callees: LoopFunction[];
  nodes: number;
  hasLoop: boolean;
}

const nodesIn = (expression: Expression): number =>
  subexpressions(expression).reduce((count, part) => count + nodesIn(part), expression.kind === "local" ? 0 : 1);

export class CallGraph<Module extends Omit<LoopModule, "manifest"> = LoopModule> {
  readonly entry: LoopFunction;
  private readonly byName: ReadonlyMap<string, LoopFunction>;
  private readonly beingSummarised = new Set<LoopFunction>();
  private readonly recursive = new Set<LoopFunction>();
  private readonly summaries = new Map<LoopFunction, Summary>();

  constructor(readonly module: Module) {
    this.byName = new Map(module.functions.map((fn) => [fn.name, fn]));
    this.entry = this.named(module.entry);
    this.summary(this.entry);
  }

  named(name: string): LoopFunction {
    return present(this.byName.get(name), `function ${name}`);
  }

  /** A routine with no loop is a formula, such as `exp`, whose operands should stay in registers. */
  isInlined(fn: LoopFunction): boolean {
    return fn.role === "routine" && !this.summary(fn).hasLoop && !this.closesCycle(fn);
  }

  /** True of at least one function in every cycle of calls. */
  closesCycle(fn: LoopFunction): boolean {
    return this.recursive.has(fn);
  }

  /** What a function calls once inlining is done. */
  callees(fn: LoopFunction): LoopFunction[] {
    return this.summary(fn).callees.flatMap((callee) => (this.isInlined(callee) ? this.callees(callee) : callee));
  }

  /** A function and all that it leads to, inlined ones aside. The search goes no further than one that `ends` it. */
  reachedFrom(start: LoopFunction, ends: (fn: LoopFunction) => boolean = () => false): LoopFunction[] {
    const reached = new Set([start]);
    for (const fn of reached) if (!ends(fn)) for (const callee of this.callees(fn)) reached.add(callee);
    return [...reached];
  }

  /** A measure of the compiler's work on these functions. */
  weight(functions: readonly LoopFunction[]): number {
    return functions.reduce((total, fn) => {
      const { nodes, callees } = this.summary(fn);
      return total + nodes + this.weight(callees.filter((callee) => this.isInlined(callee)));
    }, 0);
  }

  /** The given functions and all that they call once inlining is done, with callees first. */
  mentionedBy(functions: ReadonlySet<LoopFunction>): LoopFunction[] {
    const seen = new Set<LoopFunction>();
    const ordered: LoopFunction[] = [];
    const visit = (fn: LoopFunction): void => {
      if (seen.has(fn)) return;
      seen.add(fn);
      if (functions.has(fn) || this.isInlined(fn)) this.summary(fn).callees.forEach(visit);
      ordered.push(fn);
    };
    functions.forEach(visit);
    return ordered;
  }

  private summary(fn: LoopFunction): Summary {
    const existing = this.summaries.get(fn);
    if (this.beingSummarised.has(fn)) this.recursive.add(fn);
    if (existing) return existing;
    this.beingSummarised.add(fn);
    const summary: Summary = { callees: [], nodes: 0, hasLoop: false };
    this.summaries.set(fn, summary);
    const visit = (statement: Statement): void => {
      summary.nodes += expressionsOf(statement).reduce((count, expression) => count + nodesIn(expression), 1);
      summary.hasLoop ||= statement.kind === "for" || statement.kind === "loop";
      if (statement.kind === "call") summary.callees.push(this.named(statement.callee));
      if (statement.kind === "launch") summary.callees.push(this.named(statement.kernel));
      for (const body of bodiesOf(statement)) body.forEach(visit);
    };
    fn.body.forEach(visit);
    for (const callee of summary.callees) this.summary(callee);
    this.beingSummarised.delete(fn);
    return summary;
  }
}
