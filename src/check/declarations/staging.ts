// `@stage` functions, which the checker itself runs, on symbolic sizes, wherever they are used.
import { limits } from "../../base/limits.ts";
import type { Span } from "../../base/source.ts";
import { asConstant, type Dim, max, min, of, variable } from "../../dims/dim.ts";
import { compare, not, showProposition } from "../../dims/proposition.ts";
import { rankOf, run } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import type { Argument } from "../calls/arguments.ts";
import { argumentsOf, matchArguments, shapeOfArgument, sizeOfArgument } from "../calls/arguments.ts";
import type { Entry } from "../items.ts";
import type { Scope } from "../scope.ts";
import { isIntegerScalar } from "../types/elements.ts";
import { quote } from "../types/show.ts";
import type { GenericValue } from "../types/type.ts";
import { claimAt } from "../values/refinements.ts";
import { readType } from "./annotations.ts";
import { isShapeSyntax, oblige, type Reader, readClaim, readInteger, readShape, returnsShape } from "./sizes.ts";

type Stage = Extract<Entry, { kind: "stage" }>;

const sized = (dim: Dim): GenericValue => ({ kind: "dim", dim });

const define = (scope: Scope, name: ast.Name, value: GenericValue) => scope.declare(name, { kind: "generic", value });

function spend({ scope, staging }: Reader, span: Span): void {
  if (!staging || (--staging.fuel.steps > 0 && staging.depth <= limits.stagedCalls)) return;
  const notes = [
    `note: the limits are ${limits.stagedSteps} steps and ${limits.stagedCalls} nested calls; it was at \`${quote(span)}\``,
  ];
  scope.fail("E1002", staging.span, "this `@stage` function does not finish", { notes });
}

/** Which way a condition goes, if the facts decide it. */
function decide(reader: Reader, condition: ast.Expression): boolean | undefined {
  const claim = readClaim(reader, condition);
  return reader.scope.facts.proves(claim) ? true : reader.scope.facts.proves(not(claim)) ? false : undefined;
}

function undecided(reader: Reader, syntax: ast.Expression, what: string): never {
  const notes = [`help: use it where the sizes decide \`${quote(syntax.span)}\`, or write it with \`Min\` and \`Max\``];
  return reader.scope.fail(
    "E1314",
    reader.staging?.span ?? syntax.span,
    `cannot tell ${what} in a \`@stage\` function`,
    { notes },
  );
}

const inner = (reader: Reader): Reader => ({ ...reader, scope: reader.scope.child() });

/** `if a < b { a } else { b }` and its like need no decision. */
function asExtreme(reader: Reader, { condition, consequent, alternative }: ast.If): GenericValue | undefined {
  const claim = readClaim(reader, condition);
  if (claim.kind !== "compare" || claim.relation === "==" || claim.relation === "!=" || !alternative) return undefined;
  const [yes, no] = [consequent, alternative].map((branch, position) => {
    const within = inner(reader);
    within.scope.assume(position === 0 ? claim : not(claim));
    const value =
      branch.kind === "block" && branch.statements.length === 0 ? evaluate(within, branch, false) : undefined;
    return value?.kind === "dim" ? { scope: within.scope, dim: value.dim } : undefined;
  });
  if (!yes || !no) return undefined;
  const both = [min, max].map((extreme) => extreme(yes.dim, no.dim));
  const dim = both.find((each) => yes.scope.facts.equal(each, yes.dim) && no.scope.facts.equal(each, no.dim));
  return dim && sized(dim);
}

/** Unwinds to the function's end. */
class Returned {
  constructor(readonly value: GenericValue) {}
}

