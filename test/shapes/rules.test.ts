import { describe, expect, test } from "vitest";
import { constant, variable } from "../../src/dims/dim.ts";
import { showProposition } from "../../src/dims/proposition.ts";
import { showDim } from "../../src/dims/show.ts";
import {
  type Axes,
  productOf,
  rankOf,
  showAxes,
  sizeAt,
  substituteAxes,
  substituteDim,
  without,
} from "../../src/shapes/axes.ts";
import { accept, attempt, type Context, defaultShapeConfig, type Outcome } from "../../src/shapes/fault.ts";
import { einsum, rearrange } from "../../src/shapes/patterns.ts";
import * as rules from "../../src/shapes/rules.ts";
import { isAccidentalBroadcast, isReshapeTranspose } from "../../src/shapes/warnings.ts";
import { convolution, convolutionTranspose, pool } from "../../src/shapes/windows.ts";
import { readFacts, readAxes as s } from "../dims/read.ts";

const given = (facts = ""): Context => ({ facts: readFacts(facts), config: defaultShapeConfig });
const c = given();

function told(outcome: Outcome<Axes>): string {
  if (outcome.ok) return showAxes(outcome.value);
  const { code, label, message, clause } = outcome.fault;
  return `${code} ${label ?? message}${clause ? `; where ${showProposition(clause)}` : ""}`;
}

const rearranged = (pattern: string, x: string, sizes: Record<string, number> = {}) =>
  attempt(
    () =>
      accept(rearrange(c, pattern, s(x), new Map(Object.entries(sizes).map(([name, size]) => [name, constant(size)]))))
        .result,
  );

test.each<[Outcome<Axes>, string]>([
  [rules.broadcast(c, s("4, 3, 1"), s("3, 5")), "[4, 3, 5]"],
  [rules.broadcast(c, s("4, 3, 1"), s("4, 5")), "E1311 axis 1: 3 is not 4, and neither is 1"],
  [rules.broadcast(c, s("M, N"), s("M")), "E1311 axis 1: N is not always M, and neither is 1; where N == M"],
  [rules.broadcast(given("K == 1"), s("K"), s("N")), "[N]"],
  [rules.broadcast(c, s("..B, D"), s("..B, 1")), "[..B, D]"],
  [rules.broadcast(c, s("D"), s("..B, D")), "[..B, D]"],
  [rules.broadcast(c, s("..B, D"), s("T, D")), "E1311 ..B may not fit T"],
  [rules.broadcast(c, s("..B"), s("1")), "E1311 ..B may not fit 1"],
  [rules.broadcast(c, s("N, ..S"), s("1")), "[N, ..S]"],
  [rules.broadcastTo(c, s("3, 1"), s("2, 3, 4")), "[2, 3, 4]"],
  [rules.broadcastTo(c, s("3, 4"), s("3, 1")), "E1311 axis 1: 4 is not 1"],
  [rules.matmul(c, s("7, 1, 3, 4"), s("2, 4, 5")), "[7, 2, 3, 5]"],
  [rules.matmul(c, s("4"), s("2, 4, 5")), "[2, 5]"],
  [rules.matmul(c, s("4"), s("4")), "[]"],
  [rules.matmul(c, s("..B, K"), s("K, N")), "[..B, N]"],
  [rules.matmul(c, s("..B, T, E"), s("..B, E, S")), "[..B, T, S]"],
  [rules.matmul(c, s("3, 4"), s("6, 5")), "E1312 inner sizes differ: 4 is not 6"],
  [rules.reshape(c, s("..B, H * E"), s("..B, H, E")), "[..B, H, E]"],
  [rules.reshape(given("H >= 1"), s("B, D"), s("B, H, D / H")), "E1313 D is not always H * (D / H); where D % H == 0"],
  [rules.reshape(c, s("6"), s("4, 2")), "E1313 6 elements cannot become 8"],
  [rules.flatten(c, s("B, 3, ..S"), 1), "[B, 3 * product(S)]"],
  [rules.reduce(c, s("2, 3, 4"), [0, -1], true), "[1, 3, 1]"],
  [rules.reduce(c, s("2, 3, 4"), [0, -3], true), "E1302 the axes [0, -3] name one axis of [2, 3, 4] twice"],
  [rules.reduce(c, s("2, 3, 4"), [5], true), "E1302 the axis must lie in -3..=2"],
  [rules.reduce(c, s("..B, D"), [-2], true), "E1302 the rank is rank(B) + 1; where rank(B) >= 1"],
  [rules.transpose(c, s("..B, M, N")), "[..B, N, M]"],
  [rules.permute(c, s("A, B, C"), [2, 0, 1]), "[C, A, B]"],
  [rules.permute(c, s("A, B"), [0, 0]), "E1314 each axis must be named exactly once"],
  [rules.concat(c, [s("A, ..S"), s("B, ..S")], 0), "[A + B, ..S]"],
  [rules.concat(c, [s("2, 3"), s("2, 4")], 0), "E1301 axis 1: 3 is not 4"],
  [
    rules.sameAxes(c, s("H, W"), s("2 * (H / 2), 2 * (W / 2)")),
    "E1301 axis 0: H is not always 2 * (H / 2); where H % 2 == 0 && W % 2 == 0",
  ],
  [rules.reshape(c, s("B, 16, 36"), s("B, 400")), "E1313 576 * B elements cannot become 400 * B"],
  [rules.stack(c, [s("N"), s("N")], -1), "[N, 2]"],
  [rules.squeeze(c, s("2, 3"), 0), "E1314 2 is not 1"],
  [rules.unsqueeze(c, s("..B"), -1), "[..B, 1]"],
  [
    rules.unsqueeze(c, s("1, 1, 1, 1, 1, 1, 1, 1"), 0),
    "E1306 [1, 1, 1, 1, 1, 1, 1, 1, 1] has rank 9, above the limit of 8",
  ],
  [rules.chunk(c, s("B, 3 * D"), 3, -1), "[B, D]"],
  [rules.chunk(c, s("N"), 2, 0), "E1314 2 may not divide N; where N % 2 == 0"],
  [convolution(given("H >= 1"), s("B, 3, H, 28"), s("8, 3, 3, 3"), { padding: 1 }), "[B, 8, H, 28]"],
  [convolution(c, s("1, 4, 20"), s("6, 2, 3"), { stride: 2, dilation: 3, groups: 2 }), "[1, 6, 7]"],
  [convolution(c, s("1, 1, H"), s("1, 1, 3"), {}), "E1314 it slides along an axis of H; where H >= 3"],
  [convolutionTranspose(c, s("1, 3, 5, 5"), s("3, 2, 4, 4"), { stride: 2, padding: 1 }), "[1, 2, 10, 10]"],
  [pool(given("H >= 2"), s("..B, H, 7"), { kernel: 2 }), "[..B, H / 2, 3]"],
  [einsum(c, "bte,bse->bts", [s("B, T, E"), s("B, S, E")]), "[B, T, S]"],
  [einsum(c, "...kj,ji", [s("..B, 2, 3"), s("3, 4")]), "[..B, 4, 2]"],
  [einsum(c, "ij,jk->ik", [s("2, 3"), s("4, 5")]), "E1312 `j`: 3 is not 4"],
  [einsum(c, "ij->k", [s("2, 3")]), 'E1303 bad pattern "ij->k": `k` is in the result but in no operand'],
  [einsum(c, "ij->i", [s("..B, 3")]), "E1301 it names 2 axes"],
  [rearranged("b t (h e) -> b h t e", "B, T, 4 * E", { h: 4 }), "[B, 4, T, E]"],
  [rearranged("... h w -> 1 (w ...) h", "2, 3, H, W"), "[1, 6 * W, H]"],
  [rearranged("b (h e) -> b h e", "2, 10", { h: 4 }), "E1314 4 does not divide 10"],
  [rearranged("(h e) -> h e", "10"), "E1305 cannot split 10 into (h e) in [10]"],
])("rule %#", (outcome, expected) => expect(told(outcome)).toBe(expected));

