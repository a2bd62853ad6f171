// Applies loop IR expressions to arrays, on any CPU back end, with one compile for many functions.
import type { Manifest } from "../../src/abi/manifest.ts";
import { arrayTypes, type Elements } from "../../src/base/dtype.ts";
import { Code } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { Machine } from "../../src/runtime/machine.ts";

export type Element = "i32" | "i64" | "f32" | "f64";

export interface Lanewise {
  readonly operands: readonly Element[];
  readonly result: Element;
  readonly lanes: number;
  readonly write: (code: Code, ...operands: Expression[]) => Expression;
}

const manifest: Manifest = {
  signature: {
    name: "test",
    place: { file: "test.qn", line: 1, column: 1, endLine: 1, endColumn: 2 },
    sizes: [],
    parameters: [],
    requirements: [],
    result: { kind: "tuple", items: [] },
  },
  effects: [],
  frameSlots: 16,
};

/** A module whose entry is what `write` writes. It returns 0 unless it returns sooner. */
export function moduleOf(target: Target, write: (code: Code, frame: Expression) => void): LoopModule {
  const code = new Code(target);
  code.define("test_entry", "host", { frame: e.pointerType }, ({ frame }) => {
    write(code, frame);
    return e.constant(e.typeOf("i32"), 0);
  });
  return { manifest, entry: "test_entry", functions: code.functions, data: code.data };
}

/** The frame holds the function's number, the length, the result's address, and then the operands'. */
export function compileLanewise(target: Target, load: (module: LoopModule) => Machine, functions: readonly Lanewise[]) {
  const machine = load(
    moduleOf(target, (code, frame) => {
      const slot = (at: number, as: "size" | "pointer") => code.let(e.convert(e.load("i64", frame, at), as));
      const [chosen, length] = [slot(0, "size"), slot(1, "size")];
      const [output, ...inputs] = [2, 3, 4, 5, 6].map((at) => slot(at, "pointer"));
      for (const [number, { operands, result, lanes, write }] of functions.entries()) {
        code.if(e.equal(chosen, number), () =>
          code.parallel(`function${number}`, 1, () =>
            code.for(0, length, lanes, (i) => {
              const count = code.let(e.min(lanes, e.subtract(length, i)));
              const values = operands.map((type, at) => code.let(e.load(type, inputs[at], i, lanes, count)));
              code.store(result, output, i, write(code, ...values), count);
            }),
          ),
        );
      }
    }),
  );
  return (chosen: Lanewise, ...operands: Elements[]): Elements => {
    const result = new arrayTypes[chosen.result](operands[0].length);
    const blocks = [result, ...operands].map((array) => {
      const address = machine.allocate(array.byteLength + 64) + 64;
      machine.write(address, array);
      return address;
    });
    for (const [at, value] of [functions.indexOf(chosen), result.length, ...blocks].entries()) {
      machine.setInteger(machine.frame + 8 * at, value);
    }
    machine.run(() => 1);
    machine.read(blocks[0], result);
    machine.release();
    return result;
  };
}
