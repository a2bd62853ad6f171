// The functions that `map` applies to each element. Operands share one element type unless a row says otherwise.

/** `any` is every type that arithmetic is done in; `number` leaves out `bool`; `bits` is `bool` and the integers. */
export type Domain = "any" | "number" | "float" | "bits" | "i32";

export interface ElementwiseSignature {
  readonly arity: number;
  readonly domain: Domain;
  /** The result is `bool`, rather than of the operands' type. */
  readonly compares?: true;
}

const floatFunction = { arity: 1, domain: "float" } as const;
const comparison = { arity: 2, domain: "any", compares: true } as const;

export const elementwise = {
  /** Integers wrap. */
  add: { arity: 2, domain: "number" },
  subtract: { arity: 2, domain: "number" },
  multiply: { arity: 2, domain: "number" },
  /** Integers truncate, and a zero divisor gives 0: an `assert` before it reports that, so no kernel can fail. */
  divide: { arity: 2, domain: "number" },
  /** Has the sign of the dividend, for floats too. An integer divisor of zero gives 0. */
  remainder: { arity: 2, domain: "number" },
  /** For integers, a negative exponent gives the truncated reciprocal, and 0 for a base of 0. */
  power: { arity: 2, domain: "number" },
  /** NaN wins in both. */
  minimum: { arity: 2, domain: "any" },
  maximum: { arity: 2, domain: "any" },
  negate: { arity: 1, domain: "number" },
  abs: { arity: 1, domain: "number" },
  sqrt: floatFunction,
  rsqrt: floatFunction,
  exp: floatFunction,
  expm1: floatFunction,
  log: floatFunction,
  log1p: floatFunction,
  sin: floatFunction,
  cos: floatFunction,
  tan: floatFunction,
  tanh: floatFunction,
  erf: floatFunction,
  sigmoid: floatFunction,
  floor: floatFunction,
  ceil: floatFunction,
  /** Halves go to the even neighbour. */
  round: floatFunction,
  equal: comparison,
  notEqual: comparison,
  less: comparison,
  lessEqual: comparison,
  and: { arity: 2, domain: "bits" },
  or: { arity: 2, domain: "bits" },
  xor: { arity: 2, domain: "bits" },
  not: { arity: 1, domain: "bits" },
  /** The first operand is `bool`. */
  select: { arity: 3, domain: "any" },
  /** Threefry-2x32 with 20 rounds, of `(key0, key1, counter0, counter1)`: the xor of its two words. */
  randomBits: { arity: 4, domain: "i32" },
} as const satisfies Record<string, ElementwiseSignature>;

export type Elementwise = keyof typeof elementwise;

export const isElementwise = (name: string): name is Elementwise => Object.hasOwn(elementwise, name);
