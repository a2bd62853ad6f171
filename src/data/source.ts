// What every file format reads from, what it yields, and how it refuses.
import type { Code } from "../base/diagnostic.ts";
import type { DType, HostTensor } from "../base/dtype.ts";

/** Bytes that can be read in pieces, so that a header costs little and a file may be larger than any one array. */
export interface ByteSource {
  readonly length: number;
  /** A fresh array, which the caller may keep and change. The range lies within `length`. */
  read(offset: number, length: number): Uint8Array;
}

/** A tensor whose header has been read, and whose elements have not. */
export interface Entry {
  /** What `read` gives. Absent if Quoin has no type that holds these elements. */
  readonly dtype: DType | undefined;
  /** The element type as it is stored. */
  readonly stored: string;
  readonly shape: readonly number[];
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
  // `slice` would not copy a Node `Buffer`.
  read: (offset, length) => new Uint8Array(bytes.subarray(offset, offset + length)),
});

export const head = (source: ByteSource, length: number): Uint8Array => source.read(0, Math.min(length, source.length));

/** One character for each byte. To a `TextDecoder`, "latin1" means Windows-1252. */
export const latin1 = (bytes: Uint8Array): string => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export const bytesOf = (array: ArrayBufferView): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

export const startsWith = (bytes: Uint8Array, magic: readonly number[]): boolean =>
  magic.every((byte, position) => bytes[position] === byte);

export const isSize = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

export const isObject = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const showSizes = (shape: readonly number[]): string => `[${shape.join(", ")}]`;

export function ensureLength(source: ByteSource, end: number, what: string): void {
  if (end <= source.length) return;
  throw new DataError(`it is truncated: ${what} needs ${end} bytes, and the file has ${source.length}`, [
    "help: if it was downloaded or copied, fetch it again",
  ]);
}

export function showNames(names: readonly string[], limit = 6): string {
  const shown = names.slice(0, limit).map((name) => `\`${name}\``);
  return shown.join(", ") + (names.length > limit ? ` and ${names.length - limit} more` : "");
}
