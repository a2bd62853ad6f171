// Every operator of the loop IR, on every type that it takes, beside the arithmetic that it must equal.
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, Operator } from "../../src/codegen/loop/ir.ts";
import type { Arithmetic } from "../../src/codegen/target.ts";

export type Tested = "bool" | "i32" | "i64" | "f32" | "f64" | "size";

/** Floats are numbers. Integers and truths are bigints, and a result is wrapped or rounded to its type afterwards. */
export type Item = number | bigint;

export interface OperatorCase {
  readonly name: string;
  readonly operands: readonly Tested[];
  readonly result: Tested;
  readonly isScalarOnly?: boolean;
  /** For each operand, in place of the awkward values of its type. Every combination is tried. */
  readonly values?: readonly (readonly Item[])[];
  write(...operands: Expression[]): Expression;
  expected(...operands: Item[]): Item | boolean;
}

const awkwardFloats = [0, -0, 1, -1.5, 2.5, 0.5, -0.49999997, 3.75, 8388609, -1e30, 1e-40, Infinity, -Infinity, NaN];

export const awkward: Record<Tested, readonly Item[]> = {
  bool: [0n, 1n],
  i32: [0n, 1n, -1n, 7n, -13n, 256n, 65537n, 16777217n, 2n ** 31n - 1n, -(2n ** 31n)],
  i64: [0n, 1n, -1n, 7n, -13n, 2n ** 31n, 2n ** 32n + 5n, -(2n ** 40n), 2n ** 63n - 1n, -(2n ** 63n)],
  size: [0n, 1n, -1n, 7n, -13n, 256n, 30000n],
  f32: awkwardFloats.map(Math.fround),
  f64: [...awkwardFloats, 2 ** 52 + 1, 1e300],
};

const floats = ["f32", "f64"] as const;
const fixedIntegers = ["i32", "i64"] as const;
const integers = [...fixedIntegers, "size"] as const;
const numbers = [...floats, ...integers] as const;

const isFloat = (type: Tested): boolean => type === "f32" || type === "f64";
const bitsOf = (type: Tested): number => (type.endsWith("64") ? 64 : 32);

type Write = OperatorCase["write"];

const onFloats = (write: Write, expected: (...operands: number[]) => number): OperatorCase[] =>
  floats.map((type) => ({
    name: type,
    operands: Array(expected.length).fill(type),
    result: type,
    write,
    expected: (...operands) => expected(...operands.map(Number)),
  }));

const onIntegers = (
  write: Write,
  expected: (...operands: bigint[]) => bigint,
  types: readonly Tested[] = integers,
): OperatorCase[] =>
  types.map((type) => ({
    name: type,
    operands: Array(expected.length).fill(type),
    result: type,
    write,
    expected: (...operands) => expected(...operands.map(BigInt)),
  }));

const ordering = (write: Write, expected: (a: Item, b: Item) => Item | boolean, result?: "bool"): OperatorCase[] =>
  numbers.map((type) => ({ name: type, operands: [type, type], result: result ?? type, write, expected }));

const division = (write: Write, expected: (a: bigint, b: bigint) => bigint): OperatorCase[] =>
  onIntegers(write, expected).map((test) => ({
    ...test,
    isScalarOnly: true,
    values: [awkward[test.result], [1n, 2n, -3n, 7n, 1000n]],
  }));

const logic = (write: Write, expected: (...operands: bigint[]) => bigint) =>
  onIntegers(write, expected, [...integers, "bool"]);

const shift = (write: typeof e.shiftLeft, expected: (a: bigint, count: bigint, bits: number) => bigint) =>
  fixedIntegers.flatMap((type): OperatorCase[] => [
    {
      name: `${type} by a constant`,
      operands: [type],
      result: type,
      write: (a) => write(a, bitsOf(type) - 9),
      expected: (a) => expected(BigInt(a), BigInt(bitsOf(type) - 9), bitsOf(type)),
    },
    {
      name: `${type} by a variable`,
      operands: [type, "i32"],
      result: type,
      values: [awkward[type], [31n]],
      write: (a, count) => write(a, e.lane(count, 0)),
      expected: (a, count) => expected(BigInt(a), BigInt(count), bitsOf(type)),
    },
  ]);

const either = (condition: unknown, a: Item, b: Item): Item => (condition ? a : b);

