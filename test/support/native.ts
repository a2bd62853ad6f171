// The native back end for tests, which are skipped where there is no C compiler.
import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type NativeOptions, openNative } from "../../src/backends/native/index.ts";
import { present } from "../../src/base/invariant.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { LoopBackend } from "./procedures.ts";

export const defaultCompiler = process.env.CC || "cc";

/** For tests with much code and little data, which would spend their time in the C compiler's optimiser. */
export const hastyCompiler = `${defaultCompiler} -O0`;

export const hasCompiler = (compiler = defaultCompiler): boolean =>
  spawnSync(compiler.split(" ")[0], ["--version"]).status === 0;

export const cacheFolder = process.env.QUOIN_CACHE_DIR ?? join(tmpdir(), "quoin-test-cache");

/** `changes` schedules for another processor. Such code still runs here, in plain C where instructions are missing. */
export function nativeBackend(options: Partial<NativeOptions> = {}, changes: Partial<Target> = {}): LoopBackend {
  const backend = openNative({ cacheFolder, compiler: defaultCompiler, ...options });
  const target = { ...backend.target, ...changes };
  return { target, load: (module) => present(backend.machine(backend.compile(module, target)), "the library") };
}
