// Blocks, and the statements in them.
import { variable } from "../../dims/dim.ts";
import { showName } from "../../dims/show.ts";
import type * as ast from "../../syntax/ast.ts";
import { readClosed } from "../declarations/annotations.ts";
import { checkAttributes } from "../declarations/attributes.ts";
import { block, type Checked, evaluate, invalidAt, isInvalid, nothingAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { sizesNamedIn } from "../syntax-scan.ts";
import type { Statement } from "../tree.ts";
import { discarded, type Goal, reach } from "../types/fit.ts";
import { opened } from "../types/run-time-sizes.ts";
import { quote } from "../types/show.ts";
import { namesIn } from "../types/substitute.ts";
import { invalid, never, type Type } from "../types/type.ts";
import { checkAssignment } from "./assignment.ts";
import { checkFirstElement } from "./collections.ts";
import { check } from "./index.ts";
import { nameFunction } from "./lambdas.ts";
import { checkFor, checkWhile } from "./loops.ts";
import { bindPattern } from "./patterns.ts";

/** Opens the sizes of an annotated value, and puts those that have names into the scope. */
function nameSizes(scope: Scope, value: Checked, type: Type, written: ast.Type): Checked {
  if (type.kind !== "sized") return value;
  const sizes = type.sizes.map((size) => scope.session.fresh(showName(size)));
  const names = sizesNamedIn(written);
  for (const size of sizes) {
    const [text, entry] = [showName(size), { kind: "generic", value: { kind: "dim", dim: variable(size) } } as const];
    const name = names.find((each) => each.text === text);
    if (name) scope.declare(name, entry);
    else if (text !== "?") scope.names.set(text, entry);
  }
  return opened(scope, value, sizes);
}

function checkLet(scope: Scope, syntax: ast.Let, steps: Statement[]): void {
  const { pattern, type: written, value: source, span } = syntax;
  if (!written) {
    if (source && pattern.kind === "binding" && !pattern.mutable && nameFunction(scope, pattern.name, source, steps))
      return;
    if (!source) scope.report("E1305", span, "a `let` needs a value or a type");
    const value = source ? check(scope, source) : invalidAt(span);
    if (source) checkFirstElement(scope, source, value);
    bindPattern(scope, pattern, value, steps);
    return;
  }
  const type: Type = scope.attempt(written.span, () => readClosed({ scope }, written)) ?? invalid;
  const role = { what: `the value of \`${quote(pattern.kind === "binding" ? pattern.name.span : pattern.span)}\`` };
  const value = source && check(scope, source, { type, role });
  if (value?.type.kind === "never") steps.push(evaluate(value));
  if (type === invalid) for (const name of sizesNamedIn(written)) scope.declare(name, { kind: "broken" });
  const isUsable = value && !isInvalid(value) && value.type.kind !== "never";
  bindPattern(
    scope,
    pattern,
    nameSizes(scope, isUsable ? value : { kind: "placeholder", type, span }, type, written),
    steps,
    true,
  );
}

function checkReturn(scope: Scope, { value: written, span }: ast.Return): Checked {
  const { frame } = scope;
  const goal = frame.result;
  const value = written
    ? check(scope, written, goal)
    : (scope.attempt(span, () => reach(scope, nothingAt(span), goal)) ?? invalidAt(span));
  if (!goal?.role) {
    const isLocal = [...namesIn(value.type)].some((name) => scope.isDefinedInFrame(name));
    if (isLocal)
      scope.report(
        "E1301",
        value.span,
        "the type of a value that `return` gives cannot depend on a size made in this lambda",
      );
    frame.result = { type: isLocal ? invalid : value.type, role: { what: "the result of this lambda" } };
  }
  return { kind: "return", value, type: never, span };
}

/** Checks a statement that is not an expression's, and adds what it becomes. */
export function checkStatement(scope: Scope, syntax: ast.Statement, steps: Statement[]): void {
  const { span } = syntax;
  checkAttributes(scope, syntax);
  switch (syntax.kind) {
    case "let":
      checkLet(scope, syntax, steps);
      break;
    case "assign":
      checkAssignment(scope, syntax, steps);
      break;
    case "for":
      checkFor(scope, syntax, steps);
      break;
    case "while":
      checkWhile(scope, syntax, steps);
      break;
    case "break":
    case "continue":
      if (!scope.inLoop) scope.report("E1001", span, `\`${syntax.kind}\` stands outside any loop`);
      steps.push(evaluate({ kind: syntax.kind, type: never, span }));
      break;
    case "return":
      steps.push(evaluate(checkReturn(scope, syntax)));
      break;
    case "expression": {
      const { expression } = syntax;
      const isControl = expression.kind === "if" || expression.kind === "match" || expression.kind === "placeholder";
      steps.push(evaluate(check(scope, expression, isControl ? discarded : undefined)));
      break;
    }
    case "broken":
      for (const name of syntax.names) scope.declare(name, { kind: "broken" });
      break;
  }
}

/** Checks a block in the scope that is given, which the caller has made for it. */
export function checkBlock(
  scope: Scope,
  { statements, result, span }: Omit<ast.Block, "kind">,
  goal: Goal | undefined,
): Checked {
  const steps: Statement[] = [];
  for (const statement of statements) scope.attempt(statement.span, () => checkStatement(scope, statement, steps));
  if (result) checkAttributes(scope, result);
  const jump = steps.findIndex((step) => step.kind === "evaluate" && step.value.type.kind === "never");
  const last = steps[jump];
  if (last?.kind === "evaluate") {
    if (result) check(scope, result.expression, goal && { type: goal.type });
    return block(steps.slice(0, jump), last.value, span);
  }
  if (result) return block(steps, check(scope, result.expression, goal), span);
  const end = { ...span, start: Math.max(span.start, span.end - 1) };
  const hasSemicolon = statements.at(-1)?.kind === "expression";
  const role =
    goal?.role && hasSemicolon
      ? { ...goal.role, notes: () => ["help: a block gives its last expression, if no `;` follows it"] }
      : goal?.role;
  return block(
    steps,
    scope.attempt(end, () => reach(scope, nothingAt(end), goal && { ...goal, role })) ?? invalidAt(end),
    span,
  );
}
