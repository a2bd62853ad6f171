// Turns a cheap `if` whose condition varies into `select`, so that both branches can be computed for all positions.
import { isStoredOnly } from "../../base/dtype.ts";
import type { Builder } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, OpKind, Value } from "../../ir/ops.ts";
import { blocksOf, instructionsIn } from "../../ir/traverse.ts";
import type { Facts } from "../facts.ts";
import { shield } from "../shield.ts";
import { Unbatchable, type Varying } from "./varying.ts";

const cheapKinds: ReadonlySet<OpKind> = new Set([
  ...(["constant", "size", "iota", "map", "convert"] as const),
  ...(["reshape", "permute", "broadcast", "slice", "stopGradient"] as const),
]);
const mostInstructions = 96;

const isSelectable = ({ type }: Value): boolean => type.kind === "tensor" && !isStoredOnly(type.dtype);

/** Adds the `if`s that must become `select`s. Throws if a branch is unsafe or costly to compute where it is not taken. */
function findBranches(block: Block, facts: Facts, varying: Varying, isInside: boolean, found: Set<Instruction>): void {
  if (isInside && [...instructionsIn(block)].length > mostInstructions) throw new Unbatchable();
  for (const instruction of block.instructions) {
    const { op, operands, results } = instruction;
    const selects = op.kind === "if" && (isInside || varying.has(operands[0]));
    const isFit = selects ? results.every(isSelectable) : cheapKinds.has(op.kind) && facts.isTotal(instruction);
    if ((selects || isInside) && !isFit) throw new Unbatchable();
    if (selects) found.add(instruction);
    for (const inner of blocksOf(op)) findBranches(inner, facts.inside(op), varying, selects, found);
  }
}

class Selector extends Cloner {
  /** The conditions under which the instruction at hand used to run. */
  private conditions: readonly Value[] = [];

  constructor(
    builder: Builder,
    private readonly branches: ReadonlySet<Instruction>,
  ) {
    super(builder);
  }

  private shielded(x: Value): Value {
    return this.conditions.reduce((kept, condition) => shield(this.builder, condition, kept), x);
  }

  private under(condition: Value, block: Block): Value[] {
    const outer = this.conditions;
    this.conditions = [...outer, condition];
    const results = this.inline(block);
    this.conditions = outer;
    return results;
  }

  protected override rewrite(instruction: Instruction): readonly Value[] {
    const { op } = instruction;
    const b = this.builder;
    const operands = instruction.operands.map(this.value);
    if (op.kind === "map") return [b.map(op.function, ...operands.map((x) => this.shielded(x)))];
    if (op.kind !== "if" || !this.branches.has(instruction)) return super.rewrite(instruction);
    const [condition] = operands;
    const [first, second] = [this.under(condition, op.whenTrue), this.under(b.map("not", condition), op.whenFalse)];
    return first.map((value, k) => b.map("select", condition, value, second[k]));
  }
}

/** `facts` hold inside the body. */
export function selectBranches(b: Builder, body: Block, facts: Facts, varying: Varying): Block {
  const branches = new Set<Instruction>();
  findBranches(body, facts, varying, false, branches);
  return branches.size === 0 ? body : new Selector(b, branches).block(body);
}
