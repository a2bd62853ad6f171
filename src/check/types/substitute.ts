// Putting values in the place of the generics and sizes that a type mentions.

import { isFloat } from "../../base/dtype.ts";
import { type Dim, type DimName, variable } from "../../dims/dim.ts";
import { and, compare, mapDims, or, type Proposition } from "../../dims/proposition.ts";
import { type Bindings, run, substituteAxes, substituteDim } from "../../shapes/axes.ts";
import {
  type Element,
  type Field,
  type Generic,
  type GenericValue,
  type RecordType,
  type Refinement,
  type SizedType,
  type Substitution,
  self,
  type Type,
} from "./type.ts";

/** A `Substitution`, or anything else that can look a name up. */
export type Lookup = Pick<Substitution, "get">;

export const bindingsOf = (lookup: Lookup): Bindings => ({
  dim(name) {
    const value = lookup.get(name);
    return value?.kind === "dim" ? value.dim : undefined;
  },
  run(name) {
    const value = lookup.get(name);
    return value?.kind === "axes" ? value.axes : undefined;
  },
});

export const substituteSize = (dim: Dim, lookup: Lookup): Dim => substituteDim(dim, bindingsOf(lookup));

export const substituteClaim = (claim: Proposition, lookup: Lookup): Proposition =>
  mapDims(claim, (dim) => substituteSize(dim, lookup));

function substituteElement(element: Element, lookup: Lookup): Element {
  if (element.kind === "index") return { kind: "index", bound: substituteSize(element.bound, lookup) };
  const value = element.kind === "variable" ? lookup.get(element.name) : undefined;
  return value?.kind === "element" ? value.element : element;
}

export function substituteValue(value: GenericValue, lookup: Lookup): GenericValue {
  switch (value.kind) {
    case "dim":
      return { kind: "dim", dim: substituteSize(value.dim, lookup) };
    case "axes":
      return { kind: "axes", axes: substituteAxes(value.axes, bindingsOf(lookup)) };
    case "element":
      return { kind: "element", element: substituteElement(value.element, lookup) };
    case "type":
      return { kind: "type", type: substituteType(value.type, lookup) };
  }
}

/** That of a `Num` generic is written as one of floats, and becomes a claim if the generic turns out an integer. */
function substituteRefinement(refinement: Refinement, element: Element, lookup: Lookup): Refinement {
  if (refinement.kind === "integer") return { kind: "integer", claim: substituteClaim(refinement.claim, lookup) };
  if (element.kind === "variable" ? element.family !== "Int" : element.kind === "dtype" && isFloat(element.dtype))
    return refinement;
  const limit = (relation: "<=" | ">=", end: number) =>
    Number.isSafeInteger(end) ? [compare(self, relation, end)] : [];
  const parts = refinement.intervals.map(({ low, high, lowIncluded, highIncluded }) =>
    and(
      ...limit(">=", lowIncluded ? Math.ceil(low) : Math.floor(low) + 1),
      ...limit("<=", highIncluded ? Math.floor(high) : Math.ceil(high) - 1),
    ),
  );
  return { kind: "integer", claim: or(...parts) };
}

const isUnchanged = (after: GenericValue, before: GenericValue): boolean =>
  (after.kind === "dim" && before.kind === "dim" && after.dim === before.dim) ||
  (after.kind === "type" && before.kind === "type" && after.type === before.type);

export function substituteType(type: Type, lookup: Lookup): Type {
  const within = (part: Type): Type => substituteType(part, lookup);
  switch (type.kind) {
    case "tensor": {
      const element = substituteElement(type.element, lookup);
      const shape = type.shape.length === 0 ? type.shape : substituteAxes(type.shape, bindingsOf(lookup));
      return {
        ...type,
        element,
        shape,
        refinement: type.refinement && substituteRefinement(type.refinement, element, lookup),
      };
    }
    case "tuple":
      return { kind: "tuple", items: type.items.map(within) };
    case "record": {
      // What is worked out about a type is kept by its identity.
      const values = type.arguments.map((value) => substituteValue(value, lookup));
      return values.every((value, k) => isUnchanged(value, type.arguments[k])) ? type : { ...type, arguments: values };
    }
    case "array":
      return { kind: "array", element: within(type.element), length: substituteSize(type.length, lookup) };
    case "list":
      return { kind: "list", element: within(type.element) };
    case "function":
      return { kind: "function", parameters: type.parameters.map(within), result: within(type.result) };
    case "sized": {
      const outer: Lookup = { get: (name) => (type.sizes.includes(name) ? undefined : lookup.get(name)) };
      return { ...type, inner: substituteType(type.inner, outer) };
    }
    case "variable": {
      const value = lookup.get(type.name);
      return value?.kind === "type" ? value.type : type;
    }
    default:
      return type;
  }
}

