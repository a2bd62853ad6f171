import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { evaluate, variable } from "../../src/dims/dim.ts";
import { Facts } from "../../src/dims/facts.ts";
import { compare, holds, not, showProposition } from "../../src/dims/proposition.ts";
import { areContradictory } from "../../src/dims/refute.ts";
import { showDim } from "../../src/dims/show.ts";
import { claims, expressions, grid, plainTruth, plainValue, toDim, toProposition } from "./arbitraries.ts";
import { readClaim, readDim, readFacts } from "./read.ts";

/** `QUOIN_FUZZ=100` runs a hundred times as many cases, from a fresh seed. */
const scale = Number(process.env.QUOIN_FUZZ ?? 0);
const runs = (count: number) => (scale ? { numRuns: count * scale } : { numRuns: count, seed: 1 });

describe("proves", () => {
  test.each([
    ["", "(H + 2 - 3) / 1 + 1 == H"],
    ["", "Min(A, B) + Max(A, B) == A + B"],
    ["", "Min(N, 4) <= N"],
    ["", "H / 2 + (H + 1) / 2 == H"],
    ["", "H / 2 / 2 == H / 4"],
    ["", "N % 2 == 0 || N % 2 == 1"],
    ["", "x * x >= 0"],
    ["", "N * N >= N"],
    ["", "2 * (N * (N + 1) / 2) == N * N + N"],
    ["", "(x * x * x - x) % 6 == 0"],
    ["H >= 1; D % H == 0", "B * T * H * (D / H) == B * T * D"],
    ["H >= 1; D % (2 * H) == 0", "(D / H) % 2 == 0"],
    ["H >= 1; D % H == 0; (D / H) % 2 == 0", "2 * H * (D / H / 2) == D"],
    ["H >= 1; D % H == 0", "3 * D / H == 3 * (D / H)"],
    ["H >= 1; D % H == 0; D >= 1", "D / H >= 1"],
    ["G >= 1; H >= 1; H % G == 0; D % H == 0", "D % G == 0"],
    ["G >= 1; H >= 1; H % G == 0; D % H == 0", "G * (H / G) * (D / H) == D"],
    ["G >= 1; C % G == 0; C / G == K", "C == G * K"],
    ["H % 2 == 0", "2 * (H / 2) == H"],
    ["H % 2 == 1", "2 * (H / 2) + 1 == H"],
    ["H % 2 != 0", "H % 2 == 1"],
    ["H % 8 == 0", "2 * (H / 2 / 2 / 2) == H / 4"],
    ["H % 2 == 0; H % 3 == 0", "H % 6 == 0"],
    ["H % 2 == 0; H >= 1", "H >= 2"],
    ["H % 2 == 0; H % 32 == 0", "16 * (H / 16) == H"],
    ["H % 2 == 0; H >= 2", "2 * ((H - 2) / 2 + 1) == H"],
    ["P >= 1; H % P == 0; W % P == 0", "(H / P) * (W / P) * P * P == H * W"],
    ["P >= 1; H % P == 0; H >= P", "(H - P) / P + 1 == H / P"],
    ["K % 2 == 1", "H + 2 * (K / 2) - K + 1 == H"],
    ["S >= 1; K <= H", "(H - K) / S + 1 >= 1"],
    ["S >= 1; K <= H; i < (H - K) / S + 1; j < K", "i * S + j < H"],
    ["B >= 1; i < N / B", "i * B + B <= N"],
    ["B >= 1; x >= 0; x < N / B", "x * B >= 0"],
    ["B >= 1; x >= 0; x < N / B; y >= 0; y < B", "x * B + y < N"],
    ["B >= 1; i < (N + B - 1) / B", "i * B < N"],
    ["B >= 1; i < (N + B - 1) / B", "Min(i * B + B, N) - i * B >= 1"],
    ["B >= 1; B <= N", "N / B >= 1"],
    ["B >= 1; B <= N", "(s % (N / B)) * B + B <= N"],
    ["B >= 1", "N / B <= N"],
    ["B >= 1", "(N + B - 1) / B * B >= N"],
    ["B >= 1", "N / B * B + N % B == N"],
    ["B >= 1", "(N + (B - N % B) % B) % B == 0"],
    ["M >= 1", "M * ((N + (M - N % M) % M) / M) == N + (M - N % M) % M"],
    ["", "8 * ((N + (8 - N % 8) % 8) / 8) == N + (8 - N % 8) % 8"],
    ["i < M; j < N", "i * N + j < M * N"],
    ["i < M; j < N; k < K", "(i * N + j) * K + k < M * N * K"],
    ["i < M; j < N; k < K; l < L", "((i * N + j) * K + k) * L + l < M * N * K * L"],
    ["k < M * N", "k / N < M"],
    ["k < M * N", "k % N < N"],
    ["j < N", "(i * N + j) / N == i"],
    ["i < N", "(i + N - 1) % N < N"],
    ["i < N", "i % N == i"],
    ["i < N", "N - 1 - i >= 0"],
    ["h < H", "(h + 1) * E <= H * E"],
    ["H >= 1; h < H", "h * (D / H) + D / H <= D"],
    ["N >= 1", "Min(Max(x, 0), N - 1) < N"],
    ["N >= 1", "Min(Max(x, 0), N - 1) >= 0"],
    ["N != 0", "N >= 1"],
    ["A * B >= 1", "A >= 1"],
    ["A * B == 1", "A == 1"],
    ["A >= 1; B >= 1; C >= 2", "A * B * C >= 2"],
    ["B >= 2; H >= 1; W >= 1", "B * H * W > 1"],
    ["A <= B; C <= D", "A * C <= B * D"],
    ["N >= 1; A * N == B * N", "A == B"],
    ["N == M", "N / K == M / K"],
    ["N <= M; K >= 1", "N / K <= M / K"],
    ["A * B == C * D", "K * A * B == K * C * D"],
    ["N == 3 || N == 5", "N % 2 == 1"],
    ["B < 1 || N >= 1; i < B", "N >= 1"],
    ["x >= 0 - 5; x <= 5; y >= 0 - 3; y <= 3", "x * y <= 15"],
    ["i < 100; j < 100", "i * j <= 2147483647"],
    ["N > 5; N < 3", "M == 7"],
  ])("%s ⊢ %s", (facts, claim) => {
    expect(readFacts(facts).prove(readClaim(claim)).kind).toBe("proved");
  });
});

