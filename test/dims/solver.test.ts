import { expect, test } from "vitest";
import { type Solver, withSolver } from "../../src/dims/solver.ts";
import { z3Solver } from "../../src/driver/node/z3.ts";
import { readClaim, readFacts } from "./read.ts";

const decide = (solver: Solver | undefined, facts: string, claim: string) =>
  withSolver(solver, (root) => readFacts(facts, root).prove(readClaim(claim)));

const answers = new Map<string, string>();
const z3 = z3Solver(answers);

test("the solver is not asked what the prover can decide", async () => {
  const absent: Solver = { run: () => Promise.reject(new Error("asked")) };
  expect((await decide(absent, "H >= 1; D % H == 0", "H * (D / H) == D")).kind).toBe("proved");
  expect((await decide(absent, "H >= 1", "H * (D / H) == D")).kind).toBe("refuted");
});

test.each([
  ["", "A * A + B * B >= 2 * A * B", "proved"],
  ["x < 0 - 50; y < 0", "x * x * x / y != 1030301", "refuted"],
  ["A >= 1; B >= 1", "A * A * A + B * B * B != C * C * C", "undecided"],
])("with Z3, %s ⊢ %s is %s", async (facts, claim, kind) => {
  expect((await decide(undefined, facts, claim)).kind).toBe("undecided");
  expect((await decide(z3, facts, claim)).kind).toBe(kind);
});

test("a cached answer serves the same question under other names", async () => {
  await decide(z3, "", "A * A + B * B >= 2 * A * B");
  const count = answers.size;
  expect((await decide(z3, "", "P * P + Q * Q >= 2 * P * Q")).kind).toBe("proved");
  expect(answers.size).toBe(count);
});

test("an example from the solver counts only if it is one", async () => {
  const mistaken: Solver = { run: async () => "sat\n((define-fun v0 () Int 1))" };
  expect((await decide(mistaken, "", "A * A + B * B >= 2 * A * B")).kind).toBe("undecided");
});
