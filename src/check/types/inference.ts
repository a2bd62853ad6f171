// Working out generics from the types that they meet. It only proposes values: the caller substitutes them back and
// proves that the types fit.
import { asConstant, asVariable, type Dim, divide, divideExactly, linearIn, subtract } from "../../dims/dim.ts";
import { conjunctsOf, type Proposition } from "../../dims/proposition.ts";
import { type Axes, type Axis, isDim, isRun, namesOfAxes, substituteAxes } from "../../shapes/axes.ts";
import type { Checked } from "../nodes.ts";
import { belongsTo, floatFor, isFloatElement, promoteElements, widened } from "./elements.ts";
import { hole, holeFor, isHole } from "./holes.ts";
import { defaultElement } from "./literals.ts";
import {
  bindingsOf,
  type Lookup,
  namesIn,
  namesInSize,
  substituteSize,
  substituteType,
  unrefined,
} from "./substitute.ts";
import { type Element, type Generic, type GenericValue, plain, type Substitution, type Type } from "./type.ts";

interface Equation {
  readonly pattern: Dim;
  readonly actual: Dim;
}

interface InferenceOptions {
  /** Whether a size is at least 1, so that an equation with it as a factor has at most one solution. */
  isPositive(size: Dim): boolean;
  /** Tensors that share an element generic are promoted to one type, as the library's are. */
  readonly promotes?: boolean;
}

/** How firmly a value decides a generic: a bare number least, a record's argument most. */
const Strength = { Literal: 0, Scalar: 1, Tensor: 2, Fixed: 3 };

export class Inference {
  readonly solution = new Map<string, GenericValue>();
  /** The sizes that came from arithmetic or from a bound, and so are not yet known to be natural numbers. */
  readonly derived = new Set<string>();
  private readonly unknowns: ReadonlyMap<string, Generic>;
  private readonly strengths = new Map<string, number>();
  private equations: Equation[] = [];
  /** Of `index<N>` elements, which may widen, and so decide a size only if no shape does. */
  private readonly bounds: Equation[] = [];
  /** The bounds within other types, which cannot widen. */
  private readonly rigid = new Set<string>();
  private shapes: { readonly pattern: Axes; readonly actual: Axes }[] = [];
  /** The sizes of a `sized` value, which cannot leave it. */
  private readonly hidden = new Set([hole]);

  constructor(
    generics: readonly Generic[],
    private readonly options: InferenceOptions,
    preset?: Substitution,
  ) {
    this.unknowns = new Map(generics.map((generic) => [generic.name, generic]));
    for (const [name, value] of preset ?? []) this.set(name, value);
  }

  set(name: string, value: GenericValue, strength = Strength.Fixed): void {
    this.solution.set(name, value);
    this.strengths.set(name, strength);
  }

  isOpen(name: string): boolean {
    return this.unknowns.has(name) && !this.solution.has(name);
  }

  /** The generic element that a bare number has decided, and that a firmer source may still change. */
  isTentative(name: string): boolean {
    return this.strengths.get(name) === Strength.Literal;
  }

  get open(): Generic[] {
    return [...this.unknowns.values()].filter(({ name }) => !this.solution.has(name));
  }

  /** The generics as far as they are known, here or else in `fallback`, with holes for the rest. */
  known(fallback?: Inference): Lookup {
    return {
      get: (name) => {
        const generic = this.unknowns.get(name);
        const firm = this.isTentative(name) ? undefined : this.solution.get(name);
        return firm ?? fallback?.solution.get(name) ?? (generic && holeFor(generic));
      },
    };
  }

  partial(type: Type, fallback?: Inference): Type {
    return substituteType(type, this.known(fallback));
  }

  /** Matches an argument. Says whether its type has the pattern's structure. */
  matchValue(pattern: Type, value: Checked): boolean {
    if (value.kind === "block") return this.matchValue(pattern, value.result);
    const { type } = value;
    if (pattern.kind === "tuple" && value.kind === "aggregate" && type.kind === "tuple") {
      const { items } = value;
      return items.length === pattern.items.length && all(pattern.items, (item, i) => this.matchValue(item, items[i]));
    }
    if (value.untyped && value.literal && type.kind === "tensor") {
      if (pattern.kind === "variable" && this.isOpen(pattern.name)) {
        this.set(pattern.name, { kind: "type", type }, Strength.Literal);
      }
      if (pattern.kind !== "tensor") return pattern.kind === "variable";
      this.matchElement(pattern.element, defaultElement(value.literal), Strength.Literal);
      return this.matchAxes(pattern.shape, type.shape);
    }
    if (pattern.kind !== "tensor" || type.kind !== "tensor") return this.match(pattern, type);
    const strength = pattern.shape.length === 0 ? Strength.Scalar : Strength.Tensor;
    return all([this.matchElement(pattern.element, type.element, strength), this.matchAxes(pattern.shape, type.shape)]);
  }