describe("refutes with an example, and mends", () => {
  test.each([
    ["H >= 1", "D == H * (D / H)", "D % H == 0"],
    ["H >= 2", "2 * ((H - 2) / 2 + 1) == H", "H % 2 == 0"],
    ["H >= 1; H % 2 == 0", "4 * (H / 4) == H", "H % 4 == 0"],
    ["H >= 1", "2 * ((H + 1) / 2) == H", "H % 2 == 0"],
    ["N >= 2", "3 <= N", "N >= 3"],
    ["", "N - 1 >= 0", "N >= 1"],
    ["", "H != 0", "H >= 1"],
    ["D % H == 0", "H >= 1", "H >= 1"],
    ["", "3 <= H / 2", "H >= 6"],
    ["", "T <= 512", "T <= 512"],
    ["", "used + T <= Cap", "T + used <= Cap"],
    ["", "N * 7 != 700000", "7 * N != 700000"],
    ["i < N", "i < M", "N <= M"],
    ["i < N", "i + 1 < N", undefined],
    ["i < N / 2 + 1", "2 * i + 2 <= N", undefined],
    ["N >= 1000; N % 7 == 3; M > N", "M > 2000", "M >= 2001"],
    ["", "A + B == A * B", "A + B == A * B"],
    ["", "N + 1 == N", undefined],
    ["", "x >= 0", "x >= 0"],
    ["", "N * N <= 1000000", "N * N <= 1000000"],
  ])("%s ⊬ %s", (known, text, clause) => {
    const [facts, claim] = [readFacts(known), readClaim(text)];
    const verdict = facts.prove(claim);
    if (verdict.kind !== "refuted") throw new Error(verdict.kind);
    const lookup = (name: string) => verdict.example.get(name) ?? 0;
    expect([holds(claim, lookup), known === "" || holds(readClaim(known), lookup)]).toEqual([false, true]);
    const mended = facts.mend(claim, (name) => name !== "i");
    expect(mended && showProposition(mended)).toBe(clause);
  });
});

test("leaves open what it can neither prove nor refute", () => {
  const facts = readFacts("A >= 1; B >= 1");
  expect(facts.prove(readClaim("A * A * A + B * B * B != C * C * C")).kind).toBe("undecided");
});

