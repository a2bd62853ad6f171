// Starts the runs under GCC's sanitizers.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sanitizerLibrary } from "../support/outside.ts";
import type { Campaign } from "./supervise.ts";

/** `plant` names a fault of sanitized.ts to put in. */
export const randomPrograms = (first: number, count: number, plant = ""): Campaign => ({
  entry: "test/fuzz/sanitized.ts",
  task: plant,
  first,
  end: first + count,
  seconds: 2 ** 30,
  patience: 900,
  variables: {
    LD_PRELOAD: `${sanitizerLibrary("asan")} ${sanitizerLibrary("ubsan")}`,
    ASAN_OPTIONS: "detect_leaks=0:malloc_context_size=2:quarantine_size_mb=16:allocator_may_return_null=1",
  },
});

const runtime = "src/backends/native/c";

/** Builds races.c with the pool's source, after `change`, and runs it. */
export function racePool(rounds: number, change = (source: string) => source) {
  const folder = mkdtempSync(join(tmpdir(), "quoin-races-"));
  try {
    const [pool, program] = ["pool.c", "races"].map((name) => join(folder, name));
    writeFileSync(pool, change(readFileSync(join(runtime, "pool.c"), "utf8")));
    const flags = ["-O1", "-g", "-fsanitize=thread", "-pthread", "-I", runtime, "-o", program];
    const build = spawnSync("gcc", [...flags, "test/fuzz/races.c", pool], { encoding: "utf8" });
    if (build.status !== 0) return build;
    const env = { ...process.env, TSAN_OPTIONS: "halt_on_error=1:atexit_sleep_ms=0" };
    return spawnSync(program, [`${rounds}`], { encoding: "utf8", env });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
