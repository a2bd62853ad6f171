import { describe, expect, test } from "vitest";
import type { Layout } from "../../src/abi/layout.ts";
import type { Parameter, Signature } from "../../src/abi/signature.ts";
import { arrayTypes, type DType, elementCount, type HostTensor } from "../../src/base/dtype.ts";
import { ShapeError } from "../../src/base/shape-error.ts";
import * as dim from "../../src/dims/dim.ts";
import { Arguments } from "../../src/runtime/entry/arguments.ts";
import type { StoredLeaf } from "../../src/runtime/storage.ts";
import { nowhere } from "../support/procedures.ts";

const [M, N] = ["M", "N"].map(dim.variable);

const type = (dtype: DType, ...shape: dim.DimLike[]) => ({ kind: "tensor", dtype, shape: shape.map(dim.of) }) as const;
const f32 = (...shape: dim.DimLike[]) => type("f32", ...shape);
const index = (bound: dim.DimLike, ...shape: dim.DimLike[]): Layout => ({
  ...type("i64", ...shape),
  bound: dim.of(bound),
});

const zeros = (shape: number[], dtype: DType = "f32"): HostTensor => ({
  dtype,
  shape,
  data: new arrayTypes[dtype](elementCount(shape)),
});

function checker(
  sizes: string[],
  layouts: Record<string, Layout>,
  rest: Partial<Signature> = {},
  given?: Record<string, number>,
): Arguments {
  const parameters: Parameter[] = Object.entries(layouts).map(([name, layout]) => ({ name, layout }));
  return new Arguments(
    { name: "f", place: nowhere, sizes, parameters, requirements: [], result: f32(), ...rest },
    given,
  );
}

function sizesOf(checked: Arguments, ...values: unknown[]): Record<string, number> {
  checked.read(values);
  return Object.fromEntries(checked.sizes);
}

function refusal(checked: Arguments, ...values: unknown[]): string {
  try {
    checked.read(values);
  } catch (fault) {
    if (fault instanceof ShapeError) return fault.message;
    throw fault;
  }
  return "accepted";
}

const contents = (leaf: StoredLeaf): unknown =>
  typeof leaf === "string" ? leaf : "storage" in leaf ? [...leaf.storage.data()] : leaf.map(contents);

