// Prints a GPU kernel of the loop IR as WGSL.
import { invariant, present } from "../../../base/invariant.ts";
import { known, loadedAs, storedBytes } from "../../../codegen/loop/expression.ts";
import type { Access, Expression, GpuKernel, Local, LoopFunction, Statement, Type } from "../../../codegen/loop/ir.ts";
import { accessor, fromWords, givenWord, type Shader, typeName, type ValueType } from "../shader.ts";
import { definitionsFor } from "./library.ts";
import { constantText, operatorText } from "./operators.ts";

/** WGSL's compilers refuse an expression that is nested much more deeply. */
const mostDepth = 24;

function valueType({ scalar }: Type): ValueType {
  invariant(scalar !== "pointer", "a pointer stands outside an access");
  return scalar;
}

const typeText = (type: Type): string => typeName(valueType(type), type.lanes);

function assignedIn(statements: readonly Statement[]): Local[] {
  return statements.flatMap((statement) => {
    if (statement.kind === "assign") return statement.local;
    if (statement.kind === "if") return assignedIn([...statement.whenTrue, ...statement.whenFalse]);
    return "body" in statement ? assignedIn(statement.body) : [];
  });
}

class KernelPrinter {
  private readonly lines: string[] = [];
  private indent = "";
  private readonly names = new Map<Local | string, string>();
  private nameCount = 0;
  private readonly assigned: ReadonlySet<Local>;
  private readonly uses: readonly Record<"load" | "store", Set<number>>[];

  constructor(private readonly kernel: GpuKernel) {
    this.assigned = new Set([kernel, ...kernel.routines].flatMap(({ body }) => assignedIn(body)));
    this.uses = kernel.buffers.map(() => ({ load: new Set(), store: new Set() }));
  }

  /** No reserved word, and no name of the library's, ends in `_` and a number. */
  private fresh(hint: string): string {
    return `${hint.replace(/^_+/, "") || "t"}_${this.nameCount++}`;
  }

  /** Of a local, or of a routine. */
  private name(named: Local | string): string {
    const name = this.names.get(named) ?? this.fresh(typeof named === "string" ? named : named.name);
    this.names.set(named, name);
    return name;
  }

  private line(text: string): void {
    this.lines.push(this.indent + text);
  }

  private nested(opening: string, write: () => void, closing = "}"): void {
    if (opening) this.line(`${opening} {`);
    this.indent += "  ";
    write();
    this.indent = this.indent.slice(2);
    this.line(closing);
  }

  private declare(local: Local, value: string): void {
    this.line(`${this.assigned.has(local) ? "var" : "let"} ${this.name(local)} = ${value};`);
  }

  /** Expressions have no effects, so a part of one can be evaluated just before its statement. */
  private temporary(value: string): string {
    const name = this.fresh("t");
    this.line(`let ${name} = ${value};`);
    return name;
  }

  /** The function that reaches the access's buffer, unless it is of a shared array. */
  private accessorOf(action: "load" | "store", { pointer }: Access, lanes: number): string | undefined {
    const buffer = this.kernel.buffers.findIndex((each) => each.pointer === pointer);
    if (buffer < 0) return undefined;
    this.uses[buffer][action].add(lanes);
    return accessor(action, buffer, lanes);
  }

  private sharedElements({ pointer }: Access, index: string, lanes: number): string[] {
    const array = this.kernel.shared.find((each) => each.pointer === pointer);
    const name = this.name(present(array, "the array of an access").pointer);
    if (lanes === 1) return [`${name}[${index}]`];
    const first = this.temporary(index);
    return Array.from({ length: lanes }, (_, lane) => `${name}[${first} + ${lane}]`);
  }

  private text(expression: Expression, depth = 0): string {
    const { type } = expression;
    const vector = (lanes: readonly string[]) => (type.lanes > 1 ? `${typeText(type)}(${lanes.join(", ")})` : lanes[0]);
    if (expression.kind === "local") return present(this.names.get(expression), `the local ${expression.name}`);
    if (expression.kind === "constant") {
      return vector(Array(type.lanes).fill(constantText(valueType(type), expression.value)));
    }
    if (depth > mostDepth) return this.temporary(this.text(expression));
    const part = (operand: Expression) => this.text(operand, depth + 1);
    invariant(expression.kind !== "data", "a GPU kernel has no constant data");
    if (expression.kind === "load") {
      const [load, index] = [this.accessorOf("load", expression.access, type.lanes), part(expression.access.index)];
      return load ? `${load}(${index})` : vector(this.sharedElements(expression.access, index, type.lanes));
    }
    if (expression.kind === "shuffle") {
      const { lanes } = expression.operands[0].type;
      const picked = (pick: number) => `${part(expression.operands[pick < lanes ? 0 : 1])}[${pick % lanes}]`;
      return vector(expression.picks.map(picked));
    }
    const { operator, operands } = expression;
    if (operator === "build") return vector(operands.map(part));
    invariant(type.lanes === 1, `a GPU kernel cannot ${operator} vectors`);
    // It is an error for WGSL's compiler to meet an overflow or a division by 0, and it does not look through a `let`.
    const wouldFold = operands.every(({ kind }) => kind === "constant");
    const divides = operator === "divide" || operator === "remainder";
    const texts = operands.map((operand, position) =>
      (wouldFold && position === 0) || (divides && known(operand) === 0)
        ? this.temporary(part(operand))
        : part(operand),
    );
    return operatorText(operator, valueType(operands[0].type), valueType(type), texts);
  }

