// Constants that are computed. Each is computed once, as the entry starts, and is passed to the functions that stay
// functions. Which ones a function needs is known only when all code is built, so its calls are completed last.
import { present } from "../base/invariant.ts";
import type { FunctionDefinition } from "../check/tree.ts";
import type { Block, Instruction, IrFunction, Value } from "../ir/ops.ts";
import type { Emitter } from "./emitter.ts";

/** Code that is built apart: the entry, a constant's value, or a function that stays one. */
export class Part {
  readonly uses = new Set<Part>();
  /** The operands of its calls. */
  readonly calls = new Map<Value[], Part>();
  /** In a function, the parameters that stand for each constant. */
  readonly received = new Map<Part, readonly Value[]>();
  /** Absent until it is built. */
  block?: Block;

  constructor(
    readonly kind: "entry" | "constant" | "function",
    readonly definition: FunctionDefinition,
    readonly name = definition.name,
  ) {}

  get built(): Block {
    return present(this.block, `code of ${this.name}`);
  }

  /** A constant's leaves, as this code names them. */
  leavesOf(constant: Part): readonly Value[] {
    const { results } = constant.built;
    if (this.kind !== "function") return results;
    const leaves = this.received.get(constant) ?? results.map(({ type }) => ({ type }));
    this.received.set(constant, leaves);
    return leaves;
  }
}

function refuseCycle(b: Emitter, { definition }: Part): never {
  b.span = definition.span;
  return b.refuse("E1102", `\`${definition.name}\` is defined in terms of itself`);
}

/** A number or a text that is known is written again, so that it is known in a function too. */
export function readConstant(b: Emitter, user: Part, constant: Part): Value[] {
  const { results } = constant.block ?? refuseCycle(b, constant);
  user.uses.add(constant);
  return user.leavesOf(constant).map((leaf, k) => b.restated(results[k]) ?? leaf);
}

/** The constants that a part reads, itself or through its calls. */
function constantsOf(part: Part): Part[] {
  const reached = new Set(part.uses);
  for (const used of reached) if (used.kind === "function") for (const next of used.uses) reached.add(next);
  return [...reached].filter(({ kind }) => kind === "constant");
}

/** Each constant comes after those that it needs. There is no recursion, since a chain can be as long as the program. */
function inOrder(b: Emitter, entry: Part): Part[] {
  const [order, open] = [new Set<Part>(), new Set<Part>()];
  const stack = constantsOf(entry).reverse();
  for (let next = stack.at(-1); next; next = stack.at(-1)) {
    if (open.delete(next) || order.has(next)) {
      order.add(next);
      stack.pop();
      continue;
    }
    open.add(next);
    for (const needed of constantsOf(next).reverse()) stack.push(open.has(needed) ? refuseCycle(b, needed) : needed);
  }
  return [...order];
}

/** Completes the calls. Gives the instructions that the entry starts with, and the functions with their new parameters. */
export function link(
  b: Emitter,
  entry: Part,
  functions: ReadonlyMap<Part, IrFunction>,
): { prelude: Instruction[]; linked: IrFunction[] } {
  const constants = inOrder(b, entry);
  const needs = new Map(Array.from(functions.keys(), (part) => [part, constants.length > 0 ? constantsOf(part) : []]));
  const passed = (user: Part, callee: Part): Value[] =>
    present(needs.get(callee), "callee").flatMap((constant) => user.leavesOf(constant));
  for (const part of [entry, ...constants, ...functions.keys()]) {
    for (const [operands, callee] of part.calls) operands.push(...passed(part, callee));
  }
  return {
    prelude: constants.flatMap(({ built }) => built.instructions),
    linked: Array.from(functions, ([part, fn]) => {
      const parameters = [...fn.body.parameters, ...passed(part, part)];
      return { ...fn, body: { ...fn.body, parameters } };
    }),
  };
}
