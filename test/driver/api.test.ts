import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { maxSpecialisations } from "../../src/driver/functions.ts";
import type { Host } from "../../src/driver/host.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import {
  CompileError,
  check,
  compile,
  compileFile,
  load,
  RuntimeError,
  ShapeError,
  save,
  Tensor,
  tensor,
} from "../../src/index.ts";
import { compileWith } from "../../src/tensor/api.ts";
import { contents } from "../support/compare.ts";
import { folderWith } from "../support/folder.ts";
import { backends, compilerStarts, kernelCount, requireBackend } from "../support/programs.ts";

type Functions = Record<string, (...values: unknown[]) => Tensor>;

const ones = (...shape: number[]) =>
  new Tensor(new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(1), shape, "cpu", "f32");

/** A program on the interpreter, with a count of how often it has been compiled. */
async function counting(text: string, dims?: Record<string, number>) {
  const compiled: (readonly string[])[] = [];
  const host: Host = {
    ...nodeHost,
    async openBackend() {
      const backend = await nodeHost.openBackend({ backend: "interp" });
      const compiler = await backend.compiler();
      return {
        ...backend,
        compiler: async () => (program, effects) => {
          compiled.push(program.signature.sizes.map((name) => name.split("#")[0]));
          return compiler(program, effects);
        },
      };
    },
  };
  return { compiled, ...(await compileWith<Functions>(host, { path: "test.qn", text }, { dims })) };
}

const dense = `
  type Dense<In, Out> is { weight: f32[Out, In], bias: f32[Out] };
  fn forward<B, In, Out>(p: Dense<In, Out>, x: f32[B, In]) -> f32[B, Out] = x @ p.weight.transpose() + p.bias`;
const layer = (inputs: number, outputs: number) => ({ weight: ones(outputs, inputs), bias: ones(outputs) });

describe("check", () => {
  const wrong = "let x = zeros([2]) + zeros([3]);";

  test("gives diagnostics as plain data", async () => {
    expect(await check(dense)).toEqual([]);
    expect(await check(wrong, { file: "net.qn" })).toMatchObject([
      { code: "E1311", severity: "error", file: "net.qn", line: 1, column: 9, endLine: 1, endColumn: 32 },
    ]);
  });

  test("honours the shape settings", async () => {
    expect(await check("let x = zeros([1, 2, 3]);", { shapes: { maxRank: 2 } })).toMatchObject([{ code: "E1306" }]);
  });

  test("answers, however deeply definitions nest", async () => {
    const aliases = Array.from({ length: 5000 }, (_, level) => `type T${level} is (T${level + 1},);`);
    const diagnostics = await check(`${aliases.join("\n")}\ntype T5000 is f32;`);
    expect(new Set(diagnostics.map(({ code }) => code))).toEqual(new Set(["E1002"]));
  });

  test("compile rejects with them", async () => {
    await expect(compile(wrong, { backend: "interp" })).rejects.toThrow(CompileError);
    await expect(compile(wrong, { backend: "interp" })).rejects.toMatchObject({ diagnostics: [{ code: "E1311" }] });
  });
});

