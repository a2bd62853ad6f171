// Reading the types that a program writes.

import { counted } from "../../base/counted.ts";
import { limits } from "../../base/limits.ts";
import type { Span } from "../../base/source.ts";
import { listNames } from "../../base/spelling.ts";
import { type Dim, type DimName, variable } from "../../dims/dim.ts";
import { and, compare, showProposition } from "../../dims/proposition.ts";
import { showName } from "../../dims/show.ts";
import { limitRank } from "../../shapes/rules.ts";
import type * as ast from "../../syntax/ast.ts";
import { check } from "../expressions/index.ts";
import type { Bound, Protocol, TypeDeclaration } from "../items.ts";
import { find, pathOfType, resolve, type Use } from "../names.ts";
import { isInvalid } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { belongsTo, elementNames, isFloatElement, isIntegerElement } from "../types/elements.ts";
import { describe, quote, showElement } from "../types/show.ts";
import {
  containing,
  genericsAs,
  innerOf,
  substituteClaim,
  substituteType,
  unrefined,
  weightOf,
} from "../types/substitute.ts";
import {
  type Element,
  type Generic,
  type GenericValue,
  type Interval,
  indexBelow,
  isScalar,
  nothing,
  type Refinement,
  scalar,
  self,
  type TensorType,
  type Type,
  tensor,
  text,
} from "../types/type.ts";
import {
  allFloats,
  claimsOf,
  complement,
  floatsIn,
  floatsOf,
  floatsThatAre,
  intersection,
  rounded,
  union,
} from "../values/refinements.ts";
import { isRelation, oblige, type Reader, readClaim, readShape, readSize } from "./sizes.ts";

export interface TypeReader extends Reader {
  /** Makes the generic that a protocol stands for, where one is written as a parameter's type. */
  readonly implementer?: (bound: Omit<Bound, "subject">) => Type;
}

const builtInNames = [...elementNames.keys(), "Nat", "str", "index", "List"];

export const typeUse: Use = {
  noun: "type",
  builtIn: builtInNames,
  suits: (entry) =>
    entry.kind === "type" ||
    entry.kind === "protocol" ||
    (entry.kind === "generic" && (entry.value.kind === "element" || entry.value.kind === "type")),
};

export function isTypeName(scope: Scope, name: string): boolean {
  const entry = scope.lookUp(name, typeUse.suits);
  return builtInNames.includes(name) || (entry !== undefined && (typeUse.suits(entry) || entry.kind === "broken"));
}

const holdsFunction = containing((type) => type.kind === "function");

/** A type that is stored, as opposed to passed. */
export function asData(scope: Scope, type: Type, span: Span): Type {
  const notes = [
    "note: functions are resolved at compile time, so they can be passed and named, and not stored or chosen",
  ];
  return holdsFunction(type) ? scope.fail("E1102", span, "a function cannot be kept here", { notes }) : type;
}

export function limitWeight(scope: Scope, type: Type, span: Span): Type {
  return weightOf(type) <= limits.typeParts
    ? type
    : scope.fail("E1002", span, `this type has more than ${limits.typeParts} parts`);
}

/** An expression that names a type, as `f64` does in `dtype=f64`. */
export function typeSyntaxOf(syntax: ast.Expression): ast.Type | undefined {
  if (syntax.kind === "typeValue") return syntax.type;
  return syntax.kind === "name" ? { kind: "named", name: syntax, arguments: [], span: syntax.span } : undefined;
}

function readScalar(reader: TypeReader, syntax: ast.Type): TensorType {
  const type = readType(reader, syntax);
  if (isScalar(type)) return type;
  return reader.scope.fail("E1102", syntax.span, `expected an element type, such as f32, found ${describe(type)}`);
}

export function readElement(reader: TypeReader, syntax: ast.Type): Element {
  const { element, refinement } = readScalar(reader, syntax);
  return refinement
    ? reader.scope.fail("E1102", syntax.span, "an element type here cannot have a refinement")
    : element;
}

export function readGeneric(reader: TypeReader, generic: Generic, argument: ast.GenericArgument): GenericValue {
  const { scope } = reader;
  const name = showName(generic.name);
  const refuse = (wanted: string) =>
    scope.fail("E1102", argument.span, `\`${name}\` stands for ${wanted}, and \`${quote(argument.span)}\` is not one`);
  switch (generic.kind) {
    case "dim":
      return { kind: "dim", dim: readSize(reader, argument.value ?? refuse("a size")) };
    case "axes":
      return { kind: "axes", axes: readShape(reader, argument.value ?? refuse("a shape")) };
    case "element": {
      const element = readElement(reader, argument.type ?? refuse("an element type"));
      if (belongsTo(element, generic.family)) return { kind: "element", element };
      return scope.fail(
        "E1106",
        argument.span,
        `\`${name}\` must be \`${generic.family}\`, and ${showElement(element)} is not`,
      );
    }
    case "type": {
      const type = asData(scope, readType(reader, argument.type ?? refuse("a type")), argument.span);
      return { kind: "type", type: unrefined(type) };
    }
  }
}

