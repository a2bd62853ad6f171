// Looks inside instructions: their blocks, the dimensions they mention, what they use, and whether they have effects.
import type { Effect } from "../abi/effect.ts";
import type { Layout, LeafType } from "../abi/layout.ts";
import { unreachable } from "../base/invariant.ts";
import { type Dim, type DimName, substitute, variablesOf } from "../dims/dim.ts";
import type { Block, Instruction, Op, Value } from "./ops.ts";

export function blocksOf(op: Op): Block[] {
  if (op.kind === "if") return [op.whenTrue, op.whenFalse];
  return "body" in op ? [op.body] : [];
}

export function mapBlocks(op: Op, change: (block: Block) => Block): Op {
  if (op.kind === "if") return { ...op, whenTrue: change(op.whenTrue), whenFalse: change(op.whenFalse) };
  return "body" in op ? { ...op, body: change(op.body) } : op;
}

/** The size that an op defines inside its body. */
export const indexOf = (op: Op): DimName | undefined =>
  op.kind === "for" || op.kind === "tabulate" ? op.index : undefined;

/** Every instruction of a block and of the blocks inside it, outer ones first. */
export function* instructionsIn(block: Block): Generator<Instruction> {
  for (const instruction of block.instructions) {
    yield instruction;
    for (const inner of blocksOf(instruction.op)) yield* instructionsIn(inner);
  }
}

/** Gives the dimension that replaces a size, or `undefined` to leave it. */
export type SizeLookup = (name: DimName) => Dim | undefined;

function substituteInLayout(layout: Layout, lookup: SizeLookup): Layout {
  const change = (dim: Dim): Dim => substitute(dim, lookup);
  const inside = (part: Layout): Layout => substituteInLayout(part, lookup);
  switch (layout.kind) {
    case "tensor":
      return { ...layout, shape: layout.shape.map(change), ...(layout.bound && { bound: change(layout.bound) }) };
    case "text":
      return layout;
    case "record":
      return { ...layout, fields: layout.fields.map((field) => ({ ...field, layout: inside(field.layout) })) };
    case "tuple":
      return { ...layout, items: layout.items.map(inside) };
    case "array":
      return { ...layout, element: inside(layout.element), ...(layout.length && { length: change(layout.length) }) };
    case "sized": {
      const outside: SizeLookup = (name) => (layout.sizes.includes(name) ? undefined : lookup(name));
      return { ...layout, inner: substituteInLayout(layout.inner, outside) };
    }
  }
}

const substituteInEffect = (effect: Effect, lookup: SizeLookup): Effect => ({
  ...effect,
  operands: effect.operands.map((layout) => substituteInLayout(layout, lookup)),
  result: substituteInLayout(effect.result, lookup),
});

/** Replaces sizes in the op's own dimensions. Its blocks, and the sizes that it defines, stay as they are. */
export function substituteInOp(op: Op, lookup: SizeLookup): Op {
  const change = (dim: Dim): Dim => substitute(dim, lookup);
  const pair = ([height, width]: readonly [Dim, Dim]): [Dim, Dim] => [change(height), change(width)];
  switch (op.kind) {
    case "size":
    case "tabulate":
      return { ...op, size: change(op.size) };
    case "slice":
    case "update": {
      const ranges = op.ranges.map(({ start, size, step }) => ({
        start: change(start),
        size: change(size),
        step: change(step),
      }));
      return { ...op, ranges };
    }
    case "window":
      return { ...op, stride: change(op.stride), dilation: change(op.dilation) };
    case "pad":
      return { ...op, before: op.before.map(change) };
    case "convolve": {
      const { batch, groups, inChannels, outChannels, input, kernel, output, stride, padding, dilation } = op.sizes;
      const sizes = {
        batch: change(batch),
        groups: change(groups),
        inChannels: change(inChannels),
        outChannels: change(outChannels),
        input: pair(input),
        kernel: pair(kernel),
        output: pair(output),
        stride: pair(stride),
        padding: pair(padding),
        dilation: pair(dilation),
      };
      return { ...op, sizes };
    }
    case "fill":
      return { ...op, length: change(op.length) };
    case "get":
    case "set":
      return { ...op, index: change(op.index) };
    case "effect":
      return { ...op, effect: substituteInEffect(op.effect, lookup) };
    case "assert":
      return { ...op, failure: substituteInEffect(op.failure, lookup) };
    case "for":
      return { ...op, from: change(op.from), to: change(op.to) };
    case "call":
      return { ...op, sizes: op.sizes.map(change) };
    case "constant":
    case "text":
    case "undefined":
    case "iota":
    case "bindSize":
    case "map":
    case "convert":
    case "reshape":
    case "coerce":
    case "permute":
    case "broadcast":
    case "stopGradient":
    case "concat":
    case "gather":
    case "scatter":
    case "reduce":
    case "cumulate":
    case "argsort":
    case "dot":
    case "composite":
    case "sequence":
    case "length":
    case "push":
    case "box":
    case "unbox":
    case "if":
    case "while":
    case "vjp":
    case "jvp":
      return op;
    default:
      return unreachable(op);
  }
}

