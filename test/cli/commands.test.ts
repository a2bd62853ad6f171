// The built command, run as a user runs it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { load, save, tensor } from "../../src/index.ts";
import { quoin, saying } from "../support/command.ts";
import { contents } from "../support/compare.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler } from "../support/native.ts";

const files = {
  "good.qn": 'fn main(n: i32, name: str = "x", scale: f32 = 1.0) -> i32 { print(name, scale > 1.0); n }',
  "shape.qn": "let x = zeros([2]) + zeros([3]);",
  "syntax.qn": "let x = (1;",
  "warn.qn": "print(sum(zeros([2, 3]).reshape([3, 2])) as i32);",
  "stop.qn": "fn main(i: Int) {\n    print(7);\n    print([1, 2].at(i));\n}",
  "data.qn": "fn main(path: str) { let x: u8[?N, 2] = load(path); print(N); }",
  "short-idx2-ubyte": new Uint8Array([0, 0, 8, 2, 0, 0, 0, 3, 0, 0, 0, 2, 1]),
  "binary.qn": new Uint8Array([0xff, 0xfe, 0x61, 0]),
  "empty/notes.txt": "",
};

describe("check", () => {
  test("is silent about a good program, and shows a fault with its code and place", () => {
    const folder = folderWith(files);
    expect(quoin(folder, "check good.qn")).toEqual({ status: 0, stdout: "", stderr: "" });
    expect(quoin(folder, "check shape.qn").stderr).toMatch(/^error\[E1311\].*\n {2}--> shape.qn:1:9\n/);
  });

  test("searches folders, and reports a shared import once", () => {
    const folder = folderWith({
      "a.qn": 'import "./b/c.vr";',
      "b/c.vr": "fn f() -> f32 = missing",
      "d.esq": "let x = ;",
    });
    const { status, stdout } = quoin(folder, "check --json .");
    expect([status, JSON.parse(stdout).diagnostics]).toMatchObject([
      1,
      [
        { code: "E1101", file: "b/c.vr" },
        { code: "E1001", file: "d.esq" },
      ],
    ]);
  });

  test("names in its JSON the files that it could not check", () => {
    const { status, stdout } = quoin(folderWith({ "a.qn": "print(1);" }), "check --json a.qn absent.qn");
    expect([status, JSON.parse(stdout)]).toEqual([1, { diagnostics: [], unchecked: ["absent.qn"] }]);
  });

  test("honours its settings", () => {
    const folder = folderWith({ ...files, "row.qn": "fn f<N>(x: f32[2, N], y: f32[N]) -> f32[2, N] = x + y" });
    expect(quoin(folder, "check warn.qn")).toEqual(saying(0, "warning[W2002]"));
    expect(quoin(folder, "check --deny-warnings warn.qn")).toEqual(saying(1, "error[W2002]"));
    for (const flag of ["--max-rank 1", "--no-broadcast", "--no-polymorphism"]) {
      expect(quoin(folder, `check row.qn ${flag}`)).toEqual(saying(1, "row.qn:1"));
    }
  });
});

