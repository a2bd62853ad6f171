// The shape rules of the basic operations. The checker, the tensor library and `ShapeVerifier` all use these.
import type { Code } from "../base/diagnostic.ts";
import { add, asConstant, type Dim, type DimLike, divide, modulo, multiply, of, one, subtract } from "../dims/dim.ts";
import { and, compare } from "../dims/proposition.ts";
import { showDim } from "../dims/show.ts";
import {
  type Axes,
  type Axis,
  isDim,
  isFixed,
  isRun,
  keyOfAxes,
  leastRank,
  positionOf,
  productOf,
  rankOf,
  showAxes,
  showAxis,
  sizeAt,
  withNewAxis,
  without,
  withSize,
} from "./axes.ts";
import { accept, attempt, type Complaint, type Context, insist, type Outcome, refuse } from "./fault.ts";
import { byCuttingElsewhere, byJoiningElsewhere, byRepeating, byResizing } from "./remedies.ts";

/** "3 is not 4", or "N is not always M". */
export function differ(a: Dim, b: Dim): string {
  const isCertain = asConstant(subtract(a, b)) !== undefined;
  return `${showDim(a)} is not ${isCertain ? "" : "always "}${showDim(b)}`;
}

export function insistEqual(context: Context, a: Dim, b: Dim, code: Code, message: () => string, where = ""): void {
  if (a.key === b.key) return;
  insist(context, compare(a, "==", b), () => ({ code, message: message(), label: where + differ(a, b) }));
}

export function limitRank({ config }: Context, x: Axes): Outcome<Axes> {
  const rank = leastRank(x);
  if (rank <= config.maxRank) return { ok: true, value: x };
  const message = `${showAxes(x)} has rank ${rank}, above the limit of ${config.maxRank}`;
  return {
    ok: false,
    fault: { code: "E1306", message, notes: ["help: merge axes, or raise the limit with `--max-rank`"] },
  };
}

/** A rule whose result is held to the rank limit. */
export const rule = (context: Context, body: () => Axes): Outcome<Axes> =>
  attempt(() => accept(limitRank(context, body())));

/** Proves an axis within the rank, or with `spare` 1 a position at which to put a new one. */
function checkAxis(context: Context, x: Axes, axis: DimLike, spare: 0 | 1 = 0): void {
  if (positionOf(x, axis, spare ? 0 : 1) !== undefined) return;
  const count = add(rankOf(x), spare);
  const known = asConstant(count);
  const range = known === 0 ? "a scalar has no axes" : known && `the axis must lie in ${-known}..=${known - 1}`;
  const complaint = (): Complaint => ({
    code: "E1302",
    message: `axis ${showDim(of(axis))} ${known === undefined ? "may be" : "is"} out of range for ${showAxes(x)}`,
    label: range || `the rank is ${showDim(rankOf(x))}`,
  });
  // Code that cannot be reached proves anything, but it is still compiled, and for that its axes must exist.
  if (known !== undefined && asConstant(of(axis)) !== undefined) refuse(complaint());
  insist(context, and(compare(axis, "<", count), compare(axis, ">=", multiply(count, -1))), complaint);
}

export const axisSize = (context: Context, x: Axes, axis: DimLike): Outcome<Dim> =>
  attempt(() => {
    checkAxis(context, x, axis);
    return sizeAt(x, axis);
  });

function insistSame(
  context: Context,
  a: Axes,
  b: Axes,
  code: Code,
  message: () => string,
  advice?: () => string[],
): void {
  if (isFixed(a) && isFixed(b) && a.length !== b.length) {
    refuse({ code, message: message(), label: `rank ${a.length} is not rank ${b.length}` });
  }
  if (a.length !== b.length) refuse({ code, message: message(), label: "the ranks may differ" });
  const unequal = a.flatMap((left, position) => {
    const right = b[position];
    if (isDim(left) && isDim(right)) return context.facts.equal(left, right) ? [] : [{ left, right, position }];
    if (keyOfAxes([left]) === keyOfAxes([right])) return [];
    return refuse({ code, message: message(), label: `${showAxis(left)} is not always ${showAxis(right)}` });
  });
  // One claim for all the axes, so that one clause mends them all.
  insist(context, and(...unequal.map(({ left, right }) => compare(left, "==", right))), () => {
    const [{ left, right, position }] = unequal;
    const axis = isFixed(a.slice(0, position)) ? position : position - a.length;
    return {
      code,
      message: message(),
      label: (a.length > 1 ? `axis ${axis}: ` : "") + differ(left, right),
      notes: advice?.(),
    };
  });
}

