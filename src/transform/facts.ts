// What is evident about sizes at a place in a program, and so which instructions are safe to run where they were not.
// The checker's proofs are gone by now, so "no" always means "not evidently".
import { isFloat } from "../base/dtype.ts";
import * as dims from "../dims/dim.ts";
import { asConstant, type Dim, type DimName } from "../dims/dim.ts";
import type { Elementwise } from "../ir/elementwise.ts";
import { type Instruction, isTiled, type Op, type Range, type Value } from "../ir/ops.ts";
import { dtypeOf, shapeOf } from "../ir/types.ts";

export interface Loop {
  readonly index: DimName;
  readonly from: Dim;
  readonly to: Dim;
}

/** The `x` of `Max(x, 0)`. */
function clampedBy(atom: dims.Atom | undefined): Dim | undefined {
  if (atom?.kind !== "max") return undefined;
  return dims.equal(atom.left, 0) ? atom.right : dims.equal(atom.right, 0) ? atom.left : undefined;
}

export function loopOf(op: Op): Loop | undefined {
  if (op.kind === "tabulate")
    return { index: op.index, from: dims.zero, to: clampedBy(dims.asAtom(op.size)) ?? op.size };
  return op.kind === "for" ? op : undefined;
}

const dividesSafely = ({ terms }: Dim): boolean =>
  terms.every(({ factors }) =>
    factors.every((atom) => {
      if (atom.kind === "variable") return true;
      const isSafe = atom.kind === "min" || atom.kind === "max" || Boolean(asConstant(atom.right));
      return isSafe && dividesSafely(atom.left) && dividesSafely(atom.right);
    }),
  );

export class Facts {
  constructor(
    /** The keys of the axes of tensors that exist, which are therefore not negative. */
    private readonly axes = new Set<string>(),
    /** The loops around the place, innermost first. */
    private readonly loops: readonly Loop[] = [],
    readonly isDifferentiated = false,
  ) {}

  learn(values: Iterable<Value>): void {
    for (const { type } of values) if (type.kind === "tensor") for (const { key } of type.shape) this.axes.add(key);
  }

  /** The facts in a block of an op, which learn apart from these. */
  inside(op: Op): Facts {
    const loop = loopOf(op);
    const isDifferentiated = this.isDifferentiated || op.kind === "vjp" || op.kind === "jvp";
    return new Facts(new Set(this.axes), loop ? [loop, ...this.loops] : this.loops, isDifferentiated);
  }

  private isPlainlyNatural({ key, terms }: Dim): boolean {
    const isNatural = ({ coefficient, factors }: dims.Term) =>
      coefficient > 0 && factors.every((factor) => this.axes.has(factor.key) || clampedBy(factor));
    return this.axes.has(key) || terms.every(isNatural);
  }

  /** Whether `dim >= 0`. Each loop's index is replaced by the end of its range at which `dim` is least. */
  isNatural(dim: Dim): boolean {
    let least = dim;
    for (const { index, from, to } of this.loops) {
      if (this.isPlainlyNatural(least) || this.isPlainlyNatural(dims.subtract(least, turnsToSpare(from, to))))
        return true;
      const line = dims.linearIn(least, index);
      if (!line) return false;
      const rises = this.isPlainlyNatural(line.slope);
      if (!rises && !this.isPlainlyNatural(dims.multiply(line.slope, -1))) return false;
      least = dims.add(line.offset, dims.multiply(line.slope, rises ? from : dims.subtract(to, 1)));
    }
    return this.isPlainlyNatural(least);
  }

  runsAtLeastOnce({ from, to }: Pick<Loop, "from" | "to">): boolean {
    return this.isNatural(turnsToSpare(from, to));
  }

  fits({ start, size, step }: Range, length: Dim): boolean {
    if (!this.isNatural(size) || !asConstant(step)) return false;
    const last = dims.add(start, dims.multiply(dims.subtract(size, 1), step));
    const [low, high] = (asConstant(step) ?? 0) > 0 ? [start, last] : [last, start];
    return this.isNatural(low) && this.isNatural(dims.subtract(length, dims.add(high, 1)));
  }

  /**
   * Whether a derivative may suffer if the instruction runs although its loop does not. Its cotangent is then 0, which an
   * infinite slope, such as that of `x / N` or `x * (1 / N)` for a loop over `N`, would turn into NaN.
   */
  mayBeSteep({ op, results }: Instruction): boolean {
    const hasSlope =
      (op.kind === "map" && !isGentle(op.function)) ||
      (op.kind === "reduce" && op.reduction !== "sum") ||
      op.kind === "dot" ||
      op.kind === "composite";
    return this.isDifferentiated && hasSlope && isFloat(dtypeOf(results[0]));
  }

  /** Whether the instruction is harmless whenever its operands exist, whatever conditions and assertions precede it. */
  isTotal({ op, operands, results }: Instruction): boolean {
    const hasShape = (): boolean => shapeOf(results[0]).every((size) => this.isNatural(size));
    const isAtMost = (a: Value, b: Value, fromEnd: number): boolean =>
      this.isNatural(dims.subtract(shapeOf(b).slice(fromEnd)[0], shapeOf(a).slice(fromEnd)[0]));
    switch (op.kind) {
      case "size":
        return dividesSafely(op.size);
      case "iota":
      case "broadcast":
        return hasShape();
      case "reshape":
        return dims.equal(dims.product(shapeOf(operands[0])), dims.product(shapeOf(results[0]))) && hasShape();
      case "slice":
        return op.ranges.every((range, axis) => this.fits(range, shapeOf(operands[0])[axis]));
      case "argsort":
        return hasShape() && isAtMost(results[0], operands[0], -1);
      case "composite":
        return !(isTiled(op.composite) && op.composite.isCausal) || isAtMost(operands[0], operands[1], -2);
      default:
        return alwaysTotal.has(op.kind);
    }
  }
}

/** Not negative exactly when a loop runs. */
const turnsToSpare = (from: Dim, to: Dim): Dim => dims.subtract(to, dims.add(from, 1));

const alwaysTotal: ReadonlySet<Op["kind"]> = new Set([
  "constant",
  "text",
  "map",
  "convert",
  "permute",
  "stopGradient",
  "concat",
  "reduce",
  "cumulate",
  "dot",
  "length",
]);

const gentle: ReadonlySet<Elementwise> = new Set(["add", "subtract", "negate", "select"]);

/** Whether a function's slopes do not depend on its float operands. */
export const isGentle = (name: Elementwise): boolean => gentle.has(name);
