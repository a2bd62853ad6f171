// The IR's elementwise functions and conversions, in the loop IR, for any number of lanes.
// `bool` is a mask, `u8` and `i16` are `i32` kept in range, and `f16` and `bf16` are their bits in an `i32`.
import { computeTypeOf, type DType, integerRanges, isFloat, isStoredOnly } from "../../base/dtype.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Reduction } from "../../ir/ops.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Scalar, Stored } from "../loop/ir.ts";
import { bitsOf, formatOf } from "../math/float.ts";
import { mathFunctions, narrow, widen } from "../math/index.ts";

export const storedAs: Record<DType, Stored> = {
  bool: "u8",
  u8: "u8",
  i16: "i16",
  i32: "i32",
  i64: "i64",
  f16: "u16",
  bf16: "u16",
  f32: "f32",
  f64: "f64",
};

export const scalarOf = (dtype: DType): Scalar => (dtype === "bool" ? "bool" : e.loadedAs(storedAs[dtype]));

export const fromMemory = (dtype: DType, loaded: Expression): Expression =>
  dtype === "bool" ? e.notEqual(loaded, 0) : loaded;

export const toMemory = (dtype: DType, value: Expression): Expression =>
  dtype === "bool" ? e.convert(value, "i32") : value;

function wrap(dtype: DType, x: Expression): Expression {
  if (dtype === "u8") return e.and(x, 255);
  return dtype === "i16" ? e.shiftRight(e.shiftLeft(x, 16), 16) : x;
}

/** The operands are locals or constants, all with the same lanes. */
type Lowering = (code: Code, ...operands: Expression[]) => Expression;

const plain =
  (operator: (...operands: Expression[]) => Expression): Lowering =>
  (_, ...operands) =>
    operator(...operands);

/** Processors have no vector division of integers. */
const laneByLane =
  (lower: Lowering): Lowering =>
  (code, ...operands) =>
    e.build(
      Array.from({ length: operands[0].type.lanes }, (_, lane) => {
        const scalars = operands.map((x) =>
          x.kind === "constant" ? e.constant(e.typeOf(x.type.scalar), x.value) : e.lane(x, lane),
        );
        return code.let(lower(code, ...scalars.map((x) => code.let(x, "lane"))), "lane");
      }),
    );

const wouldTrap = (divisor: Expression): Expression => e.or(e.equal(divisor, 0), e.equal(divisor, -1));

const divideIntegers = laneByLane((code, a, b) => {
  const isSpecial = code.let(wouldTrap(b), "special");
  return e.select(isSpecial, e.multiply(a, b), e.divide(a, e.select(isSpecial, 1, b)));
});

const remainderOfIntegers = laneByLane((_, a, b) => e.remainder(a, e.select(wouldTrap(b), 1, b)));

const byKind =
  (floats: Lowering, integers: Lowering, masks = integers): Lowering =>
  (code, ...operands) => {
    const { type } = operands[0];
    return (e.isFloatType(type) ? floats : type.scalar === "bool" ? masks : integers)(code, ...operands);
  };

/** `min` and `max` already give a NaN on the right. */
const extreme = (pick: typeof e.min, masks: typeof e.and): Lowering =>
  byKind((_, a, b) => e.select(e.notEqual(a, a), a, pick(a, b)), plain(pick), plain(masks));

const compare =
  (operator: typeof e.less): Lowering =>
  (_, a, b) =>
    a.type.scalar === "bool" ? operator(e.convert(a, "i32"), e.convert(b, "i32")) : operator(a, b);

const lowerings: Record<Elementwise, Lowering> = {
  ...mathFunctions,
  add: plain(e.add),
  subtract: plain(e.subtract),
  multiply: plain(e.multiply),
  divide: byKind(plain(e.divide), divideIntegers),
  remainder: byKind(mathFunctions.remainder, remainderOfIntegers),
  minimum: extreme(e.min, e.and),
  maximum: extreme(e.max, e.or),
  negate: plain(e.negate),
  abs: byKind(plain(e.abs), (_, x) => e.max(x, e.negate(x))),
  sqrt: plain(e.sqrt),
  rsqrt: (_, x) => e.divide(1, e.sqrt(x)),
  floor: plain(e.floor),
  ceil: plain(e.ceil),
  round: plain(e.round),
  equal: compare(e.equal),
  notEqual: compare(e.notEqual),
  less: compare(e.less),
  lessEqual: compare(e.lessEqual),
  and: plain(e.and),
  or: plain(e.or),
  xor: plain(e.xor),
  not: plain(e.not),
  select: plain(e.select),
};

/** `dtype` is the result's. */
export function applyFunction(
  code: Code,
  name: Elementwise,
  dtype: DType,
  operands: readonly Expression[],
): Expression {
  const lanes = Math.max(...operands.map(({ type }) => type.lanes));
  const result = lowerings[name](code, ...operands.map((x) => code.let(e.splat(x, lanes), "x")));
  return ["select", "minimum", "maximum"].includes(name) ? result : wrap(dtype, result);
}

function saturate(x: Expression, to: keyof typeof integerRanges): Expression {
  const [least, greatest] = integerRanges[to];
  const type = e.typeOf(scalarOf(to), x.type.lanes);
  // Unlike the greatest value itself, its successor is a power of two, and so exact as a float.
  const isTooLarge = e.lessEqual(Number(greatest + 1n), x);
  const whole = e.select(isTooLarge, e.constant(type, greatest), e.convert(e.max(x, Number(least)), type.scalar));
  return e.select(e.notEqual(x, x), 0, whole);
}

export function convertElement(code: Code, value: Expression, from: DType, to: DType): Expression {
  if (from === to) return value;
  const x = code.let(isStoredOnly(from) ? widen(code, code.let(value), from) : value, "x");
  if (isStoredOnly(to)) return narrow(code, code.let(convertElement(code, x, computeTypeOf(from), "f32")), to);
  if (to === "bool") return e.notEqual(x, 0);
  if (to !== "f32" && to !== "f64" && isFloat(from)) return saturate(x, to);
  return wrap(to, e.convert(x, scalarOf(to)));
}

/** What a reduction of no elements gives. */
export function identityOf(reduction: Reduction, dtype: DType): Expression {
  const type = e.typeOf(scalarOf(dtype));
  if (reduction === "sum" || reduction === "product") return e.constant(type, reduction === "sum" ? 0 : 1);
  const computed = computeTypeOf(dtype);
  const range = computed === "f32" || computed === "f64" ? [-Infinity, Infinity] : integerRanges[computed];
  return e.constant(type, range[reduction === "max" ? 0 : 1]);
}

/** An integer of the same width that orders as a loaded element does, with NaN last and the two zeros equal. */
export function sortKey(code: Code, element: Expression): Expression {
  if (!e.isFloatType(element.type)) return element;
  const { integer, width } = formatOf(element);
  const bits = code.let(bitsOf(element), "bits");
  const greatest = e.constant(bits.type, integerRanges[integer][1]);
  const [sign, magnitude] = [code.let(e.shiftRight(bits, width - 1), "sign"), code.let(e.and(bits, greatest))];
  const isNumber = e.lessEqual(magnitude, bitsOf(e.constant(element.type, Infinity)));
  return e.select(isNumber, e.subtract(e.xor(magnitude, sign), sign), greatest);
}
