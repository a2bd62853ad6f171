// Copies the body of a `tabulate` so that it computes every position at once.

import type { LeafType } from "../../abi/layout.ts";
import type { Atom, Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { tiled } from "../../ir/attention.ts";
import type { Builder } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, Op, OpOf, Value } from "../../ir/ops.ts";
import { isTiled } from "../../ir/ops.ts";
import { hasEffects } from "../../ir/traverse.ts";
import { elementTypeOf, sameType, shapeOf } from "../../ir/types.ts";
import type { Facts } from "../facts.ts";
import { shield } from "../shield.ts";
import type { Batch, BatchRule } from "./batch.ts";
import { batchRules, type PlainKind } from "./rules.ts";
import { Unbatchable, usesVarying, type Varying } from "./varying.ts";

export class Batcher extends Cloner implements Batch {
  readonly b = this.builder;
  /** Whether the copy does something that the body does only if there is a position, and that may not be harmless. */
  isPartial = false;
  /** The values of the varying sizes that `bindSize` names. */
  private readonly bound = new Map<DimName, Value>();

  /** `facts` hold outside the `tabulate`. */
  constructor(
    builder: Builder,
    private readonly index: DimName,
    readonly size: Dim,
    private readonly varying: Varying,
    private facts: Facts,
  ) {
    super(builder);
  }

  readonly varies = (source: Value | Dim): boolean =>
    "type" in source ? this.varying.has(source) : [...dims.variablesOf(source)].some((name) => this.varying.has(name));

  readonly lifted = (source: Value): Value =>
    this.varies(source) ? this.value(source) : this.lift(this.value(source));

  needsRows(): void {
    this.isPartial = true;
  }

  batchedType(source: LeafType): LeafType {
    return this.withBatchAxis(this.type(source));
  }

  line(source: Dim): { slope: Dim; offset: Dim } | undefined {
    const line = dims.linearIn(source, this.index);
    if (!line || this.varies(line.slope) || this.varies(line.offset)) return undefined;
    return { slope: this.dim(line.slope), offset: this.dim(line.offset) };
  }

  positions(source: Dim): Value {
    const { b } = this;
    if (!this.varies(source)) return b.size(this.dim(source));
    const times = (product: Value, atom: Atom): Value => b.map("multiply", product, this.atomPositions(atom));
    return source.terms
      .map(({ coefficient, factors }) => factors.reduce(times, b.size(coefficient)))
      .reduce((sum, term) => b.map("add", sum, term));
  }

  private atomPositions(atom: Atom): Value {
    const { b } = this;
    if (!this.varies(dims.fromAtom(atom))) return this.positions(dims.fromAtom(atom));
    if (atom.kind === "variable") return this.bound.get(atom.key) ?? b.iota([this.size]);
    const [left, right] = [this.positions(atom.left), this.positions(atom.right)];
    if (atom.kind === "min" || atom.kind === "max")
      return b.map(atom.kind === "min" ? "minimum" : "maximum", left, right);
    // Dimensions round down, and elements toward zero.
    const rest = b.map("remainder", left, right);
    const signsDiffer = b.map("notEqual", b.map("less", rest, 0), b.map("less", right, 0));
    const borrows = b.map("and", b.map("notEqual", rest, 0), signsDiffer);
    if (atom.kind === "mod") return b.map("select", borrows, b.map("add", rest, right), rest);
    return b.map("subtract", b.map("divide", left, right), b.convert(borrows, "i64"));
  }

  protected override lookUp(name: DimName): Dim | undefined {
    if (this.varying.has(name)) throw new Unbatchable();
    return super.lookUp(name);
  }

  private withBatchAxis(type: LeafType): LeafType {
    if (type.kind === "tensor") return { ...type, shape: [this.size, ...type.shape] };
    if (type.kind === "sequence") return { ...type, element: this.withBatchAxis(type.element) };
    throw new Unbatchable();
  }

  private lift(copy: Value): Value {
    const { b } = this;
    const type = this.withBatchAxis(copy.type);
    if (type.kind === "tensor") return b.broadcast(copy, type.shape);
    const empty = b.sequence(elementTypeOf({ type }), []);
    return b.overPositions(copy, empty, (all, k) => b.push(all, this.lift(b.get(copy, k))));
  }

  /** The copies of `sources`, each with the batch axis if the value that it becomes has one. */
  private like(sources: readonly Value[], targets: readonly Value[]): Value[] {
    return sources.map((source, k) => (this.varies(targets[k]) ? this.lifted(source) : this.value(source)));
  }

  private nested(op: Op, block: Block, parameters: readonly Value[], targets: readonly Value[]): Value[] {
    const outer = this.facts;
    this.facts = outer.inside(op);
    this.inline(block, parameters);
    this.facts = outer;
    return this.like(block.results, targets);
  }

