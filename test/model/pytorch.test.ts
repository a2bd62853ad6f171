// Quoin's training, the generated script and the exports, against PyTorch and ONNX Runtime. One Python process does it all.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { nodeHost } from "../../src/driver/node/host.ts";
import { compile, load, save, Tensor } from "../../src/index.ts";
import { compileToIr, parseText } from "../../src/model/index.ts";
import { type Job, jobOf } from "../../src/model/job.ts";
import type { Manifest } from "../../src/model/run/manifest.ts";
import { RunFolder } from "../../src/model/run/node-folder.ts";
import { trainRun } from "../../src/model/run/node-train.ts";
import { networkSource } from "../../src/model/write/network.ts";
import { pytorchScript } from "../../src/model/write/pytorch/script.ts";
import { needing, pythonWith } from "../support/outside.ts";
import { features, modelFile, type Parts, scattered, tableRows, tableText } from "./model-file.ts";

const python = pythonWith("torch", "safetensors", "onnx", "onnxruntime");

const losses = {
  mse: ["dense 2", "mse_loss"],
  mae: ["dense 2", "l1_loss"],
  l1: ["dense 1 tanh", "l1_loss"],
  huber: ["dense 2", "huber_loss"],
  bce: ["dense 1 sigmoid", "binary_cross_entropy"],
  cross_entropy: ["dense 3", "cross_entropy"],
  nll: ["dense 3 log_softmax", "nll_loss"],
} as const;

type Pair = readonly [modelFile: string, pytorch: string];

const stepCases: readonly (readonly [keyof typeof losses, optimizer: Pair, scheduler?: Pair])[] = [
  ["mse", ["sgd", "SGD(p)"]],
  ["mae", ["adam", "Adam(p)"]],
  ["huber", ["adamw", "AdamW(p)"]],
  ["bce", ["rmsprop", "RMSprop(p)"]],
  ["cross_entropy", ["sgd(0.1, 0.9)", "SGD(p, 0.1, 0.9)"], ["step(2)", "StepLR(o, 2)"]],
  ["nll", ["adam(lr=0.01)", "Adam(p, 0.01)"], ["onecycle(max_lr=0.05)", "OneCycleLR(o, 0.05, 20)"]],
  ["l1", ["sgd(lr=0.1)", "SGD(p, 0.1)"], ["onecycle", "OneCycleLR(o, 0.1, 20)"]],
  ["mse", ["rmsprop", "RMSprop(p)"], ["onecycle(0.002)", "OneCycleLR(o, 0.002, 20)"]],
  [
    "mse",
    ["sgd(0.05, 0.8, weight_decay=0.1, nesterov=true)", "SGD(p, 0.05, 0.8, weight_decay=0.1, nesterov=True)"],
    [
      "onecycle(0.05, 0.5, 10, 100)",
      "OneCycleLR(o, 0.05, 20, pct_start=0.5, div_factor=10, final_div_factor=100, cycle_momentum=False)",
    ],
  ],
  [
    "cross_entropy",
    ["adam(0.01, (0.8, 0.9), 1e-4, 0.1)", "Adam(p, 0.01, (0.8, 0.9), 1e-4, 0.1)"],
    ["cosine()", "CosineAnnealingLR(o, 5)"],
  ],
  [
    "bce",
    ["adamw(lr=0.02, weight_decay=0.3)", "AdamW(p, 0.02, weight_decay=0.3)"],
    ["cosine(T_max=2, eta_min=0.001)", "CosineAnnealingLR(o, 2, 0.001)"],
  ],
  [
    "huber",
    ["rmsprop(0.003, 0.9, 1e-5, 0.1, 0.5)", "RMSprop(p, 0.003, 0.9, 1e-5, 0.1, 0.5)"],
    ["step(step_size=1, gamma=0.5)", "StepLR(o, 1, 0.5)"],
  ],
];

const scoring = (metrics: string) => `evaluate:\n    metrics = [${metrics}]\n`;

