// The Wasm instructions that Quoin emits, under the specification's names. A prefix byte stands above the low 16 bits.
import type { Operator, Scalar, Type } from "../../../codegen/loop/ir.ts";

const misc = (code: number) => 0xfc0000 + code;
const simd = (code: number) => 0xfd0000 + code;

export const valueTypes = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
export type ValueType = keyof typeof valueTypes;
export type NumberType = Exclude<ValueType, "v128">;

export const numberTypeOf = (scalar: Scalar): NumberType =>
  scalar === "bool" || scalar === "size" || scalar === "pointer" ? "i32" : scalar;

export const valueTypeOf = ({ scalar, lanes }: Type): ValueType => (lanes > 1 ? "v128" : numberTypeOf(scalar));

/** What a vector's lanes are to Wasm. A mask fills its register; two `i32` or `f32` lie in the low half of theirs. */
export const laneTypeOf = ({ scalar, lanes }: Type): NumberType =>
  scalar === "bool" && lanes === 2 ? "i64" : numberTypeOf(scalar);

export const byteWidths: Record<NumberType, 4 | 8> = { i32: 4, i64: 8, f32: 4, f64: 8 };

export const emptyBlockType = 0x40;

export const op = {
  unreachable: 0x00,
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  else: 0x05,
  end: 0x0b,
  br: 0x0c,
  br_if: 0x0d,
  br_table: 0x0e,
  return: 0x0f,
  call: 0x10,
  drop: 0x1a,
  select: 0x1b,
  "local.get": 0x20,
  "local.set": 0x21,
  "global.get": 0x23,
  "i64.extend_i32_u": 0xad,
  "memory.copy": misc(10),
  "v128.load": simd(0x00),
  "v128.store": simd(0x0b),
  "v128.const": simd(0x0c),
  "i8x16.shuffle": simd(0x0d),
  "v128.andnot": simd(0x4f),
  "v128.bitselect": simd(0x52),
  "v128.any_true": simd(0x53),
  "i16x8.extend_low_i8x16_u": simd(0x89),
  "i32x4.extend_low_i16x8_s": simd(0xa7),
  "i32x4.extend_low_i16x8_u": simd(0xa9),
  "i64x2.extend_low_i32x4_s": simd(0xc7),
} as const;

type ByType<Entry = number> = Readonly<Record<NumberType, Entry>>;
type Sparse<Key extends string, Entry> = Readonly<Partial<Record<Key, Entry>>>;
type SomeTypes = Sparse<NumberType, number>;

export const constants: ByType = { i32: 0x41, i64: 0x42, f32: 0x43, f64: 0x44 };
export const loads = { i32: 0x28, i64: 0x29, f32: 0x2a, f64: 0x2b, u8: 0x2d, i16: 0x2e, u16: 0x2f } as const;
export const stores = { i32: 0x36, i64: 0x37, f32: 0x38, f64: 0x39, u8: 0x3a, i16: 0x3b, u16: 0x3b } as const;
export const splats: ByType = { i32: simd(0x11), i64: simd(0x12), f32: simd(0x13), f64: simd(0x14) };
export const extractLane: ByType = { i32: simd(0x1b), i64: simd(0x1d), f32: simd(0x1f), f64: simd(0x21) };
export const replaceLane: ByType = { i32: simd(0x1c), i64: simd(0x1e), f32: simd(0x20), f64: simd(0x22) };

/** These three are by the number of bytes that move. */
export const loadSplat: Readonly<Record<number, number>> = { 2: simd(0x08), 4: simd(0x09), 8: simd(0x0a) };
export const loadLow: Readonly<Record<number, number>> = {
  2: loadSplat[2],
  4: simd(0x5c),
  8: simd(0x5d),
  16: op["v128.load"],
};
export const storeLane: Readonly<Record<number, number>> = {
  1: simd(0x58),
  2: simd(0x59),
  4: simd(0x5a),
  8: simd(0x5b),
};

