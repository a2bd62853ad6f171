// Makes loop IR expressions. A plain number takes the type of the other operands, a scalar beside a vector is splat,
// and integer constants fold, so schedules can be written once for static and for run-time sizes.
import { invariant } from "../../base/invariant.ts";
import type { Access, Expression, Operator, Scalar, Stored, Type } from "./ir.ts";

export type Operand = Expression | number;

export const typeOf = (scalar: Scalar, lanes = 1): Type => ({ scalar, lanes });

export const sizeType = typeOf("size");
export const pointerType = typeOf("pointer");

export const isFloatType = ({ scalar }: Type): boolean => scalar === "f32" || scalar === "f64";

export const storedBytes: Record<Stored, number> = { u8: 1, i16: 2, u16: 2, i32: 4, i64: 8, f32: 4, f64: 8 };

export const loadedAs = (stored: Stored): Extract<Stored, Scalar> =>
  stored === "u8" || stored === "i16" || stored === "u16" ? "i32" : stored;

export function constant(type: Type, value: number | bigint): Expression {
  if (type.scalar === "i64") return { kind: "constant", type, value: BigInt.asIntN(64, BigInt(value)) };
  if (type.scalar === "i32") return { kind: "constant", type, value: Number(BigInt.asIntN(32, BigInt(value))) };
  return { kind: "constant", type, value: type.scalar === "f32" ? Math.fround(Number(value)) : Number(value) };
}

export const size = (value: Operand): Expression => (typeof value === "number" ? constant(sizeType, value) : value);

/** The value of a constant, when a number holds it exactly. */
export function known(operand: Operand): number | undefined {
  if (typeof operand === "number") return operand;
  if (operand.kind !== "constant") return undefined;
  const value = Number(operand.value);
  return typeof operand.value === "number" || Number.isSafeInteger(value) ? value : undefined;
}

const make = (type: Type, operator: Operator, operands: readonly Expression[]): Expression => ({
  kind: "operator",
  type,
  operator,
  operands,
});

export function splat(x: Expression, lanes: number): Expression {
  if (x.type.lanes === lanes) return x;
  invariant(x.type.lanes === 1, "only a scalar can be splat");
  const type = typeOf(x.type.scalar, lanes);
  return x.kind === "constant" ? { ...x, type } : make(type, "splat", [x]);
}

/** Brings operands to one type. Numbers alone are sizes. */
function unify(operands: readonly Operand[], leastLanes = 1): Expression[] {
  const typed = operands.filter((operand) => typeof operand !== "number");
  const scalar = typed[0]?.type.scalar ?? "size";
  const lanes = Math.max(leastLanes, ...typed.map(({ type }) => type.lanes));
  return operands.map((operand) => {
    if (typeof operand === "number") return constant(typeOf(scalar, lanes), operand);
    invariant(operand.type.scalar === scalar, `operands mix ${scalar} and ${operand.type.scalar}`);
    return splat(operand, lanes);
  });
}

interface Folding {
  readonly fold?: (a: bigint, b: bigint) => bigint | boolean | undefined;
  /** The right operand that changes nothing; the left one too, if the operator `commutes`. */
  readonly neutral?: number;
  readonly commutes?: true;
  readonly compares?: true;
}

function binary(operator: Operator, { fold, neutral, commutes, compares }: Folding) {
  return (left: Operand, right: Operand): Expression => {
    const [a, b] = unify([left, right]);
    const type = compares ? typeOf("bool", a.type.lanes) : a.type;
    if (!isFloatType(a.type)) {
      const folded =
        a.kind === "constant" && b.kind === "constant" ? fold?.(BigInt(a.value), BigInt(b.value)) : undefined;
      if (folded !== undefined) return constant(type, BigInt(folded));
      if (neutral !== undefined && known(b) === neutral) return a;
      if (neutral !== undefined && commutes && known(a) === neutral) return b;
      if (operator === "multiply" && (known(a) === 0 || known(b) === 0)) return constant(type, 0);
    }
    return make(type, operator, [a, b]);
  };
}

