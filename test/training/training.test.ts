// Training, from a table to a run folder.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { CompileError } from "../../src/driver/errors.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { exampleTable, trainingPages } from "../../src/explain/training.ts";
import { load, type Tensor } from "../../src/index.ts";
import { RunFolder } from "../../src/model/run/node-folder.ts";
import { trainRun } from "../../src/model/run/node-train.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler } from "../support/native.ts";
import { needing } from "../support/outside.ts";
import { csvOf, jobIn, type Parts, trainIn } from "./runs.ts";

const points = Array.from({ length: 13 }, (_, row) => [Math.sin(row), 3 * Math.sin(row) + Math.cos(5 * row)]);
const line = { "t.csv": csvOf("a,y", points.length, (row) => points[row]) };
const weightsIn = (folder: string, out = "run") => readFileSync(join(folder, out, "model.safetensors"));

async function lineIn(folder: string, out: string): Promise<number[]> {
  const { dense1 } = await load<{ dense1: { weight: Tensor; bias: Tensor } }>(join(folder, out, "model.safetensors"));
  return [...dense1.weight.toVector(), ...dense1.bias.toVector()];
}

for (const backend of ["wasm", "native"] as const) {
  const isPossible = backend === "wasm" || hasCompiler;
  const title = needing(isPossible, "a C compiler", `epochs on ${backend} follow the arithmetic of gradient descent`);
  test.skipIf(!isPossible)(title, async () => {
    const folder = folderWith(line);
    const parts = (epochs: number) => ({
      dataset: { shuffle: false },
      train: { epochs, scheduler: "step(step_size=2, gamma=0.5)" },
    });
    await trainIn(folder, parts(1), { out: "first" });
    const { manifest } = await trainIn(folder, parts(3), { backend });
    let [slope, bias] = await lineIn(folder, "first");
    const mean = (rows: number[][], of: (error: number, a: number) => number) =>
      rows.reduce((sum, [a, y]) => sum + of(slope * a + bias - y, a), 0) / rows.length;
    const losses = [0.1, 0.05].map((rate) => {
      let total = 0;
      for (const rows of [points.slice(0, 4), points.slice(4, 8), points.slice(8, 10)]) {
        total += rows.length * mean(rows, (error) => error ** 2);
        [slope, bias] = [
          slope - rate * mean(rows, (error, a) => 2 * error * a),
          bias - rate * mean(rows, (error) => 2 * error),
        ];
      }
      return total / 10;
    });
    const near = (value: number) => expect.closeTo(value, 4);
    const loss = mean(points.slice(10), (error) => error ** 2);
    expect(await lineIn(folder, "run")).toEqual([slope, bias].map(near));
    expect(manifest.history.train.slice(1)).toEqual(losses.map(near));
    expect(manifest).toMatchObject({
      backend,
      rows: { train: 10, test: 3 },
      metrics: { loss: near(loss), rmse: near(Math.sqrt(loss)) },
    });
  });
}

test("a last batch of one row is left out under batchnorm", async () => {
  const folder = folderWith(line);
  const { said } = await trainIn(folder, {
    layers: ["input 1", "batchnorm", "dense 1"],
    train: { batch: 3, epochs: 2 },
  });
  const { batchnorm1 } = await load<{ batchnorm1: { num_batches_tracked: Tensor } }>(
    join(folder, "run/model.safetensors"),
  );
  expect([batchnorm1.num_batches_tracked.toVector(), said]).toEqual([[6], expect.stringContaining("W2150")]);
});

test("early stopping keeps the best epoch's weights", async () => {
  // The test rows contradict the training rows, so learning soon makes their loss rise.
  const folder = folderWith({ "t.csv": csvOf("a,y", 10, (row) => [1, row < 8 ? 100 : 28]) });
  const parts = (train: Parts["train"]) => ({
    dataset: { shuffle: false },
    train: { optimizer: "sgd(lr=0.01)", ...train },
  });
  const { history, metrics } = (await trainIn(folder, parts({ epochs: 50, "early_stop(patience=3)": "" }))).manifest;
  // Each step closes 4% of the gap to 100, so the fourth epoch ends nearest to 28.
  expect([history.kept, history.test.length, metrics.loss]).toEqual([4, 7, Math.min(...history.test)]);
  await trainIn(folder, parts({ epochs: 4 }), { out: "short" });
  expect(weightsIn(folder)).toEqual(weightsIn(folder, "short"));
});

test("an earlier run outlives a run that diverges, and is set aside by one that ends", async () => {
  const folder = folderWith(line);
  await trainIn(folder, {});
  const first = weightsIn(folder);
  await expect(trainIn(folder, { train: { optimizer: "sgd(lr=1e30)" } })).rejects.toThrow(
    /diverged in epoch 1.*normalize = true.*lr=0.01/s,
  );
  expect(weightsIn(folder)).toEqual(first);
  expect((await trainIn(folder, { train: { seed: 5 } })).said).toContain(join("earlier", "1"));
  expect(weightsIn(folder)).not.toEqual(first);
  expect(weightsIn(folder, "run/earlier/1")).toEqual(first);
});