  match(pattern: Type, actual: Type): boolean {
    const isUnknown = actual.kind === "variable" && actual.name === hole;
    if (actual.kind === "invalid" || actual.kind === "never" || isUnknown) return true;
    if (pattern.kind === "variable" && this.unknowns.has(pattern.name)) {
      const isFree = this.isOpen(pattern.name) || this.isTentative(pattern.name);
      const isVisible = this.areVisible(namesIn(actual));
      if (isFree && isVisible) this.set(pattern.name, { kind: "type", type: unrefined(actual) });
      return true;
    }
    if (actual.kind === "sized") {
      for (const size of actual.sizes) this.hidden.add(size);
      return this.match(pattern, actual.inner);
    }
    switch (pattern.kind) {
      case "tensor":
        return (
          actual.kind === "tensor" &&
          all([this.matchElement(pattern.element, actual.element), this.matchAxes(pattern.shape, actual.shape)])
        );
      case "tuple":
        return actual.kind === "tuple" && this.matchEach(pattern.items, actual.items);
      case "record":
        return (
          actual.kind === "record" &&
          actual.declaration === pattern.declaration &&
          all(pattern.arguments, (value, position) => this.matchGeneric(value, actual.arguments[position]))
        );
      case "array":
        if (actual.kind !== "array") return false;
        this.equate(pattern.length, actual.length);
        return this.match(pattern.element, actual.element);
      case "list":
        return actual.kind === "list" && this.match(pattern.element, actual.element);
      case "function":
        return (
          actual.kind === "function" &&
          this.matchEach([...pattern.parameters, pattern.result], [...actual.parameters, actual.result])
        );
      case "sized":
        return this.match(pattern.inner, actual);
      case "variable":
        return actual.kind === "variable" && actual.name === pattern.name;
      default:
        return pattern.kind === actual.kind || pattern.kind === "invalid";
    }
  }

  matchGeneric(pattern: GenericValue, actual: GenericValue): boolean {
    if (pattern.kind === "dim" && actual.kind === "dim") this.equate(pattern.dim, actual.dim);
    if (pattern.kind === "axes" && actual.kind === "axes") return this.matchAxes(pattern.axes, actual.axes);
    if (pattern.kind === "type" && actual.kind === "type") return this.match(pattern.type, actual.type);
    if (pattern.kind === "element" && actual.kind === "element")
      return this.matchElement(pattern.element, actual.element);
    return true;
  }

  /** Solves what the shapes decide. With `useBounds`, also what only the bounds of indices and equalities do. */
  settle(requirements: readonly Proposition[] = [], useBounds = true): void {
    const stated = requirements
      .flatMap(conjunctsOf)
      .flatMap((claim) => (claim.kind === "compare" && claim.relation === "==" ? [claim] : []))
      .map(({ left, right }) => ({ pattern: subtract(left, right), actual: subtract(0, 0) }));
    for (let known = -1; known !== this.solution.size; ) {
      known = this.solution.size;
      const { shapes, equations } = this;
      [this.shapes, this.equations] = [[], []];
      for (const { pattern, actual } of shapes) this.matchAxes(pattern, actual);
      this.equations.push(...equations.filter((equation) => !this.solve(equation)));
      if (known === this.solution.size && known < this.unknowns.size)
        for (const equation of stated) this.solve(equation);
      if (known === this.solution.size && useBounds) for (const equation of this.bounds) this.solve(equation);
    }
  }

  /** Lets a suggestion decide each size that is only the bound of indices, if they can widen to it. */
  widenTo(suggested: Substitution): void {
    for (const { pattern, actual } of this.bounds) {
      const value = suggested.get(pattern.key);
      const isFree = this.isOpen(pattern.key) && !this.rigid.has(pattern.key);
      if (isFree && value?.kind === "dim" && this.options.isPositive(subtract(value.dim, actual)))
        this.set(pattern.key, value);
    }
  }

  private areVisible(names: Iterable<string>): boolean {
    return [...names].every((name) => !this.hidden.has(name));
  }

  private matchEach(patterns: readonly Type[], actuals: readonly Type[]): boolean {
    return patterns.length === actuals.length && all(patterns, (pattern, i) => this.match(pattern, actuals[i]));
  }

