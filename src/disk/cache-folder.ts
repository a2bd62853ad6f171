// Where the cache is, and whether it can be trusted: what lies in it is run as the user's own code.
import { mkdtempSync, realpathSync, type Stats, statSync, writeSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { temporary } from "./janitor.ts";
import { ifPossible, isSystemFault, makeFolders } from "./system.ts";

export const cacheParts = ["programs", "native", "library"] as const;
export type CachePart = (typeof cacheParts)[number];

export const privateFolder = 0o700;
export const privateFile = 0o600;

export function cacheFolder(): string {
  const { QUOIN_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (QUOIN_CACHE_DIR) return resolve(QUOIN_CACHE_DIR);
  const named = [XDG_CACHE_HOME, LOCALAPPDATA].find((path) => path && isAbsolute(path));
  const usual = process.platform === "darwin" ? "Library/Caches" : ".cache";
  return resolve(named ?? join(ifPossible(homedir) || "/", usual), "quoin");
}

const [sticky, groupWrites, othersWrite] = [0o1000, 0o020, 0o002];

/** Where each user has a group to themselves, it has the user's number, and new folders let it write. */
function isShared({ mode, uid, gid }: Stats): boolean {
  return (mode & othersWrite) !== 0 || ((mode & groupWrites) !== 0 && gid !== uid);
}

/** Why someone else could have put a file there. */
function distrustOf(root: string, part: string): string | undefined {
  // Windows has no modes, and keeps a profile to its user.
  const user = process.geteuid?.();
  if (user === undefined) return undefined;
  for (const path of [root, part]) {
    const status = statSync(path, { throwIfNoEntry: false });
    if (status && status.uid !== user && status.uid !== 0) return `${path} belongs to another user`;
    if (status && isShared(status)) return `other users can write to ${path}`;
  }
  for (let path = realpathSync.native(root); path !== dirname(path); ) {
    path = dirname(path);
    if ((statSync(path).mode & (sticky | othersWrite)) === othersWrite) return `other users can write to ${path}`;
  }
  return undefined;
}

export type Opened =
  { readonly kind: "trusted"; readonly path: string } | { readonly kind: "refused"; readonly reason: string };

/** Makes the folder if need be. It is asked at each use, since the cache may be deleted or replaced at any time. */
export function openPart(part: CachePart, root = cacheFolder()): Opened {
  const path = join(root, part);
  try {
    makeFolders(root, privateFolder);
    const reason = distrustOf(root, path);
    if (reason) return { kind: "refused", reason };
    makeFolders(path, privateFolder);
    return { kind: "trusted", path };
  } catch (fault) {
    if (isSystemFault(fault)) return { kind: "refused", reason: fault.message };
    throw fault;
  }
}

export function trustedPart(part: CachePart, root?: string): string | undefined {
  const opened = openPart(part, root);
  return opened.kind === "trusted" ? opened.path : undefined;
}

const warned = new Set<string>();

export function warnOnce(message: string, ...notes: string[]): void {
  if (warned.has(message)) return;
  warned.add(message);
  ifPossible(() => writeSync(2, `warning: ${[message, ...notes].join("\n   = ")}\n`));
}

let spare: string | undefined;

/** Stands in for a cache that cannot be used. It is private, has a name that nobody can foresee, and ends with us. */
export function spareFolder(): string {
  if (spare === undefined) {
    spare = mkdtempSync(resolve(tmpdir(), "quoin-"));
    temporary(spare);
  }
  return spare;
}