/** Each with a metric that the script must reach by its own training, and the least value for it. */
const runCases: Readonly<Record<string, readonly [Parts, metric: string, least: number]>> = {
  words: [
    {
      layers: ["input auto", "batchnorm", "dense 16 gelu", "dropout 0.1", "dense 16 relu", "batchnorm", "dense 3"],
      dataset: { target: "kind", missing: "mean", pin_memory: false },
      train: { loss: "cross_entropy", batch: 19, seed: 4_000_000_000, deterministic: true },
      more: scoring("f1"),
    },
    "accuracy",
    0.75,
  ],
  integers: [
    {
      name: "class",
      layers: ["input 7", "dense 16 leaky_relu", "dense 4 log_softmax"],
      dataset: { target: "grade", missing: "drop", shuffle: false },
      train: { loss: "nll", precision: "bf16" },
      more: scoring("f1"),
    },
    "accuracy",
    0.75,
  ],
  codes: [
    {
      layers: ["input 7", "dense 16 relu", "dense 3"],
      dataset: { source: 'csv("codes.csv")', target: "grade", missing: "mean" },
      train: { loss: "cross_entropy" },
      more: "",
    },
    "accuracy",
    0.75,
  ],
  binary: [
    {
      name: "Path",
      layers: ["input 7", "dense 8 tanh", "dense 4 softmax", "dense 1 sigmoid"],
      dataset: { target: "answer", missing: "mean", split: 0.7 },
      train: { loss: "bce", precision: "fp16", device: "cpu" },
      more: scoring("f1, mae, r2"),
    },
    "accuracy",
    0.85,
  ],
  numbers: [
    {
      layers: ["input auto", "dense 16 tanh", "dense 2"],
      dataset: { target: "[y, z]", missing: "drop" },
      train: { loss: "huber", early_stop: "early_stop(patience=3)" },
      more: scoring("mae, mse, r2"),
    },
    "r2",
    0.9,
  ],
};

const joined = (rows: readonly (readonly string[])[], mark = ",", end = "\n") =>
  rows.map((row) => row.join(mark) + end).join("");
const [header, ...body] = tableRows;
const commas = tableRows.map((row) => row.map((cell) => cell.replace(".", ",")));

/** Two of its grades are the same number. */
const codesText = joined(tableRows.map((row) => (row[6] === "2" ? row.with(6, "030") : row)));

const savedForms: Readonly<Record<string, string | Uint8Array>> = {
  "clean.csv": tableText,
  "marked.csv": `\ufeff${joined(tableRows, ",", "\r\n")}`,
  "utf16.csv": Buffer.from(`\ufeff${joined(tableRows, "\t")}`, "utf16le"),
  "european.csv": Buffer.from(joined(commas, ";"), "latin1"),
  "quoted.csv": joined(commas.map((row) => row.map((cell, column) => (column === 2 ? `"${cell}\n"` : `"${cell}"`)))),
  "titled.csv": `Report,,\ny\n\n${joined([header.map((name) => ` ${name.toUpperCase()} `), ...body], ",", ",,\n")},,,\n\n`,
  "indexed.csv": joined(tableRows.map((row, place) => [place ? `${place}` : "", ...row])),
  "unfilled.csv": joined(tableRows.map((row, place) => [...row, place ? "" : "remarks"])),
  "totalled.csv": `${tableText}Total,,,,840,,,,,\n`,
  "wideTitle.csv": `${header.map(() => "Group").join()}\n${tableText}`,
};

const faultyForms = {
  "stray.csv": joined(tableRows.with(9, body[8].with(1, "oops"))),
  "short.csv": joined(tableRows.with(9, body[8].slice(0, 4))),
  "untotalled.csv": `${tableText}Total,1,,,,,,,,\n`,
  "doubtful.csv": 'a,y\n5,1\n"1,234",2\n',
  "doubtfulPoint.csv": "a;y\n1.234;1\n5;2\n",
};

/** The first four rows train. */
const cellsText = `marked,city,grade,pair,size,remark,y
1,New\u00a0York,a,1_2,1.234,"1,5",1
3,Newark,A,2_1,2,good,2
-999.0,Newark,a,1_2,3,fair,3
2,Newark,A,2_1,4,poor,4
-999.00,New\u00a0York,a.,2_1,1.500,good,5
`;

const awkward = '"""\'\'\' {0} \\ #\u2028\u202e"); raise SystemExit("ran';