  private store(access: Access, value: Expression): void {
    const { lanes } = value.type;
    const [store, index, text] = [this.accessorOf("store", access, lanes), this.text(access.index), this.text(value)];
    if (store) {
      this.line(`${store}(${index}, ${text});`);
      return;
    }
    const whole = lanes > 1 ? this.temporary(text) : text;
    for (const [lane, element] of this.sharedElements(access, index, lanes).entries()) {
      this.line(`${element} = ${whole}${lanes > 1 ? `[${lane}]` : ""};`);
    }
  }

  private statement(statement: Statement): void {
    switch (statement.kind) {
      case "declare":
        this.declare(statement.local, this.text(statement.value));
        break;
      case "assign":
        this.line(`${this.name(statement.local)} = ${this.text(statement.value)};`);
        break;
      case "store":
        this.store(statement.access, statement.value);
        break;
      case "if": {
        const { condition, whenTrue, whenFalse } = statement;
        this.nested(`if (${this.text(condition)})`, () => this.body(whenTrue), whenFalse.length > 0 ? "} else {" : "}");
        if (whenFalse.length > 0) this.nested("", () => this.body(whenFalse));
        break;
      }
      case "for": {
        const { counter, body } = statement;
        const [from, to, step] = [statement.from, statement.to, statement.step].map((bound) => this.text(bound));
        const [name, type] = [this.name(counter), valueType(counter.type)];
        const goesOn = operatorText("less", type, "bool", [name, to]);
        const next = operatorText("add", type, type, [name, step]);
        this.nested(`for (var ${name} = ${from}; ${goesOn}; ${name} = ${next})`, () => this.body(body));
        break;
      }
      case "loop":
        this.nested("loop", () => this.body(statement.body));
        break;
      case "break":
        this.line("break;");
        break;
      case "return":
        this.line(statement.value ? `return ${this.text(statement.value)};` : "return;");
        break;
      case "call": {
        const call = `${this.name(statement.callee)}(${statement.operands.map((x) => this.text(x)).join(", ")})`;
        if (statement.result) this.declare(statement.result, call);
        else this.line(`${call};`);
        break;
      }
      case "barrier":
        this.line("workgroupBarrier();");
        break;
      default:
        invariant(false, `WGSL has no ${statement.kind}`);
    }
  }

  private body(statements: readonly Statement[]): void {
    for (const statement of statements) this.statement(statement);
  }

  private routine({ name, parameters, result, body }: LoopFunction): void {
    const passed = parameters.map((local) => (this.assigned.has(local) ? this.fresh(local.name) : this.name(local)));
    const list = parameters.map(({ type }, position) => `${passed[position]}: ${typeText(type)}`).join(", ");
    this.nested(`fn ${this.name(name)}(${list})${result ? ` -> ${typeText(result)}` : ""}`, () => {
      for (const [position, local] of parameters.entries()) {
        if (this.assigned.has(local)) this.declare(local, passed[position]);
      }
      this.body(body);
    });
    this.line("");
  }

  private main(): void {
    const { threads, thread, block, scalars, body } = this.kernel;
    const place = "@builtin(workgroup_id) place: vec3u, @builtin(num_workgroups) grid: vec3u";
    this.line(`@compute @workgroup_size(${threads})`);
    this.nested(`fn main(@builtin(local_invocation_index) thread: u32, ${place})`, () => {
      this.declare(thread, "i32(thread)");
      // A grid that is too long for one axis is folded over two, and may then have blocks to spare.
      this.declare(block, "i32(place.y * grid.x + place.x)");
      this.nested(`if (${this.name(block)} >= given.blocks)`, () => this.line("return;"));
      for (const [position, local] of scalars.entries()) {
        this.declare(
          local,
          fromWords(valueType(local.type), (word) => givenWord(2 * position + word)),
        );
      }
      this.body(body);
    });
  }

  shader(): Shader {
    const { name, threads, buffers, scalars, shared, routines } = this.kernel;
    for (const { pointer, stored, length } of shared) {
      this.line(`var<workgroup> ${this.name(pointer)}: array<${typeName(loadedAs(stored))}, ${length}>;\n`);
    }
    for (const routine of routines) this.routine(routine);
    this.main();
    const own = this.lines.join("\n");
    return {
      name,
      threads,
      sharedBytes: shared.reduce(
        (sum, { stored, length }) => sum + 16 * Math.ceil((storedBytes[stored] * length) / 16),
        0,
      ),
      buffers: buffers.map(({ stored }, at) => ({
        stored,
        loads: [...this.uses[at].load],
        stores: [...this.uses[at].store],
      })),
      scalars: scalars.map(({ type }) => valueType(type)),
      source: [own, ...definitionsFor(own)].join("\n\n"),
    };
  }
}

export const printKernel = (kernel: GpuKernel): Shader => new KernelPrinter(kernel).shader();
