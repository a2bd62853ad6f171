// Brings a loop's conditional sums into the plain form that batching knows: `if c { s + x } else { s }` becomes
// `s + if c { x } else { -0.0 }`. Adding negative zero changes no number.
import type { Builder } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";

/** The instruction by which a block adds to `total` or subtracts from it, if that is its result of this number. */
function adderOf({ instructions, results }: Block, number: number, total: Value): Instruction | undefined {
  const last = instructions.find((instruction) => instruction.results[0] === results[number]);
  if (last?.op.kind !== "map") return undefined;
  const [a, b] = last.operands;
  const adds = last.op.function === "add" && (a === total) !== (b === total);
  return adds || (last.op.function === "subtract" && a === total && b !== total) ? last : undefined;
}

class Lifter extends Cloner {
  hasLifted = false;

  constructor(
    builder: Builder,
    private readonly totals: readonly Value[],
  ) {
    super(builder);
  }

  /** What an instruction from `adderOf` adds. */
  private termOf({ op, operands }: Instruction, total: Value): Value {
    const term = this.value(operands[operands[0] === total ? 1 : 0]);
    return op.kind === "map" && op.function === "subtract" ? this.builder.map("negate", term) : term;
  }

  protected override rewrite(instruction: Instruction): readonly Value[] {
    const { op, operands, results } = instruction;
    if (op.kind !== "if") return super.rewrite(instruction);
    const b = this.builder;
    const branches = [op.whenTrue, op.whenFalse];
    const totals = results.map((_, k) =>
      this.totals.find(
        (total) =>
          branches.some((branch) => adderOf(branch, k, total)) &&
          branches.every((branch) => branch.results[k] === total || adderOf(branch, k, total)),
      ),
    );
    if (!totals.some(Boolean)) return super.rewrite(instruction);
    this.hasLifted = true;
    const [whenTrue, whenFalse] = branches.map(
      (branch) => () =>
        this.inline(branch).map((result, k) => {
          const total = totals[k];
          if (!total) return result;
          const adder = adderOf(branch, k, total);
          return adder ? this.termOf(adder, total) : b.full(dtypeOf(result), shapeOf(result), -0);
        }),
    );
    return b.if(this.value(operands[0]), whenTrue, whenFalse).map((result, k) => {
      const total = totals[k];
      return total ? b.map("add", this.value(total), result) : result;
    });
  }
}

/** Undefined if the body of the loop has no conditional sum. The new body holds dead code. */
export function liftSums(b: Builder, body: Block): Block | undefined {
  if (!body.instructions.some(({ op }) => op.kind === "if")) return undefined;
  const lifter = new Lifter(b, body.parameters);
  const lifted = lifter.block(body);
  return lifter.hasLifted ? lifted : undefined;
}