export const add = binary("add", { fold: (a, b) => a + b, neutral: 0, commutes: true });
export const subtract = binary("subtract", { fold: (a, b) => a - b, neutral: 0 });
export const multiply = binary("multiply", { fold: (a, b) => a * b, neutral: 1, commutes: true });
export const divide = binary("divide", { fold: (a, b) => (b === 0n ? 0n : a / b), neutral: 1 });
export const remainder = binary("remainder", { fold: (a, b) => (b === 0n ? 0n : a % b) });
export const min = binary("min", { fold: (a, b) => (a - b < 0n ? a : b) });
export const max = binary("max", { fold: (a, b) => (a - b > 0n ? a : b) });
export const and = binary("and", { fold: (a, b) => a & b });
export const or = binary("or", { fold: (a, b) => a | b, neutral: 0, commutes: true });
export const xor = binary("xor", { fold: (a, b) => a ^ b, neutral: 0, commutes: true });
export const equal = binary("equal", { fold: (a, b) => a === b, compares: true });
export const notEqual = binary("notEqual", { fold: (a, b) => a !== b, compares: true });
export const less = binary("less", { fold: (a, b) => a < b, compares: true });
export const lessEqual = binary("lessEqual", { fold: (a, b) => a <= b, compares: true });
export const greater = (a: Operand, b: Operand): Expression => less(b, a);
export const greaterEqual = (a: Operand, b: Operand): Expression => lessEqual(b, a);

/** For a dividend that is not negative. */
export const divideUp = (a: Operand, b: Operand): Expression => divide(add(a, subtract(b, 1)), b);
export const roundUp = (a: Operand, b: Operand): Expression => multiply(divideUp(a, b), b);

const unary = (operator: Operator) => (x: Expression) => make(x.type, operator, [x]);

export const negate = unary("negate");
export const abs = unary("abs");
export const sqrt = unary("sqrt");
export const floor = unary("floor");
export const ceil = unary("ceil");
export const round = unary("round");

export const not = (x: Expression): Expression =>
  x.kind === "constant" && x.type.scalar === "bool" ? constant(x.type, x.value ? 0 : 1) : make(x.type, "not", [x]);

const shift = (operator: Operator) => (x: Expression, count: Operand) =>
  make(x.type, operator, [x, typeof count === "number" ? constant(typeOf("i32"), count) : count]);

export const shiftLeft = shift("shiftLeft");
export const shiftRight = shift("shiftRight");
export const shiftRightUnsigned = shift("shiftRightUnsigned");

export function multiplyAdd(a: Operand, b: Operand, c: Operand): Expression {
  const operands = unify([a, b, c]);
  return isFloatType(operands[0].type) ? make(operands[0].type, "multiplyAdd", operands) : add(multiply(a, b), c);
}

export function select(condition: Expression, whenTrue: Operand, whenFalse: Operand): Expression {
  const [a, b] = unify([whenTrue, whenFalse], condition.type.lanes);
  if (condition.kind === "constant") return condition.value ? a : b;
  return make(a.type, "select", [splat(condition, a.type.lanes), a, b]);
}

export function convert(x: Expression, scalar: Scalar): Expression {
  if (x.type.scalar === scalar) return x;
  const type = typeOf(scalar, x.type.lanes);
  const value = known(x);
  const folds = value !== undefined && (isFloatType(type) || !isFloatType(x.type));
  return folds ? constant(type, value) : make(type, "convert", [x]);
}

export const reinterpret = (x: Expression, scalar: Scalar): Expression =>
  make(typeOf(scalar, x.type.lanes), "reinterpret", [x]);

export const build = (lanes: readonly Expression[]): Expression =>
  lanes.length === 1 ? lanes[0] : make(typeOf(lanes[0].type.scalar, lanes.length), "build", lanes);

export const any = (mask: Expression): Expression =>
  mask.type.lanes === 1 ? mask : make(typeOf("bool"), "any", [mask]);

export const shuffle = (a: Expression, b: Expression, picks: readonly number[]): Expression => ({
  kind: "shuffle",
  type: typeOf(a.type.scalar, picks.length),
  operands: [a, b],
  picks,
});

/** One lane of a vector. A scalar stands for all its lanes. */
export const lane = (x: Expression, index: number): Expression => (x.type.lanes === 1 ? x : shuffle(x, x, [index]));

export const offset = (pointer: Expression, bytes: Operand): Expression =>
  known(bytes) === 0 ? pointer : make(pointerType, "offset", [pointer, size(bytes)]);

/** The address of `pointer[index]`. */
export const elementAddress = (stored: Stored, pointer: Expression, index: Operand): Expression =>
  offset(pointer, multiply(index, storedBytes[stored]));

export function access(stored: Stored, pointer: Expression, index: Operand, lanes: number, count?: Operand): Access {
  const isPartial = count !== undefined && lanes > 1 && known(count) !== lanes;
  return isPartial
    ? { stored, pointer, index: size(index), count: size(count) }
    : { stored, pointer, index: size(index) };
}

export const load = (stored: Stored, pointer: Expression, index: Operand, lanes = 1, count?: Operand): Expression => ({
  kind: "load",
  type: typeOf(loadedAs(stored), lanes),
  access: access(stored, pointer, index, lanes, count),
});