describe("sizes", () => {
  test("come from the arguments, anew when those change", () => {
    const product = checker(["M", "N"], { a: f32(M, N), b: f32(N) });
    expect(sizesOf(product, zeros([2, 3]), zeros([3]))).toEqual({ M: 2, N: 3 });
    const { sizes } = product;
    product.read([zeros([2, 3]), zeros([3])]);
    expect(product.sizes).toBe(sizes);
    const message = "argument `b` of `f` is f32[4], but it must be f32[N], where N = 3 (from `a`)";
    expect(refusal(product, zeros([2, 3]), zeros([4]))).toBe(message);
    expect(refusal(product, zeros([2, 3]), zeros([4]))).toBe(message);
    expect(sizesOf(product, zeros([0, 4]), zeros([4]))).toEqual({ M: 0, N: 4 });
  });

  test("are solved for through linear arithmetic, in any order, and must be natural numbers", () => {
    const checked = checker(["M", "N"], { a: f32(dim.multiply(M, N)), b: f32(dim.add(dim.multiply(2, N), 3)) });
    expect(sizesOf(checked, zeros([12]), zeros([11]))).toEqual({ M: 3, N: 4 });
    expect(refusal(checked, zeros([12]), zeros([10]))).toMatch(/`b`.*f32\[2 \* N \+ 3\]: no size N gives 10$/);
    expect(refusal(checked, zeros([12]), zeros([1]))).toMatch(/`b`.*no size N gives 1$/);
    expect(refusal(checked, zeros([13]), zeros([11]))).toMatch(/`a`.*N = 4 \(from `b`\): no size M gives 13$/);
  });

  test("are substituted back into what could not give them", () => {
    const checked = checker(["N"], { half: f32(dim.divide(N, 2)), whole: f32(N) });
    expect(sizesOf(checked, zeros([2]), zeros([5]))).toEqual({ N: 5 });
    expect(refusal(checked, zeros([3]), zeros([5]))).toMatch(/^argument `half`.*f32\[N \/ 2\], where N = 5/);
  });

  test("that the arguments leave open must be given", () => {
    const layouts = { x: f32(dim.multiply(M, N)) };
    expect(sizesOf(checker(["M", "N"], layouts, {}, { N: 4 }), zeros([12]))).toEqual({ M: 3, N: 4 });
    expect(refusal(checker(["M", "N"], layouts), zeros([12]))).toMatch(/do not determine M, N: give it with `dims/);
    expect(refusal(checker(["M", "N"], layouts, {}, { N: -1 }), zeros([12]))).toMatch(/N is given as -1/);
  });

  test("can be a parameter's value", () => {
    const parameters = [
      { name: "count", layout: type("i32"), defines: "N" },
      { name: "x", layout: f32(N) },
    ];
    const checked = checker(["N"], {}, { parameters });
    expect(sizesOf(checked, 2, zeros([2]))).toEqual({ N: 2 });
    expect(refusal(checked, 3, zeros([2]))).toMatch(/`x`.*N = 3 \(from `count`\)/);
    expect(refusal(checked, -1, zeros([2]))).toMatch(/`count` of `f` is -1, but it must be a size/);
  });

  test("must meet the requirements", () => {
    const requirements = [{ left: dim.modulo(N, 4), relation: "==", right: dim.zero, text: "N % 4 == 0" }] as const;
    const checked = checker(["N"], { x: f32(N) }, { requirements });
    expect(refusal(checked, zeros([8]))).toBe("accepted");
    expect(refusal(checked, zeros([6]))).toBe("`f` requires `N % 4 == 0`, which does not hold, where N = 6 (from `x`)");
  });
});

describe("values", () => {
  test.each<[Layout, unknown, unknown]>([
    [f32(), 0.5, [0.5]],
    [type("f16"), 1, [0x3c00]],
    [type("i64"), 2n ** 62n, [2n ** 62n]],
    [type("i32"), { dtype: "i64", shape: [], data: BigInt64Array.of(-5n) }, [-5]],
    [type("bool"), true, [1]],
    [f32(2), { data: Float32Array.of(1, 2), shape: [2] }, [1, 2]],
    [index(3), 2, [2n]],
    [index(3, 0), [], []],
    [index(3, 2, 2), [[0, 1], Int32Array.of(2, 0)], [0n, 1n, 2n, 0n]],
    [index(3, 2), { dtype: "u8", shape: [2], data: Uint8Array.of(2, 1) }, [2n, 1n]],
    [{ kind: "text" }, "é", "é"],
  ])("case %# is accepted", (layout, value, expected) => {
    expect(checker([], { x: layout }).read([value]).map(contents)).toEqual([expected]);
  });

  test.each<[Layout, unknown, string]>([
    [f32(2), zeros([2], "f64"), "is f64[2], but it must be f32[2]"],
    [f32(2), zeros([2, 1]), "is f32[2, 1], but it must be f32[2]"],
    [f32(2), new Float32Array(2), "is a bare Float32Array, but"],
    [f32(2), { ...zeros([1]), shape: [2] }, "is f32[2], but its data has 1 elements"],
    [f32(2), { ...zeros([2], "u8"), dtype: "f32" }, "is an object, but"],
    [f32(), "1", "is a string, but it must be f32"],
    [f32(), null, "is null, but"],
    [type("i32"), 1.5, "is 1.5, but it must be i32"],
    [type("u8"), 256, "is 256, but it must be u8"],
    [type("bool"), 1, "is 1, but it must be bool"],
    [index(3), 3, "holds 3, but an index<3> lies in 0..3"],
    [index(3, 2), [0, -1], "holds -1 at position 1"],
    [index(3, 1), [2 ** 32], "holds 4294967296 at position 0"],
    [index(3, 2), zeros([2]), "is f32[2], but it must be index<3>[2]"],
    [index(3, 2, 1), [[0], [0, 1]], "is an array of 2, but"],
    [{ kind: "tuple", items: [f32(), f32()] }, [1], "is an array of 1, but it must be an array of 2"],
  ])("case %# is refused", (layout, value, message) => {
    const said = refusal(checker([], { x: layout }), value);
    expect(said).toContain("argument `x`");
    expect(said).toContain(message);
  });

  test("indices are checked on every call, also when no shape has changed", () => {
    const checked = checker(["N"], { ids: index(N, 1), table: f32(N) });
    expect(refusal(checked, [1], zeros([2]))).toBe("accepted");
    expect(refusal(checked, [2], zeros([2]))).toMatch(/holds 2 at position 0, but an index<N> lies in 0..2/);
  });

  test("the count of arguments is checked", () => {
    expect(refusal(checker([], { a: f32(), b: f32() }), 1)).toBe("`f` was given 1 argument, but it takes 2 (`a`, `b`)");
  });

  test("an array of records becomes one sequence for each field, and an error names the very tensor", () => {
    const fields = [
      { name: "weight", layout: f32(N) },
      { name: "scale", layout: f32() },
    ];
    const layers: Layout = { kind: "array", length: M, element: { kind: "record", name: "Layer", fields } };
    const checked = checker(["M", "N"], { layers });
    const first = { weight: zeros([1]), scale: 2, extra: "ignored" };
    expect(checked.read([[first, { ...first, scale: 3 }]]).map(contents)).toEqual([
      [[0], [0]],
      [[2], [3]],
    ]);
    const said = refusal(checked, [first, { ...first, weight: zeros([2]) }]);
    expect(said).toMatch(/^argument `layers\[1\].weight`.*N = 1 \(from `layers\[0\].weight`\)/);
    expect(refusal(checked, [{ weight: zeros([1]) }])).toMatch(/`layers\[0\].scale` of `f` is missing/);
  });

  test("each row of a ragged list has a size of its own, beside those that all share", () => {
    const element: Layout = { kind: "sized", sizes: ["M"], inner: f32(M, N) };
    const checked = checker(["N"], { rows: { kind: "array", element } });
    expect(contents(checked.read([[zeros([1, 2]), zeros([3, 2])]])[0])).toEqual([[1n], [3n]]);
    expect(refusal(checked, [zeros([1, 2]), zeros([1, 3])])).toMatch(/^argument `rows\[1\]`.*N = 2/);
  });
});
