// Types as a user would write them.
import type { Span } from "../../base/source.ts";
import { showProposition } from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { isRun, showAxes } from "../../shapes/axes.ts";
import type { Element, GenericValue, Interval, Refinement, TensorType, Type } from "./type.ts";

export function showElement(element: Element): string {
  if (element.kind === "index") return `index<${showDim(element.bound)}>`;
  return element.kind === "dtype" ? element.dtype : showName(element.name);
}

function showNumber(value: number): string {
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  return `${Math.fround(value) === value ? Number(value.toPrecision(7)) : value}`;
}

function showInterval({ low, high, lowIncluded, highIncluded }: Interval): string {
  if (low === high) return `self == ${showNumber(low)}`;
  const above = low === -Infinity && lowIncluded ? [] : [`self ${lowIncluded ? ">=" : ">"} ${showNumber(low)}`];
  const below = high === Infinity && highIncluded ? [] : [`self ${highIncluded ? "<=" : "<"} ${showNumber(high)}`];
  return [...above, ...below].join(" && ") || "true";
}

export function showRefinement(refinement: Refinement): string {
  if (refinement.kind === "integer") return showProposition(refinement.claim);
  return refinement.intervals.map(showInterval).join(" || ") || "false";
}

function showTensor({ element, shape, refinement }: TensorType): string {
  const refined = showElement(element) + (refinement ? `{${showRefinement(refinement)}}` : "");
  const named = refined === "i64{self >= 0}" ? "Nat" : refined;
  if (shape.length === 0) return named;
  const axes = showAxes(shape);
  return shape.length === 1 && isRun(shape[0]) && !axes.endsWith("]") ? `Tensor<${named}, ${axes}>` : named + axes;
}

export function showValue(value: GenericValue): string {
  switch (value.kind) {
    case "dim":
      return showDim(value.dim);
    case "axes":
      return showAxes(value.axes);
    case "element":
      return showElement(value.element);
    case "type":
      return showType(value.type);
  }
}

export const showApplied = (name: string, values: readonly GenericValue[]): string =>
  values.length === 0 ? name : `${name}<${values.map(showValue).join(", ")}>`;

export function showType(type: Type): string {
  switch (type.kind) {
    case "tensor":
      return showTensor(type);
    case "text":
      return "str";
    case "tuple":
      return `(${type.items.map(showType).join(", ")}${type.items.length === 1 ? "," : ""})`;
    case "record":
      return showApplied(type.declaration.name, type.arguments);
    case "array":
      return `[${showType(type.element)}; ${showDim(type.length)}]`;
    case "list":
      return `List<${showType(type.element)}>`;
    case "function":
      return `fn(${type.parameters.map(showType).join(", ")}) -> ${showType(type.result)}`;
    case "sized":
      return showType(type.inner);
    case "variable":
      return showName(type.name);
    case "never":
    case "invalid":
      return "_";
  }
}

/** A type in a sentence. */
export const describe = (type: Type): string =>
  type.kind === "tuple" && type.items.length === 0 ? "nothing" : showType(type);

/** The source text of a span on one line, shortened if it is long. */
export function quote({ file, start, end }: Span): string {
  const line = file.text.slice(start, Math.min(end, start + 200)).replace(/\s+/g, " ");
  return line.length > 60 ? `${line.slice(0, 59)}…` : line;
}
