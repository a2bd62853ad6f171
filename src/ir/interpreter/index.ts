// The reference interpreter: slow, plain, and the oracle for every back end. A broken shape or bound is Quoin's fault.

import { type Effect, nothing, sizesOfEffect } from "../../abi/effect.ts";
import { elementCount } from "../../base/dtype.ts";
import { InternalError, invariant, present } from "../../base/invariant.ts";
import { limits } from "../../base/limits.ts";
import { placeOf } from "../../base/source.ts";
import { type Dim, type DimName, DimOverflow, evaluate } from "../../dims/dim.ts";
import { type Block, type Instruction, type IrFunction, isTiled, type OpOf, type Program, type Value } from "../ops.ts";
import { usesOf } from "../traverse.ts";
import { dtypeOf, shapeOf } from "../types.ts";
import { Lifetimes, Ownership } from "./ownership.ts";
import { applyPrimitive, asTensor, expectLeaf, type Leaf } from "./primitives.ts";
import { concat } from "./tensors.ts";

export type { Leaf };

/** Takes the values of `sizesOfEffect` and the operands, and gives the results. It throws for a `fail`. */
export type Perform = (effect: Effect, sizes: readonly number[], operands: readonly Leaf[]) => readonly Leaf[];

interface Call {
  readonly callee: string;
  readonly sizes: readonly number[];
  readonly operands: readonly Leaf[];
  readonly site: Instruction;
}

/** A computation that hands its calls to `interpret`, so that recursion does not use JavaScript's stack. */
type Run = Generator<Call, readonly Leaf[], readonly Leaf[]>;

const isTrue = (leaf: Leaf): boolean => asTensor(leaf).data[0] === 1;

/** One call of a function. */
class Frame {
  private readonly values = new Map<Value, Leaf>();
  private readonly sizes = new Map<DimName, number>();

  constructor(
    private readonly perform: Perform,
    private readonly ownership: Ownership,
  ) {}

  private readonly value = (value: Value): Leaf => present(this.values.get(value), "value");

  private readonly variable = (name: DimName): number => present(this.sizes.get(name), `size ${name}`);

  private readonly size = (dim: Dim): number => evaluate(dim, this.variable);

  start({ sizes: names, body }: IrFunction, sizes: readonly number[], operands: readonly Leaf[]): Run {
    for (const [k, name] of names.entries()) this.sizes.set(name, sizes[k]);
    for (const [k, { type }] of body.parameters.entries()) expectLeaf(operands[k], type, this.size);
    return this.block(body, operands);
  }

  private bind(values: readonly Value[], leaves: readonly Leaf[]): void {
    for (const [k, value] of values.entries()) this.values.set(value, leaves[k]);
  }

  private *block(block: Block, parameters: readonly Leaf[], inherited: readonly Value[] = []): Run {
    const lifetimes = new Lifetimes(block, inherited);
    this.bind(block.parameters, parameters);
    for (const instruction of block.instructions) {
      try {
        this.bind(instruction.results, yield* this.instruction(instruction, lifetimes));
      } catch (error) {
        if (error instanceof DimOverflow)
          this.effect(failure(instruction, "the interpreter keeps sizes and loop bounds below 2^53"), []);
        if (error instanceof InternalError && !error.cause) throw locate(error, instruction);
        throw error;
      }
    }
    for (const result of block.results) if (!lifetimes.movesOut(result)) this.ownership.share(this.value(result));
    return block.results.map(this.value);
  }

