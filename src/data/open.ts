// Opens a data file of any format, reading no more than its header unless it is compressed.

import { limits } from "../base/limits.ts";
import { isObject } from "../base/untyped.ts";
import { readIdx, startsAsIdx } from "./idx.ts";
import { impostorOf, notA, pointerFault } from "./impostors.ts";
import { isNpy, readNpy } from "./npy.ts";
import { readNpz, startsAsNpz } from "./npz.ts";
import { readSafetensors, startsAsSafetensors } from "./safetensors.ts";
import {
  type ByteSource,
  DataError,
  type Entries,
  type Entry,
  ensureShallow,
  ensureWithin,
  head,
  sourceOf,
  startsWith,
  truncated,
  within,
} from "./source.ts";
import { gunzip } from "./unpacking.ts";

/** The methods throw a `DataError` that says why, when the system refuses. */
export interface FileSystem {
  /** A relative path starts at `folder`, or without one at the working folder. */
  resolve(folder: string | undefined, path: string): string;
  fileKind(path: string): "file" | "folder" | undefined;
  open(path: string): ByteSource;
  /** Replaces the file at one stroke, or leaves it as it was. */
  writeFile(path: string, pieces: readonly Uint8Array[]): void;
  /** Unpacks a gzip file, unless it holds more than `most` bytes. */
  inflate(bytes: Uint8Array, most: number): Uint8Array | undefined;
}

export type DataFile =
  | { readonly kind: "tensor"; readonly entry: Entry }
  | { readonly kind: "named"; readonly entries: Entries }
  | { readonly kind: "json"; readonly value: unknown }
  | { readonly kind: "table"; readonly source: ByteSource }
  | { readonly kind: "bytes"; readonly source: ByteSource };

const gzipMagic = [0x1f, 0x8b, 8];

/** The bytes of a file, unpacked if it is gzipped. */
export function openBytes(files: FileSystem, path: string): ByteSource {
  const source = files.open(path);
  if (startsWith(head(source, gzipMagic.length), gzipMagic)) {
    return sourceOf(gunzip(source.read(0, source.length), files.inflate));
  }
  if (/\.gz$/i.test(path)) throw notA("a gzip file", source);
  return source;
}

export function textOf(source: ByteSource): string {
  ensureWithin(limits.textBytes, source.length, "its text");
  return new TextDecoder().decode(source.read(0, source.length));
}

/** The bytes of a file that has no format. */
export function plainBytes(source: ByteSource): ByteSource {
  const fault = pointerFault(source);
  if (fault) throw fault;
  return source;
}

function nestingOf(json: string): number {
  let [depth, deepest, isQuoted] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') isQuoted = !isQuoted;
    else if (isQuoted) continue;
    else if (character === "[" || character === "{") deepest = Math.max(deepest, ++depth);
    else if (character === "]" || character === "}") depth--;
  }
  return deepest;
}

function readJson(source: ByteSource): unknown {
  ensureWithin(limits.jsonBytes, source.length, "its JSON");
  const text = textOf(source).trimEnd();
  ensureShallow(nestingOf(text), "its JSON");
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const position = Number(/position (\d+)/.exec(error.message)?.[1]);
    const endsEarly = position >= text.length || /end of/.test(error.message);
    const line = position >= 0 ? ` (line ${text.slice(0, position).split("\n").length})` : "";
    const fault = new DataError(`it is not valid JSON${line}: ${error.message.replace(/\s+/g, " ")}`);
    throw impostorOf("JSON", source) ?? (endsEarly ? truncated("its JSON ends too early") : fault);
  }
}

