// Encodes loop IR expressions. What Wasm has no instruction for is rewritten in terms of what it has.
import { arrayTypes } from "../../../base/dtype.ts";
import { present, unreachable } from "../../../base/invariant.ts";
import { indices } from "../../../base/lists.ts";
import * as e from "../../../codegen/loop/expression.ts";
import type { Access, Expression, Operator, Stored, Type } from "../../../codegen/loop/ir.ts";
import { addressOf } from "./address.ts";
import type { Body } from "./body.ts";
import {
  byteWidths,
  constants,
  extractLane,
  laneTypeOf,
  loadLow,
  loadSplat,
  loads,
  type NumberType,
  numberTypeOf,
  op,
  replaceLane,
  scalarConversions,
  scalarOperators,
  splats,
  vectorConversions,
  vectorOperators,
} from "./opcodes.ts";

type Operation = Extract<Expression, { kind: "operator" }>;

const vectorBytes = 16;

/** Writes the instructions that leave the value on the stack. */
export function push(body: Body, x: Expression): void {
  switch (x.kind) {
    case "local":
      body.get(x);
      break;
    case "constant":
      pushConstant(body, x.type, x.value);
      break;
    case "operator":
      (operations[x.operator] ?? pushInstruction)(body, x);
      break;
    case "shuffle":
      pushShuffle(body, x.operands, x.picks);
      break;
    case "load":
      pushLoad(body, x.type, x.access);
      break;
    case "data":
      body.emit(op["global.get"], 0);
      push(body, e.size(body.links.dataOffsets[x.index]));
      operate(body, "add", e.sizeType);
      break;
    default:
      unreachable(x);
  }
}

/** The same value, in a form that is free to push again. */
export function hold(body: Body, x: Expression): Expression {
  if (x.kind === "local" || x.kind === "constant") return x;
  push(body, x);
  return body.declare({ kind: "local", type: x.type, name: "held" });
}

export function apply(body: Body, opcode: number, operands: readonly Expression[], ...immediates: number[]): void {
  for (const operand of operands) push(body, operand);
  body.emit(opcode, ...immediates);
}

const instructionFor = (operator: Operator, type: Type): number | undefined =>
  (type.lanes > 1 ? vectorOperators : scalarOperators)[operator]?.[laneTypeOf(type)];

/** Applies an operator to operands of this type that are on the stack. */
function operate(body: Body, operator: Operator, type: Type): void {
  body.emit(present(instructionFor(operator, type), `instruction for ${operator} on ${type.scalar}`));
}

function pushInstruction(body: Body, { operator, operands }: Operation): void {
  for (const operand of operands) push(body, operand);
  operate(body, operator, operands[0].type);
}

function bytesOf(type: NumberType, values: readonly (number | bigint)[]): Uint8Array {
  const array = type === "i64" ? BigInt64Array.from(values, BigInt) : new arrayTypes[type](values.map(Number));
  return new Uint8Array(array.buffer);
}

function pushLanes(body: Body, type: Type, valueAt: (lane: number) => number | bigint): void {
  const held = laneTypeOf(type);
  const values = indices(vectorBytes / byteWidths[held]).map(valueAt);
  body.emit(op["v128.const"]);
  body.bytes.raw(bytesOf(held, type.scalar === "bool" ? values.map((value) => -value) : values));
}

function pushConstant(body: Body, type: Type, value: number | bigint): void {
  if (type.lanes > 1) {
    pushLanes(body, type, () => value);
    return;
  }
  const held = laneTypeOf(type);
  body.emit(constants[held]);
  if (e.isFloatType(type)) body.bytes.raw(bytesOf(held, [value]));
  else body.bytes.signed(BigInt.asIntN(8 * byteWidths[held], BigInt(value)));
}

/** Gathers pieces of `width` bytes from the two vectors on the stack, and repeats them to fill the register. */
export function gather(body: Body, width: number, starts: readonly number[]): void {
  body.shuffleBytes(indices(vectorBytes).map((at) => starts[Math.floor(at / width) % starts.length] + (at % width)));
}

