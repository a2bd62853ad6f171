// Evaluates formulas at one level of a loop nest. Each is evaluated once, in the outermost scope that can.
import { isFloat } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { indices } from "../../base/lists.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import {
  dependsOn,
  type Formula,
  type FormulaOf,
  isLoop,
  lookupName,
  positionOf,
  reachable,
} from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Scalar } from "../loop/ir.ts";
import { applyFunction, convertElement, fromMemory, scalarOf, storedAs } from "./elements.ts";
import { type Buffer, loadAlternate, loadScattered } from "./memory.ts";
import { evaluateDim, type FixedSize, type SizeLookup } from "./sizes.ts";
import { constantSlopeOf, driftOf, type Reduce, type Vector } from "./vectors.ts";

/** Where the host function keeps what a kernel uses. */
export interface Environment {
  readonly code: Code;
  readonly size: SizeLookup;
  readonly fixedSize?: FixedSize;
  scalar(value: Value): Expression;
  data(value: Value): Expression;
}

/** What all the scopes of one kernel share. */
export interface Nest {
  readonly environment: Environment;
  readonly kernel: Kernel;
  /** Evaluates, in one pass, reductions that have the same loops and do not need one another. */
  reduce(scope: Scope, reductions: readonly Reduce[]): Lanes[];
}

/** One expression for each copy of the vector; or a single scalar, which holds for all lanes. */
export type Lanes = readonly Expression[];

export const copyOf = (lanes: Lanes, copy: number): Expression => lanes[copy] ?? lanes[0];

/** A row of elements in scratch memory. The position in `loop`, plus any `shift`, is the index. */
interface Kept {
  readonly buffer: Buffer;
  readonly loop: DimName;
  readonly shift?: Expression;
}

export class Scope {
  private readonly values = new Map<Formula, Lanes>();
  readonly kept = new Map<Formula, Kept>();
  readonly code: Code;

  constructor(
    readonly nest: Nest,
    private readonly parent?: Scope,
    private readonly positions: ReadonlyMap<DimName, Expression> = new Map(),
    readonly vector: Vector | undefined = parent?.vector,
  ) {
    this.code = nest.environment.code;
  }

  inside(positions: Iterable<readonly [DimName, Expression]>, vector = this.vector): Scope {
    return new Scope(this.nest, this, new Map(positions), vector);
  }

  /** Those of some loops that were not joined to their neighbours. */
  remaining(loops: readonly DimName[]): DimName[] {
    return loops.filter((name) => this.nest.kernel.extents.has(name));
  }

  extentOf(loop: DimName): Dim {
    return present(this.nest.kernel.extents.get(loop), `the extent of ${loop}`);
  }

  size(dim: Dim, scalar: Scalar = "size"): Expression {
    return evaluateDim(this.code, dim, scalar, this.nest.environment.size);
  }

  /** The position in a loop of the first lane of one copy. */
  position(loop: DimName, copy = 0): Expression {
    const start = this.positions.get(loop) ?? this.parent?.position(loop) ?? e.size(0);
    return loop === this.vector?.loop ? e.add(start, copy * this.vector.lanes) : start;
  }

  /** Evaluates all that `roots` need and that does not depend on `loops`, which are about to be opened. */
  hoist(roots: readonly Formula[], loops: readonly DimName[]): void {
    const ready = new Set<Formula>();
    const visit = (formulas: readonly Formula[], closed: readonly DimName[]): void => {
      const waits = (formula: Formula) => dependsOn(formula, closed) && !this.findKept(formula);
      const waiting = reachable(formulas, (formula) => waits(formula) && formula.kind !== "reduce");
      for (const formula of new Set([...formulas, ...waiting.flatMap(({ operands }) => operands)])) {
        if (!dependsOn(formula, closed)) ready.add(formula);
        else if (formula.kind === "reduce" && waits(formula)) visit(formula.operands, [...closed, ...formula.over]);
      }
    };
    visit(roots, loops);
    this.evaluate([...ready]);
  }

  evaluate(roots: readonly Formula[]): Lanes[] {
    const isNew = (formula: Formula) => !this.find(formula) && !this.findKept(formula);
    const plain = reachable(roots, (formula) => isNew(formula) && formula.kind !== "reduce");
    const below = new Set([...roots, ...plain.flatMap(({ operands }) => operands)]);
    const reductions = [...below].filter((formula): formula is Reduce => formula.kind === "reduce" && isNew(formula));
    for (const reduction of reductions) this.hoist(reduction.operands, reduction.over);
    for (const group of groupByLoops(reductions.filter(isNew))) {
      for (const [k, total] of this.nest.reduce(this, group).entries()) this.values.set(group[k], total);
    }
    return roots.map((root) => this.value(root));
  }

  /** A load's offset or an index's value, at one lane. */
  at(formula: Formula, copy: number, lane: number, scalar: Scalar = "size"): Expression {
    const lookup = (name: DimName): Expression => {
      if (isLoop(name)) return e.add(this.position(name, copy), name === this.vector?.loop ? lane : 0);
      const index = formula.operands.find((operand) => lookupName(operand) === name);
      return index ? e.lane(copyOf(this.value(index), copy), lane) : this.nest.environment.size(name);
    };
    const position = present(positionOf(formula), "a position");
    return evaluateDim(this.code, position, scalar, lookup, this.nest.environment.fixedSize);
  }

  bufferOf({ source, dtype }: FormulaOf<"load">): Buffer {
    return { stored: storedAs[dtype], pointer: this.nest.environment.data(source) };
  }

  knows(formula: Formula): boolean {
    return this.find(formula) !== undefined;
  }

  /** Gives a formula a value that was come by in some other way. */
  provide(formula: Formula, value: Expression): void {
    this.values.set(formula, [value]);
  }

