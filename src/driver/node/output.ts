// Writes the files that commands make, with their folders, and says in words why one cannot be written.
import { dirname, resolve } from "node:path";
import { makeFolders } from "../../disk/system.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { naming } from "../../runtime/files/index.ts";
import { type Draft, draftFile, explaining, nodeEffectHost } from "./effects.ts";

export const attempting = <T>(what: string, action: () => T): T =>
  naming(what, undefined, () => explaining("there is no such file", action));

export function makeFolder(path: string): void {
  if (nodeEffectHost.fileKind(path) === "file") throw new RuntimeError(`cannot write into "${path}": it is a file`);
  attempting(`write into "${path}"`, () => explaining("no folder can be made there", () => makeFolders(path)));
}

/** No file is replaced until all have been written, so a full disk leaves no mixture of old and new. */
export function writeTogether(files: readonly (readonly [path: string, contents: string | Uint8Array])[]): void {
  const drafts = new Map<string, Draft>();
  try {
    for (const [path, contents] of files) {
      makeFolder(dirname(path));
      const bytes = typeof contents === "string" ? Buffer.from(contents) : contents;
      drafts.set(
        path,
        attempting(`write "${path}"`, () => draftFile(resolve(path), [bytes])),
      );
    }
    for (const [path, draft] of drafts) attempting(`write "${path}"`, draft.commit);
  } finally {
    for (const draft of drafts.values()) draft.discard();
  }
}

export const writeOut = (path: string, contents: string | Uint8Array): void => writeTogether([[path, contents]]);
