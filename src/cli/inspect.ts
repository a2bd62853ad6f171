// `quoin inspect`.
import { loadSettings } from "../data/table/settings.ts";
import { inspectData } from "../driver/inspect/index.ts";
import { nodeHost } from "../driver/node/host.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { RunFolder } from "../model/run/node-folder.ts";
import { exitStatus } from "./report.ts";
import { settingsFrom } from "./table-settings.ts";

export function inspectCommand(path: string, { param }: { readonly param?: TextParameters }): number {
  // Reading the manifest refuses a run folder of a newer format, whose fields may mean something else.
  const run = new RunFolder(path);
  if (nodeHost.fileKind(path) === "folder" && run.has("manifest")) run.manifest();
  nodeHost.stdout(inspectData(nodeHost, path, param && settingsFrom("--param", param, loadSettings)));
  return exitStatus.success;
}
