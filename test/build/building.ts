// What the tests of `quoin build` share: the command, and a folder that holds fixtures/model.qn with its data.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll } from "vitest";
import { nodeEffectHost } from "../../src/driver/node-effects.ts";
import { saveValue } from "../../src/runtime/files.ts";

export function run(cwd: string, program: string, ...words: string[]) {
  const { status, stdout, stderr } = spawnSync(program, words, { cwd, encoding: "utf8" });
  return { status, stdout, stderr };
}

export const quoin = (cwd: string, line: string) =>
  run(cwd, process.execPath, resolve("dist/cli/quoin.cjs"), ...line.split(" "));

/** Lasts until the file's tests are over. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "quoin-build-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The program is `source/model.qn`. */
export function modelFolder(): string {
  const folder = scratchFolder();
  const floats = (shape: number[], ...values: number[]) => ({
    dtype: "f32" as const,
    shape,
    data: new Float32Array(values),
  });
  mkdirSync(join(folder, "source/weights"), { recursive: true });
  cpSync("test/build/fixtures/model.qn", join(folder, "source/model.qn"));
  const layer = { weight: floats([3, 2], 1, 2, 3, 4, 5, 6), bias: floats([3], 0.5, 0.5, 0.5) };
  saveValue(nodeEffectHost, "source/weights/layer.safetensors", layer, folder);
  saveValue(nodeEffectHost, "outside.npy", floats([2], 10, 20), folder);
  return folder;
}
