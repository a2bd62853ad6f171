// Random numbers are judged by their distributions, with Pearson's test, and must be the same on every back end.
import { describe, expect, test } from "vitest";
import { compile, type Tensor } from "../../src/index.ts";
import { requireBackend } from "../support/programs.ts";

const draws = 120_000;
const even = (count: number) => Array<number>(count).fill(1 / count);
const sum = (numbers: readonly number[]) => numbers.reduce((a, b) => a + b, 0);

/** Of the normal distribution between two points, by the midpoint rule. */
function normalShare(from: number, to: number): number {
  const step = (to - from) / 2000;
  const heights = Array.from({ length: 2000 }, (_, k) => Math.exp(-((from + (k + 0.5) * step) ** 2) / 2));
  return (sum(heights) * step) / Math.sqrt(2 * Math.PI);
}

const normalShares = Array.from({ length: 30 }, (_, k) =>
  normalShare(k === 0 ? -10 : (k - 15) / 4, k === 29 ? 10 : (k - 14) / 4),
);

const isOrderOfThree = (code: number) => new Set([Math.floor(code / 9), Math.floor(code / 3) % 3, code % 3]).size === 3;
const pair = (a: string, b: string) => `floor(${a} * 8.0) * 8.0 + floor(${b} * 8.0)`;

/** Each expression gives `N` whole numbers from the key `k`, which must be `i` with the probability at `i`. */
const distributions: readonly (readonly [expression: string, probabilities: readonly number[]])[] = [
  ["floor(uniform(k, [N]) * 50.0)", even(50)],
  ["floor(uniform(k, [N], low=-3.0, high=5.0) + 3.0)", even(8)],
  ["clamp(floor(normal(k, [N]) * 4.0) + 15.0, 0.0, 29.0)", normalShares],
  ["randint(k, [N], 7)", even(7)],
  ["randint(k, [N], 3000000000000) / 1000000000000", even(3)],
  ["categorical(k, broadcast_to(log([0.1, 0.0, 0.6, 0.3]) + 50.0, [N, 4]))", [0.1, 0, 0.6, 0.3]],
  ["categorical(k, broadcast_to(log([0.001, 0.999] as f64), [N, 2]))", [0.001, 0.999]],
  ["categorical(k, full([N, 3], 1e10))", even(3)],
  ["uniform(k, [N], 8388608.0, 8388609.0) - 8388608.0 + (randint(fold_in(k, 1), [N], 2) as f32)", even(2)],
  ["round(dropout(k, full([N], 1.5), 0.25))", [0.25, 0, 0.75]],
  ["round(grad(|x| sum(dropout(k, x, 0.5)))(ones([N])) + dropout(k, ones([N]), 0.5))", [0.5, 0, 0, 0, 0.5]],
  [
    "tabulate(N, |i| sum((permutation(fold_in(k, i), 3) as Int) * [9, 3, 1]))",
    Array.from({ length: 27 }, (_, code) => Number(isOrderOfThree(code)) / 6),
  ],
  // Pairs of numbers that must be independent.
  [pair("uniform(k, [N + 1])[1..]", "uniform(k, [N + 1])[..N]"), even(64)],
  [pair("uniform(split_key(k).0, [N])", "uniform(split_key(k).1, [N])"), even(64)],
  [pair("uniform(k, [N])", "uniform(split_key(k).0, [N])"), even(64)],
  [pair("uniform(k, [N])", "uniform(fold_in(k, 0), [N])"), even(64)],
  [`tabulate(N, |i| ${pair("uniform(key(2 * i), [])", "uniform(key(2 * i + 1), [])")})`, even(64)],
];

const source = `fn draw(N: Nat) -> (Int[${distributions.length}, N], f32[3, N]) {
  let k = key(2024);
  (stack([${distributions.map(([expression]) => `(${expression}) as Int`)}]), stack([uniform(k, [N]), uniform(k, [N], -0.3, 0.9), normal(k, [N])]))
}`;

async function draw(count: number, backend: "interp" | "wasm" | "native", threads: number) {
  const { functions } = await compile<{ draw(count: number): [Tensor, Tensor] }>(source, { backend, threads });
  return functions.draw(count).map((numbers) => numbers.toVector());
}

describe.for(["wasm", "native"] as const)("on %s", (backend) => {
  test("each function has its distribution", async (context) => {
    requireBackend(backend, context);
    const [all] = await draw(draws, backend, 2);
    for (const [row, [expression, probabilities]] of distributions.entries()) {
      const counts = probabilities.map(() => 0);
      for (const value of all.slice(row * draws, (row + 1) * draws)) counts[value]++;
      const possible = probabilities.flatMap((share, k) => (share > 0 ? [[counts[k], share * draws]] : []));
      expect(sum(possible.map(([found]) => found)), expression).toBe(draws);
      // Wilson and Hilferty's form of the value that chance exceeds once in 30,000 times.
      const freedom = possible.length - 1;
      const limit = freedom * (1 - 2 / (9 * freedom) + 4 * Math.sqrt(2 / (9 * freedom))) ** 3;
      expect(sum(possible.map(([found, wanted]) => (found - wanted) ** 2 / wanted)), expression).toBeLessThan(limit);
    }
  });

  test("the numbers are the interpreter's, and do not depend on the threads", async (context) => {
    requireBackend(backend, context);
    expect(await draw(67, backend, 1)).toEqual(await draw(67, "interp", 1));
    expect(`${await draw(30_000, backend, 1)}` === `${await draw(30_000, backend, 2)}`).toBe(true);
  });
});
