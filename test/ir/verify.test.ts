import { expect, test } from "vitest";
import * as dims from "../../src/dims/dim.ts";
import { range } from "../../src/ir/builder.ts";
import type { Op, Value } from "../../src/ir/ops.ts";
import { printProgram } from "../../src/ir/print.ts";
import { verify } from "../../src/ir/verify.ts";
import { type Build, programOf, span, typed } from "../support/ir.ts";

const N = dims.variable("N");
const inputs = [typed("f32", N, 2), typed("f32", 2), typed("i32", 2)];

/** An op on the numbered inputs, whose result is declared to have the first one's type. */
const applied =
  (op: Op, ...numbers: number[]): Build =>
  (b, ...all) =>
    b.emit(
      op,
      numbers.map((k) => all[k]),
      [all[numbers[0]].type],
    );

test.each<[string, Build, RegExp]>([
  ["operands of two shapes", applied({ kind: "map", function: "add" }, 0, 1), /operands has the wrong type/],
  ["operands of two element types", applied({ kind: "map", function: "add" }, 1, 2), /operands has the wrong type/],
  ["a missing operand", applied({ kind: "map", function: "add" }, 0), /1 operands, not 2/],
  ["a float function of integers", applied({ kind: "map", function: "exp" }, 2), /outside the domain/],
  ["a wrong result type", applied({ kind: "permute", axes: [1, 0] }, 0), /results has the wrong type/],
  ["a repeated axis", applied({ kind: "permute", axes: [0, 0] }, 0), /not distinct/],
  ["a step of zero", (b, _, y) => b.slice(y, [range(0, 2, 0)]), /step is zero/],
  ["indices that are not i64", (b, x, _, ids) => b.gather(x, [ids]), /index tensors/],
  ["a product of unequal inner sizes", applied({ kind: "dot" }, 0, 0), /inner sizes differ/],
  ["a broadcast of a long axis", (b, _, y) => b.emit({ kind: "broadcast" }, [y], [typed("f32", N)]), /neither 1 nor/],
  [
    "a condition that is no bool",
    (b, x) =>
      b.if(
        x,
        () => [],
        () => [],
      ),
    /operands has the wrong type/,
  ],
  ["an unknown size", (b) => b.size(dims.variable("M")), /size M is not in scope/],
  ["a size that leaves its loop", (b) => b.tabulate(N, (i) => [b.iota([i])], "i"), /size i is not in scope/],
  ["a size that is bound twice", (b) => b.size(b.bindSize(b.size(1), "N")), /bound twice/],
  ["an unknown function", applied({ kind: "call", callee: "f", sizes: [] }, 0), /missing function f/],
  [
    "a value that leaves its block",
    (b, x) => {
      const inner: Value[] = [];
      b.for(0, N, [], () => inner.splice(0, 0, b.map("exp", x)));
      return b.map("negate", inner[0]);
    },
    /operand 0 is not in scope[\s\S]*>>> .* = negate/,
  ],
  [
    "a value that is defined twice",
    (b, x) => {
      b.append({ op: { kind: "coerce" }, operands: [x], results: [x], span });
      return x;
    },
    /defined twice/,
  ],
  [
    "a composite that captures",
    (b, x) => b.composite({ name: "softmax", axes: [0] }, [x], () => [x]),
    /captures a value/,
  ],
])("the verifier refuses %s", (_, build, message) => {
  expect(() => verify(programOf(["N"], inputs, build))).toThrow(message);
});

test("the printer tells apart sizes of one name", () => {
  const program = programOf(["N"], [typed("f32", N)], (b, x) =>
    b.for(0, N, [x], (i, [y]) => b.for(1, i, [y], (j, [z]) => [b.update(z, [range(j, 1)], b.slice(x, [range(i, 1)]))])),
  );
  verify(program);
  expect(printProgram(program)).toBe(`function main[N] { %0: f32[N] ->
  %1: f32[N] = for i in 0..N (%0) { %2: f32[N] ->
    %3: f32[N] = for i'2 in 1..i (%2) { %4: f32[N] ->
      %5: f32[1] = slice [i take 1] (%0)
      %6: f32[N] = update [i'2 take 1] (%4, %5)
      yield %6
    }
    yield %3
  }
  yield %1
}
`);
});
