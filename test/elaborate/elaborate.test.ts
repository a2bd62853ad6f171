// The form of the IR that elaboration gives. What it computes is tested by the programs under test/programs/.
import { describe, expect, test } from "vitest";
import { check } from "../../src/check/index.ts";
import type { CheckedProgram } from "../../src/check/tree.ts";
import { showDim } from "../../src/dims/show.ts";
import { type Entry, elaborate, signatureOf, staticSizes } from "../../src/elaborate/index.ts";
import { primitives } from "../../src/elaborate/rules/primitives.ts";
import type { OpKind, Program } from "../../src/ir/ops.ts";
import { instructionsIn } from "../../src/ir/traverse.ts";
import { verify } from "../../src/ir/verify.ts";
import { librarySources } from "../../src/syntax/library.generated.ts";
import { parse } from "../../src/syntax/parser.ts";
import { runSource } from "../support/programs.ts";

async function checked(text: string): Promise<CheckedProgram> {
  const { program, diagnostics } = await check({ path: "test.qn", text }, { readImport: () => undefined });
  if (!program) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return program;
}

async function elaborated(text: string, entry: Entry = { name: "f" }): Promise<Program> {
  const program = elaborate(await checked(text), entry);
  verify(program);
  return program;
}

const countOf = (program: Program, kind: OpKind): number =>
  [...instructionsIn(program.entry.body)].filter(({ op }) => op.kind === kind).length;

const lines = (count: number, line: (k: number) => string): string =>
  Array.from({ length: count }, (_, k) => line(k)).join("\n");

test("every library function with no body has a rule", () => {
  const declared = librarySources.flatMap((file) => parse(file).module.items);
  const bodiless = declared.flatMap((item) => (item.kind === "fn" && !item.body ? [item.name.text] : []));
  expect(bodiless).toContain("exp");
  expect(bodiless.filter((name) => !primitives.has(name))).toEqual([]);
});

describe("the IR", () => {
  test("has one loop for Adam over an array of layers", async () => {
    const program = await elaborated(`
      type Layer is { w: f32[4, 4], b: f32[4] };
      fn f(p: [Layer; 100], g: [Layer; 100], s: AdamState<[Layer; 100]>) -> ([Layer; 100], AdamState<[Layer; 100]>) =
        adam(p, g, s)`);
    expect(countOf(program, "for")).toBe(1);
  });

  test("reads at proved subscripts through views", async () => {
    const program = await elaborated("fn f<N>(x: f32[N + 1]) -> f32[N] = tabulate(N, |i| x[i + 1] - x[i])");
    expect([countOf(program, "slice"), countOf(program, "gather"), countOf(program, "bindSize")]).toEqual([2, 0, 0]);
  });

  test("has one branch for an early return", async () => {
    const program = await elaborated("fn f(x: f32) -> f32 { if x < 0.0 { return 0.0; } sqrt(x) }");
    expect([countOf(program, "if"), countOf(program, "undefined")]).toEqual([1, 0]);
  });

  test("checks a divisor unless it is a constant", async () => {
    expect(countOf(await elaborated("fn f(a: i32, b: i32) -> i32 = a / b + a / 2 + a % -3"), "assert")).toBe(1);
  });

  test.each([
    "conv_transpose2d(x, x.transpose(0, 1), stride=2)",
    "avg_pool2d(x, 2) + max_pool2d(x, 2)",
    "resize(upsample2d(x, 2), [W, H])",
    "batch_norm_train(x, x[0, .., 0, 0], x[0, .., 0, 0], x[0, .., 0, 0], x[0, .., 0, 0]).2",
    "grouped_attention(repeat(x, 2, 1), x, x, causal=true)",
    "rope(concat(x, x, axis=-1), offset=B)",
    'einsum("bchw,bcgw->hg", x, x)',
    "top_k(dropout(key(0), x, 0.5), 2).0",
    "unique(flatten(x)).0",
    "to_csr(x[0, 0]) @ x[0, 0].transpose()",
  ])("is well formed at run-time sizes for %s", async (expression) => {
    const program = await elaborated(`
      fn f<B, C, H, W>(x: f32[B, C, H, W]) -> f32 where B >= 2, C >= 1, H >= 2, W >= 2 = sum(${expression})`);
    expect(program.signature.sizes).toHaveLength(4);
  });
});

