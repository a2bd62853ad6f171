// Compiles hand-written loop IR and calls it on plain typed arrays, on any CPU back end.
import { nothing } from "../../src/abi/effect.ts";
import { handleSlots, headerBytes, slotBytes } from "../../src/abi/memory.ts";
import type { Elements } from "../../src/base/dtype.ts";
import { invariant } from "../../src/base/invariant.ts";
import { Code } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { Machine } from "../../src/runtime/marshal/machine.ts";
import { Storage } from "../../src/runtime/storage.ts";

export interface LoopBackend {
  readonly target: Target;
  load(module: LoopModule): Machine;
}

/** A procedure's arguments by position: an array arrives as a pointer, and a number as a size. */
export interface Given {
  pointer(position: number): Expression;
  size(position: number): Expression;
}

/** The body of a host function. It may return an `i32` status. */
export type Procedure = (code: Code<Target>, given: Given) => void;

/** Runs the procedure and gives its status. What it wrote to the arrays is in them afterwards. */
export type Call = (...operands: readonly (Elements | number)[]) => number;

const maxOperands = 16;

export const nowhere = { file: "test.qn", line: 1, column: 1, endLine: 1, endColumn: 1 };

/** Slot 0 of the frame says which procedure to run. */
export function moduleOf(target: Target, procedures: readonly Procedure[]): LoopModule {
  const code = new Code(target);
  const status = e.typeOf("i32");
  procedures.forEach((procedure, index) => {
    code.define(`procedure${index}`, "host", { frame: e.pointerType }, ({ frame }) => {
      const operand = (position: number, as: "pointer" | "size") =>
        code.let(e.convert(e.load("i64", frame, position + 1), as), "given");
      procedure(code, { pointer: (at) => operand(at, "pointer"), size: (at) => operand(at, "size") });
      return e.constant(status, 0);
    });
  });
  code.define("entry", "host", { frame: e.pointerType }, ({ frame }) => {
    procedures.forEach((_, index) => {
      const isChosen = e.equal(e.load("i64", frame, 0), index);
      code.if(isChosen, () => code.return(code.call(`procedure${index}`, [frame], status)));
    });
    return e.constant(status, 1);
  });
  const signature = { name: "test", place: nowhere, sizes: [], parameters: [], requirements: [], result: nothing };
  const manifest = { signature, effects: [], frameSlots: maxOperands + 1 };
  return { manifest, entry: "entry", functions: code.functions, data: code.data };
}

/** One module holds them all, since each compile takes a while. `effect` serves the service of that name. */
export function compileProcedures(
  backend: LoopBackend,
  procedures: readonly Procedure[],
  effect: (index: number) => number = () => 1,
): Call[] {
  const machine = backend.load(moduleOf(backend.target, procedures));
  const place = (array: Elements): number => {
    if (machine.lend) return machine.getInteger(machine.lend(Storage.of("u8", array)) + handleSlots.data * slotBytes);
    const address = machine.reserve(headerBytes + array.byteLength) + headerBytes;
    machine.write(address, array);
    return address;
  };
  return procedures.map((_, index) => (...operands) => {
    invariant(operands.length <= maxOperands, "too many operands");
    try {
      const slots = operands.map((operand) => (typeof operand === "number" ? operand : place(operand)));
      for (const [slot, value] of [index, ...slots].entries())
        machine.setInteger(machine.frame + slot * slotBytes, value);
      const status = machine.run(effect);
      for (const [position, operand] of operands.entries()) {
        if (typeof operand !== "number" && !machine.lend) machine.read(slots[position], operand);
      }
      return status;
    } finally {
      machine.release();
    }
  });
}
