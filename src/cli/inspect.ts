// `quoin inspect`.
import { loadSettings } from "../data/table/settings.ts";
import { inspectData } from "../driver/inspect/index.ts";
import { nodeHost } from "../driver/node-host.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { exitStatus } from "./report.ts";
import { settingsFrom } from "./table-settings.ts";

export function inspectCommand(path: string, { param }: { readonly param?: TextParameters }): number {
  nodeHost.stdout(inspectData(nodeHost, path, param && settingsFrom("--param", param, loadSettings)));
  return exitStatus.success;
}
