// `quoin train`, `predict`, `sweep` and `compare`, run as a user runs them.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import type { Manifest } from "../../src/model/run/manifest.ts";
import { areComparable } from "../../src/model/run/summary.ts";
import { binary, quoin, saying } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { csvOf, modelFile, trainIn } from "./runs.ts";

const linesOf = (text: string) => text.trimEnd().split("\n");

function copyOf(source: string, files: Readonly<Record<string, string>> = {}): string {
  const folder = folderWith(files);
  cpSync(resolve(source), folder, { recursive: true, filter: (path) => !path.includes("fashion") });
  return folder;
}

/** Evaluates an expression over the exports of a module, in a process that has no Quoin. */
function askModule(folder: string, path: string, expression: string): unknown {
  const script = `import * as model from "./${path}"; console.log(JSON.stringify(${expression}));`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: folder,
    encoding: "utf8",
  });
  return stdout ? JSON.parse(stdout) : stderr;
}

test("the penguins are learnt with no C compiler, and raw rows get their species in any order of columns", () => {
  const folder = copyOf("examples");
  const bare = { CC: "false", QUOIN_BACKEND: "" };
  const manifest = JSON.parse(quoin(folder, "train penguins.kyn --json", bare).stdout);
  expect(manifest).toMatchObject({ formatVersion: 1, rows: { train: 275, test: 69 } });
  expect(manifest.metrics.accuracy).toBeGreaterThanOrEqual(0.95);
  expect(JSON.parse(readFileSync(join(folder, "runs/penguins/run_manifest.json"), "utf8"))).toEqual(manifest);

  const rows = linesOf(readFileSync(join(folder, "data/penguins.csv"), "utf8")).map((line) => line.split(","));
  const answers = linesOf(quoin(folder, "predict runs/penguins data/penguins.csv", bare).stdout);
  expect(answers.filter((answer, row) => answer === rows[row][0]).length).toBeGreaterThan(0.95 * rows.length);
  const turned = rows.map((cells, row) => [row > 0 ? "x" : "extra", ...cells.slice(1).reverse()].join(";"));
  writeFileSync(join(folder, "turned.csv"), turned.join("\r\n").toUpperCase());
  expect(linesOf(quoin(folder, "predict runs/penguins turned.csv", bare).stdout)).toEqual(answers);
});

test("the weather example explains most of the variance, and its JavaScript module answers as `predict` does", () => {
  const folder = copyOf("examples", { "day.csv": "weather,wind,precipitation,temp_min\nsun,2.5,0,12\n" });
  expect(JSON.parse(quoin(folder, "train weather.kyn --out run --json").stdout).metrics.r2).toBeGreaterThan(0.8);
  expect(existsSync(join(folder, "run/model.onnx"))).toBe(true);
  const answer = Number(linesOf(quoin(folder, "predict run day.csv").stdout)[1]);
  const day = '{ Weather: "sun", wind: "2.5", precipitation: 0, "Temp min": 12 }';
  expect(askModule(folder, "run/model.mjs", `model.predict(${day})`)).toEqual({ temp_max: expect.closeTo(answer, 4) });
  expect(askModule(folder, "run/model.mjs", `model.predict({ ...${day}, wind: null })`)).toContain(
    'column "wind": the value is missing',
  );
});

test("a run that is killed and resumed ends with the weights of one that was not", async () => {
  const folder = folderWith({
    "t.csv": csvOf("a,b,y", 400, (row) => [Math.sin(row), Math.cos(3 * row), "pqr"[row % 3]]),
    "m.kyn": modelFile({
      layers: ["input 2", "dense 16 relu", "batchnorm", "dropout 0.2", "dense 3 linear"],
      train: { loss: "cross_entropy", optimizer: "adam()", scheduler: "onecycle(max_lr=0.01)", epochs: 600, batch: 8 },
    }),
  });
  expect(quoin(folder, "train m.kyn --out whole").status).toBe(0);
  const run = spawn(process.execPath, [binary, "train", "m.kyn", "--out", "broken"], { cwd: folder, stdio: "ignore" });
  const ended = once(run, "exit");
  while (run.exitCode === null && !existsSync(join(folder, "broken/checkpoint.safetensors"))) await setTimeout(1);
  run.kill("SIGKILL");
  await ended;
  expect(quoin(folder, "predict broken t.csv")).toEqual(saying(1, "`quoin train --resume` finishes it"));
  expect(quoin(folder, "train m.kyn --out broken --resume").stderr).toContain("resuming after");
  const [whole, resumed] = ["whole", "broken"].map((out) => readFileSync(join(folder, out, "model.safetensors")));
  expect(resumed.equals(whole)).toBe(true);
});