describe("what is compiled when", () => {
  test("a record's sizes are static, and the others are not", async () => {
    const { functions, compiled } = await counting(dense);
    for (const batch of [1, 5, 0]) expect(functions.forward(layer(3, 2), ones(batch, 3)).shape).toEqual([batch, 2]);
    expect(compiled).toEqual([["B"]]);
    expect(functions.forward(layer(4, 1), ones(1, 4)).toVector()).toEqual([5]);
    functions.forward(layer(3, 2), ones(7, 3));
    expect(compiled).toHaveLength(2);
  });

  test("@jit specialises, up to a cap", async () => {
    const { functions, compiled } = await counting("@jit fn total<..S>(x: f32[..S]) -> f32 = sum(x)");
    for (let size = 0; size < maxSpecialisations + 5; size++) expect(functions.total(ones(size)).item()).toBe(size);
    expect(compiled.map((sizes) => sizes.length)).toEqual([...Array(maxSpecialisations).fill(0), 1]);
  });

  test("dims settle what the arguments leave open", async () => {
    const text = "fn heads<H, D>(x: f32[D]) -> f32[H, D / H] where H >= 1, D % H == 0 = x.reshape([H, D / H])";
    const { functions, compiled } = await counting(text, { H: 4 });
    expect(functions.heads(ones(8)).shape).toEqual([4, 2]);
    expect(compiled).toEqual([["D"]]);
    expect(() => functions.heads(ones(6))).toThrow(/D % H == 0/);
    const open = (await counting(text)).functions;
    expect(() => open.heads(ones(8))).toThrow(/do not determine H/);
  });

  test("ranks and element types come from the call", async () => {
    const { functions, compiled } = await counting(
      "fn scale<T: Float, ..B, D>(by: T, x: T[..B, D]) -> T[..B, D] = x * by",
    );
    expect(functions.scale(2, ones(2)).toArray()).toEqual([2, 2]);
    expect(functions.scale(3, ones(1, 1, 2)).toArray()).toEqual([[[3, 3]]]);
    expect(functions.scale(0.1, tensor([1], { dtype: "f64" })).toArray()).toEqual([0.1]);
    functions.scale(1, ones(9));
    expect(compiled).toHaveLength(3);
    expect(() => functions.scale(2, tensor([1], { dtype: "i32" }))).toThrow(/`x`.*`Float`/);
    expect(() => functions.scale(2, ones())).toThrow(ShapeError);
  });

  test("a rank is read from the call, and an axis from dims", async () => {
    const text = `fn collapse<Rank, Axis, S: Shape<Rank>>(t: Tensor<f32, S>) -> Tensor<f32, S.without(Axis)>
      where Axis < Rank = sum_axis(t, Axis)`;
    const { collapse } = (await counting(text, { Axis: 1 })).functions;
    expect(collapse(ones(2, 3)).toArray()).toEqual([3, 3]);
    expect(() => collapse(ones(2))).toThrow(/requires `Axis < Rank`/);
    const open = (await counting(text)).functions;
    expect(() => open.collapse(ones(2, 3))).toThrow(/do not determine Axis/);
  });

  test("an axis may be a parameter, and an integer in a where clause may be negative", async () => {
    const { functions } = await counting(`
      fn collapse<Rank, S: Shape<Rank>>(t: Tensor<f32, S>, axis: Nat) -> Tensor<f32, S.without(axis)>
        where axis < Rank = sum_axis(t, axis)
      fn widest(x: f32[2, 3], axis: Int) -> f32 where axis >= -2, axis < 2 = max(sum(x, axis=axis))
      fn near(x: f32[3], offset: Int) -> f32 where offset >= -1, offset <= 1 = x[1 + offset]`);
    expect([0, 1].map((axis) => functions.collapse(ones(2, 3), axis).toArray())).toEqual([
      [2, 2, 2],
      [3, 3],
    ]);
    expect([0, -1].map((axis) => functions.widest(ones(2, 3), axis).item())).toEqual([2, 3]);
    expect(() => functions.collapse(ones(2, 3), 2)).toThrow(/requires `axis < Rank`/);
    expect(() => functions.widest(ones(2, 3), 0.5)).toThrow(/`axis`.*whole number/);
    expect(functions.near(tensor([4, 5, 6]), -1).item()).toBe(4);
    expect(() => functions.near(tensor([4, 5, 6]), -2)).toThrow(/offset >= -1/);
  });

  test("a function over a protocol is refused", async () => {
    const text = "type Sized is protocol { fn total(&self) -> f32; };\nfn measure<T: Sized>(x: T) -> f32 = x.total()";
    const { measure } = (await counting(text)).functions;
    expect(() => measure({ v: ones(2) })).toThrow(/generic over a protocol/);
  });

  test("whole types come from the call", async () => {
    const { functions } = await counting("fn cleared<P>(p: P) -> P = zeros_like(p)");
    expect(functions.cleared({ a: ones(2), b: [ones()] })).toEqual({ a: tensor([0, 0]), b: [tensor(0)] });
  });

  test("defaults may be left out", async () => {
    const { f } = (await counting("fn f(x: f32, a: f32 = 2.0, b: f32 = 10.0) -> f32 = x * a + b")).functions;
    expect([f(1), f(1, 3), f(1, undefined, 0), f(1, 3, 1)].map((result) => result.item())).toEqual([12, 13, 2, 4]);
    expect(() => f(1, 2, 3, 4)).toThrow(ShapeError);
  });

  test("an argument that breaks a refinement or a `where` clause is a ShapeError", async () => {
    const { functions } = await counting(`
      fn low<N>(x: (f32[N], Tensor<f32{self < 1.0}, [N]>)) -> f32 = sum(x.1)
      fn pick<N>(x: f32[N], i: Nat{self < x.shape[0]}) -> f32 = x[i]
      fn either<N>(x: f32[N]) -> f32 where N == 1 || N == 3 = sum(x)`);
    const refusal = (text: string) =>
      expect.objectContaining({ name: "ShapeError", message: expect.stringContaining(text) });
    expect(() => functions.low([ones(2), ones(2)])).toThrow(refusal("argument `x` of `low`: the value 1 does not"));
    expect(functions.pick(tensor([3, 4]), 1).item()).toBe(4);
    expect(() => functions.pick(ones(2), 2)).toThrow(refusal("argument `i` of `pick`"));
    expect(() => functions.either(ones(2))).toThrow(refusal("`either` requires"));
  });

  test("a placeholder is refused only when it is reached", async () => {
    const { functions } = await counting("fn later(x: f32) -> f32;\nfn now(x: f32) -> f32 = x");
    expect(functions.now(1).item()).toBe(1);
    expect(() => functions.later(1)).toThrow(/E1105/);
  });

  test("a second batch size starts no C compiler, and nor does a second compile", async (context) => {
    requireBackend("native", context);
    const text = `${dense} * 3.0`;
    const { forward } = (await compile<Functions>(text, { backend: "native" })).functions;
    const before = compilerStarts();
    forward(layer(3, 2), ones(4, 3));
    const after = compilerStarts();
    expect(after).toBeGreaterThan(before);
    expect(forward(layer(3, 2), ones(1, 3)).toVector()).toEqual([6, 6]);
    (await compile<Functions>(text, { backend: "native" })).functions.forward(layer(3, 2), ones(77, 3));
    expect(compilerStarts()).toBe(after);
  });

  test.each([
    ["fn f<N>(x: f32[N], a: f32[N], b: f32[N]) -> f32[N] = gelu(x * a + b)"],
    ["fn f<B, N>(x: f32[B, N]) -> f32[B, N] { let e = exp(x - max(x, axis=-1)); e / sum(e, axis=-1) }"],
  ])("one kernel: %s", async (text) => expect(await kernelCount(text, "f")).toBe(1));
});

