// What the elementary functions must give, the operands to try, and the distance between two floats.

export type Float = "f32" | "f64";

const formats = { f32: { digits: 24, least: -149, most: 128 }, f64: { digits: 53, least: -1074, most: 1024 } };
const sampleCount = 3000;

/** The Taylor series in fixed point, with 200 bits after the point. */
function exactErf(x: number): number {
  if (Math.abs(x) < 1e-12 || Number.isNaN(x)) return x * 1.1283791670955126;
  if (Math.abs(x) > 6.5) return Math.sign(x);
  const fixed = BigInt(x * 2 ** 200);
  const square = (fixed * fixed) >> 200n;
  let sum = 0n;
  for (let n = 0n, term = fixed; term !== 0n; term = -((term * square) >> 200n) / ++n) sum += term / (2n * n + 1n);
  return Number((sum * 11283791670955125738961589031215n) / 10n ** 31n) / 2 ** 200;
}

/** JavaScript gives NaN for a base of ±1 where C gives 1. */
const power = (x: number, y: number) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);

const sigmoid = (x: number) => (x < 0 ? Math.exp(x) / (1 + Math.exp(x)) : 1 / (1 + Math.exp(-x)));

/** Each reference, and the error that is allowed. In `f64` the references are themselves off by up to an ulp or two. */
export const references = {
  exp: [Math.exp, { f32: 3, f64: 2 }],
  expm1: [Math.expm1, { f32: 2.5, f64: 2 }],
  log: [Math.log, { f32: 2, f64: 2 }],
  log1p: [Math.log1p, { f32: 2, f64: 2 }],
  sin: [Math.sin, { f32: 1.6, f64: 2 }],
  cos: [Math.cos, { f32: 1.6, f64: 2 }],
  tan: [Math.tan, { f32: 3, f64: 4 }],
  tanh: [Math.tanh, { f32: 3, f64: 4 }],
  erf: [exactErf, { f32: 3, f64: 4 }],
  sigmoid: [sigmoid, { f32: 4, f64: 4 }],
  power: [power, { f32: 0.51, f64: 1 }],
  remainder: [(x: number, y: number) => x % y, { f32: 0, f64: 0 }],
} satisfies Record<string, [(x: number, y: number) => number, Record<Float, number>]>;

function generator(seed: number): () => number {
  let state = seed;
  const next = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return () => next() + next() * 2 ** -31;
}

function landmarks(float: Float): number[] {
  const { digits, least, most } = formats[float];
  const largest = (2 - 2 ** (1 - digits)) * 2 ** (most - 1);
  const edges = [2 ** least, 2 ** (least + digits - 1), largest, Math.log(largest), least * Math.LN2, 2 ** digits - 1];
  // The last is the `f64` that comes nearest to a multiple of π / 2.
  const angles = [Math.PI / 2, Math.PI, 2 ** 20, 1e22, 6381956970095103 * 2 ** 797];
  return [0, 0.5, 1, 2, 2.5, 3, 10, 1000, Infinity, Number.NaN, ...edges, ...angles].flatMap((x) => [x, -x]);
}

function samples(float: Float, seed: number): number[] {
  const { least, most } = formats[float];
  const random = generator(seed);
  const signed = () => 2 * random() - 1;
  const kinds = [
    signed,
    () => 7 * signed(),
    () => 1.1 * least * Math.LN2 * signed(),
    () => 1 + signed() * 2 ** (-30 * random()),
    () => signed() * 2 ** (30 * signed()),
    () => signed() * 2 ** (least + (most - least) * random()),
    () => Math.round(20 * signed()),
  ];
  return Array.from({ length: sampleCount }, () => kinds[Math.floor(random() * kinds.length)]());
}

export function operandsFor(float: Float, arity: number): number[][] {
  const marks = landmarks(float);
  if (arity === 1) return [[...marks, ...samples(float, 1)]];
  return [
    [...marks.flatMap((x) => marks.map(() => x)), ...samples(float, 1)],
    [...marks.flatMap(() => marks), ...samples(float, 2)],
  ];
}

export function ulpsApart(float: Float, actual: number, exact: number): number {
  const { digits, least } = formats[float];
  const rounded = float === "f32" ? Math.fround(exact) : exact;
  if (Object.is(actual, rounded)) return 0;
  if (exact === 0 || !Number.isFinite(rounded) || !Number.isFinite(actual)) return Infinity;
  return Math.abs(actual - exact) / 2 ** Math.max(least, Math.floor(Math.log2(Math.abs(exact))) + 1 - digits);
}