function roundToEven(x: number): number {
  const nearest = Math.round(x);
  return Math.abs(x % 1) === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function conversion(from: Tested, to: Tested): OperatorCase {
  const truncates = isFloat(from) && !isFloat(to);
  const inRange = [0, -0, 0.75, -0.75, 2.5, -2.5, 2 ** 30, -(2 ** 31), ...(to === "i64" ? [2 ** 40, -(2 ** 62)] : [])];
  return {
    name: `${from} to ${to}`,
    operands: [from],
    result: to,
    // The width of a size differs between back ends.
    values: truncates ? [inRange] : to === "size" && from !== "bool" ? [awkward.size] : undefined,
    write: (a) => e.convert(a, to),
    expected: (a) => (isFloat(to) ? Number(a) : BigInt(truncates ? Math.trunc(Number(a)) : a)),
  };
}

/** `(1 + h)^2 - (1 + 2h)` is `h^2`, which a rounded product loses. */
const fusing = (target: Arithmetic): OperatorCase[] =>
  floats.map((type) => {
    const h = type === "f32" ? 2 ** -13 : 2 ** -28;
    return {
      name: `${type}, near cancellation`,
      operands: [type, type],
      result: type,
      values: [[1 + h], [-1 - 2 * h]],
      write: (a, c) => e.multiplyAdd(a, a, c),
      expected: () => (target.fusedMultiplyAdd ? h * h : 0),
    };
  });

const patterns = { i32: [0n, 0x3fc00000n, -0x40000000n], i64: [0n, 0x3ff8n << 48n, -(0x4000n << 48n)] };
const patternValues = [0, 1.5, -2];

/** The operators that work across lanes or on pointers are tried in loop-cases.ts. */
export const operatorCases = (
  target: Arithmetic,
): Record<Exclude<Operator, "splat" | "build" | "any" | "offset">, OperatorCase[]> => ({
  add: [...onFloats(e.add, (a, b) => a + b), ...onIntegers(e.add, (a, b) => a + b)],
  subtract: [...onFloats(e.subtract, (a, b) => a - b), ...onIntegers(e.subtract, (a, b) => a - b)],
  multiply: [...onFloats(e.multiply, (a, b) => a * b), ...onIntegers(e.multiply, (a, b) => a * b)],
  negate: [...onFloats(e.negate, (a) => -a), ...onIntegers(e.negate, (a) => -a)],
  divide: [...onFloats(e.divide, (a, b) => a / b), ...division(e.divide, (a, b) => a / b)],
  remainder: division(e.remainder, (a, b) => a % b),
  min: ordering(e.min, (a, b) => either(a < b, a, b)),
  max: ordering(e.max, (a, b) => either(a > b, a, b)),
  multiplyAdd: [
    ...onFloats(e.multiplyAdd, (a, b, c) => a * b + c).map((test) => ({
      ...test,
      values: Array(3).fill([2, -3.5, 8]),
    })),
    ...fusing(target),
    ...fusing({ ...target, fusedMultiplyAdd: false }).map((test) => ({
      ...test,
      name: `${test.result}, written as a product and a sum`,
      write: (a: Expression, c: Expression) => e.add(e.multiply(a, a), c),
    })),
  ],
  abs: onFloats(e.abs, Math.abs),
  sqrt: onFloats(e.sqrt, Math.sqrt),
  floor: onFloats(e.floor, Math.floor),
  ceil: onFloats(e.ceil, Math.ceil),
  round: onFloats(e.round, roundToEven),
  and: logic(e.and, (a, b) => a & b),
  or: logic(e.or, (a, b) => a | b),
  xor: logic(e.xor, (a, b) => a ^ b),
  not: logic(e.not, (a) => ~a),
  shiftLeft: shift(e.shiftLeft, (a, count) => a << count),
  shiftRight: shift(e.shiftRight, (a, count) => a >> count),
  shiftRightUnsigned: shift(e.shiftRightUnsigned, (a, count, bits) => BigInt.asUintN(bits, a) >> count),
  equal: ordering(e.equal, (a, b) => a === b, "bool"),
  notEqual: ordering(e.notEqual, (a, b) => a !== b, "bool"),
  less: ordering(e.less, (a, b) => a < b, "bool"),
  lessEqual: ordering(e.lessEqual, (a, b) => a <= b, "bool"),
  select: [...numbers, "bool" as const].map((type) => ({
    name: type,
    operands: ["bool", type, type],
    result: type,
    write: e.select,
    expected: either,
  })),
  convert: [...numbers, "bool" as const].flatMap((from) =>
    numbers.filter((to) => to !== from).map((to) => conversion(from, to)),
  ),
  reinterpret: fixedIntegers.flatMap((type): OperatorCase[] => {
    const float = type === "i32" ? "f32" : "f64";
    const bits = patterns[type];
    return [
      {
        name: `${type} as ${float}`,
        operands: [type],
        result: float,
        values: [bits],
        write: (a) => e.reinterpret(a, float),
        expected: (a) => patternValues[bits.indexOf(BigInt(a))],
      },
      {
        name: `${float} as ${type}`,
        operands: [float],
        result: type,
        values: [patternValues],
        write: (a) => e.reinterpret(a, type),
        expected: (a) => bits[patternValues.indexOf(Number(a))],
      },
    ];
  }),
});