test("a folder takes one run at a time, and is free once that run is killed", async () => {
  const folder = folderWith({
    "t.csv": csvOf("a,y", 20, (row) => [row / 20, row / 5]),
    "m.kyn": modelFile({ train: { epochs: "$epochs" }, rest: "params:\n    epochs = 2\n" }),
  });
  const endless = ["train", "m.kyn", "--out", "run", "--backend", "wasm", "--param", "epochs=1000000000"];
  const run = spawn(process.execPath, [binary, ...endless], { cwd: folder, stdio: "ignore" });
  try {
    while (run.exitCode === null && !existsSync(join(folder, "run/checkpoint.safetensors"))) await setTimeout(5);
    expect(quoin(folder, "train m.kyn --out run")).toEqual(saying(1, `another run, process ${run.pid}, is training`));
  } finally {
    run.kill("SIGKILL");
  }
  // On Linux, a killed process does not hold the folder even before its parent has waited for it.
  if (process.platform !== "linux") await once(run, "exit");
  expect(quoin(folder, "train m.kyn --out run").status).toBe(0);
  expect(readdirSync(join(folder, "run")).filter((name) => name.startsWith(".running"))).toEqual([]);
});

test("a table in place of a model file gets one to start from, which trains", () => {
  const folder = folderWith({ "t.csv": csvOf("a,y", 20, (row) => [row, 2 * row]) });
  const { status, stderr } = quoin(folder, "train t.csv");
  expect(status).toBe(2);
  writeFileSync(join(folder, "m.kyn"), stderr.slice(stderr.indexOf("dataset")).replace("the column to predict", "y"));
  expect(quoin(folder, "train m.kyn")).toMatchObject({ status: 0, stderr: expect.stringContaining("1 input: `a`") });
});

test("targets that the outputs never come near get advice", () => {
  const folder = folderWith({
    "t.csv": csvOf("a,y", 100, (row) => [row % 7, 300_000 + row]),
    "m.kyn": modelFile({ train: { optimizer: "adam" } }),
  });
  expect(quoin(folder, "train m.kyn").stderr).toMatch(/W2152.*answering the mean.*normalize = true/s);
});

test("labels stay text in predictions and in the JavaScript module", () => {
  const labels = ["=1+1", '"@say ""hi"""'];
  const folder = folderWith({
    "t.csv": csvOf("+tag,a,=y", 20, (row) => ["-x", row % 2, labels[row % 2]]),
    "m.kyn": modelFile({
      dataset: { target: '"=y"', normalize: true },
      layers: ["input auto", "dense 1 sigmoid"],
      train: { loss: "bce", epochs: 30 },
      rest: 'export:\n    format = js\n    path = "out/a b.mjs"\nexport:\n    format = torch\n',
    }),
  });
  expect(quoin(folder, "train m.kyn --out run").stderr).toContain("the script from `quoin compile m.kyn` writes it");
  expect(linesOf(quoin(folder, "predict run t.csv --keep +tag").stdout).slice(0, 3)).toEqual([
    "'+tag,'=y",
    "'-x,'=1+1",
    `'-x,"'@say ""hi"""`,
  ]);
  const rows = '[0, 1, null].map((a) => ({ a, "+tag": "-x" }))';
  expect(askModule(folder, "out/a b.mjs", `model.predict(${rows}, { missing: "drop" })`)).toEqual([
    { "=y": "=1+1" },
    { "=y": '@say "hi"' },
    null,
  ]);
});

