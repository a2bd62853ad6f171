// The instructions that the host performs itself, as steps of a device program.

import type { Body, Register, Side } from "../../abi/device-program.ts";
import { toBase64 } from "../../base/base64.ts";
import { bytesOf } from "../../base/bytes.ts";
import { limits } from "../../base/limits.ts";
import * as dims from "../../dims/dim.ts";
import type { Instruction, Op, OpOf, Value } from "../../ir/ops.ts";
import { elementTypeOf, isScalar } from "../../ir/types.ts";
import type { HostKind, Region } from "../plan/host-ir.ts";
import { type DeviceFunctionWriter, numbered } from "./function.ts";

/** Writes a region whose parameters have their registers, and hands its results on with these sides. */
export type WriteRegion = (region: Region, sides: readonly Side[]) => Body;

/** The others have kernels. */
export type PlainKind = Exclude<HostKind, "cumulate" | "argsort">;

type Lowering<O extends Op> = (
  host: DeviceFunctionWriter,
  instruction: Instruction<O>,
  regions: readonly Region[],
  write: WriteRegion,
) => void;

const holdsReferences = (host: DeviceFunctionWriter, sequence: Value): boolean =>
  !isScalar(elementTypeOf(sequence)) || host.program.sides(sequence) === "device";

const elementFor = (host: DeviceFunctionWriter, sequence: Value, element: Value): Register =>
  host.handOn(element, host.program.sides(sequence));

const set: Lowering<OpOf<"set" | "push">> = (host, { op, operands: [sequence, given], results: [result] }) => {
  const [index, element] = [op.kind === "set" ? op.index : undefined, elementFor(host, result, given)];
  host.emit({ kind: "set", sequence: host.registerOf(sequence), index, element, result: host.define(result) });
};

const loop: Lowering<OpOf<"for" | "while">> = (host, { op, operands, results }, [region], write) => {
  const sides = region.parameters.map(host.program.sides);
  const carried = region.parameters.map((parameter) => host.define(parameter));
  for (const [k, result] of results.entries()) host.define(result, carried[k], sides[k]);
  if (op.kind === "while") {
    sides.unshift("host");
    carried.unshift(host.fresh());
  }
  const initial = operands.map((operand, k) => host.handOn(operand, sides[k]));
  const turns = { initial, carried, body: write(region, sides) };
  host.emit(
    op.kind === "for"
      ? { kind: "for", index: op.index, from: op.from, to: op.to, ...turns }
      : { kind: "while", ...turns },
  );
};

export const lowerings: { [K in PlainKind]: Lowering<OpOf<K>> } = {
  constant(host, { op, results: [result] }) {
    const constant = numbered(host.program.constants, toBase64(bytesOf(op.data)));
    host.emit({ kind: "constant", result: host.define(result), constant });
  },
  text: (host, { op, results: [result] }) => host.emit({ kind: "text", result: host.define(result), text: op.text }),
  undefined(host, { results: [result] }) {
    const { type } = result;
    if (isScalar(type)) host.define(result, host.compute([{ kind: "literal", dtype: type.dtype, value: "0" }]), "host");
    else if (type.kind === "tensor") host.allocateFor(result);
    else {
      const isCounted = type.kind === "sequence" && holdsReferences(host, result);
      host.emit({ kind: "sequence", result: host.define(result), elements: [], isCounted });
    }
  },
  bindSize: (host, { op, operands }) =>
    host.emit({ kind: "bindSize", name: op.name, source: host.onHost(operands[0]) }),

  sequence(host, { operands, results: [result] }) {
    const elements = operands.map((operand) => elementFor(host, result, operand));
    host.emit({ kind: "sequence", result: host.define(result), elements, isCounted: holdsReferences(host, result) });
  },
  fill(host, { op: { length }, operands, results: [result] }) {
    const [element, isCounted] = [elementFor(host, result, operands[0]), holdsReferences(host, result)];
    host.emit({ kind: "fill", result: host.define(result), element, length, isCounted, place: host.place });
  },
  length: (host, { operands, results }) =>
    host.emit({ kind: "length", result: host.define(results[0]), sequence: host.registerOf(operands[0]) }),
  get(host, instruction) {
    const { op, operands, results } = instruction;
    const [sequence, vacates] = [host.registerOf(operands[0]), host.plan.vacating.has(instruction)];
    host.emit({ kind: "get", result: host.define(results[0]), sequence, index: op.index, vacates });
  },
  set,
  push: set,
  box(host, { operands: [x], results }) {
    const [source, result] = [host.handOn(x, "host"), host.define(results[0])];
    host.emit(
      isScalar(x.type)
        ? { kind: "sequence", result, elements: [source], isCounted: false }
        : { kind: "move", result, source },
    );
  },
  unbox(host, { operands, results: [x] }) {
    const [source, result] = [host.registerOf(operands[0]), host.define(x)];
    if (!isScalar(x.type)) host.emit({ kind: "move", result, source });
    else {
      host.emit({ kind: "get", result, sequence: source, index: dims.zero, vacates: false });
      host.emit({ kind: "release", register: source });
    }
  },

  effect(host, { op, operands, results }) {
    for (const result of results) host.define(result);
    const [given, made] = [operands, results].map((values) => values.map((value) => host.portOf(value)));
    host.perform(op.effect, given, made);
  },
  assert(host, { op, operands: [condition, ...details] }) {
    const given = details.map((value) => host.portOf(value));
    host.branch(
      host.onHost(condition),
      () => {},
      () => host.perform(op.failure, given),
    );
  },

  if(host, { operands, results }, regions, write) {
    const condition = host.onHost(operands[0]);
    const [whenTrue, whenFalse] = regions.map((region) => write(region, results.map(host.program.sides)));
    host.emit({ kind: "if", condition, whenTrue, whenFalse, results: results.map((result) => host.define(result)) });
  },
  for: loop,
  while: loop,
  call(host, { op, operands, results }) {
    const { position, body } = host.program.callee(op.callee);
    const { sides } = host.program;
    host.emit({
      kind: "call",
      callee: position,
      sizes: op.sizes,
      operands: operands.map((operand, k) => host.handOn(operand, sides(body.parameters[k]))),
      results: results.map((result, k) => host.define(result, host.fresh(), sides(body.results[k]))),
      mostDepth: limits.callDepth,
      place: host.place,
    });
  },
};
