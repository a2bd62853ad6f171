// Conversion among Quoin's element types, of whole tensors and of those that arrive in pieces.
import { arrayTypes, type DType, type Elements, elementCount, type HostTensor, isStoredOnly } from "../base/dtype.ts";
import { decodeHalf, encodeHalf, type HalfType } from "../base/half.ts";
import type { Entry, Pour } from "./source.ts";

/** Values must be in the type's range, and whole unless it is a float. */
export function elementsFrom(dtype: DType, values: ArrayLike<number | bigint>): Elements {
  return fill(new arrayTypes[dtype](values.length), dtype, values);
}

/** As `elementsFrom`, into an array of the same length. */
export function fill(data: Elements, dtype: DType, values: ArrayLike<number | bigint>): Elements {
  if (data instanceof BigInt64Array) for (let i = 0; i < data.length; i++) data[i] = BigInt(values[i]);
  else if (isStoredOnly(dtype)) for (let i = 0; i < data.length; i++) data[i] = encodeHalf(dtype, Number(values[i]));
  else for (let i = 0; i < data.length; i++) data[i] = Number(values[i]);
  return data;
}

const halfValues: Partial<Record<HalfType, Float32Array>> = {};

/** Below this many elements, the table of every value would cost more than it saves. */
const leastForTable = 2 ** 12;

function widen(dtype: HalfType, bits: Uint16Array, into: Float32Array | Float64Array): void {
  if (bits.length < leastForTable) {
    for (let i = 0; i < bits.length; i++) into[i] = decodeHalf(dtype, bits[i]);
    return;
  }
  halfValues[dtype] ??= Float32Array.from({ length: 2 ** 16 }, (_, half) => decodeHalf(dtype, half));
  const values = halfValues[dtype];
  for (let i = 0; i < bits.length; i++) into[i] = values[bits[i]];
}

/** The bits of the least and of the first too large `f32` whose half is a normal number, and the bits that go. */
const narrowing = {
  f16: { least: 0x38800000, limit: 0x47800000, rebias: 0x38000000, dropped: 13 },
  bf16: { least: 0, limit: 0x7f800000, rebias: 0, dropped: 16 },
} satisfies Record<HalfType, unknown>;

/** Rounds on the bits, to the nearest and at a tie to the even, and leaves the rare cases to `encodeHalf`. */
function narrow(dtype: HalfType, values: Float32Array, into: Uint16Array): void {
  const { least, limit, rebias, dropped } = narrowing[dtype];
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  for (let i = 0; i < bits.length; i++) {
    const magnitude = bits[i] & 0x7fffffff;
    const rounded = (magnitude - rebias + (1 << (dropped - 1)) - 1 + ((magnitude >> dropped) & 1)) >> dropped;
    const isUsual = magnitude >= least && magnitude < limit;
    into[i] = isUsual ? ((bits[i] >>> 16) & 0x8000) | rounded : encodeHalf(dtype, values[i]);
  }
}

/** The elements as the numbers that they stand for. */
export const valuesOf = (tensor: HostTensor): ArrayLike<number | bigint> =>
  (isStoredOnly(tensor.dtype) ? convert(tensor, "f32") : tensor).data;

function convertInto(from: DType, data: Elements, to: DType, into: Elements): Elements {
  const isWide = into instanceof Float32Array || into instanceof Float64Array;
  if (isStoredOnly(from) && data instanceof Uint16Array) {
    if (isWide) widen(from, data, into);
    else convertInto("f32", convertInto(from, data, "f32", new Float32Array(data.length)), to, into);
  } else if (isStoredOnly(to) && data instanceof Float32Array && into instanceof Uint16Array) narrow(to, data, into);
  else if (isStoredOnly(to) || data instanceof BigInt64Array || into instanceof BigInt64Array) fill(into, to, data);
  else into.set(data);
  return into;
}

export function convert(tensor: HostTensor, dtype: DType): HostTensor {
  if (tensor.dtype === dtype) return tensor;
  const { shape, data } = tensor;
  return { dtype, shape, data: convertInto(tensor.dtype, data, dtype, new arrayTypes[dtype](data.length)) };
}

export function converting(pour: Pour, from: DType, to: DType): Pour {
  if (from === to) return pour;
  return (take) => {
    let room: Elements = new arrayTypes[to](0);
    pour((piece) => {
      if (room.length < piece.length) room = new arrayTypes[to](piece.length);
      take(convertInto(from, piece, to, room.subarray(0, piece.length)));
    });
  };
}

export function collect(dtype: DType, shape: readonly number[], pour: Pour): HostTensor {
  const data = new arrayTypes[dtype](shape.includes(0) ? 0 : elementCount(shape));
  const target: { set(from: ArrayLike<unknown>, at: number): void } = data;
  let filled = 0;
  pour((piece) => {
    target.set(piece, filled);
    filled += piece.length;
  });
  return { dtype, shape, data };
}

export const pouredEntry = (dtype: DType, shape: readonly number[], pour: Pour): Entry => ({
  dtype,
  stored: dtype,
  shape,
  pour,
  read: () => collect(dtype, shape, pour),
});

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
