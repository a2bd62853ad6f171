// Under a container's limit on memory, a program gets an error where the system would kill it. The limit is made up.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { quoin, start } from "../faults/processes.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler, hastyCompiler } from "../support/native.ts";
import { needing } from "../support/outside.ts";

const mebibyte = 2 ** 20;
const limit = `${256 * mebibyte}\n`;

/** Sizes are in mebibytes. The first tensor has ended when the second is made. */
const program = `fn main(first: Nat = 1, second: Nat = 1) {
    for size in [first, second] {
        let mut x = zeros([262144 * (size as Nat)]);
        for i in 0..64 * size { x[(4096 * i) as index<x.shape[0]>] = 1.0; }
        print(x.at(4096));
    }
}`;

/** `maxRSS` would not do for the peak: it starts from the size of the process that forked this one. */
const reportPeak = `const fs = require("fs");
process.on("exit", () => fs.writeSync(1, /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]));`;

/** Node is given `first.cjs` first. */
async function run(files: Readonly<Record<string, string>>, backend: string, first: number, second = 1) {
  const folder = folderWith({ "a.qn": program, "first.cjs": reportPeak, ...files });
  const { stdout, ...ending } = await start(folder, quoin(`run a.qn --param first=${first} --param second=${second}`), {
    CC: `${hastyCompiler} -DQUOIN_SYSTEM_ROOT="."`,
    QUOIN_BACKEND: backend,
    NODE_OPTIONS: `--require "${join(folder, "first.cjs")}"`,
  }).ending;
  return { ...ending, peakMebibytes: Number(stdout.split("\n").at(-1)) / 1024 };
}

const refusal = { status: 1, stderr: expect.stringMatching(/out of memory.*a\.qn:3:/s) };

const canRun = process.platform === "linux" && hasCompiler();

describe.skipIf(!canRun)(needing(canRun, "Linux and a C compiler", "native code"), () => {
  const own = { "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": limit };

  test.for([
    ["its container's group", own],
    [
      "a group around its own, as under Slurm",
      {
        "proc/self/cgroup": "0::/job/task\n",
        "sys/fs/cgroup/job/memory.max": limit,
        "sys/fs/cgroup/job/task/memory.max": "max\n",
      },
    ],
    [
      "a group of the first version",
      { "proc/self/cgroup": "5:cpu:/\n4:memory:/job\n0::/\n", "sys/fs/cgroup/memory/job/memory.limit_in_bytes": limit },
    ],
  ] as const)("keeps to the limit of %s", async ([, files]) => {
    expect(await run(files, "native", 300)).toMatchObject(refusal);
  });

  test("gives spare blocks back to stay below it", async () => {
    const { status, peakMebibytes } = await run(own, "native", 128, 160);
    expect(status).toBe(0);
    expect(peakMebibytes).toBeGreaterThan(160);
    expect(peakMebibytes).toBeLessThan(128 + 160);
  });

  test("counts what JavaScript holds", async () => {
    const holding = `globalThis.held = Buffer.alloc(${128 * mebibyte}, 1);`;
    expect(await run({ ...own, "first.cjs": holding }, "native", 160)).toMatchObject(refusal);
  });
});

test("Wasm keeps to the limit that Node reports", async () => {
  const files = { "first.cjs": `process.constrainedMemory = () => ${limit}` };
  expect(await run(files, "wasm", 64)).toMatchObject({ status: 0 });
  expect(await run(files, "wasm", 300)).toMatchObject(refusal);
});
