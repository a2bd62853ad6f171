// Files as programs meet them: `load` and `save` on each back end, the checker, and `quoin inspect`.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { buildJavaScript } from "../../src/build/javascript.ts";
import { callEntry } from "../../src/driver/call.ts";
import type { BackendOptions } from "../../src/driver/host.ts";
import { inspectData } from "../../src/driver/inspect/index.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { runProgram } from "../../src/driver/run.ts";
import { check, compile, load, save, type Tensor, tensor } from "../../src/index.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler } from "../support/native.ts";
import { needing, pythonWith } from "../support/outside.ts";

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

/** All that the program writes, to both streams. */
async function run(folder: string, text: string, backend: BackendOptions["backend"] = "interp"): Promise<string> {
  let output = "";
  const write = (piece: string) => {
    output += piece;
  };
  await runProgram({ ...nodeHost, stdout: write, stderr: write }, { path: join(folder, "main.qn"), text }, { backend });
  return output;
}

async function diagnosed(folder: string, text: string): Promise<string> {
  const found = await check(text, { file: join(folder, "main.qn") });
  return found.map(({ code, message, notes }) => [code, message, ...notes].join("\n")).join("\n");
}

const ones = (...shape: number[]) => ({ data: new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(1), shape });
const birds = "Kind;Mass (g);Depth;type;Tagged\nb;3750;18,5;x;yes\na;1200;NA;y;no\nb;4100;2,25;z;no\nTotal;9050;;;\n";

describe.each(["interp", "wasm", "native"] as const)("on %s", (backend) => {
  const isAbsent = backend === "native" && !hasCompiler;
  test.skipIf(isAbsent)(needing(!isAbsent, "a C compiler", "tables and long tensors load and save"), async () => {
    const folder = folderWith({ "birds.csv": birds });
    const count = 300_000;
    await save(join(folder, "long.npz"), { x: tensor(Float64Array.from({ length: count }, (_, at) => at % 251)) });
    const output = await run(
      folder,
      `type Birds<N> is { kind: index<2>[N], mass_g: i32[N], depth: f32[N], type_: [str; N], tagged: bool[N] };
      type Bird is { kind: str, depth: f32 };
      let birds: Birds<?N> = load("birds.csv");
      print(birds);
      let rows: [Bird; N] = load("birds.csv", footer=1);
      print(rows);
      let x: f32[N, ?F] = load("birds.csv", without=["type", "tagged"], one_hot=true, footer=1);
      print(x);
      save("birds-out.csv", birds);
      save("rows.tsv", rows);
      save("x.csv.gz", x);
      let again: f32[N, F] = load("x.csv.gz");
      print(again);
      let long: bf16[?L] = load("long.npz");
      save("long.npz", long[..Min(L, 1)]);
      print(L, sum(long as f64), long.at(L - 1));`,
      backend,
    );
    const matrix = "[[0, 1, 3750, 18.5], [1, 0, 1200, nan], [0, 1, 4100, 2.25]]";
    const total = Array.from({ length: count }, (_, at) => at % 251).reduce((a, b) => a + b);
    expect(output.trimEnd().split("\n")).toEqual([
      'note: "birds.csv": left out row 5, under the table: "Total"',
      'Birds { kind: [1, 0, 1], mass_g: [3750, 1200, 4100], depth: [18.5, nan, 2.25], type_: ["x", "y", "z"], tagged: [true, false, false] }',
      '[Bird { kind: "b", depth: 18.5 }, Bird { kind: "a", depth: nan }, Bird { kind: "b", depth: 2.25 }]',
      matrix,
      matrix,
      `${count} ${total} ${(count - 1) % 251}`,
    ]);
    expect(readFileSync(join(folder, "birds-out.csv"), "utf8")).toBe(
      "kind,mass_g,depth,type_,tagged\n1,3750,18.5,x,1\n0,1200,,y,0\n1,4100,2.25,z,0\n",
    );
    expect(readFileSync(join(folder, "rows.tsv"), "utf8")).toBe("kind\tdepth\nb\t18.5\na\t\nb\t2.25\n");
  });
});