function pushShuffle(body: Body, operands: readonly Expression[], picks: readonly number[]): void {
  const { type } = operands[0];
  const held = laneTypeOf(type);
  const sources = picks.map((pick) => ({ operand: Math.floor(pick / type.lanes), lane: pick % type.lanes }));
  if (sources.length === 1) {
    apply(body, extractLane[held], [operands[sources[0].operand]], sources[0].lane);
    return;
  }
  const first = hold(body, operands[0]);
  push(body, first);
  push(body, operands[1] === operands[0] ? first : operands[1]);
  const width = byteWidths[held];
  const starts = sources.map(({ operand, lane }) => operand * vectorBytes + lane * width);
  gather(body, width, starts);
}

/** Pushes the low halves of two 64-bit lanes, as two 32-bit lanes. */
function pushLowHalves(body: Body, wide: Expression): void {
  const held = hold(body, wide);
  push(body, held);
  push(body, held);
  gather(body, 4, [0, 8]);
}

const widenings: Partial<Record<Stored, readonly number[]>> = {
  u8: [op["i16x8.extend_low_i8x16_u"], op["i32x4.extend_low_i16x8_u"]],
  i16: [op["i32x4.extend_low_i16x8_s"]],
  u16: [op["i32x4.extend_low_i16x8_u"]],
};

function pushAccess(body: Body, opcode: number, access: Access): void {
  const { base, displacement } = addressOf(access);
  apply(body, opcode, [base], 0, displacement);
}

function pushLoad(body: Body, type: Type, access: Access): void {
  const { stored, count } = access;
  pushAccess(body, type.lanes > 1 ? loadLow[type.lanes * e.storedBytes[stored]] : loads[stored], access);
  if (type.lanes === 1) return;
  for (const widening of widenings[stored] ?? []) body.emit(widening);
  if (!count) return;
  // The heap ends well short of the memory, so a tail may read a whole vector and clear the lanes that are not its own.
  const words = e.typeOf("i32", 4);
  pushLanes(body, words, (word) => Math.floor((4 * word) / byteWidths[laneTypeOf(type)]));
  push(body, e.splat(e.convert(count, "i32"), 4));
  operate(body, "less", words);
  operate(body, "and", words);
}

const isHalfRegister = (type: Type): boolean =>
  type.lanes > 1 && type.lanes * byteWidths[laneTypeOf(type)] < vectorBytes;

function pushComparison(body: Body, x: Operation): void {
  pushInstruction(body, x);
  if (isHalfRegister(x.operands[0].type)) body.emit(op["i64x2.extend_low_i32x4_s"]);
}

const isZero = (x: Expression): boolean => x.kind === "constant" && Object.is(Number(x.value), 0);

function pushSelect(body: Body, { type, operands: [condition, whenTrue, whenFalse] }: Operation): void {
  if (type.lanes === 1) {
    apply(body, op.select, [whenTrue, whenFalse, condition]);
    return;
  }
  // `bitselect` is three instructions on x86, and a choice against zero can be one.
  const [opcode, choices] = isZero(whenFalse)
    ? [present(vectorOperators.and?.i32, "v128.and"), [whenTrue]]
    : isZero(whenTrue)
      ? [op["v128.andnot"], [whenFalse]]
      : [op["v128.bitselect"], [whenTrue, whenFalse]];
  for (const choice of choices) push(body, choice);
  (isHalfRegister(type) ? pushLowHalves : push)(body, condition);
  body.emit(opcode);
}

function pushExtreme(body: Body, x: Operation): void {
  const { type, operator, operands } = x;
  if (type.scalar === "bool") {
    pushInstruction(body, { ...x, operator: operator === "min" ? "and" : "or" });
  } else if (e.isFloatType(type) && type.lanes === 1) {
    // Through a vector, because an engine turns a choice between floats into a branch.
    const lanes = vectorBytes / byteWidths[laneTypeOf(type)];
    push(body, e.lane({ ...x, type: { ...type, lanes }, operands: operands.map((side) => e.splat(side, lanes)) }, 0));
  } else if (instructionFor(operator, type) !== undefined) {
    // On a NaN or a tie, `pmin` and `pmax` give their first operand.
    pushInstruction(body, { ...x, operands: operands.toReversed() });
  } else {
    const [a, b] = operands.map((operand) => hold(body, operand));
    push(body, e.select(operator === "min" ? e.less(a, b) : e.less(b, a), a, b));
  }
}