export const sameAxes = (context: Context, a: Axes, b: Axes): Outcome<Axes> =>
  attempt(() => {
    insistSame(context, a, b, "E1301", () => `shapes differ: ${showAxes(a)} and ${showAxes(b)}`);
    return a;
  });

/** Whether a run is another shape with some axes reduced to 1, and so broadcasts to it. */
function isReductionOf(small: Axis, large: Axes): boolean {
  if (!isRun(small) || small.kind !== "splice" || !small.remove || keyOfAxes(small.insert) !== "[1]") return false;
  return keyOfAxes(small.axes) === keyOfAxes(large) || (small.axes.length === 1 && isReductionOf(small.axes[0], large));
}

/** With `isTarget`, `a` is a shape to reach and not an operand. */
function broadcastAxes(context: Context, a: Axes, b: Axes, message: () => string, isTarget = false): Axes {
  const { facts, config } = context;
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  if (!config.enableBroadcast) {
    insistSame(context, a, b, "E1311", () => `${message()}: broadcasting is turned off`);
    return a;
  }
  if (b.length === 1 && isReductionOf(b[0], a)) return a;
  if (a.length === 1 && isReductionOf(a[0], b)) return b;
  const length = Math.max(a.length, b.length);
  const result: Axis[] = [];
  for (let back = 1; back <= length; back++) {
    const [left, right] = [a.at(-back), b.at(-back)];
    if (!left || !right) return [...(left ? a : b).slice(0, length - back + 1), ...result];
    if (isDim(left) && isDim(right)) {
      if (left.key === right.key || right.key === "1") result.unshift(left);
      else if (left.key === "1") result.unshift(right);
      else if (facts.equal(left, right) || facts.equal(right, 1)) result.unshift(left);
      else if (facts.equal(left, 1)) result.unshift(right);
      else {
        const axis = isFixed(a) && isFixed(b) ? length - back : -back;
        const areAligned = axis >= 0 && a.length === b.length;
        insist(context, compare(left, "==", right), () => ({
          code: "E1311",
          message: message(),
          label: `axis ${axis}: ${differ(left, right)}, and neither is 1`,
          notes: [
            "note: shapes align on the right, and two sizes fit when they are equal or one of them is 1",
            ...(areAligned ? byRepeating(facts, right, left, axis) : []),
            ...(areAligned && !isTarget ? byRepeating(facts, left, right, axis) : []),
          ],
        }));
        result.unshift(left);
      }
    } else if (keyOfAxes([left]) === keyOfAxes([right]) || isReductionOf(right, [left])) result.unshift(left);
    else if (isReductionOf(left, [right])) result.unshift(right);
    else {
      // Unit axes fit whatever a run holds, but only if the result's rank does not depend on how long the run is.
      const [long, short] = (isRun(left) ? [a, b] : [b, a]).map((axes) => axes.slice(0, axes.length - back + 1));
      const areUnits = short.every((size) => isDim(size) && facts.equal(size, 1));
      if (areUnits && facts.proves(compare(rankOf(long), ">=", short.length))) return [...long, ...result];
      refuse({ code: "E1311", message: message(), label: `${showAxis(left)} may not fit ${showAxis(right)}` });
    }
  }
  return result;
}

export const broadcast = (context: Context, a: Axes, b: Axes): Outcome<Axes> =>
  rule(context, () => broadcastAxes(context, a, b, () => `cannot broadcast shapes ${showAxes(a)} and ${showAxes(b)}`));

/** An explicit broadcast, which is allowed even when implicit ones are turned off. */
export const broadcastTo = ({ facts, config }: Context, from: Axes, to: Axes): Outcome<Axes> => {
  const context = { facts, config: { ...config, enableBroadcast: true } };
  const message = () => `cannot broadcast ${showAxes(from)} to ${showAxes(to)}`;
  return rule(context, () => {
    insistSame(context, broadcastAxes(context, to, from, message, true), to, "E1311", message);
    return to;
  });
};