test.each([
  ["a,b\n1,2\n3,\n", "i32[?N, 2]", "row 3, column `b` has no value"],
  ["a,b\n1,2\n3,4.5\n", "i32[?N, 2]", "row 3, column `b` holds 4.5"],
  ["a\n1\n300\n", "u8[?N]", "row 3, column `a` holds 300"],
  ["a\n9007199254740993\n", "i64[?N]", "too many digits"],
])("a table's cell that does not fit: %j as %s", async (contents, type, phrase) => {
  const folder = folderWith({ "t.csv": contents });
  await expect(run(folder, `let x: ${type} = load("t.csv"); print(x);`, "wasm")).rejects.toThrow(phrase);
});

test("TypeScript loads a table's columns, or a plain matrix, and names its settings", async () => {
  const folder = folderWith({ "named.csv": "a;b\n1,234;x\n", "plain.csv": "1,2\n3,4\n" });
  await expect(load(join(folder, "named.csv"))).rejects.toMatchObject({
    notes: expect.arrayContaining([expect.stringContaining('load(path, { decimal: "," })')]),
  });
  const { a, b } = await load<{ a: Tensor; b: string[] }>(join(folder, "named.csv"), { decimal: "," });
  expect([a.toArray(), b]).toEqual([[1.234], ["x"]]);
  expect((await load<Tensor>(join(folder, "plain.csv"))).toArray()).toEqual([
    [1, 2],
    [3, 4],
  ]);
});

test("an array is saved as rows", async () => {
  const path = join(folderWith(), "rows.csv");
  await save(path, [
    [1, 2, 3],
    [4, 5, 6],
  ]);
  expect(readFileSync(path, "utf8")).toBe("1,2,3\n4,5,6\n");
  await save(path, { name: ["=a", "b"], at: [ones(2), ones(2)] });
  expect(readFileSync(path, "utf8")).toBe("name,at.0,at.1\n'=a,1,1\nb,1,1\n");
});

test("a build carries the table reader only if its program needs it", async () => {
  const folder = folderWith({ "t.csv": "a\n1\n", "t.json": "[1]" });
  const hasReader = async (name: string) => {
    const file = { path: join(folder, "f.qn"), text: `fn f() -> f32[1] { load("${name}") }` };
    return `${(await buildJavaScript(nodeHost, file)).get("runtime.js")}`.includes("CSV_QUOTE_NOT_CLOSED");
  };
  expect([await hasReader("t.csv"), await hasReader("t.json")]).toEqual([true, false]);
});

test("--input converts elements as load does", async () => {
  const folder = folderWith();
  const input = join(folder, "input.npz");
  const file = {
    path: "f.qn",
    text: "type P is { w: [f32[2]; 1] };\nfn f(p: P, n: u8[1]) -> f32[2] { p.w[0] * (n as f32) }",
  };
  const output: string[] = [];
  const host = { ...nodeHost, stdout: (text: string) => void output.push(text) };
  const call = async (n: number) => {
    await save(input, { p: { w: [tensor([0.5, 2], { dtype: "f64" })] }, n: tensor([n], { dtype: "i64" }) });
    await callEntry(host, file, { entry: "f", input, backend: "interp" });
  };
  await call(3);
  expect(output).toEqual(["[1.5, 6]\n"]);
  await expect(call(256)).rejects.toThrow("`n` holds 256");
});

