// Tables of sizes in memory, through which a convolution's microkernels find their operands.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";

const stored = ({ target }: Code) => (target.pointerBytes === 8 ? "i64" : "i32");

export const offsetAt = (code: Code, table: Expression, index: Operand): Expression =>
  e.convert(e.load(stored(code), table, index), "size");

export const setOffset = (code: Code, table: Expression, index: Operand, value: Operand): void =>
  code.store(stored(code), table, index, e.convert(e.size(value), stored(code)));

/** The table without its first `count` entries. */
export const offsetsFrom = (code: Code, table: Expression, count: Operand): Expression =>
  e.elementAddress(stored(code), table, count);

export const offsetBytes = (code: Code, count: Operand): Expression => e.multiply(count, code.target.pointerBytes);
