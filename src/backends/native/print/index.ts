// Prints the loop IR's functions and statements as C, in GCC's dialect, which Clang shares.
import { InternalError } from "../../../base/invariant.ts";
import { known } from "../../../codegen/loop/expression.ts";
import type { Expression, LoopFunction, LoopModule, Statement } from "../../../codegen/loop/ir.ts";
import type { Target } from "../../../codegen/target.ts";
import { CallGraph } from "./call-graph.ts";
import { Expressions, type Spelling } from "./expressions.ts";
import { Prelude } from "./prelude.ts";
import { alignedBytes } from "./strings.ts";
import { type OwnStatement, StatementPrinter } from "./syntax.ts";

export interface Dialect extends Spelling {
  symbol(fn: LoopFunction): string;
}

/** For our own toolchain. The prefix keeps a routine called `exp` or `free` apart from the C library's. */
const ownDialect: Dialect = {
  symbol: ({ name }) => `quoin_${name}`,
  data: (index) => `data${index}`,
  spellsOutWrapping: false,
};

/** C promises 127 levels of blocks, and Clang stops at 256 brackets of any kind. Deeper branches become jumps. */
const deepestBranch = 60;

export class FilePrinter extends StatementPrinter {
  protected readonly expressions: Expressions;
  /** Kernels that are launched through the pool. */
  private readonly forked = new Set<LoopFunction>();
  private depth = 0;
  private jumps = 0;

  constructor(
    private readonly graph: CallGraph<Omit<LoopModule, "manifest">>,
    target: Target,
    private readonly own: ReadonlySet<LoopFunction>,
    private readonly isExported: (fn: LoopFunction) => boolean,
    private readonly prelude = new Prelude(),
    private readonly dialect = ownDialect,
  ) {
    super();
    this.expressions = new Expressions(prelude, target, dialect, (local) => this.nameOf(local));
  }

  private symbol(name: string): string {
    return this.dialect.symbol(this.graph.named(name));
  }

  /** The prototypes and the definitions. */
  functions(isWanted: (fn: LoopFunction) => boolean = () => true): string[] {
    const mentioned = this.graph.mentionedBy(this.own).filter(isWanted);
    const bodies = mentioned.filter((fn) => this.own.has(fn) || this.graph.isInlined(fn)).map((fn) => this.define(fn));
    const prototypes = mentioned.map((fn) => `${this.head(fn)};`).join("\n");
    return [prototypes, ...[...this.forked].map((kernel) => this.task(kernel)), ...bodies];
  }

  print(): string {
    const { module } = this.graph;
    const functions = this.functions();
    const hasEntry = this.own.has(this.graph.entry);
    const data = hasEntry
      ? module.data.map((bytes, index) => alignedBytes(this.dialect.data(index), bytes))
      : [...this.expressions.dataUsed].map((index) => `extern const char ${this.dialect.data(index)}[];`);
    const entry = `EXPORT i32 enter_module(Runtime *runtime, pointer frame) { return ${this.symbol(module.entry)}(runtime, frame); }`;
    const sections = ['#include "module.h"', ...this.prelude.sections(), ...data, ...functions, hasEntry ? entry : ""];
    return `${sections.filter(Boolean).join("\n\n")}\n`;
  }

  private head(fn: LoopFunction): string {
    this.names.clear();
    const parameters = fn.parameters.map((local) => this.declare(local));
    if (fn.role === "host") parameters.unshift("Runtime *runtime");
    const isShared = !this.own.has(fn) || this.isExported(fn);
    // Kernels gain nothing from being merged into one large function, and the compiler's time grows faster than its size.
    const linkage = this.graph.isInlined(fn)
      ? "INLINE "
      : `${isShared ? "" : "static "}${fn.role === "routine" ? "" : "NOINLINE "}`;
    const result = fn.result ? this.expressions.type(fn.result) : "void";
    return `${linkage}${result} ${this.symbol(fn.name)}(${parameters.join(", ") || "void"})`;
  }