  private find(formula: Formula): Lanes | undefined {
    const known = this.values.get(formula);
    // Further out, a loop that is opened here may have had the same name and another position.
    return known || dependsOn(formula, [...this.positions.keys()]) ? known : this.parent?.find(formula);
  }

  private findKept(formula: Formula): Kept | undefined {
    return this.kept.get(formula) ?? this.parent?.findKept(formula);
  }

  private value(formula: Formula): Lanes {
    let lanes = this.find(formula);
    if (!lanes) {
      const vector = this.vector && formula.loops.has(this.vector.loop) ? this.vector : undefined;
      lanes = indices(vector?.copies ?? 1).map((copy) =>
        this.code.let(this.compute(formula, copy, vector), nameFor(formula)),
      );
      this.values.set(formula, lanes);
    }
    return lanes;
  }

  private compute(formula: Formula, copy: number, vector: Vector | undefined): Expression {
    const kept = this.findKept(formula);
    if (kept)
      return e.load(
        kept.buffer.stored,
        kept.buffer.pointer,
        e.add(this.position(kept.loop, copy), kept.shift ?? 0),
        vector?.lanes,
        vector?.count,
      );
    const operands = () => formula.operands.map((operand) => copyOf(this.value(operand), copy));
    switch (formula.kind) {
      case "literal":
        return e.constant(e.typeOf(scalarOf(formula.dtype)), formula.value);
      case "scalar":
        return this.nest.environment.scalar(formula.source);
      case "index":
        return this.index(formula, copy, vector);
      case "load":
        return fromMemory(formula.dtype, this.load(formula, copy, vector));
      case "map": {
        const sides = vector && this.narrowSides(formula, copy, vector);
        return applyFunction(this.code, formula.function, formula.dtype, sides ?? operands());
      }
      case "convert": {
        const [x] = formula.operands;
        // Only vectors gain by making a position in `f64`, which a GPU may have to emulate. An integer type is another
        // matter: from `f64` it saturates, and from `i64` it would wrap.
        if (!vector && x.kind === "index" && x.dtype === "f64" && isFloat(formula.dtype))
          return convertElement(this.code, this.at(x, copy, 0, "i64"), "i64", formula.dtype);
        return convertElement(this.code, operands()[0], x.dtype, formula.dtype);
      }
      case "reduce":
        return copyOf(this.evaluate([formula])[0], copy);
    }
  }

  private index(formula: Formula, copy: number, vector: Vector | undefined): Expression {
    const scalar = scalarOf(formula.dtype);
    const atLane = (lane: number) => e.convert(this.at(formula, copy, lane, scalar === "i32" ? scalar : "i64"), scalar);
    if (!vector) return atLane(0);
    const slope = constantSlopeOf(formula, vector.loop);
    return slope === undefined
      ? e.build(indices(vector.lanes).map(atLane))
      : e.add(atLane(0), ramp(scalar, vector, slope));
  }

  /** `i32` operands that compare as a comparison's `i64` ones do: their difference, held within range, and zero. */
  private narrowSides(formula: Formula, copy: number, vector: Vector): Expression[] | undefined {
    const drift = driftOf(formula, vector.loop);
    if (drift === undefined) return undefined;
    const clamp = (x: Expression, limit: number) => e.max(e.min(x, limit), -limit);
    const [a, b] = formula.operands.map((side) =>
      side.loops.has(vector.loop) ? this.at(side, copy, 0, "i64") : clamp(this.value(side)[0], 2 ** 62),
    );
    const gap = e.convert(clamp(this.code.let(e.subtract(a, b), "gap"), 2 ** 30), "i32");
    return [e.add(gap, ramp("i32", vector, drift)), e.constant(e.typeOf("i32"), 0)];
  }

  private load(formula: FormulaOf<"load">, copy: number, vector: Vector | undefined): Expression {
    const buffer = this.bufferOf(formula);
    const slope = vector ? constantSlopeOf(formula, vector.loop) : 1;
    const offset = (lane: number) => this.at(formula, copy, lane);
    if (!vector || slope === 1) return e.load(buffer.stored, buffer.pointer, offset(0), vector?.lanes, vector?.count);
    if (slope === 2) return loadAlternate(this.code, buffer, this.code.let(offset(0), "at"), vector);
    return loadScattered(this.code, buffer, this.laneOffsets(formula, copy, vector), vector);
  }

  laneOffsets(formula: FormulaOf<"load">, copy: number, vector: Vector): (lane: number) => Expression {
    const slope = formula.operands.length === 0 ? dims.linearIn(formula.offset, vector.loop)?.slope : undefined;
    if (!slope || [...dims.variablesOf(slope)].some(isLoop)) return (lane) => this.at(formula, copy, lane);
    const [first, stride] = [this.code.let(this.at(formula, copy, 0), "at"), this.code.let(this.size(slope), "stride")];
    return (lane) => e.add(first, e.multiply(stride, lane));
  }
}

export const ramp = (scalar: Scalar, { lanes }: Vector, slope = 1): Expression =>
  e.build(indices(lanes).map((lane) => e.constant(e.typeOf(scalar), lane * slope)));

const nameFor = (formula: Formula): string =>
  formula.kind === "map" ? formula.function : formula.kind === "load" ? "element" : formula.kind;

/** Reductions with one key can share a pass, unless one needs the other's result. */
export const passKey = ({ over, loops }: Reduce): string => `${over} in ${[...loops].sort()}`;

function groupByLoops(reductions: readonly Reduce[]): Reduce[][] {
  const groups = new Map<string, Reduce[]>();
  for (const reduction of reductions)
    groups.set(passKey(reduction), [...(groups.get(passKey(reduction)) ?? []), reduction]);
  return [...groups.values()];
}
