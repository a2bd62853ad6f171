// Sizes that a value decides: hiding them in a sized type, and naming them again.
import { asVariable, type Dim, type DimName, variable } from "../../dims/dim.ts";
import { showName } from "../../dims/show.ts";
import { type Axes, isDim } from "../../shapes/axes.ts";
import { lambdaFrom } from "../expressions/lambdas.ts";
import { type Checked, intrinsic } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { mention } from "../values/integers.ts";
import { fitTo, type Role, refuse } from "./fit.ts";
import { Inference } from "./inference.ts";
import { innerOf, namesIn, namesInSize, unrefined } from "./substitute.ts";
import { isSpelledAlike, mismatchOf } from "./subtyping.ts";
import { type Element, type GenericValue, plain, type SizedType, type Type } from "./type.ts";

/** The value within a sized one. Its sizes are new unknowns, under these names if some are given. */
export function opened(scope: Scope, value: Checked, names?: readonly DimName[]): Checked {
  const { type, span } = value;
  if (type.kind !== "sized") return value;
  const sizes = names ?? type.sizes.map((size) => scope.session.fresh(showName(size)));
  for (const size of sizes) scope.defined.add(size);
  return { kind: "open", value, sizes, type: innerOf(type, sizes.map(variable)), span };
}

export function pack(scope: Scope, value: Checked, target: SizedType, role: Role): Checked {
  if (
    value.kind === "open" &&
    isSpelledAlike(value.value.type, target) &&
    !mismatchOf(scope, value.value.type, target)
  ) {
    return value.value;
  }
  const generics = target.sizes.map((name) => ({ kind: "dim", name }) as const);
  const inference = new Inference(generics, { isPositive: (size) => scope.proves(size, ">=", 1) });
  inference.matchValue(target.inner, value);
  inference.settle();
  const sizes = target.sizes.flatMap((name) => {
    const found = inference.solution.get(name);
    return found?.kind === "dim" && scope.proves(found.dim, ">=", 0) ? [mention(scope, found.dim)] : [];
  });
  if (sizes.length < target.sizes.length) {
    const label = "the value does not decide each `?`";
    const fault = mismatchOf(scope, value.type, target.inner) ?? { code: "E1305", message: "", label, notes: [] };
    refuse(scope, value, target, role, { ...fault, clause: undefined });
  }
  const inner = fitTo(scope, value, innerOf(target, sizes), role);
  return { kind: "pack", value: inner, sizes, type: target, span: value.span };
}

/** A list or an array whose items all have one size, as one whose items each have their own. */
export function repackItems(scope: Scope, value: Checked, target: Type, role: Role): Checked | undefined {
  const { type, span } = value;
  if (type.kind !== "list" || target.kind !== "list" || target.element.kind !== "sized") return undefined;
  const each = lambdaFrom(scope, [{ type: type.element }], span, (inner, [item]) =>
    fitTo(inner, item, target.element, role),
  );
  return intrinsic("map", target, [value, each], span);
}

/** Whether a type mentions a size that gets its value within the scope. */
export const dependsOn = (type: Type, inner: Scope): boolean =>
  inner.defined.size > 0 && [...namesIn(type)].some((name) => inner.defined.has(name));

/** The type that a value of an inner scope has outside it. It is sized if its shapes depend on that scope. */
export function outside(type: Type, inner: Scope): Type {
  if (!dependsOn(type, inner)) return type;
  const isLocal = (dim: Dim) => [...namesInSize(dim)].some((name) => inner.defined.has(name));
  const sizes = new Map<string, DimName>();
  const hide = (dim: Dim): Dim => {
    if (!isLocal(dim)) return dim;
    const name = sizes.get(dim.key) ?? inner.session.fresh(asVariable(dim) ? showName(dim.key) : "?");
    sizes.set(dim.key, name);
    return variable(name);
  };
  const hideAxes = (axes: Axes) => axes.map((axis) => (isDim(axis) ? hide(axis) : axis));
  const hideElement = (element: Element): Element => {
    if (element.kind !== "index" || !isLocal(element.bound)) return element;
    return sizes.has(element.bound.key) ? { kind: "index", bound: hide(element.bound) } : plain("i64");
  };
  const hideValue = (value: GenericValue): GenericValue => {
    if (value.kind === "dim") return { kind: "dim", dim: hide(value.dim) };
    if (value.kind === "axes") return { kind: "axes", axes: hideAxes(value.axes) };
    return value.kind === "type"
      ? { kind: "type", type: hideIn(value.type) }
      : { kind: "element", element: hideElement(value.element) };
  };
  const hideIn = (part: Type): Type => {
    switch (part.kind) {
      case "tensor":
        return { kind: "tensor", shape: hideAxes(part.shape), element: hideElement(part.element) };
      case "tuple":
        return { ...part, items: part.items.map(hideIn) };
      case "record":
        return { ...part, arguments: part.arguments.map(hideValue) };
      case "array":
        return { ...part, length: hide(part.length), element: hideIn(part.element) };
      case "list":
        return { ...part, element: hideIn(part.element) };
      case "sized":
        return { ...part, inner: hideIn(part.inner) };
      default:
        return unrefined(part);
    }
  };
  const hidden = hideIn(type);
  if (sizes.size === 0) return hidden;
  const own = hidden.kind === "sized" ? hidden : { sizes: [], inner: hidden };
  return { kind: "sized", sizes: [...sizes.values(), ...own.sizes], inner: own.inner };
}
