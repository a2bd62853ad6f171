// What `quoin build` refuses, and what it shows.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.ts";
import { quoin } from "./building.ts";

const files = {
  "net.qn": `fn layer<B>(x: f32[B, 4], w: f32[4, 4]) -> f32[B, 4] = relu(x @ w)
fn made<N>() -> f32[N] where N >= 2 = ones([N])
fn any_rank<S>(x: Tensor<f32, S>) -> Tensor<f32, S> = x + x
fn keep(x: f32[2]) { save("x.npy", x); }
fn read(path: str) -> f32[2] = load(path)`,
  "absent.qn": 'fn weights() -> f32[2] = load("absent.npy")',
  "wrong.qn": "fn f(x: f32[2]) -> f32[3] = x",
  "mine/index.js": "// Mine.\n",
  "package/package.json": '{ "name": "mine" }',
};

test.for([
  ["net.qn --target js", 2, "`-o DIR`"],
  ["net.qn -o out", 2, "`--target js`"],
  ["net.qn --target js -o out --entry layre", 2, "did you mean `layer`?"],
  ["net.qn --target js -o out --entry made", 2, "its arguments do not determine N; give it with `--param N=…`"],
  ["net.qn --target js -o out --entry made --param N=1", 2, "requires `N >= 2`"],
  ["net.qn --target js -o out --entry any_rank", 2, "`--param S=[_,_]`"],
  ["net.qn --target js -o out --param Q=1", 2, "no function of this build has a generic `Q`"],
  ["net.qn --target c -o out --entry keep", 2, "it saves a file (net.qn:4)"],
  ["net.qn --target c -o out --entry read", 2, "not known when it is built (net.qn:5)"],
  ["absent.qn --target js -o out", 1, 'cannot load "absent.npy": there is no such file'],
  ["absent.qn --target c -o out", 1, 'cannot load "absent.npy": there is no such file'],
  ["wrong.qn --target dts -o out", 1, "error[E13"],
  ["net.qn --target js -o mine --entry layer", 1, "was not built by Quoin"],
] as const)("%s is refused", ([line, status, message]) => {
  const folder = folderWith(files);
  expect(quoin(folder, `build ${line}`)).toEqual({ status, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(join(folder, "out"))).toBe(false);
  expect(readFileSync(join(folder, "mine/index.js"), "utf8")).toBe(files["mine/index.js"]);
});

test("a build says what it leaves out, replaces its own files, and keeps the user's package", () => {
  const folder = folderWith(files);
  expect(quoin(folder, "build net.qn --target js -o package").stderr).toMatch(
    /`made` is left out.*\n.*`any_rank` is left out/,
  );
  expect(quoin(folder, "build net.qn --target js -o package --entry made --param N=3").status).toBe(0);
  expect(readFileSync(join(folder, "package/index.d.ts"), "utf8")).toContain("made(): Tensor<[3], Float32Array>;");
  expect(readFileSync(join(folder, "package/package.json"), "utf8")).toBe(files["package/package.json"]);
});

test.for([
  ["ir", /^function layer\[B\] \{ %0: f32\[B, 4\].* = dot /s],
  ["plan", /^plan layer \{.* = (product|kernel) .*# net\.qn:1\n/s],
  ["kernels", /i32 quoin_entry\(Runtime \*runtime/],
] as const)("--emit %s shows that stage", ([stage, pattern]) => {
  const shown = quoin(folderWith(files), `build net.qn --entry layer --emit ${stage}`);
  expect(shown).toEqual({ status: 0, stdout: expect.stringMatching(pattern), stderr: "" });
});
