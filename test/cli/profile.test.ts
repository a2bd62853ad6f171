import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { binary } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";

const program = `fn main() {
    let mut x = normal(key(1), [40, 30]);
    let w = normal(key(2), [30, 30]);
    for turn in 0..5 {
        x = tanh(x @ w);
    }
    print(sum(x * 0.0) + 7.0);
}`;

function profile(...words: string[]) {
  const line = [binary, "profile", "net.qn", ...words];
  const env = { ...process.env, QUOIN_BACKEND: "wasm" };
  return spawnSync(process.execPath, line, { cwd: folderWith({ "net.qn": program }), env, encoding: "utf8" });
}

test("counts each kernel's calls and work, and ties it to its line", () => {
  const { status, stdout, stderr } = profile("--json", "--repeat", "2");
  expect([status, stderr]).toEqual([0, "7\n7\n7\n"]);
  const { kernels } = JSON.parse(stdout);
  const product = {
    kernel: "matmul f32[40, 30] over 30, then map",
    unit: "flop",
    calls: 10,
    work: 10 * 2 * 40 * 30 * 30,
  };
  expect(kernels).toContainEqual(expect.objectContaining({ ...product, place: expect.objectContaining({ line: 5 }) }));
  expect(kernels).toContainEqual(
    expect.objectContaining({ kernel: "reduce f32[]", calls: 2, work: 2 * 4 * 40 * 30 + 2 * 4 }),
  );
});

test("prints a table", () => {
  const { stdout } = profile();
  expect(stdout).toMatch(/% +5 +[\d.]+ GFLOP\/s +matmul f32\[40, 30\] over 30, then map +net\.qn:5:18\n/);
  expect(stdout).toMatch(/100\.0% +in all\n$/);
});

test("refuses the interpreter", () => {
  expect(profile("--backend", "interp")).toMatchObject({ status: 2, stderr: expect.stringContaining("no kernels") });
});
