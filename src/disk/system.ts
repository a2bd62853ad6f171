// The system's refusals, and the steps on folders that every writer needs.
import { mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";

export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && "code" in error ? String(error.code) : undefined;

export const isSystemFault = (fault: unknown): fault is Error => fault instanceof Error && "syscall" in fault;

/** For work that may as well be left undone. Gives `undefined` if the system refuses it. */
export function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (fault) {
    if (isSystemFault(fault)) return undefined;
    throw fault;
  }
}

/** A compiler that has just been stopped may still be writing there. */
export const remove = (path: string): void =>
  ifPossible(() => rmSync(path, { recursive: true, force: true, maxRetries: 3, retryDelay: 5 }));

/** Puts an entry in its place in the cache, whatever damage has left there. */
export function moveOver(draft: string, path: string): void {
  if (ifPossible(() => statSync(path))?.isDirectory()) remove(path);
  renameSync(draft, path);
}

/** Node's own recursive `mkdir` never returns where a folder exists and yet takes no others, as /proc does. */
export function makeFolders(path: string, mode?: number): void {
  const isThere = () => statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isThere()) return;
  if (dirname(path) !== path) makeFolders(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (fault) {
    // Another process may have made it since.
    if (!isThere()) throw fault;
  }
}
