// Loading with no type to go by, and saving. Also where a file's fault gets the file's name.

import { Gzip } from "fflate/browser";
import { bytesOf } from "../../base/bytes.ts";
import { type HostTensor, isFloat, listedCount } from "../../base/dtype.ts";
import { limits } from "../../base/limits.ts";
import { sum } from "../../base/lists.ts";
import type { Place } from "../../base/source.ts";
import { isObject } from "../../base/untyped.ts";
import { shortestDigits, valuesOf } from "../../data/elements.ts";
import { impostorOf } from "../../data/impostors.ts";
import { writeNpy } from "../../data/npy.ts";
import { writeNpz } from "../../data/npz.ts";
import { type FileSystem, openBytes, openData } from "../../data/open.ts";
import { writeSafetensors } from "../../data/safetensors.ts";
import { DataError, type Entries, type Entry, ensureWithin, within } from "../../data/source.ts";
import { OutOfMemory, RuntimeError } from "../error.ts";
import { isList, isTensor, type Value } from "../value.ts";
import { contentsOf, joinNames, tiedTensor } from "./contents.ts";
import type { LoadOptions } from "./load.ts";
import { tableValue, writeTable } from "./tables.ts";

/** Runs `action`, and turns its complaint into an error that starts "cannot `what`". */
export function naming<T>(what: string, place: Place | undefined, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof DataError || error instanceof OutOfMemory)
      throw new RuntimeError(`cannot ${what}: ${error.message}`, place, error);
    if (error instanceof RangeError)
      throw new RuntimeError(`cannot ${what}: it is too large (${error.message})`, place);
    throw error;
  }
}

type Named = readonly (readonly [parts: readonly string[], value: Value])[];

/** Names that are all numbers, from 0 with no gap, make an array. */
function nest(named: Named): Value {
  const groups = new Map<string, [readonly string[], Value][]>();
  const ends = new Set(named.filter(([parts]) => parts.length === 1).map(([parts]) => parts[0]));
  for (const [parts, value] of named) {
    // With both `a` and `a.b`, the second keeps its dot, since `a` cannot be a tensor and an object.
    const [key, ...rest] = ends.has(parts[0]) ? [parts.join(".")] : parts;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push([rest, value]);
  }
  const fields = new Map(
    Array.from(groups, ([key, group]) => [key, group[0][0].length === 0 ? group[0][1] : nest(group)]),
  );
  const items = Array.from({ length: fields.size }, (_, position) => fields.get(`${position}`));
  return items.length > 0 && items.every((item) => item !== undefined) ? items : Object.fromEntries(fields);
}

/** Tied tensors are read once, and share their elements. One that no type can hold does not keep the others from loading. */
function nestEntries(entries: Entries, remark: LoadOptions["remark"]): Value {
  const hasOthers = [...entries.values()].some((entry) => typeof entry !== "string" && entry.dtype);
  const tensors = new Map<Entry, HostTensor>();
  const named = [...entries].flatMap(([name, value]): Named => {
    const entry = typeof value === "string" ? tiedTensor(entries, name, value) : value;
    if (!entry) return [];
    if (!entry.dtype && hasOthers && remark) {
      remark(`left out \`${name}\`: Quoin has no elements of type ${entry.stored}`);
      return [];
    }
    const tensor = tensors.get(entry) ?? (entry.dtype ? entry.read() : within(`\`${name}\``, () => entry.read()));
    tensors.set(entry, tensor);
    return [[name.split("."), tensor]];
  });
  return nest(named);
}

function fromJson(value: unknown): Value {
  const contents = contentsOf({ kind: "json", value });
  const leaf = contents.text() ?? contents.tensor({ dtype: "f64", rank: 0 })?.read();
  if (leaf !== undefined) return leaf;
  if (Array.isArray(value)) return value.map(fromJson);
  if (!isObject(value)) throw new DataError("it has a `null` in a place that cannot be left out");
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name, fromJson(field)]));
}

/** The whole file. Dotted names become nested objects and arrays. */
export const loadUntyped = (files: FileSystem, path: string, { table, remark }: LoadOptions = {}): Value =>
  naming(`load "${path}"`, undefined, () => {
    const place = files.resolve(undefined, path);
    const file = table ? ({ kind: "table", source: openBytes(files, place) } as const) : openData(files, place, true);
    if (file.kind === "table") return tableValue(file.source, { settings: table, remark });
    if (file.kind === "named") return nestEntries(file.entries, remark);
    if (file.kind === "json") return fromJson(file.value);
    if (file.kind === "tensor") return file.entry.read();
    // Nobody who loads a checkpoint wants its pickle as bytes.
    const impostor =
      /\.(pth?|ckpt|pkl)$|pytorch_model.*\.bin$/i.test(path) && impostorOf("in a format that Quoin reads", file.source);
    if (impostor) throw impostor;
    return { dtype: "u8", shape: [file.source.length], data: file.source.read(0, file.source.length) };
  });