/** A callee's substitution, moved from the caller's terms into those that `outer` gives them. */
export const compose = (inner: Substitution, outer: Lookup): Substitution =>
  new Map(Array.from(inner, ([name, value]) => [name, substituteValue(value, outer)]));

export const sizesAs = (names: readonly DimName[], sizes: readonly Dim[]): Substitution =>
  new Map(names.map((name, position) => [name, { kind: "dim", dim: sizes[position] }]));

export const genericsAs = (generics: readonly Generic[], values: readonly GenericValue[]): Substitution =>
  new Map(generics.map(({ name }, position) => [name, values[position]]));

/** The inner type of a sized value whose sizes are these. */
export const innerOf = (type: SizedType, sizes: readonly Dim[]): Type =>
  substituteType(type.inner, sizesAs(type.sizes, sizes));

/** The value that stands for a generic inside its own declaration. */
export function itself(generic: Generic): GenericValue {
  const { name } = generic;
  switch (generic.kind) {
    case "dim":
      return { kind: "dim", dim: variable(name) };
    case "axes":
      return { kind: "axes", axes: [run(name)] };
    case "element":
      return { kind: "element", element: { kind: "variable", name, family: generic.family } };
    case "type":
      return { kind: "type", type: { kind: "variable", name } };
  }
}

const fieldsByType = new WeakMap<RecordType, readonly Field[]>();

export function fieldsOf(type: RecordType): readonly Field[] {
  let fields = fieldsByType.get(type);
  if (!fields) {
    const substitution = genericsAs(type.declaration.generics, type.arguments);
    fields = type.declaration.fields.map((field) => {
      const filled = substituteType(field.type, substitution);
      return { ...field, type: type.unrefined ? unrefined(filled) : filled };
    });
    fieldsByType.set(type, fields);
  }
  return fields;
}

/** The types directly within a type; for a record, those of its fields. */
export function partsOf(type: Type): readonly Type[] {
  switch (type.kind) {
    case "tuple":
      return type.items;
    case "record":
      return fieldsOf(type).map((field) => field.type);
    case "array":
    case "list":
      return [type.element];
    case "sized":
      return [type.inner];
    default:
      return [];
  }
}

/** A test of whether a type, or any type within it, is of some sort. It looks into each declaration once. */
export function containing(isOfSort: (type: Type) => boolean): (type: Type) => boolean {
  const declarations = new WeakMap<RecordType["declaration"], boolean>();
  const contains = (type: Type): boolean => {
    if (isOfSort(type)) return true;
    if (type.kind !== "record") return partsOf(type).some(contains);
    const { declaration } = type;
    const inFields = declarations.get(declaration) ?? declaration.fields.some((field) => contains(field.type));
    declarations.set(declaration, inFields);
    return inFields || type.arguments.some((value) => value.kind === "type" && contains(value.type));
  };
  return contains;
}

export const hasRefinement = containing((type) => type.kind === "tensor" && type.refinement !== undefined);

/** Two values of such a type need not have the same sizes. */
export const isRagged = containing((type) => type.kind === "sized" || type.kind === "list");

/** The type with every refinement dropped. */
export function unrefined(type: Type): Type {
  if (!hasRefinement(type)) return type;
  switch (type.kind) {
    case "tensor":
      return { ...type, refinement: undefined };
    case "tuple":
      return { kind: "tuple", items: type.items.map(unrefined) };
    case "record":
      return { ...type, unrefined: true };
    case "array":
    case "list":
      return { ...type, element: unrefined(type.element) };
    case "sized":
      return { ...type, inner: unrefined(type.inner) };
    default:
      return type;
  }
}

/** The generics and sizes that a type mentions and does not bind. */
export function namesIn(type: Type, found = new Set<string>()): Set<string> {
  substituteType(type, { get: (name) => void found.add(name) });
  return found;
}

export function namesInSize(dim: Dim, found = new Set<string>()): Set<string> {
  substituteSize(dim, { get: (name) => void found.add(name) });
  return found;
}

const weights = new WeakMap<Type | RecordType["declaration"], number>();

/** About how many parts a type has, were it written out. Pairs of pairs make that grow faster than the source. */
export function weightOf(type: Type): number {
  if (type.kind === "tensor") return 1;
  const total = (key: Type | RecordType["declaration"], parts: () => readonly Type[]): number => {
    const weight = weights.get(key) ?? parts().reduce((sum, part) => sum + weightOf(part), 1);
    weights.set(key, weight);
    return weight;
  };
  if (type.kind !== "record") return total(type, () => partsOf(type));
  const given = type.arguments.reduce((sum, value) => sum + (value.kind === "type" ? weightOf(value.type) : 0), 0);
  return total(type.declaration, () => type.declaration.fields.map((field) => field.type)) * Math.max(1, given);
}