function perform(reader: Reader, statement: ast.Statement, isShape: boolean): void {
  const { scope } = reader;
  const { span } = statement;
  spend(reader, span);
  const valueFrom = (syntax: ast.Expression) =>
    needed(reader, syntax, syntax.kind === "list" || isShapeSyntax(scope, syntax));
  if (statement.kind === "let" && statement.pattern.kind === "binding" && statement.value) {
    define(scope, statement.pattern.name, valueFrom(statement.value));
  } else if (statement.kind === "assign" && statement.target.kind === "name") {
    const { target, operator, value } = statement;
    const next = valueFrom(operator ? { kind: "binary", operator, left: target, right: value, span } : value);
    const home = scope.declaring(target.text) ?? scope.fail("E1101", target.span, `unknown name \`${target.text}\``);
    const entry = { kind: "generic", value: next, origin: home.names.get(target.text)?.origin } as const;
    home.names.set(target.text, entry);
    scope.session.observer?.named(target.span, entry);
  } else if (statement.kind === "return" && statement.value) {
    throw new Returned(needed(reader, statement.value, isShape));
  } else if (statement.kind === "expression") {
    evaluate(reader, statement.expression, isShape);
  } else if (statement.kind === "while") {
    const { condition, body } = statement;
    while (decide(reader, condition) ?? undecided(reader, condition, "when a loop ends"))
      evaluate(reader, body, isShape);
  } else if (
    statement.kind === "for" &&
    statement.source.kind === "range" &&
    statement.source.start &&
    statement.source.end
  ) {
    const { source, pattern, body } = statement;
    const [start, end] = [statement.source.start, statement.source.end].map(
      (bound) => asConstant(readInteger(reader, bound)) ?? undecided(reader, source, "how long a loop runs"),
    );
    for (let counter = start; counter < end + Number(statement.source.inclusive); counter++) {
      const within = inner(reader);
      if (pattern.kind === "binding") define(within.scope, pattern.name, sized(of(counter)));
      evaluate(within, body, isShape);
    }
  } else scope.fail("E1102", span, "a `@stage` function computes sizes and shapes, and cannot hold this statement");
}

function evaluate(reader: Reader, syntax: ast.Expression, isShape: boolean): GenericValue | undefined {
  spend(reader, syntax.span);
  if (syntax.kind === "block") {
    const within = inner(reader);
    for (const statement of syntax.statements) perform(within, statement, isShape);
    return syntax.result && evaluate(within, syntax.result.expression, isShape);
  }
  if (syntax.kind === "if") {
    const holds = decide(reader, syntax.condition);
    if (holds === undefined)
      return asExtreme(reader, syntax) ?? undecided(reader, syntax.condition, "which way an `if` goes");
    const branch = holds ? syntax.consequent : syntax.alternative;
    return branch && evaluate(reader, branch, isShape);
  }
  if (syntax.kind === "match") {
    const subject = readInteger(reader, syntax.subject);
    for (const { patterns, body } of syntax.arms) {
      const within = inner(reader);
      const matches = (pattern: ast.MatchPattern) => {
        if (pattern.kind === "binding") define(within.scope, pattern.name, sized(subject));
        if (pattern.kind !== "integer") return pattern.kind !== "boolean";
        const value = Number(pattern.value);
        if (reader.scope.proves(subject, "!=", value)) return false;
        return (
          reader.scope.proves(subject, "==", value) || undecided(reader, syntax.subject, "which arm a `match` takes")
        );
      };
      if (patterns.some(matches)) return evaluate(within, body, isShape);
    }
    return undefined;
  }
  return isShape ? { kind: "axes", axes: readShape(reader, syntax) } : sized(readInteger(reader, syntax));
}

const needed = (reader: Reader, syntax: ast.Expression, isShape: boolean): GenericValue =>
  evaluate(reader, syntax, isShape) ?? reader.scope.fail("E1102", syntax.span, "expected a size, found nothing");

/** Holds a value to the type that it is declared with. */
function conform(reader: Reader, value: GenericValue, syntax: ast.Type, what: string): void {
  const complain = (claim: Parameters<typeof oblige>[1]) =>
    oblige(reader, claim, syntax.span, () => ({ code: "E1314", message: `${what} needs ${showProposition(claim)}` }));
  if (value.kind === "axes") {
    const rank = syntax.kind === "named" ? syntax.arguments[0]?.value : undefined;
    if (rank) complain(compare(rankOf(value.axes), "==", readInteger(reader, rank)));
    return;
  }
  const type = readType(reader, syntax);
  if (value.kind !== "dim" || type.kind !== "tensor" || !isIntegerScalar(type)) {
    reader.scope.fail("E1102", syntax.span, "a `@stage` function takes and gives only integers and shapes");
  }
  if (type.refinement?.kind === "integer") complain(claimAt(type.refinement.claim, value.dim));
}

