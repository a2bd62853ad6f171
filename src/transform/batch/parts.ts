// Where a loop only ever touches one fixed part of a tensor that it carries, as in `c[i, j] += …` over `k`, it can carry
// the part instead, and write it back once.
import * as dims from "../../dims/dim.ts";
import { type Builder, isUnit } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, OpOf, Range, Value } from "../../ir/ops.ts";
import { capturesOf, sizesInOp, usesOf } from "../../ir/traverse.ts";
import { shapeOf, typesOf } from "../../ir/types.ts";
import type { Facts } from "../facts.ts";

/** All that uses a carried value, if one of them gives its next value and nothing else uses that. */
export function usersOfCarried(
  { instructions, parameters, results }: Block,
  k: number,
): { users: Instruction[]; last: Instruction } | undefined {
  const usersOf = (value: Value) => instructions.filter((instruction) => usesOf(instruction).values.has(value));
  const [carried, next] = [parameters[k], results[k]];
  const users = usersOf(carried);
  const last = users.find((user) => user.results[0] === next);
  const isOnlyPassedOn = usersOf(next).length === 0 && results.indexOf(next) === results.lastIndexOf(next);
  return last && isOnlyPassedOn && !results.includes(carried) ? { users, last } : undefined;
}

interface Part {
  readonly ranges: readonly Range[];
  readonly reads: readonly Instruction[];
  readonly write: Instruction;
}

const sameRange = (a: Range, b: Range): boolean => dims.sameShape([a.start, a.size, a.step], [b.start, b.size, b.step]);

function fixedPart({ index, body }: OpOf<"for">, k: number, facts: Facts): Part | undefined {
  const { users = [], last: write } = usersOfCarried(body, k) ?? {};
  if (write?.op.kind !== "update" || write.operands[1] === body.parameters[k]) return undefined;
  const { ranges } = write.op;
  const isFixed = [...sizesInOp(write.op)].every((name) => name !== index && capturesOf(body).sizes.has(name));
  const reads = users.filter((user) => user !== write);
  // The part is read even if the loop does not run.
  const isSafeRead = (read: Instruction): boolean =>
    read.op.kind === "slice" &&
    read.op.ranges.every((each, axis) => sameRange(each, ranges[axis])) &&
    facts.isTotal(read);
  return isFixed && reads.length > 0 && reads.every(isSafeRead) ? { ranges, reads, write } : undefined;
}

/** `emitLoop` emits the loop over the parts. Emits nothing, and gives `undefined`, if there is no such part. */
export function carryParts(
  b: Builder,
  op: OpOf<"for">,
  initial: readonly Value[],
  facts: Facts,
  emitLoop: (body: Block, initial: readonly Value[]) => readonly Value[],
): Value[] | undefined {
  const parts = initial.map((_, k) => fixedPart(op, k, facts));
  if (parts.every((part) => !part)) return undefined;
  const squeezed = (x: Value): Value =>
    b.reshape(
      x,
      shapeOf(x).filter((size) => !isUnit(size)),
    );
  const starts = parts.map((part, k) => (part ? squeezed(b.slice(initial[k], part.ranges)) : initial[k]));
  const replaced = parts.flatMap((part) => (part ? [...part.reads, part.write] : []));
  const body = b.block(typesOf(starts), (carried) => {
    const cloner = new Cloner(b);
    for (const [k, part] of parts.entries()) {
      for (const { results } of part?.reads ?? []) cloner.bind(results, [b.reshape(carried[k], shapeOf(results[0]))]);
    }
    const instructions = op.body.instructions.filter((instruction) => !replaced.includes(instruction));
    const results = parts.map((part, k) => part?.write.operands[1] ?? op.body.results[k]);
    const next = cloner.inline({ ...op.body, instructions, results }, carried);
    return next.map((value, k) => (parts[k] ? squeezed(value) : value));
  });
  return emitLoop(body, starts).map((final, k) => {
    const part = parts[k];
    return part ? b.update(initial[k], part.ranges, b.reshape(final, shapeOf(part.write.operands[1]))) : final;
  });
}
