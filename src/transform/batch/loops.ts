// Turns a counted loop whose turns are independent into whole-tensor ops, which get vectors and threads. Each value that
// it carries must be written at a place of the turn's own, or be a sum or an extreme, which is then reordered
// as `+/` is.
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Builder, freshSize, isUnit, range } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Block, Instruction, OpKind, OpOf, Range, Reduction, Value } from "../../ir/ops.ts";
import { capturesOf } from "../../ir/traverse.ts";
import { shapeOf, typesOf } from "../../ir/types.ts";
import type { Facts } from "../facts.ts";
import { carryParts, usersOfCarried } from "./parts.ts";
import { batched } from "./tabulate.ts";
import { liftSums } from "./totals.ts";
import { findVarying, type Varying } from "./varying.ts";

/** What fuses into the kernel that uses it, and so takes no memory. */
const fusing: ReadonlySet<OpKind> = new Set([
  ...(["constant", "size", "iota", "map", "convert", "gather", "reduce"] as const),
  ...(["reshape", "coerce", "permute", "broadcast", "slice", "window", "stopGradient"] as const),
]);

/** A cheap first test, before the body is simplified. */
export const mayBeIndependent = ({ parameters, instructions }: Block): boolean =>
  parameters.length > 0 &&
  instructions.every(({ op }) => fusing.has(op.kind) || ["update", "bindSize", "if"].includes(op.kind));

/** How a carried value takes in `part` on each turn. */
interface Carry {
  readonly instruction: Instruction;
  readonly part: Value;
  /** Takes in the parts of all turns at once, stacked along a first axis. */
  finish(b: Builder, initial: Value, parts: Value): Value;
}

function asWrite(
  { index, from, body }: OpOf<"for">,
  writer: Instruction,
  users: readonly Instruction[],
): Carry | undefined {
  if (writer.op.kind !== "update") return undefined;
  const { ranges } = writer.op;
  const varies = (dim: Dim): boolean =>
    [...dims.variablesOf(dim)].some((name) => name === index || !capturesOf(body).sizes.has(name));
  const axis = ranges.findIndex(({ start }) => varies(start));
  const line = axis < 0 ? undefined : dims.linearIn(ranges[axis].start, index);
  if (!line || !dims.asConstant(line.slope) || varies(line.offset) || !isUnit(ranges[axis].size)) return undefined;
  if (ranges.toSpliced(axis, 1).some(({ start, size, step }) => [start, size, step].some(varies))) return undefined;
  const isOwnPlace = ({ start, size }: Range): boolean => dims.equal(start, ranges[axis].start) && isUnit(size);
  if (!users.every((user) => user === writer || (user.op.kind === "slice" && isOwnPlace(user.op.ranges[axis]))))
    return undefined;
  const finish: Carry["finish"] = (b, initial, parts) => {
    const all = range(dims.add(line.offset, dims.multiply(line.slope, from)), shapeOf(parts)[0], line.slope);
    const placed = b.transpose(parts, 0, axis + 1);
    return b.update(initial, ranges.with(axis, all), b.reshape(placed, shapeOf(placed).slice(1)));
  };
  return { instruction: writer, part: writer.operands[1], finish };
}

const reductions: Partial<Record<Elementwise, Reduction>> = {
  add: "sum",
  subtract: "sum",
  maximum: "max",
  minimum: "min",
};

/** A sum of a term that never changes, as in `time += step`, keeps its order. */
function asTotal(
  total: Value,
  step: Instruction,
  users: readonly Instruction[],
  varying: Varying,
  facts: Facts,
): Carry | undefined {
  const { op, operands } = step;
  const part = operands.find((operand) => operand !== total);
  if (op.kind !== "map" || users.length > 1 || !part || !varying.has(part)) return undefined;
  const reduction = reductions[op.function];
  // Turn by turn, equal extremes would share a derivative differently.
  if (!reduction || (reduction !== "sum" && facts.isDifferentiated)) return undefined;
  if (op.function === "subtract" && operands[0] !== total) return undefined;
  const finish: Carry["finish"] = (b, initial, parts) =>
    b.map(op.function, initial, b.reshape(b.reduce(reduction, parts, [0]), shapeOf(initial)));
  return { instruction: step, part, finish };
}

function carriesOf(op: OpOf<"for">, facts: Facts): Carry[] | undefined {
  const varying = findVarying(op);
  const carries = op.body.parameters.map((carried, k) => {
    const { users = [], last } = usersOfCarried(op.body, k) ?? {};
    if (!last) return undefined;
    const carry = asWrite(op, last, users) ?? asTotal(carried, last, users, varying, facts);
    return carry?.part === carried ? undefined : carry;
  });
  return carries.every((carry) => carry !== undefined) ? carries : undefined;
}