describe("the checker", () => {
  const types = `type Linear is { weight: f32[2, 3] };
    type Net is { layers: [Linear; 2], norm: f32[3] };
    type Stack is { layers: [Linear; 2] };
    type Deep is { nets: [Stack; 2] };
    type Outer is { model: Net };
    type Head is { embed_tokens: Linear, lm_head: Linear };
    type Conv is { kernel: f32[4, 2, 3, 3] };
    type Pair is { weight: f32[2, 3], bias: f32[2] };
    type Columns<N> is { dept: f32[N] };\n`;
  const linear = { weight: ones(2, 3) };
  const net = { layers: [linear, linear], norm: ones(3) };

  test.each<[string, unknown, ...string[]]>([
    [
      "Net",
      { ...net, layers: [linear, { weight: ones(3, 2) }] },
      "`layers.1.weight` is f32[3, 2], but f32[2, 3]",
      "transposed",
    ],
    ["Net", { ...net, layers: [linear, { wieght: ones(2, 3) }] }, "did you mean `layers.1.wieght`"],
    ["Net", { module: net }, "start with `module.`"],
    ["Outer", net, "lack `model.`"],
    ["Net", { ...net, norm: ones(1, 3) }, "axes of size 1"],
    ["Conv", { kernel: ones(3, 3, 2, 4) }, "transposed", "`permute`"],
    ["Net", { ...net, layers: { 0: linear, 2: linear } }, "`layers.2.weight`", "`()` in each gap"],
    [
      "Deep",
      { nets: [{ layers: { 0: linear, 2: linear } }, { layers: { 0: linear, 2: linear } }] },
      "it has `nets.0.layers.2.weight`",
    ],
    ["Head", { embed_tokens: linear }, "tied to `embed_tokens.weight`"],
  ])("explains a checkpoint that is no %s, case %#", async (type, value, ...phrases) => {
    const folder = folderWith();
    await save(join(folder, "m.safetensors"), value);
    const text = await diagnosed(folder, `${types}let m: ${type} = load("m.safetensors"); print(m);`);
    for (const phrase of ["E1601", ...phrases]) expect(text).toContain(phrase);
  });

  test("names the shard", async () => {
    const program = (path: string) =>
      `type Net is { scale: f32[4] }; let m: Net = load(${JSON.stringify(path)}); print(m);`;
    expect(await diagnosed(".", program(fixture("sharded")))).toMatch(
      /`scale` is bf16\[3\], but f32\[4\].*part0.safetensors/s,
    );
    const folder = folderWith({ "model.safetensors.index.json": '{"weight_map": {"scale": "gone.safetensors"}}' });
    expect(await diagnosed(".", program(folder))).toMatch(/shard "gone.safetensors".*no such file/);
  });

  test.each([
    ['f32[?N, 5] = load("birds.csv")', "E1601", "row 2, column `Kind`", 'load(path, without=["Kind"])'],
    ['Columns<?N> = load("birds.csv")', "E1601", "did you mean `Depth`"],
    ['f32[?N, 3] = load("long.csv")', "E1601", "f32[?, 2], but f32[N, 3]"],
    ['f32[?N, 2] = load("long.csv", decimals=",")', "E1103", "did you mean `decimal`"],
    ['f32[?N, 2] = load("long.csv", decimal=format("."))', "E1102", "literal"],
    ['u8[?N] = load("pointer.txt")', "E1601", "Git LFS"],
  ])("refuses %s", async (statement, ...phrases) => {
    const folder = folderWith({
      "birds.csv": birds,
      "long.csv": `a,b\n${"1.5,2.5\n".repeat(150_000)}`,
      "pointer.txt": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n",
    });
    const text = await diagnosed(folder, `${types}let x: ${statement}; print(x);`);
    for (const phrase of phrases) expect(text).toContain(phrase);
    expect(await diagnosed(folder, 'let x: f32[150000, 2] = load("long.csv"); print(x);')).toBe("");
  });
});