/** The arguments of a named type in the order of its generics. */
export function orderArguments(generics: readonly Generic[], given: readonly ast.GenericArgument[]) {
  return generics.map(
    (generic, position): ast.GenericArgument | undefined =>
      given.find(({ name }) => name?.text === showName(generic.name)) ??
      (given[position]?.name ? undefined : given[position]),
  );
}

function readArguments(reader: TypeReader, generics: readonly Generic[], syntax: ast.NamedType): GenericValue[] {
  const refuse = (): never => {
    const message = `\`${syntax.name.text}\` takes ${counted(generics.length, "generic argument")}, and is given ${syntax.arguments.length}`;
    const notes =
      generics.length > 0 ? [`note: they are ${listNames(generics.map(({ name }) => showName(name)))}`] : [];
    return reader.scope.fail("E1103", syntax.span, message, { notes });
  };
  if (syntax.arguments.length !== generics.length) refuse();
  return orderArguments(generics, syntax.arguments).map((argument, i) => {
    const label = argument?.name?.span;
    if (label) reader.scope.session.observer?.named(label, { kind: "label", origin: generics[i].origin });
    return readGeneric(reader, generics[i], argument ?? refuse());
  });
}

/** Holds the arguments of a record or an alias to what its own sizes need. */
function obligeDeclaration(
  reader: Reader,
  declaration: TypeDeclaration,
  values: readonly GenericValue[],
  span: Span,
): Type {
  const substitution = genericsAs(declaration.generics, values);
  for (const requirement of declaration.requirements) {
    const claim = substituteClaim(requirement.claim, substitution);
    oblige(reader, claim, span, () => ({
      code: "E1314",
      message: `\`${declaration.name}\` requires \`${requirement.text}\``,
      label: `here that is ${showProposition(claim)}`,
    }));
  }
  return limitWeight(reader.scope, substituteType(declaration.type, substitution), span);
}

export function readBound(reader: TypeReader, syntax: ast.Type): { protocol: Protocol; arguments: GenericValue[] } {
  const { scope } = reader;
  if (syntax.kind === "invalid") abandon();
  const entry =
    syntax.kind === "named" && !isBuiltIn(scope, syntax)
      ? resolve(scope, pathOfType(syntax), { ...typeUse, noun: "protocol" })
      : undefined;
  if (syntax.kind !== "named" || entry?.kind !== "protocol")
    return scope.fail("E1106", syntax.span, `\`${quote(syntax.span)}\` is not a protocol`);
  const protocol = entry.protocol() ?? abandon();
  return { protocol, arguments: readArguments(reader, protocol.generics, syntax) };
}

export function isBuiltIn(scope: Scope, syntax: ast.NamedType): boolean {
  if (syntax.qualifier || !builtInNames.includes(syntax.name.text)) return false;
  const entry = find(scope, pathOfType(syntax), typeUse);
  return !entry || !typeUse.suits(entry);
}

function readBuiltIn(reader: TypeReader, syntax: ast.NamedType): Type {
  const name = syntax.name.text;
  if (name === "List") {
    const item = syntax.arguments.length === 1 ? syntax.arguments[0].type : undefined;
    if (!item) reader.scope.fail("E1103", syntax.span, "`List` takes the type of its items, as in `List<f32[?]>`");
    return { kind: "list", element: asData(reader.scope, readClosed({ ...reader, ragged: true }, item), item.span) };
  }
  const [bound] = readArguments(reader, name === "index" ? [{ kind: "dim", name: "N" }] : [], syntax);
  if (bound?.kind === "dim") return tensor(indexBelow(bound.dim), []);
  if (name === "Nat") return { ...scalar("i64"), refinement: { kind: "integer", claim: compare(self, ">=", 0) } };
  const dtype = elementNames.get(name);
  return dtype ? scalar(dtype) : text;
}

function readNamed(reader: TypeReader, syntax: ast.NamedType): Type {
  const { scope, implementer, unknown } = reader;
  if (isBuiltIn(scope, syntax)) return readBuiltIn(reader, syntax);
  const entry = resolve(scope, pathOfType(syntax), typeUse);
  if (entry.kind === "generic" && (entry.value.kind === "element" || entry.value.kind === "type")) {
    readArguments(reader, [], syntax);
    return entry.value.kind === "type" ? entry.value.type : tensor(entry.value.element, []);
  }
  if (entry.kind === "protocol" && implementer) return implementer(readBound(reader, syntax));
  if (entry.kind !== "type") {
    const what = entry.kind === "protocol" ? "a protocol, which can be the type of a parameter only" : "not a type";
    return scope.fail("E1102", syntax.span, `\`${syntax.name.text}\` is ${what}`);
  }
  const declaration = entry.declaration() ?? abandon();
  const type = obligeDeclaration(reader, declaration, readArguments(reader, declaration.generics, syntax), syntax.span);
  // An alias stands for its text, so that its `?` belongs to the type that it is written in.
  return type.kind === "sized" && unknown
    ? innerOf(
        type,
        type.sizes.map(() => unknown(undefined)),
      )
    : type;
}

