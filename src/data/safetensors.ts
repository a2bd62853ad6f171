// The safetensors format: the length of a JSON header, the header, then the elements. Text goes in its metadata.

import { bytePieces, viewOf } from "../base/bytes.ts";
import { type HostTensor, showSizes } from "../base/dtype.ts";
import { limits } from "../base/limits.ts";
import { isObject, isSize } from "../base/untyped.ts";
import { notA } from "./impostors.ts";
import {
  type ByteSource,
  DataError,
  type Entries,
  type Entry,
  ensureLength,
  ensureName,
  ensureRank,
  ensureWithin,
  head,
} from "./source.ts";
import { entryAt, isStoredType, storedBytes, storedLength, unreadableEntry } from "./stored.ts";

const metadataKey = "__metadata__";
/** Eight bytes that give more than this are no length. */
const longestHeader = 2 ** 32;
const openingBrace = 0x7b;

function headerLength(source: ByteSource): number | undefined {
  const start = head(source, 9);
  const length = start[8] === openingBrace ? Number(viewOf(start).getBigUint64(0, true)) : Infinity;
  return length <= longestHeader ? length : undefined;
}

export const startsAsSafetensors = (source: ByteSource): boolean => headerLength(source) !== undefined;

function entryOf(source: ByteSource, start: number, name: string, description: unknown): Entry {
  const { dtype, shape, data_offsets: offsets }: Record<string, unknown> = isObject(description) ? description : {};
  const areSizes = (list: unknown): list is number[] => Array.isArray(list) && list.every(isSize);
  if (typeof dtype !== "string" || !areSizes(shape) || !areSizes(offsets) || offsets.length !== 2) {
    throw new DataError(`its header is damaged at \`${name}\``);
  }
  ensureRank(shape.length, `\`${name}\``);
  const stored = dtype.toLowerCase();
  if (!isStoredType(stored)) return unreadableEntry(dtype, shape);
  const [given, needed] = [offsets[1] - offsets[0], storedLength(stored, shape)];
  if (given !== needed) {
    throw new DataError(
      `its header gives \`${name}\` ${given} bytes, but ${stored}${showSizes(shape)} takes ${needed}`,
    );
  }
  return entryAt(source, start + offsets[0], { stored, shape }, `\`${name}\``);
}

export function readSafetensors(source: ByteSource): Entries {
  const length = headerLength(source);
  if (length === undefined) throw notA("a safetensors file", source);
  ensureLength(source, 8 + length, "its header");
  ensureWithin(limits.directoryBytes, length, "its header");
  const text = new TextDecoder().decode(source.read(8, length));
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(text);
  } catch {
    throw new DataError("its safetensors header is not valid JSON");
  }
  const { [metadataKey]: metadata, ...tensors } = header;
  const entries = new Map<string, Entry | string>();
  for (const [name, value] of Object.entries(isObject(metadata) ? metadata : {})) {
    if (typeof value === "string") entries.set(name, value);
  }
  let unclaimed = source.length - 8 - length;
  for (const [name, value] of Object.entries(tensors)) {
    const entry = entryOf(source, 8 + length, name, value);
    if (isStoredType(entry.stored)) unclaimed -= storedLength(entry.stored, entry.shape);
    entries.set(name, entry);
  }
  // Otherwise a small file could give the same bytes many names, and fill the memory with copies.
  if (unclaimed < 0) throw new DataError("its header gives the same bytes to several tensors");
  for (const name of entries.keys()) ensureName(name);
  return entries;
}

/** The file, in pieces. */
export function writeSafetensors(values: ReadonlyMap<string, HostTensor | string>): Uint8Array[] {
  if (values.has(metadataKey)) throw new DataError(`the format keeps the name \`${metadataKey}\` for itself`);
  const texts = [...values].filter(([, value]) => typeof value === "string");
  const tensors = [...values].flatMap(([name, value]) => (typeof value === "string" ? [] : [{ name, ...value }]));
  // With the widest elements first, every tensor is aligned and there are no gaps, which the format forbids.
  tensors.sort((a, b) => storedBytes(b.dtype) - storedBytes(a.dtype));
  const fields: [string, unknown][] = texts.length > 0 ? [[metadataKey, Object.fromEntries(texts)]] : [];
  let offset = 0;
  for (const { name, dtype, shape, data } of tensors) {
    fields.push([name, { dtype: dtype.toUpperCase(), shape, data_offsets: [offset, offset + data.byteLength] }]);
    offset += data.byteLength;
  }
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  const header = new Uint8Array(8 + Math.ceil(json.length / 8) * 8).fill(" ".charCodeAt(0));
  viewOf(header).setBigUint64(0, BigInt(header.length - 8), true);
  header.set(json, 8);
  return [header, ...tensors.flatMap(({ data }) => bytePieces(data))];
}
