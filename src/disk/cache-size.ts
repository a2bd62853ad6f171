// Keeps the cache within its bound: what was used longest ago goes first. Only a process that adds to it does any work.
import * as fs from "node:fs";
import { join } from "node:path";
import { type CachePart, cacheParts, privateFile, trustedPart, warnOnce } from "./cache-folder.ts";
import { ifPossible, remove } from "./system.ts";

const usualBound = 2 ** 30;
const blockBytes = 4096;
/** A trim frees this share of the bound, and the next one comes when as much has been added. */
const slack = 0.1;

const minute = 60_000;
const day = 24 * 60 * minute;

/** The cache may be a folder with other things in it, and only names like these are ours to remove. */
const entryNames: Readonly<Record<CachePart, RegExp>> = {
  programs: /^[\da-f]{32}(?=$|\.)/,
  native: /^[\da-f]{32}(?=\.(so|o|node)\b)|^building-\w{6}$/,
  library: /^[\da-f]{12}$/,
};

const isScratch = (path: string) => /(building-\w{6}|\.tmp)$/.test(path);

export function cacheBound(): number {
  const written = process.env.QUOIN_CACHE_SIZE;
  if (!written) return usualBound;
  const [, number, unit] = /^(\d+(?:\.\d+)?) ?([KMGT]?)(?:i?B)?$/i.exec(written) ?? [];
  if (number) return Number(number) * 1024 ** ["", "K", "M", "G", "T"].indexOf(unit.toUpperCase());
  warnOnce(`QUOIN_CACHE_SIZE is \`${written}\`, which is no size, so it is ignored`, "help: write it as 500M or 2G");
  return usualBound;
}

/** A file with its seal, or a folder. */
interface Entry {
  readonly paths: string[];
  bytes: number;
  usedAt: number;
}

const namesIn = (folder: string): string[] => ifPossible(() => fs.readdirSync(folder)) ?? [];
const statusOf = (path: string) => ifPossible(() => fs.lstatSync(path));
const blocksFor = (bytes: number) => Math.ceil(bytes / blockBytes);

function bytesAt(path: string, status = statusOf(path)): number {
  if (!status?.isDirectory()) return blockBytes * blocksFor(status?.size ?? 0);
  return namesIn(path).reduce((sum, name) => sum + bytesAt(join(path, name)), 0);
}

function entriesOf(root: string): Entry[] {
  const entries = new Map<string, Entry>();
  for (const part of cacheParts) {
    const folder = fs.existsSync(join(root, part)) && trustedPart(part, root);
    if (!folder) continue;
    for (const name of namesIn(folder)) {
      const [stem, path] = [entryNames[part].exec(name)?.[0], join(folder, name)];
      const status = stem && statusOf(path);
      if (!status) continue;
      const key = isScratch(path) ? path : join(folder, stem);
      const entry = entries.get(key) ?? { paths: [], bytes: 0, usedAt: 0 };
      entries.set(key, entry);
      entry.paths.push(path);
      entry.bytes += bytesAt(path, status);
      entry.usedAt = Math.max(entry.usedAt, status.mtimeMs);
    }
  }
  return [...entries.values()];
}

const totalOf = (entries: readonly Entry[]) => entries.reduce((sum, { bytes }) => sum + bytes, 0);

export const cacheSize = (root: string): number => totalOf(entriesOf(root));

/**
 * Code that a process has loaded outlives its file. What was used in the last minute stays, since a process may be
 * about to load it, and scratch stays for a day, since one may still be working there.
 */
function trim(root: string, room: number): void {
  const entries = entriesOf(root).sort((a, b) => a.usedAt - b.usedAt);
  let total = totalOf(entries);
  for (const { paths, bytes, usedAt } of entries) {
    const age = Date.now() - usedAt;
    if (isScratch(paths[0]) ? age < day : age < minute || total <= room) continue;
    paths.forEach(remove);
    total -= bytes;
  }
}

export function noteUse(path: string): void {
  const now = new Date();
  ifPossible(() => fs.utimesSync(path, now, now));
}

/** The tally grows by a byte for each block: appends need no lock, and its length is all that has to be read. */
export function noteGrowth(root: string, bytes: number): void {
  const [tally, stamp] = [join(root, ".added"), join(root, ".trimmed")];
  const bound = cacheBound();
  ifPossible(() => {
    fs.appendFileSync(tally, ".".repeat(blocksFor(bytes)), { mode: privateFile });
    const isDue = Date.now() - (statusOf(stamp)?.mtimeMs ?? 0) > day;
    if (!isDue && blockBytes * fs.statSync(tally).size < slack * bound) return;
    for (const path of [tally, stamp]) fs.writeFileSync(path, "", { mode: privateFile });
    trim(root, (1 - slack) * bound);
  });
}