export const matmul = (context: Context, a: Axes, b: Axes): Outcome<Axes> =>
  rule(context, () => {
    const message = () => `cannot multiply ${showAxes(a)} by ${showAxes(b)}`;
    if (a.length === 0 || b.length === 0) {
      refuse({ code: "E1312", message: message(), label: "a scalar has no inner size", notes: ["help: `*` scales"] });
    }
    const isVector = b.length === 1 && isFixed(b);
    const [inner, other] = [accept(axisSize(context, a, -1)), accept(axisSize(context, b, isVector ? -1 : -2))];
    insist(context, compare(inner, "==", other), () => {
      const fitsTransposed = !isVector && context.facts.equal(inner, sizeAt(b, -1));
      return {
        code: "E1312",
        message: message(),
        label: `inner sizes differ: ${differ(inner, other)}`,
        notes: fitsTransposed ? ["help: the right operand would fit if it were transposed: `.transpose()`"] : [],
        ...(fitsTransposed && { step: "transpose()" }),
      };
    });
    if (isVector) return without(a, -1);
    const [batch, columns] = [without(without(b, -1), -1), sizeAt(b, -1)];
    if (batch.length === 0) return withSize(a, -1, columns);
    if (a.length === 1 && isFixed(a)) return [...batch, columns];
    const rows = accept(axisSize(context, a, -2));
    const leading = () => `cannot broadcast the leading axes of ${showAxes(a)} and ${showAxes(b)}`;
    return [...broadcastAxes(context, without(without(a, -1), -1), batch, leading), rows, columns];
  });

/** What is left of two shapes once the axes that both have are struck out. */
function unshared(from: Axes, to: Axes): [Axes, Axes] {
  const right = [...to];
  const left = from.filter((axis) => {
    const twin = right.findIndex((other) => keyOfAxes([other]) === keyOfAxes([axis]));
    if (twin >= 0) right.splice(twin, 1);
    return twin < 0;
  });
  return [left, right];
}

export const reshape = (context: Context, from: Axes, to: Axes): Outcome<Axes> =>
  rule(context, () => {
    const whole = [productOf(from), productOf(to)];
    if (whole[0].key === whole[1].key) return to;
    const rest = unshared(from, to);
    const parts = rest.map(productOf);
    if (context.facts.equal(parts[0], parts[1]) || context.facts.equal(whole[0], whole[1])) return to;
    const [before, after] = parts;
    const isNumeric = parts.every((count) => asConstant(count) !== undefined);
    insist(context, compare(before, "==", after), () => ({
      code: "E1313",
      message: `cannot reshape ${showAxes(from)} into ${showAxes(to)}`,
      label: isNumeric ? `${showDim(whole[0])} elements cannot become ${showDim(whole[1])}` : differ(before, after),
      notes: isNumeric ? byResizing(from, to, rest[1]) : [],
    }));
    return to;
  });

export const flatten = (context: Context, x: Axes, from: DimLike): Outcome<Axes> =>
  rule(context, () => {
    if (of(from).key === "0") return [productOf(x)];
    checkAxis(context, x, from);
    const position = knownPosition(x, from);
    return [...x.slice(0, position), productOf(x.slice(position))];
  });

function knownPosition(x: Axes, axis: DimLike): number {
  const message = `cannot tell which axis of ${showAxes(x)} is axis ${showDim(of(axis))}`;
  return positionOf(x, axis) ?? refuse({ code: "E1302", message, notes: ["help: name the axes in the type"] });
}

/** With no axes given, every axis is reduced. */
export const reduce = (
  context: Context,
  x: Axes,
  axes: readonly DimLike[] | undefined,
  keepDims: boolean,
): Outcome<Axes> =>
  rule(context, () => {
    if (!axes) {
      if (!keepDims || isFixed(x)) return keepDims ? x.map(() => one) : [];
      refuse({ code: "E1302", message: `cannot keep every axis of ${showAxes(x)}, whose rank is not known` });
    }
    for (const axis of axes) checkAxis(context, x, axis);
    if (axes.length === 1) return keepDims ? withSize(x, axes[0], 1) : without(x, axes[0]);
    const positions = new Set(axes.map((axis) => knownPosition(x, axis)));
    if (positions.size < axes.length) {
      refuse({ code: "E1302", message: `the axes ${showAxes(axes.map(of))} name one axis of ${showAxes(x)} twice` });
    }
    return x.flatMap((axis, position) => (!positions.has(position) ? [axis] : keepDims ? [one] : []));
  });