describe("run", () => {
  test("passes parameters, and exits with what main returns", () => {
    expect(quoin(folderWith(files), "run good.qn --param n=3 --param name=a=b --param scale=1e1")).toEqual({
      status: 3,
      stdout: "a=b true\n",
      stderr: "",
    });
  });

  test("shows the line at which a program stops", () => {
    const { status, stdout, stderr } = quoin(folderWith(files), "run stop.qn --param i=5");
    expect([status, stdout, stderr]).toEqual([
      1,
      "7\n",
      expect.stringMatching(/5.*\n.*stop.qn:3:11\n.*\n 3 \| {5}print/),
    ]);
  });

  test("calls an entry on a file", async () => {
    const folder = folderWith({
      "f.qn": `type P<D> is { w: f32[D] };
        fn f<H, D>(p: P<D>, by: f32) -> (f32[H, D / H], P<D>) where H >= 1, D % H == 0 = ((p.w * by).reshape([H, D / H]), p)`,
    });
    await save(join(folder, "in.safetensors"), { p: { w: tensor([1, 2]) } });
    const call = "run f.qn --entry f --input in.safetensors --output out.safetensors";
    expect(quoin(folder, `${call} --param H=2 --param by=3`).status).toBe(0);
    expect(contents(await load(join(folder, "out.safetensors")))).toEqual(
      contents({ out: [tensor([[3], [6]]), { w: tensor([1, 2]) }] }),
    );
    expect(quoin(folder, `${call} --param H=2`)).toEqual(saying(1, "nothing for parameter `by`"));
    const contradicted = quoin(folder, `${call} --param H=2 --param by=3 --param D=4`);
    expect(contradicted).toEqual(saying(1, "D is given as 4, but the arguments of `f` make it 2"));
  });

  test("falls back to Wasm only when asked to choose", () => {
    const folder = folderWith(files);
    expect(quoin(folder, "run good.qn --param n=0 --backend auto", { CC: "false" }).stdout).toBe("x false\n");
    expect(quoin(folder, "run good.qn --param n=0 --backend native", { CC: "no-such-cc" })).toEqual(
      saying(1, "install"),
    );
  });

  test("the cache never serves stale code, and survives damage", () => {
    const folder = folderWith({
      "main.qn": 'import "./n.qn";\nprint(sum(ones([2, N])) as i32);',
      "n.qn": "const N = 1;",
    });
    const run = (flags = "") => quoin(folder, `run main.qn ${flags}`, { QUOIN_CACHE_DIR: "cache" });
    expect([run().stdout, run().stdout]).toEqual(["2\n", "2\n"]);
    expect(run("--max-rank 1")).toEqual(saying(1, "E1306"));
    writeFileSync(join(folder, "n.qn"), "const N = 2;");
    expect(run().stdout).toBe("4\n");
    for (const name of readdirSync(join(folder, "cache/programs"))) {
      const path = join(folder, "cache/programs", name);
      writeFileSync(path, readFileSync(path).subarray(0, -1));
    }
    expect(run().stdout).toBe("4\n");
  });

  test.skipIf(!hasCompiler())("damaged machine code is built again, never run (needs a C compiler)", () => {
    const folder = folderWith({ "main.qn": "print(sum(ones([2, 3])) as i32);" });
    const run = () => quoin(folder, "run main.qn --backend native", { QUOIN_CACHE_DIR: "cache" });
    expect(run().stdout).toBe("6\n");
    for (const name of readdirSync(join(folder, "cache/native"))) {
      const path = join(folder, "cache/native", name);
      const bytes = readFileSync(path);
      // The headers stay whole, so the system's loader has no cause to refuse either.
      if (name.endsWith(".node")) writeFileSync(path, bytes.subarray(0, 5000));
      if (name.endsWith(".so")) writeFileSync(path, bytes.fill(0, 4096, 8192));
    }
    expect(run().stdout).toBe("6\n");
  });
});

test.each([
  ["", 2, "Usage"],
  ["chek a.qn", 2, "Did you mean check"],
  ["run good.qn --backend tpu", 2, "native"],
  ["run good.qn --threads 0", 2, "threads"],
  ["run good.qn --param n", 2, "name=value"],
  ["run good.qn", 2, "`--param n=…`"],
  ["run good.qn --param n=1.5", 2, "must be i32"],
  ["run good.qn --param n=1 --param scales=2", 2, "did you mean `scale`"],
  ["run good.qn --entry other", 2, "no function `other`"],
  ["run good.qn --output x.npy", 2, "--entry"],
  ["explain E9", 2, "no code `E9`"],
  ["check absent.qn", 1, 'cannot read "absent.qn"'],
  ["check binary.qn", 1, "not UTF-8"],
  ["check empty", 1, "no .qn or .kyn files"],
  ["run empty", 1, "it is a folder"],
  ["run syntax.qn", 1, "error[E1001]"],
  ["run data.qn --param path=absent.npy", 1, '"absent.npy"'],
  ["run data.qn --param path=short-idx2-ubyte", 1, "truncated"],
])("bad input: quoin %s", (line, status, text) => expect(quoin(folderWith(files), line)).toEqual(saying(status, text)));