/** Every tensor and text, by its dotted name. */
export function flatten(value: Value, name = "", found = new Map<string, HostTensor | string>()): typeof found {
  if (typeof value === "string" || isTensor(value)) {
    if (found.has(name)) throw new DataError(`two values would have the name \`${name}\``);
    return found.set(name || "value", value);
  }
  for (const [field, inner] of Object.entries(value)) flatten(inner, joinNames(name, field), found);
  return found;
}

function showJson(value: Value, name: string): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (isList(value)) return `[${value.map((item, position) => showJson(item, joinNames(name, position))).join(", ")}]`;
  if (!isTensor(value)) {
    const fields = Object.entries(value).map(
      ([field, inner]) => `${JSON.stringify(field)}: ${showJson(inner, joinNames(name, field))}`,
    );
    return `{${fields.join(", ")}}`;
  }
  const [{ dtype, shape }, values] = [value, valuesOf(value)];
  let next = 0;
  const show = (axis: number): string => {
    if (axis < shape.length) return `[${Array.from({ length: shape[axis] }, () => show(axis + 1)).join(", ")}]`;
    const element = values[next++];
    if (!isFloat(dtype)) return `${dtype === "bool" ? element !== 0 : element}`;
    if (Number.isFinite(element)) return shortestDigits(Number(element), dtype);
    throw new DataError(`${name ? `\`${name}\`` : "the tensor"} holds ${element}, which JSON has no way to write`);
  };
  return show(0);
}

const textFile = (text: string): Uint8Array[] => [new TextEncoder().encode(text)];

function entriesIn(value: Value): number {
  if (typeof value === "string") return 1;
  return isTensor(value) ? listedCount(value.shape) : sum(Object.values(value).map(entriesIn));
}

/** No longer than `load` would read. Each entry takes three bytes or more, which shows most excesses at once. */
function jsonFile(value: Value): Uint8Array[] {
  const ensureFits = (bytes: number) => ensureWithin(limits.jsonBytes, bytes, "its JSON");
  ensureFits(3 * entriesIn(value));
  const pieces = textFile(`${showJson(value, "")}\n`);
  ensureFits(pieces[0].length);
  return pieces;
}

function npyFile(value: Value): Uint8Array[] {
  if (isTensor(value)) return writeNpy(value);
  throw new DataError("an npy file holds one tensor", [
    "help: `.safetensors` and `.npz` files hold records, tuples and arrays",
  ]);
}

const writers: Readonly<Record<string, ((value: Value) => Uint8Array[]) | undefined>> = {
  ".safetensors": (value) => writeSafetensors(flatten(value)),
  ".npz": (value) => writeNpz(flatten(value)),
  ".npy": npyFile,
  // Text is taken to be in the format already.
  ".json": (value) => (typeof value === "string" ? textFile(value) : jsonFile(value)),
  ".csv": (value) => (typeof value === "string" ? textFile(value) : writeTable(value, ",")),
  ".tsv": (value) => (typeof value === "string" ? textFile(value) : writeTable(value, "\t")),
};

function gzipped(pieces: readonly Uint8Array[]): Uint8Array[] {
  const [packed, step] = [[] as Uint8Array[], 2 ** 20];
  const gzip = new Gzip({ mtime: 0 }, (piece) => void packed.push(piece));
  for (const piece of pieces) for (let at = 0; at < piece.length; at += step) gzip.push(piece.subarray(at, at + step));
  gzip.push(new Uint8Array(), true);
  return packed;
}

function encode(path: string, value: Value): Uint8Array[] {
  const extension = /\.\w+$/.exec(path)?.[0].toLowerCase() ?? "";
  if (extension === ".gz") return gzipped(encode(path.slice(0, -extension.length), value));
  const writer = writers[extension];
  if (writer) return writer(value);
  if (typeof value === "string") return textFile(value);
  if (isTensor(value) && value.dtype === "u8" && value.shape.length === 1) return [bytesOf(value.data)];
  const help = `help: use one of ${Object.keys(writers).join(" ")}`;
  throw new DataError("its name does not end in a format that Quoin writes", [help]);
}

/** The file's extension gives the format. A relative path starts at `folder`, or without one at the working folder. */
export function saveValue(files: FileSystem, path: string, value: Value, folder?: string, place?: Place): void {
  naming(`save "${path}"`, place, () => files.writeFile(files.resolve(folder, path), encode(path, value)));
}
