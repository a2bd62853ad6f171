// IDX, the format of MNIST: two zero bytes, the element type, the rank, the sizes, then the elements, all big-endian.

import { viewOf } from "../base/bytes.ts";
import { elementCount, showSizes } from "../base/dtype.ts";
import { notA } from "./impostors.ts";
import { type ByteSource, DataError, type Entry, ensureLength, head } from "./source.ts";
import { entryAt, type StoredType, storedBytes } from "./stored.ts";

const types: Readonly<Record<number, StoredType | undefined>> = {
  8: "u8",
  9: "i8",
  11: "i16",
  12: "i32",
  13: "f32",
  14: "f64",
};

function startOf(source: ByteSource): { stored: StoredType; rank: number } | undefined {
  const [first, second, code, rank] = head(source, 4);
  const stored = types[code];
  return first === 0 && second === 0 && stored && rank !== undefined ? { stored, rank } : undefined;
}

export const startsAsIdx = (source: ByteSource): boolean => startOf(source) !== undefined;

export function readIdx(source: ByteSource): Entry {
  const start = startOf(source);
  if (!start) throw notA("an IDX file", source);
  const { stored, rank } = start;
  const offset = 4 + 4 * rank;
  ensureLength(source, offset, "its header");
  const sizes = viewOf(source.read(4, 4 * rank));
  const shape = Array.from({ length: rank }, (_, axis) => sizes.getUint32(4 * axis));
  const surplus = source.length - offset - elementCount(shape) * storedBytes(stored);
  if (surplus > 0)
    throw new DataError(`it has ${surplus} bytes more than its tensor, ${stored}${showSizes(shape)}, needs`);
  return entryAt(source, offset, { stored, shape, isBigEndian: true });
}