describe("shapes", () => {
  const text = `type Layer<D> is { weight: f32[D, D] };
fn forward<B, D, L>(layers: [Layer<D>; L], x: f32[B, D]) -> f32[B, D] where B >= 1 {
    let mut h = x;
    for layer in layers { h = h @ layer.weight; }
    h
}
fn outer<M, N>(a: f32[M], b: f32[N]) -> f32[M, N] = a.unsqueeze(1) * b + 1.0
fn doubled<D, L>(layers: [Layer<D>; L]) -> [Layer<D>; L] = tree_map(|w| w * 2.0, layers)
fn image<H, W, C>(x: f32[H, W, C]) where H % 4 == 0, H >= 3, (W - 4) / 2 == 12, C % 3 == 1, C <= 1000000 {}
fn heads<D, H>(x: f32[D], y: f32[H]) where H >= 1, D % H == 0, D >= 1 {}
fn irregular<M, N>(x: f32[M, N]) where M != 70000, N % 4 != 0 {}`;
  const shapes = (line: string) => quoin(folderWith({ "f.qn": text }), `shapes f.qn ${line}`);

  test("lists bindings", () => expect(shapes("").stdout).toMatch(/^3:13 +h: f32\[B, D\]$/m));

  test("gives an entry's requirements and costs as formulas", () => {
    expect(shapes("--entry forward").stdout).toMatch(
      /where +B >= 1\naccepts +B = 1, 2, 3, …\n.*\nparameters +layers: D \* D \* L\nFLOPs +2 \* B \* D \* D \* L\n/,
    );
    expect(shapes("--entry doubled").stdout).toMatch(/FLOPs +D \* D \* L\n/);
  });

  test("solves requirements, where the sizes that meet them are evenly spaced", () => {
    const accepted = (line: string) => /^accepts +(.*)\nreturns/ms.exec(shapes(line).stdout)?.[1].split(/\n +/);
    expect(accepted("--entry image")?.sort()).toEqual(["C = 1, 4, 7, …, 1000000", "H = 4, 8, 12, …", "W = 28, 29"]);
    expect(accepted("--entry heads")).toContain("D = 1, 2, 3, … if D % H == 0");
    expect(accepted("--entry heads --param H=6")).toEqual(["D = 6, 12, 18, …"]);
    expect(shapes("--entry irregular").stdout).toMatch(/N % 4 != 0\nreturns/);
  });

  test("lists the layers of a model file", () => {
    const folder = folderWith({ "m.kyn": "params:\n  w = 8\nmodel M:\n  input 3\n  dense $w relu\n" });
    const { stdout } = quoin(folder, "shapes m.kyn --param w=5");
    expect(stdout).toBe("M  input 3: [?,3]:float32\n   dense $w relu: [?,5]:float32\n");
  });

  test("puts sizes into them, if the entry accepts those", () => {
    expect(shapes("--entry outer --param M=10 --param N=100").stdout).toMatch(/FLOPs +2,000\npeak memory +4,440 bytes/);
    expect(shapes("--entry forward --param B=0")).toEqual(saying(1, "B >= 1"));
  });
});

test("explain prints a page", () => {
  expect(quoin(".", "explain e1311")).toMatchObject({ status: 0, stdout: expect.stringContaining("broadcast") });
});

test("doctor says what works, and why not", () => {
  const { status, stdout } = quoin(".", "doctor", { CC: "no-such-cc" });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/native +does not work.*no-such-cc[\s\S]*wasm +works[\s\S]*chooses wasm/),
  ]);
});

test("the example learns", () => {
  const { stdout } = quoin(".", "run examples/fashion.qn --backend auto --param epochs=2");
  expect(Number(/test accuracy: (.*)/.exec(stdout)?.[1])).toBeGreaterThan(0.75);
});
