// Writes loop IR statements, and collects the functions and constants of one module.
import { invariant } from "../../base/invariant.ts";
import type { Arithmetic } from "../target.ts";
import type { Operand } from "./expression.ts";
import * as e from "./expression.ts";
import type { Expression, Local, LoopFunction, Scalar, Service, Statement, Stored, Type } from "./ir.ts";
import { outline } from "./outline.ts";

export const newLocal = (type: Type, name: string): Local => ({ kind: "local", type, name });

const serviceResults: Record<Service, Type | undefined> = {
  allocate: e.pointerType,
  free: undefined,
  effect: e.typeOf("i32"),
  workers: e.sizeType,
};

/** Writes a function's statements, and gives its result if it has one. */
type Body<Name extends string> =
  ((parameters: Record<Name, Local>) => Expression) | ((parameters: Record<Name, Local>) => void);

export class Code<Processor extends Arithmetic = Arithmetic> {
  readonly functions: LoopFunction[] = [];
  readonly data: Uint8Array[] = [];
  private statements: Statement[] = [];
  private readonly routineResults = new Map<string, Type | undefined>();
  private readonly kernelNames = new Map<string, string>();

  constructor(readonly target: Processor) {}

  /** How many elements fill a vector register. */
  lanes(scalar: Scalar): number {
    return this.target.vectorBytes / (scalar === "f64" || scalar === "i64" ? 8 : 4);
  }

  emit(statement: Statement): void {
    this.statements.push(statement);
  }

  /** The statements that `write` emits, kept out of the current list. */
  collect(write: () => void): Statement[] {
    const outer = this.statements;
    const inner: Statement[] = [];
    this.statements = inner;
    try {
      write();
    } finally {
      this.statements = outer;
    }
    return inner;
  }

  /** A local that can be assigned. */
  variable(initial: Operand, name = "v"): Local {
    const value = e.size(initial);
    const local = newLocal(value.type, name);
    this.emit({ kind: "declare", local, value });
    return local;
  }

  /** Evaluates here and once. A constant or a local stands for itself: to keep a variable's old value, use `variable`. */
  let(operand: Operand, name = "t"): Expression {
    const value = e.size(operand);
    return value.kind === "constant" || value.kind === "local" ? value : this.variable(value, name);
  }

  set(local: Local, value: Operand): void {
    const { type } = local;
    const fitted = typeof value === "number" ? e.constant(type, value) : e.splat(value, type.lanes);
    invariant(fitted.type.scalar === type.scalar, `${local.name} is ${type.scalar}, not ${fitted.type.scalar}`);
    this.emit({ kind: "assign", local, value: fitted });
  }

  store(stored: Stored, pointer: Expression, index: Operand, value: Expression, count?: Operand): void {
    invariant(value.type.scalar === e.loadedAs(stored), `cannot store ${value.type.scalar} as ${stored}`);
    this.emit({ kind: "store", access: e.access(stored, pointer, index, value.type.lanes, count), value });
  }

  copy(to: Expression, from: Expression, bytes: Operand): void {
    this.emit({ kind: "copy", to, from, bytes: e.size(bytes) });
  }

  prefetch(address: Expression): void {
    this.emit({ kind: "prefetch", address });
  }

  /** On a constant condition, only the branch that is taken is written. */
  if(condition: Expression, whenTrue: () => void, whenFalse: () => void = () => {}): void {
    if (condition.kind === "constant") (condition.value ? whenTrue : whenFalse)();
    else this.emit({ kind: "if", condition, whenTrue: this.collect(whenTrue), whenFalse: this.collect(whenFalse) });
  }

  /** The counter has the type of `to`. A loop that is known to be empty is not written. */
  for(from: Operand, to: Operand, step: Operand, body: (counter: Local) => void, name = "i"): void {
    const end = this.let(to, "end");
    const typed = (operand: Operand) => (typeof operand === "number" ? e.constant(end.type, operand) : operand);
    if (e.known(e.less(typed(from), end)) === 0) return;
    const counter = newLocal(end.type, name);
    const bounds = { from: typed(from), to: end, step: this.let(typed(step), "step") };
    this.emit({ kind: "for", counter, ...bounds, body: this.collect(() => body(counter)) });
  }