describe("programs that would be too large to inline", () => {
  const printed = async (text: string) => (await runSource({ path: "test.qn", text }, { backend: "interp" })).printed;

  test("a long chain of calls", async () => {
    const chain = lines(500, (k) => `fn f${k + 1}(x: i32) -> i32 = f${k}(x) + 1`);
    expect(await printed(`fn f0(x: i32) -> i32 = x\n${chain}\nprint(f500(0));`)).toBe("500\n");
  });

  test("calls that double at each level", async () => {
    const chain = lines(40, (k) => `fn f${k + 1}(x: f32) -> f32 = f${k}(f${k}(x))`);
    const program = await elaborated(`fn f0(x: f32) -> f32 = x + 1.0\n${chain}`, { name: "f40" });
    expect(program.functions.size).toBeLessThanOrEqual(40);
  });

  test("a large function that is called many times over", async () => {
    const chain = lines(14, (k) => `fn f${k + 1}(x: f32) -> f32 = f${k}(f${k}(x))`);
    const text = `fn f0(x: f32) -> f32 = x${".sin()".repeat(100)}\n${chain}`;
    const { entry, functions } = await elaborated(text, { name: "f14" });
    expect([entry, ...functions.values()].flatMap(({ body }) => [...instructionsIn(body)]).length).toBeLessThan(11_000);
  });

  test.each([
    ["an axis", "fn f<A>(x: f32[1, 2]) -> f32 where A < 2 { WORK sum(softmax(x, A)) }", "f<1>(x)", 12],
    [
      "an axis in a function argument",
      "fn f(g: fn(f32) -> f32) -> f32 { WORK g(1.0) }\n" +
        "fn outer<A>(x: f32[1, 2]) -> f32 where A < 2 = f(|s: f32| s * sum(softmax(x, A)))",
      "outer<0>(x)",
      24,
    ],
    ["a function as its result", "fn f(a: f32) -> fn(f32) -> f32 { WORK |b: f32| a + b }", "f(1.0)(2.0)", 36],
    [
      "the count of a recursion",
      "fn power(a: f32, n: Int) -> f32 = if n == 0 { 1.0 } else { a * power(a, n - 1) }\n" +
        "fn f(n: Int) -> f32 { WORK grad(|a: f32| power(a, n))(1.0) }",
      "f(3)",
      36,
    ],
  ])("a large function that is called many times keeps %s", async (_, functions, call, total) => {
    const work = `let mut y = 1.0; ${"y = tanh(y * 0.5 + 1.0) - 0.5; ".repeat(400)}`;
    const calls = lines(12, () => `total += ${call};`);
    const text = `${functions.replace("WORK", work)}\nlet x = [[1.0, 1.0]];\nlet mut total = 0.0;\n${calls}\nprint(total);`;
    expect(await printed(text)).toBe(`${total}\n`);
  });

  test("a recursion is differentiated after the program has grown large", async () => {
    const text = `
      fn f0(x: f32) -> f32 = x
      ${lines(13, (k) => `fn f${k + 1}(x: f32) -> f32 = f${k}(f${k}(x))`)}
      fn power(a: f32, n: Int) -> f32 = if n == 0 { 1.0 } else { a * power(a, n - 1) }
      print(grad(|a: f32| power(f13(a), 3))(2.0));`;
    expect(await printed(text)).toBe("12\n");
  });

  test("constants that each use the last twice", async () => {
    const chain = lines(200, (k) => `const C${k + 1} = C${k} + C${k};`);
    const text = `const C0 = [1.0, 3.0] as f64;\n${chain}\nprint(C200 / (2.0 as f64) ** 200.0);`;
    expect(await printed(text)).toBe("[1, 3]\n");
  });

  test.each([
    ["an inlined function", "fn f(n: i32) -> f32 = A"],
    ["a recursive one", "fn f(n: i32) -> f32 = if n == 3 { f(n - 1) } else { A }"],
  ])("a constant that needs itself through %s is refused", async (_, f) => {
    const diagnostic = { code: "E1102", message: "`A` is defined in terms of itself" };
    await expect(elaborated(`${f}\nconst A = f(3);\nprint(A);`, {})).rejects.toMatchObject({ diagnostic });
  });

  test("a recursion whose type grows is refused", async () => {
    const text = "fn deep<P>(x: P, n: i32) -> i32 = if n == 0 { 0 } else { deep((x, 1), n - 1) }\nprint(deep(1, 3));";
    await expect(elaborated(text, {})).rejects.toMatchObject({ diagnostic: { code: "E1002" } });
  });
});

describe("an entry", () => {
  const text = `
    type Layer<D> is { w: f32[D] };
    fn f<B, D>(layer: Layer<D>, x: f32[B, D], rows: Nat = 2) -> f32[rows, D] where rows <= B = x[..rows] * layer.w`;

  test("is specialised to the sizes of its records", async () => {
    const sizes = [...(await checked(text)).functions.values()].flatMap((definition) => [...staticSizes(definition)]);
    expect(sizes.map((name) => name[0])).toEqual(["D"]);
  });

  test("compiles its defaults in, and leaves its requirements to the caller", async () => {
    const { parameters, requirements } = signatureOf(await checked(text), { name: "f", defaulted: new Set(["rows"]) });
    expect(parameters.map(({ name }) => name)).toEqual(["layer", "x"]);
    expect(requirements.map(({ left, right }) => [showDim(left), showDim(right)])).toEqual([["2", "B"]]);
  });

  test("places a failure inside the library at the user's call", async () => {
    const program = await elaborated(
      "fn f(offsets: i32[2], ids: index<3>[1]) -> Int =\n csr(offsets, ids, [1.0]).nnz()",
    );
    const places = [...instructionsIn(program.entry.body)].flatMap(({ op }) =>
      op.kind === "assert" ? [op.failure.place] : [],
    );
    expect(places).toMatchObject([{ file: "test.qn", line: 2 }]);
  });
});
