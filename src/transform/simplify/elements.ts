// Rewrite rules for elementwise work. None changes a float result, not even the sign of a zero, but for small powers.
import type { LeafType } from "../../abi/layout.ts";
import { type DType, isStoredOnly } from "../../base/dtype.ts";
import * as dims from "../../dims/dim.ts";
import { asConstant, type Dim, DimOverflow, type Shape, sameShape } from "../../dims/dim.ts";
import { commonShape, isUnit } from "../../ir/builder.ts";
import { type Elementwise, type ElementwiseSignature, elementwise } from "../../ir/elementwise.ts";
import { convertElement, type Element, elementFunction } from "../../ir/interpreter/elements.ts";
import { generate } from "../../ir/interpreter/tensors.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, isScalar, shapeOf, tensorTypeOf } from "../../ir/types.ts";
import { isGentle } from "../facts.ts";
import { shield } from "../shield.ts";
import type { Folder, Rules } from "./folder.ts";

const literalScalar = (b: Folder, dtype: DType, element: Element): Value =>
  b.constant(dtype, [], generate(dtype, [], () => element).data);

/** Beyond this, sums and products of integers may wrap, which dimensions do not. */
const greatestFoldedSize = 2n ** 31n;

const onSizes: Partial<Record<Elementwise, (...operands: Dim[]) => Dim>> = {
  add: dims.add,
  subtract: dims.subtract,
  multiply: dims.multiply,
  negate: (x) => dims.multiply(x, -1),
  minimum: dims.min,
  maximum: dims.max,
};

/** The dimension that an `i64` scalar equals, if it is arithmetic on sizes. */
export function asSize(b: Folder, value: Value, depth = 6): Dim | undefined {
  if (!isScalar(value.type) || dtypeOf(value) !== "i64") return undefined;
  const literal = b.literal(value);
  if (literal !== undefined) {
    return literal >= -greatestFoldedSize && literal <= greatestFoldedSize ? dims.of(Number(literal)) : undefined;
  }
  const map = b.definition(value, "map");
  const combine = map && onSizes[map.op.function];
  if (!map || !combine || depth === 0) return b.definition(value, "size")?.op.size;
  const operands = map.operands.map((operand) => asSize(b, operand, depth - 1));
  try {
    return operands.every((operand) => operand !== undefined) ? combine(...operands) : undefined;
  } catch (error) {
    if (error instanceof DimOverflow) return undefined;
    throw error;
  }
}

function compareSizes(b: Folder, name: Elementwise, operands: readonly Value[]): Value | undefined {
  const [left, right] = operands.map((operand) => asSize(b, operand));
  const gap = left && right && asConstant(dims.subtract(left, right));
  return gap === undefined ? undefined : literalScalar(b, "bool", elementFunction(name, "i64")(BigInt(gap), 0n));
}

function identity(b: Folder, name: Elementwise, operands: readonly Value[]): Value | undefined {
  const [x, y, z] = operands;
  /** Integers are `bigint`s, and `0` is not `-0`. */
  const is = (operand: Value, ...elements: Element[]) => elements.some((one) => Object.is(b.literal(operand), one));
  const without = (...neutral: Element[]) => (is(y, ...neutral) ? x : is(x, ...neutral) ? y : undefined);
  switch (name) {
    case "add":
      return without(-0, 0n);
    case "subtract":
      return is(y, 0, 0n) ? x : undefined;
    case "multiply":
      return without(1, 1n);
    case "divide":
      return is(y, 1, 1n) ? x : undefined;
    case "power":
      if (is(y, 1, 1n)) return x;
      if (is(y, 2, 2n)) return b.map("multiply", x, x);
      return is(y, 3, 3n) ? b.map("multiply", b.map("multiply", x, x), x) : undefined;
    case "negate":
    case "not": {
      const inner = b.definition(x, "map");
      return inner?.op.function === name ? inner.operands[0] : undefined;
    }
    case "and":
      return dtypeOf(x) === "bool" ? (without(1n) ?? operands.find((operand) => is(operand, 0n))) : undefined;
    case "or":
      return without(0n);
    case "select":
      return is(x, 1n) || y === z ? y : is(x, 0n) ? z : undefined;
    case "equal":
    case "notEqual":
    case "less":
    case "lessEqual":
      return compareSizes(b, name, operands);
    default:
      return undefined;
  }
}

/** Computes on what the operands were broadcast from, and broadcasts afterwards. One element becomes a scalar. */
function atSmallShape(b: Folder, operands: readonly Value[], compute: (small: Value[]) => Value): Value | undefined {
  const shape = shapeOf(operands[0]);
  if (shape.length === 0) return undefined;
  const sources = operands.map((operand) => b.definition(operand, "broadcast")?.operands[0] ?? operand);
  const small = commonShape(sources.map(shapeOf));
  if (small.every(isUnit)) return b.broadcast(compute(sources.map((source) => b.reshape(source, []))), shape);
  return sameShape(small, shape) ? undefined : b.broadcast(compute(sources), shape);
}

/** Operands that were broadcast to `shape`. If that is empty, the source computed nothing and no derivative may pass. */
function shielded(b: Folder, name: Elementwise, small: readonly Value[], shape: Shape): readonly Value[] {
  const { compares }: ElementwiseSignature = elementwise[name];
  if (!b.isDifferentiated || isGentle(name) || compares) return small;
  const kept = commonShape(small.map(shapeOf));
  const doubtful = shape.filter((size, axis) => isUnit(kept[axis] ?? dims.one) && !asConstant(size));
  if (doubtful.length === 0) return small;
  const hasElements = b.map("less", 0, b.size(doubtful.reduce(dims.min)));
  return small.map((x) => (b.literal(x) === undefined ? shield(b, hasElements, x) : x));
}

function foldMap(b: Folder, name: Elementwise, operands: readonly Value[], type: LeafType): Value | undefined {
  const elements = operands.map((operand) => b.literal(operand));
  if (!isScalar(type) || !elements.every((element) => element !== undefined)) return undefined;
  return literalScalar(b, type.dtype, elementFunction(name, dtypeOf(operands[operands.length - 1]))(...elements));
}

export const elementRules = {
  size(b, { size }) {
    const known = asConstant(size);
    return known === undefined ? undefined : b.scalar("i64", known);
  },
  map: (b, { function: name }, operands, type) =>
    foldMap(b, name, operands, type) ??
    identity(b, name, operands) ??
    atSmallShape(b, operands, (small) => b.map(name, ...shielded(b, name, small, shapeOf(operands[0])))),
  convert(b, _, [x], type) {
    const { dtype } = tensorTypeOf({ type });
    if (dtype === dtypeOf(x)) return x;
    const literal = b.literal(x);
    if (isScalar(type) && literal !== undefined && !isStoredOnly(dtype)) {
      return literalScalar(b, dtype, convertElement(literal, dtype));
    }
    return atSmallShape(b, [x], ([small]) => b.convert(small, dtype));
  },
} satisfies Rules;
