// What the tests of `quoin build` share: the command, and a folder that holds fixtures/model.qn with its data.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { nodeEffectHost } from "../../src/driver/node/effects.ts";
import { saveValue } from "../../src/runtime/files/index.ts";
import { binary } from "../support/command.ts";
import { scratchFolder } from "../support/folder.ts";

export function run(cwd: string, program: string, ...words: string[]) {
  const { status, stdout, stderr } = spawnSync(program, words, { cwd, encoding: "utf8" });
  return { status, stdout, stderr };
}

export const quoin = (cwd: string, line: string) => run(cwd, process.execPath, binary, ...line.split(" "));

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

/** What fixtures/main.c prints. */
export const expectedOfMain = `6 -7 -4 -4 23 42
bad: argument \`layer.weight\` of \`dense\` is f32[3, 2], but it must be f32[Out, In], where In = 3 (from \`x\`)
bad: argument \`layer\` of \`dense\` is NULL
${203 * 203} right
1 -8
stäck has 2 layers, stäck 4
bad: argument \`stack.layers[1].bias\` of \`deep\` is f32[3], but it must be f32[D], where D = 2 (from \`stack\`)
-2.5 -4.5 -6.5
33 60
11 18
failed: source/model.qn:23:22: cannot load \`../outside.npy\`: it is f32[2], but it must be f32[N], where N = 3
4 -5
1 3
failed: source/model.qn:30:5: assertion failed: only 1 "value"??!
bad: argument \`x\` of \`positive\` has elements, but its data is NULL
bad: argument \`x\` of \`positive\` is f32[-1], but it must be of sizes from 0 to 2^53, with no more elements than that
-2 -2 3
bad: argument \`at\` of \`pick\` holds 2 at position 2, but an index<N> lies in 0..2
bad: argument \`x\` of \`first_half\` is f32[3], but it must be f32[2 * N]: no size N gives 3
bad: argument \`x\` of \`root\`: the value -4 does not meet \`self >= 0\`
1 1 1
bad: \`counting\` requires \`n >= 0\`, which does not hold, where n = -1 (from \`n\`)
failed: source/model.qn:36:46: out of memory: cannot allocate ${2 ** 52} bytes
1 -1 3 7
bad: \`along\` requires \`axis == 1\`, which does not hold, where axis = 0 (from \`axis\`)
2 0 2.5
7 1
failed: source/model.qn:45:29: calls are nested more than 10000 deep
[0.1, 1e+21, 1e-7, 123456.75, -0, inf] -3 2 0.3333333333333333 0.1
0.12 2 7.0| [0, 1, 2, ..., 1997, 1998, 1999] (true, "a\\"b") [[], []]
Dense { weight: [[1.5]], bias: [2] } h\ufffdi [195, 169]
0.5 8
`;