  private matchElement(pattern: Element, actual: Element, strength = Strength.Fixed): boolean {
    if (isHole(actual)) return true;
    if (pattern.kind === "index") {
      if (actual.kind !== "index") return false;
      // The wider of two constant bounds comes first, so that both indices fit.
      const isWider = (asConstant(subtract(actual.bound, this.bounds[0]?.actual ?? actual.bound)) ?? 0) > 0;
      const equation = { pattern: pattern.bound, actual: actual.bound };
      if (this.areVisible(namesInSize(actual.bound))) this.bounds[isWider ? "unshift" : "push"](equation);
      if (strength === Strength.Fixed) this.rigid.add(pattern.bound.key);
      return true;
    }
    if (pattern.kind !== "variable" || !this.unknowns.has(pattern.name)) return true;
    if (actual.kind === "index" && !this.areVisible(namesInSize(actual.bound)))
      return this.matchElement(pattern, plain("i64"));
    const { name, family } = pattern;
    const { promotes } = this.options;
    let element = family === "any" || strength === Strength.Fixed ? actual : widened(actual);
    if (!belongsTo(element, family) && (strength === Strength.Literal || (promotes && strength < Strength.Fixed))) {
      element = (family === "Float" ? floatFor(element) : promoteElements(element, plain("i32"))) ?? element;
    }
    const earlier = this.solution.get(name);
    const before = this.strengths.get(name) ?? strength;
    if (earlier?.kind === "element") {
      const [firm, weak] = before >= strength ? [earlier.element, element] : [element, earlier.element];
      const areAlike = before === strength && (promotes || strength === Strength.Literal);
      const needsFloat = promotes && isFloatElement(weak) && !isFloatElement(firm);
      const isFixed = Math.max(before, strength) === Strength.Fixed;
      const isCopied = family === "any" && firm.kind === "index";
      element = !isFixed && !isCopied && (areAlike || needsFloat) ? (promoteElements(firm, weak) ?? firm) : firm;
    }
    this.set(name, { kind: "element", element }, Math.max(before, strength));
    return true;
  }

  private matchAxes(pattern: Axes, actual: Axes): boolean {
    const isWaiting = (axis: Axis) => isRun(axis) && [...namesOfAxes([axis])].some((name) => this.isOpen(name));
    const waiting = pattern.filter(isWaiting);
    if (waiting.length > 1 || waiting.some((axis) => isRun(axis) && axis.kind === "splice")) {
      this.shapes.push({ pattern, actual });
      return true;
    }
    const widthOf = (axis: Axis) => (isDim(axis) ? 1 : substituteAxes([axis], bindingsOf(this.solution)).length);
    const spare = actual.length - pattern.reduce((sum, axis) => sum + (isWaiting(axis) ? 0 : widthOf(axis)), 0);
    if (spare < 0 || (spare > 0 && waiting.length === 0)) return false;
    let [position, fits] = [0, true];
    for (const axis of pattern) {
      const part = actual.slice(position, position + (axis === waiting[0] ? spare : widthOf(axis)));
      position += part.length;
      if (axis === waiting[0]) {
        if (this.areVisible(namesOfAxes(part))) this.set(axis.key, { kind: "axes", axes: part });
      } else if (isDim(axis) && isDim(part[0])) this.equate(axis, part[0]);
      else fits &&= isRun(axis);
    }
    return fits;
  }

  private equate(pattern: Dim, actual: Dim): void {
    if (asConstant(pattern) !== undefined || !this.areVisible(namesInSize(actual))) return;
    const name = asVariable(pattern);
    if (name && this.isOpen(name)) this.set(name, { kind: "dim", dim: actual });
    else if (!name || !this.solution.has(name)) this.equations.push({ pattern, actual });
  }

  /** Says whether the equation has nothing more to give. */
  private solve({ pattern, actual }: Equation): boolean {
    const open = [...namesInSize(pattern)].filter((name) => this.isOpen(name));
    if (open.length !== 1) return open.length === 0;
    const line = this.unknowns.get(open[0])?.kind === "dim" ? linearIn(pattern, open[0]) : undefined;
    if (!line || line.slope.terms.length === 0) return false;
    const sign = line.slope.terms[0].coefficient < 0 ? (dim: Dim) => subtract(0, dim) : (dim: Dim) => dim;
    const slope = sign(substituteSize(line.slope, this.solution));
    const rest = sign(subtract(actual, substituteSize(line.offset, this.solution)));
    const dim = divideExactly(rest, slope) ?? (this.options.isPositive(slope) ? divide(rest, slope) : undefined);
    if (!dim) return false;
    this.set(open[0], { kind: "dim", dim });
    this.derived.add(open[0]);
    return true;
  }
}

/** Like `every`, but visits all: each part may decide a generic. */
function all<T>(parts: readonly T[], test: (part: T, position: number) => boolean = Boolean): boolean {
  return parts.map(test).every(Boolean);
}