function pushShift(body: Body, { type, operator, operands: [value, count] }: Operation): void {
  push(body, value);
  push(body, type.lanes === 1 && type.scalar === "i64" ? e.convert(count, "i64") : count);
  operate(body, operator, type);
}

function pushConversion(body: Body, { type, operands: [x] }: Operation): void {
  const [from, to] = [numberTypeOf(x.type.scalar), numberTypeOf(type.scalar)];
  const opcode = (type.lanes > 1 ? vectorConversions : scalarConversions)[from][to];
  if (x.type.scalar === "pointer") apply(body, op["i64.extend_i32_u"], [x]);
  else if (x.type.scalar === "bool" && type.lanes > 1) push(body, e.select(x, e.constant(type, 1), 0));
  else if (from === to) push(body, x);
  else if (opcode !== undefined) apply(body, opcode, [x]);
  else if (from === "i64" && to === "i32") pushLowHalves(body, x);
  else {
    const held = hold(body, x);
    push(body, e.build(indices(type.lanes).map((lane) => e.convert(e.lane(held, lane), type.scalar))));
  }
}

/** A scalar as it lies in a lane of this type: a `bool` becomes all ones. */
const asLane = (x: Expression, type: Type): Expression =>
  type.scalar === "bool" ? e.negate(e.convert(x, laneTypeOf(type))) : x;

function pushSplat(body: Body, { type, operands: [x] }: Operation): void {
  const held = laneTypeOf(type);
  if (x.kind === "load" && x.access.stored === held) pushAccess(body, loadSplat[byteWidths[held]], x.access);
  else apply(body, splats[held], [asLane(x, type)]);
}

function pushBuild(body: Body, x: Operation): void {
  const { type, operands } = x;
  const values = operands.flatMap((operand) => (operand.kind === "constant" ? [operand.value] : []));
  if (values.length === operands.length) {
    pushLanes(body, type, (lane) => values[lane % values.length]);
    return;
  }
  pushSplat(body, x);
  for (let lane = 1; lane < operands.length; lane++) {
    apply(body, replaceLane[laneTypeOf(type)], [asLane(operands[lane], type)], lane);
  }
}

/** One instruction if there is one, else the expression that `rewrite` gives. */
const orRewritten = (rewrite: (x: Expression) => Expression) => (body: Body, x: Operation) => {
  if (instructionFor(x.operator, x.type) === undefined) push(body, rewrite(x.operands[0]));
  else pushInstruction(body, x);
};

/** The operators that are not simply their operands and then an instruction. */
const operations: Partial<Record<Operator, (body: Body, x: Operation) => void>> = {
  negate: orRewritten((x) => e.subtract(0, x)),
  not: orRewritten((x) => e.xor(x, x.type.scalar === "bool" ? 1 : -1)),
  min: pushExtreme,
  max: pushExtreme,
  multiplyAdd: (body, { operands: [a, b, c] }) => push(body, e.add(e.multiply(a, b), c)),
  shiftLeft: pushShift,
  shiftRight: pushShift,
  shiftRightUnsigned: pushShift,
  equal: pushComparison,
  notEqual: pushComparison,
  less: pushComparison,
  lessEqual: pushComparison,
  select: pushSelect,
  convert: pushConversion,
  reinterpret: (body, x) => (x.type.lanes > 1 ? push(body, x.operands[0]) : pushInstruction(body, x)),
  splat: pushSplat,
  build: pushBuild,
  any: (body, { operands }) => apply(body, op["v128.any_true"], operands),
  offset: (body, x) => pushInstruction(body, { ...x, operator: "add" }),
};
