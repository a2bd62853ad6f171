// Finds the source files that a command's paths name.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/invariant.ts";
import { nodeHost } from "../driver/node/host.ts";
import { RuntimeError } from "../runtime/error.ts";

export const isSourceFile = (path: string) => /\.(qn|vr|esq|kyn)$/i.test(path);
export const isModelFile = (path: string) => /\.kyn$/i.test(path);

/** Links to folders are not followed, so the search always ends. */
function sourcesIn(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
    return entry.isDirectory() ? sourcesIn(path) : isSourceFile(entry.name) ? [path] : [];
  });
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (fault) {
    throw new RuntimeError(`cannot list "${folder}": ${messageOf(fault)}`);
  }
}

export function filesAt(path: string): string[] {
  if (nodeHost.fileKind(path) !== "folder") return [path];
  const files = sourcesIn(path);
  if (files.length === 0) throw new RuntimeError(`there are no .qn or .kyn files in "${path}"`);
  return files;
}
