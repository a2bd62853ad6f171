// `validate`, `check`, `ast` and `compile` on model files, and the Quoin programs that `compile` writes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check } from "../../src/index.ts";
import { compileToIr, parseText } from "../../src/model/index.ts";
import { jobOf } from "../../src/model/job.ts";
import { quoinProgram } from "../../src/model/write/quoin.ts";
import { quoin, saying } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { runSource } from "../support/programs.ts";
import { features, modelFile, type Parts, tableText } from "./model-file.ts";

const good = modelFile({
  layers: ["input $width", "dense 1"],
  dataset: { features: "[a, b]", normalize: true },
  more: "params:\n    width = 2",
});

test("validate stops before the shapes, and check goes on to them and to the data", () => {
  const folder = folderWith({
    "models/good.kyn": good,
    "models/table.csv": tableText,
    "models/shapeless.kyn": modelFile({ layers: ["dense 1"] }),
    "warned.kyn": modelFile({ train: { loss: "bce" } }),
  });
  expect(quoin(folder, "validate models/shapeless.kyn")).toMatchObject({ status: 0, stderr: "" });
  expect(quoin(folder, "validate models/good.kyn --param width=0")).toEqual(saying(1, "models/good.kyn:8:11"));
  expect(quoin(folder, "validate models/good.kyn --param widht=1")).toEqual(saying(2, "did you mean `width`?"));
  expect(quoin(folder, "check models/good.kyn --param width=3")).toEqual(saying(1, "E1754"));
  expect(quoin(folder, "check warned.kyn --deny-warnings")).toEqual(saying(1, "W2102"));
  expect(JSON.parse(quoin(folder, "check . --json").stdout).diagnostics).toMatchObject([
    { code: "E1711", file: "models/shapeless.kyn", line: 6 },
    { code: "W2102", file: "warned.kyn", severity: "warning" },
  ]);
});

test("ast prints the file as it is written", () => {
  const { file, blocks } = JSON.parse(quoin(folderWith({ "a.kyn": good }), "ast a.kyn").stdout);
  expect([file, blocks.length]).toEqual(["a.kyn", 4]);
  expect(blocks[1].lines[0]).toMatchObject({
    key: { text: "input" },
    values: [{ kind: "param", name: "width", span: { line: 8, column: 11, endColumn: 17 } }],
  });
});

test("compile needs no table, and replaces neither the table nor a model file", () => {
  const folder = folderWith({ "a.kyn": good, "part.kyn": "model M:\n    input 1" });
  expect(quoin(folder, "compile a.kyn --param width=9").stdout).toContain("nn.Linear(9, 1)");
  expect(quoin(folder, "compile a.kyn -o table.csv")).toEqual(saying(2, "must not replace"));
  expect(quoin(folder, "compile a.kyn -o part.kyn")).toEqual(saying(2, "must not replace"));
  expect(quoin(folder, "compile part.kyn")).toEqual(saying(1, "no `train` block"));
});

test("a Quoin program finds the table from the folder that it is written to", () => {
  const folder = folderWith({ "models/a.kyn": good, "models/table.csv": tableText });
  expect(quoin(folder, "compile models/a.kyn --target quoin -o out/deep/a.qn").status).toBe(0);
  expect(quoin(join(folder, "out"), "run deep/a.qn --param save_to=w.safetensors").stdout).toContain(
    "96 training rows",
  );
  expect(readFileSync(join(folder, "out/w.safetensors"), "latin1")).toContain("dense1.weight");
});

test.each<[string, Parts, string, number]>([
  [
    "words",
    {
      layers: ["input auto", "batchnorm", "dense 16 gelu", "dropout 0.1", "dense 3"],
      dataset: { target: "kind", missing: "mean" },
      train: { loss: "cross_entropy", batch: 19, scheduler: "onecycle(0.05)" },
      more: "evaluate:\n    metrics = [f1]",
    },
    "f1",
    0.75,
  ],
  [
    "whole numbers",
    {
      layers: ["input 7", "dense 16 relu", "dense 4 log_softmax"],
      dataset: { target: "grade" },
      train: { loss: "nll" },
    },
    "accuracy",
    0.75,
  ],
  [
    "two labels",
    {
      layers: ["input 7", "dense 1 sigmoid"],
      dataset: { target: "answer", shuffle: false, split: 1 },
      train: { loss: "bce", precision: "bf16" },
      more: "evaluate:\n    metrics = [f1, mae]",
    },
    "f1",
    0.9,
  ],
  [
    "numbers",
    {
      layers: ["input auto", "dense 2"],
      dataset: { target: "[y, z]" },
      more: "    early_stop(patience=3)\nevaluate:\n    metrics = [mae, mse, r2]",
    },
    "r2",
    0.95,
  ],
])("a Quoin program checks with no table, and learns %s from one", async (_, parts, metric, least) => {
  const dataset = { features, normalize: true, missing: "drop", ...parts.dataset };
  const train = { optimizer: "adam(lr=0.02)", epochs: 20, ...parts.train };
  const text = quoinProgram(jobOf(compileToIr(parseText(modelFile({ ...parts, dataset, train })))), "table.csv");
  expect(await check(text, { file: join(folderWith(), "net.qn") })).toEqual([]);
  const path = join(folderWith({ "table.csv": tableText }), "net.qn");
  const { printed, stopped } = await runSource({ path, text }, { backend: "wasm" });
  expect(stopped).toBeUndefined();
  expect(Number(new RegExp(`^${metric}: (.*)`, "m").exec(printed)?.[1])).toBeGreaterThanOrEqual(least);
});

test("names and paths stay text in a Quoin program", async () => {
  const awkward = '"]); print(99); {} \\ #\u202e';
  const file = modelFile({ layers: ["input 1", "dense 1"], dataset: { target: JSON.stringify(awkward) } });
  const job = jobOf(compileToIr(parseText(file, { file: "a\nprint(99);.kyn" })));
  const table = `x,"${awkward.replaceAll('"', '""')}"\n${"1,2\n3,5\n".repeat(5)}`;
  const path = join(folderWith({ [awkward]: table }), "net.qn");
  const { printed } = await runSource({ path, text: quoinProgram(job, awkward) }, { backend: "interp" });
  expect(printed).toMatch(/^8 training rows, 2 test rows\nloss: \S+\nrmse: \S+\n$/);
});