/** A checkpoint in several files, whose index says which file holds each tensor. */
function readShards(files: FileSystem, path: string, index: unknown): Entries {
  const places = isObject(index) && isObject(index.weight_map) ? Object.entries(index.weight_map) : undefined;
  if (!places) throw new DataError("it has no `weight_map`, which the index of a sharded checkpoint must have");
  const folder = files.resolve(path, "..");
  const shards = new Map<string, Entries>();
  const tensors = places.map(([name, place]): [string, Entry] => {
    const shard = String(place);
    return within(`its shard "${shard}"`, () => {
      const entries = shards.get(shard) ?? readSafetensors(openBytes(files, files.resolve(folder, shard)));
      shards.set(shard, entries);
      const entry = entries.get(name);
      if (typeof entry !== "object") throw new DataError(`there is no \`${name}\`, which the index puts there`);
      return [name, { ...entry, shard }];
    });
  });
  // What the index leaves out is still there to load, and where two shards have a name, the index decides.
  return new Map([...[...shards.values()].flatMap((entries) => [...entries]), ...tensors]);
}

const checkpointNames = ["model.safetensors.index.json", "model.safetensors"];
/** These are looked for so that the error can say what they are. */
const pickleNames = ["pytorch_model.bin.index.json", "pytorch_model.bin"];

function openFolder(files: FileSystem, path: string): DataFile {
  const inner = [...checkpointNames, ...pickleNames].find(
    (name) => files.fileKind(files.resolve(path, name)) === "file",
  );
  if (!inner) throw new DataError(`it is a folder, with no ${checkpointNames.join(" or ")} in it`);
  return within(`its file "${inner}"`, () => openData(files, files.resolve(path, inner), false));
}

const [tableName, possibleTableName] = [/\.[ct]sv$/, /\.(txt|tab|dat|data)$/];

const plainName = (path: string): string => path.toLowerCase().replace(/\.gz$/, "");

export const mayBeTable = (path: string): boolean =>
  [tableName, possibleTableName].some((name) => name.test(plainName(path)));

/** With `mayBeBytes`, a file whose name does not give its format is taken as it is. */
export function openData(files: FileSystem, path: string, mayBeBytes: boolean): DataFile {
  if (files.fileKind(path) === "folder") return openFolder(files, path);
  const source = openBytes(files, path);
  const name = plainName(path);
  if (name.endsWith(".npy")) return { kind: "tensor", entry: readNpy(source) };
  if (name.endsWith(".npz")) return { kind: "named", entries: readNpz(source) };
  if (name.endsWith(".safetensors")) return { kind: "named", entries: readSafetensors(source) };
  if (name.endsWith(".index.json")) return { kind: "named", entries: readShards(files, path, readJson(source)) };
  if (name.endsWith(".json")) return { kind: "json", value: readJson(source) };
  if (tableName.test(name)) return { kind: "table", source };
  if (/([.-]idx\d*([.-]\w?byte)?|[.-]ubyte)$/.test(name) || isWholeIdx(source)) {
    return { kind: "tensor", entry: readIdx(source) };
  }
  if (mayBeBytes) return { kind: "bytes", source: plainBytes(source) };
  if (isNpy(source)) return { kind: "tensor", entry: readNpy(source) };
  if (startsAsIdx(source)) return { kind: "tensor", entry: readIdx(source) };
  if (startsAsSafetensors(source)) return { kind: "named", entries: readSafetensors(source) };
  if (startsAsNpz(source)) return { kind: "named", entries: readNpz(source) };
  if (possibleTableName.test(name)) return { kind: "table", source };
  const format = "in a format that Quoin reads";
  const help =
    "help: npy, npz, safetensors, IDX, JSON and CSV load as their contents, and any other file as `u8[?]` or `str`";
  throw impostorOf(format, source) ?? new DataError(notA(format, source).message, [help], "E1601");
}

/** IDX has no name of its own and hardly a signature, but its header gives its exact length. */
function isWholeIdx(source: ByteSource): boolean {
  try {
    return startsAsIdx(source) && readIdx(source).shape.length > 0;
  } catch (error) {
    if (error instanceof DataError) return false;
    throw error;
  }
}
