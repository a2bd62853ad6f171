// Each kind of question, on programs and model files that are whole and half written.
import { describe, expect, test } from "vitest";
import { editor, shown } from "./editor.ts";

const layers = `/// A layer.
type Dense<In, Out> is {
    /// One row for each output.
    weight: f32[Out, In],
    bias: f32[Out],
};
/// Applies a layer.
fn dense<B, In, Out>(x: f32[B, In], layer: Dense<In, Out>, gain: f32 = 1.0) -> f32[B, Out] =
    gain * linear(x, layer.weight, layer.bias)
implement Dense<In, Out> {
    fn new() -> Dense<In, Out> = Dense { weight: zeros([Out, In]), bias: zeros([Out]) }
    fn size(self) -> Int = In * Out
}
`;
const saved = { "layers.qn": layers, "parts/more.qn": "", "notes.txt": "" };

/** In the body of a function that is never closed, unless `rest` closes it. */
const inBody = (line: string, rest = "\n}\n") =>
  editor(`import "layers.qn";\nfn net<B>(x: f32[B, 4], p: Dense<4, 2>) {\n    ${line}${rest}`, saved);

describe("hints", () => {
  test("show each binding and stage, also beside a mistake", async () => {
    const hinted = `fn f<B>(x: f32[B, 6]) {
    let y‹: f32[6]› = x |> relu‹f32[B, 6]› |> sum(axis=0, keepdims=false)‹f32[6]›;
    let wrong = x @ x @ y.oops;
    let given: f32[6] = y;
    let (a‹: f32[B, 3]›, b‹: f32[B, 3]›) = x.chunk(2, axis=1);
    for i‹: index<B>› in 0..B { print(tabulate(3, |j‹: index<3>›| a[i, j])); }
    print(x.transpose()‹f32[6, B]›
        .relu());
}`;
    expect(await editor(hinted.replace(/‹.*?›/g, "")).hinted()).toBe(hinted);
  });

  test("stay in a body that is never closed, which has that error alone", async () => {
    const hinted = "fn f(x: f32[3]) {\n    if true {\n        let y‹: f32[3]› = -x;\n        no;\n    }\nfn g() {}";
    const asked = editor(hinted.replace(/‹.*?›/g, ""));
    expect([await asked.hinted(), await asked.codes()]).toEqual([hinted, ["E1001"]]);
  });

  test("show each layer before a model's first fault", async () => {
    const hinted =
      "params:\n  w = 8\nmodel Net:\n  input auto‹f32[B, Features]›\n  dense $w relu‹f32[B, 8]›\n  dropout 0.1‹f32[B, 8]›\n  dense\n  dense 2\n";
    expect(await editor(hinted.replace(/‹.*?›/g, ""), {}, "m.kyn").hinted()).toBe(hinted);
  });
});

