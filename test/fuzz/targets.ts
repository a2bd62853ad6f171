// What can be fuzzed: how a seed becomes an input, and what must hold for it. A trial throws if it does not.
import { ok } from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { encodeModule } from "../../src/backends/wasm/encode/module.ts";
import { wasmTarget } from "../../src/backends/wasm/layout.ts";
import type { Diagnostic } from "../../src/base/diagnostic.ts";
import { elementCount } from "../../src/base/dtype.ts";
import { render } from "../../src/base/render.ts";
import type { SourceFile } from "../../src/base/source.ts";
import { generate } from "../../src/codegen/index.ts";
import { memoryFiles } from "../../src/data/memory.ts";
import { checkSource } from "../../src/driver/check.ts";
import { CompileError } from "../../src/driver/errors.ts";
import { lower, reporting } from "../../src/driver/pipeline.ts";
import { webHost } from "../../src/driver/web-host.ts";
import { jobOf } from "../../src/model/job.ts";
import { examine } from "../../src/model/pipeline.ts";
import { formatModelFile } from "../../src/model/syntax/format.ts";
import { networkSource } from "../../src/model/write/network.ts";
import { pytorchScript } from "../../src/model/write/pytorch/script.ts";
import { quoinProgram } from "../../src/model/write/quoin.ts";
import { RuntimeError } from "../../src/runtime/error.ts";
import { loadUntyped } from "../../src/runtime/files/index.ts";
import { isTensor, type Value } from "../../src/runtime/value.ts";
import { formatProgram } from "../../src/syntax/format/index.ts";
import { Dice } from "../support/dice.ts";
import { seeded } from "../support/ir.ts";
import { damaged, idx, npy, npz, safetensors } from "./binary.ts";
import { mutatedText } from "./text.ts";

export interface FuzzTarget {
  input(dice: Dice): Uint8Array;
  /** Gives whether the input passed every stage. A clean refusal is no fault. */
  trial(name: string, bytes: Uint8Array): Promise<boolean> | boolean;
}

/** Longer samples take longer to compile, and a change to one says no more. */
const longestSample = 2500;

function textsFrom(samples: () => readonly string[]): FuzzTarget["input"] {
  let known: readonly string[] | undefined;
  return (dice) => {
    known ??= samples().filter(({ length }) => length <= longestSample);
    return Buffer.from(mutatedText(dice, known));
  };
}

/** Without their comments, which changes would be wasted on. */
const filesIn = (extension: string, ...folders: string[]): string[] =>
  folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(extension))
      .sort()
      .map((name) => readFileSync(join(folder, name), "utf8").replace(/^#.*\n/gm, "")),
  );

const blocksIn = (path: string): string[] =>
  Array.from(readFileSync(path, "utf8").matchAll(/```kyn\n(.*?)```/gs), ([, block]) => block);

function expectLocated(diagnostics: readonly Diagnostic[]): void {
  for (const diagnostic of diagnostics) {
    const { file, start, end } = diagnostic.span;
    ok(start >= 0 && start <= end && end <= file.text.length, `${diagnostic.code} lies outside its file`);
    ok(!render(diagnostic).includes("[object "), `${diagnostic.code} shows an object`);
  }
}

/** The host has no disk, so a changed path reaches nothing. Nothing is run, since a program may rightly never end. */
const host = webHost();

const sourceOf = (path: string, bytes: Uint8Array): SourceFile => ({ path, text: new TextDecoder().decode(bytes) });

async function compileProgram(name: string, bytes: Uint8Array): Promise<boolean> {
  const file = sourceOf(name, bytes);
  formatProgram(file);
  const { program, diagnostics } = await checkSource(host, file);
  expectLocated(diagnostics);
  if (!program) return false;
  try {
    const code = reporting(program, () => encodeModule(generate(lower(program, {}, true), wasmTarget)));
    ok(WebAssembly.validate(code), "the Wasm is not valid");
    return true;
  } catch (fault) {
    if (!(fault instanceof CompileError)) throw fault;
    expectLocated(fault.found);
    return false;
  }
}

async function translateModel(name: string, bytes: Uint8Array): Promise<boolean> {
  const file = sourceOf(name, bytes);
  formatModelFile(file);
  const { module, diagnostics } = examine(host, file, new Map());
  expectLocated(diagnostics);
  if (!module?.train) return false;
  const job = jobOf(module);
  pytorchScript(job, ".");
  for (const text of [quoinProgram(job, "rows.csv"), networkSource(job, job.inputs ?? 3)]) {
    const errors = (await checkSource(host, { path: "written.qn", text })).diagnostics;
    ok(errors.length === 0, errors.map((error) => render(error)).join("\n"));
  }
  return true;
}

function expectWhole(value: Value): void {
  if (typeof value === "string") return;
  if (!isTensor(value)) Object.values(value).forEach(expectWhole);
  else ok(value.data.length === (value.shape.includes(0) ? 0 : elementCount(value.shape)), "elements are missing");
}

function loadData(name: string, bytes: Uint8Array): boolean {
  try {
    expectWhole(loadUntyped(memoryFiles(new Map([[name, bytes]])), name, { remark: () => {} }));
    return true;
  } catch (fault) {
    // These files are small, so this refusal can only hide a `RangeError` of the reader's own.
    if (fault instanceof RuntimeError && !fault.message.includes("it is too large (")) return false;
    throw fault;
  }
}

const binary = (build: (dice: Dice) => Uint8Array): FuzzTarget => ({
  input: (dice) => damaged(dice, build(dice)),
  trial: loadData,
});

const tables = [
  'name,size,"a, b"\nx,1.5,3\n"y ""z""",2,NA\nw,,7\n',
  "Prices\n\nday;price;share\n2020-01-02;1.234,5;12 %\n2020-01-03;7,25;3 %\nTotal;1.241,75;15 %\n",
  "1\t2\ttrue\r\n3\t4.5\tfalse\r\n",
];

export const targets = {
  qn: { input: textsFrom(() => filesIn(".qn", "test/programs", "test/format", "examples")), trial: compileProgram },
  kyn: {
    input: textsFrom(() => [...filesIn(".kyn", "test", "examples"), ...blocksIn("docs/model-files.md")]),
    trial: translateModel,
  },
  npy: binary(npy),
  npz: binary(npz),
  safetensors: binary(safetensors),
  idx: binary(idx),
  csv: { input: textsFrom(() => tables), trial: loadData },
} satisfies Record<string, FuzzTarget>;

export type TargetName = keyof typeof targets;

export const isTarget = (name: string): name is TargetName => Object.hasOwn(targets, name);

/** The seed is scrambled, because the first throws of neighbouring dice are alike. */
export const inputOf = (name: TargetName, seed: number): Uint8Array =>
  targets[name].input(new Dice(Math.floor(seeded(seed)() * 2 ** 31)));

export const attempt = async (name: TargetName, bytes: Uint8Array): Promise<boolean> =>
  targets[name].trial(`main.${name}`, bytes);
