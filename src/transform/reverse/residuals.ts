// The backward pass of a branch or of a loop's body needs values that only the forward pass had in scope. This decides
// which of them to save and which to compute again, and brings them back.
import type { LeafType } from "../../abi/layout.ts";
import { isStoredOnly } from "../../base/dtype.ts";
import type { DimName } from "../../dims/dim.ts";
import type { Cloner } from "../../ir/clone.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import { type Block, type Instruction, type OpKind, readsViews, type Value } from "../../ir/ops.ts";
import { blocksOf, capturesOf, sizesInType, type Uses, usesOf } from "../../ir/traverse.ts";
import { dtypeOf } from "../../ir/types.ts";

const kinds = (...names: OpKind[]): ReadonlySet<OpKind> => new Set(names);

const sources = kinds("constant", "text", "undefined", "iota", "size");
const views = kinds("reshape", "coerce", "permute", "broadcast", "window", "stopGradient", "unbox");
/** These take a part of their first operand. */
const reads = kinds("slice", "gather", "get", "length");
const writes = kinds("update", "scatter", "set", "push", "if", "for", "while");

const cheapFunctions: ReadonlySet<Elementwise> = new Set([
  ...(["add", "subtract", "multiply", "negate", "abs", "minimum", "maximum", "select"] as const),
  ...(["equal", "notEqual", "less", "lessEqual", "and", "or", "xor", "not"] as const),
]);

/** The most values that are computed again in order to spare one tape. */
const longestReplay = 24;

/**
 * The values that a loop may be changing in place, and their views. Saving one of them for the sake of a part would copy
 * the whole on every turn, so the part is saved instead, and a tape never outgrows the work that filled it.
 */
export function volatileValues(block: Block, isInLoop = false, found = new Set<Value>()): Set<Value> {
  if (isInLoop) for (const parameter of block.parameters) found.add(parameter);
  for (const { op, operands, results } of block.instructions) {
    const isVolatile = views.has(op.kind) ? found.has(operands[0]) : isInLoop && writes.has(op.kind);
    if (isVolatile) for (const result of results) found.add(result);
    for (const inner of blocksOf(op)) volatileValues(inner, isInLoop || op.kind === "for", found);
  }
  return found;
}

export class Residuals {
  /** What the forward block defines. A loop's index and parameters have no instruction. */
  private readonly locals = new Map<Value | DimName, Instruction | undefined>();
  /** The operands of products, behind their views. They are in memory anyway, so saving them takes no time. */
  private readonly stored = new Set<Value>();
  /** The locals that differ from one turn of a loop to the next. */
  private readonly varying = new Set<Value | DimName>();
  private readonly replayed = new Set<Instruction>();
  private readonly savedSet = new Set<Value>();
  readonly saved: readonly Value[];

  constructor(
    private readonly forward: Block,
    private readonly backward: Block,
    private readonly volatile: ReadonlySet<Value>,
    private readonly index?: DimName,
  ) {
    for (const local of index === undefined ? [] : [index, ...forward.parameters]) {
      this.locals.set(local, undefined);
      this.varying.add(local);
    }
    for (const instruction of forward.instructions) this.survey(instruction);
    const needed = capturesOf(backward);
    const values = [...forward.parameters, ...forward.instructions.flatMap(({ results }) => results)].filter((value) =>
      needed.values.has(value),
    );
    // What must be saved comes first, since other values are then free to compute from it.
    for (const value of values) if (!this.replayable(value)) this.require(value);
    this.requireAll({ values: new Set(values), sizes: needed.sizes });
    this.saved = [...this.savedSet];
  }

  /** Whether a type mentions a size that the forward block binds. */
  isLocalType(type: LeafType): boolean {
    return [...sizesInType(type)].some((name) => this.locals.has(name));
  }

  /** Emits the backward block through `cloner`. `load` gives the saved value of that number, as that type. */
  emit(cloner: Cloner, parameters: readonly Value[], load: (number: number, type: LeafType) => Value): Value[] {
    const restore = (values: readonly Value[]): void => {
      for (const value of values.filter((each) => this.savedSet.has(each))) {
        cloner.values.set(value, load(this.saved.indexOf(value), cloner.type(value.type)));
      }
    };
    restore(this.forward.parameters);
    for (const instruction of this.forward.instructions) {
      if (this.replayed.has(instruction)) cloner.instruction(instruction);
      else restore(instruction.results);
    }
    return cloner.inline(this.backward, parameters);
  }

  private survey(instruction: Instruction): void {
    const { op, operands, results } = instruction;
    const { values, sizes } = usesOf(instruction);
    const varies = this.index === undefined || [...values, ...sizes].some((used) => this.varying.has(used));
    for (const local of op.kind === "bindSize" ? [op.name] : results) {
      this.locals.set(local, instruction);
      if (varies) this.varying.add(local);
    }
    if (op.kind === "convolve" || readsViews(op)) for (const operand of operands) this.stored.add(this.baseOf(operand));
  }

  private baseOf(value: Value): Value {
    const instruction = this.locals.get(value);
    const isView = instruction && (views.has(instruction.op.kind) || instruction.op.kind === "slice");
    return isView ? this.baseOf(instruction.operands[0]) : value;
  }

  private isAvailable(value: Value): boolean {
    const instruction = this.locals.get(value);
    return !this.locals.has(value) || this.savedSet.has(value) || (!!instruction && this.replayed.has(instruction));
  }

  /** The instruction that gives a value, if it is cheap to run again. */
  private replayable(value: Value): Instruction | undefined {
    const instruction = this.locals.get(value);
    if (!instruction) return undefined;
    const { op, operands } = instruction;
    if (reads.has(op.kind)) return this.volatile.has(operands[0]) ? undefined : instruction;
    if (op.kind !== "map" && op.kind !== "convert")
      return sources.has(op.kind) || views.has(op.kind) ? instruction : undefined;
    // A product reads a half-width operand where it lies, and a tape would hold a wide copy of it.
    if (op.kind === "convert" && isStoredOnly(dtypeOf(operands[0]))) return instruction;
    const isCheap = (op.kind === "convert" || cheapFunctions.has(op.function)) && !this.stored.has(value);
    // An invariant that could not leave the loop yet leaves both loops later.
    return isCheap || !this.varying.has(value) ? instruction : undefined;
  }

  /** Whether computing an elementwise result again needs at most one more tape of its size. */
  private isWorthReplaying(value: Value): boolean {
    const visited = new Set([value]);
    let tapes = 0;
    for (const each of visited) {
      if (this.isAvailable(each)) continue;
      const instruction = this.replayable(each);
      if (!instruction) tapes++;
      else if (instruction.op.kind !== "broadcast") for (const operand of instruction.operands) visited.add(operand);
      if (tapes > 1 || visited.size > longestReplay) return false;
    }
    return true;
  }

  private require(value: Value): void {
    if (this.isAvailable(value)) return;
    const instruction = this.replayable(value);
    const computes = instruction?.op.kind === "map" || instruction?.op.kind === "convert";
    if (instruction && (!computes || this.isWorthReplaying(value))) this.replay(instruction);
    else {
      this.savedSet.add(value);
      this.requireAll({ values: new Set(), sizes: sizesInType(value.type) });
    }
  }

  private replay(instruction: Instruction): void {
    if (this.replayed.has(instruction)) return;
    this.replayed.add(instruction);
    this.requireAll(usesOf(instruction));
  }

  private requireAll({ values, sizes }: Uses): void {
    for (const value of values) this.require(value);
    for (const name of sizes) {
      const binding = this.locals.get(name);
      if (binding) this.replay(binding);
    }
  }
}
