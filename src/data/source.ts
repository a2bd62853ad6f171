// What every file format reads from, what it yields, and how it refuses.

import type { Code } from "../base/diagnostic.ts";
import type { DType, Elements, HostTensor } from "../base/dtype.ts";
import { limits, showBytes } from "../base/limits.ts";
import { listNames } from "../base/spelling.ts";

/** Bytes that can be read in pieces, so that a header costs little and a file may be larger than any one array. */
export interface ByteSource {
  readonly length: number;
  /** A fresh array, or else `room`, which has that length, filled. The range lies within the source. */
  read(offset: number, length: number, room?: Uint8Array): Uint8Array;
}

/** Hands over a tensor's elements in order, a piece at a time. A piece lasts only until `take` returns. */
export type Pour = (take: (piece: Elements) => void) => void;

/** A tensor whose header has been read, and whose elements have not. */
export interface Entry {
  /** Of the pieces. Absent if Quoin has no type that holds these elements. */
  readonly dtype: DType | undefined;
  /** The element type as it is stored. */
  readonly stored: string;
  readonly shape: readonly number[];
  /** The file of a sharded checkpoint that holds it. */
  readonly shard?: string;
  /** Where an element lies, if there is a better way to say so than its position. */
  placeOf?(position: number): string;
  readonly pour: Pour;
  read(): HostTensor;
}

export type Entries = ReadonlyMap<string, Entry | string>;

/** A file is at fault. The message does not name it: whoever opened the file does that. */
export class DataError extends Error {
  constructor(
    message: string,
    readonly notes: readonly string[] = [],
    readonly code?: Code,
  ) {
    super(message);
  }
}

export const sourceOf = (bytes: Uint8Array): ByteSource => ({
  length: bytes.length,
  read(offset, length, room = new Uint8Array(length)) {
    room.set(bytes.subarray(offset, offset + length));
    return room;
  },
});

export const head = (source: ByteSource, length: number): Uint8Array => source.read(0, Math.min(length, source.length));

/** One character for each byte. To a `TextDecoder`, "latin1" means Windows-1252. */
export const latin1 = (bytes: Uint8Array): string => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

export const startsWith = (bytes: Uint8Array, magic: readonly number[]): boolean =>
  magic.every((byte, position) => bytes[position] === byte);

export const truncated = (how: string): DataError =>
  new DataError(`it is truncated: ${how}`, ["help: if it was downloaded or copied, fetch it again"]);

export function ensureLength(source: ByteSource, end: number, what: string): void {
  if (end > source.length) throw truncated(`${what} needs ${end} bytes, and the file has ${source.length}`);
}

/** `what` has `bytes` bytes, and `limit` is a whole number of mebibytes. */
export function ensureWithin(limit: number, bytes: number, what: string): void {
  if (bytes > limit) throw new DataError(`${what} is longer than ${showBytes(limit)}, which is the limit`, [], "E1002");
}

/** Of JSON, or of a dotted name. */
export function ensureShallow(depth: number, what: string): void {
  const most = limits.dataNesting;
  if (depth > most)
    throw new DataError(`${what} is nested more than ${most} levels deep, which is the limit`, [], "E1002");
}

export function ensureName(name: string): void {
  ensureShallow(name.split(".", limits.dataNesting + 1).length, `the name \`${name.slice(0, 40)}…\``);
}

export function ensureRank(rank: number, what: string): void {
  const most = limits.storedRank;
  if (rank > most) throw new DataError(`${what} has ${rank} axes, and the limit is ${most}`, [], "E1002");
}

/** Runs `action`, and says which part of a file its complaint is about. */
export function within<T>(part: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof DataError ? new DataError(`in ${part}: ${error.message}`, error.notes, error.code) : error;
  }
}

export function showNames(names: readonly string[], limit = 6): string {
  return listNames(names.slice(0, limit)) + (names.length > limit ? ` and ${names.length - limit} more` : "");
}