describe("what inspect prints loads the file", () => {
  test("a checkpoint, with arrays for numbered names and tuples for gaps", async () => {
    const folder = folderWith();
    const path = join(folder, 'a "b".safetensors');
    const block = { attention: { weight: ones(1, 2) }, in: ones(1) };
    const value = {
      blocks: [block, block],
      head: { 0: block.attention, 2: { bias: ones(1) } },
      "list/x:0": { y: ones() },
      list: { y: ones() },
      title: "t",
    };
    await save(path, value);
    const text = inspectData(nodeHost, path);
    for (const phrase of ["blocks: [Block; 2]", "head: (HeadItem, (), HeadItem_2)", "in_: f32[1]"])
      expect(text).toContain(phrase);
    const use =
      "print(checkpoint.blocks[1].attention.weight, checkpoint.head.2.bias, checkpoint.list_x_0.y, checkpoint.title);";
    expect(await run(folder, text + use)).toBe("[[1, 1]] [1] 1 t\n");
  });

  test.each([
    [
      "birds.csv",
      birds,
      "print(table.kind, table.mass_g, table.type_);",
      '[1, 0, 1] [3750, 1200, 4100] ["x", "y", "z"]',
    ],
    [
      "odd.csv",
      '"a\n*/ b",%,Größe,c\n1,2,3.5,4\n5,6,7,x\n1,1,1,1\n',
      "print(table);",
      "Table { a_b: [1, 5, 1], column2: [2, 6, 1], größe: [3.5, 7, 1] }",
    ],
    ["plain.txt", "1 2\n3 4\n", "print(table);", "[[1, 2], [3, 4]]"],
    ["notes.txt", "hi", "print(data);", "[104, 105]"],
    [
      "rows.json",
      '{"rows": [{"x": 1, "y": null}, {"x": 2.5, "y": 1}], "a-b": ["p", [1, 2]]}',
      "print(data.rows, data.a_b);",
      '[Row { x: 1 }, Row { x: 2.5 }] ("p", [1, 2])',
    ],
  ])("%s", async (name, contents, use, expected) => {
    const folder = folderWith({ [name]: contents });
    const output = await run(folder, inspectData(nodeHost, join(folder, name)) + use);
    expect(output.trimEnd().split("\n").at(-1)).toBe(expected);
  });

  test.each([
    ["sharded", "checkpoint.step", "7"],
    ["compressed.npz", "checkpoint.b", "[1, 2]"],
    ["labels-idx1-ubyte.gz", "data", "[9, 0, 3, 1]"],
  ])("%s", async (name, use, expected) => {
    expect(await run(".", `${inspectData(nodeHost, fixture(name))}print(${use});`)).toBe(`${expected}\n`);
  });

  test("a table with settings, and a run folder", async () => {
    const manifest = { model: "Net", features: ["a", "b"], metrics: { accuracy: 0.98765 } };
    const folder = folderWith({ "t.csv": "a;b\n1,234;2\n", "run_manifest.json": JSON.stringify(manifest) });
    expect(await run(folder, `${inspectData(nodeHost, join(folder, "t.csv"), { decimal: "," })}print(table.a);`)).toBe(
      "[1.234]\n",
    );
    await save(join(folder, "model.safetensors"), { net: [{ bias: ones(2) }] });
    const text = inspectData(nodeHost, folder);
    expect(text).toContain("// features: a, b\n// metrics: accuracy 0.9877");
    expect(await run(folder, `${text}print(checkpoint.net[0].bias);`)).toBe("[1, 1]\n");
  });
});

const python = pythonWith("numpy", "torch", "safetensors");

