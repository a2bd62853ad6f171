// Declaring generics. How a name is used tells whether it is a size, a shape, an element or any type.
import type { Span } from "../../base/source.ts";
import { closestName } from "../../base/spelling.ts";
import { compare } from "../../dims/proposition.ts";
import { showName } from "../../dims/show.ts";
import { rankOf, run } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import type { Entry } from "../items.ts";
import { candidates, find, functionUse, pathOfType } from "../names.ts";
import type { Scope } from "../scope.ts";
import type { Requirement } from "../tree.ts";
import { quote } from "../types/show.ts";
import { itself } from "../types/substitute.ts";
import type { Family, Generic } from "../types/type.ts";
import { isBuiltIn, isTypeName, orderArguments, readBound, type TypeReader, typeUse } from "./annotations.ts";
import { readSize, returnsShape, sizeUse } from "./sizes.ts";

type Kind = Generic["kind"];

/** The way that each name is used in some types and sizes. */
class Uses {
  readonly kinds = new Map<string, Kind>();
  /** The names that occur outside a list's element, in order, each with its first place. */
  readonly free = new Map<string, Span>();
  private inList = false;

  constructor(private readonly scope: Scope) {}

  private note({ text: name, span }: ast.Name, kind: Kind): void {
    const earlier = this.kinds.get(name);
    if (!earlier || (earlier === "type" && kind === "element")) this.kinds.set(name, kind);
    if ((!this.inList || kind !== "dim") && !this.free.has(name)) this.free.set(name, span);
  }

  type(syntax: ast.Type | undefined, kind: "type" | "element" = "type"): void {
    switch (syntax?.kind) {
      case "named":
        this.named(syntax, kind);
        break;
      case "tensor":
        this.type(syntax.element, "element");
        this.shape(syntax.shape);
        break;
      case "refined":
        this.type(syntax.base, "element");
        this.size(syntax.predicate);
        break;
      case "tuple":
        for (const item of syntax.elements) this.type(item);
        break;
      case "array":
        this.type(syntax.element);
        this.size(syntax.length);
        break;
      case "function":
        for (const part of [...syntax.parameters, syntax.result]) this.type(part);
        break;
    }
  }

  private named(syntax: ast.NamedType, kind: Kind): void {
    const [first] = syntax.arguments;
    if (!first) {
      if (!syntax.qualifier) this.note(syntax.name, kind);
    } else if (syntax.name.text === "List" && isBuiltIn(this.scope, syntax)) {
      const outer = this.inList;
      this.inList = true;
      this.type(first.type);
      this.inList = outer;
    } else if (isBuiltIn(this.scope, syntax) || returnsShape(syntax)) this.size(first.value);
    else this.applied(syntax);
  }

  private applied(syntax: ast.NamedType): void {
    const entry = find(this.scope, pathOfType(syntax), typeUse);
    const declared =
      entry?.kind === "type" ? entry.declaration() : entry?.kind === "protocol" ? entry.protocol() : undefined;
    // The arguments of a broken type are most likely sizes, and are declared so that the body does not miss them.
    if (declared?.generics.length !== syntax.arguments.length)
      for (const { value } of syntax.arguments) this.size(value);
    else {
      for (const [position, argument] of orderArguments(declared.generics, syntax.arguments).entries()) {
        const { kind } = declared.generics[position];
        if (kind === "dim") this.size(argument?.value);
        else if (kind === "axes") this.shape(argument?.value);
        else this.type(argument?.type, kind);
      }
    }
  }

  shape(syntax: ast.Expression | undefined): void {
    if (syntax?.kind === "name") this.note(syntax, "axes");
    else if (syntax?.kind === "spread") this.shape(syntax.operand);
    else if (syntax?.kind === "list") for (const element of syntax.elements) this.size(element);
    else this.size(syntax);
  }

  size(syntax: ast.Expression | undefined): void {
    switch (syntax?.kind) {
      case "name":
        this.note(syntax, "dim");
        break;
      case "unary":
        this.size(syntax.operand);
        break;
      case "binary":
        this.size(syntax.left);
        this.size(syntax.right);
        break;
      case "spread":
      case "list":
        this.shape(syntax);
        break;
      case "subscript":
        this.shape(syntax.target);
        for (const index of syntax.indices) this.size(index);
        break;
      case "methodCall":
        if (syntax.name.text === "without") this.shape(syntax.receiver);
        for (const { value } of syntax.arguments) this.size(value);
        break;
      case "call": {
        const name = syntax.callee.kind === "name" ? syntax.callee.text : "";
        const callee = this.scope.lookUp(name, functionUse.suits);
        for (const [position, { value }] of syntax.arguments.entries()) {
          const parameter = callee?.kind === "stage" ? callee.syntax.parameters[position]?.type : undefined;
          if (name === "product" || name === "rank" || returnsShape(parameter)) this.shape(value);
          else this.size(value);
        }
        break;
      }
    }
  }
}

const nameOf = (bound: ast.Type): string | undefined =>
  bound.kind === "named" && !bound.qualifier ? bound.name.text : undefined;

function familyOf(bounds: readonly ast.Type[]): Family | undefined {
  const names = bounds.map(nameOf);
  return (["Float", "Int", "Num"] as const).find((family) => names.includes(family));
}

function genericOf(name: string, use: Kind | undefined, spread: boolean, bounds: readonly ast.Type[]): Generic {
  const family = familyOf(bounds);
  if (spread || bounds.some(returnsShape)) return { kind: "axes", name };
  if (bounds.some((bound) => nameOf(bound) === "Nat") || (family === "Int" && (use ?? "dim") === "dim"))
    return { kind: "dim", name };
  if (family || use === "element") return { kind: "element", name, family: family ?? "any" };
  return { kind: use ?? (bounds.length > 0 ? "type" : "dim"), name };
}

