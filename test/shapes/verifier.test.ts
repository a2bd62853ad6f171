import { expect, test } from "vitest";
import { ShapeError } from "../../src/base/shape-error.ts";
import { ShapeVerifier, type Size } from "../../src/shapes/verifier.ts";

const verifier = new ShapeVerifier();

test("gives shapes of numbers and names, and takes its own results", () => {
  expect(verifier.verifyMatmul(["M", 4], [4, 5])).toEqual(["M", 5]);
  expect(verifier.verifyElementwise(["N", 1], [3])).toEqual(["N", 3]);
  expect(verifier.verifyReduction([2, "N"], -1, false)).toEqual([2]);
  expect(verifier.verifyTranspose([2, "N", 4])).toEqual([2, 4, "N"]);
  expect(verifier.verifyTranspose([2, "N", 4], [2, 0, 1])).toEqual([4, 2, "N"]);
  const joined = verifier.verifyConcat(
    [
      ["B", 2],
      ["A", 2],
    ],
    0,
  );
  expect(verifier.verifyReshape(joined, ["2 * (B + A)"])).toEqual(["2 * A + 2 * B"]);
});

test("says what does not fit", () => {
  const details = {
    kind: "Mismatch",
    code: "E1312",
    operation: "matmul",
    actual: "[3, K] and [6, 5]",
    requirement: "K == 6",
  };
  expect(() => verifier.verifyMatmul([3, "K"], [6, 5])).toThrow(expect.objectContaining(details));
});

const methods: [string, (verifier: ShapeVerifier, shape: Size[]) => unknown][] = [
  ["matmul", (v, shape) => v.verifyMatmul([2, 2], shape)],
  ["elementwise", (v, shape) => v.verifyElementwise(shape, shape)],
  ["broadcast", (v, shape) => v.verifyBroadcast([1], shape)],
  ["reduction", (v, shape) => v.verifyReduction(shape, 0, false)],
  ["transpose", (v, shape) => v.verifyTranspose(shape)],
  ["reshape", (v, shape) => v.verifyReshape([8], shape)],
  ["concat", (v, shape) => v.verifyConcat([shape, shape], 0)],
];

test.each(methods)("%s honours the settings and refuses what is no size", (operation, call) => {
  const refusal = (details = {}) => expect.objectContaining({ kind: "InvalidOperation", operation, ...details });
  expect(call(verifier, [2, 2, 2])).toBeInstanceOf(Array);
  expect(() => call(new ShapeVerifier({ maxRank: 2 }), [2, 2, 2])).toThrow(
    refusal({ requirement: "rank ≤ max_rank (2)", actual: "rank 3" }),
  );
  expect(() => call(new ShapeVerifier({ enablePolymorphism: false }), ["N", 2, 2])).toThrow(refusal());
  for (const size of [-1, 1.5, Number.NaN, "", "N +", "N / 0"])
    expect(() => call(verifier, [size, 2, 2])).toThrow(refusal());
});

test("with broadcasting off, takes only equal shapes", () => {
  const strict = new ShapeVerifier({ enableBroadcast: false });
  expect(strict.verifyBroadcast(["A + B"], ["B + A"])).toEqual(["A + B"]);
  expect(() => strict.verifyBroadcast([2, 3], [3])).toThrow(ShapeError);
  expect(() => strict.verifyElementwise([2, 3], [1, 3])).toThrow(ShapeError);
  expect(() => strict.verifyMatmul([1, 2, 3], [4, 3, 2])).toThrow(ShapeError);
});

test("a setting that it does not know is refused, and not ignored", () => {
  const settings = { maxRank: undefined, max_rank: 2 };
  expect(() => new ShapeVerifier(settings)).toThrow(/no setting `max_rank`.*maxRank/);
});
