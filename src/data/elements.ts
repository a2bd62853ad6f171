// Elements as files store them, and their conversion to and among Quoin's element types.
import { arrayTypes, type DType, type Elements, elementCount, type HostTensor, isStoredOnly } from "../base/dtype.ts";
import { decodeHalf, encodeHalf } from "../base/half.ts";
import { type ByteSource, DataError, type Entry, ensureLength, showSizes } from "./source.ts";

const storedArrays = { ...arrayTypes, i8: Int8Array, u16: Uint16Array, u32: Uint32Array, u64: BigUint64Array };

export type StoredType = keyof typeof storedArrays;

export const isStoredType = (name: string): name is StoredType => Object.hasOwn(storedArrays, name);

export const storedBytes = (stored: StoredType): number => storedArrays[stored].BYTES_PER_ELEMENT;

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

/** Values must be in the type's range, and whole unless it is a float. */
export function elementsFrom(dtype: DType, values: ArrayLike<number | bigint>): Elements {
  const data = new arrayTypes[dtype](values.length);
  if (data instanceof BigInt64Array) for (let i = 0; i < data.length; i++) data[i] = BigInt(values[i]);
  else if (isStoredOnly(dtype)) for (let i = 0; i < data.length; i++) data[i] = encodeHalf(dtype, Number(values[i]));
  else for (let i = 0; i < data.length; i++) data[i] = Number(values[i]);
  return data;
}

/** The elements as the numbers that they stand for. */
export function valuesOf({ dtype, data }: HostTensor): ArrayLike<number | bigint> {
  if (!isStoredOnly(dtype)) return data;
  const values = new Float32Array(data.length);
  for (let i = 0; i < data.length; i++) values[i] = decodeHalf(dtype, Number(data[i]));
  return values;
}

export const convert = (tensor: HostTensor, dtype: DType): HostTensor =>
  tensor.dtype === dtype ? tensor : { dtype, shape: tensor.shape, data: elementsFrom(dtype, valuesOf(tensor)) };

/** The fewest digits that give this finite value back, once rounded to its type. */
export function shortestDigits(value: number, dtype: DType): string {
  if (dtype === "f64") return `${value}`;
  const round = isStoredOnly(dtype) ? (near: number) => decodeHalf(dtype, encodeHalf(dtype, near)) : Math.fround;
  // Any six digits survive a normal f32, so fewer would show only as trailing zeros, which `Number` drops.
  for (let digits = dtype === "f32" && Math.abs(value) > 1e-37 ? 6 : 1; ; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (round(candidate) === value) return `${candidate}`;
  }
}

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
}

function toRowMajor(bytes: Uint8Array, shape: readonly number[], width: number): Uint8Array {
  const result = new Uint8Array(bytes.length);
  const strides = shape.map((_, axis) => elementCount(shape.slice(0, axis)) * width);
  const index = shape.map(() => 0);
  for (let to = 0, from = 0; to < result.length; to += width) {
    for (let byte = 0; byte < width; byte++) result[to + byte] = bytes[from + byte];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

function decode(raw: Uint8Array, { stored, shape, isBigEndian, isColumnMajor }: Encoding): HostTensor {
  const [dtype, width] = [holderOf(stored), storedBytes(stored)];
  if (isBigEndian && width > 1) swapBytes(raw, width);
  const bytes = isColumnMajor ? toRowMajor(raw, shape, width) : raw;
  // A source gives fresh arrays, so the buffer is never a shared one.
  const buffer = bytes.buffer as ArrayBuffer;
  if (dtype === "bool") return { dtype, shape, data: bytes.map((byte) => (byte ? 1 : 0)) };
  if (dtype === stored) return { dtype, shape, data: new arrayTypes[dtype](buffer) };
  const values = new storedArrays[stored](buffer);
  const tooLarge = values instanceof BigUint64Array && values.find((value) => value >= 2n ** 63n);
  if (tooLarge) throw new DataError(`it holds ${tooLarge}, which is too large for i64`);
  return { dtype, shape, data: elementsFrom(dtype, values) };
}

/** The tensor whose elements start at `offset`. `name` is how an error speaks of it. */
export function entryAt(source: ByteSource, offset: number, encoding: Encoding, name = "its tensor"): Entry {
  const { stored, shape } = encoding;
  const length = shape.includes(0) ? 0 : elementCount(shape) * storedBytes(stored);
  ensureLength(source, offset + length, `${name}, ${stored}${showSizes(shape)},`);
  return { dtype: holderOf(stored), stored, shape, read: () => decode(source.read(offset, length), encoding) };
}

/** A tensor that is an error only if a program asks for it. */
export const unreadableEntry = (stored: string, shape: readonly number[]): Entry => ({
  dtype: undefined,
  stored,
  shape,
  read: () => {
    throw new DataError(`it holds elements of type ${stored}, which Quoin does not have`);
  },
});
