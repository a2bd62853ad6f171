// Copies IR into a builder, with values and sizes substituted and every bound size renamed.
import type { LeafType } from "../abi/layout.ts";
import { asConstant, type Dim, type DimName, substitute, variable } from "../dims/dim.ts";
import { type Builder, freshSize } from "./builder.ts";
import type { Block, Instruction, IrFunction, Op, Program, Value } from "./ops.ts";
import { mapBlocks, substituteInOp } from "./traverse.ts";
import { mapTypeDims } from "./types.ts";

/** What has no entry in `values` or `sizes` stands for itself. A pass overrides `rewrite`. */
export class Cloner<B extends Builder = Builder> {
  readonly values = new Map<Value, Value>();
  readonly sizes = new Map<DimName, Dim>();

  constructor(readonly builder: B) {}

  readonly value = (value: Value): Value => this.values.get(value) ?? value;

  readonly dim = (dim: Dim): Dim =>
    asConstant(dim) === undefined ? substitute(dim, (name) => this.lookUp(name)) : dim;

  readonly type = (type: LeafType): LeafType => mapTypeDims(type, this.dim);

  /** The op with its own dimensions substituted. */
  op<O extends Op>(op: O): O {
    // Substitution keeps an op's kind.
    return substituteInOp(op, (name) => this.lookUp(name)) as O;
  }

  protected lookUp(name: DimName): Dim | undefined {
    return this.sizes.get(name);
  }

  bind(originals: readonly Value[], copies: readonly Value[]): void {
    for (const [k, original] of originals.entries()) this.values.set(original, copies[k]);
  }

  /** Emits a block's instructions where the builder stands, and gives its results. */
  inline(block: Block, parameters: readonly Value[] = []): Value[] {
    this.bind(block.parameters, parameters);
    for (const instruction of block.instructions) this.instruction(instruction);
    return block.results.map(this.value);
  }

  block(block: Block): Block {
    const types = block.parameters.map(({ type }) => this.type(type));
    return this.builder.block(types, (parameters) => this.inline(block, parameters));
  }

  instruction(instruction: Instruction): void {
    const outer = this.builder.span;
    this.builder.span = instruction.span;
    this.bind(instruction.results, this.rewrite(instruction));
    this.builder.span = outer;
  }

  /** Emits what takes an instruction's place, and gives the values that take the place of its results. */
  protected rewrite(instruction: Instruction): readonly Value[] {
    const op = mapBlocks(this.renamed(this.op(instruction.op)), (block) => this.block(block));
    const types = instruction.results.map(({ type }) => this.type(type));
    return this.builder.emit(op, instruction.operands.map(this.value), types);
  }

  /** The op, defining a fresh size in place of the one that it defines. */
  protected renamed(op: Op): Op {
    if (op.kind === "bindSize") return { ...op, name: this.rename(op.name) };
    return op.kind === "for" || op.kind === "tabulate" ? { ...op, index: this.rename(op.index) } : op;
  }

  rename(name: DimName): DimName {
    const fresh = freshSize(name);
    this.sizes.set(name, variable(fresh));
    return fresh;
  }
}

export function mapFunctions(program: Program, change: (source: IrFunction) => IrFunction): Program {
  const functions = new Map(Array.from(program.functions, ([name, source]) => [name, change(source)]));
  return { ...program, entry: change(program.entry), functions };
}