/**
 * A loop is often written to bound memory, so nothing larger than its results may come to be stored. That could happen
 * if a reduction fed a broadcast, or if several results shared work on a larger domain than their own.
 */
function staysSmall({ instructions }: Block, carries: readonly Carry[]): boolean {
  const reduced = new Set<Value>();
  for (const { op, operands, results } of instructions) {
    const isReduced = operands.some((operand) => reduced.has(operand));
    if (!fusing.has(op.kind) || (isReduced && ["broadcast", "gather", "window"].includes(op.kind))) return false;
    if (isReduced || op.kind === "reduce") reduced.add(results[0]);
  }
  return (
    carries.length === 1 || (reduced.size === 0 && carries.every(({ instruction }) => instruction.op.kind === "update"))
  );
}

/** The turns `from..from + size` at once. Emits nothing, and gives `undefined`, if they cannot be batched. */
function batchTurns(
  b: Builder,
  op: OpOf<"for">,
  carries: readonly Carry[],
  { start, size }: Range,
  initial: readonly Value[],
  facts: Facts,
): Value[] | undefined {
  const cloner = new Cloner(b);
  const index = cloner.rename(op.index);
  cloner.sizes.set(op.index, dims.add(start, dims.variable(index)));
  const instructions = op.body.instructions.filter((each) => !carries.some(({ instruction }) => instruction === each));
  const turn = { ...op.body, instructions, results: carries.map(({ part }) => part) };
  const body = b.block([], () => cloner.inline(turn, initial));
  const whole = batched(b, { kind: "tabulate", index, size, body }, facts);
  if (!whole || !staysSmall(whole.block, carries)) return undefined;
  const finish = (): Value[] => {
    const parts = whole.emit();
    return carries.map((carry, k) => carry.finish(b, initial[k], parts[k]));
  };
  return whole.isPartial ? b.if(b.map("less", 0, b.size(size)), finish, () => [...initial]) : finish();
}

/** A loop may count to 2^63, but an axis must fit a 32-bit target, so a loop that walks no tensor goes in strips. */
const stripLength = 2 ** 24;

const walksTensor = ({ index, body }: OpOf<"for">): boolean =>
  body.instructions.some(
    ({ op }) =>
      "ranges" in op && op.ranges.some(({ start }) => dims.asConstant(dims.linearIn(start, index)?.slope ?? dims.zero)),
  );

function batchLoop(b: Builder, op: OpOf<"for">, initial: readonly Value[], facts: Facts): Value[] | undefined {
  const carries = carriesOf(op, facts);
  if (!carries) return undefined;
  const turns = dims.subtract(op.to, op.from);
  if (walksTensor(op) || (dims.asConstant(turns) ?? Infinity) <= stripLength) {
    return batchTurns(
      b,
      op,
      carries,
      range(op.from, facts.isNatural(turns) ? turns : dims.max(turns, 0)),
      initial,
      facts,
    );
  }
  const index = freshSize("strip");
  const done = dims.multiply(dims.variable(index), stripLength);
  const strip = range(dims.add(op.from, done), dims.min(stripLength, dims.subtract(turns, done)));
  const body = b.block(typesOf(initial), (totals) => batchTurns(b, op, carries, strip, totals, facts) ?? []);
  const strips = dims.divide(dims.add(turns, stripLength - 1), stripLength);
  if (body.results.length === 0) return undefined;
  return b.emit({ kind: "for", index, from: dims.zero, to: strips, body }, initial, typesOf(initial));
}

/** Emits nothing, and gives `undefined`, if the loop is best left as it is. `tidy` simplifies a body for it. */
export function expandLoop(
  b: Builder,
  op: OpOf<"for">,
  initial: readonly Value[],
  facts: Facts,
  tidy: (body: Block) => Block,
): Value[] | undefined {
  const emitLoop = (body: Block, starts: readonly Value[]): Value[] => {
    const loop = { ...op, body: tidy(body) };
    return batchLoop(b, loop, starts, facts) ?? b.emit(loop, starts, typesOf(starts));
  };
  const batchLifted = () => {
    const lifted = liftSums(b, op.body);
    return lifted && batchLoop(b, { ...op, body: tidy(lifted) }, initial, facts);
  };
  return carryParts(b, op, initial, facts, emitLoop) ?? batchLoop(b, op, initial, facts) ?? batchLifted();
}
