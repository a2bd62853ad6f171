// Whether the data of one type is also data of another, as it stands.
import { type Dim, variable } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { showDim } from "../../dims/show.ts";
import { type Axes, keyOfAxes } from "../../shapes/axes.ts";
import { demand, type ShapeFault } from "../../shapes/fault.ts";
import { differ, sameAxes } from "../../shapes/rules.ts";
import type { Checked } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { aboutElements } from "../values/integers.ts";
import { claimAt, floatsOf, isSubset } from "../values/refinements.ts";
import { isDType, rangeOfElement, sameElement } from "./elements.ts";
import { unknownAxes } from "./holes.ts";
import { showRefinement, showType } from "./show.ts";
import { hasRefinement, innerOf } from "./substitute.ts";
import {
  type Element,
  type GenericValue,
  plain,
  type Refinement,
  type SizedType,
  type TensorType,
  type Type,
} from "./type.ts";

/** A fault with no message of its own gets "expected …, found …" from the caller, who knows the whole types. */
const wrongType: ShapeFault = { code: "E1102", message: "", notes: [] };

const unworded = (fault: ShapeFault | undefined): ShapeFault | undefined =>
  fault && (fault.code === "E1316" ? fault : { ...fault, message: "" });

export function shapeFault(scope: Scope, actual: Axes, expected: Axes): ShapeFault | undefined {
  const outcome = sameAxes(scope, actual, expected);
  return outcome.ok ? undefined : unworded(outcome.fault);
}

function sizeFault(scope: Scope, actual: Dim, expected: Dim): ShapeFault | undefined {
  const complaint = () => ({ code: "E1301", message: "sizes differ", label: differ(actual, expected) }) as const;
  return actual.key === expected.key
    ? undefined
    : unworded(demand(scope.facts, compare(actual, "==", expected), complaint));
}

function elementFault(scope: Scope, actual: Element, expected: Element): ShapeFault | undefined {
  if (sameElement(actual, expected) || (actual.kind === "index" && isDType(expected, "i64"))) return undefined;
  if (actual.kind !== "index" || expected.kind !== "index") return wrongType;
  const label = `an index below ${showDim(actual.bound)} may not be below ${showDim(expected.bound)}`;
  return unworded(
    demand(scope.facts, compare(actual.bound, "<=", expected.bound), { code: "E1301", message: label, label }),
  );
}

export function refinementFault(
  scope: Scope,
  value: Checked,
  refinement: Refinement,
  what: string,
): ShapeFault | undefined {
  const complaint = () => {
    const { type } = value;
    const element = type.kind === "tensor" ? showType({ ...type, shape: [], refinement }) : "";
    const message = `${what} must satisfy \`${showRefinement(refinement)}\`, which is not proved`;
    return { code: "E1401", message, notes: [`help: \`as ${element}\` checks it at run time`] } as const;
  };
  if (refinement.kind === "float") return isSubset(floatsOf(value), refinement.intervals) ? undefined : complaint();
  const { type } = value;
  if (type.kind !== "tensor") return complaint();
  // What holds of any `i64` with the same refinement holds of an integer generic too.
  const subject = rangeOfElement(type.element) ? value : { ...value, type: { ...type, element: plain("i64") } };
  const { within, claim } = aboutElements(scope, subject, (each) => claimAt(refinement.claim, each));
  const fault = demand(within.facts, claim, complaint);
  return fault && type.shape.length > 0 ? { ...fault, clause: undefined } : fault;
}

function tensorFault(scope: Scope, actual: TensorType, expected: TensorType): ShapeFault | undefined {
  const fault =
    shapeFault(scope, actual.shape, expected.shape) ?? elementFault(scope, actual.element, expected.element);
  if (fault || !expected.refinement) return fault;
  // The tensor may be within an empty array, so nothing is learnt from there being an element.
  const span = { file: { path: "", text: "" }, start: 0, end: 0 };
  const some: Checked = { kind: "placeholder", type: { ...actual, shape: unknownAxes }, span };
  return unworded(refinementFault(scope, some, expected.refinement, "an element"));
}