/** The sizes that the op's own dimensions mention. */
export function sizesInOp(op: Op): Set<DimName> {
  const found = new Set<DimName>();
  substituteInOp(op, (name) => void found.add(name));
  return found;
}

export function sizesInType(type: LeafType, found = new Set<DimName>()): Set<DimName> {
  if (type.kind === "tensor") for (const dim of type.shape) variablesOf(dim, found);
  return type.kind === "sequence" ? sizesInType(type.element, found) : found;
}

/** What a piece of IR needs from around it. */
export interface Uses {
  readonly values: ReadonlySet<Value>;
  readonly sizes: ReadonlySet<DimName>;
}

const knownUses = new WeakMap<Instruction | Block, Uses>();

/** What an instruction uses: its operands, its blocks' captures, and the sizes in its op and in all their types. */
export function usesOf(instruction: Instruction): Uses {
  const known = knownUses.get(instruction);
  if (known) return known;
  const { op, operands, results } = instruction;
  const uses = { values: new Set(operands), sizes: sizesInOp(op) };
  for (const { type } of [...operands, ...results]) sizesInType(type, uses.sizes);
  for (const block of blocksOf(op)) {
    const { values, sizes } = capturesOf(block);
    for (const value of values) uses.values.add(value);
    for (const name of sizes) if (name !== indexOf(op)) uses.sizes.add(name);
  }
  knownUses.set(instruction, uses);
  return uses;
}

/** What a block uses and does not define. A loop's index counts as captured by its body. */
export function capturesOf(block: Block): Uses {
  const known = knownUses.get(block);
  if (known) return known;
  const captures = { values: new Set<Value>(), sizes: new Set<DimName>() };
  const defined = new Set<Value | DimName>(block.parameters);
  for (const instruction of block.instructions) {
    const { values, sizes } = usesOf(instruction);
    for (const value of values) if (!defined.has(value)) captures.values.add(value);
    for (const name of sizes) if (!defined.has(name)) captures.sizes.add(name);
    for (const result of instruction.results) defined.add(result);
    if (instruction.op.kind === "bindSize") defined.add(instruction.op.name);
  }
  for (const value of [...block.parameters, ...block.results]) {
    if (!defined.has(value)) captures.values.add(value);
    for (const name of sizesInType(value.type)) if (!defined.has(name)) captures.sizes.add(name);
  }
  knownUses.set(block, captures);
  return captures;
}

/** Whether an instruction must run, and keep its place among others that must. A call is taken to have effects. */
export function hasEffects({ op }: Instruction): boolean {
  // A process' place in the world never changes.
  if (op.kind === "effect") return op.effect.action.kind !== "world";
  if (op.kind === "assert" || op.kind === "call") return true;
  return blocksOf(op).some((block) => block.instructions.some(hasEffects));
}
