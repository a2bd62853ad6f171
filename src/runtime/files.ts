// Loading with no type to go by, and saving. Also where a file's fault gets the file's name.
import type { HostTensor } from "../base/dtype.ts";
import type { Place } from "../base/source.ts";
import { writeNpy } from "../data/npy.ts";
import { type FileSystem, openData } from "../data/open.ts";
import { writeSafetensors } from "../data/safetensors.ts";
import { bytesOf, DataError, type Entries, isObject } from "../data/source.ts";
import { contentsOf, joinNames } from "./contents.ts";
import { RuntimeError } from "./error.ts";
import { isTensor, type Value } from "./value.ts";

/** Runs `action`, and turns its complaint into an error that starts "cannot `what`". */
export function naming<T>(what: string, place: Place | undefined, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof DataError) throw new RuntimeError(`cannot ${what}: ${error.message}`, place, error);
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

const nestEntries = (entries: Entries): Value =>
  nest([...entries].flatMap(([name, entry]) => (typeof entry === "string" ? [] : [[name.split("."), entry.read()]])));

function fromJson(value: unknown): Value {
  const contents = contentsOf({ kind: "json", value });
  const leaf = contents.text() ?? contents.tensor("f64", 0)?.read();
  if (leaf !== undefined) return leaf;
  if (Array.isArray(value)) return value.map(fromJson);
  if (!isObject(value)) throw new DataError("it has a `null` in a place that cannot be left out");
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name, fromJson(field)]));
}

/** The whole file. Dotted names become nested objects and arrays. */
export const loadUntyped = (files: FileSystem, path: string): Value =>
  naming(`load "${path}"`, undefined, () => {
    const file = openData(files, files.resolve(undefined, path), true);
    if (file.kind === "named") return nestEntries(file.entries);
    if (file.kind === "json") return fromJson(file.value);
    if (file.kind === "tensor") return file.entry.read();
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

function encode(path: string, value: Value): Uint8Array[] {
  const extension = /\.\w+$/.exec(path)?.[0].toLowerCase() ?? "";
  if (extension === ".safetensors") return writeSafetensors(flatten(value));
  if (extension === ".npy") {
    if (isTensor(value)) return writeNpy(value);
    throw new DataError("an npy file holds one tensor", [
      "help: a `.safetensors` file holds records, tuples and arrays",
    ]);
  }
  if (extension !== ".gz" && extension !== ".npz") {
    if (typeof value === "string") return [new TextEncoder().encode(value)];
    if (isTensor(value) && value.dtype === "u8" && value.shape.length === 1) return [bytesOf(value.data)];
  }
  throw new DataError("its name does not end in a format that Quoin writes", ["help: use `.safetensors` or `.npy`"]);
}

/** The file's extension gives the format. A relative path starts at `folder`, or without one at the working folder. */
export function saveValue(files: FileSystem, path: string, value: Value, folder?: string, place?: Place): void {
  naming(`save "${path}"`, place, () => files.writeFile(files.resolve(folder, path), encode(path, value)));
}