/** The operators that are one instruction on scalars. */
export const scalarOperators: Sparse<Operator, SomeTypes> = {
  add: { i32: 0x6a, i64: 0x7c, f32: 0x92, f64: 0xa0 },
  subtract: { i32: 0x6b, i64: 0x7d, f32: 0x93, f64: 0xa1 },
  multiply: { i32: 0x6c, i64: 0x7e, f32: 0x94, f64: 0xa2 },
  divide: { i32: 0x6d, i64: 0x7f, f32: 0x95, f64: 0xa3 },
  remainder: { i32: 0x6f, i64: 0x81 },
  negate: { f32: 0x8c, f64: 0x9a },
  abs: { f32: 0x8b, f64: 0x99 },
  sqrt: { f32: 0x91, f64: 0x9f },
  floor: { f32: 0x8e, f64: 0x9c },
  ceil: { f32: 0x8d, f64: 0x9b },
  round: { f32: 0x90, f64: 0x9e },
  and: { i32: 0x71, i64: 0x83 },
  or: { i32: 0x72, i64: 0x84 },
  xor: { i32: 0x73, i64: 0x85 },
  shiftLeft: { i32: 0x74, i64: 0x86 },
  shiftRight: { i32: 0x75, i64: 0x87 },
  shiftRightUnsigned: { i32: 0x76, i64: 0x88 },
  equal: { i32: 0x46, i64: 0x51, f32: 0x5b, f64: 0x61 },
  notEqual: { i32: 0x47, i64: 0x52, f32: 0x5c, f64: 0x62 },
  less: { i32: 0x48, i64: 0x53, f32: 0x5d, f64: 0x63 },
  lessEqual: { i32: 0x4c, i64: 0x57, f32: 0x5f, f64: 0x65 },
  reinterpret: { i32: 0xbe, i64: 0xbf, f32: 0xbc, f64: 0xbd },
};

/** The operators that are one instruction on vectors. The float `min` and `max` are `pmin` and `pmax`. */
export const vectorOperators: Sparse<Operator, SomeTypes> = {
  add: { i32: simd(0xae), i64: simd(0xce), f32: simd(0xe4), f64: simd(0xf0) },
  subtract: { i32: simd(0xb1), i64: simd(0xd1), f32: simd(0xe5), f64: simd(0xf1) },
  multiply: { i32: simd(0xb5), i64: simd(0xd5), f32: simd(0xe6), f64: simd(0xf2) },
  divide: { f32: simd(0xe7), f64: simd(0xf3) },
  negate: { i32: simd(0xa1), i64: simd(0xc1), f32: simd(0xe1), f64: simd(0xed) },
  min: { i32: simd(0xb6), f32: simd(0xea), f64: simd(0xf6) },
  max: { i32: simd(0xb8), f32: simd(0xeb), f64: simd(0xf7) },
  abs: { f32: simd(0xe0), f64: simd(0xec) },
  sqrt: { f32: simd(0xe3), f64: simd(0xef) },
  floor: { f32: simd(0x68), f64: simd(0x75) },
  ceil: { f32: simd(0x67), f64: simd(0x74) },
  round: { f32: simd(0x6a), f64: simd(0x94) },
  not: { i32: simd(0x4d), i64: simd(0x4d) },
  and: { i32: simd(0x4e), i64: simd(0x4e) },
  or: { i32: simd(0x50), i64: simd(0x50) },
  xor: { i32: simd(0x51), i64: simd(0x51) },
  shiftLeft: { i32: simd(0xab), i64: simd(0xcb) },
  shiftRight: { i32: simd(0xac), i64: simd(0xcc) },
  shiftRightUnsigned: { i32: simd(0xad), i64: simd(0xcd) },
  equal: { i32: simd(0x37), i64: simd(0xd6), f32: simd(0x41), f64: simd(0x47) },
  notEqual: { i32: simd(0x38), i64: simd(0xd7), f32: simd(0x42), f64: simd(0x48) },
  less: { i32: simd(0x39), i64: simd(0xd8), f32: simd(0x43), f64: simd(0x49) },
  lessEqual: { i32: simd(0x3d), i64: simd(0xda), f32: simd(0x45), f64: simd(0x4b) },
};

/** By the type that is converted, then by the result's. Floats saturate, so none traps. */
export const scalarConversions: ByType<SomeTypes> = {
  i32: { i64: 0xac, f32: 0xb2, f64: 0xb7 },
  i64: { i32: 0xa7, f32: 0xb4, f64: 0xb9 },
  f32: { i32: misc(0), i64: misc(4), f64: 0xbb },
  f64: { i32: misc(2), i64: misc(6), f32: 0xb6 },
};

export const vectorConversions: ByType<SomeTypes> = {
  i32: { i64: op["i64x2.extend_low_i32x4_s"], f32: simd(0xfa), f64: simd(0xfe) },
  i64: {},
  f32: { i32: simd(0xf8), f64: simd(0x5f) },
  f64: { i32: simd(0xfc), f32: simd(0x5e) },
};
