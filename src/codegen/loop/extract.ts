// What a back end needs in order to move a host function's loop into a function of its own.
import { slotBytes } from "../../abi/memory.ts";
import type { Code } from "./code.ts";
import * as e from "./expression.ts";
import type { Expression, Local, Statement, Stored, Type } from "./ir.ts";
import { everyStatement, outline } from "./outline.ts";

export type Loop = Extract<Statement, { kind: "for" | "loop" }>;

export const isLoop = (statement: Statement): statement is Loop =>
  statement.kind === "for" || statement.kind === "loop";

/** As `outline`, and which of the captured locals the statements assign. */
export function localsOf(statements: readonly Statement[], given: readonly Local[] = []) {
  const { captured, key } = outline(statements, given);
  const inside = everyStatement(statements);
  const targets = new Set(inside.flatMap((statement) => (statement.kind === "assign" ? [statement.local] : [])));
  return { captured, key, assigned: captured.filter((local) => targets.has(local)) };
}

const storedAs = ({ scalar }: Type): Stored => (scalar === "f32" || scalar === "f64" ? scalar : "i64");

/** Leaves a scalar for the caller in one of the slots at `slots`. */
export function handBack(code: Code, slots: Expression, position: number, value: Expression): void {
  const stored = storedAs(value.type);
  code.store(stored, e.offset(slots, position * slotBytes), 0, e.convert(value, e.loadedAs(stored)));
}

export function handedBack(slots: Expression, position: number, type: Type): Expression {
  const value = e.load(storedAs(type), e.offset(slots, position * slotBytes), 0);
  return type.scalar === "bool" ? e.notEqual(value, 0) : e.convert(value, type.scalar);
}