test.skipIf(!python)(
  needing(python, "PyTorch", "NumPy and PyTorch read what is saved, and write what is loaded"),
  async () => {
    const folder = folderWith();
    await run(
      folder,
      `type All is { b: bool[2], u: u8[2], s: i16[2], i: i32[2], l: i64[2], h: f16[2], g: bf16[2], f: f32[2], d: f64[2] };
    type Tree is { all: [All; 1], step: i64, none: f32[0, 3], größe: f32[2, 1] };
    let x: f32[2] = [0.0, 3.0];
    let all = All { b: x > 0.0, u: x as u8, s: x as i16, i: x as i32, l: x as i64, h: x as f16, g: x as bf16, f: x, d: x as f64 };
    let tree = Tree { all: [all], step: 7, none: zeros([0, 3]), größe: [[0.1], [-2.0]] };
    save("tree.safetensors", tree);
    save("tree.npz", tree);
    save("tree.json", tree);
    save("all.csv", all);
    save("matrix.npy.gz", tree.größe);
    save("matrix.csv", tree.größe);`,
    );
    execFileSync(python ?? "", [fixture("exchange.py")], { cwd: folder });

    const counting = (values: ArrayLike<number | bigint>) =>
      Array.from(values).every((value, at) => Number(value) === at);
    for (const name of ["large.npz", "zip64.npz"]) {
      const { fortran, plain } = await load<Record<string, Tensor>>(join(folder, name));
      expect([fortran.shape, counting(fortran.data()), plain.shape, counting(plain.data())]).toEqual([
        [300, 50, 20],
        true,
        [400_000],
        true,
      ]);
    }
    const tied = await load<Record<string, { weight: Tensor }>>(join(folder, "tied.safetensors"));
    expect(tied.head.weight.data()).toBe(tied.embedding.weight.data());
    const use = "print(checkpoint.head.weight, checkpoint.embedding.weight);";
    expect(await run(folder, inspectData(nodeHost, join(folder, "tied.safetensors")) + use)).toBe(
      "[[1, 2]] [[1, 2]]\n",
    );
    for (const name of ["new.pt", "old.pt"]) await expect(load(join(folder, name))).rejects.toThrow("PyTorch pickle");
    writeFileSync(join(folder, "pytorch_model.bin"), readFileSync(join(folder, "new.pt")));
    await expect(load(folder)).rejects.toThrow("PyTorch pickle");
  },
);

describe("from TypeScript", () => {
  test("what `load` gives fits the type that `inspect` prints", async () => {
    const path = join(folderWith(), "m.safetensors");
    const layer = (value: number) => ({ weight: tensor([value]) });
    await save(path, {
      mlp: { 0: layer(1), 2: layer(2) },
      head: [layer(4)],
      in: tensor([8]),
      "kernel:0": tensor([16]),
    });
    const source = `type Layer is { weight: f32[1] };
      type Net is { mlp: (Layer, (), Layer), head: (Layer, ()), in_: f32[1], kernel_0: f32[1] };
      fn total(net: Net) -> f32 = sum(net.mlp.0.weight + net.mlp.2.weight + net.head.0.weight + net.in_ + net.kernel_0)`;
    const { total } = (await compile<{ total(net: object): Tensor }>(source, { backend: "interp" })).functions;
    const net = await load(path);
    expect(total(net).item()).toBe(31);
    expect(() => total({ ...net, mlp: [layer(1)] })).toThrow("`net.mlp[2]` of `total` is missing");
  });

  test("a tensor of a type that Quoin lacks is left out, with a note", async () => {
    const header = JSON.stringify({
      eight: { dtype: "F8_E4M3", shape: [1], data_offsets: [0, 1] },
      byte: { dtype: "U8", shape: [1], data_offsets: [1, 2] },
    });
    const path = join(folderWith(), "m.safetensors");
    writeFileSync(path, Uint8Array.of(header.length, ...Array(7).fill(0), ...Buffer.from(header), 3, 7));
    const stderr = vi.spyOn(nodeHost, "stderr").mockImplementation(() => {});
    onTestFinished(() => stderr.mockRestore());
    const loaded = await load<Record<string, Tensor>>(path);
    expect(Object.entries(loaded).map(([name, found]) => [name, found.toVector()])).toEqual([["byte", [7]]]);
    expect(stderr).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("left out `eight`"));
  });

  const ring: { next?: object } = {};
  ring.next = ring;
  test.each([
    [new Map([["a", tensor([1])]]), "found a Map"],
    [{ weights: Promise.resolve(tensor([1])) }, "found a Promise"],
    [{ weights: new ArrayBuffer(4) }, "found an ArrayBuffer"],
    [ring, "contains itself"],
  ])("`save` refuses what it cannot look into, and keeps the old file, case %#", async (value, message) => {
    const path = join(folderWith({ "m.safetensors": "old" }), "m.safetensors");
    await expect(save(path, value)).rejects.toThrow(message);
    expect(readFileSync(path, "utf8")).toBe("old");
  });
});
