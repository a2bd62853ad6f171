// Checks that a program is well formed: scopes here, and the rule of each op in `typing.ts`. A fault is Quoin's own.
import { leafTypes } from "../abi/layout.ts";
import { InternalError, invariant } from "../base/invariant.ts";
import type { DimName } from "../dims/dim.ts";
import type { Block, Instruction, IrFunction, Program, Value } from "./ops.ts";
import { printFunction } from "./print.ts";
import { blocksOf, indexOf, sizesInOp, sizesInType } from "./traverse.ts";
import { expectTypes, resultTypes } from "./typing.ts";

class Verifier {
  private readonly inScope = new Set<Value | DimName>();
  private readonly defined = new Set<Value>();
  /** The instruction that is being checked. */
  current?: Instruction;

  constructor(private readonly functions: Program["functions"]) {}

  block({ parameters, instructions, results }: Block, sizes: readonly DimName[]): void {
    const local: (Value | DimName)[] = [];
    const define = (item: Value | DimName): void => {
      if (typeof item === "string") invariant(!this.inScope.has(item), `the size ${item} is bound twice`);
      else {
        invariant(!this.defined.has(item), "a value is defined twice");
        this.expectSizes(sizesInType(item.type));
        this.defined.add(item);
      }
      this.inScope.add(item);
      local.push(item);
    };
    const owner = this.current;
    [...sizes, ...parameters].forEach(define);
    for (const instruction of instructions) {
      this.current = instruction;
      this.instruction(instruction);
      instruction.results.forEach(define);
      if (instruction.op.kind === "bindSize") define(instruction.op.name);
    }
    this.current = owner;
    this.expectValues(results, "result of the block");
    for (const item of local) this.inScope.delete(item);
  }

  private instruction({ op, operands, results }: Instruction): void {
    this.expectValues(operands, "operand");
    this.expectSizes(sizesInOp(op));
    const index = indexOf(op);
    for (const block of blocksOf(op)) this.block(block, index === undefined ? [] : [index]);
    expectTypes(results, resultTypes(op, { operands, results, functions: this.functions }), "results");
  }

  private expectValues(values: readonly Value[], what: string): void {
    for (const [k, value] of values.entries()) invariant(this.inScope.has(value), `${what} ${k} is not in scope`);
  }

  private expectSizes(names: ReadonlySet<DimName>): void {
    for (const name of names) invariant(this.inScope.has(name), `the size ${name} is not in scope`);
  }
}

function verifyFunction(source: IrFunction, { entry, signature, functions }: Program): void {
  const verifier = new Verifier(functions);
  try {
    verifier.block(source.body, source.sizes);
    if (source !== entry) return;
    const parameters = signature.parameters.flatMap(({ layout }) => leafTypes(layout));
    expectTypes(source.body.parameters, parameters, "entry's parameters");
    expectTypes(source.body.results, leafTypes(signature.result), "entry's results");
  } catch (error) {
    if (!(error instanceof InternalError)) throw error;
    const where = verifier.current ? `the ${verifier.current.op.kind} marked ">>>"` : source.name;
    throw new InternalError(`invalid IR in ${where}: ${error.message}\n${printFunction(source, verifier.current)}`);
  }
}

/** Throws an `InternalError` that shows the function at fault. */
export function verify(program: Program): void {
  for (const source of [program.entry, ...program.functions.values()]) verifyFunction(source, program);
}