test.for(backends)("values cross in both directions on %s", async (backend, context) => {
  requireBackend(backend, context);
  const folder = folderWith({
    "lib/pair.qn": "type Pair<N> is { a: f32[N], b: i32 };",
    "main.qn": `import "./lib/pair.qn";
      fn f<N, L, K>(pairs: [Pair<N>; L], ids: index<N>[K], at: Int, name: str) -> (Pair<K>, str) =
          (Pair { a: pairs.at(at).a[ids], b: L as i32 }, format("{}!", name))`,
  });
  const program = await compileFile(join(folder, "main.qn"), { backend, threads: 1 });
  const pairs = [
    { a: tensor([1, 2]), b: 0, extra: null },
    { a: tensor([3, 4]), b: 0 },
  ];
  await save(join(folder, "out.safetensors"), { out: program.functions.f(pairs, [1, 1, 0], 1, "é") });
  expect(contents(await load(join(folder, "out.safetensors")))).toMatchObject({
    out: [contents({ a: tensor([4, 4, 3]), b: tensor(2, { dtype: "i32" }) })],
  });
  expect(program.functions.f(pairs, [], 0, "é")).toMatchObject([{ a: { shape: [0] } }, "é!"]);
  expect(() => program.functions.f(pairs, [2], 0, "")).toThrow(/`ids`.*holds 2/);
  expect(() => program.functions.f(pairs, [0], 2, "")).toThrow(RuntimeError);
  expect(program.backend).toBe(backend);
});

test.for(["native", "wasm"] as const)("a key gives the interpreter's very numbers on %s", async (backend, context) => {
  requireBackend(backend, context);
  const text = "fn draw() -> f32[2000] = concat(normal(key(1), [1000]), uniform(key(2), [1000], low=-0.3, high=0.7))";
  const drawn = async (on: typeof backend | "interp") =>
    (await compile<Functions>(text, { backend: on })).functions.draw().toVector();
  expect(await drawn(backend)).toEqual(await drawn("interp"));
});