export const transpose = (context: Context, x: Axes, a: DimLike = -2, b: DimLike = -1): Outcome<Axes> =>
  rule(context, () => {
    const [first, second] = [accept(axisSize(context, x, a)), accept(axisSize(context, x, b))];
    return withSize(withSize(x, a, second), b, first);
  });

export const permute = (context: Context, x: Axes, order: readonly number[]): Outcome<Axes> =>
  rule(context, () => {
    for (const axis of order) checkAxis(context, x, axis);
    const positions = order.map((axis) => positionOf(x, axis));
    if (!isFixed(x) || order.length !== x.length || new Set(positions).size !== x.length) {
      const message = `cannot permute ${showAxes(x)} by [${order.join(", ")}]`;
      refuse({ code: "E1314", message, label: "each axis must be named exactly once" });
    }
    return order.map((axis) => sizeAt(x, axis));
  });

const showAll = (shapes: readonly Axes[]): string => shapes.map(showAxes).join(" and ");

export const concat = (context: Context, shapes: readonly Axes[], axis: DimLike): Outcome<Axes> =>
  rule(context, () => {
    if (shapes.length === 0) refuse({ code: "E1103", message: "there is nothing to concatenate" });
    const message = () => `cannot concatenate ${showAll(shapes)} along axis ${showDim(of(axis))}`;
    const sizes = shapes.map((x) => accept(axisSize(context, x, axis)));
    const [first, ...others] = shapes.map((x) => withSize(x, axis, add(...sizes)));
    for (const other of others)
      insistSame(context, first, other, "E1301", message, () => byJoiningElsewhere(context.facts, shapes));
    return first;
  });

export const stack = (context: Context, shapes: readonly Axes[], axis: DimLike): Outcome<Axes> =>
  rule(context, () => {
    if (shapes.length === 0) refuse({ code: "E1103", message: "there is nothing to stack" });
    const [first, ...others] = shapes;
    for (const other of others) insistSame(context, first, other, "E1301", () => `cannot stack ${showAll(shapes)}`);
    checkAxis(context, first, axis, 1);
    return withNewAxis(first, axis, shapes.length);
  });

export const squeeze = (context: Context, x: Axes, axis: DimLike): Outcome<Axes> =>
  rule(context, () => {
    const message = () => `cannot squeeze axis ${showDim(of(axis))} of ${showAxes(x)}`;
    insistEqual(context, accept(axisSize(context, x, axis)), one, "E1314", message);
    return without(x, axis);
  });

export const unsqueeze = (context: Context, x: Axes, axis: DimLike): Outcome<Axes> =>
  rule(context, () => {
    checkAxis(context, x, axis, 1);
    return withNewAxis(x, axis, 1);
  });

export function insistPositive(context: Context, value: DimLike, what: string): void {
  insist(context, compare(value, ">=", 1), () => ({
    code: "E1314",
    message: `${what} must be at least 1`,
    label: `it is ${showDim(of(value))}`,
  }));
}

/** The quotient, once the division is proved exact. */
export function divideEvenly(
  context: Context,
  size: Dim,
  parts: DimLike,
  message: () => string,
  advice?: () => string[],
): Dim {
  insist(context, compare(modulo(size, parts), "==", 0), () => ({
    code: "E1314",
    message: message(),
    label: `${showDim(of(parts))} ${asConstant(modulo(size, parts)) ? "does" : "may"} not divide ${showDim(size)}`,
    notes: advice?.(),
  }));
  return divide(size, parts);
}

/** The shape of each part. */
export const chunk = (context: Context, x: Axes, parts: DimLike, axis: DimLike): Outcome<Axes> =>
  rule(context, () => {
    insistPositive(context, parts, "the number of parts");
    const message = () =>
      `cannot cut axis ${showDim(of(axis))} of ${showAxes(x)} into ${showDim(of(parts))} equal parts`;
    const advice = () => byCuttingElsewhere(context.facts, x, parts);
    return withSize(x, axis, divideEvenly(context, accept(axisSize(context, x, axis)), parts, message, advice));
  });