test.each([
  ["H >= 1; D % H == 0", "T * H * (D / H)", "D * T"],
  ["H % 2 == 0", "2 * (H / 2)", "H"],
  ["N >= 4", "Min(N, 4)", "4"],
  ["M >= 1", "(M - N % M) % M", "(M - N % M) % M"],
  ["N == 3", "N * M", "3 * M"],
  ["i < N", "i % N", "i"],
  ["H >= 1", "H * (D / H)", "H * (D / H)"],
])("%s simplifies %s", (facts, given, expected) => {
  expect(showDim(readFacts(facts).simplify(readDim(given)))).toBe(expected);
});

test.each([
  ["i < N; N <= 10", "2 * i + 1", 1, 19],
  ["i < N", "N - i", 1, Infinity],
  ["x <= 3", "x", -Infinity, 3],
  ["i < 4; j < 5", "i * j", 0, 12],
  ["", "Min(N, 4) + x % 3", 0, 6],
])("%s bounds %s", (facts, given, low, high) => {
  expect(readFacts(facts).bounds(readDim(given))).toEqual({ low, high });
});

test("reads no unrelated fact, and finds the one that matters among many related ones", () => {
  let facts = readFacts("N >= 3");
  for (let k = 0; k < 300; k++)
    facts = facts.assume(compare(variable(`K${k}`), "<=", variable("N")), readClaim(`U${k} > 1`));
  expect(facts.about(["U7"], 100).map(showProposition)).toEqual(["U7 > 1"]);
  expect(facts.prove(readClaim("N > 2")).kind).toBe("proved");
  expect(facts.prove(readClaim("N > 3")).kind).toBe("refuted");
});

test("assuming leaves the earlier facts as they were", () => {
  const before = readFacts("N >= 1");
  expect(before.assume(readClaim("N >= 5")).proves(readClaim("N >= 2"))).toBe(true);
  expect(before.proves(readClaim("N >= 2"))).toBe(false);
});

describe("agrees with plain evaluation", { timeout: 0 }, () => {
  test("the normal form, and its text", () => {
    const property = fc.property(expressions(4), (expression) => {
      const normal = toDim(expression);
      const reread = readDim(
        showDim(normal)
          .replace(/(^|\(|, )-/g, "$10 - ")
          .replace(/\bi\b/g, "j"),
      );
      return grid.every((values, position) => {
        const expected = position % 7 === 0 ? plainValue(expression, values) : Number.NaN;
        const lookup = (name: string) => values[name] ?? Object.values(values)[3];
        return (
          Number.isNaN(expected) || (evaluate(normal, lookup) === expected && evaluate(reread, lookup) === expected)
        );
      });
    });
    fc.assert(property, runs(1500));
  });

  test("verdicts, bounds and simplification", () => {
    const tally = { proved: 0, refuted: 0, undecided: 0 };
    const property = fc.property(fc.array(claims(2), { maxLength: 3 }), claims(2), (premises, claim) => {
      const known = premises.map(toProposition);
      const [facts, goal] = [Facts.none.assume(...known), toProposition(claim)];
      const points = grid.filter((values) => premises.every((premise) => plainTruth(premise, values)));
      const verdict = facts.prove(goal);
      tally[verdict.kind]++;
      // The search for an example comes first, and would hide a false proof from `prove`.
      if (verdict.kind === "proved" || areContradictory([not(goal), ...known])) {
        expect(points.find((values) => plainTruth(claim, values) === false)).toBeUndefined();
      }
      if (verdict.kind === "refuted") expect(holds(goal, (name) => verdict.example.get(name) ?? 0)).toBe(false);
      const [{ low, high }, simple] = [facts.bounds(goal.left), facts.simplify(goal.left)];
      const wrong = points.find((values) => {
        const value = plainValue(claim[0], values);
        return (
          !Number.isNaN(value) && (value < low || value > high || evaluate(simple, (name) => values[name]) !== value)
        );
      });
      expect(wrong).toBeUndefined();
    });
    fc.assert(property, runs(400));
    expect(tally.proved).toBeGreaterThan(tally.refuted / 4);
    // Most of these divide by zero, of which the prover assumes nothing.
    expect(tally.undecided).toBeLessThan((tally.proved + tally.refuted) / 20);
  });
});
