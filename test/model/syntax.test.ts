// The parser of model files, and their composition from imports and params.
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyComposition, compileToIr, diagnose, parseFile, parseText } from "../../src/model/index.ts";
import { folderWith } from "../support/folder.ts";
import { modelFile } from "./model-file.ts";

const meaning = (text: string) =>
  JSON.stringify(compileToIr(parseText(text)), (key, value) => (/^(spans?|file)$/.test(key) ? undefined : value));

const places = (text: string) => diagnose(text).map(({ code, line, column }) => `${code} ${line}:${column}`);

describe("the parser", () => {
  const clean = modelFile({
    dataset: { features: '["a", "b # c"]' },
    train: { optimizer: "sgd(lr=0.001, momentum=0.5)" },
  });

  test.each<[string, (text: string) => string]>([
    ["CRLF and a byte-order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["tabs", (text) => text.replaceAll("    ", "\t")],
    ["one space", (text) => text.replaceAll("    ", " ")],
    ["a margin", (text) => text.replace(/^/gm, "  ")],
    ["comments", (text) => text.replaceAll("\n", ' # it\'s "here" [\n# more\n')],
    ["no spaces, and no last line break", (text) => text.replaceAll(" = ", "=").trimEnd()],
    ["a list over several lines", (text) => text.replace('["a", "b # c"]', "[\n        a,\n        'b # c',\n    ]")],
    ["other spellings", (text) => text.replace("lr=0.001, momentum=0.5", "1e-3, .5").replace("mse", '"mse"')],
  ])("takes %s", (_, change) => expect(meaning(change(clean))).toBe(meaning(clean)));

  test.each([
    ['target = "y', "3:14", "no closing quote"],
    ["target = “y”", "3:14", "found `“y”`"],
    ['target = "C:\\Users"', "3:17", "unknown escape `\\U`"],
    ["target = [a, b", "3:14", "never closed"],
    ["target = [a b]", "3:17", "expected `,` or `]`"],
    ["target =", "3:13", "expected a value"],
    ["target: y", "3:11", "expected `=`"],
    ["target y", "3:5", "expected `=`"],
    ["target = house price", "3:20", "expected the end of the line"],
    ["target = 1e999", "3:14", "too large"],
    ["  target = y", "3:7", "indented differently"],
    [`target = ${"[".repeat(10_000)}`, "3:46", "nest"],
  ])("reports one fault in line %#", (line, place, message) => {
    const text = modelFile().replace('target = "y"', () => line);
    expect(places(text)).toEqual([`E1701 ${place}`]);
    expect(diagnose(text)[0].message).toContain(message);
  });

  test("goes on after a fault, into the later stages", () => {
    const text = modelFile({ layers: ["dense 1"], train: { loss: "msee", optimizer: "adam(lr=" } })
      .replace("dataset D:", "dataset D")
      .replace("    batch", "batch");
    expect(places(text)).toEqual(["E1701 1:10", "E1711 6:5", "E1702 11:12", "E1701 12:21", "E1701 14:1"]);
    expect(() => parseText(text, { file: "a.kyn" })).toThrow(/a\.kyn:1:10.*a\.kyn:12:21.*a\.kyn:14:1/s);
  });

  test("reports text that is in no block once", () => {
    expect(places(`${"a,b\n1,2\n".repeat(9)}${modelFile()}`)).toEqual(["E1701 1:1"]);
  });

  test("says that an empty file has no blocks", () => expect(places("# nothing\n")).toEqual(["E1704 1:1"]));

  test("gives any damaged file diagnostics that lie within it", () => {
    const whole = `params:\n  w = 4\nsweep:\n  w = [1, 2]\n${clean}`;
    const pieces = fc.constantFrom("", "\n", "\r", "\t", " ", "import", "$w", "$", "-", "1", "😀", ...`()[],=:"'#\\`);
    const edits = fc.array(fc.tuple(fc.nat(whole.length), fc.nat(12), pieces), { maxLength: 6 });
    const holds = fc.property(edits, (edits) => {
      const text = edits.reduce((now, [at, cut, piece]) => now.slice(0, at) + piece + now.slice(at + cut), whole);
      const found = diagnose(text);
      if (found.every(({ severity }) => severity !== "error")) expect(compileToIr(parseText(text)).inferred).toBe(true);
      for (const { line, endLine } of found) expect(line <= endLine && endLine <= text.split("\n").length).toBe(true);
    });
    fc.assert(holds, { seed: 1, numRuns: 500 });
  });
});

describe("params", () => {
  const text = modelFile({
    layers: ["input 4", "dense $width $curve", "dense $outputs"],
    dataset: { source: "csv($table)" },
    train: { optimizer: "$method" },
    more: 'params:\n  width = 32\n  curve = relu\n  outputs = $width\n  rate = 0.5\n  method = sgd(lr=$rate)\n  table = "a.csv"\n',
  });

  test("stand for any value, and can be set from outside", () => {
    expect(compileToIr(parseText(text)).graph("M").ops[2]).toMatchObject({ inFeatures: 32, outFeatures: 32 });
    const params = { width: 3, curve: "tanh", rate: "1e-2", table: "data/b #2.csv" };
    const module = compileToIr(applyComposition(parseText(text), { params }));
    expect(module.graph("M").ops[1]).toMatchObject({ outFeatures: 3, activation: "tanh" });
    expect([module.train?.optimizer.lr, module.datasets[0].source.path]).toEqual([0.01, "data/b #2.csv"]);
    expect(module.params).toMatchObject({ width: 3, outputs: 3, rate: 0.01 });
    expect(() => compileToIr(parseText(text), { params: { widht: 1 } })).toThrow("did you mean `width`?");
  });

  test.each([
    ["width = 32", "widht = 32", ["E1707", "E1707"], "did you mean `widht`?"],
    ["rate = 0.5", "rate = $method", ["E1707", "E1707"], "depends on itself"],
    ["rate = 0.5", "rate = -1", ["E1703"], "(got -1)"],
    ["rate = 0.5", "rate = 1\n  rate = 2", ["E1705"], "given twice"],
    ["params:", "sweep:\n  widht = [1]\nparams:", ["E1707"], "did you mean `width`?"],
    ["params:", "sweep:\n  width = 1\nparams:", ["E1703"], "a list"],
    ["params:", "sweep:\n  curve = [relu, rleu]\nparams:", ["E1702"], "when the sweep sets `curve` to rleu"],
    ["params:", "sweep:\n  idle = [1, 2]\nparams:\n  idle = 1", ["W2105"], "the same run"],
  ])("with %j as %j", (from, to, codes, words) => {
    const found = diagnose(text.replace(from, () => to));
    expect(found.map(({ code }) => code)).toEqual(codes);
    expect([found[0].message, ...found[0].notes].join()).toContain(words);
  });

  test("that only a sweep names stand for its first value", () => {
    const module = compileToIr(parseText(text.replace("params:\n  width = 32", "sweep:\n  width = [6, 7]\nparams:")));
    expect([module.params.width, module.sweep[0].values]).toEqual([6, ["6", "7"]]);
  });

  test("that a sweep names and nothing uses are explained", () => {
    const found = diagnose("sweep:\n  lr = [1, 2]\nmodel M:\n  input 1\n  dense 1\n");
    expect(found).toMatchObject([{ code: "E1707", message: expect.stringContaining("nothing uses `$lr`") }]);
  });

  test("that double at each step are refused", () => {
    const lines = Array.from({ length: 40 }, (_, step) => `  p${step + 1} = [$p${step}, $p${step}]`);
    expect(diagnose(`params:\n  p0 = 1\n${lines.join("\n")}`)).toMatchObject([{ code: "E1707" }]);
  });
});

describe("imports", () => {
  const base = modelFile({ layers: ["input 4", "dense $width"], more: "params:\n  width = 2\n  other = 1" });
  const open = (files: Record<string, string>) => compileToIr(parseFile(join(folderWith(files), "top.kyn")));

  test("bring their blocks once, and the importing file has the last word", () => {
    const module = open({
      "top.kyn":
        'import "lib/left.kyn"\nimport "lib/base.kyn"\nparams:\n  width = 5\ndataset D:\n  source = csv("b.csv")\n  target = z',
      "lib/left.kyn": 'import "../lib/base.kyn"',
      "lib/base.kyn": base,
    });
    expect([module.params, `${module.graph("M").outputType}`]).toEqual([{ width: 5, other: 1 }, "[?,5]:float32"]);
    expect(module.datasets).toMatchObject([{ targets: ["z"] }]);
  });

  test.each<[Record<string, string>, RegExp]>([
    [{ "top.kyn": 'import "top.kyn"' }, /E1706.*cycle/],
    [{ "top.kyn": 'import "a.kyn"', "a.kyn": 'import "./top.kyn"' }, /cycle: \S+top.kyn → \S+a.kyn → \S+top.kyn/],
    [{ "top.kyn": 'import "a.kyn"' }, /E1706.*cannot read/],
    [{ "top.kyn": 'import "a.kyn"', "a.kyn": "model M:\n  dense 1" }, /E1711.*a\.kyn:2:3/s],
    [{ "top.kyn": 'import "a.kyn"\nimport "b.kyn"', "a.kyn": base, "b.kyn": base }, /E1705.*b\.kyn:1:1.*a\.kyn:1/s],
  ])("refuse case %#", (files, message) => expect(() => open(files)).toThrow(message));
});
