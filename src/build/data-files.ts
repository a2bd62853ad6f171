// Finds the files that a program names by literal paths, and gives each a place in the build's folder.
import { basename, dirname, isAbsolute, relative } from "node:path";
import type { Effect } from "../abi/effect.ts";
import type { SourceFile } from "../base/source.ts";
import { normalPath } from "../data/memory.ts";
import { openData } from "../data/open.ts";
import { DataError } from "../data/source.ts";
import type { Host } from "../driver/host.ts";
import { naming } from "../runtime/files/index.ts";

const withSlashes = (path: string): string => path.replaceAll("\\", "/");

export class DataFiles {
  /** The bytes of each, by its path in the build. */
  readonly contents = new Map<string, Uint8Array>();
  private readonly places = new Map<string, string>();
  /** In lower case, since a file system may not tell the cases apart. */
  private readonly taken: Set<string>;
  private readonly root: string;

  constructor(
    private readonly host: Host,
    source: SourceFile,
    reserved: readonly string[],
  ) {
    this.root = dirname(host.resolve(undefined, source.path));
    this.taken = new Set(reserved);
  }

  /** The effect as the built program must perform it. */
  moved(effect: Effect): Effect {
    const { action } = effect;
    if (!("literal" in action) || action.literal === undefined) return effect;
    const path = this.host.resolve(action.folder, action.literal);
    const place = this.places.get(path) ?? this.settle(path);
    if (action.kind !== "save" && this.host.fileKind(path)) {
      naming(`copy "${action.literal}"`, effect.place, () => {
        for (const part of this.partsOf(path)) this.copy(part, `${place}/${withSlashes(relative(path, part))}`);
      });
    }
    return { ...effect, action: { ...action, folder: ".", literal: place } };
  }

  /** A file keeps its place beside the source. One from elsewhere, or whose name is taken, gets a folder of its own. */
  private settle(path: string): string {
    const near = withSlashes(relative(this.root, path));
    const isInside = near !== "" && !/^\.\.(\/|$)/.test(near) && !isAbsolute(near);
    let place = isInside ? near : basename(path);
    for (let count = 2; this.taken.has(place.toLowerCase()); count++) place = `files-${count}/${basename(path)}`;
    this.taken.add(place.toLowerCase());
    this.places.set(path, place);
    return place;
  }

  /** The file itself, or all that make up a checkpoint in a folder or in shards. */
  private partsOf(path: string): string[] {
    const { host } = this;
    const isFolder = host.fileKind(path) === "folder";
    if (!isFolder && !/\.index\.json$/i.test(path)) return [path];
    const parts = new Set<string>();
    const open = (part: string) => {
      parts.add(part);
      return host.open(part);
    };
    try {
      openData({ ...host, open }, path, true);
    } catch (fault) {
      // A program may ask whether any folder exists.
      if (!(isFolder && parts.size === 0 && fault instanceof DataError)) throw fault;
    }
    return [...parts];
  }

  private copy(path: string, written: string): void {
    const place = normalPath(written);
    if (place.startsWith("../")) throw new DataError(`its part "${path}" lies outside its folder`);
    if (this.contents.has(place)) return;
    const source = this.host.open(path);
    this.contents.set(place, source.read(0, source.length));
    this.taken.add(place.toLowerCase());
  }
}

/** A file that is loaded must be there, unless the program may write it or asks whether it is. */
export function ensurePresent(host: Host, effects: readonly Effect[]): void {
  const pathOf = ({ action }: Effect) =>
    "literal" in action && action.literal !== undefined && host.resolve(action.folder, action.literal);
  const optional = new Set(effects.filter(({ action }) => ["save", "exists"].includes(action.kind)).map(pathOf));
  for (const effect of effects) {
    const [{ action, place }, path] = [effect, pathOf(effect)];
    if (!("literal" in action) || !path || optional.has(path) || host.fileKind(path)) continue;
    naming(`load "${action.literal}"`, place, () => host.open(path));
  }
}
