// Simplification: rewrite rules and common subexpressions, settled control flow, dead code, and loop invariants.
import type { Span } from "../../base/source.ts";
import { asConstant, subtract } from "../../dims/dim.ts";
import { range } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import { type Block, type Instruction, isTiled, type OpOf, type Value } from "../../ir/ops.ts";
import { blocksOf, capturesOf } from "../../ir/traverse.ts";
import { shapeOf } from "../../ir/types.ts";
import type { Facts } from "../facts.ts";
import { removeDeadCode } from "./dead-code.ts";
import { asSize } from "./elements.ts";
import { Folder } from "./folder.ts";
import { hoistInvariants } from "./hoist.ts";
import { rules } from "./rules.ts";

/** The values that have several uses. A use inside a nested block counts as several. */
function findShared(block: Block, shared = new Set<Value>()): Set<Value> {
  const used = new Set<Value>();
  const use = (value: Value): void => void (used.has(value) ? shared : used).add(value);
  for (const { op, operands } of block.instructions) {
    operands.forEach(use);
    for (const inner of blocksOf(op)) {
      for (const value of capturesOf(inner).values) shared.add(value);
      findShared(inner, shared);
    }
  }
  block.results.forEach(use);
  return shared;
}

class Simplifier extends Cloner<Folder> {
  constructor(
    span: Span,
    private readonly shared: ReadonlySet<Value>,
    private readonly lowers: boolean,
    isDifferentiated: boolean,
  ) {
    super(new Folder(span, rules));
    this.builder.isDifferentiated = isDifferentiated;
  }

  override bind(originals: readonly Value[], copies: readonly Value[]): void {
    super.bind(originals, copies);
    for (const [k, original] of originals.entries()) if (this.shared.has(original)) this.builder.markShared(copies[k]);
  }

  protected override rewrite(instruction: Instruction): readonly Value[] {
    return this.settle(instruction) ?? super.rewrite(instruction);
  }

  private settle(instruction: Instruction): readonly Value[] | undefined {
    const { op } = instruction;
    const operands = instruction.operands.map(this.value);
    const b = this.builder;
    switch (op.kind) {
      case "stopGradient":
        return this.lowers ? operands : undefined;
      case "composite": {
        if (this.lowers && !isTiled(op.composite)) return this.inline(op.body, operands);
        const body = b.isolated(() => this.block(op.body));
        return b.emit({ ...op, body }, operands, [body.results[0].type]);
      }
      case "bindSize": {
        const size = asSize(b, operands[0]);
        if (size) this.sizes.set(op.name, size);
        return size && [];
      }
      case "gather":
        return this.lowers ? this.asView(operands) : undefined;
      case "assert":
        return b.literal(operands[0]) ? [] : undefined;
      case "if":
        return this.if(op, operands[0], instruction);
      case "for":
        return this.for(op, operands);
      case "while":
        return b.literal(operands[0]) === 0n ? operands.slice(1) : undefined;
      case "vjp":
      case "jvp":
        return this.derivative(instruction);
      default:
        return undefined;
    }
  }

  private derivative(instruction: Instruction): readonly Value[] {
    const outer = this.builder.isDifferentiated;
    this.builder.isDifferentiated = true;
    const results = super.rewrite(instruction);
    this.builder.isDifferentiated = outer;
    return results;
  }

  /** One matrix that the data choose, such as an expert's weights, need not be copied for a product to read it. */
  private asView([x, ...ids]: readonly Value[]): readonly Value[] | undefined {
    const b = this.builder;
    const rest = shapeOf(x).slice(ids.length);
    if (rest.length < 2 || shapeOf(ids[0]).length > 0) return undefined;
    const picked = ids.map((id) => range(asSize(b, id) ?? b.bindSize(id), 1));
    return [b.reshape(b.slice(x, [...picked, ...rest.map((size) => range(0, size))]), rest)];
  }

  private if({ whenTrue, whenFalse }: OpOf<"if">, condition: Value, instruction: Instruction): readonly Value[] {
    const known = this.builder.literal(condition);
    if (known !== undefined) return this.inline(known ? whenTrue : whenFalse);
    return super
      .rewrite(instruction)
      .map((result, k) => (whenTrue.results[k] === whenFalse.results[k] ? this.value(whenTrue.results[k]) : result));
  }

  private for({ index, from, to, body, isOrdered }: OpOf<"for">, initial: readonly Value[]): readonly Value[] {
    const [start, end] = [this.dim(from), this.dim(to)];
    const turns = asConstant(subtract(end, start)) ?? Infinity;
    if (turns <= 0) return initial;
    if (turns === 1) {
      this.sizes.set(index, start);
      return this.inline(body, initial);
    }
    // A carried value that never changes is used from outside, and its slot in the loop dies.
    const settled = (carried: readonly Value[]): Value[] =>
      carried.map((value, k) => (body.results[k] === body.parameters[k] ? initial[k] : value));
    const step = (_: unknown, carried: Value[]): Value[] => this.inline(body, settled(carried));
    return settled(this.builder.for(start, end, initial, step, this.rename(index), isOrdered));
  }
}

export interface Setting {
  readonly span: Span;
  /** What holds where the block stands. */
  readonly facts: Facts;
  /** Also replaces all but tiled composites by their meanings, and drops `stopGradient`: no derivative can be taken afterwards. */
  readonly lowers?: boolean;
}

export function simplify(block: Block, { span, facts, lowers = false }: Setting): Block {
  const live = removeDeadCode(new Simplifier(span, findShared(block), lowers, facts.isDifferentiated).block(block));
  return hoistInvariants(live, facts);
}
