// A seeded slice of each fuzzer and of each sanitizer's run, and a planted fault for each watcher to report.
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.ts";
import { wasmMachine } from "../support/machines.ts";
import { needing, sanitizerLibrary } from "../support/outside.ts";
import { fusionTrial } from "../support/random-fusion.ts";
import { racePool, randomPrograms } from "./sanitizers.ts";
import { supervise } from "./supervise.ts";
import { attempt, inputOf, type TargetName } from "./targets.ts";

const slices: Record<TargetName, number> = {
  qn: 60,
  kyn: 40,
  npy: 300,
  npz: 200,
  safetensors: 300,
  idx: 300,
  csv: 100,
};

test.each(Object.entries(slices) as [TargetName, number][])(
  "changed %s files are read or refused",
  async (name, count) => {
    const outcomes = new Set<boolean>();
    for (let seed = 0; seed < count; seed++) {
      const located = (cause: unknown) => Promise.reject(new Error(`at seed ${seed}`, { cause }));
      outcomes.add(await attempt(name, inputOf(name, seed)).catch(located));
    }
    expect(outcomes).toEqual(new Set([true, false]));
  },
);

test("programs made for the fusion rules agree with the interpreter", () => {
  for (let seed = 1300; seed < 1400; seed++) expect(fusionTrial(seed, wasmMachine), `seed ${seed}`).toBeUndefined();
});

test("a throw and a crash are finds that the run goes on after, and so is a hang", async () => {
  const worker = `import { work } from ${JSON.stringify(resolve("test/fuzz/worker.ts"))};
    await work((seed) => { if (seed === 1) throw "thrown"; if (seed === 3) process.kill(process.pid, "SIGKILL"); while (seed === 9); return true; });`;
  const campaign = { entry: `${folderWith({ "planted.ts": worker })}/planted.ts`, task: "", seconds: 1000 };
  expect(await supervise({ ...campaign, first: 0, end: 6, patience: 100 })).toEqual({
    tried: 6,
    accepted: 4,
    finds: [
      { seed: 1, report: "thrown" },
      { seed: 3, report: "ended with SIGKILL\n" },
    ],
  });
  const { finds } = await supervise({ ...campaign, first: 9, end: 10, patience: 1 });
  expect(finds).toEqual([{ seed: 9, report: "no answer in 1 s\n" }]);
});

const [addresses, threads] = [sanitizerLibrary("asan"), sanitizerLibrary("tsan")];

test.skipIf(!addresses)(
  needing(addresses, "GCC's address sanitizer", "random programs pass the sanitizers"),
  async () => {
    // Some of their sizes make empty tensors, which JavaScript keeps at a null address.
    expect(await supervise(randomPrograms(10, 4))).toEqual({ tried: 4, accepted: 4, finds: [] });
  },
);

test.skipIf(!addresses)(
  needing(addresses, "GCC's address sanitizer", "no view of an empty tensor is read"),
  async () => {
    expect(await supervise(randomPrograms(3059, 1))).toEqual({ tried: 1, accepted: 1, finds: [] });
  },
);

test.skipIf(!addresses).each([
  ["short blocks", /AddressSanitizer: use-after-poison/],
  ["wide shift", /runtime error: shift exponent 32/],
])(needing(addresses, "GCC's address sanitizer", "the sanitizers report a planted fault: %s"), async (plant, says) => {
  expect((await supervise(randomPrograms(0, 1, plant))).finds).toEqual([
    { seed: 0, report: expect.stringMatching(says) },
  ]);
});

test.skipIf(!threads)(needing(threads, "GCC's thread sanitizer", "the pool has no race, until one is planted"), () => {
  expect(racePool(100)).toMatchObject({ status: 0, stdout: "400 launches, 0 wrong\n", stderr: "" });
  const unordered = (source: string) =>
    source.replace(
      "atomic_fetch_add(&job.finished, done)",
      "atomic_fetch_add_explicit(&job.finished, done, memory_order_relaxed)",
    );
  expect(racePool(100_000, unordered).stderr).toContain("ThreadSanitizer: data race");
});
