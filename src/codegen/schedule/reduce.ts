// Writes one pass of reductions. Partial results stay in several vectors, so that no step waits for the one before, and
// `f32` sums are added to an `f64` total block by block, so that long ones keep their digits.
import type { DType } from "../../base/dtype.ts";
import { indices } from "../../base/lists.ts";
import * as dims from "../../dims/dim.ts";
import { combiners } from "../../ir/ops.ts";
import type { Formula } from "../kernel/formula.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { applyFunction, identityOf } from "./elements.ts";
import { copyOf, type Lanes, ramp, type Scope } from "./scope.ts";
import { chooseVector, type Reduce, sweep, sweepAlignment, type Vector } from "./vectors.ts";

/** How many numbers one lane adds up in `f32`. */
const blockSteps = 64;

export const combine = (code: Code, { reduction, dtype }: Reduce, a: Expression, b: Expression): Expression =>
  applyFunction(code, combiners[reduction], dtype, [a, b]);

/** The element type in which the totals of blocks are kept. */
export const totalType = ({ reduction, dtype }: Reduce): DType =>
  reduction === "sum" && dtype === "f32" ? "f64" : dtype;

/** A full vector of `f32` takes two of `f64`. */
function widen(code: Code, x: Expression): Expression[] {
  const lanes = Math.min(x.type.lanes, code.lanes("f64"));
  const part = (k: number) =>
    e.shuffle(
      x,
      x,
      indices(lanes).map((lane) => k * lanes + lane),
    );
  return (lanes === x.type.lanes ? [x] : [part(0), part(1)]).map((half) => e.convert(half, "f64"));
}

function narrow(code: Code, parts: readonly Expression[]): Expression {
  const [low, high] = parts.map((part) => code.let(e.convert(part, "f32"), "total"));
  return high ? e.shuffle(low, high, indices(2 * low.type.lanes)) : low;
}

function acrossLanes(code: Code, reduction: Reduce, vector: Expression): Expression {
  if (vector.type.scalar === "bool") return reduction.reduction === "max" ? e.any(vector) : e.not(e.any(e.not(vector)));
  let x = vector;
  for (let distance = x.type.lanes / 2; distance >= 1; distance /= 2) {
    const swapped = e.shuffle(
      x,
      x,
      indices(x.type.lanes).map((lane) => lane ^ distance),
    );
    x = code.let(combine(code, reduction, x, swapped), "across");
  }
  return e.lane(x, 0);
}

/** The running result of one reduction, with a variable for each copy of the vector that is around it. */
class Total {
  private readonly parts: Local[][];
  private readonly isWidened: boolean;

  constructor(
    private readonly code: Code,
    private readonly reduction: Reduce,
    around: Vector | undefined,
    isLong: boolean,
  ) {
    this.isWidened = isLong && totalType(reduction) !== reduction.dtype;
    const identity = e.splat(identityOf(reduction.reduction, reduction.dtype), around?.lanes ?? 1);
    const lanes = Math.min(identity.type.lanes, code.lanes("f64"));
    const start = this.isWidened
      ? indices(identity.type.lanes / lanes).map(() => e.constant(e.typeOf("f64", lanes), 0))
      : [identity];
    this.parts = indices(around?.copies ?? 1).map(() => start.map((part) => code.variable(part, "total")));
  }

  add(copy: number, x: Expression): void {
    const { code } = this;
    const addends = this.isWidened ? widen(code, code.let(x, "block")) : [x];
    for (const [k, part] of this.parts[copy].entries()) code.set(part, combine(code, this.reduction, part, addends[k]));
  }

  result(keepWide: boolean): Lanes {
    return this.parts.map((parts) =>
      this.isWidened && !keepWide ? this.code.let(narrow(this.code, parts), "total") : parts[0],
    );
  }
}

export interface PassOptions {
  /** Covers only this part of the outermost loop. */
  readonly part?: readonly Expression[];
  /** Gives each result in its `totalType`. The part then starts at a multiple of `sweepAlignment`. */
  readonly keepsWide?: boolean;
  /** Called at each step of the innermost loop. */
  readonly visit?: (scope: Scope) => void;
}

/** The factors of a body that is a product of floats, which a sum can take with a fused multiply-add. */
export function factorsOf({ reduction, operands: [body] }: Reduce): readonly Formula[] | undefined {
  const isProduct =
    body.kind === "map" && body.function === "multiply" && (body.dtype === "f32" || body.dtype === "f64");
  return reduction === "sum" && isProduct ? body.operands : undefined;
}

