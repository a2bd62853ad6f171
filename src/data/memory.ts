// Files that lie in memory, for where there is no disk.

import type { FileSystem } from "./open.ts";
import { type ByteSource, DataError, sourceOf } from "./source.ts";
import { inflateInSteps } from "./unpacking.ts";

/** Without `.`, and with `..` only at its start. */
export function normalPath(path: string): string {
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

export class NoSuchFile extends DataError {
  constructor(readonly path: string) {
    super("a page has no such file", ["help: fetch it with `await load(url)`, and pass its tensors as arguments"]);
  }
}

/** The keys are normal paths. */
export const memoryFiles = (contents: ReadonlyMap<string, Uint8Array>): FileSystem => ({
  resolve: (folder, path) => normalPath(`${folder ?? "."}/${path}`),
  fileKind(path) {
    if (contents.has(path)) return "file";
    return [...contents.keys()].some((other) => other.startsWith(`${path}/`)) ? "folder" : undefined;
  },
  open(path): ByteSource {
    const bytes = contents.get(path);
    if (!bytes) throw new NoSuchFile(path);
    return sourceOf(bytes);
  },
  writeFile() {
    throw new DataError("a page cannot write files", ["help: return the value from the function"]);
  },
  inflate: inflateInSteps,
});
