// The contents of a data file as a tree, whatever its format, for `load` to walk beside a layout.
import { type DType, isFloat } from "../base/dtype.ts";
import { elementsFrom, entryAt } from "../data/elements.ts";
import type { DataFile } from "../data/open.ts";
import { type Entries, type Entry, isObject } from "../data/source.ts";

export interface Contents {
  /** JSON does not say what type its numbers have, so it reads them as the wanted one if it can. */
  tensor(wanted: DType, rank: number): Entry | undefined;
  text(): string | undefined;
  child(name: string): Contents;
  /** How many numbered children there are, if what lies here can have any. */
  length(): number | undefined;
  /** At the root, the full name of every value. */
  names(): string[];
}

export const joinNames = (prefix: string, name: string | number): string => (prefix ? `${prefix}.${name}` : `${name}`);

function namedContents(entries: Entries, prefix: string): Contents {
  const names = () => [...entries].flatMap(([name, entry]) => (typeof entry === "string" ? [] : [name]));
  const below = () => [...entries.keys()].filter((name) => name.startsWith(joinNames(prefix, "")));
  return {
    tensor() {
      // A lone tensor needs no name.
      const entry = entries.get(prefix === "" && names().length === 1 ? names()[0] : prefix);
      return typeof entry === "string" ? undefined : entry;
    },
    text() {
      const entry = entries.get(prefix);
      return typeof entry === "string" ? entry : undefined;
    },
    child: (name) => namedContents(entries, joinNames(prefix, name)),
    length() {
      const parts = below().map((name) => name.slice(joinNames(prefix, "").length).split(".")[0]);
      // With a gap in the numbers, this count reaches a missing one, which is then reported.
      return new Set(parts.filter((part) => /^\d+$/.test(part))).size;
    },
    names,
  };
}

function jsonTensor(value: unknown, wanted: DType, rank: number): Entry | undefined {
  const shape: number[] = [];
  let level = [value];
  while (level.length > 0 && level.every(Array.isArray)) {
    const { length } = level[0];
    if (level.some((row) => row.length !== length)) return undefined;
    shape.push(length);
    level = level.flat();
  }
  while (level.length === 0 && shape.length < rank) shape.push(0);
  const kind = typeof level[0];
  if (!level.every((element) => typeof element === kind && (kind === "number" || kind === "boolean"))) return undefined;
  const numeric = !isFloat(wanted) && level.every(Number.isSafeInteger) ? "i64" : "f64";
  const dtype = level.length === 0 ? wanted : kind === "boolean" ? "bool" : numeric;
  return { dtype, stored: dtype, shape, read: () => ({ dtype, shape, data: elementsFrom(dtype, level.map(Number)) }) };
}

const maxNameDepth = 8;

const jsonNames = (value: unknown, prefix: string, depth = 0): string[] =>
  isObject(value) && depth < maxNameDepth
    ? Object.entries(value).flatMap(([name, field]) => jsonNames(field, joinNames(prefix, name), depth + 1))
    : [prefix];

function jsonContents(value: unknown): Contents {
  const fields: Readonly<Record<string, unknown>> = typeof value === "object" && value !== null ? Object(value) : {};
  return {
    tensor: (wanted, rank) => jsonTensor(value, wanted, rank),
    text: () => (typeof value === "string" ? value : undefined),
    child: (name) => jsonContents(Object.prototype.propertyIsEnumerable.call(fields, name) ? fields[name] : undefined),
    length: () => (Array.isArray(value) ? value.length : undefined),
    names: () => jsonNames(value, ""),
  };
}

export function contentsOf(file: DataFile): Contents {
  if (file.kind === "named") return namedContents(file.entries, "");
  if (file.kind === "json") return jsonContents(file.value);
  const entry =
    file.kind === "tensor" ? file.entry : entryAt(file.source, 0, { stored: "u8", shape: [file.source.length] });
  return namedContents(new Map([["", entry]]), "");
}
