// The derivatives of branches and counted loops. What a backward block needs of its forward one leaves a branch as extra
// results, and a loop on tapes, which are ordinary sequences and so can be differentiated in their turn.
import type { LeafType } from "../../abi/layout.ts";
import * as dims from "../../dims/dim.ts";
import { type Builder, isUnit } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, OpOf, Value } from "../../ir/ops.ts";
import { capturesOf, usesOf } from "../../ir/traverse.ts";
import { isScalar, shapeOf, typesOf } from "../../ir/types.ts";
import { Accumulators, cotangentType } from "./cotangents.ts";
import { Residuals } from "./residuals.ts";
import type { Step } from "./step.ts";

const box: LeafType = { kind: "box" };

/** A scalar lies in a slot of its own, where a tensor of one element would take a buffer. */
const compact = (type: LeafType): LeafType =>
  type.kind === "tensor" && type.shape.every(isUnit) ? { ...type, shape: [] } : type;

function stow(b: Builder, value: Value, as: LeafType): Value {
  if (as === box) return b.box(value);
  return isScalar(as) ? b.reshape(value, []) : value;
}

function retrieve(b: Builder, stored: Value, as: LeafType, type: LeafType): Value {
  if (as === box) return b.unbox(stored, type);
  return isScalar(as) ? b.reshape(stored, shapeOf({ type })) : stored;
}

/** The block with more parameters, and with more instructions and results at its end. */
function extend(b: Builder, block: Block, types: readonly LeafType[], build: (parameters: Value[]) => Value[]): Block {
  const tail = b.block(types, build);
  return {
    parameters: [...block.parameters, ...tail.parameters],
    instructions: [...block.instructions, ...tail.instructions],
    results: [...block.results, ...tail.results],
  };
}

export function reverseIf({ whenTrue, whenFalse }: OpOf<"if">, step: Step): void {
  const { b, instruction, cotangents } = step;
  const seeds = instruction.results.map((result) => cotangents.of(result));
  const captured = [...usesOf(instruction).values].filter(cotangents.isActive);
  const totals = captured.map((value) => cotangents.of(value));
  const branches = [whenTrue, whenFalse].map((branch) => {
    let forward = branch;
    const backward = b.block([], () => {
      const inner = new Accumulators(b, (value) => step.active.has(value));
      for (const [k, total] of totals.entries()) if (total) inner.set(captured[k], total);
      for (const [k, seed] of seeds.entries()) if (seed) inner.add(branch.results[k], () => seed);
      forward = step.reverse(branch, inner);
      return captured.map(inner.orZero);
    });
    const residuals = new Residuals(forward, backward, step.volatile);
    // The other branch must give something in each slot, and an undefined box costs nothing.
    const slots = residuals.saved.map(({ type }): Value => ({ type: isScalar(compact(type)) ? compact(type) : box }));
    return { forward, residuals, slots };
  });
  const [first, second] = branches.map((branch) =>
    extend(b, branch.forward, [], () =>
      branches.flatMap((owner) =>
        owner.slots.map(({ type }, k) =>
          owner === branch ? stow(b, owner.residuals.saved[k], type) : b.undefined(type),
        ),
      ),
    ),
  );
  const results = [...instruction.results, ...branches.flatMap(({ slots }) => slots)];
  step.replace({ ...instruction, op: { kind: "if", whenTrue: first, whenFalse: second }, results });
  const [onTrue, onFalse] = branches.map(
    ({ residuals, slots }) =>
      () =>
        residuals.emit(new Cloner(b), [], (k, type) => retrieve(b, slots[k], slots[k].type, type)),
  );
  for (const [k, total] of b.if(instruction.operands[0], onTrue, onFalse).entries()) cotangents.set(captured[k], total);
}

/**
 * The instructions that take this turn's element of an active sequence which the body uses in no other way, as a loop
 * over layers does. Each element's cotangent is then written once, and need not be added to a zero.
 */
function walksOf({ index, from, body }: OpOf<"for">, isActive: (value: Value) => boolean): Instruction[] {
  const isOnlyUse = (walk: Instruction, sequence: Value): boolean =>
    !body.results.includes(sequence) &&
    body.instructions.every((other) => other === walk || !usesOf(other).values.has(sequence));
  return body.instructions.filter((instruction) => {
    const { op, operands } = instruction;
    if (op.kind !== "get" || op.index.key !== index || !dims.equal(from, 0)) return false;
    return isActive(operands[0]) && capturesOf(body).values.has(operands[0]) && isOnlyUse(instruction, operands[0]);
  });
}

export function reverseFor(op: OpOf<"for">, step: Step): void {
  const { b, instruction, cotangents } = step;
  const { index, from, to, body } = op;
  const carried = [...body.parameters.keys()].filter((k) => step.active.has(body.parameters[k]));
  const walks = walksOf(op, cotangents.isActive);
  const walked = walks.map(({ operands }) => operands[0]);
  const captured = [...capturesOf(body).values].filter(
    (value) => cotangents.isActive(value) && !walked.includes(value),
  );
  const initial = [
    ...carried.map((k) => cotangents.orZero(instruction.results[k])),
    ...captured.map(cotangents.orZero),
    ...walks.map(({ results }) => b.fill(dims.max(to, 0), b.undefined(cotangentType(results[0].type)))),
  ];
  const parts = (state: readonly Value[]): Value[][] => [
    state.slice(0, carried.length),
    state.slice(carried.length, carried.length + captured.length),
    state.slice(carried.length + captured.length),
  ];

  let forward = body;
  const backward = b.block(typesOf(initial), (state) => {
    const [seeds, totals, collected] = parts(state);
    const inner = new Accumulators(b, (value) => step.active.has(value) && !walked.includes(value));
    for (const [k, total] of totals.entries()) inner.set(captured[k], total);
    for (const [k, seed] of seeds.entries()) inner.add(body.results[carried[k]], () => seed);
    forward = step.reverse(body, inner);
    return [
      ...carried.map((k) => inner.orZero(body.parameters[k])),
      ...captured.map(inner.orZero),
      ...walks.map(({ results }, k) => b.set(collected[k], dims.variable(index), inner.orZero(results[0]))),
    ];
  });

  const residuals = new Residuals(forward, backward, step.volatile, index);
  const entries = residuals.saved.map(({ type }) => (residuals.isLocalType(type) ? box : compact(type)));
  const empty = entries.map((entry) => step.inForwardPass(() => b.sequence(entry, [])));
  const tapes = empty.map(({ type }): Value => ({ type }));
  const taping = extend(b, forward, typesOf(tapes), (soFar) =>
    soFar.map((tape, k) => b.push(tape, stow(b, residuals.saved[k], entries[k]))),
  );
  step.replace({
    op: { ...op, body: taping },
    operands: [...instruction.operands, ...empty],
    results: [...instruction.results, ...tapes],
    span: instruction.span,
  });

  const final = b.for(0, dims.subtract(to, from), initial, (turn, state) => {
    const cloner = new Cloner(b);
    const position = dims.subtract(to, dims.add(turn, 1));
    cloner.sizes.set(index, position);
    const entry = (k: number): Value => b.get(tapes[k], dims.subtract(position, from));
    return residuals.emit(cloner, state, (k, type) => retrieve(b, entry(k), entries[k], type));
  });
  const [starts, totals, collected] = parts(final);
  for (const [k, total] of totals.entries()) cotangents.set(captured[k], total);
  for (const [k, sequence] of collected.entries()) cotangents.add(walked[k], () => sequence);
  for (const [k, start] of starts.entries()) cotangents.add(instruction.operands[carried[k]], () => start);
}
