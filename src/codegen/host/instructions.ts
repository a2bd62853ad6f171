// The instructions that the host function performs itself.

import { type Effect, sizesOfEffect } from "../../abi/effect.ts";
import { slotBytes } from "../../abi/memory.ts";
import { bytesOf } from "../../base/bytes.ts";
import { limits } from "../../base/limits.ts";
import * as dims from "../../dims/dim.ts";
import { type Instruction, type OpOf, tensorType, type Value } from "../../ir/ops.ts";
import { dtypeOf, elementTypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import type { HostKind } from "../plan/host-ir.ts";
import { fromMemory, storedAs, toMemory } from "../schedule/elements.ts";
import { argsort, cumulate, type Lines } from "../schedule/serial.ts";
import { type HostFunction, localType, status } from "./function.ts";
import { dataOf, field, i64, lengthOf, own, release, retain, setField } from "./handles.ts";

/** Writes one of the instruction's regions, given its parameters, and gives its results. */
export type WriteRegion = (region: number, parameters: readonly Expression[]) => Expression[];

type Lowering<K extends HostKind> = (
  host: HostFunction,
  instruction: Instruction<OpOf<K>>,
  region: WriteRegion,
) => void;

export const ownOrFail = (host: HostFunction, handle: Expression, extra = 0): Expression =>
  host.granted(own(host.code, handle, extra), field(handle, "bytes"));

function copyOfData(host: HostFunction, result: Value, bytes: Uint8Array): void {
  const handle = host.create(result.type, i64(bytes.length));
  host.code.copy(dataOf(handle), host.code.constantData(bytes), bytes.length);
  host.bind(result, handle);
}

function linesOf(host: HostFunction, { operands: [x], results: [result] }: Instruction, axis: number): Lines {
  const shape = shapeOf(result);
  const [outer, length, inner] = [shape.slice(0, axis), [shape[axis]], shape.slice(axis + 1)].map((run) =>
    host.dim(dims.product(run)),
  );
  host.allocate(result);
  return { dtype: dtypeOf(x), source: host.data(x), result: host.data(result), outer, length, inner };
}

function returnOnFailure(host: HostFunction, outcome: Expression): void {
  host.code.if(e.notEqual(outcome, 0), () => host.code.return(status(1)));
}

function bindFromFrame(host: HostFunction, results: readonly Value[]): void {
  host.module.frameSlots = Math.max(host.module.frameSlots, results.length);
  for (const [slot, result] of results.entries()) host.bind(result, host.readSlot(host.frame, slot, result.type));
}

function perform(host: HostFunction, effect: Effect, operands: readonly Value[]): Expression {
  const sizes = sizesOfEffect(effect);
  for (const [slot, name] of sizes.entries()) host.writeSlot(host.frame, slot, tensorType("i64"), host.size(name));
  for (const [k, value] of operands.entries())
    host.writeSlot(host.frame, sizes.length + k, value.type, host.leaf(value));
  return host.code.service("effect", status(host.module.effects.push(effect) - 1));
}

/** The next values may be the present ones in another order, so all are read before any is assigned. */
function assignAll({ code }: HostFunction, variables: readonly Local[], values: readonly Expression[]): void {
  const copies = values.map((value) =>
    variables.some((variable) => variable === value) ? code.variable(value, "next") : value,
  );
  for (const [k, variable] of variables.entries()) code.set(variable, copies[k]);
}

const carry = (host: HostFunction, initial: readonly Value[]): Local[] =>
  initial.map((value) => host.code.variable(host.leaf(value), "carried"));

function bindAll(host: HostFunction, results: readonly Value[], leaves: readonly Expression[]): void {
  for (const [k, result] of results.entries()) host.bind(result, leaves[k]);
}

export const lowerings: { [K in HostKind]: Lowering<K> } = {
  constant(host, { op: { data }, results: [result] }) {
    const bytes = bytesOf(data);
    if (host.plan.counted.has(result)) copyOfData(host, result, bytes);
    else host.place(result, host.code.constantData(bytes));
  },
  text: (host, { op, results: [result] }) => copyOfData(host, result, new TextEncoder().encode(op.text)),
  undefined(host, { results: [result] }) {
    if (isScalar(result.type)) host.bind(result, e.constant(localType(result.type), 0));
    else if (result.type.kind === "tensor") host.allocate(result);
    else host.bind(result, host.create(result.type, i64(0)));
  },
  bindSize: (host, { op, operands }) => void host.sizes.set(op.name, host.leaf(operands[0])),

  cumulate: (host, instruction) => cumulate(host, linesOf(host, instruction, instruction.op.axis)),
  argsort(host, instruction) {
    const firstPlaces = linesOf(host, instruction, shapeOf(instruction.results[0]).length - 1);
    // The operand is the storage under any reshapes, which has the right number of elements but may have other axes.
    const count = dims.product(shapeOf(instruction.operands[0]));
    host.requireCountable(count);
    const elements = host.dim(count);
    const length = host.code.let(e.divide(elements, e.max(firstPlaces.outer, 1)), "length");
    argsort(host, { ...firstPlaces, length }, instruction.op.descending, firstPlaces.length);
  },

  sequence(host, { operands, results: [result] }) {
    const handle = host.create(result.type, i64(operands.length * slotBytes));
    for (const [k, element] of operands.entries()) host.writeSlot(dataOf(handle), k, element.type, host.leaf(element));
    host.bind(result, handle);
  },
  fill(host, { op, operands: [element], results: [result] }) {
    const { code } = host;
    const handle = host.create(result.type, host.bytes(dims.multiply(op.length, slotBytes)));
    code.for(0, e.convert(lengthOf(handle), "size"), 1, (k) =>
      host.writeSlot(dataOf(handle), k, element.type, host.leaf(element)),
    );
    if (!isScalar(element.type)) {
      retain(code, host.leaf(element), lengthOf(handle));
      release(code, host.leaf(element));
    }
    host.bind(result, handle);
  },
  length: (host, { operands, results }) => host.bind(results[0], lengthOf(host.leaf(operands[0]))),
  get(host, instruction) {
    const { code } = host;
    const [[result], sequence] = [instruction.results, host.leaf(instruction.operands[0])];
    const index = host.dim(instruction.op.index);
    host.bind(result, host.readSlot(dataOf(sequence), index, result.type));
    const share = () => retain(code, host.leaf(result));
    if (host.plan.vacating.has(instruction)) {
      code.if(e.equal(field(sequence, "count"), 1), () => code.store("i64", dataOf(sequence), index, i64(0)), share);
    } else if (!isScalar(result.type)) share();
  },
  set(host, { op, operands: [sequence, element], results: [result] }) {
    const [handle, index, type] = [ownOrFail(host, host.leaf(sequence)), host.dim(op.index), elementTypeOf(result)];
    if (!isScalar(type)) release(host.code, host.readSlot(dataOf(handle), index, type));
    host.writeSlot(dataOf(handle), index, type, host.leaf(element));
    host.bind(result, handle);
  },
  push(host, { operands: [sequence, element], results: [result] }) {
    const handle = ownOrFail(host, host.leaf(sequence), slotBytes);
    host.writeSlot(dataOf(handle), e.convert(lengthOf(handle), "size"), element.type, host.leaf(element));
    setField(host.code, handle, "bytes", e.add(field(handle, "bytes"), slotBytes));
    host.bind(result, handle);
  },
  box(host, { operands: [x], results: [result] }) {
    const { type } = x;
    host.bind(result, isScalar(type) ? host.create(type, host.bytesOf(type)) : host.leaf(x));
    if (isScalar(type))
      host.code.store(storedAs[type.dtype], dataOf(host.leaf(result)), 0, toMemory(type.dtype, host.leaf(x)));
  },
  unbox(host, { operands: [box], results: [result] }) {
    const [{ type }, handle] = [result, host.leaf(box)];
    host.bind(
      result,
      isScalar(type) ? fromMemory(type.dtype, e.load(storedAs[type.dtype], dataOf(handle), 0)) : handle,
    );
    if (isScalar(type)) release(host.code, handle);
  },

  effect(host, { op, operands, results }) {
    returnOnFailure(host, perform(host, op.effect, operands));
    bindFromFrame(host, results);
  },
  assert(host, { op, operands: [condition, ...details] }) {
    host.code.if(e.not(host.leaf(condition)), () => {
      perform(host, op.failure, details);
      host.code.return(status(1));
    });
  },

  if(host, { operands: [condition], results }, region) {
    const merged = results.map(({ type }) => host.code.variable(e.constant(localType(type), 0), "merged"));
    const branch = (number: number) => () => assignAll(host, merged, region(number, []));
    host.code.if(host.leaf(condition), branch(0), branch(1));
    bindAll(host, results, merged);
  },
  for(host, { op, operands, results }, region) {
    const carried = carry(host, operands);
    host.code.for(
      host.dim(op.from, "i64"),
      host.dim(op.to, "i64"),
      1,
      (index) => {
        host.sizes.set(op.index, index);
        assignAll(host, carried, region(0, carried));
      },
      "index",
    );
    bindAll(host, results, carried);
  },
  while(host, { operands, results }, region) {
    const carried = carry(host, operands);
    host.code.loop(() => {
      host.code.breakIf(e.not(carried[0]));
      assignAll(host, carried, region(0, carried.slice(1)));
    });
    bindAll(host, results, carried.slice(1));
  },
  call(host, { op, operands, results }) {
    const { code, frame, depth } = host;
    code.if(e.lessEqual(limits.callDepth, depth), () => host.fail(["calls are nested more than ", {}, " deep"], depth));
    const passed = [
      frame,
      e.add(depth, 1),
      ...op.sizes.map((size) => host.dim(size, "i64")),
      ...operands.map((value) => host.leaf(value)),
    ];
    returnOnFailure(host, code.call(host.module.nameOf(op.callee), passed, e.typeOf("i32")));
    bindFromFrame(host, results);
  },
};