/** One step: folds the current elements into the partial results. `own` is the vector, if it runs along this pass. */
function accumulate(scope: Scope, reductions: readonly Reduce[], partials: readonly Local[][], own?: Vector): void {
  const { code } = scope;
  scope.evaluate(reductions.flatMap((reduction) => factorsOf(reduction) ?? reduction.operands));
  const isReal = own?.count && code.let(e.less(ramp("i32", own), e.convert(own.count, "i32")), "real");
  for (const [k, reduction] of reductions.entries()) {
    const parts = scope.evaluate(factorsOf(reduction) ?? reduction.operands);
    for (const [copy, partial] of partials[k].slice(0, own?.copies).entries()) {
      const [a, b] = parts.map((lanes) => copyOf(lanes, copy));
      const next = b ? e.multiplyAdd(a, b, partial) : combine(code, reduction, partial, a);
      code.set(partial, isReal ? e.select(isReal, next, partial) : next);
    }
  }
}

export function writePass(
  scope: Scope,
  reductions: readonly Reduce[],
  { part, keepsWide = false, visit }: PassOptions = {},
): Lanes[] {
  const { code } = scope;
  const loops = scope.remaining(reductions[0].over);
  const innermost = loops[loops.length - 1];
  const bodies = reductions.map(({ operands }) => operands[0]);
  const around = scope.vector && reductions[0].loops.has(scope.vector.loop) ? scope.vector : undefined;
  const own = around ? undefined : chooseVector(code, scope.nest.kernel, bodies, innermost, true);
  const width = own ?? around;
  const blockLength = Math.max(sweepAlignment, blockSteps * (own ? own.lanes * own.copies : 1));
  const fitsBlock = (dims.asConstant(scope.extentOf(innermost)) ?? Number.POSITIVE_INFINITY) <= blockLength;
  const isBlocked = !fitsBlock && reductions.some((reduction) => totalType(reduction) !== reduction.dtype);
  const isLong = isBlocked || loops.length > 1 || keepsWide;
  const totals = reductions.map((reduction) => new Total(code, reduction, around, isLong));

  const isAligned = !part || keepsWide || loops.length > 1;

  const writeBlock = (outer: Scope, [from, to]: readonly Expression[]): void => {
    const partials = reductions.map(({ reduction, dtype }) =>
      indices(width?.copies ?? 1).map(() =>
        code.variable(e.splat(identityOf(reduction, dtype), width?.lanes ?? 1), "partial"),
      ),
    );
    const step = (position: Expression, vector?: Vector): void => {
      const inner = outer.inside([[innermost, position]], vector ?? around);
      accumulate(inner, reductions, partials, vector);
      visit?.(inner);
    };
    if (own) sweep(code, own, [from, to], isAligned ? scope.extentOf(innermost) : undefined, step);
    else code.for(from, to, 1, (position) => step(position), "k");
    for (const [k, reduction] of reductions.entries()) {
      const merge = (parts: readonly Expression[]): Expression => {
        if (parts.length === 1) return parts[0];
        const halves = [parts.slice(0, parts.length / 2), parts.slice(parts.length / 2)].map(merge);
        return code.let(combine(code, reduction, halves[0], halves[1]), "merged");
      };
      const results = own ? [acrossLanes(code, reduction, merge(partials[k]))] : partials[k];
      for (const [copy, result] of results.entries()) totals[k].add(copy, result);
    }
  };

  const writeLoop = (outer: Scope, level: number): void => {
    const loop = loops[level];
    outer.hoist(bodies, loops.slice(level));
    const [from, to] = (level === 0 && part) || [e.size(0), code.let(outer.size(outer.extentOf(loop)), "length")];
    if (loop !== innermost)
      code.for(from, to, 1, (position) => writeLoop(outer.inside([[loop, position]]), level + 1), "k");
    else if (!isBlocked) writeBlock(outer, [from, to]);
    else
      code.for(
        from,
        to,
        blockLength,
        (start) => writeBlock(outer, [start, code.let(e.min(e.add(start, blockLength), to), "stop")]),
        "block",
      );
  };
  writeLoop(scope, 0);
  return totals.map((total) => total.result(keepsWide));
}