test("new rows that are written otherwise than the training table are not misread in silence", () => {
  const folder = folderWith({
    "t.csv": `share;mass;y\n${Array.from({ length: 10 }, (_, row) => `${row}%;1.13${row},5;${row}\n`).join("")}`,
    "m.kyn": modelFile({ layers: ["input 2", "dense 1 linear"], dataset: { normalize: true } }),
    "same.csv": "share;mass\n4%;1.130,5\n",
    "plain.csv": "share,mass\n4,1130\n",
    "signed.csv": "share,mass\n4%,1130%\n",
    "grouped.csv": "share,mass\n4%,1.130\n",
  });
  expect(quoin(folder, "train m.kyn --out run").status).toBe(0);
  expect(quoin(folder, "predict run same.csv")).toMatchObject({ status: 0, stderr: "" });
  expect(quoin(folder, "predict run plain.csv").stderr).toContain("row 2, column `share` has no percent sign");
  expect(quoin(folder, "predict run signed.csv").stderr).toContain('`mass` holds "1130%", but in training');
  expect(quoin(folder, "predict run grouped.csv")).toEqual(saying(1, '"1.130", which may be 1.13 or 1130'));
});

test("columns with no names are said to have moved when the target before them is left out", () => {
  const dataset = { source: 'csv("t.csv", header=0)', target: '"column1"', features: '["column2"]' };
  const folder = folderWith({
    "t.csv": "1,2,3\n2,3,4\n3,4,5\n4,5,6\n5,6,7\n",
    "m.kyn": modelFile({ dataset }),
    "new.csv": "2,3\n",
  });
  expect(quoin(folder, "train m.kyn --out run").status).toBe(0);
  expect(quoin(folder, "predict run t.csv")).toMatchObject({ status: 0, stderr: "" });
  expect(quoin(folder, "predict run new.csv").stderr).toContain("so `column1` must be there too");
});

test("a sweep goes on past a run that diverges, and `compare` ranks the others", () => {
  const folder = folderWith({
    "t.csv": csvOf("a,y", 20, (row) => [row / 20, row / 5]),
    "m.kyn": modelFile({
      train: { optimizer: "sgd(lr=$rate)" },
      rest: "params:\n    rate = 1\nsweep:\n    rate = [0.001, 1000, 0.2]\n",
    }),
  });
  const { status, stdout, stderr } = quoin(folder, "sweep m.kyn --out grid");
  expect([status, stderr]).toEqual([1, expect.stringMatching(/diverged.*1 run of 3 failed/s)]);
  expect(linesOf(stdout).map((line) => line.split(/ +/).slice(0, 2))).toEqual([
    ["run", "rate"],
    [join("grid", "rate=0.2"), "0.2"],
    [join("grid", "rate=0.001"), "0.001"],
  ]);
  expect(quoin(folder, "compare grid").stdout).toBe(stdout);
  expect(quoin(folder, "compare grid nowhere")).toEqual(saying(1, "there is no such folder"));
});

test("a value of a sweep follows the other axes that it uses", () => {
  const folder = folderWith({
    "t.csv": csvOf("a,y", 20, (row) => [row / 20, row / 5]),
    "m.kyn": modelFile({
      train: { optimizer: "$method" },
      rest: `params:
    rates = [0.01, 0.1]
    adaptive = adam(lr=$rate)
sweep:
    method = [sgd(lr=$rate), $adaptive]
    rate = $rates
`,
    }),
  });
  const runs: Manifest[] = JSON.parse(quoin(folder, "sweep m.kyn --json").stdout).runs;
  const tried = runs.map(({ params, recipe: { optimizer } }) => `${optimizer.kind} ${optimizer.lr} ${params.rate}`);
  expect(tried.sort()).toEqual(["adam 0.01 0.01", "adam 0.1 0.1", "sgd 0.01 0.01", "sgd 0.1 0.1"]);
  expect(JSON.parse(quoin(folder, "train m.kyn --json").stdout).recipe.optimizer).toMatchObject({
    kind: "sgd",
    lr: 0.01,
  });
});

test("runs are comparable under another encoding, but not once the table's answers have changed", async () => {
  const table = (slope: number) => csvOf("a,y", 20, (row) => [row / 20, (slope * row) / 20]);
  const folder = folderWith({ "t.csv": table(1) });
  const run = async (out: string, normalize: boolean) => ({
    folder: out,
    ...(await trainIn(folder, { dataset: { normalize } }, { out })),
  });
  const [plain, scaled] = [await run("plain", false), await run("scaled", true)];
  writeFileSync(join(folder, "t.csv"), table(2));
  expect([areComparable([plain, scaled]), areComparable([plain, await run("later", false)])]).toEqual([true, false]);
});