  private *instruction(instruction: Instruction, lifetimes: Lifetimes): Run {
    const { op, results } = instruction;
    const operands = instruction.operands.map(this.value);
    const ownsFirst = this.ownership.enter(instruction, operands, lifetimes);
    switch (op.kind) {
      case "bindSize":
        this.sizes.set(op.name, Number(asTensor(operands[0]).data[0]));
        return [];
      case "effect": {
        const leaves = this.effect(op.effect, operands);
        for (const [k, { type }] of results.entries()) expectLeaf(leaves[k], type, this.size);
        return leaves;
      }
      case "assert":
        return isTrue(operands[0]) ? [] : this.effect(op.failure, operands.slice(1));
      case "if": {
        const ending = [...usesOf(instruction).values].filter((value) => lifetimes.endsAt(value, instruction));
        return yield* this.block(isTrue(operands[0]) ? op.whenTrue : op.whenFalse, [], ending);
      }
      case "for":
        return yield* this.for(op, operands);
      case "while": {
        let state: readonly Leaf[] = operands;
        while (isTrue(state[0])) state = yield* this.block(op.body, state.slice(1));
        return state.slice(1);
      }
      case "tabulate":
        return yield* this.tabulate(op, results);
      case "composite":
        if (isTiled(op.composite) && op.composite.isCausal) {
          const [queries, keys] = operands.slice(0, 2).map((operand) => asTensor(operand).shape.slice(-2)[0]);
          invariant(queries <= keys, `${queries} causal queries have only ${keys} keys`);
        }
        return yield* this.block(op.body, operands);
      case "call":
        return yield { callee: op.callee, sizes: op.sizes.map(this.size), operands, site: instruction };
      case "vjp":
      case "jvp":
        throw new InternalError("derivatives must be expanded before a program runs");
      default: {
        const [{ type }] = results;
        if (type.kind === "tensor" && elementCount(type.shape.map(this.size)) > limits.interpretedElements) {
          this.effect(
            failure(
              instruction,
              `this tensor has more than ${limits.interpretedElements} elements, the interpreter's limit`,
            ),
            [],
          );
        }
        const leaf = applyPrimitive(op.kind, op, { operands, type, size: this.size, ownsFirst });
        if (op.kind !== "undefined") expectLeaf(leaf, type, this.size);
        this.ownership.leave(instruction, leaf, ownsFirst);
        return [leaf];
      }
    }
  }

  private effect(effect: Effect, operands: readonly Leaf[]): readonly Leaf[] {
    return this.perform(effect, sizesOfEffect(effect).map(this.variable), operands);
  }

  private *for({ index, from, to, body }: OpOf<"for">, initial: readonly Leaf[]): Run {
    let carried = initial;
    for (let position = this.size(from), end = this.size(to); position < end; position++) {
      this.sizes.set(index, position);
      carried = yield* this.block(body, carried);
    }
    return carried;
  }

  private *tabulate({ index, size, body }: OpOf<"tabulate">, results: readonly Value[]): Run {
    const rows: (readonly Leaf[])[] = [];
    for (let position = 0, end = this.size(size); position < end; position++) {
      this.sizes.set(index, position);
      rows.push(yield* this.block(body, []));
    }
    return results.map((result, k) => {
      const parts = rows.map((row) => asTensor(row[k])).map((part) => ({ ...part, shape: [1, ...part.shape] }));
      return concat(parts, 0, dtypeOf(result), shapeOf(result).map(this.size));
    });
  }
}

function locate(cause: InternalError, { op, span }: Instruction): InternalError {
  const { file, line, column } = placeOf(span);
  return new InternalError(`${cause.message}, in the ${op.kind} at ${file}:${line}:${column}`, { cause });
}

function failure({ span }: Instruction, message: string): Effect {
  return { action: { kind: "fail", pieces: [message] }, operands: [], result: nothing, place: placeOf(span) };
}

/** Runs the entry on the values of its sizes and the leaves of its parameters, which it changes only if they are `given`. */
export function interpret(
  program: Program,
  sizes: readonly number[],
  leaves: readonly Leaf[],
  perform: Perform,
  given: readonly object[] = [],
): readonly Leaf[] {
  const ownership = new Ownership(new WeakSet(given));
  const stack = [new Frame(perform, ownership).start(program.entry, sizes, leaves)];
  let returned: readonly Leaf[] = [];
  while (stack.length > 0) {
    const step = stack[stack.length - 1].next(returned);
    if (step.done) {
      returned = step.value;
      stack.pop();
      continue;
    }
    const call = step.value;
    if (stack.length > limits.callDepth)
      perform(failure(call.site, `calls are nested more than ${limits.callDepth} deep`), [], []);
    const callee = program.functions.get(call.callee);
    invariant(callee, `there is no function ${call.callee}`);
    stack.push(new Frame(perform, ownership).start(callee, call.sizes, call.operands));
  }
  return returned;
}
