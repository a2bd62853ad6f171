// Each limit is stated, and passing it is refused within caps on time and memory.
import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { limits } from "../../src/base/limits.ts";
import { supervise } from "../fuzz/supervise.ts";
import { hasCompiler } from "../support/native.ts";
import { runSource } from "../support/programs.ts";
import { excesses } from "./excesses.ts";

test("the manual's tables give every limit, in order", () => {
  const rows = readFileSync("docs/limits.md", "utf8").matchAll(/\| ([\d,]+)( MiB)? \|$/gm);
  const stated = Array.from(rows, ([, digits, unit]) => Number(digits.replaceAll(",", "")) * (unit ? 2 ** 20 : 1));
  expect(stated).toEqual(Object.values(limits));
});

test("each excess is refused, quickly and in little memory", { timeout: 1_800_000 }, async () => {
  const campaign = { entry: "test/limits/capped.ts", task: "", seconds: 1800, patience: 300 };
  const { accepted, finds } = await supervise({ ...campaign, first: 0, end: excesses.length });
  expect(finds.map(({ seed, report }) => `${excesses[seed][0]}: ${report}`)).toEqual([]);
  expect(accepted).toBe(excesses.length);
});

test("a derivative passes through a long chain of functions", async () => {
  const chain = Array.from({ length: 60 }, (_, k) => `fn f${k + 1}(x: f32) -> f32 = f${k}(x) + x`);
  const text = `fn f0(x: f32) -> f32 = x\n${chain.join("\n")}\nprint(grad(f60)(1.0));`;
  expect(await runSource({ path: "chain.qn", text }, { backend: "interp" })).toEqual({ printed: "61\n", status: 0 });
});

test("only the first hundred errors are worth a search of all names", async () => {
  const text = `let mission = 1;\n${"print(missin);\n".repeat(150)}`;
  const { stopped = "" } = await runSource({ path: "many.qn", text }, { backend: "interp" });
  expect([stopped.match(/E1101/g)?.length, stopped.match(/did you mean/g)?.length]).toEqual([150, 100]);
});

test.skipIf(!hasCompiler("clang"))("as many early exits as are allowed pass a C compiler (needs Clang)", async () => {
  const exits = Array.from({ length: limits.earlyExits }, (_, k) => `if x < ${k} { return x * ${k}; }`);
  const text = `fn f(x: i32) -> i32 {\n${exits.join("\n")}\nx }\nfor x in [2, 200, 300] { print(f(x)); }`;
  vi.stubEnv("CC", "clang -O0");
  const outcome = await runSource({ path: "exits.qn", text }, { backend: "native" });
  expect(outcome).toEqual({ printed: "6\n40200\n300\n", status: 0 });
});
