// `quoin doctor`: tries each back end on a small program.
import { accessSync, constants } from "node:fs";
import { cacheFolder, openPart } from "../disk/cache-folder.ts";
import { cacheBound, cacheSize } from "../disk/cache-size.ts";
import { ifPossible } from "../disk/system.ts";
import { type BackendChoice, backendChoices } from "../driver/host.ts";
import { nodeHost } from "../driver/node/host.ts";
import { runProgram } from "../driver/run.ts";
import { version } from "../driver/version.generated.ts";
import { RuntimeError } from "../runtime/error.ts";
import { currentWorld } from "../runtime/world.ts";
import { exitStatus } from "./report.ts";

/** The size comes as an argument, so that the product is computed by the back end and not by the compiler. */
const trial = { path: "<doctor>", text: "fn main(n: Nat) -> i32 = sum(ones([n, 3]) @ ones([3, n])) as i32" };
const [size, expected] = [5, 75];

const nextLine = `\n${" ".repeat(8)}`;

async function diagnose(backend: BackendChoice, threads: number | undefined): Promise<string> {
  try {
    const { description } = await nodeHost.openBackend({ backend, threads });
    const result = await runProgram(nodeHost, trial, { backend, threads, parameters: new Map([["n", `${size}`]]) });
    if (result !== expected) return `does not work: it computes ${result} for ${expected}`;
    const more = backend === "cuda" ? [(await import("../driver/node/gpus.ts")).cuda().device.describeLibrary()] : [];
    return [`works: ${description}`, ...more].join(nextLine);
  } catch (fault) {
    if (!(fault instanceof RuntimeError)) throw fault;
    return [`does not work: ${fault.message}`, ...fault.notes].join(nextLine);
  }
}

function describeCache(): string {
  const root = cacheFolder();
  const opened = openPart("native", root);
  if (opened.kind === "refused") return `${root} is not used for native code: ${opened.reason}`;
  const mebibytes = (bytes: number) => `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  const isWritable = ifPossible(() => accessSync(root, constants.W_OK) ?? true);
  return `${root}: ${mebibytes(cacheSize(root))} of at most ${mebibytes(cacheBound())}${isWritable ? "" : ", read-only"}`;
}

export async function doctorCommand({ threads }: { threads?: number }): Promise<number> {
  const line = (name: string, text: string) => nodeHost.stdout(`${name.padEnd(8)}${text}\n`);
  line("quoin", `${version}, on Node ${process.versions.node}, ${process.platform} ${process.arch}`);
  line("cache", describeCache());
  for (const backend of backendChoices) if (backend !== "auto") line(backend, await diagnose(backend, threads));
  line("auto", `chooses ${(await nodeHost.openBackend({ backend: "auto", threads })).name}`);
  const world = currentWorld();
  if (world) line("mpi", world.description);
  return exitStatus.success;
}
