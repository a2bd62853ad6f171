// From a function's declaration to its signature, and from there to its checked body.

import { present } from "../../base/invariant.ts";
import type { Span } from "../../base/source.ts";
import { variable } from "../../dims/dim.ts";
import type { Facts } from "../../dims/facts.ts";
import { compare } from "../../dims/proposition.ts";
import type * as ast from "../../syntax/ast.ts";
import { check } from "../expressions/index.ts";
import { declareLocal } from "../expressions/patterns.ts";
import type { Protocol, Signature, Slot } from "../items.ts";
import type { Checked } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { namesMentionedIn } from "../syntax-scan.ts";
import type { Binding, Expression, FunctionDefinition, Requirement } from "../tree.ts";
import { isIntegerScalar } from "../types/elements.ts";
import { quote } from "../types/show.ts";
import { type Generic, invalid, nothing, type Type } from "../types/type.ts";
import { integerOf, mention } from "../values/integers.ts";
import { claimsOf } from "../values/refinements.ts";
import { readClosed, readType, type TypeReader } from "./annotations.ts";
import { checkAttributes } from "./attributes.ts";
import { addGeneric, assumeBound, declareGenerics, reportTwice } from "./generics.ts";
import { conjunctsIn, readClaim, readInteger, returnsShape } from "./sizes.ts";

/** The `implement` or the protocol that a method belongs to. */
interface Enclosing {
  readonly generics: readonly Generic[];
  readonly requirements: readonly Requirement[];
  readonly self: Type;
  readonly protocol?: Protocol;
}

/** Makes the conditions of a `where` clause known in the reader's scope, and adds them to the requirements. */
export function assumeWhere(reader: TypeReader, where: readonly ast.Constraint[], requirements: Requirement[]): void {
  const { scope } = reader;
  const conditions = where.flatMap((constraint) =>
    constraint.kind === "condition" ? conjunctsIn(constraint.condition) : [],
  );
  for (const condition of conditions) {
    const claim = scope.attempt(condition.span, () => readClaim(reader, condition));
    if (!claim) continue;
    requirements.push({ claim, text: quote(condition.span) });
    scope.assume(claim);
  }
}

function declareParameter(scope: Scope, name: ast.Name, type: Type): Binding {
  const binding: Binding = { name: name.text, span: name.span, type, mutable: false };
  const integer = isIntegerScalar(type) ? integerOf(scope, binding) : undefined;
  if (integer) scope.frame.owner?.sizes.add(integer.key);
  declareLocal(scope, binding, integer ? { integer, exact: true } : {});
  return binding;
}

function checkDefault(
  scope: Scope,
  syntax: ast.FunctionDeclaration,
  parameter: ast.Parameter,
  type: Type,
): Checked | undefined {
  if (!parameter.default) return undefined;
  const mentioned = namesMentionedIn(parameter.default);
  const later = syntax.parameters
    .slice(syntax.parameters.indexOf(parameter))
    .find(({ name }) => mentioned.has(name.text));
  if (later && !scope.inLibrary) {
    scope.report(
      "E1101",
      parameter.default.span,
      `a default can use earlier parameters only, and not \`${later.name.text}\``,
    );
  }
  // The type of this parameter, or of a later one, must not help to prove the value that it is given.
  for (const { name } of syntax.parameters.slice(0, syntax.parameters.indexOf(parameter))) {
    const local = scope.lookUp(name.text);
    if (local?.kind !== "local" || local.binding.type.kind !== "tensor" || !local.knowledge.integer) continue;
    scope.assume(...claimsOf(local.binding.type, local.knowledge.integer));
  }
  return check(scope, parameter.default, { type, role: { what: `the default of \`${parameter.name.text}\`` } });
}

/** `given` holds what a caller establishes whichever arguments it leaves out. */
function slotsOf(
  scope: Scope,
  syntax: ast.FunctionDeclaration,
  declared: ReadonlyMap<ast.Parameter, Binding | Generic>,
  given: Facts,
): Slot[] {
  // Backwards, because a size whose default is an earlier parameter makes that one a size too.
  const slots = syntax.parameters.toReversed().map((parameter): Slot => {
    const made = present(declared.get(parameter), "parameter");
    const name = parameter.name.text;
    if ("kind" in made) return { kind: "shape", name, generic: made.name, origin: made.origin };
    const value = checkDefault(scope.child({ facts: given }), syntax, parameter, made.type);
    if (made.size && value?.integer) mention(scope, value.integer);
    return {
      kind: "value",
      name,
      parameter: { binding: made, optional: parameter.optional, default: value },
      size: made.size,
      default: value,
    };
  });
  return slots.reverse();
}

