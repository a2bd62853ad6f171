// What C and CUDA C++ write alike: brackets, numbers, names, declarations and control flow.
import { present } from "../../../base/invariant.ts";
import type { Expression, Local, Statement, Type } from "../../../codegen/loop/ir.ts";

/** C text, and whether it needs brackets to be an operand. */
export interface Printed {
  readonly text: string;
  readonly isLoose: boolean;
}

export const tight = (text: string): Printed => ({ text, isLoose: false });
export const loose = (text: string): Printed => ({ text, isLoose: true });
export const bracketed = ({ text, isLoose }: Printed): string => (isLoose ? `(${text})` : text);
export const cast = (type: string, operand: Printed): Printed => tight(`(${type})${bracketed(operand)}`);
export const call = (callee: string, ...operands: readonly Printed[]): Printed =>
  tight(`${callee}(${operands.map(({ text }) => text).join(", ")})`);
export const infix =
  (symbol: string) =>
  ([a, b]: readonly Printed[]): Printed =>
    loose(`${bracketed(a)} ${symbol} ${bracketed(b)}`);

export function finiteLiteral(value: number, suffix: "f" | ""): string {
  if (value < 0 || Object.is(value, -0)) return `-${finiteLiteral(-value, suffix)}`;
  // Nine digits tell any two `f32` apart, but six are easier to read where they are enough.
  const short = Number(value.toPrecision(6));
  const digits = `${suffix ? (Math.fround(short) === value ? short : Number(value.toPrecision(9))) : value}`;
  return `${digits}${/[.e]/.test(digits) ? "" : ".0"}${suffix}`;
}

export interface ExpressionPrinter {
  type(type: Type): string;
  text(expression: Expression): string;
  /** The text in a form that any operator can be applied to. */
  operand(expression: Expression): string;
}

/** The statements that each dialect prints its own way. */
export type OwnStatement = Exclude<
  Statement,
  { kind: "declare" | "assign" | "if" | "for" | "loop" | "break" | "return" }
>;

export abstract class StatementPrinter {
  protected abstract readonly expressions: ExpressionPrinter;
  /** The locals of the function that is being printed. */
  protected readonly names = new Map<Local, string>();
  /** The line that asks for the next loop to be unrolled. */
  protected readonly unrolling: readonly string[] = [];

  protected abstract statement(statement: OwnStatement): string;

  protected nameOf(local: Local): string {
    return present(this.names.get(local), `declaration of ${local.name}`);
  }

  /** Every local ends in its own number, so none can be a keyword or hide another. */
  protected name(local: Local): string {
    const stem = local.name.replace(/\W/g, "_").replace(/^(quoin_|_+)/, "v");
    if (!this.names.has(local)) this.names.set(local, `${stem}_${this.names.size}`);
    return this.nameOf(local);
  }

  protected declare(local: Local): string {
    return `${this.expressions.type(local.type)} ${this.name(local)}`;
  }

  protected yielding(result: Local | undefined, value: string): string {
    return result ? `${this.declare(result)} = ${value};` : `${value};`;
  }

  protected block(statements: readonly Statement[]): string[] {
    return statements.flatMap((statement) => this.lines(statement)).map((line) => `  ${line}`);
  }

  protected lines(statement: Statement): string | string[] {
    const { expressions } = this;
    switch (statement.kind) {
      case "declare":
        return this.yielding(statement.local, expressions.text(statement.value));
      case "assign":
        return `${this.nameOf(statement.local)} = ${expressions.text(statement.value)};`;
      case "if": {
        const { condition, whenTrue, whenFalse } = statement;
        const taken = [`if (${expressions.text(condition)}) {`, ...this.block(whenTrue)];
        return whenFalse.length > 0 ? [...taken, "} else {", ...this.block(whenFalse), "}"] : [...taken, "}"];
      }
      case "for": {
        const start = `${this.declare(statement.counter)} = ${expressions.text(statement.from)}`;
        const counter = this.nameOf(statement.counter);
        const test = `${counter} < ${expressions.operand(statement.to)}`;
        const head = `for (${start}; ${test}; ${counter} += ${expressions.text(statement.step)}) {`;
        return [...(statement.isUnrolled ? this.unrolling : []), head, ...this.block(statement.body), "}"];
      }
      case "loop":
        return ["for (;;) {", ...this.block(statement.body), "}"];
      case "break":
        return "break;";
      case "return":
        return statement.value ? `return ${expressions.text(statement.value)};` : "return;";
      default:
        return this.statement(statement);
    }
  }
}
