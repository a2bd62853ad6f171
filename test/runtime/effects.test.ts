import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Action, nothing } from "../../src/abi/effect.ts";
import type { Layout } from "../../src/abi/layout.ts";
import type { DType } from "../../src/base/dtype.ts";
import { elementsFrom } from "../../src/data/elements.ts";
import { nodeEffectHost } from "../../src/driver/node/effects.ts";
import { Effects } from "../../src/runtime/effects.ts";
import { showTensor } from "../../src/runtime/format.ts";
import { type Leaf, scalar } from "../../src/runtime/value.ts";

const place = { file: "a.qn", line: 3, column: 1, endLine: 3, endColumn: 5 };
const text: Layout = { kind: "text" };
const integer: Layout = { kind: "tensor", dtype: "i64", shape: [] };

function session(width?: number) {
  const state = { out: "", error: "", time: 0 };
  const effects = new Effects({
    ...nodeEffectHost,
    stdout: (piece) => (state.out += piece),
    stderr: (piece) => (state.error += piece),
    terminalWidth: () => width,
    now: () => state.time,
  });
  const perform = (action: Action, operands: Layout[], leaves: Leaf[]) =>
    effects.perform({ action, operands, result: nothing, place }, [], leaves);
  const report = (done: number, total: number) =>
    perform({ kind: "progress" }, [integer, integer, text], [scalar("i64", done), scalar("i64", total), "loss 1"]);
  return { state, perform, report };
}

describe("shows", () => {
  // The digits are those of NumPy's `repr` and of Python's `%f`.
  test.each<[DType, number, number | undefined, string]>([
    ["f32", 0.1, undefined, "0.1"],
    ["f32", 1 / 3, undefined, "0.33333334"],
    ["f32", 16777216, undefined, "16777216"],
    ["f32", 1e-45, undefined, "1e-45"],
    ["f32", 3.4028235e38, undefined, "3.4028235e+38"],
    ["f64", 0.1 + 0.2, undefined, "0.30000000000000004"],
    ["f16", 0.1, undefined, "0.1"],
    ["f32", -0, undefined, "-0"],
    ["f32", -Infinity, 2, "-inf"],
    ["f32", Number.NaN, undefined, "nan"],
    ["bool", 1, undefined, "true"],
    ["f32", 0.1, 6, "0.100000"],
    ["f64", 0.125, 2, "0.12"],
    ["f64", 0.375, 2, "0.38"],
    ["f64", 2.5, 0, "2"],
    ["f64", -1e22, 1, "-10000000000000000000000.0"],
    ["i32", -7, 1, "-7.0"],
  ])("%s %d at precision %s as %s", (dtype, value, precision, expected) => {
    expect(showTensor(scalar(dtype, value), precision)).toBe(expected);
  });

  test("every f32 so that it reads back", () => {
    const readsBack = (value: number) => Object.is(Math.fround(Number(showTensor(scalar("f32", value)))), value);
    fc.assert(fc.property(fc.float({ noNaN: true, noDefaultInfinity: true }), readsBack), { numRuns: 2000, seed: 1 });
  });

  test("brackets, and no middle above 1,000 elements", () => {
    const counting = (...shape: number[]) =>
      showTensor({ dtype: "i32", shape, data: elementsFrom("i32", [...Array(shape.reduce((a, b) => a * b)).keys()]) });
    expect(counting(2, 2)).toBe("[[0, 1], [2, 3]]");
    expect(counting(2, 0)).toBe("[[], []]");
    expect(counting(1000)).not.toContain("...");
    expect(counting(2, 501)).toBe("[[0, 1, 2, ..., 498, 499, 500], [501, 502, 503, ..., 999, 1000, 1001]]");
    expect(counting(1e9, 0)).toBe("[[], [], [], ..., [], [], []]");
  });
});

test("writes values that span several leaves", () => {
  const { state, perform } = session();
  const pair: Layout = { kind: "tuple", items: [integer, text] };
  const leaves = [[scalar("i64", 1), scalar("i64", 2)], ["a", "b"], "end"];
  perform({ kind: "write", pieces: [{}, " ", {}, "\n"] }, [{ kind: "array", element: pair }, text], leaves);
  expect(state.out).toBe('[(1, "a"), (2, "b")] end\n');
});

test("fails at the effect's place", () => {
  const fail = () => session().perform({ kind: "fail", pieces: ["index ", {}] }, [integer], [scalar("i64", 5)]);
  expect(fail).toThrow(expect.objectContaining({ message: "index 5", place }));
});

test("turns text into bytes and back", () => {
  const { perform } = session();
  const [length, bytes] = perform({ kind: "encode" }, [text], ["\ufeffé"]);
  expect(length).toEqual(scalar("i64", 5));
  expect(perform({ kind: "decode" }, [integer], [bytes])).toEqual(["\ufeffé"]);
});

describe("progress", () => {
  test("is a line now and then when there is no terminal", () => {
    const { state, report } = session();
    for (let done = 0; done <= 12; done++, state.time++) report(done, 12);
    report(12, 12);
    expect(state.error).toBe(
      "41%  5/12  0:07 left  loss 1\n83%  10/12  0:02 left  loss 1\n100%  12/12  in 0:12  loss 1\n",
    );
  });

  test("is a bar that fits the terminal and makes way for output", () => {
    const { state, perform, report } = session(30);
    report(1, 2);
    report(1, 2);
    perform({ kind: "write", pieces: ["hello\n"] }, [], []);
    expect(state.error).toBe(`\r\x1b[K${"█".repeat(12)}${"░".repeat(12)}  50%\r\x1b[K`);
  });
});
