// Advice is given where it is right, and following it mends the program.
import { expect, test } from "vitest";
import { checkFiles, codesOf } from "./checking.ts";

async function helpFor(source: string): Promise<string> {
  const { diagnostics } = await checkFiles({ "main.qn": source });
  expect(diagnostics).toHaveLength(1);
  return diagnostics.flatMap(({ notes = [] }) => notes.filter((note) => note.startsWith("help"))).join("\n");
}

/** Each program has a gap, `$`, with what is wrong there, the advice, and what follows the advice. */
const mended: [program: string, wrong: string, advice: string, right: string][] = [
  ["let y = conv2d(zeros([1, 1, 3, 1]), zeros([1, 1, 4, 4]), padding=$);", "0", "`padding=2`", "2"],
  ["let y = max_pool2d(zeros([1, 1, 2, 2]), 5, padding=$);", "1", "`padding=2`", "2"],
  [
    "fn f<N>(x: f32[N]) -> f32 where N >= 100000 = sum(x)\nlet y = f(zeros([$]));",
    "3",
    "raise `N` to 100000",
    "100000",
  ],
  ["fn f<N>(x: f32[N]) -> f32 where N % 8 == 0, N > 8 = sum(x)\nlet y = f(zeros([$]));", "9", "raise `N` to 16", "16"],
  ["let y = top_k(zeros([2, 5]), $);", "7", "lower `K` to 5, or raise `C` to 7", "5"],
  ["fn f<T>(x: f32[2, T + 2]) -> f32[2, T] = x$", "", "`[.., ..-2]`", "[.., ..-2]"],
  ["fn f<G, K>(a: f32[3, G * K], b: f32[3, K]) -> f32[3, G * K] = $ + a", "b", "repeat(…, G, 1)", "repeat(b, G, 1)"],
  ["fn f<B>(x: f32[B, 6, 4]) -> f32 = sum(x.reshape([B, $, 4]))", "5", "[B, 6, 4]", "6"],
  ["fn f<N>(x: f32[N, N], i: $) -> f32 = x[i, i] * x[i, i]", "Nat", "where i < N", "index<N>"],
  ["fn f<B>(x: f32[B, 3]) -> index<3>[B] = $", "x", "argmax(", "argmax(x, axis=-1, keepdims=false)"],
];

test.each(mended)("%s", async (program, wrong, advice, right) => {
  expect(await helpFor(program.replace("$", wrong))).toContain(advice);
  expect(await codesOf(program.replace("$", right))).toEqual([]);
});

test.each([
  "let y = zeros([8, 2]) + zeros([3, 2]);",
  "let y = broadcast_to(zeros([8, 2]), [2, 2]);",
  "let y = zeros([7]).reshape([2, 3]);",
  "fn f(x: f32[100]) -> f32[10] = x",
  "fn f<B>(x: f32[B, 4]) -> index<3>[B] = x",
])("no advice for %s", async (program) => {
  expect(await helpFor(program)).toBe("");
});
