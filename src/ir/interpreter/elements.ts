// The meaning of `map` and `convert`, one element at a time.
import { type DType, type Elements, integerRanges, isFloat, isStoredOnly } from "../../base/dtype.ts";
import { decodeHalf, encodeHalf } from "../../base/half.ts";
import { present } from "../../base/invariant.ts";
import type { Elementwise } from "../elementwise.ts";

/** Floats are computed on as `number`s; `bool` and the integers as `bigint`s, whatever their width. */
export type Element = number | bigint;

/** A typed array, seen without its element type. */
export interface Cells {
  [offset: number]: Element;
}

export function readElement(dtype: DType, data: Elements, offset: number): Element {
  const stored = data[offset];
  if (isStoredOnly(dtype)) return decodeHalf(dtype, Number(stored));
  return isFloat(dtype) ? stored : BigInt(stored);
}

/** Rounds a float, and wraps an integer. */
export function writeElement(dtype: DType, data: Cells, offset: number, element: Element): void {
  if (isStoredOnly(dtype)) data[offset] = encodeHalf(dtype, Number(element));
  else if (dtype === "i64" || typeof element === "number") data[offset] = element;
  else data[offset] = Number(BigInt.asIntN(32, element));
}

export function convertElement(element: Element, to: DType): Element {
  if (to === "bool") return Number(element) === 0 ? 0n : 1n;
  if (to === "f32" || to === "f64" || isStoredOnly(to)) return Number(element);
  if (typeof element === "bigint") return element;
  const [least, greatest] = integerRanges[to];
  if (Number.isNaN(element)) return 0n;
  return element <= least ? least : element >= greatest ? greatest : BigInt(Math.trunc(element));
}

/** The series `2/√π · exp(-x²) · Σ 2ⁿ x²ⁿ⁺¹ / (2n+1)!!`, whose terms share one sign and so never cancel. */
function erf(x: number): number {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let [sum, term] = [x, x];
  for (let odd = 3; Math.abs(term) > Math.abs(sum) * 1e-17; odd += 2) {
    term *= (2 * x * x) / odd;
    sum += term;
  }
  return Math.max(-1, Math.min(1, (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum));
}

function roundToEven(x: number): number {
  const isHalfway = Math.abs(x % 1) === 0.5;
  return isHalfway ? 2 * Math.round(x / 2) : Math.round(x);
}

/** Unlike JavaScript, IEEE 754 takes `1 ** y` and `(-1) ** ±∞` to be 1. */
const floatPower = (x: number, y: number): number => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);

function integerPower(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) return base === 1n || base === -1n ? integerPower(base, -exponent) : 0n;
  if (exponent === 0n) return 1n;
  const root = integerPower(base, exponent / 2n);
  return BigInt.asIntN(64, root * root * (exponent % 2n === 0n ? 1n : base));
}

const rotations = [13, 15, 26, 6, 17, 29, 16, 24];

function threefry(...words: bigint[]): bigint {
  const [key0, key1, counter0, counter1] = words.map(Number);
  const keys = [key0, key1, key0 ^ key1 ^ 0x1bd11bda];
  let [first, second] = [(counter0 + key0) | 0, (counter1 + key1) | 0];
  for (let round = 0; round < 20; round++) {
    const distance = rotations[round % 8];
    first = (first + second) | 0;
    second = ((second << distance) | (second >>> (32 - distance))) ^ first;
    if (round % 4 !== 3) continue;
    const injection = (round + 1) / 4;
    first = (first + keys[injection % 3]) | 0;
    second = (second + keys[(injection + 1) % 3] + injection) | 0;
  }
  return BigInt(first ^ second);
}

interface Meaning {
  float?(...operands: number[]): Element;
  integer?(...operands: bigint[]): Element;
  /** Where it differs from `integer`. */
  bool?(...operands: bigint[]): Element;
}

const either = (meaning: (...operands: Element[]) => Element): Meaning => ({ float: meaning, integer: meaning });

const meanings: Record<Elementwise, Meaning> = {
  add: { float: (a, b) => a + b, integer: (a, b) => a + b },
  subtract: { float: (a, b) => a - b, integer: (a, b) => a - b },
  multiply: { float: (a, b) => a * b, integer: (a, b) => a * b },
  divide: { float: (a, b) => a / b, integer: (a, b) => (b === 0n ? 0n : a / b) },
  remainder: { float: (a, b) => a % b, integer: (a, b) => (b === 0n ? 0n : a % b) },
  power: { float: floatPower, integer: integerPower },
  minimum: { float: Math.min, integer: (a, b) => (a - b < 0n ? a : b) },
  maximum: { float: Math.max, integer: (a, b) => (a - b > 0n ? a : b) },
  negate: either((x) => -x),
  abs: { float: Math.abs, integer: (x) => (x < 0n ? -x : x) },
  sqrt: { float: Math.sqrt },
  rsqrt: { float: (x) => 1 / Math.sqrt(x) },
  exp: { float: Math.exp },
  expm1: { float: Math.expm1 },
  log: { float: Math.log },
  log1p: { float: Math.log1p },
  sin: { float: Math.sin },
  cos: { float: Math.cos },
  tan: { float: Math.tan },
  tanh: { float: Math.tanh },
  erf: { float: erf },
  sigmoid: { float: (x) => 1 / (1 + Math.exp(-x)) },
  floor: { float: Math.floor },
  ceil: { float: Math.ceil },
  round: { float: roundToEven },
  equal: either((a, b) => BigInt(a === b)),
  notEqual: either((a, b) => BigInt(a !== b)),
  less: either((a, b) => BigInt(a < b)),
  lessEqual: either((a, b) => BigInt(a <= b)),
  and: { integer: (a, b) => a & b },
  or: { integer: (a, b) => a | b },
  xor: { integer: (a, b) => a ^ b },
  not: { integer: (x) => ~x, bool: (x) => x ^ 1n },
  select: either((condition, a, b) => (condition ? a : b)),
  randomBits: { integer: threefry },
};

export type ElementFunction = (...operands: Element[]) => Element;

/** The function on elements of `dtype`, before its result is rounded or wrapped. */
export function elementFunction(name: Elementwise, dtype: DType): ElementFunction {
  const { float, integer, bool = integer } = meanings[name];
  // `readElement` gives numbers for exactly the types that pick `float`.
  return present(isFloat(dtype) ? float : dtype === "bool" ? bool : integer, `${name} of ${dtype}`) as ElementFunction;
}