/** Whether a name that nothing declares is meant as a generic, and not as a type that is misspelt. */
function isImplicit(scope: Scope, name: string, kind: Kind): boolean {
  if (name === "self" || (kind === "type" && name === "Shape")) return false;
  if (kind === "dim" || kind === "axes") {
    const entry = scope.lookUp(name, sizeUse.suits);
    return !entry || !(sizeUse.suits(entry) || entry.kind === "broken" || entry.kind === "ambiguous");
  }
  if (isTypeName(scope, name) || scope.lookUp(name)?.kind === "ambiguous") return false;
  return name.length <= 2
    ? /^\p{Lu}|^.$/u.test(name)
    : /^\p{Lu}/u.test(name) && !closestName(name, candidates(scope, typeUse));
}

interface Header {
  readonly generics: readonly ast.Generic[];
  readonly where?: readonly ast.Constraint[];
  /** Types in which a free name is a generic without being declared. */
  readonly open: readonly ast.Type[];
  readonly closed: readonly (ast.Type | undefined)[];
  /** Names that are not generics, though they may stand in types. */
  readonly parameters?: ReadonlySet<string>;
}

export interface Declared {
  readonly all: Generic[];
  /** Those that a call can give by position. */
  readonly positional: Generic[];
  /** The bounds, to be read once all the generics are in scope. */
  readonly bounds: readonly { readonly generic: Generic; readonly bound: ast.Type }[];
}

export function addGeneric(scope: Scope, shown: string, generic: Generic): Generic {
  const entry: Entry = { kind: "generic", value: itself(generic) };
  if (generic.origin) scope.declare({ text: shown, span: generic.origin }, entry);
  else scope.names.set(shown, entry);
  scope.frame.owner?.sizes.add(generic.name);
  return generic;
}

export function reportTwice(scope: Scope, name: string, span: Span, within: string): void {
  scope.report("E1101", span, `\`${name}\` is declared twice in ${within}`, { notes: ["help: rename one of them"] });
}

/** Puts the generics of a declaration into its scope. */
export function declareGenerics(scope: Scope, header: Header): Declared {
  const stated = (header.where ?? []).flatMap((constraint) => (constraint.kind === "bound" ? [constraint] : []));
  const boundsOf = (name: string) => [
    ...header.generics.flatMap((generic) => (generic.name.text === name ? generic.bounds : [])),
    ...stated.flatMap((constraint) => (constraint.name.text === name ? [constraint.bound] : [])),
  ];
  const uses = new Uses(scope);
  for (const type of header.open) uses.type(type);
  const free = [...uses.free.keys()];
  for (const type of [...header.closed, ...header.generics.flatMap(({ bounds }) => bounds)]) uses.type(type);
  for (const constraint of header.where ?? []) {
    if (constraint.kind === "condition") uses.size(constraint.condition);
    else uses.type(constraint.bound);
  }
  const declared = new Map(header.generics.map((generic) => [generic.name.text, generic.spread]));
  for (const [position, { name }] of header.generics.entries()) {
    const isRepeated = header.generics.findIndex((other) => other.name.text === name.text) < position;
    if (isRepeated || header.parameters?.has(name.text)) reportTwice(scope, name.text, name.span, "this declaration");
  }
  const implicit = free.filter(
    (name) =>
      !declared.has(name) && !header.parameters?.has(name) && isImplicit(scope, name, uses.kinds.get(name) ?? "dim"),
  );
  const names = [...declared.keys(), ...implicit];
  const all = names.map((name) =>
    addGeneric(scope, name, {
      ...genericOf(scope.session.fresh(name), uses.kinds.get(name), declared.get(name) ?? false, boundsOf(name)),
      origin: header.generics.find((generic) => generic.name.text === name)?.name.span ?? uses.free.get(name),
    }),
  );
  for (const { name } of stated) {
    const entry = scope.names.get(name.text);
    if (entry) scope.session.observer?.named(name.span, entry);
    if (names.includes(name.text) || header.parameters?.has(name.text)) continue;
    scope.report("E1101", name.span, `\`${name.text}\` is not a generic of this declaration`);
  }
  const bounds = all.flatMap((generic, position) => boundsOf(names[position]).map((bound) => ({ generic, bound })));
  return { all, positional: declared.size > 0 ? all.slice(0, declared.size) : [...all], bounds };
}

/** Makes a generic's bound known in the scope: a rank as a requirement, a protocol as a bound of the frame. */
export function assumeBound(reader: TypeReader, generic: Generic, bound: ast.Type, requirements: Requirement[]): void {
  const { scope } = reader;
  const name = nameOf(bound);
  const value = itself(generic);
  if (name === "Shape" && bound.kind === "named") {
    const rank = bound.arguments[0]?.value;
    if (!rank) return;
    const claim = compare(rankOf([run(generic.name)]), "==", readSize(reader, rank));
    requirements.push({ claim, text: `${showName(generic.name)}: ${quote(bound.span)}` });
    scope.assume(claim);
  } else if (value.kind === "type" || (value.kind === "element" && !familyOf([bound]))) {
    const subject =
      value.kind === "type" ? value.type : ({ kind: "tensor", element: value.element, shape: [] } as const);
    scope.frame.bounds.push({ subject, ...readBound(reader, bound) });
  } else if (!(value.kind === "element" || (value.kind === "dim" && (name === "Nat" || name === "Int")))) {
    scope.fail(
      "E1102",
      bound.span,
      `\`${quote(bound.span)}\` cannot be the bound of a ${value.kind === "dim" ? "size" : "shape"}`,
    );
  }
}
