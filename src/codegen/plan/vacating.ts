// Finds the reads of a sequence that may take their element out of it, because nothing will look for it there again.
// The element then has one reference, so that `caches[l].keys[t] = k` writes in place, and a tape shrinks as it is read.
import * as dims from "../../dims/dim.ts";
import type { Instruction, OpOf, Value } from "../../ir/ops.ts";
import { hasBuffer, isWork, type Region, readBy, type Step, takenBy, usedBy } from "./host-ir.ts";

type Read = Instruction<OpOf<"get">>;

const isRead = (instruction: Instruction): instruction is Read =>
  instruction.op.kind === "get" && hasBuffer(instruction.results[0]);

/** The steps of a region that mention each sequence, in order. */
function mentionsIn({ steps }: Region): ReadonlyMap<Value, readonly Step[]> {
  const mentions = new Map<Value, Step[]>();
  for (const step of steps) {
    for (const value of new Set(isWork(step) ? usedBy(step) : "value" in step ? [step.value] : [])) {
      if (value.type.kind === "sequence") mentions.get(value)?.push(step) ?? mentions.set(value, [step]);
    }
  }
  return mentions;
}

const readIn = (step: Step | undefined): Read | undefined =>
  step?.kind === "instruction" && isRead(step.instruction) ? step.instruction : undefined;

/** A read whose place is filled again by the next step, which takes the region's own reference to the sequence. */
function readBeforeSet(sequence: Value, step: Step, next: Step): Read | undefined {
  const read = readIn(step);
  if (!read || next.kind !== "instruction" || next.instruction.op.kind !== "set") return undefined;
  const { op, operands } = next.instruction;
  return operands[0] === sequence && dims.equal(op.index, read.op.index) ? read : undefined;
}

/** The one read by a loop that is the last to use a sequence, if each turn reads a place of its own. */
function readInLastLoop(sequence: Value, step: Step, next: Step): Read | undefined {
  if (next.kind !== "release" || step.kind !== "instruction" || step.instruction.op.kind !== "for") return undefined;
  if (takenBy(step).includes(sequence) || !readBy(step).has(sequence)) return undefined;
  const [body] = step.regions;
  const mentions = mentionsIn(body).get(sequence) ?? [];
  const read = mentions.length === 1 ? readIn(mentions[0]) : undefined;
  if (!read) return undefined;
  const sizesOfTurn = body.steps.flatMap((inner) =>
    inner.kind === "instruction" && inner.instruction.op.kind === "bindSize" ? [inner.instruction.op.name] : [],
  );
  const line = dims.linearIn(read.op.index, step.instruction.op.index);
  const movesOn = line !== undefined && (dims.asConstant(line.slope) ?? 0) !== 0;
  return movesOn && !sizesOfTurn.some((name) => dims.mentions(read.op.index, name)) ? read : undefined;
}

/** Takes a region whose references have been planned. */
export function vacatingReads(region: Region, found = new Set<Instruction>()): ReadonlySet<Instruction> {
  for (const [sequence, steps] of mentionsIn(region)) {
    for (let place = 0; place + 1 < steps.length; place++) {
      const [step, next] = [steps[place], steps[place + 1]];
      const read = readBeforeSet(sequence, step, next) ?? readInLastLoop(sequence, step, next);
      if (read) found.add(read);
    }
  }
  for (const step of region.steps) {
    if (step.kind === "instruction") for (const inner of step.regions) vacatingReads(inner, found);
  }
  return found;
}
