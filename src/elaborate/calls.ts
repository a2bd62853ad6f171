// Calls. They are inlined with their generics and their function arguments known, unless that would never end.
import { present } from "../base/invariant.ts";
import type { Expression, FunctionDefinition, Lambda } from "../check/tree.ts";
import { partsOf } from "../check/types/substitute.ts";
import type { Substitution, Type } from "../check/types/type.ts";
import type { Value } from "../ir/ops.ts";
import { Part, readConstant } from "./constants.ts";
import { conform, type Datum, leafOf, leavesOf } from "./datum.ts";
import { functionBody } from "./flow.ts";
import { type Caller, type Closure, Frame, type Unit } from "./frame.ts";
import { holdsFunction } from "./layout.ts";
import { asMultiples } from "./multiples.ts";
import { callOutlined } from "./outline.ts";
import { primitives } from "./rules/primitives.ts";
import { Use } from "./rules/use.ts";
import { learnableLeaves } from "./trees.ts";
import { usageOf } from "./usage.ts";

/** Past any of these a user's function stays a function: the stack and the size of the program stay bounded. */
const maxDepth = 48;
const maxInlined = 10_000;
const maxSpent = 100_000;
const maxSpentOnOne = 10_000;

export function close(frame: Frame, lambda: Lambda & Expression): Value {
  const locals = new Map(Array.from(usageOf(lambda).reads, (binding) => [binding, frame.read(binding)]));
  const environment = { generics: new Map(frame.generics), locals, callers: frame.callers, site: frame.site };
  const leaf: Value = { type: { kind: "box" } };
  frame.unit.closures.set(leaf, { lambda, environment });
  return leaf;
}

export const closureOf = (frame: Frame, f: Datum): Closure =>
  present(frame.unit.closures.get(leafOf(f)), "function value");

/** `generics` are for a lambda that is generic itself, as that of `tree_map` is. */
export function apply(caller: Frame, f: Datum, values: readonly Datum[], generics: Substitution = new Map()): Datum {
  const { lambda, environment } = closureOf(caller, f);
  const frame = new Frame(caller.unit, { ...environment, generics: new Map([...environment.generics, ...generics]) });
  const { span } = frame.b;
  frame.b.spend();
  for (const [k, binding] of lambda.parameters.entries()) frame.bind(binding, values[k]);
  const result = functionBody(frame, lambda.body, frame.type(lambda.result));
  frame.b.span = span;
  return result;
}

function bindParameters(frame: Frame, callee: FunctionDefinition, values: readonly (Datum | undefined)[]): void {
  for (const [k, parameter] of callee.parameters.entries()) {
    const value = values[k] ?? (parameter.default && defaultOf(frame, parameter.default));
    if (value) frame.bind(parameter.binding, value);
  }
}

/** A default is evaluated as a body of its own, so that it may hold branches and loops. */
export const defaultOf = (frame: Frame, value: Expression): Datum => functionBody(frame, value, frame.type(value.type));

/** A `call` has no derivative, so a recursion on floats that counts with a known integer is unrolled within one. */
function isUnrolled({ b, locals }: Frame): boolean {
  const values = [...locals.values()];
  const hasCount = leavesOf(values).some((leaf) => b.knownSize(leaf) && b.knownNumber(leaf) !== undefined);
  return b.derivatives > 0 && hasCount && values.some(({ type }) => learnableLeaves(type).includes(true));
}

/** Unrolling has a budget of its own, so that it does not depend on how much other code comes before it. */
function hasRoomToUnroll({ b, depth, unrolled, spentUnrolling, unrollingSince = b.spent }: Unit): boolean {
  return depth < maxDepth && unrolled < maxInlined && spentUnrolling + b.spent - unrollingSince < maxSpent;
}

const nestingOf = (type: Type): number => 1 + Math.max(0, ...partsOf(type).map(nestingOf));

const nestingIn = ({ generics }: Caller): number =>
  Math.max(0, ...Array.from(generics.values(), (value) => (value.kind === "type" ? nestingOf(value.type) : 0)));

/** A function that comes back to itself on a part of its type, as a layer made of layers does, ends with that type. */
function recurs(callers: readonly Caller[], entered: Caller): boolean {
  const earlier = callers.findLast(({ definition }) => definition === entered.definition);
  return earlier !== undefined && nestingIn(entered) >= nestingIn(earlier);
}

export function call(
  caller: Frame,
  callee: FunctionDefinition,
  generics: Substitution,
  values: readonly (Datum | undefined)[],
  resultType: Type,
  sources: readonly (Expression | undefined)[] = [],
): Datum {
  const { unit, b } = caller;
  const { span } = b;
  b.spend();
  const instance = unit.program.instantiate(callee, generics);
  const definition = instance.kind === "body" ? instance.definition : callee;
  const entered = { definition, generics: instance.kind === "body" ? instance.substitution : generics };
  const frame = new Frame(unit, {
    generics: asMultiples(definition, entered.generics),
    locals: new Map(),
    callers: [...caller.callers, entered],
    site: definition.inLibrary ? span : undefined,
  });
  bindParameters(frame, definition, values);
  b.span = span;
  if (instance.kind === "primitive") {
    const bindings = definition.parameters.map(({ binding }) => binding);
    const names = bindings.map(({ name }) => name);
    const operands = bindings.map((binding) => frame.locals.get(binding));
    const rule = present(primitives.get(callee.name), `primitive ${callee.name}`);
    return conform(b, new Use(frame, resultType, names, operands, sources).run(rule), resultType);
  }

  const [before, unrolled, spentOnIt] = [b.spent, unit.unrolled, unit.spentOn.get(definition) ?? 0];
  const isRecursive = recurs(caller.callers, entered);
  const isLarge = unit.depth >= maxDepth || unit.inlined >= maxInlined || before >= maxSpent;
  // A derivative cannot pass through a function that stays one, so there only recursion makes one.
  const stays = isRecursive
    ? !isUnrolled(frame) || !hasRoomToUnroll(unit)
    : (isLarge || spentOnIt >= maxSpentOnOne) && b.derivatives === 0 && !holdsFunction(resultType);
  if (stays && !definition.inLibrary) return callOutlined(frame, definition, instance.body, resultType);
  unit.depth++;
  unit.inlined++;
  if (isRecursive) unit.unrolled++;
  const startsUnrolling = isRecursive && unit.unrollingSince === undefined;
  if (startsUnrolling) unit.unrollingSince = before;
  const result = functionBody(frame, instance.body, resultType);
  unit.depth--;
  if (startsUnrolling) {
    unit.spentUnrolling += b.spent - before;
    unit.unrollingSince = undefined;
  }
  // The count that unrolled a recursion may be an argument, which a function that stays one would not know.
  if (unit.unrolled === unrolled) unit.spentOn.set(definition, spentOnIt + b.spent - before);
  b.span = span;
  return result;
}

/** The leaves of a constant, whose code is built at its first use. */
export function constantOf(user: Frame, definition: FunctionDefinition): Value[] {
  const { unit } = user;
  const known = unit.constants.get(definition);
  const part = known ?? new Part("constant", definition);
  if (!known) {
    unit.constants.set(definition, part);
    const frame = new Frame(unit, { generics: new Map(), locals: new Map(), callers: [] });
    unit.build(part, () => call(frame, definition, new Map(), [], definition.result).leaves);
  }
  return readConstant(unit.b, unit.part, part);
}
