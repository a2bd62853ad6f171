// A slice of the random programs. QUOIN_RANDOM_PROGRAMS=N multiplies it by N.
import { describe, expect, test } from "vitest";
import { elementwise } from "../../src/ir/elementwise.ts";
import { pullbacks } from "../../src/transform/reverse/pullbacks.ts";
import { opsOf } from "../support/ir.ts";
import { machines } from "../support/machines.ts";
import { sizeSets } from "../support/random-pool.ts";
import type { Recipe } from "../support/random-program.ts";
import { compare, compareSlopes, randomSource, specialised } from "../support/random-trials.ts";

const scale = Number(process.env.QUOIN_RANDOM_PROGRAMS ?? 1);

const recipes = (first: number, count: number): Recipe[] =>
  Array.from({ length: count * scale }, (_, k) => ({ seed: first + k, steps: 4 + ((first + k) % 12) }));

const smallSizes = sizeSets.slice(0, -1);

test("the generator uses every op and function", () => {
  const used = new Set(recipes(0, 300).flatMap((recipe) => opsOf(randomSource(recipe))));
  const all = [
    ...Object.keys({ ...pullbacks, ...elementwise }),
    "effect",
    "if",
    "for",
    "while",
    "tabulate",
    "vjp",
    "jvp",
  ];
  // These come only from the host, or from the passes.
  expect(all.filter((name) => !used.has(name))).toEqual(["text", "undefined", "map", "coerce", "effect"]);
});

test.each(recipes(0, 30))("the passes keep the meaning of program $seed", (recipe) => {
  expect(compare(randomSource(recipe), recipe.seed, [], smallSizes)).toBeUndefined();
});

test.each(recipes(0, 20))("the derivatives of smooth program $seed match finite differences", (recipe) => {
  expect(compareSlopes(recipe)).toBeUndefined();
});

describe("the back ends agree with the interpreter", () => {
  const present = machines.filter(({ missing }) => !missing);
  for (const { name, missing } of machines) if (missing) test(`on ${name}`, ({ skip }) => skip(missing));

  test.each(recipes(1_000_000, 7))("on program $seed", (recipe) => {
    const sizes = recipe.seed % 3 === 0 ? sizeSets : smallSizes;
    expect(compare(randomSource(recipe), recipe.seed, present, sizes)).toBeUndefined();
  });

  test.each(recipes(2_000_000, 7))("on program $seed, with static sizes", (recipe) => {
    const sizes = sizeSets[recipe.seed % sizeSets.length];
    expect(compare(specialised(randomSource(recipe), sizes), recipe.seed, present, [sizes])).toBeUndefined();
  });
});
