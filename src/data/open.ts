// Opens a data file of any format, reading no more than its header unless it is compressed.

import { readIdx, startsAsIdx } from "./idx.ts";
import { notA } from "./impostors.ts";
import { isNpy, readNpy } from "./npy.ts";
import { readNpz } from "./npz.ts";
import { readSafetensors, startsAsSafetensors } from "./safetensors.ts";
import {
  type ByteSource,
  DataError,
  type Entries,
  type Entry,
  head,
  isObject,
  sourceOf,
  startsWith,
} from "./source.ts";

/** The methods throw a `DataError` that says why, when the system refuses. */
export interface FileSystem {
  /** A relative path starts at `folder`, or without one at the working folder. */
  resolve(folder: string | undefined, path: string): string;
  fileKind(path: string): "file" | "folder" | undefined;
  open(path: string): ByteSource;
  /** Replaces the file at one stroke, or leaves it as it was. */
  writeFile(path: string, pieces: readonly Uint8Array[]): void;
  inflate(bytes: Uint8Array, format: "gzip" | "raw"): Uint8Array;
}

export type DataFile =
  | { readonly kind: "tensor"; readonly entry: Entry }
  | { readonly kind: "named"; readonly entries: Entries }
  | { readonly kind: "json"; readonly value: unknown }
  | { readonly kind: "bytes"; readonly source: ByteSource };

const gzipMagic = [0x1f, 0x8b, 8];

/** The bytes of a file, unpacked if it is gzipped. */
export function openBytes(files: FileSystem, path: string): ByteSource {
  const source = files.open(path);
  if (startsWith(head(source, gzipMagic.length), gzipMagic)) {
    return sourceOf(files.inflate(source.read(0, source.length), "gzip"));
  }
  if (/\.gz$/i.test(path)) throw notA("a gzip file", source);
  return source;
}

export const textOf = (source: ByteSource): string => new TextDecoder().decode(source.read(0, source.length));

function readJson(source: ByteSource): unknown {
  try {
    return JSON.parse(textOf(source));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new DataError(`it is not valid JSON: ${error.message}`);
  }
}

/** A checkpoint in several files, whose index says which file holds each tensor. */
function readShards(files: FileSystem, path: string, index: unknown): Entries {
  const places = isObject(index) && isObject(index.weight_map) ? Object.values(index.weight_map) : undefined;
  if (!places) throw new DataError("it has no `weight_map`, which the index of a sharded checkpoint must have");
  const shards = [...new Set(places.map(String))].flatMap((shard) => {
    try {
      return [...readSafetensors(openBytes(files, files.resolve(files.resolve(path, ".."), shard)))];
    } catch (error) {
      throw error instanceof DataError
        ? new DataError(`in its shard "${shard}": ${error.message}`, error.notes)
        : error;
    }
  });
  return new Map(shards);
}

const checkpointNames = ["model.safetensors.index.json", "model.safetensors"];

/** With `mayBeBytes`, a file whose name does not give its format is taken as it is. */
export function openData(files: FileSystem, path: string, mayBeBytes: boolean): DataFile {
  if (files.fileKind(path) === "folder") {
    const inner = checkpointNames
      .map((name) => files.resolve(path, name))
      .find((name) => files.fileKind(name) === "file");
    if (!inner) throw new DataError(`it is a folder, with no ${checkpointNames.join(" or ")} in it`);
    return openData(files, inner, mayBeBytes);
  }
  const source = openBytes(files, path);
  const name = path.toLowerCase().replace(/\.gz$/, "");
  if (name.endsWith(".npy")) return { kind: "tensor", entry: readNpy(source) };
  if (name.endsWith(".npz")) return { kind: "named", entries: readNpz(source, (bytes) => files.inflate(bytes, "raw")) };
  if (name.endsWith(".safetensors")) return { kind: "named", entries: readSafetensors(source) };
  if (name.endsWith(".index.json")) return { kind: "named", entries: readShards(files, path, readJson(source)) };
  if (name.endsWith(".json")) return { kind: "json", value: readJson(source) };
  if (/([.-]idx\d*([.-]\w?byte)?|[.-]ubyte)$/.test(name) || isWholeIdx(source)) {
    return { kind: "tensor", entry: readIdx(source) };
  }
  if (mayBeBytes) return { kind: "bytes", source };
  if (isNpy(source)) return { kind: "tensor", entry: readNpy(source) };
  if (startsAsIdx(source)) return { kind: "tensor", entry: readIdx(source) };
  if (startsAsSafetensors(source)) return { kind: "named", entries: readSafetensors(source) };
  const { message } = notA("an npy, npz, safetensors, IDX or JSON file", source);
  throw new DataError(message, ["help: a file of any other kind loads as `u8[?]` or `str`"], "E1601");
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
