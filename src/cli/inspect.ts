// `quoin inspect`.
import { DataError } from "../data/source.ts";
import { type LoadSettings, loadSettings } from "../data/table/settings.ts";
import { UsageError } from "../driver/errors.ts";
import { inspectData } from "../driver/inspect/index.ts";
import { nodeHost } from "../driver/node-host.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { exitStatus } from "./report.ts";

/** A number, a truth or a list is written as in a program. Anything else is text. */
function settingOf(written: string): unknown {
  try {
    return JSON.parse(written);
  } catch {
    return written;
  }
}

function settingsOf(given: TextParameters): LoadSettings {
  try {
    return loadSettings(Object.fromEntries(Array.from(given, ([name, written]) => [name, settingOf(written)])));
  } catch (fault) {
    throw fault instanceof DataError ? new UsageError([fault.message, ...fault.notes].join("\n")) : fault;
  }
}

export function inspectCommand(path: string, { param }: { readonly param?: TextParameters }): number {
  nodeHost.stdout(inspectData(nodeHost, path, param && settingsOf(param)));
  return exitStatus.success;
}
