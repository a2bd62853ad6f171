// The two 16-bit float formats, which JavaScript has no arrays for.

interface Format {
  readonly fractionBits: number;
  readonly bias: number;
}

const formats = { f16: { fractionBits: 10, bias: 15 }, bf16: { fractionBits: 7, bias: 127 } } satisfies Record<
  string,
  Format
>;

export type HalfType = keyof typeof formats;

const signBit = 0x8000;

export function decodeHalf(dtype: HalfType, bits: number): number {
  const { fractionBits, bias } = formats[dtype];
  const sign = bits & signBit ? -1 : 1;
  const exponent = (bits & ~signBit) >> fractionBits;
  const fraction = (bits % (1 << fractionBits)) / (1 << fractionBits);
  if (exponent === 2 * bias + 1) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - bias) : fraction * 2 ** (1 - bias));
}

const double = new DataView(new ArrayBuffer(8));

/** Rounds to the nearest value, and to the even one at a tie. */
export function encodeHalf(dtype: HalfType, value: number): number {
  const { fractionBits, bias } = formats[dtype];
  const infinity = (2 * bias + 1) << fractionBits;
  if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1));
  double.setFloat64(0, value);
  const top = double.getUint16(0);
  const exponent = Math.max(((top & ~signBit) >> 4) - 1023, 1 - bias);
  if (exponent > bias) return (top & signBit) | infinity;
  const scaled = Math.abs(value) * 2 ** (fractionBits - exponent);
  const nearest = Math.round(scaled);
  const significand = nearest - scaled === 0.5 ? nearest - (nearest % 2) : nearest;
  // The significand's leading 1 lands in the exponent field, and so does a carry out of the rounding.
  return (top & signBit) | (((exponent + bias - 1) << fractionBits) + significand);
}
