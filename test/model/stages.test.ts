// The stages of `quoin/model`: the types that they infer, and the faults that each one finds.
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import {
  applyComposition,
  CompileError,
  compileToIr,
  diagnose,
  inferModule,
  LinearOp,
  lowerProgram,
  parseText,
  runPasses,
  validateProgram,
} from "../../src/model/index.ts";
import { modelFile, type Parts } from "./model-file.ts";

const moduleOf = (parts: Parts) => compileToIr(parseText(modelFile(parts)));
const lineOf = (text: string, line: number) => text.split("\n")[line - 1].trim();

describe("inference", () => {
  const layers = ["input 10", "dense 64 relu", "dense 1 linear"];

  test("fills in the types, and leaves the lowered module as it was", () => {
    const lowered = lowerProgram(validateProgram(applyComposition(parseText(modelFile({ layers })))));
    const module = inferModule(lowered);
    const graph = module.graph("M");
    expect([module.inferred, `${graph.inputType}`, `${graph.outputType}`]).toEqual([
      true,
      "[?,10]:float32",
      "[?,1]:float32",
    ]);
    expect(graph.inputType).toMatchObject({ dims: [null, 10], featureDim: 10 });
    expect(graph.ops.map(String)).toEqual([
      "InputOp(size=10, out_type=TypeShape((None, 10), ...))",
      "LinearOp(in_features=10, out_features=64, activation='relu', ...)",
      "LinearOp(in_features=64, out_features=1, activation='linear', ...)",
    ]);
    expect(graph.ops[1]).toBeInstanceOf(LinearOp);
    expect(inspect(graph.outputType)).toBe("[?,1]:float32");
    expect([lowered.inferred, lowered.graph("M").outputType]).toEqual([false, null]);
    expect(lowered.graph("M").ops[1]).toMatchObject({ inFeatures: null, outType: null });
    expect(runPasses(lowered).graph("M")).toEqual(graph);
    expect(() => module.graph("N")).toThrow('there is no model "N"; there are: M');
  });

  test.each([
    ["input 3, dense 8, dropout 0.5, batchnorm, dense 2", "[?,3]", "3 8 8 8 2"],
    ["batchnorm 8, dense 2", "[?,8]", "8 2"],
    ["dropout 0.1, batchnorm 8, dense 2", "[?,8]", "8 8 2"],
    ["input auto, batchnorm, dense 2", "[?,?]", "? ? 2"],
    ["input auto, batchnorm 5, dense 2", "[?,5]", "5 5 2"],
  ])("of %s", (layers, input, widths) => {
    const { inputType, ops } = moduleOf({ layers: layers.split(", ") }).graph("M");
    expect(`${inputType}`).toBe(`${input}:float32`);
    expect(ops.map(({ outType }) => outType?.featureDim ?? "?").join(" ")).toBe(widths);
    for (const [place, op] of ops.entries()) {
      if (place > 0) expect(op.inType).toEqual(ops[place - 1].outType);
      if (op.kind === "BatchNorm1dOp") expect(op.numFeatures).toBe(op.outType?.featureDim);
    }
  });

  test.each<readonly [string, string, number | null, string]>([
    ["cross_entropy", "dense 3", 3, "[?]:int64"],
    ["nll", "dense 5 log_softmax", 5, "[?]:int64"],
    ["bce", "dense 1 sigmoid", null, "[?,1]:float32"],
    ...["mse", "mae", "l1", "huber"].map((loss) => [loss, "dense 2", null, "[?,2]:float32"] as const),
  ])("of the target of %s", (loss, last, classes, type) => {
    const { train, warnings } = moduleOf({ layers: ["input 4", last], train: { loss } });
    expect([train?.nClasses, `${train?.targetType}`, warnings]).toEqual([classes, type, []]);
  });

  test.each([
    [
      "mse",
      "dense 8 relu",
      "E1711",
      "dense 8 relu",
      /^\[model M\]: .*no preceding shape.*in_features.*input layer first/,
    ],
    ["mse", "dropout 0.1, dense 8", "E1711", "dense 8", /no preceding shape/],
    [
      "mse",
      "batchnorm, input 4, dense 1",
      "E1712",
      "batchnorm",
      /^\[model M\]: batchnorm has no feature dim.*explicit/,
    ],
    [
      "mse",
      "input 4, dense 8 relu, batchnorm 16",
      "E1713",
      "batchnorm 16",
      /^\[model M\]: .*16 != incoming feature dim 8/,
    ],
    ["bce", "input 4, dense 4 sigmoid", "E1714", "dense 4 sigmoid", /^\[train\]: loss 'bce'.*1 output unit \(got 4\)/],
    [
      "cross_entropy",
      "input 4, dense 1",
      "E1715",
      "dense 1",
      /^\[train\]: loss 'cross_entropy'.*≥2.*got 1.*dense N linear/,
    ],
    ["nll", "input 4, dense 1", "E1715", "dense 1", /^\[train\]: loss 'nll'.*≥2/],
    ["mse", "input 4, dense 2, input 2", "E1716", "input 2", /first layer/],
    ["mse", "input 4, dropout 0.1", "E1716", "model = M", /nothing to train/],
    ["mse", "input 100000, dense 100000", "E1703", "dense 100000", /limit/],
  ])("refuses %s on %s, which validation lets by", (loss, layers, code, line, message) => {
    const text = modelFile({ layers: layers.split(", "), train: { loss } });
    const lowered = lowerProgram(validateProgram(parseText(text)));
    expect(() => inferModule(lowered)).toThrow(CompileError);
    const found = diagnose(text, { file: "net.kyn" });
    expect(found).toMatchObject([
      { code, severity: "error", file: "net.kyn", message: expect.stringMatching(message) },
    ]);
    expect(lineOf(text, found[0].line)).toBe(line);
  });

  test.each([
    ["cross_entropy", "dense 3 softmax", "W2101", /^\[train\]: .*log-softmax internally.*'softmax'.*'linear'/],
    ["cross_entropy", "dense 3 log_softmax", "W2101", /^\[train\]: .*double log-softmax.*'nll'.*'linear'/],
    ["bce", "dense 1", "W2102", /^\[train\]: .*'linear' and not 'sigmoid'/],
    ["bce", "dense 1 sigmoid, dropout 0.1", "W2102", /dropout and not 'sigmoid'/],
    ["nll", "dense 3 softmax", "W2103", /^\[train\]: .*not 'log_softmax'/],
    ["mse", "dense 1 softmax", "W2104", /^\[model M\]: .*constant/],
  ])("warns of %s after %s", (loss, last, code, message) => {
    const parts = { layers: ["input 4", ...last.split(", ")], train: { loss } };
    const module = moduleOf(parts);
    expect(module.warnings).toMatchObject([{ code, severity: "warning", message: expect.stringMatching(message) }]);
    expect(`${module.warnings[0]}`).toMatch(/^<source>:\d+:5 \[/);
    expect(JSON.parse(JSON.stringify(inferModule(module).warnings))).toEqual(diagnose(modelFile(parts)));
  });
});

describe("validation", () => {
  const layer = (line: string): Parts => ({ layers: ["input 4", line] });

  test.each<[Parts, string, string]>([
    [
      { train: { loss: "cross_entopy" } },
      "E1702",
      "[train]: unknown loss `cross_entopy`; did you mean `cross_entropy`?",
    ],
    [{ train: { epochs: null, epoch: 3 } }, "E1702", "unknown keyword `epoch`; did you mean `epochs`?"],
    [{ name: "Net", train: { model: "Nett" } }, "E1702", "unknown model `Nett`; did you mean `Net`?"],
    [{ train: { batch: null, batch_size: 3 } }, "E1702", "did you mean `batch`?"],
    [{ train: { device: "gpu" } }, "E1702", "did you mean `cuda`?"],
    [{ train: { data: "M" } }, "E1702", "unknown dataset `M`"],
    [{ train: { constructor: 1 } }, "E1702", "unknown keyword `constructor`"],
    [{ train: { optimizer: "toString()" } }, "E1702", "unknown optimizer `toString`"],
    [{ train: { optimizer: "adam(momentum=0.9)" } }, "E1702", "unknown `adam` argument `momentum`"],
    [{ train: { device: "gpu" } }, "E1702", "unknown device `gpu`"],
    [{ train: { precision: "fp8" } }, "E1702", "unknown precision `fp8`"],
    [{ more: "evalute:\n    metrics = [mae]" }, "E1702", "unknown block `evalute`; did you mean `evaluate`?"],
    [{ more: "export:\n    format = onxx" }, "E1702", "did you mean `onnx`?"],
    [{ dataset: { source: 'csv("a.csv", delimeter=";")' } }, "E1702", "did you mean `delimiter`?"],
    [layer("dense 8 rleu"), "E1702", "[model M]: unknown activation `rleu`; did you mean `relu`?"],
    [layer("dnese 8"), "E1702", "unknown layer `dnese`; did you mean `dense`?"],
    [layer("relu"), "E1702", "an activation, not a layer"],
    [layer("dense"), "E1701", "written as `dense 32`"],
    [layer("dense = 3"), "E1701", "written as `dense 32`"],
    [layer("dense 0"), "E1703", "positive whole number (got 0)"],
    [layer("dropout 1"), "E1703", "below 1 (got 1)"],
    [{ train: { epochs: 0 } }, "E1703", "[train]: `epochs` must be a positive whole number (got 0)"],
    [{ train: { batch: -4 } }, "E1703", "`batch` must be a positive whole number (got -4)"],
    [{ train: { batch: 2.5 } }, "E1703", "(got 2.5)"],
    [{ train: { seed: 2 ** 32 } }, "E1703", "at most 4294967295"],
    [{ train: { optimizer: "sgd(lr=0)" } }, "E1703", "`lr` must be a positive number"],
    [{ train: { optimizer: "sgd(lr=0.1, 0.9)" } }, "E1703", "needs a name"],
    [{ dataset: { split: 80 } }, "E1703", "at most 1 (got 80)"],
    [{ dataset: { normalize: "yes" } }, "E1703", "`true` or `false`"],
    [{ dataset: { source: '"a.csv"' } }, "E1703", 'csv("table.csv")'],
    [{ dataset: { source: 'csv("data\\train.csv")' } }, "E1703", "control characters"],
    [{ dataset: { source: 'csv("a.csv", decimal=";")' } }, "E1703", "`decimal` must be"],
    [{ dataset: { target: "[]" } }, "E1703", "one item or more"],
    [{ train: { loss: null } }, "E1704", "needs `loss = …`"],
    [{ train: { scheduler: "step(gamma=0.5)" } }, "E1704", "`step` needs `step_size"],
    [{ layers: [] }, "E1704", "no layers"],
    [{ more: "    epochs = 2" }, "E1705", "`epochs` is given twice"],
    [{ more: "model M:\n    input 1" }, "E1705", "the block `model M` is given twice"],
    [{ train: { optimizer: "sgd(0.1, lr=0.2)" } }, "E1705", "`lr` is given twice"],
    [{ dataset: { features: '["a b", A_B]' } }, "E1705", "given twice"],
    [{ more: "export:\n    format = js\nexport:\n    format = js" }, "E1705", "export to `js`"],
    [{ dataset: { features: "[a, Y]" } }, "E1708", "both a target and a feature"],
    [{ more: "evaluate:\n    metrics = [mae, accuracy]" }, "E1708", "`accuracy` does not fit loss 'mse'"],
    [{ dataset: { target: "[y, z]" }, train: { loss: "nll" } }, "E1708", "2 targets"],
    [{ ...layer("batchnorm"), train: { batch: 1 } }, "E1708", "2 rows or more"],
    [{ dataset: { split: 1 }, more: "    early_stop(patience=2)" }, "E1708", "leaves none"],
    [{ train: { optimizer: "sgd(nesterov=true)" } }, "E1708", "needs a `momentum`"],
  ])("refuses %j", (parts, code, message) => {
    const program = parseText(modelFile(parts));
    const diagnostics = [expect.objectContaining({ code, message: expect.stringContaining(message) })];
    expect(() => validateProgram(program)).toThrow(expect.objectContaining({ name: "CompileError", diagnostics }));
  });

  test("fills in the defaults", () => {
    const module = moduleOf({ train: { scheduler: "cosine" } });
    expect(module.dataset("D")).toMatchObject({
      features: null,
      split: 0.8,
      normalize: false,
      shuffle: true,
      missing: "error",
    });
    expect(module.train).toMatchObject({ device: "auto", seed: 0, precision: "fp32", scheduler: { tMax: 5 } });
  });

  test("takes both spellings of early stopping, and a table's settings", () => {
    const [bare, assigned] = ["early_stop(patience=3)", "early_stop = early_stop(3)"].map((line) =>
      moduleOf({ more: `    ${line}` }),
    );
    expect([bare.train?.earlyStop, assigned.train?.earlyStop]).toEqual(Array(2).fill({ patience: 3, minDelta: 0 }));
    const { source } = moduleOf({ dataset: { source: 'csv("a.tsv", delimiter="\\t", na=["-", -99])' } }).dataset("D");
    expect(source).toEqual({ path: "a.tsv", settings: { delimiter: "\t", na: ["-", "-99"] } });
  });
});