/** A scalar's type comes first, so that the shape of an earlier parameter can mention it. */
const isSimple = ({ type }: ast.Parameter): boolean =>
  type.kind === "refined" || (type.kind === "named" && type.arguments.length === 0) || returnsShape(type);

/** The order in which parameters are declared. A refinement such as `self < x.shape[0]` has to wait for its tensor. */
function inDeclarationOrder(parameters: readonly ast.Parameter[]): ast.Parameter[] {
  const late = new Set<string>();
  const isLate = (parameter: ast.Parameter): boolean => {
    const { name, type } = parameter;
    const waits = type.kind === "refined" && [...namesMentionedIn(type.predicate)].some((each) => late.has(each));
    if (!waits && isSimple(parameter)) return false;
    late.add(name.text);
    return true;
  };
  const last = new Set(parameters.filter(isLate));
  return [...parameters.filter((each) => !last.has(each)), ...last];
}

/** A parameter of type `Shape` has no binding: it is the generic that `addShape` makes. */
function declareParameters(
  reader: TypeReader,
  syntax: ast.FunctionDeclaration,
  requirements: Requirement[],
  addShape: (name: ast.Name) => Generic,
): Map<ast.Parameter, Binding | Generic> {
  const { scope } = reader;
  const declared = new Map<ast.Parameter, Binding | Generic>();
  const seen = new Set<string>();
  for (const parameter of inDeclarationOrder(syntax.parameters)) {
    const shown = parameter.name.text;
    if (seen.has(shown) && shown !== "_")
      reportTwice(scope, shown, parameter.name.span, `the parameters of \`${syntax.name.text}\``);
    seen.add(shown);
    if (returnsShape(parameter.type) && scope.lookUp("Shape")?.kind !== "type") {
      const generic = addShape(parameter.name);
      declared.set(parameter, generic);
      scope.attempt(parameter.span, () => assumeBound(reader, generic, parameter.type, requirements));
      continue;
    }
    const type = scope.attempt(parameter.span, () => readType(reader, parameter.type)) ?? invalid;
    const binding = declareParameter(scope, parameter.name, type);
    declared.set(parameter, binding);
    if (parameter.optional && !scope.inLibrary)
      scope.report("E1102", parameter.span, "a parameter that may be left out needs a default");
  }
  return declared;
}

/** The bounds that a `where` clause puts on parameters, as in `n: Nat`. */
function assumeNaturals(reader: TypeReader, syntax: ast.FunctionDeclaration, requirements: Requirement[]): void {
  const { scope } = reader;
  for (const constraint of syntax.where) {
    if (constraint.kind !== "bound" || !syntax.parameters.some(({ name }) => name.text === constraint.name.text))
      continue;
    const { name: parameter, bound, span } = constraint;
    scope.attempt(span, () => {
      if (bound.kind !== "named" || bound.name.text !== "Nat")
        scope.fail("E1102", bound.span, "the bound of a parameter can only be `Nat`");
      const claim = compare(readInteger(reader, { kind: "name", ...parameter }), ">=", 0);
      requirements.push({ claim, text: quote(span) });
      scope.assume(claim);
    });
  }
}