function runStage(
  reader: Reader,
  { syntax }: Stage,
  values: (parameter: ast.Parameter) => GenericValue | undefined,
): GenericValue {
  const { scope } = reader;
  const name = syntax.name.text;
  for (const parameter of syntax.parameters) {
    const isShape = returnsShape(parameter.type);
    const value =
      values(parameter) ?? needed(reader, parameter.default ?? { kind: "invalid", span: parameter.span }, isShape);
    conform(reader, value, parameter.type, `argument \`${parameter.name.text}\` of \`${name}\``);
    define(scope, parameter.name, value);
  }
  for (const constraint of syntax.where) {
    if (constraint.kind !== "condition") continue;
    const message = `\`${name}\` requires \`${quote(constraint.span)}\``;
    oblige(reader, readClaim(reader, constraint.condition), constraint.span, () => ({ code: "E1314", message }));
  }
  if (!syntax.body || !syntax.result)
    return scope.fail("E1102", syntax.name.span, "a `@stage` function needs a result type and a body");
  let result: GenericValue;
  try {
    result = needed(reader, syntax.body, returnsShape(syntax.result));
  } catch (thrown) {
    if (!(thrown instanceof Returned)) throw thrown;
    result = thrown.value;
  }
  conform(reader, result, syntax.result, `the result of \`${name}\``);
  return result;
}

export function applyStage(reader: Reader, stage: Stage, given: readonly Argument[], span: Span): GenericValue {
  const { parameters, name } = stage.syntax;
  const wanted = parameters.map((parameter) => ({
    name: parameter.name.text,
    optional: parameter.default !== undefined,
    origin: parameter.name.span,
  }));
  const { named } = matchArguments(reader.scope, name.text, wanted, given, span);
  const values = new Map<ast.Parameter, GenericValue>();
  for (const parameter of parameters) {
    const argument = named.get(parameter.name.text);
    if (argument && returnsShape(parameter.type))
      values.set(parameter, { kind: "axes", axes: shapeOfArgument(reader, argument) });
    else if (argument) values.set(parameter, sized(sizeOfArgument(reader, argument)));
  }
  const outer = reader.staging ?? { span, depth: 0, fuel: { steps: limits.stagedSteps } };
  const scope = reader.scope.child({ home: stage.home });
  const { assumed, bound, forgiving } = reader;
  const known = assumed?.length ?? 0;
  const staging = { ...outer, depth: outer.depth + 1 };
  const result = runStage({ scope, assumed, bound, forgiving, staging }, stage, (parameter) => values.get(parameter));
  reader.scope.assume(...(assumed?.slice(known) ?? []).map(({ claim }) => claim), ...(forgiving ? scope.learned : []));
  return result;
}

export const expandStage = (reader: Reader, stage: Stage, given: readonly ast.Argument[], span: Span): GenericValue =>
  applyStage(reader, stage, argumentsOf(reader.scope, given), span);

/** Finds the mistakes that do not depend on the sizes, so that a function that is never used has them reported too. */
export function checkStage(stage: Stage): void {
  const { session } = stage.home;
  const staging = { span: stage.syntax.name.span, depth: 0, fuel: { steps: limits.stagedSteps } };
  const anyValue = ({ name, type }: ast.Parameter): GenericValue =>
    returnsShape(type)
      ? { kind: "axes", axes: [run(session.fresh(name.text))] }
      : sized(variable(session.fresh(name.text)));
  const { diagnostics } = session.trial(() =>
    runStage({ scope: stage.home.child(), assumed: [], staging }, stage, anyValue),
  );
  for (const diagnostic of diagnostics) if (diagnostic.code.startsWith("E11")) session.report(diagnostic);
}
