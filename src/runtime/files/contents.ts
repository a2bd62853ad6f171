// The contents of a data file as a tree, whatever its format, for `load` to walk beside a layout.
import { type DType, isFloat } from "../../base/dtype.ts";
import { isObject } from "../../base/untyped.ts";
import { elementsFrom, pouredEntry } from "../../data/elements.ts";
import type { DataFile } from "../../data/open.ts";
import type { Entries, Entry } from "../../data/source.ts";
import { entryAt } from "../../data/stored.ts";

/** JSON and tables do not say what type their numbers have, so they give the wanted one if they can. */
export interface Wanted {
  readonly dtype: DType;
  readonly rank: number;
  readonly isIndex?: boolean;
}

export interface Contents {
  tensor(wanted: Wanted): Entry | undefined;
  text(): string | undefined;
  child(name: string): Contents;
  /** How many numbered children there are, if what lies here can have any. */
  length(): number | undefined;
  /** At the root, the full name of every value. */
  names(): string[];
}

export const joinNames = (prefix: string, name: string | number): string => (prefix ? `${prefix}.${name}` : `${name}`);

/** The field that stands for a name in a file: `bill_length` for `bill length`, and `_0` for `0`. */
export function fieldNameOf(name: string): string {
  if (/^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u.test(name)) return name;
  const words = name.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.join("_").replace(/^(?!\p{L})/u, "_");
}

/** The one of these names that a field stands for. `type_` stands for `type`, which no field can be called. */
export function nameOfField(field: string, names: Iterable<string>): string | undefined {
  const found = [...names].filter((name) => fieldNameOf(name) === field || `${name}_` === field);
  return found.length === 1 ? found[0] : undefined;
}

/** Dotted names, level by level. */
export interface NameTree {
  tensor?: Entry;
  text?: string;
  readonly children: Map<string, NameTree>;
}

/** Of tensors that share their memory, PyTorch's safetensors writes one, and names it in the metadata of the others. */
export function tiedTensor(entries: Entries, name: string, value: string): Entry | undefined {
  const entry = entries.get(value);
  return typeof entry === "object" && name.includes(".") ? entry : undefined;
}

export function nameTree(entries: Entries): NameTree {
  const root: NameTree = { children: new Map() };
  for (const [name, entry] of entries) {
    let node = root;
    for (const part of name.split(".")) {
      const child = node.children.get(part) ?? { children: new Map() };
      node.children.set(part, child);
      node = child;
    }
    if (typeof entry === "string") [node.text, node.tensor] = [entry, tiedTensor(entries, name, entry)];
    else node.tensor = entry;
  }
  return root;
}

function treeContents(node: NameTree | undefined): Contents {
  const children = node?.children ?? new Map<string, NameTree>();
  return {
    tensor: () => node?.tensor,
    text: () => node?.text,
    child: (name) =>
      treeContents(children.get(children.has(name) ? name : (nameOfField(name, children.keys()) ?? name))),
    // With a gap in the numbers, this count reaches a missing one, which is then reported.
    length: () => [...children.keys()].filter((part) => /^\d+$/.test(part)).length,
    names: () => [],
  };
}

function namedContents(entries: Entries): Contents {
  const isTensor = ([name, entry]: [string, Entry | string]) =>
    typeof entry !== "string" || tiedTensor(entries, name, entry);
  const names = [...entries].filter(isTensor).map(([name]) => name);
  // A lone tensor needs no name.
  const lone = names.length === 1 ? entries.get(names[0]) : undefined;
  return {
    ...treeContents({ ...nameTree(entries), tensor: typeof lone === "object" ? lone : undefined }),
    names: () => names,
  };
}

function jsonTensor(value: unknown, { dtype: wanted, rank }: Wanted): Entry | undefined {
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
  return pouredEntry(dtype, shape, (take) => take(elementsFrom(dtype, level.map(Number))));
}

const maxNameDepth = 8;

const jsonNames = (value: unknown, prefix: string, depth = 0): string[] =>
  isObject(value) && depth < maxNameDepth
    ? Object.entries(value).flatMap(([name, field]) => jsonNames(field, joinNames(prefix, name), depth + 1))
    : [prefix];

function jsonContents(value: unknown): Contents {
  const fields: Readonly<Record<string, unknown>> = typeof value === "object" && value !== null ? Object(value) : {};
  return {
    tensor: (wanted) => jsonTensor(value, wanted),
    text: () => (typeof value === "string" ? value : undefined),
    child(name) {
      const isOwn = Object.prototype.propertyIsEnumerable.call(fields, name);
      const key = isOwn ? name : nameOfField(name, Object.keys(fields));
      return jsonContents(key === undefined ? undefined : fields[key]);
    },
    length: () => (Array.isArray(value) ? value.length : undefined),
    names: () => jsonNames(value, ""),
  };
}

export function contentsOf(file: Exclude<DataFile, { kind: "table" }>): Contents {
  if (file.kind === "named") return namedContents(file.entries);
  if (file.kind === "json") return jsonContents(file.value);
  const entry =
    file.kind === "tensor" ? file.entry : entryAt(file.source, 0, { stored: "u8", shape: [file.source.length] });
  return namedContents(new Map([["", entry]]));
}