const matrix = (rows: number, columns: number, at: (place: number) => number) =>
  new Tensor(
    Array.from({ length: rows * columns }, (_, place) => at(place)),
    [rows, columns],
    "cpu",
    "f32",
  );

describe.skipIf(!python)(needing(python, "Python with torch, safetensors, onnx and onnxruntime", "PyTorch"), () => {
  let root = "";
  const tasks: Record<string, readonly [string, object]> = {};
  const manifests: Record<string, Manifest> = {};
  let answers: Record<string, Record<string, unknown>> = {};

  /** Makes the task's folder, with its script and its files. */
  function open(name: string, task: (typeof tasks)[string], parts: Parts, files: typeof savedForms = {}): Job {
    tasks[name] = task;
    mkdirSync(join(root, name));
    const job = jobOf(compileToIr(parseText(modelFile(parts), { file: join(root, name, "coding=nothing.kyn") })));
    for (const [file, contents] of Object.entries({ ...files, "script.py": pytorchScript(job, ".") })) {
      writeFileSync(join(root, name, file), contents);
    }
    return job;
  }

  async function takeSteps(name: string, [loss, optimizer, scheduler]: (typeof stepCases)[number]) {
    const [last, reference] = losses[loss];
    const job = open(name, ["steps", { loss: reference, optimizer: optimizer[1], scheduler: scheduler?.[1] }], {
      layers: ["input 4", "dense 6 tanh", "batchnorm", last],
      dataset: { shuffle: false },
      train: { loss, optimizer: optimizer[0], scheduler: scheduler?.[0] ?? null },
    });
    const loop = `fn twenty(x: f32[32, 4], y: Targets<32>) -> (Net, Net) {
      let mut net = init(key(1));
      let mut optimizer = init_optimizer(net);
      for epoch in 0..5 { for i in 0..4 {
        let (next, state, _) = step(net, optimizer, x[8 * i..8 * i + 8], y[8 * i..8 * i + 8], epoch, 4 * epoch + i, 4, key(0));
        (net, optimizer) = (next, state);
      } }
      (init(key(1)), net)
    }`;
    const x = matrix(32, 4, scattered);
    const y =
      job.task === "multiclass"
        ? new Tensor(
            Array.from({ length: 32 }, (_, row) => ((row * row) % 3) + (row % 2)),
            [32],
            "cpu",
            "i64",
          )
        : matrix(32, job.outputs, (place) => (job.task === "binary" ? place % 2 : 2 * scattered(place + 300)));
    const { functions } = await compile(networkSource(job, 4) + loop, { backend: "wasm" });
    const [before, after] = Object.values(functions.twenty(x, y) ?? {});
    for (const [file, value] of Object.entries({ before, after, batches: { x, y } })) {
      await save(join(root, name, `${file}.safetensors`), value);
    }
  }

  async function trainAndSample(name: string, { dataset, train, more, ...parts }: Parts) {
    const exports = ["onnx", "torch", 'torchscript\n    path = "out/scripted.pt"'];
    const whole = {
      ...parts,
      dataset: { features, normalize: true, ...dataset },
      train: { optimizer: "adam(lr=0.02)", epochs: 15, ...train },
      more: more + exports.map((format) => `export:\n    format = ${format}\n`).join(""),
    };
    const job = open(name, ["exports", {}], whole, { "table.csv": tableText, "codes.csv": codesText });
    const folder = new RunFolder(join(root, name, "run"));
    const quiet = { warn() {}, say() {} };
    manifests[name] = await trainRun(job, { ...quiet, folder, backend: "wasm", resume: false, exportsInside: false });
    const { functions } = await compile(networkSource(job, 7), { backend: "interp" });
    const x = matrix(9, 7, scattered);
    const output = functions.forward(await load(folder.pathOf("weights")), x);
    await save(join(root, name, "sample.safetensors"), { x, output });
  }

  beforeAll(async () => {
    // Progress bars would fill the log.
    vi.spyOn(nodeHost, "stderr").mockImplementation(() => {});
    root = mkdtempSync(join(tmpdir(), "quoin-test-"));
    for (const [place, stepCase] of stepCases.entries()) await takeSteps(`steps${place}`, stepCase);
    for (const [name, [parts]] of Object.entries(runCases)) await trainAndSample(name, parts);
    const forms = { ...savedForms, ...faultyForms };
    const plain = { layers: ["input auto", "dense 1"], dataset: { missing: "mean" } };
    open("tables", ["tables", { paths: Object.keys(forms) }], plain, forms);
    const table = `a,"${awkward.replaceAll('"', '""')}"\n${body.map(([a, b]) => `${a},${b}\n`).join("")}`;
    const dataset = { source: `csv(${JSON.stringify(awkward)})`, target: JSON.stringify(awkward) };
    open("texts", ["texts", {}], { ...plain, name: "模型", dataset }, { [awkward]: table });
    const cells = {
      layers: ["input auto", "dense 1"],
      dataset: {
        source: 'csv("table.csv", na=["-999"])',
        features: "[marked, city, grade, pair, size]",
        missing: "mean",
        shuffle: false,
      },
      more: scoring("r2"),
    };
    const files = { "table.csv": cellsText, "other.csv": cellsText.replaceAll("Newark", "Bergen") };
    const folder = new RunFolder(join(root, "cells", "run"));
    const settings = { warn() {}, say() {}, folder, resume: false, exportsInside: false };
    await trainRun(open("cells", ["cells", {}], cells, files), { ...settings, backend: "wasm" });
    writeFileSync(join(root, "tasks.json"), JSON.stringify(tasks));
    execFileSync(python ?? "", ["-B", resolve("test/model/peer.py"), root], { stdio: "pipe" });
    answers = JSON.parse(readFileSync(join(root, "answers.json"), "utf8"));
  }, 300_000);

  afterAll(() => rmSync(root, { recursive: true, force: true }));

  const within = (limit: number) => expect.toSatisfy((distance) => distance < limit, `below ${limit}`);
  const atLeast = (limit: number) => expect.toSatisfy((value) => value >= limit, `at least ${limit}`);

  test.each(
    stepCases.map(([loss, [optimizer], scheduler], place) => [loss, optimizer, scheduler?.[0] ?? "none", place]),
  )("takes the same 20 steps with %s, %s and the scheduler %s", (_, __, ___, place) => {
    expect(answers[`steps${place}`]).toEqual({ moved: atLeast(5e-4), quoin: within(1e-5), script: within(1e-6) });
  });

  test.each(Object.entries(runCases))("agrees with a run on %s, and learns them itself", (name, [, metric, least]) => {
    const close = Object.entries(manifests[name].metrics).map(([key, value]) => [key, expect.closeTo(value, 4)]);
    expect(answers[name]).toEqual({
      safetensors: within(1e-5),
      onnx: within(1e-5),
      torchscript: within(1e-5),
      torch: 0,
      scored: Object.fromEntries(close),
      trained: expect.objectContaining({ [metric]: atLeast(least) }),
    });
  });

  test("reads a table however it was saved, or says where it cannot", () => {
    expect(answers.tables).toEqual({
      ...Object.fromEntries(Object.keys(savedForms).map((file) => [file, true])),
      "stray.csv": "row 10, column 'b' holds 'oops', which is not a number",
      "short.csv": "row 10 has 4 cells, and the header has 10",
      "untotalled.csv": expect.stringContaining("row 122 says 'Total', but is not the sum"),
      "doubtful.csv": expect.stringContaining("row 3, column 'a' holds '1,234', which has two readings"),
      "doubtfulPoint.csv": expect.stringContaining("row 2, column 'a' holds '1.234', which has two readings"),
    });
  });

  test("encodes cells as Quoin does, and refuses weights that learnt from another encoding", () => {
    const refusal = expect.stringContaining("another encoding of column 'city'");
    expect(answers.cells).toEqual({
      // The mean; "New York" before "Newark"; neither "A" nor "a"; the second pair; one and a half.
      inputs: [[2, 1, 0, 0, 0, 0, 1, 1.5]],
      r2: 0,
      "own.safetensors": refusal,
      "run/model.safetensors": refusal,
    });
  });

  test("keeps names and paths as text", () => {
    expect(answers.texts).toEqual({
      texts: [awkward, awkward],
      metrics: expect.objectContaining({ loss: atLeast(0) }),
    });
  });
});