export function signatureOf(home: Scope, syntax: ast.FunctionDeclaration, enclosing?: Enclosing): Signature {
  const name = syntax.name.text;
  const sizes = new Set(enclosing?.generics.map((generic) => generic.name));
  const axisSizes = new Set<string>();
  const scope = home.child({ frame: { owner: { syntax, sizes, axisSizes }, bounds: [...home.frame.bounds] } });
  const { all, positional, bounds } = declareGenerics(scope, {
    generics: syntax.generics,
    where: syntax.where,
    open: syntax.parameters.map(({ type }) => type),
    closed: [syntax.result],
    parameters: new Set(syntax.parameters.map((parameter) => parameter.name.text)),
  });
  const requirements = [...(enclosing?.requirements ?? [])];
  const add = (shown: string, kind: "dim" | "axes" | "type", origin?: Span): Generic => {
    all.push(addGeneric(scope, shown, { kind, name: scope.session.fresh(shown), origin }));
    return all[all.length - 1];
  };
  const reader: TypeReader = {
    scope,
    assumed: requirements,
    unknown: (shown) => variable(add(shown?.text ?? "?", "dim", shown?.span).name),
    implementer(bound) {
      const subject: Type = { kind: "variable", name: add(`any ${bound.protocol.name}`, "type").name };
      scope.frame.bounds.push({ subject, ...bound });
      return subject;
    },
  };
  for (const { generic, bound } of bounds)
    scope.attempt(bound.span, () => assumeBound(reader, generic, bound, requirements));

  const borrowed = new Set<Binding>();
  const receiver =
    syntax.receiver &&
    enclosing &&
    declareParameter(scope, { text: "self", span: syntax.receiver.span }, enclosing.self);
  if (receiver && syntax.receiver?.borrowed) borrowed.add(receiver);
  if (syntax.receiver && !enclosing) {
    scope.report("E1102", syntax.receiver.span, "only a function in an `implement` block has `self`");
    scope.names.set("self", { kind: "broken" });
  }
  const declared = declareParameters(reader, syntax, requirements, (parameter) => {
    const generic = add(parameter.text, "axes", parameter.span);
    positional.push(generic);
    return generic;
  });
  for (const [parameter, made] of declared) if (parameter.borrowed && !("kind" in made)) borrowed.add(made);
  assumeNaturals(reader, syntax, requirements);
  assumeWhere({ scope, assumed: requirements }, syntax.where, requirements);
  const written = syntax.result;
  const result = written
    ? (scope.attempt(written.span, () => readClosed({ scope, forgiving: true }, written)) ?? invalid)
    : nothing;

  const slots = slotsOf(scope, syntax, declared, home.facts.assume(...requirements.map(({ claim }) => claim)));
  if (receiver)
    slots.unshift({
      kind: "value",
      name: "self",
      parameter: { binding: receiver, optional: false },
      size: receiver.size,
    });
  const signature: Signature = {
    name,
    span: syntax.name.span,
    doc: syntax.doc,
    inLibrary: scope.inLibrary,
    attributes: checkAttributes(scope, syntax),
    generics: [...(enclosing?.generics ?? []), ...all],
    parameters: slots.flatMap((slot) => (slot.kind === "value" ? [slot.parameter] : [])),
    result,
    requirements,
    slots,
    declared: positional,
    bounds: scope.frame.bounds,
    hasReceiver: receiver !== undefined,
    borrowed,
    axisSizes,
    scope,
    protocol: enclosing?.protocol,
    hasBody: syntax.body !== undefined,
  };
  if (enclosing) scope.session.observer?.named(syntax.name.span, { kind: "method", signature });
  const notes = written
    ? undefined
    : () => [`help: a function with no \`->\` returns nothing; declare the result of \`${name}\``];
  scope.frame.result = { type: result, role: { what: `the result of \`${name}\``, notes } };
  if (syntax.body) defineWrittenBody(signature, syntax.body);
  else if (!scope.inLibrary)
    defineBody(signature, scope, () => ({ kind: "placeholder", type: result, span: syntax.name.span }));
  return signature;
}

export function defineWrittenBody(signature: Signature, body: ast.Expression): void {
  const { scope } = signature;
  defineBody(signature, scope, (inner) => check(inner, body, scope.frame.result));
}

/** A `let mut` is widened at most this often: `i32` to `i64`, for one variable after another that it is assigned to. */
const mostRounds = 4;

/** Arranges for a body to be checked when it is first asked for. */
export function defineBody(definition: FunctionDefinition, scope: Scope, checkIn: (inner: Scope) => Expression): void {
  const { session } = scope;
  const body = session.once(() => {
    for (let round = 1; ; round++) {
      const before = session.widenings;
      const { value, diagnostics } = session.trial(() => checkIn(scope.child()));
      if (session.widenings > before && round < mostRounds) continue;
      for (const diagnostic of diagnostics) session.report(diagnostic);
      return value;
    }
  });
  session.bodies.set(definition, () => body() ?? { kind: "placeholder", type: invalid, span: definition.span });
}
