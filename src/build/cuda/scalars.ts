// The scalar computations of a device program as C functions, by way of the loop IR.
import type { ScalarLine } from "../../abi/device-program.ts";
import { CallGraph } from "../../backends/native/print/call-graph.ts";
import { type Dialect, FilePrinter } from "../../backends/native/print/index.ts";
import { Prelude } from "../../backends/native/print/prelude.ts";
import type { DType } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import { Code } from "../../codegen/loop/code.ts";
import * as e from "../../codegen/loop/expression.ts";
import type { Expression } from "../../codegen/loop/ir.ts";
import { applyFunction, convertElement, scalarOf } from "../../codegen/schedule/elements.ts";
import type { Target } from "../../codegen/target.ts";
import { isElementwise } from "../../ir/elementwise.ts";

/** A line whose value comes from outside, as a register holds it. */
export type Input = Extract<ScalarLine, { kind: "register" | "size" }>;

const isInput = (line: ScalarLine): line is Input => line.kind === "register" || line.kind === "size";

function fromRegister(dtype: DType, bits: Expression): Expression {
  if (dtype === "bool") return e.notEqual(bits, 0);
  if (dtype === "f32") return e.reinterpret(e.convert(bits, "i32"), "f32");
  return dtype === "f64" ? e.reinterpret(bits, "f64") : e.convert(bits, scalarOf(dtype));
}

function toRegister(dtype: DType, value: Expression): Expression {
  if (dtype === "f64") return e.reinterpret(value, "i64");
  return e.convert(dtype === "f32" ? e.reinterpret(value, "i32") : value, "i64");
}

const dialect: Dialect = {
  symbol: ({ name }) => `host_${name}`,
  data: (index) => `host_data${index}`,
  spellsOutWrapping: true,
};

export class Scalars {
  private readonly code: Code;
  private readonly names = new Map<string, string>();

  constructor(private readonly target: Target) {
    this.code = new Code(target);
  }

  /** A call, whose operands `write` gives. Computations that differ only in those share a function. */
  call(lines: readonly ScalarLine[], write: (input: Input) => string): string {
    const key = JSON.stringify(lines.map((line) => (isInput(line) ? [line.kind, line.dtype] : line)));
    const name = this.names.get(key) ?? this.define(`scalar${this.names.size}`, lines);
    this.names.set(key, name);
    return `host_${name}(${lines.filter(isInput).map(write).join(", ")})`;
  }

  print(): string[] {
    const { functions, data } = this.code;
    if (functions.length === 0) return [];
    invariant(data.length === 0, "scalar arithmetic needs no tables");
    const graph = new CallGraph({ entry: functions[0].name, functions, data });
    const prelude = new Prelude("host_");
    const printed = new FilePrinter(graph, this.target, new Set(functions), () => false, prelude, dialect).functions();
    return [...prelude.sections(), ...printed].filter(Boolean);
  }

  private define(name: string, lines: readonly ScalarLine[]): string {
    const { code } = this;
    const types = Object.fromEntries(
      lines.flatMap((line, at) => (isInput(line) ? [[`input${at}`, e.typeOf("i64")]] : [])),
    );
    code.define(name, "routine", types, (inputs) => {
      const values: Expression[] = [];
      const lowered = (line: ScalarLine, input: Expression): Expression => {
        const { dtype } = line;
        switch (line.kind) {
          case "literal":
            return e.constant(e.typeOf(scalarOf(dtype)), dtype === "i64" ? BigInt(line.value) : Number(line.value));
          case "register":
            return fromRegister(dtype, input);
          case "size":
            return convertElement(code, input, "i64", dtype);
          case "map": {
            invariant(isElementwise(line.function), `there is no function ${line.function}`);
            const operands = line.operands.map((operand) => values[operand]);
            return applyFunction(code, line.function, dtype, operands);
          }
          case "convert":
            return convertElement(code, values[line.operand], lines[line.operand].dtype, dtype);
        }
      };
      for (const [at, line] of lines.entries()) values.push(code.let(lowered(line, inputs[`input${at}`]), "line"));
      return toRegister(lines[lines.length - 1].dtype, values[lines.length - 1]);
    });
    return name;
  }
}
