// Where eager code runs and what it compiles, seen from outside a script that starts with an empty cache.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.ts";
import { defaultCompiler, hasCompiler } from "../support/native.ts";
import { needing } from "../support/outside.ts";

const entry = pathToFileURL(createRequire(import.meta.url).resolve("quoin"));

/** `modules` counts what has been compiled for Wasm, and `libraries()` the native kernels that have been loaded. */
const prelude = `
import * as q from "${entry}";
let modules = 0;
WebAssembly.Module = new Proxy(WebAssembly.Module, { construct: (target, values) => (modules++, new target(...values)) });
const libraries = () => process.report.getReport().sharedObjects.filter((path) => /cache.native.*so$/.test(path)).length;
const answer = (value) => console.log(JSON.stringify(value));
`;

/** A folder with a cache, and a C compiler that notes each start and then does `work`. */
function workplace(work = `exec ${defaultCompiler} "$@"`) {
  const folder = folderWith({ compiler: `#!/bin/sh\necho >> "$0.starts"\n${work}\n` });
  const [compiler, cache] = [join(folder, "compiler"), join(folder, "cache")];
  chmodSync(compiler, 0o755);
  return {
    cache,
    starts: () => (existsSync(`${compiler}.starts`) ? readFileSync(`${compiler}.starts`).length : 0),
    run(script: string, settings: Readonly<Record<string, string>> = {}): unknown {
      const env = { ...process.env, QUOIN_BACKEND: "", QUOIN_CACHE_DIR: cache, CC: compiler, ...settings };
      const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", prelude + script], {
        env,
        encoding: "utf8",
        timeout: 100_000,
      });
      expect(stderr).toBe("");
      return JSON.parse(stdout);
    },
  };
}

const native = (title: string) => needing(hasCompiler(), "a C compiler", title);

test("twenty new operations start no C compiler, and new shapes then compile nothing at all", () => {
  const place = workplace();
  const found = place.run(`
    function all(rows, columns) {
      const x = q.ones([rows, columns]);
      const names = "exp log tanh sin sqrt relu gelu sigmoid abs neg softmax sum mean argmax sort transpose";
      for (const name of names.split(" ")) x[name]();
      x.add(x), x.mul(columns), x.sum(1), x.topK(columns), x.pad(0, rows, 1), x.reshape([-1]).concat(q.ones([rows]));
      return x.matmul(q.ones([columns, rows + 1])).index([0, 0]);
    }
    const results = [all(2, 3)];
    const first = modules;
    for (const [rows, columns] of [[7, 5], [4, 4], [1, 9], [6, 1], [33, 2]]) results.push(all(rows, columns));
    for (const shape of [[5], [2, 3, 4], [2, 1, 2, 3]]) q.ones(shape).exp().mul(2).softmax().sum();
    answer({ results, first, later: modules - first });`);
  // The one more is the softmax of a vector, which has no rows.
  expect(found).toEqual({ results: [3, 5, 4, 9, 1, 2], first: 24, later: 1 });
  expect(place.starts()).toBe(0);
});

test("stacking ever more tensors soon compiles nothing", () => {
  const found = workplace().run(`
    const stacked = (count) => q.stack(Array(count).fill(q.ones([2]))).shape[0];
    for (let count = 1; count <= 65; count++) stacked(count);
    const first = modules;
    answer([[66, 100, 1001].map(stacked), modules - first]);`);
  expect(found).toEqual([[66, 100, 1001], 0]);
});

/** Adds large tensors, with no `await`, for as long as the condition holds. */
const adding = (condition: string) => `
  const step = q.ones([512, 512]);
  let [x, count] = [step, 1];
  do for (let i = 0; i < 20; i++, count++) x = x.add(step);
  while (${condition});
  for (let i = 0; i < 20; i++, count++) x = x.add(step);
  const isRight = x.data().every((value) => value === count);`;

test.skipIf(!hasCompiler())(native("native code takes over inside a loop, and a later run starts with it"), () => {
  const place = workplace();
  expect(place.run(`${adding("libraries() === 0")} answer({ isRight, modules });`)).toEqual({
    isRight: true,
    modules: 2,
  });
  const starts = place.starts();
  const again = "const x = q.tensor([1, 2]); answer([x.add(x).toVector(), modules, libraries()]);";
  expect(place.run(again)).toEqual([[2, 4], 0, 1]);
  expect(place.starts()).toBe(starts);
});

const untilStarted = `import { existsSync } from "node:fs"; ${adding("!existsSync(process.env.CC + '.starts')")}`;

test("a compiler that never ends holds up neither the loop nor the exit, and leaves nothing behind", () => {
  const place = workplace("exec sleep 1000");
  expect(place.run(`${untilStarted} answer(isRight);`)).toBe(true);
  expect(readdirSync(join(place.cache, "native"))).toEqual([]);
});

test("a compiler that fails is tried once, and one that is missing is no error", () => {
  const place = workplace("exit 1");
  const longer = "for (let i = 0; i < 300; i++) x.mul(x);";
  expect(place.run(`${untilStarted} ${longer} answer([isRight, libraries()]);`)).toEqual([true, 0]);
  expect(place.starts()).toBe(1);
  expect(place.run(`${adding("false")} answer(isRight);`, { CC: join(place.cache, "absent") })).toBe(true);
});

const once = `
  try { answer([q.tensor([[1, 2]]).add(q.tensor([3, 4])).toVector(), modules, libraries()]); }
  catch (fault) { answer(fault.name + ": " + fault.message); }`;

test("a back end that is named is the one that runs, or an error", () => {
  const place = workplace("exit 1");
  expect(place.run(`${adding("count < 400")} ${once}`, { QUOIN_BACKEND: "wasm" })).toEqual([[4, 6], 2, 0]);
  expect(place.run(once, { QUOIN_BACKEND: "interp" })).toEqual([[4, 6], 0, 0]);
  expect(place.starts()).toBe(0);
  expect(place.run(once, { QUOIN_BACKEND: "native" })).toMatch(/^CompilerError: the C compiler .* failed/);
  expect(place.run(once, { QUOIN_THREADS: "0" })).toMatch(/^UsageError: the number of threads/);
});

for (const backend of ["wasm", "native"]) {
  const title = `on ${backend}, a loop that drops a gigabyte of results keeps a fraction of it`;
  test.skipIf(backend === "native" && !hasCompiler())(backend === "native" ? native(title) : title, () => {
    const grown = workplace().run(
      `q.ones([2]).add(q.ones([2]));
      const before = process.memoryUsage.rss();
      ${adding("count < 1000")}
      answer(isRight && (process.memoryUsage.rss() - before) / 2 ** 20);`,
      { QUOIN_BACKEND: backend },
    );
    expect(grown).toBeLessThan(250);
  });
}
