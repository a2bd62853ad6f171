// The checker's shape rules for other tools, on shapes of numbers and names.
import type { Code } from "../base/diagnostic.ts";
import { ShapeError, type ShapeErrorKind } from "../base/shape-error.ts";
import { asConstant, constant, type Dim, divisorsOf, type Shape, unlessOverflow } from "../dims/dim.ts";
import { Facts } from "../dims/facts.ts";
import { parseDim } from "../dims/parse.ts";
import { compare, showProposition } from "../dims/proposition.ts";
import { showDim, showShape } from "../dims/show.ts";
import { type Axes, isDim } from "./axes.ts";
import { type Context, defaultShapeConfig, type Outcome, type ShapeConfig, type ShapeFault } from "./fault.ts";
import { broadcast, concat, matmul, permute, reduce, reshape, sameAxes, transpose } from "./rules.ts";

/** A number, a name such as `"N"`, or an expression such as `"A + B"`. */
export type Size = number | string;

const kinds: Partial<Record<Code, ShapeErrorKind>> = {
  E1002: "InvalidOperation",
  E1103: "InvalidOperation",
  E1302: "InvalidOperation",
  E1314: "InvalidOperation",
  E1316: "Undecided",
};

/** A rule's fault as the TypeScript API throws it. */
function shapeErrorOf(
  { code, message, label, notes, claim }: ShapeFault,
  operation?: string,
  actual?: string,
): ShapeError {
  const text = [label ? `${message}: ${label}` : message, ...notes].join("\n");
  const requirement = claim ? showProposition(claim) : (label ?? message);
  return new ShapeError(text, { kind: kinds[code], code, operation, requirement, actual });
}

function invalid(operation: string, requirement: string, actual: string, code?: Code): ShapeError {
  const details = { kind: "InvalidOperation", code, operation, requirement, actual } as const;
  return new ShapeError(`${operation} requires ${requirement}, but got ${actual}`, details);
}

function checkAxes(operation: string, axes: readonly number[]): void {
  if (!Array.isArray(axes) || !axes.every(Number.isSafeInteger))
    throw invalid(operation, "whole axes", `${axes}`, "E1302");
}

export class ShapeVerifier {
  readonly config: ShapeConfig;

  constructor(config: Partial<ShapeConfig> = {}) {
    const {
      enableBroadcast = defaultShapeConfig.enableBroadcast,
      enablePolymorphism = defaultShapeConfig.enablePolymorphism,
      maxRank = defaultShapeConfig.maxRank,
      ...others
    } = config;
    const [stray] = Object.keys(others);
    if (stray !== undefined)
      throw new TypeError(
        `there is no setting \`${stray}\`: choose from ${Object.keys(defaultShapeConfig).join(", ")}`,
      );
    if (!Number.isInteger(maxRank) || maxRank < 0)
      throw new RangeError(`maxRank must be a natural number, not ${maxRank}`);
    this.config = { enableBroadcast, enablePolymorphism, maxRank };
  }

  verifyMatmul(a: readonly Size[], b: readonly Size[]): Size[] {
    return this.verify("matmul", [a, b], (context, [left, right]) => matmul(context, left, right));
  }

  verifyElementwise(a: readonly Size[], b: readonly Size[]): Size[] {
    return this.verifyPair("elementwise", a, b);
  }

  verifyBroadcast(a: readonly Size[], b: readonly Size[]): Size[] {
    return this.verifyPair("broadcast", a, b);
  }

  /** `axis` is one axis or several, negative from the end. */
  verifyReduction(shape: readonly Size[], axis: number | readonly number[], keepDims = true): Size[] {
    const axes = [axis].flat();
    checkAxes("reduction", axes);
    return this.verify("reduction", [shape], (context, [x]) => reduce(context, x, axes, keepDims));
  }

  /** `axes` is a permutation. Without it, the last two axes change places. */
  verifyTranspose(shape: readonly Size[], axes?: readonly number[]): Size[] {
    checkAxes("transpose", axes ?? []);
    return this.verify("transpose", [shape], (context, [x]) =>
      axes ? permute(context, x, axes) : transpose(context, x),
    );
  }

  verifyReshape(shape: readonly Size[], newShape: readonly Size[]): Size[] {
    return this.verify("reshape", [shape, newShape], (context, [from, to]) => reshape(context, from, to));
  }

  verifyConcat(shapes: readonly (readonly Size[])[], axis: number): Size[] {
    checkAxes("concat", [axis]);
    return this.verify("concat", shapes, (context, parts) => concat(context, parts, axis));
  }

  /** With broadcasting off the shapes must be equal, even if one is a scalar's. */
  private verifyPair(operation: string, a: readonly Size[], b: readonly Size[]): Size[] {
    return this.verify(operation, [a, b], (context, [left, right]) =>
      (this.config.enableBroadcast ? broadcast : sameAxes)(context, left, right),
    );
  }

  private read(operation: string, shape: readonly Size[]): Shape {
    const { maxRank, enablePolymorphism } = this.config;
    if (!Array.isArray(shape)) throw invalid(operation, "a shape that is an array", String(shape));
    if (shape.length > maxRank)
      throw invalid(operation, `rank ≤ max_rank (${maxRank})`, `rank ${shape.length}`, "E1306");
    return Array.from(shape, (size: Size): Dim => {
      const dim = unlessOverflow(() => (typeof size === "string" ? parseDim(size) : constant(size)), undefined);
      const dividesByZero = dim && divisorsOf(dim).some((divisor) => divisor.key === "0");
      if (!dim || dividesByZero || (asConstant(dim) ?? 0) < 0) {
        throw invalid(operation, "sizes that are natural numbers, names or expressions", String(size));
      }
      if (!enablePolymorphism && asConstant(dim) === undefined) {
        throw invalid(operation, "static shapes (polymorphism is turned off)", `${size}`);
      }
      return dim;
    });
  }

  /** No rule here gives a result of higher rank than its operands, so the limit on those covers it. */
  private verify(
    operation: string,
    given: readonly (readonly Size[])[],
    apply: (context: Context, shapes: readonly Shape[]) => Outcome<Axes>,
  ): Size[] {
    const shapes = given.map((shape) => this.read(operation, shape));
    // As in a function's body, the shapes that come in are taken to be well formed.
    const facts = Facts.none.assume(...shapes.flat().map((size) => compare(size, ">=", 0)));
    const outcome = apply({ facts, config: this.config }, shapes);
    if (!outcome.ok) throw shapeErrorOf(outcome.fault, operation, shapes.map(showShape).join(" and "));
    return outcome.value.filter(isDim).map((size) => asConstant(size) ?? showDim(size));
  }
}
