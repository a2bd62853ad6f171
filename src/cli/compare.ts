// `quoin compare`.
import { nodeHost } from "../driver/node/host.ts";
import { RunFolder } from "../model/run/node-folder.ts";
import { areComparable, comparisonTable, type Run, ranked } from "../model/run/summary.ts";
import { exitStatus, say } from "./report.ts";

export function printRuns(runs: readonly Run[], { json }: { readonly json?: boolean }): void {
  const order = ranked(runs);
  const flat = () => order.map(({ folder, manifest }) => ({ folder, ...manifest }));
  nodeHost.stdout(json ? `${JSON.stringify({ runs: flat() })}\n` : comparisonTable(order));
  if (!areComparable(runs)) say("note: these runs were not all tested on the same rows and targets");
}

export async function compareCommand(paths: readonly string[], flags: { readonly json?: boolean }): Promise<number> {
  const folders = paths.flatMap((path) => new RunFolder(path).runs());
  printRuns(
    folders.map((folder) => ({ folder: folder.path, manifest: folder.manifest() })),
    flags,
  );
  return exitStatus.success;
}
