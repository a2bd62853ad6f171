// What the programs under test/programs cannot show: several files, settings, limits, and the library itself.
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { render } from "../../src/base/render.ts";
import { checkLibrary } from "../../src/check/index.ts";
import { showType } from "../../src/check/types/show.ts";
import { checkFiles, codesOf } from "./checking.ts";

const lines = (amount: number, line: (position: number) => string) =>
  Array.from({ length: amount }, (_, position) => line(position)).join("\n");

test("every function of the library checks, with no solver", () => {
  expect(checkLibrary().map((diagnostic) => render(diagnostic))).toEqual([]);
});

test("bindings have the types that a reader expects", async () => {
  const { bindings } = await checkFiles({
    "main.qn": "fn f<B>(x: f32[B, 6]) { let y = sum(x, axis=1); let (a, _) = chunk(x, 2, 1); let i = argmax(x, -1); }",
  });
  expect(bindings.map(({ name, type }) => `${name}: ${type}`)).toEqual([
    "x: f32[B, 6]",
    "y: f32[B, 1]",
    "a: f32[B, 3]",
    "i: index<6>[B, 1]",
  ]);
});

describe("imports", () => {
  const layers = "const Width = 2; type Dense<N> is { w: f32[N] }; fn total<N>(d: Dense<N>) -> f32 = sum(d.w)";

  test("a prefix reaches constants, types and functions, and hides them otherwise", async () => {
    const main = `import "./layers.qn" as nn;
      let d: nn.Dense<nn.Width> = nn.Dense { w: zeros([nn.Width]) };
      print(nn.total(d), grad(nn.total)(d).w);`;
    expect(await codesOf({ "main.qn": main, "layers.qn": layers })).toEqual([]);
    expect(await codesOf({ "main.qn": `${main} total(d); nn.other(d);`, "layers.qn": layers })).toEqual([
      "E1101",
      "E1101",
    ]);
  });

  test("files may import one another", async () => {
    const files = {
      "a.qn": 'import "./b.qn"; fn even(n: i32) -> bool = n == 0 || odd(n - 1)',
      "b.qn": 'import "./a.qn"; fn odd(n: i32) -> bool = n != 0 && even(n - 1)',
    };
    expect(await codesOf(files)).toEqual([]);
  });

  test("a name from two imports is an error only where it is used", async () => {
    const files = { "a.qn": layers, "b.qn": layers };
    const imports = 'import "./a.qn"; import "./b.qn";';
    expect(await codesOf({ "main.qn": imports, ...files })).toEqual([]);
    expect(await codesOf({ "main.qn": `${imports} print(Width);`, ...files })).toEqual(["E1101"]);
  });

  test("a shadow stays in its file", async () => {
    const files = { "main.qn": 'import "./a.qn"; fn sum() {} print(f());', "a.qn": "fn f() -> f32 = sum([1.0])" };
    expect(await codesOf(files)).toEqual([]);
  });

  test("a missing file is one error", async () => {
    expect(await codesOf('import "./gone.qn"; fn f(d: Dense<3>) -> f32 = total(d)')).toEqual(["E1101"]);
  });
});

describe("settings", () => {
  test("with no broadcasting, scalars and the library's own code still do", async () => {
    const shapes = { enableBroadcast: false };
    expect(await codesOf("let x = zeros([2, 3]) + zeros([3]);", { shapes })).toEqual(["E1311"]);
    const { program, diagnostics } = await checkFiles(
      { "main.qn": "let x = outer(ones([2]), ones([3])) * 2.0;" },
      { shapes },
    );
    const outer = program?.libraryFunction("outer");
    expect(diagnostics).toEqual([]);
    expect(outer && program?.instantiate(outer, new Map()).kind).toBe("body");
  });

  test("with no polymorphism, every size is a number", async () => {
    const shapes = { enablePolymorphism: false };
    expect(await codesOf("fn f(x: f32[3]) -> f32[3] = relu(x)", { shapes })).toEqual([]);
    expect(await codesOf("fn f<N>(x: f32[N]) -> f32[N] { let y = x; y }", { shapes })).toEqual(["E1305"]);
    expect(await codesOf('let x = bytes("a");', { shapes })).toEqual(["E1305"]);
  });

  test("the rank limit can be moved", async () => {
    expect(await codesOf("fn f(x: f32[1, 1, 1]) {}", { shapes: { maxRank: 2 } })).toEqual(["E1306"]);
    expect(await codesOf("let x = zeros([1, 1, 1, 1, 1, 1, 1, 1, 1]);", { shapes: { maxRank: 9 } })).toEqual([]);
  });
});

describe("data files", () => {
  test("a literal path is inspected, with sizes that only the run knows left open", async () => {
    const inspectData = vi.fn((_from, path, type) => [`${path} is not ${type.kind} ${showType(type)}`]);
    const { diagnostics } = await checkFiles({ "main.qn": 'fn f<N>() -> f32[N, 4] = load("x.npy")' }, { inspectData });
    expect(diagnostics).toMatchObject([{ code: "E1601", message: "x.npy is not sized f32[N, 4]" }]);
  });

  test.each([
    'save("./x.npy", [1.0]); let x: f32[1] = load("x.npy");',
    'fn keep(path: str) { save(path, [1.0]); } keep("x.npy"); let x: f32[1] = load("x.npy");',
  ])("a file that the program writes is not: %s", async (source) => {
    expect(await codesOf(source, { inspectData: () => ["mismatch"] })).toEqual([]);
  });
});

describe("limits", () => {
  test.each([
    ["pairs of pairs", `let p0 = (1, 1);\n${lines(60, (i) => `let p${i + 1} = (p${i}, p${i});`)}`],
    ["lambdas of lambdas", `let f0 = |x| x;\n${lines(40, (i) => `let f${i + 1} = |x| f${i}(f${i}(x));`)}\nf40(1.0);`],
    ["a chain of constants", `${lines(150, (i) => `const C${i} = C${i + 1};`)}\nconst C150 = 0;`],
    ["a size beyond 2^53", "let x = zeros([4000000000 * 4000000000]);"],
  ])("%s", async (_, source) => {
    expect(await codesOf(source)).toEqual(["E1002"]);
  });
});

test("a program with any one word left out gets an answer, and never a fault of the checker's", async () => {
  const directory = new URL("../programs/checker/", import.meta.url);
  let rejected = 0;
  for (const [position, name] of readdirSync(directory).sort().entries()) {
    const text = readFileSync(new URL(name, directory), "utf8").replace(/#.*/g, "");
    const words = [...text.matchAll(/\w+/g)];
    const { index, 0: word } = words[(position * 7919) % words.length];
    const codes = await codesOf(text.slice(0, index) + text.slice(index + word.length));
    if (codes.length > 0) rejected++;
  }
  expect(rejected).toBeGreaterThan(20);
});