test("the JavaScript module knows a number that marks a missing value, however it is written", async () => {
  const folder = folderWith({ "t.csv": csvOf("a,y", 20, (row) => [row === 3 ? "-999.0" : row / 20, row / 5]) });
  const dataset = { source: 'csv("t.csv", na=["-999.0"])', missing: "drop" };
  await trainIn(folder, { dataset, rest: "export:\n    format = js\n" });
  const rows = '[-999, "-999.00", 0].map((a) => ({ a }))';
  expect(askModule(folder, "run/model.mjs", `model.predict(${rows})`)).toEqual([null, null, { y: expect.any(Number) }]);
});

describe("a run folder of the first format", () => {
  const stored = (table = "wood,size\noak,2.5\npine,20\n") => copyOf("test/training/stored", { "new.csv": table });

  test("predicts in the target's units, and takes more epochs", () => {
    const folder = stored();
    const [name, ...prices] = linesOf(quoin(folder, "predict run new.csv").stdout);
    expect([name, ...prices.map(Number)]).toEqual(["price", expect.closeTo(200, 2), expect.closeTo(500, 2)]);
    expect(quoin(folder, "train prices.kyn --out run --resume --param epochs=61")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("resuming after 60 epochs"),
    });
  });

  test("copies codes, and words that look missing, as they are written", () => {
    const folder = stored("land,wood,size\nNA,oak,007\n,oak,2\nZA,pine,20\n\nfrom the ledger\n");
    const lines = linesOf(quoin(folder, "predict run new.csv --keep land --keep size").stdout);
    expect(lines.map((line) => line.replace(/,[^,]*$/, ""))).toEqual(["land,size", "NA,007", ",2", "ZA,20"]);
  });

  test("is refused once its version is newer, or it is damaged", () => {
    const folder = stored();
    const path = join(folder, "run/run_manifest.json");
    const manifest = readFileSync(path, "utf8");
    writeFileSync(path, manifest.replace('"formatVersion": 1', '"formatVersion": 2'));
    for (const line of ["predict run new.csv", "train prices.kyn --out run --resume"]) {
      expect(quoin(folder, line)).toEqual(saying(1, "it has formatVersion 2"));
    }
    writeFileSync(path, manifest.replace('"scale"', '"scales"'));
    expect(quoin(folder, "predict run new.csv")).toEqual(saying(1, "`encoding.features.0.scale` is missing"));
    writeFileSync(path, manifest.replaceAll('"scale": ', '"scale": -'));
    expect(quoin(folder, "predict run new.csv")).toEqual(saying(1, "`encoding.features.0.scale` is missing or wrong"));
    writeFileSync(path, manifest.replace('"path"', '"paths"'));
    expect(quoin(folder, "compare run")).toEqual(saying(1, "`data.path` is missing"));
  });

  test("says what is wrong with new rows", () => {
    const folder = stored("wood,size\nteak,1\noak,\nOak,3\n");
    expect(quoin(folder, "predict run new.csv")).toEqual(saying(1, "row 3, column `size`: the value is missing"));
    const { stdout, stderr } = quoin(folder, "predict run new.csv --missing drop");
    expect(stderr).toContain('row 2, column `wood`: no training row has "teak"');
    expect(stderr).not.toContain("kept apart");
    expect(linesOf(stdout).slice(2).map(Number)).toEqual([Number.NaN, expect.closeTo(210, 2)]);
    expect(quoin(folder, "predict run new.csv -o new.csv")).toEqual(saying(2, "would replace the table"));
    expect(quoin(folder, "predict run new.csv -o run/run_manifest.json")).toEqual(saying(2, "is part of the run"));
    writeFileSync(join(folder, "new.csv"), "wood;size\noak;1,500\n");
    expect(quoin(folder, "predict run new.csv --csv decimal=,").stdout).toMatch(/^price\n(180|179\.99)/);
    writeFileSync(join(folder, "new.csv"), "wood,sise\noak,1\n");
    expect(quoin(folder, "predict run new.csv")).toEqual(saying(1, "no column `size`"));
  });
});