  /** A loop over `0..count` that is worth unrolling. */
  unrolled(count: number, body: (counter: Local) => void, name = "i"): void {
    const counter = newLocal(e.sizeType, name);
    const bounds = { from: e.size(0), to: e.size(count), step: e.size(1) };
    this.emit({ kind: "for", counter, ...bounds, body: this.collect(() => body(counter)), isUnrolled: true });
  }

  loop(body: () => void): void {
    this.emit({ kind: "loop", body: this.collect(body) });
  }

  breakIf(condition: Expression): void {
    this.if(condition, () => this.emit({ kind: "break" }));
  }

  return(value?: Expression): void {
    this.emit({ kind: "return", value });
  }

  /** Gives the constant 0 where there is no result. */
  call(callee: string, operands: readonly Expression[], resultType?: Type): Expression {
    const result = resultType && newLocal(resultType, "result");
    this.emit({ kind: "call", callee, operands, result });
    return result ?? e.size(0);
  }

  service(service: Service, ...operands: readonly Expression[]): Expression {
    const type = serviceResults[service];
    const result = type && newLocal(type, service === "allocate" ? "block" : service);
    this.emit({ kind: "service", service, operands, result });
    return result ?? e.size(0);
  }

  /** Adds a function whose parameters have the given names and types. It returns what `write` does. */
  define<Name extends string>(
    name: string,
    role: LoopFunction["role"],
    types: Record<Name, Type>,
    write: Body<Name>,
  ): Type | undefined {
    const parameters = Object.entries<Type>(types).map(([hint, type]) => newLocal(type, hint));
    // The keys are those of `types`, which `fromEntries` cannot know.
    const byName = Object.fromEntries(parameters.map((local) => [local.name, local])) as Record<Name, Local>;
    let result: Type | undefined;
    const body = this.collect(() => {
      const value = write(byName);
      if (!value) return;
      this.return(value);
      result = value.type;
    });
    this.functions.push({ name, role, parameters, result, body });
    return result;
  }

  /**
   * Calls a routine, and writes it if this is its first use. `write` may use its parameters and nothing else from
   * outside, and whatever else it depends on must be spelled in the name.
   */
  routine<Name extends string>(
    name: string,
    operands: Record<Name, Operand>,
    write: Body<Name>,
    role: "routine" | "host" = "routine",
  ): Expression {
    const named = Object.entries<Operand>(operands).map(([hint, operand]) => [hint, e.size(operand)] as const);
    // Callers need not agree on an order.
    const values = named.sort(([a], [b]) => (a < b ? -1 : 1));
    if (!this.routineResults.has(name)) {
      // Entered first, so that a routine with no result may call itself.
      this.routineResults.set(name, undefined);
      // The keys are those of `operands`.
      const types = Object.fromEntries(values.map(([hint, { type }]) => [hint, type])) as Record<Name, Type>;
      this.routineResults.set(name, this.define(name, role, types, write));
    }
    const passed = values.map(([, value]) => value);
    return this.call(name, passed, this.routineResults.get(name));
  }

  /**
   * Launches `body` as a kernel. It may read any scalar local in scope, but not assign it. Kernels that come out the same
   * are emitted once.
   */
  parallel(hint: string, tasks: Operand, body: (task: Local, worker: Local) => void): void {
    const given = [newLocal(e.sizeType, "task"), newLocal(e.sizeType, "worker")];
    const statements = this.collect(() => body(given[0], given[1]));
    const { captured, key } = outline(statements, given);
    let kernel = this.kernelNames.get(key);
    if (kernel === undefined) {
      kernel = `${hint}_${this.kernelNames.size}`;
      this.kernelNames.set(key, kernel);
      this.functions.push({ name: kernel, role: "kernel", parameters: [...given, ...captured], body: statements });
    }
    this.emit({ kind: "launch", kernel, tasks: e.size(tasks), operands: captured });
  }

  constantData(bytes: Uint8Array): Expression {
    return { kind: "data", type: e.pointerType, index: this.data.push(bytes) - 1 };
  }
}
