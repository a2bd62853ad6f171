// Keeps what the C compiler makes in the cache, which many processes share, or in a spare folder if that cannot be used.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { openPart, privateFile, spareFolder, trustedPart, warnOnce } from "../../../disk/cache-folder.ts";
import { noteGrowth, noteUse } from "../../../disk/cache-size.ts";
import { temporary } from "../../../disk/janitor.ts";
import { ifPossible, isSystemFault, moveOver, remove } from "../../../disk/system.ts";

export const digest = (...parts: readonly (string | Uint8Array)[]): string =>
  parts
    .reduce((hash, part) => hash.update(part).update("\0"), createHash("sha256"))
    .digest("hex")
    .slice(0, 32);

/** An empty file with the checksum in its name, so that processes which build at once cannot spoil each other's. */
const sealOf = (path: string, contents: Uint8Array): string => `${path}.${digest(contents)}`;

/** The caches that this thread has given up writing to. */
const spares = new Map<string, string>();

export interface Scratch {
  readonly path: string;
  remove(): void;
}

export class Store {
  constructor(readonly root: string) {}

  /** The file, if it is there just as it was built. Loading or linking a damaged one could kill the process. */
  find(name: string): { readonly path: string; readonly contents: Uint8Array } | undefined {
    for (const folder of [spares.get(this.root), trustedPart("native", this.root)]) {
      const path = folder && join(folder, name);
      const contents = path && ifPossible(() => fs.readFileSync(path));
      if (!contents || !fs.existsSync(sealOf(path, contents))) continue;
      noteUse(path);
      return { path, contents };
    }
    return undefined;
  }

  discard(name: string): void {
    const found = this.find(name);
    if (found) remove(found.path);
  }

  /** A rename is atomic, so no other process sees half a file. */
  publish(scratch: Scratch, name: string): string {
    const [built, path] = [join(scratch.path, name), join(dirname(scratch.path), name)];
    const contents = fs.readFileSync(built);
    fs.chmodSync(built, privateFile);
    if (!fs.existsSync(sealOf(path, contents))) fs.writeFileSync(sealOf(path, contents), "", { mode: privateFile });
    moveOver(built, path);
    if (!spares.has(this.root)) noteGrowth(this.root, contents.length);
    return name;
  }

  newScratch(): Scratch {
    const opened = openPart("native", this.root);
    const folder = spares.get(this.root) ?? (opened.kind === "trusted" ? opened.path : this.giveUp(opened.reason));
    try {
      const path = fs.mkdtempSync(join(folder, "building-"));
      return { path, remove: temporary(path) };
    } catch (fault) {
      if (!isSystemFault(fault) || !this.hasSpareLeft) throw fault;
      this.giveUp(fault.message);
      return this.newScratch();
    }
  }

  get hasSpareLeft(): boolean {
    return !spares.has(this.root);
  }

  /** What the cache holds already is still used, if it is trusted. */
  giveUp(reason: string): string {
    const folder = spareFolder();
    spares.set(this.root, folder);
    const help = "help: set QUOIN_CACHE_DIR to a folder that has room, and that only you can write to";
    warnOnce(`compiled code cannot be kept in ${this.root}, so each run compiles again`, `note: ${reason}`, help);
    return folder;
  }
}
