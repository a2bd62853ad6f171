// Elements as files store them: other widths, the other byte order, and columns first.
import { arrayTypes, type DType, type Elements, elementCount, showSizes } from "../base/dtype.ts";
import { fill, pouredEntry } from "./elements.ts";
import { type ByteSource, DataError, type Entry, ensureLength, ensureRank } from "./source.ts";

const storedArrays = { ...arrayTypes, i8: Int8Array, u16: Uint16Array, u32: Uint32Array, u64: BigUint64Array };

export type StoredType = keyof typeof storedArrays;

export const isStoredType = (name: string): name is StoredType => Object.hasOwn(storedArrays, name);

export const storedBytes = (stored: StoredType): number => storedArrays[stored].BYTES_PER_ELEMENT;

export const storedLength = (stored: StoredType, shape: readonly number[]): number =>
  shape.includes(0) ? 0 : elementCount(shape) * storedBytes(stored);

function holderOf(stored: StoredType): DType {
  if (stored === "i8") return "i16";
  if (stored === "u16") return "i32";
  return stored === "u32" || stored === "u64" ? "i64" : stored;
}

export interface Encoding {
  readonly stored: StoredType;
  readonly shape: readonly number[];
  readonly isBigEndian?: boolean;
  /** The first axis varies fastest, as in Fortran. */
  readonly isColumnMajor?: boolean;
}

/** Small enough to stay in the processor's cache on its way from the file to its place. */
const pieceBytes = 2 ** 19;

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
}

/** Gives the next elements in row-major order at each call. The tensor is held whole, since a row lies all over it. */
function rowMajorReader(bytes: Uint8Array, shape: readonly number[], width: number): (room: Uint8Array) => Uint8Array {
  const strides = shape.map((_, axis) => elementCount(shape.slice(0, axis)) * width);
  const index = shape.map(() => 0);
  let from = 0;
  return (room) => {
    for (let to = 0; to < room.length; to += width) {
      for (let byte = 0; byte < width; byte++) room[to + byte] = bytes[from + byte];
      for (let axis = shape.length - 1; axis >= 0; axis--) {
        from += strides[axis];
        if (++index[axis] < shape[axis]) break;
        from -= strides[axis] * shape[axis];
        index[axis] = 0;
      }
    }
    return room;
  };
}

function decode(bytes: Uint8Array, { stored, isBigEndian }: Encoding): Elements {
  const [dtype, width] = [holderOf(stored), storedBytes(stored)];
  if (isBigEndian && width > 1) swapBytes(bytes, width);
  if (dtype === "bool") for (let i = 0; i < bytes.length; i++) bytes[i] = bytes[i] ? 1 : 0;
  // The bytes are a fresh array or the start of our own, so the buffer is never a shared one.
  const [buffer, length] = [bytes.buffer as ArrayBuffer, bytes.length / width];
  if (dtype === stored) return new arrayTypes[dtype](buffer, 0, length);
  const values = new storedArrays[stored](buffer, 0, length);
  const tooLarge = values instanceof BigUint64Array && values.find((value) => value >= 2n ** 63n);
  if (tooLarge) throw new DataError(`it holds ${tooLarge}, which is too large for i64`);
  return fill(new arrayTypes[dtype](length), dtype, values);
}

/** The tensor whose elements start at `offset`. `name` is how an error speaks of it. */
export function entryAt(source: ByteSource, offset: number, encoding: Encoding, name = "its tensor"): Entry {
  const { stored, shape, isColumnMajor } = encoding;
  ensureRank(shape.length, name);
  const width = storedBytes(stored);
  const length = storedLength(stored, shape);
  ensureLength(source, offset + length, `${name}, ${stored}${showSizes(shape)},`);
  const entry = pouredEntry(holderOf(stored), shape, (take) => {
    const reorder = isColumnMajor && shape.length > 1 && rowMajorReader(source.read(offset, length), shape, width);
    const room = new Uint8Array(Math.min(length, pieceBytes));
    for (let done = 0; done < length; done += pieceBytes) {
      const part = room.subarray(0, length - done);
      take(decode(reorder ? reorder(part) : source.read(offset + done, part.length, part), encoding));
    }
  });
  return { ...entry, stored };
}

/** A tensor that is an error only if a program asks for it. */
export function unreadableEntry(stored: string, shape: readonly number[]): Entry {
  const refuse = () => {
    throw new DataError(`it holds elements of type ${stored}, which Quoin does not have`);
  };
  return { dtype: undefined, stored, shape, pour: refuse, read: refuse };
}