test("a rearrangement says how to carry it out", () => {
  const { split, order } = accept(rearrange(c, "... (h e) -> e ... h", s("A, B, 6"), new Map([["h", constant(2)]])));
  expect([showAxes(split), order]).toEqual(["[A, B, 2, 3]", [3, 0, 1, 2]]);
});

describe("a shape of unknown rank", () => {
  const [shape, axis] = [s("..S"), variable("Axis")];
  const bindings = { run: () => s("2, 3, 4"), dim: () => constant(1) };

  test("is edited and measured once it is known", () => {
    expect(showAxes(without(shape, axis))).toBe("[..S].without(Axis)");
    expect(showAxes(substituteAxes(without(shape, axis), bindings))).toBe("[2, 4]");
    const measures = [productOf(without(shape, axis)), rankOf(shape), sizeAt(shape, axis)];
    expect(measures.map((dim) => showDim(substituteDim(dim, bindings)))).toEqual(["8", "3", "3"]);
  });

  test("broadcasts with its own reduction", () => {
    const context = {
      ...c,
      facts: c.facts.assume({ kind: "compare", left: axis, relation: "<", right: rankOf(shape) }),
    };
    expect(told(rules.broadcast(context, accept(rules.reduce(context, shape, [axis], true)), shape))).toBe("[..S]");
  });
});

test.each([
  ["N, 1", "N", true],
  ["B, N, 1", "B, N", true],
  ["N, 1", "1, N", false],
  ["1, N", "N", false],
  ["4, 3, 1", "3, 5", false],
])("W2001 for [%s] and [%s]: %s", (a, b, fires) => expect(isAccidentalBroadcast(c.facts, s(a), s(b))).toBe(fires));

test.each([
  ["B, H, T, E", "B, T, H * E", true],
  ["480, 640, 3", "3, 480, 640", true],
  ["2, 6", "3, 4", false],
  ["B * T, H, E", "B, T, H * E", false],
  ["B, 1, T", "B, T, 1", false],
])("W2002 for [%s] to [%s]: %s", (a, b, fires) => expect(isReshapeTranspose(c.facts, s(a), s(b))).toBe(fires));