test.each([
  ["let y = dense(x, p); print(‸y);", "let y: f32[B, 2]", undefined],
  ["let y = dense(‸x, p.", "x: f32[B, 4]", undefined],
  ["print(x‸);", "x: f32[B, 4]", undefined],
  ["print(p.wei‸ght);", "weight: f32[2, 4]", "One row for each output."],
  [
    "print(x.den‸se(p));",
    expect.stringMatching(/^fn dense<B.*f32\[B, Out\]$/),
    "Here it gives `f32[B, 2]`.\n\nApplies a layer.",
  ],
  ["print(re‸lu(x));", expect.stringMatching(/^fn relu</), expect.stringContaining("where it is positive")],
  ["print(su‸m(x));", "fn sum(x, axis?, keepdims?)", expect.stringContaining("The sum, or 0")],
  ["print(sum(x, ax‸is=0));", "axis?", expect.stringContaining("The sum, or 0")],
  ["print(p.si‸ze());", "fn size(self) -> Int", "Here it gives `i64`."],
  ["let q: Den‸se<4, 2> = p;", expect.stringMatching(/^type Dense<In, Out> is \{/), "A layer."],
  ["let y: ‸f32[B, 4] = x;", "f32", expect.stringContaining("32-bit float")],
  ["let y: Ten‸sor<Float32, [B, 4]> = x;", "Tensor<Element, Shape>", expect.stringContaining("one type")],
  ["let y: Tensor<Flo‸at32, [B, 4]> = x;", "type Float32 is f32", expect.stringContaining("32-bit float")],
  ["let y: ind‸ex<4>[4] = arange(4);", "index<N>", expect.stringContaining("`0..N`")],
  ["print(B as In‸t);", "type Int is i64", expect.stringContaining("64-bit integer")],
  ["print(zeros([2], dtype=b‸f16));", "bf16", expect.stringContaining("computed on as `f32`")],
  ["let index = 1.0; print(ind‸ex);", "let index: f32", undefined],
  ["print(zeros([‸B]));", "B", "A dimension."],
  ["print(x ‸@ p.weight.transpose());", "f32[B, 2]", undefined],
])("hover on %s", async (line, code, doc) => {
  const hover = await inBody(line).hover();
  expect([hover?.code, hover?.doc]).toEqual([code, doc]);
});

test.each(["fn f<T: I‸nt>(x: T) {}", "fn f<T>(x: T) where T: I‸nt {}"])("hover on the bound in %s", async (text) => {
  expect((await editor(text).hover())?.code).toBe("T: Int");
});

describe.each([
  ["in a closed body", "\n}\nfn later() {}\n"],
  ["at the end of the file", ""],
])("completion %s", (_, rest) => {
  test.each([
    ["let near = 1; print(ne‸", ["near", "x", "B", "dense", "relu", "Dense", "let"], ["_", "weight"]],
    ["{ let gone = 1; } ‸", ["x"], ["gone"]],
    ["let y = p.‸", ["weight", "bias", "size", "print"], ["relu", "new", "x", "dense"]],
    ["let y = dense(x, p).‸", ["shape", "relu", "sum", "dense"], ["weight", "size", "zeros"]],
    ["if x.su‸", ["sum"], ["x"]],
    ["let y = (x, 1).‸", ["0", "1"], ["2"]],
    ["let y = x |> ‸", ["relu", "softmax", "dense"], ["x", "zeros", "let"]],
    ["let y = Dense.‸", ["new"], ["weight"]],
    ["let y = std.‸", ["relu"], ["dense"]],
    ["let y = dense(x, ‸", ["layer=", "gain=", "p"], ["x="]],
    ["let y = x.sum(axis=0, ‸", ["keepdims="], ["axis=", "x"]],
    ["let y = Dense { weight: x, ‸", ["bias"], ["weight", "x"]],
    ["let y: ‸", ["f32", "Dense", "Key"], ["x", "relu"]],
    ["let y: Dense<‸", ["B"], ["let"]],
    ["print(map(x, |item| it‸", ["item"], []],
    ["let y = dense<B=1, ‸", ["In=", "Out=", "B"], ["B="]],
    ["let mut l: List<f32> = List(); l.‸", ["push", "len"], ["relu"]],
    ["@‸", ["allow"], ["x"]],
  ])("%s", async (line, offered, withheld) => {
    const labels = await inBody(line, rest).labels();
    expect(labels).toEqual(expect.arrayContaining(offered));
    expect(labels.filter((label) => withheld.includes(label) || label.includes("cursor"))).toEqual([]);
  });

  test.each(["let na‸", "# x.‸", 'print("x.‸', "print(1.‸"])("%s offers nothing", async (line) => {
    expect((await inBody(line, rest).completions()).filter(({ kind }) => kind !== "keyword")).toEqual([]);
  });
});

test("completion puts dimensions first in a shape, and gives types and docs", async () => {
  expect((await editor("const W = 3;\nfn f<B, T>(x: f32[B, T], y: f32[‸").labels()).slice(0, 3)).toEqual([
    "B",
    "T",
    "W",
  ]);
  expect((await inBody("p.‸").completions())[0]).toEqual({
    label: "weight",
    kind: "field",
    detail: "f32[2, 4]",
    doc: "One row for each output.",
  });
});

test("completion knows imports, and what stands behind their prefixes", async () => {
  expect(await editor('import "‸', saved).labels()).toEqual(["layers.qn", "parts/"]);
  expect(await editor('import "parts/m‸";', saved).labels()).toEqual(["more.qn"]);
  expect(await editor('let x: u8[?N] = load("‸', saved).labels()).toContain("notes.txt");
  expect(await editor('import "layers.qn" as nn;\nnn.‸', saved).labels()).toEqual(["Dense", "dense"]);
  expect(await editor('import "layers.qn" as nn;\nfn f(p: nn.‸', saved).labels()).toEqual(["Dense"]);
});

test.each([
  ["dense(‸", "‹x: f32[B, In]›"],
  ["dense(x, ‸);", "‹layer: Dense<In, Out>›"],
  ["x.dense(p.‸", "‹layer: Dense<In, Out>›"],
  ["let y = x |> dense(p, 2‸);", "‹gain: f32 = 1.0›"],
  ["dense(gain=‸", "‹gain: f32 = 1.0›"],
  ["dense(relu(x)‸, p);", "‹x: f32[B, In]›"],
  ["dense(sum(x, ‸", "fn sum(x, ‹axis?›, keepdims?)"],
  ["print(1, 2, ‸", "‹...values›"],
  ["let f = |(a, b), k: f32| a * k; f((1.0, 2.0), ‸", "f((a, b), ‹k: f32›)"],
  ["let f = |a, k| a * k; f(k=‸", "f(a, ‹k›)"],
  ["let f = dense; let f = f; f(x, ‸", "‹layer: Dense<In, Out>›"],
  ["let step = value_and_grad(dense); step(x, ‸", "step(x: f32[B, In], ‹layer: Dense<In, Out>›, gain: f32 = 1.0)"],
  ["grad(|a, k| a * k)(‸", "grad(‹a›, k)"],
])("signature help in %s", async (line, wanted) => {
  expect(await inBody(line).signature()).toContain(wanted);
});

test.each([
  ["let y = x; let y = ‸y;", "main.qn:3:9"],
  ["dense(x, p, ga‸in=2.0);", "layers.qn:8:60"],
  ["print(p.bi‸as);", "layers.qn:5:5"],
  ["print(p.si‸ze());", "layers.qn:12:8"],
  ["let q: f32[‸B, 4] = x;", "main.qn:2:8"],
  ["let sum = 1; print(‸sum(x), sum);", expect.stringMatching(/^std\/reductions.qn:/)],
  ["print(re‸lu(x));", expect.stringMatching(/^std\/activations.qn:/)],
])("the definition of %s", async (line, place) => {
  const span = await inBody(line).definition();
  expect(span && shown(span)).toEqual(place);
  expect(line.replace("‸", "")).toContain(span?.file.text.slice(span.start, span.end));
});

describe("rename", () => {
  /** Each `§` is the old name before and the new one after, and the first has the cursor. */
  test.each([
    ["a variable, and not one that hides it", "let § = 1; { let a = § + 1; print(a); } print(§);"],
    ["a dimension that is not declared", "fn f(x: f32[§], y: f32[§ + 1]) -> Int where § >= 1 = §\nfn g(x: f32[a]) {}"],
    ["a dimension and its labels", "fn f<§>() -> f32[§] where §: Nat = zeros([§])\nprint(f<§=2>());"],
    ["a size that a value decides", 'let x: f32[?§] = load("x.npy"); let y: f32[§] = x;'],
    ["a parameter and its labels", "fn f(§: i32) -> i32 = §\nprint(f(§=1));"],
    [
      "a function, however it is called",
      "fn §(x: f32) -> f32 = x\nprint(§(1.0), 1.0 |> §, grad(§)(1.0), [1.0].map(§), 2.0.§());",
    ],
    ["a type", "type § is { v: f32 };\nfn f(x: [§; 2]) -> § { let § { v } = x[0]; § { v } }"],
    ["a constant", "const § = 2;\nfn f(x: f32[§]) -> f32[§ * 2] = concat(x, zeros([§]))"],
    ["a named lambda", "let § = |x| x + 1; print(§(1));"],
    ["a staged function's parameter", "@stage fn twice(§: Nat) -> Nat = 2 * §\nlet x: f32[twice(2)] = zeros([4]);"],
    [
      "a protocol's method, with its implementations",
      "type P is protocol { fn §(self) -> f32; };\ntype R is { v: f32 };\nimplement P for R { fn §(self) -> f32 = self.v }\nfn f<T: P>(t: T, r: R) -> f32 = t.§() + r.§()",
    ],
  ])("%s", async (_, program) => {
    const before = editor(program.replace("§", "‸§").replaceAll("§", "a"));
    expect(await before.codes()).toEqual([]);
    expect(await before.renamed("größe")).toEqual({ "main.qn": program.replaceAll("§", "größe") });
  });

  test("follows a named argument through a derivative", async () => {
    const program = "fn f(x: f32, ‸k: f32) -> f32 = x * k\nprint(grad(f)(1.0, k=2.0));";
    expect(await editor(program).renamed("m")).toEqual({ "main.qn": program.replace(/‸?k/g, "m") });
  });

  test("spells out the short form of a field", async () => {
    const program = "type R is { a: f32 };\nlet a = 1.0; let R { a: b } = R { a }; let R { a } = R { a: b };";
    expect(await editor(program.replace("{ a:", "{ ‸a:")).renamed("z")).toEqual({
      "main.qn": "type R is { z: f32 };\nlet a = 1.0; let R { z: b } = R { z: a }; let R { z: a } = R { z: b };",
    });
    expect(await editor(program.replace("let a", "let ‸a")).renamed("z")).toEqual({
      "main.qn": program.replace("let a", "let z").replace("= R { a }", "= R { a: z }"),
    });
  });

  test("reaches files that are not open, and no file that means something else", async () => {
    const user = 'import "../main.qn" as m;\nprint(m.f(), m.K);';
    const asked = editor("const K = 1;\nfn ‸f() -> i32 = 1", { "sub/user.qn": user, "other.qn": "fn f() {}\nf();" });
    expect(await asked.references()).toEqual(["main.qn:2:4", "sub/user.qn:2:9"]);
    expect(await asked.renamed("g")).toEqual({
      "main.qn": "const K = 1;\nfn g() -> i32 = 1",
      "sub/user.qn": user.replace("m.f", "m.g"),
    });
  });

  test.each([
    ["let ‸a = 1; let b = 2; print(a, b);", "b", "would stand for something else"],
    ["fn ‸a(x: f32) -> f32 = x\nprint(relu(1.0));", "relu", "would stand for something else"],
    ["fn f(x: f32[‸A], y: f32[B]) {}", "B", "would stand for something else"],
    ["fn ‸a() {}\nfn b() {}", "b", "declared twice"],
    ["type R is { ‸a: f32, b: f32 };", "b", "declared twice"],
    ["let ‸a = 1;", "while", "cannot be a name"],
    ["let ‸a = 1;", "a b", "cannot be a name"],
    ["print(‸relu(1.0));", "b", "belongs to the library"],
    ["type R is { ‸a: f32 };\nprint(missing().a);", "b", "cannot tell what the `a` at main.qn:2"],
  ])("refuses in %s", async (program, name, reason) => {
    expect(await editor(program).renamed(name)).toContain(reason);
  });
});

test.each([
  ["fn f<N>(x: f32[N]) -> f32‸ = x[0]", " where N >= 1"],
  ["fn f<N>(x: f32[N])‸ { print(x[2]); }", " where N >= 3"],
  ["fn f<N, H>(x: f32[N]) -> f32[H, N / H] where (H >= 1)‸ {\n    x.reshape([H, N / H])\n}", ", N % H == 0"],
  ["fn f(x: f32[2, 3], w: f32[4, 3]) -> f32[2, 4] = x @ w‸", ".transpose()"],
  ["print(soft‸ax([1.0, 2.0]));", "m"],
  ["print([1.0, 2.0].soft‸ax());", "m"],
  ["print(std.soft‸ax([1.0, 2.0]));", "m"],
  ["print(sum([1.0], keep‸ims=true));", "d"],
  ["type R is { weight: f32 };\nprint(R { we‸ght: 1.0 });", "i"],
  ["type R is { weight: f32 };\nfn f(r: R) -> f32 = r.we‸ght", "i"],
])("the fix for %s mends it", async (program, inserted) => {
  const mended = program.replace("‸", inserted);
  expect(await editor(program).fixed()).toEqual([mended]);
  expect(await editor(mended).codes()).toEqual([]);
});

test.each([
  ["sum(x, dim=0)", "sum(x, axis=0)"],
  ["x.T @ x", "x.transpose() @ x"],
  ["x.sum", "x.sum()"],
  ["cat([x, x])", "concat([x, x])"],
  ["rand(key(0), [2])", "uniform(key(0), [2])"],
])("PyTorch's %s becomes %s", async (written, meant) => {
  const program = (code: string) => `let x = ones([2, 3]);\nprint(${code});`;
  expect(await editor(program(written)).fixed()).toEqual([program(meant)]);
  expect(await editor(program(meant)).codes()).toEqual([]);
});

test("an assignment to a new name is told of `let`", async () => {
  const [{ code, notes }, ...others] = await editor("x = 1;").workspace.diagnostics("main.qn");
  expect([code, notes, others]).toEqual(["E1101", ["help: to make a variable, write `let x = …`"], []]);
});

test("the outline nests fields and methods", () => {
  const items = editor(layers).workspace.outline("main.qn");
  expect(items.map(({ name, children }) => [name, ...children.map((child) => child.name)])).toEqual([
    ["Dense", "weight", "bias"],
    ["dense"],
    ["implement Dense<In, Out>", "new", "size"],
  ]);
});

describe("model files", () => {
  const start =
    'params:\n  width = 8\ndataset D:\n  source = csv("t.csv")\n  target = y\nmodel Net:\n  input 3\n  dense $width\n';
  const train = "train:\n  model = Net\n  data = D\n  loss = mse\n  optimizer = adam\n  epochs = 1\n  batch = 2\n";
  const model = (text: string, others = {}) => editor(text, others, "m.kyn");

  test.each([
    ["‸", ["train", "evaluate", "import"], ["dense"]],
    ["  ‸", ["dense", "dropout"], ["train"]],
    ["  dense 4 ‸", ["relu", "softmax"], ["dense"]],
    ["  dense $‸", ["width"], ["relu"]],
    ["train:\n  model = Net\n  ‸", ["data", "loss", "early_stop"], ["model"]],
    ["train:\n  model = ‸", ["Net"], ["D"]],
    ["train:\n  loss = cr‸\n  epochs = 1", ["cross_entropy", "mse"], ["adam"]],
    ["train:\n  deterministic = ‸", ["true", "false"], []],
    ["train:\n  optimizer = ‸", ["adam", "sgd"], []],
    ["train:\n  optimizer = sgd(0.1, ‸", ["momentum", "nesterov"], ["lr", "betas"]],
    ["evaluate:\n  metrics = [mae, ‸", ["rmse"], ["adam"]],
    ["sweep:\n  ‸", ["width"], []],
  ])("completion of %j", async (rest, offered, withheld) => {
    const labels = await model(start + rest).labels();
    expect(labels).toEqual(expect.arrayContaining(offered));
    expect(labels.filter((label) => withheld.includes(label) || label.includes("cursor"))).toEqual([]);
  });

  const table = { "t.csv": 'a,"b ""x""",kind,y\n1,2,u,3\n2,3,v,4\n3,5,u,1\n4,1,v,2\n5,7,u,9\n' };

  test.each([
    ["target = ‸", ['"a"', '"b \\"x\\""', '"kind"', '"y"']],
    ['target = y\n  features = ["a", "k‸', ['b \\"x\\""', 'kind"']],
    ["target = y\n  features = [\n    a,\n    '‸',\n  ]", ['b "x"', "kind"]],
    ['target = "y"‸', []],
    ['missing = "‸', []],
  ])("columns complete in %j", async (entries, inserted) => {
    const text = `params:\n  file = "t.csv"\ndataset D:\n  source = csv($file)\n  ${entries}`;
    expect((await model(text, table).completions()).map(({ insert }) => insert)).toEqual(inserted);
    expect(await model(text, { "t.csv": "" }).completions()).toEqual([]);
  });

  test("the table corrects a column, gives `input auto` its width, and can be gone to", async () => {
    const whole = `${start.replace("3", "auto").replace("= y", '= y\n  features = [a, "kind"]')}  dense 1\n${train}`;
    expect(await model(whole.replace("kind", "knid"), table).fixed()).toEqual([whole]);
    expect(await model(whole, table).hinted()).toContain("input auto‹f32[B, 3]›");
    expect(await model(whole).hinted()).toContain("input auto‹f32[B, Features]›");
    expect((await model(whole.replace("t.csv", "t‸.csv"), table).definition())?.file.path).toBe("t.csv");
  });

  test("signature help, hover and definition", async () => {
    expect(await model(`${start}train:\n  optimizer = sgd(0.1, 0.‸`).signature()).toBe(
      "sgd(lr=0.001, ‹momentum=0›, weight_decay=0, nesterov=false)",
    );
    expect(await model(`${start}train:\n  optimizer = adam(eps=‸)`).signature()).toContain("‹eps=1e-8›");
    expect((await model(start.replace("dense", "de‸nse")).hover())?.code).toBe("f32[B, 3] -> f32[B, 8]");
    expect((await model(start.replace("$w", "$w‸")).hover())?.code).toBe("width = 8");
    expect((await model(start + train.replace("loss", "lo‸ss")).hover())?.doc).toContain("`huber`");
    const span = await model(`import "base.kyn"\n${train.replace("Net", "N‸et")}`, { "base.kyn": start }).definition();
    expect(span && shown(span)).toBe("base.kyn:6:7");
  });

  test("rename follows imports both ways, and refuses a clash", async () => {
    const user = `import "m.kyn"\nparams:\n  width = 4\n  rate = 1\nsweep:\n  width = [1, 2]\n${train}`;
    const others = { "user.kyn": user, "apart.kyn": start };
    const asked = model(start.replace("$w", "$‸w"), others);
    expect(await asked.renamed("größe")).toEqual({
      "m.kyn": start.replaceAll("width", "größe"),
      "user.kyn": user.replaceAll("width", "größe"),
    });
    expect(await asked.renamed("rate")).toContain("cannot become `rate`");
    expect(await model(start.replace("Net", "‸Net"), others).references()).toEqual(["m.kyn:6:7", "user.kyn:8:11"]);
  });

  test.each([
    ["$width", "$widht"],
    ["epochs", "epochz"],
    ["= mse", "= mze"],
  ])("a fix corrects %s", async (right, wrong) => {
    expect(await model((start + train).replace(right, wrong)).fixed()).toEqual([start + train]);
  });
});