/** A record's generics may stand anywhere in its fields, so that sizes and elements must be the same. */
export function genericFault(scope: Scope, actual: GenericValue, expected: GenericValue): ShapeFault | undefined {
  if (actual.kind === "dim" && expected.kind === "dim") return sizeFault(scope, actual.dim, expected.dim);
  if (actual.kind === "axes" && expected.kind === "axes") return shapeFault(scope, actual.axes, expected.axes);
  if (actual.kind === "type" && expected.kind === "type") return mismatchOf(scope, actual.type, expected.type);
  if (actual.kind !== "element" || expected.kind !== "element") return wrongType;
  return elementFault(scope, actual.element, expected.element) ?? elementFault(scope, expected.element, actual.element);
}

function firstFault<T>(actual: readonly T[], expected: readonly T[], faultOf: (a: T, b: T) => ShapeFault | undefined) {
  if (actual.length !== expected.length) return wrongType;
  for (const [position, part] of actual.entries()) {
    const fault = faultOf(part, expected[position]);
    if (fault) return fault;
  }
  return undefined;
}

/** The inner type of a sized one, with its sizes called as another's are. */
const renamedAs = (type: SizedType, other: SizedType): Type | undefined =>
  type.sizes.length === other.sizes.length ? innerOf(type, other.sizes.map(variable)) : undefined;

export function mismatchOf(scope: Scope, actual: Type, expected: Type): ShapeFault | undefined {
  if (actual === expected || actual.kind === "never" || actual.kind === "invalid") return undefined;
  const within = (a: Type, b: Type) => mismatchOf(scope, a, b);
  if (actual.kind === "sized" && expected.kind !== "sized") return within(actual.inner, expected) ?? wrongType;
  switch (expected.kind) {
    case "tensor":
      return actual.kind === "tensor" ? tensorFault(scope, actual, expected) : wrongType;
    case "tuple":
      return actual.kind === "tuple" ? firstFault(actual.items, expected.items, within) : wrongType;
    case "record": {
      if (actual.kind !== "record" || actual.declaration !== expected.declaration) return wrongType;
      if (actual.unrefined && !expected.unrefined && hasRefinement(expected)) {
        const message = `the refinements of ${showType(expected)} are not proved for this value`;
        return {
          code: "E1401",
          message,
          notes: ["note: gradients, optimisers and generic functions drop refinements"],
        };
      }
      return firstFault(actual.arguments, expected.arguments, (a, b) => genericFault(scope, a, b));
    }
    case "array":
      if (actual.kind !== "array") return wrongType;
      return within(actual.element, expected.element) ?? sizeFault(scope, actual.length, expected.length);
    case "list":
      return actual.kind === "list" ? within(actual.element, expected.element) : wrongType;
    case "function":
      if (actual.kind !== "function") return wrongType;
      return firstFault(expected.parameters, actual.parameters, within) ?? within(actual.result, expected.result);
    case "sized": {
      const inner = actual.kind === "sized" ? renamedAs(actual, expected) : undefined;
      return inner ? within(inner, expected.inner) : wrongType;
    }
    case "variable":
      return actual.kind === "variable" && actual.name === expected.name ? undefined : wrongType;
    default:
      return actual.kind === expected.kind || expected.kind === "invalid" ? undefined : wrongType;
  }
}

/** A text that two types share when they differ in no more than their refinements and the names of bound sizes. */
function spellingOf(type: Type): string {
  const elementKey = (element: Element) =>
    element.kind === "index" ? `<${element.bound.key}>` : element.kind === "dtype" ? element.dtype : element.name;
  const valueKey = (value: GenericValue): string => {
    if (value.kind === "dim") return value.dim.key;
    if (value.kind === "axes") return keyOfAxes(value.axes);
    return value.kind === "element" ? elementKey(value.element) : spellingOf(value.type);
  };
  switch (type.kind) {
    case "tensor":
      return elementKey(type.element) + keyOfAxes(type.shape);
    case "tuple":
      return `(${type.items.map(spellingOf)})`;
    case "record":
      return `${type.declaration.name}<${type.arguments.map(valueKey)}>`;
    case "array":
      return `[${spellingOf(type.element)};${type.length.key}]`;
    case "list":
      return `[${spellingOf(type.element)}]`;
    case "function":
      return `fn(${type.parameters.map(spellingOf)})${spellingOf(type.result)}`;
    case "sized":
      return `?${spellingOf(
        innerOf(
          type,
          type.sizes.map((_, position) => variable(`?${position}`)),
        ),
      )}`;
    case "variable":
      return type.name;
    default:
      return type.kind;
  }
}

/** Of two types that are known to fit. */
export const isSpelledAlike = (a: Type, b: Type): boolean => spellingOf(a) === spellingOf(b);