  private define(fn: LoopFunction): string {
    const guard = fn.role === "host" && this.graph.closesCycle(fn) ? ["  CHECK_STACK(runtime);"] : [];
    return [`${this.head(fn)} {`, ...guard, ...this.block(fn.body), "}"].join("\n");
  }

  /** The pool calls a kernel through a function of one fixed type, which unpacks its operands. */
  private task(kernel: LoopFunction): string {
    this.names.clear();
    const operands = kernel.parameters.slice(2);
    const fields = operands.map((local) => ` ${this.declare(local)};`).join("");
    const passed = operands.map((local) => `, operands->${this.names.get(local)}`).join("");
    return [
      `struct ${this.symbol(kernel.name)} {${fields} };`,
      `static void task_${this.symbol(kernel.name)}(const void *packed, size task, size worker) {`,
      `  const struct ${this.symbol(kernel.name)} *operands = packed;`,
      `  ${this.symbol(kernel.name)}(task, worker${passed});`,
      "}",
    ].join("\n");
  }

  protected override block(statements: readonly Statement[]): string[] {
    this.depth++;
    const lines = super.block(statements);
    this.depth--;
    return lines;
  }

  protected override lines(statement: Statement): string | string[] {
    if (statement.kind !== "if" || this.depth < deepestBranch) return super.lines(statement);
    const number = this.jumps++;
    return [
      `if (!${this.expressions.operand(statement.condition)}) goto otherwise${number};`,
      ...statement.whenTrue.flatMap((inner) => this.lines(inner)),
      `goto done${number};`,
      `otherwise${number}:;`,
      ...statement.whenFalse.flatMap((inner) => this.lines(inner)),
      `done${number}:;`,
    ];
  }

  protected statement(statement: OwnStatement): string {
    const { expressions } = this;
    const texts = (operands: readonly Expression[]) => operands.map((operand) => expressions.text(operand));

    switch (statement.kind) {
      case "store":
        return `${expressions.store(statement.access, statement.value)};`;
      case "copy":
        return `__builtin_memcpy(${texts([statement.to, statement.from, statement.bytes]).join(", ")});`;
      case "barrier":
      case "exchange":
        throw new InternalError(`only a GPU has a ${statement.kind}`);
      case "prefetch":
        return `__builtin_prefetch(${expressions.text(statement.address)});`;
      case "call": {
        const context = this.graph.named(statement.callee).role === "host" ? ["runtime"] : [];
        const operands = [...context, ...texts(statement.operands)].join(", ");
        return this.yielding(statement.result, `${this.symbol(statement.callee)}(${operands})`);
      }
      case "service": {
        const operands = statement.service === "workers" ? "" : `(runtime, ${texts(statement.operands).join(", ")})`;
        return this.yielding(statement.result, `runtime->${statement.service}${operands}`);
      }
      case "launch": {
        const { kernel, tasks } = statement;
        const operands = texts(statement.operands);
        if (known(tasks) === 1) return `${this.symbol(kernel)}(${["0", "0", ...operands].join(", ")});`;
        this.forked.add(this.graph.named(kernel));
        const packed = `&(struct ${this.symbol(kernel)}){${operands.join(", ")}}`;
        return `runtime->launch(runtime->workers, task_${this.symbol(kernel)}, ${packed}, ${expressions.text(tasks)});`;
      }
    }
  }
}

/** A file that defines the given functions, and expects the others that they call to be linked in. */
export const printFile = (
  graph: CallGraph,
  target: Target,
  own: ReadonlySet<LoopFunction>,
  isExported: (fn: LoopFunction) => boolean,
): string => new FilePrinter(graph, target, own, isExported).print();

/** The whole module as one file. */
export function printC(module: LoopModule, target: Target): string {
  const graph = new CallGraph(module);
  return printFile(graph, target, new Set(graph.reachedFrom(graph.entry)), () => false);
}
