// Tracks which leaves have a single reference, so that a loop of updates or pushes need not copy on every turn.
import { equal } from "../../dims/dim.ts";
import type { Block, Instruction, OpKind, Value } from "../ops.ts";
import { blocksOf, capturesOf, usesOf } from "../traverse.ts";
import type { Leaf } from "./primitives.ts";

const knownLastUsers = new WeakMap<Block, Map<Value, Instruction>>();

/** The instruction that is last to use each value. The block's results have none. */
function lastUsers(block: Block): ReadonlyMap<Value, Instruction> {
  let users = knownLastUsers.get(block);
  if (!users) {
    users = new Map();
    for (const user of block.instructions) for (const value of usesOf(user).values) users.set(value, user);
    for (const result of block.results) users.delete(result);
    knownLastUsers.set(block, users);
  }
  return users;
}

const inPlace: ReadonlySet<OpKind> = new Set(["update", "scatter", "set", "push"]);
/** These keep no reference to an operand. */
const readers: ReadonlySet<OpKind> = new Set(["slice", "gather", "length", "map", "reduce", "dot"]);

const occursOnce = (value: Value, values: readonly Value[]): boolean =>
  values.indexOf(value) === values.lastIndexOf(value);

/** One run of a block. `inherited` are the captured values that nothing uses after it. */
export class Lifetimes {
  constructor(
    private readonly block: Block,
    private readonly inherited: readonly Value[],
  ) {}

  private isLocal(value: Value): boolean {
    return !capturesOf(this.block).values.has(value) || this.inherited.includes(value);
  }

  endsAt(value: Value, instruction: Instruction): boolean {
    return lastUsers(this.block).get(value) === instruction && this.isLocal(value);
  }

  /** Whether the instruction takes over the operand's one reference. */
  movesInto(operand: Value, instruction: Instruction): boolean {
    const isCaptured = blocksOf(instruction.op).some((block) => capturesOf(block).values.has(operand));
    return this.endsAt(operand, instruction) && occursOnce(operand, instruction.operands) && !isCaptured;
  }

  /** Whether a `get` reads a place that the next use of its sequence, which is also the last, fills again. */
  vacates(read: Instruction): boolean {
    const [{ op }, [sequence], { instructions }] = [read, read.operands, this.block];
    const next = instructions.slice(instructions.indexOf(read) + 1).find((user) => usesOf(user).values.has(sequence));
    if (op.kind !== "get" || next?.op.kind !== "set") return false;
    return next.operands[0] === sequence && equal(next.op.index, op.index) && this.movesInto(sequence, next);
  }

  movesOut(result: Value): boolean {
    return this.isLocal(result) && occursOnce(result, this.block.results);
  }
}

export class Ownership {
  constructor(private readonly sole: WeakSet<object>) {}

  share(leaf: Leaf): void {
    if (typeof leaf === "object") this.sole.delete(leaf);
  }

  /** Notes the references that an instruction is about to make, and says whether it may change its first operand. */
  enter(instruction: Instruction, leaves: readonly Leaf[], lifetimes: Lifetimes): boolean {
    const { op, operands } = instruction;
    const [first] = leaves;
    if (op.kind === "get") return typeof first === "object" && this.sole.has(first) && lifetimes.vacates(instruction);
    if (readers.has(op.kind)) return false;
    for (const [k, operand] of operands.entries()) {
      if (!lifetimes.movesInto(operand, instruction)) this.share(leaves[k]);
    }
    const ownsFirst = typeof first === "object" && this.sole.has(first);
    // The copy of a sequence shares its elements with the original.
    if (!ownsFirst && inPlace.has(op.kind) && Array.isArray(first)) for (const element of first) this.share(element);
    return ownsFirst;
  }

  leave({ op }: Instruction, result: Leaf, ownedFirst: boolean): void {
    if (op.kind === "get" && !ownedFirst) this.share(result);
    else if (inPlace.has(op.kind) && typeof result === "object") this.sole.add(result);
  }
}
