// Faults while code is compiled and run: of the compiler, of the cache under it, Ctrl-C, and other processes and threads.
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { present } from "../../src/base/invariant.ts";
import { saying } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler, hastyCompiler } from "../support/native.ts";
import { needing } from "../support/outside.ts";
import { namesIn, quoin, start, until } from "./processes.ts";

const library = pathToFileURL(resolve("dist/node/index.js"));

/** A folder with a program, an empty cache, and a C compiler that is the given script. */
function workplace(compiler = `exec ${hastyCompiler} "$@"`) {
  const folder = folderWith({
    cc: `#!/bin/sh\n${compiler}\n`,
    "a.qn": "fn main(n: i32 = 3) { print(n * n); }",
    "eager.mjs": `import { ones } from "${library}"; for (let x = ones([512, 512]); ; x = x.add(x));`,
  });
  chmodSync(join(folder, "cc"), 0o755);
  const ours = { CC: join(folder, "cc"), QUOIN_CACHE_DIR: join(folder, "cache"), QUOIN_BACKEND: "native" };
  return { folder, run: (line = quoin("run a.qn"), variables = {}) => start(folder, line, { ...ours, ...variables }) };
}

/** A process that has ended but has not been waited for counts as gone. */
function isRunning(id: number): boolean {
  try {
    if (existsSync("/proc/self")) return !/\) Z /.test(readFileSync(`/proc/${id}/stat`, "utf8"));
    return process.kill(id, 0);
  } catch {
    return false;
  }
}

test.each([
  ["kill -KILL $$", "was ended by SIGKILL"],
  ["exit 0", "wrote nothing"],
  ["echo 'No space left on device' >&2; exit 1", "nor to the temporary folder"],
])("a compiler that does `%s` is an error that leaves nothing", async (script, message) => {
  const { folder, run } = workplace(script);
  expect(await run().ending).toMatchObject(saying(1, message));
  expect([...namesIn(folder, "cache/native"), ...namesIn(folder)]).toEqual(["a.qn", "cache", "cc", "eager.mjs"]);
});

test.each([
  ["Ctrl-C", quoin("run a.qn")],
  ["kill -9", quoin("run a.qn")],
  ["Ctrl-C", 'QUOIN_BACKEND=auto exec "$NODE" eager.mjs'],
])("%s during a compile ends the compiler's processes, and removes its files: %s", async (ending, line) => {
  const { folder, run } = workplace(': > "$TMPDIR/own"; sleep 1000 & echo $! > id; mv id started; wait');
  const running = run(line);
  await until(() => existsSync(join(folder, "started")));
  const id = Number(readFileSync(join(folder, "started"), "utf8"));
  expect([isRunning(id), namesIn(folder, "cache/native").length]).toEqual([true, 1]);
  if (ending === "Ctrl-C") running.pressControlC();
  else running.child.kill("SIGKILL");
  expect(await running.ending).toMatchObject({ status: null, stderr: "" });
  await until(() => !isRunning(id) && namesIn(folder, "cache/native").length === 0);
});

for (const backend of ["wasm", "native"]) {
  const isPossible = backend === "wasm" || hasCompiler();
  const variables = { QUOIN_BACKEND: backend, QUOIN_THREADS: "2" };

  describe.skipIf(!isPossible)(needing(isPossible, "a C compiler", `on ${backend}`), () => {
    test("Ctrl-C ends a loop that never leaves compiled code", async () => {
      // With no use of its result, the loop would be dropped.
      const loop = "let mut x = ones([500000]);\nprint(1);\nwhile x[0] >= 0.0 { x = x * 0.5; }\nprint(sum(x));";
      const running = start(folderWith({ "a.qn": loop }), quoin("run a.qn"), variables);
      await once(present(running.child.stdout, "the output"), "data");
      running.pressControlC();
      expect(await running.ending).toEqual({ status: null, signal: "SIGINT", stdout: "1\n", stderr: "" });
    });

    test("worker threads compute at once, and others go on after them", async () => {
      const script = `import { once } from "node:events";
        import { Worker, parentPort, workerData } from "node:worker_threads";
        import { compile, full } from "${library}";
        async function work(value) {
          const { total } = (await compile("fn total<N>(x: f32[N]) -> f32 = sum(x + x)")).functions;
          const x = full([300000], value);
          return [...new Set(Array.from({ length: 50 }, () => total(x).item()))];
        }
        async function inWorker(value) {
          const worker = new Worker(new URL(import.meta.url), { workerData: value });
          const [answer] = await once(worker, "message");
          await worker.terminate();
          return answer;
        }
        if (parentPort) parentPort.postMessage(await work(workerData));
        else console.log([await Promise.all([1, 2, 3].map(inWorker)), await work(4)].join());`;
      const ending = await start(folderWith({ "a.mjs": script }), 'exec "$NODE" a.mjs', variables).ending;
      expect(ending).toMatchObject({ status: 0, stdout: "600000,1200000,1800000,2400000\n", stderr: "" });
    });
  });
}

describe.skipIf(!hasCompiler())(needing(hasCompiler(), "a C compiler", "native code"), () => {
  test("eight processes fill one cache, which then serves with no compiler", async () => {
    const { folder, run } = workplace(`[ ! -e broken ] && exec ${hastyCompiler} "$@"`);
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8];
    const runs = numbers.map((n) => run(quoin(`run a.qn --param n=${n}`), { QUOIN_CACHE_SIZE: "0" }).ending);
    expect(await Promise.all(runs)).toMatchObject(
      numbers.map((n) => ({ status: 0, stdout: `${n * n}\n`, stderr: "" })),
    );
    const modes = namesIn(folder, "cache/native").map((name) => statSync(join(folder, "cache/native", name)).mode);
    expect(new Set(modes)).toEqual(new Set([0o100600]));
    expect(await run(`: > broken; ${quoin("run a.qn --param n=3")}`).ending).toMatchObject({
      status: 0,
      stdout: "9\n",
    });

    // Once others could have put it there, it is not loaded.
    chmodSync(join(folder, "cache/native"), 0o777);
    expect(await run().ending).toMatchObject(saying(1, "other users can write to"));
    expect((await run(quoin("doctor | head -2")).ending).stdout).toMatch(
      /^cache .* is not used for native code: other users/m,
    );
  });

  const fullInCache = `case $TMPDIR in */cache/*) echo "No space left on device" >&2; exit 1;; esac; exec ${hastyCompiler} "$@"`;

  test.each([
    ["cannot be made", undefined, { QUOIN_CACHE_DIR: "a.qn/cache" }],
    ["is full", fullInCache, {}],
  ])("is built in a folder that ends with the process if the cache %s", async (_, compiler, variables) => {
    const { folder, run } = workplace(compiler);
    const { stderr, ...ending } = await run(undefined, variables).ending;
    expect(ending).toMatchObject({ status: 0, stdout: "9\n" });
    expect(stderr.match(/^warning: compiled code cannot be kept in /gm)).toHaveLength(1);
    expect(namesIn(folder).filter((name) => name.startsWith("quoin-"))).toEqual([]);
  });
});
