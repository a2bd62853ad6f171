// The worker that tries each excess, and holds its refusal to caps on processor time and memory.

import { match, ok } from "node:assert/strict";
import { appendFileSync, mkdtempSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sweepCommand } from "../../src/cli/sweep.ts";
import { trainCommand } from "../../src/cli/train.ts";
import { CompileError } from "../../src/driver/errors.ts";
import { nodeHost, readSourceFile } from "../../src/driver/node/host.ts";
import { runProgram } from "../../src/driver/run.ts";
import { loadModule } from "../../src/model/pipeline.ts";
import { RuntimeError } from "../../src/runtime/error.ts";
import { loadUntyped } from "../../src/runtime/files/index.ts";
import { orders, work } from "../fuzz/worker.ts";
import { hasCompiler } from "../support/native.ts";
import { type Excess, excesses } from "./excesses.ts";

const [mostSeconds, mostMebibytes] = [20, 2048];

/** On Linux, `maxRSS` starts from the size of the process that forked this one. */
const peakKibibytes = (): number =>
  process.platform === "linux"
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1])
    : process.resourceUsage().maxRSS;

/** Gives the path of the first. */
function written(excess: Excess): string {
  const folder = mkdtempSync(join(orders.folder, "files-"));
  const paths = Object.entries(excess.files()).map(([name, contents]) => {
    const path = join(folder, name);
    if (typeof contents === "string" || contents instanceof Uint8Array) writeFileSync(path, contents);
    else {
      const { start, length, end = new Uint8Array() } = contents;
      writeFileSync(path, start);
      truncateSync(path, length - end.length);
      appendFileSync(path, end);
    }
    return path;
  });
  return paths[0];
}

async function refusalOf(path: string, backend: "interp" | "wasm" | "native"): Promise<string> {
  try {
    if (path.endsWith(".qn")) await runProgram({ ...nodeHost, stdout() {} }, readSourceFile(path), { backend });
    else if (path.endsWith(".mjs")) await import(path);
    else if (path.endsWith("sweep.kyn")) await sweepCommand(path, {});
    else if (path.endsWith("train.kyn")) await trainCommand(path, { backend, out: `${path}.run` });
    else if (path.endsWith(".kyn")) loadModule(nodeHost, readSourceFile(path));
    else loadUntyped(nodeHost, path);
    return "no refusal";
  } catch (fault) {
    if (path.endsWith(".mjs") && fault instanceof Error && /^(Runtime|Shape|Trace)Error$/.test(fault.name))
      return `${fault.stack}`;
    if (fault instanceof CompileError) return fault.message;
    if (fault instanceof RuntimeError) return `${fault.place?.file}:${fault.place?.line}: ${fault.message}`;
    throw fault;
  }
}

await work(async (position) => {
  const [, excess] = excesses[position];
  const path = written(excess);
  for (const backend of excess.backends ?? ["wasm"]) {
    if (backend === "native" && !hasCompiler()) continue;
    const began = process.cpuUsage();
    const refusal = await refusalOf(path, backend);
    const [seconds, mebibytes] = [process.cpuUsage(began).user / 1e6, peakKibibytes() / 1024];
    match(refusal, excess.says);
    ok(seconds < mostSeconds && mebibytes < mostMebibytes, `it took ${seconds} s and ${mebibytes} MiB`);
  }
  return true;
});