const mirrored = { "==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

function readFloats(scope: Scope, syntax: ast.Expression, element: Element): readonly Interval[] {
  const within = (part: ast.Expression) => readFloats(scope, part, element);
  if (syntax.kind === "boolean") return syntax.value ? allFloats : [];
  if (syntax.kind === "unary" && syntax.operator === "!") return complement(within(syntax.operand));
  if (syntax.kind === "binary") {
    const { operator, left, right } = syntax;
    if (operator === "&&" || operator === "||")
      return (operator === "&&" ? intersection : union)(within(left), within(right));
    const [isLeft, isRight] = [left, right].map((side) => side.kind === "name" && side.text === "self");
    if (isRelation(operator) && isLeft !== isRight) {
      const bound = check(scope, isLeft ? right : left);
      if (isInvalid(bound)) abandon();
      const [number = Number(bound.integer?.key)] = isScalar(bound.type) ? (bound.literal?.real ?? []) : [];
      if (!Number.isNaN(number)) return floatsThatAre(isLeft ? operator : mirrored[operator], rounded(number, element));
    }
  }
  if (syntax.kind === "invalid") abandon();
  return scope.fail("E1102", syntax.span, "a refinement of floats compares `self` with constants");
}

function readRefinement(reader: Reader, base: TensorType, predicate: ast.Expression): Refinement {
  const { element, refinement } = base;
  if (isFloatElement(element) || (element.kind === "variable" && element.family === "Num")) {
    return floatsIn(...intersection(floatsOf({ type: base }), readFloats(reader.scope, predicate, element)));
  }
  if (!isIntegerElement(element)) {
    reader.scope.fail(
      "E1102",
      predicate.span,
      `${showElement(element)} cannot be refined: only integers and floats can`,
    );
  }
  const scope = reader.scope.child();
  scope.names.set("self", { kind: "generic", value: { kind: "dim", dim: self } });
  const known = reader.assumed?.length ?? 0;
  scope.assume(...claimsOf(base, self));
  const bound = new Set([...(reader.bound ?? []), self.key]);
  const claim = readClaim({ ...reader, scope, bound }, predicate);
  reader.scope.assume(...(reader.assumed?.slice(known) ?? []).map((requirement) => requirement.claim));
  return { kind: "integer", claim: refinement?.kind === "integer" ? and(refinement.claim, claim) : claim };
}

export function readType(reader: TypeReader, syntax: ast.Type): Type {
  const { scope } = reader;
  switch (syntax.kind) {
    case "named":
      return readNamed(reader, syntax);
    case "tensor": {
      const { element, refinement } = readScalar(reader, syntax.element);
      const shape = scope.accept(limitRank(scope, readShape(reader, syntax.shape)), syntax.span);
      return { kind: "tensor", element, shape, refinement };
    }
    case "refined": {
      const base = readType(reader, syntax.base);
      if (base.kind !== "tensor")
        return scope.fail("E1102", syntax.span, `${describe(base)} cannot be refined: only numbers can`);
      return { ...base, refinement: readRefinement(reader, base, syntax.predicate) };
    }
    case "tuple":
      return { kind: "tuple", items: syntax.elements.map((item) => readType(reader, item)) };
    case "array": {
      const element = asData(scope, readType(reader, syntax.element), syntax.element.span);
      return { kind: "array", element, length: readSize(reader, syntax.length) };
    }
    case "function": {
      const parameters = syntax.parameters.map((parameter) => readClosed(reader, parameter));
      return { kind: "function", parameters, result: syntax.result ? readClosed(reader, syntax.result) : nothing };
    }
    case "invalid":
      return abandon();
  }
}

/** A type that binds the `?` sizes written in it. */
export function readClosed(reader: TypeReader, syntax: ast.Type): Type {
  const scope = reader.scope.child();
  const own = new Set<DimName>();
  const bound = new Set(reader.bound);
  const unknown = (name: ast.Name | undefined): Dim => {
    const earlier = name && scope.names.get(name.text);
    if (name && earlier) scope.session.observer?.named(name.span, earlier);
    if (earlier?.kind === "generic" && earlier.value.kind === "dim") return earlier.value.dim;
    const dim = variable(scope.session.fresh(name?.text ?? "?"));
    for (const sizes of [own, bound]) sizes.add(dim.key);
    if (name) scope.declare(name, { kind: "generic", value: { kind: "dim", dim } });
    return dim;
  };
  const inner = readType({ ...reader, scope, unknown, bound, implementer: undefined }, syntax);
  reader.scope.assume(...scope.learned);
  for (const size of scope.defined) reader.scope.defined.add(size);
  return own.size > 0 ? { kind: "sized", sizes: [...own], inner } : inner;
}