  protected override rewrite(source: Instruction): readonly Value[] {
    const instruction = this.shielded(source);
    const { op, operands, results } = instruction;
    if ((op.kind === "effect" && hasEffects(instruction)) || op.kind === "call") throw new Unbatchable();
    if (op.kind === "if" || "body" in op) return this.control(instruction);
    if (!usesVarying(instruction, this.varying)) {
      if (op.kind !== "bindSize" && !this.facts.isTotal(instruction)) this.needsRows();
      return super.rewrite(instruction);
    }
    // An op on an empty batch of tensors does nothing, as long as their other sizes make sense.
    const isVacuous = ({ type }: Value) =>
      type.kind === "tensor" && type.shape.every((size) => this.facts.isNatural(size));
    if (![...operands.filter(this.varies), ...results].every(isVacuous)) this.needsRows();
    if (this.hasFixedCondition(instruction)) this.needsRows();
    if (op.kind === "assert") return this.assert(op, operands);
    if (op.kind === "bindSize") {
      this.bound.set(op.name, this.value(operands[0]));
      return [];
    }
    const [result] = results;
    const expected = this.varies(result) ? this.batchedType(result.type) : this.type(result.type);
    return [this.b.coerce(this.apply(op.kind, op, operands, result), expected)];
  }

  /** What does not vary is computed even for an empty batch, and must then pass no derivative on. */
  private shielded(instruction: Instruction): Instruction {
    const { b, facts, size } = this;
    if (!facts.mayBeSteep(instruction) || usesVarying(instruction, this.varying)) return instruction;
    if (facts.runsAtLeastOnce({ from: dims.zero, to: size })) return instruction;
    const hasRows = b.map("less", 0, b.size(size));
    const operands = instruction.operands.map(({ type }): Value => ({ type }));
    this.bind(
      operands,
      instruction.operands.map((x) => shield(b, hasRows, this.value(x))),
    );
    return { ...instruction, operands };
  }

  /**
   * Whether an op on varying tensors has a condition that is the same at every position, and may hold only because there is
   * one. A kernel reads what does not vary before its loop over the batch, however short that is.
   */
  private hasFixedCondition(instruction: Instruction): boolean {
    const { op, operands } = instruction;
    const [x, ...ids] = operands;
    switch (op.kind) {
      case "gather":
        return !ids.every(this.varies);
      case "slice":
        return op.ranges.some((range, axis) => !this.varies(range.start) && !this.facts.fits(range, shapeOf(x)[axis]));
      case "coerce":
        return !sameType(x.type, instruction.results[0].type);
      case "reshape":
      case "window":
      case "argsort":
        return !this.facts.isTotal(instruction);
      default:
        return false;
    }
  }

  private apply<K extends PlainKind>(kind: K, op: OpOf<K>, operands: readonly Value[], result: Value): Value {
    const rule: BatchRule<K> | null = batchRules[kind];
    if (!rule) throw new Unbatchable();
    return rule(this, op, operands, result);
  }

  /** Tests all positions at once, and walks them only to report the first that fails. */
  private assert(op: OpOf<"assert">, operands: readonly Value[]): Value[] {
    const { b } = this;
    const { failure } = this.op(op);
    const [holds, ...shown] = operands;
    if (shown.some((operand) => this.varies(operand) && operand.type.kind !== "tensor")) throw new Unbatchable();
    const report = (position: Dim): Value[] => {
      const at = (operand: Value) =>
        this.varies(operand) ? b.row(this.value(operand), position) : this.value(operand);
      b.assert(at(holds), failure, shown.map(at));
      return [];
    };
    const walk = (): Value[] => b.for(0, this.size, [], report);
    return b.if(b.reduceAll("min", this.lifted(holds)), () => [], walk);
  }

  private control(instruction: Instruction): readonly Value[] {
    const { b } = this;
    const { op, operands, results } = instruction;
    const uniform = (condition: Value): Value => {
      if (this.varies(condition)) throw new Unbatchable();
      return this.value(condition);
    };
    switch (op.kind) {
      case "if": {
        const branch = (block: Block) => () => this.nested(op, block, [], results);
        return b.if(uniform(operands[0]), branch(op.whenTrue), branch(op.whenFalse));
      }
      case "for": {
        const step = (_: Dim, carried: Value[]) => this.nested(op, op.body, carried, results);
        const initial = this.like(operands, results);
        return b.for(this.dim(op.from), this.dim(op.to), initial, step, this.rename(op.index), op.isOrdered);
      }
      case "while": {
        const [go, again] = [operands[0], op.body.results[0]];
        if (this.varies(again)) throw new Unbatchable();
        this.needsRows();
        const step = (carried: Value[]) => this.nested(op, op.body, carried, [again, ...results]);
        return b.while(uniform(go), this.like(operands.slice(1), results), step);
      }
      case "composite":
        if (!this.facts.isTotal(instruction)) this.needsRows();
        return this.composite(op, operands);
      default:
        throw new Unbatchable();
    }
  }

  private composite({ composite, body }: OpOf<"composite">, operands: readonly Value[]): Value[] {
    const [x, ...settings] = operands;
    const meaning = (parameters: Value[]) => this.inline(body, parameters);
    if (isTiled(composite)) {
      const lifted = operands.some(this.varies) ? this.lifted : this.value;
      return tiled(this.b, composite, operands.map(lifted));
    }
    if (settings.some(this.varies)) return meaning(operands.map(this.value));
    const shift = shapeOf(this.value(x)).length - shapeOf(x).length;
    const shifted = { ...composite, axes: composite.axes.map((axis) => axis + shift) };
    return this.b.composite(shifted, operands.map(this.value), meaning);
  }
}