describe("resuming", () => {
  const adam = (train: Parts["train"] = {}) => ({ train: { optimizer: "adam(lr=0.1)", ...train } });

  test("with more epochs ends where one longer run does", async () => {
    const folder = folderWith(line);
    await trainIn(folder, adam({ epochs: 5 }), { out: "whole" });
    await trainIn(folder, adam());
    expect((await trainIn(folder, adam(), { resume: true })).said).toContain("has finished already");
    expect(existsSync(join(folder, "run/earlier"))).toBe(false);
    expect((await trainIn(folder, adam({ epochs: 5 }), { resume: true })).said).toContain("resuming after 3 epochs");
    expect(weightsIn(folder)).toEqual(weightsIn(folder, "whole"));
  });

  test("is refused after a change, or from a damaged checkpoint", async () => {
    const folder = folderWith(line);
    await trainIn(folder, adam());
    const resumed = (parts: Parts) => expect(trainIn(folder, parts, { resume: true })).rejects;
    await resumed(adam({ optimizer: "adam(lr=0.2)" })).toThrow("`optimizer.lr` was 0.1, and is now 0.2");
    await resumed(adam({ epochs: 2 })).toThrow("`epochs` was 3, and is now 2");
    await resumed({ ...adam(), layers: ["input 1", "dense 1 tanh"] }).toThrow("is now [input 1, dense 1 tanh]");
    writeFileSync(join(folder, "t.csv"), line["t.csv"].replace("\n0,", "\n0.5,"));
    await resumed(adam()).toThrow("the data are not those that it trained on");
    const whole = readFileSync(join(folder, "run/last_state.safetensors"));
    writeFileSync(join(folder, "run/checkpoint.safetensors"), whole.subarray(0, -4));
    await resumed(adam()).toThrow(/checkpoint.safetensors.*truncated/);
  });
});

describe("a table trains to the same weights when it is saved with", () => {
  const rows = [
    ["bill length", "island", "note", "y"],
    ...Array.from({ length: 12 }, (_, row) => [
      row === 5 ? "NA" : `${30 + row}.25`,
      ["Île Noire", "Dream"][row % 2],
      "fine",
      ["Adélie", "Gentoo", "Chinstrap"][row % 3],
    ]),
  ];
  const saved = (delimiter = ",", cell = (text: string) => text, lines = rows) =>
    `${lines.map((cells) => cells.map(cell).join(delimiter)).join("\n")}\n`;
  const clean = saved();
  const comma = (text: string) => text.replace(".", ",");
  const parts: Parts = {
    dataset: { features: '["bill length", "island"]', missing: "mean", normalize: true },
    layers: ["input 3", "dense 3 linear"],
    train: { loss: "cross_entropy" },
  };
  async function result(table: string | Uint8Array) {
    const folder = folderWith({ "t.csv": table });
    const { rows, metrics, encoding } = (await trainIn(folder, parts)).manifest;
    return { rows, metrics, target: { ...encoding.target, name: "" }, weights: weightsIn(folder) };
  }
  let expected: Awaited<ReturnType<typeof result>> | undefined;

  test.each<[string, string | Uint8Array]>([
    ["a byte-order mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["UTF-16 and tabs", Buffer.from(`\ufeff${saved("\t")}`, "utf16le")],
    ["Windows-1252", Buffer.from(clean, "latin1")],
    ["semicolons and decimal commas", saved(";", comma)],
    ["quoted decimal commas", saved(",", (text) => `"${comma(text)}"`)],
    ["line breaks in quoted cells", clean.replaceAll("fine", '"fine,\nand ""well"""')],
    [
      "spaces and capitals in its header",
      saved(",", undefined, rows.with(0, [" Bill Length ", "ISLAND", "Note", " Y"])),
    ],
    ["title rows", `Penguins of 2009,,,\nExported today,,,\n,,,\n${clean}`],
    ["empty rows and trailing empty columns", clean.replaceAll("\n", ",,\n,,,,,\n\n")],
    ["other marks for a missing value", clean.replace("NA", "?")],
  ])("%s", async (_, table) => {
    expected ??= await result(clean);
    expect(await result(table)).toEqual(expected);
  });

  test("or else, if it can be read in two ways, the error names the cell and the setting", async () => {
    const table = clean.replace(/\d+\.25/g, (cell) => `"${comma(cell)}0"`);
    await expect(result(table)).rejects.toThrow(/row 2, column `bill length`.*decimal=","/s);
  });
});

test.each(Object.entries(trainingPages))("the examples for %s", async (code, { failing, mended }) => {
  const folder = folderWith({ "fruit.csv": exampleTable });
  async function codesOf(text: string): Promise<Set<string>> {
    const codes = new Set<string>();
    const warn = (found: readonly { code: string }[]) => {
      for (const diagnostic of found) codes.add(diagnostic.code);
    };
    const job = jobIn(folder, text.replace('path = "', `path = "${folder}/`));
    const settings = {
      folder: new RunFolder(join(folder, "run")),
      resume: false,
      exportsInside: false,
      warn,
      say() {},
    };
    vi.spyOn(nodeHost, "stderr").mockImplementation(() => {});
    await trainRun(job, { backend: "interp", ...settings }).catch((fault) => {
      if (!(fault instanceof CompileError)) throw fault;
      warn(fault.found);
    });
    return codes;
  }
  expect([await codesOf(failing), await codesOf(mended)]).toEqual([new Set([code]), new Set()]);
});
