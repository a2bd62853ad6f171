// Checking an expression: the dispatch on its kind, and the kinds that need no file of their own.

import { counted } from "../../base/counted.ts";
import type { Span } from "../../base/source.ts";
import { listNames, respelling } from "../../base/spelling.ts";
import { limitRank } from "../../shapes/rules.ts";
import type * as ast from "../../syntax/ast.ts";
import { callableOf, checkCall } from "../calls/callees.ts";
import { isTypeName, limitWeight } from "../declarations/annotations.ts";
import { isShapeSyntax, readShape } from "../declarations/sizes.ts";
import type { Entry, Local } from "../items.ts";
import { functionUse, type Path, pathOf, resolve, suggest, valueUse } from "../names.ts";
import { access, block, type Checked, drop, invalidAt, isInvalid, read, sizeAt, textAt, truthAt } from "../nodes.ts";
import type { Details, Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import { isFloatElement } from "../types/elements.ts";
import { elementHint, type Goal, reach } from "../types/fit.ts";
import { hasHoles, isHole } from "../types/holes.ts";
import { untyped, wholeNumber } from "../types/literals.ts";
import { describe, quote } from "../types/show.ts";
import { fieldsOf } from "../types/substitute.ts";
import { tensor } from "../types/type.ts";
import { withFloatTests } from "../values/floats.ts";
import { checkIf, checkMatch } from "./branches.ts";
import { checkCast } from "./casts.ts";
import { checkList, checkRange, checkRecord, checkTensorLiteral, checkTuple, shapeValue } from "./collections.ts";
import { functionValue } from "./lambdas.ts";
import { checkBinary, checkReduction, checkUnary } from "./operators.ts";
import { checkBlock } from "./statements.ts";
import { checkSubscript } from "./subscripts.ts";

/** An expression with an error comes back invalid. Under a firm goal, any other has the goal's type, or `never`. */
export function check(scope: Scope, syntax: ast.Expression, goal?: Goal): Checked {
  const checked = scope.attempt(syntax.span, () => {
    scope.session.spend(syntax.span);
    const value = synthesize(scope, syntax, goal);
    scope.session.observer?.typed(scope, syntax, value.type);
    if (value.type.kind === "tensor") scope.accept(limitRank(scope, value.type.shape), syntax.span);
    else limitWeight(scope, value.type, syntax.span);
    return reach(scope, value, goal);
  });
  return checked ?? invalidAt(syntax.span);
}

/** Like `check`, and an error ends the enclosing expression too. */
export function checkValid(scope: Scope, syntax: ast.Expression, goal?: Goal): Checked {
  const value = check(scope, syntax, goal);
  return isInvalid(value) ? abandon() : value;
}

export function readLocal(scope: Scope, local: Local, span: Span): Checked {
  const { binding, knowledge, id } = local;
  const place = binding.mutable ? `${id}@${scope.versionOf(local)}` : (knowledge.place ?? `${id}`);
  return withFloatTests(scope, { ...knowledge, ...read(binding, span), place });
}

function valueNamed(scope: Scope, syntax: ast.Expression, path: Path, entry: Entry, goal: Goal | undefined): Checked {
  const { span } = syntax;
  if (entry.kind === "local") return readLocal(scope, entry, span);
  if (entry.kind === "const") return { ...(entry.value() ?? abandon()), span };
  if (entry.kind === "generic" && entry.value.kind === "dim") return sizeAt(entry.value.dim, span);
  if (entry.kind === "generic" && entry.value.kind === "axes") return shapeValue(entry.value.axes, span);
  const callable = callableOf(scope, syntax);
  if (callable) return functionValue(scope, callable, span, goal);
  return misplaced(
    scope,
    span,
    goal,
    `\`${path.name}\` is ${entry.kind === "module" ? "an import" : "a type"}, not a value`,
  );
}

/** Something that is no value. Among the arguments of a call that has failed, it may have been right. */
function misplaced(scope: Scope, span: Span, goal: Goal | undefined, message: string): never {
  return goal?.type.kind === "invalid" ? abandon() : scope.fail("E1102", span, message);
}

/** A part of a tuple or a record. */
export function fieldOf(value: Checked, position: number, span = value.span): Checked {
  const { type } = value;
  const part =
    type.kind === "record" ? fieldsOf(type)[position].type : type.kind === "tuple" ? type.items[position] : abandon();
  return {
    ...access(value, { kind: "field", position }, part, span),
    place: value.place && `${value.place}.${position}`,
  };
}

/** For `x.T`, and for `x.sum` with no parentheses. */
function callMeantBy(scope: Scope, { text, span }: ast.Name): Details | undefined {
  const entry = scope.lookUp(text, functionUse.suits);
  if (text !== "T" && !(entry && functionUse.suits(entry))) return undefined;
  const call = `${text === "T" ? "transpose" : text}()`;
  return { notes: [`help: did you mean \`.${call}\`?`], fixes: [respelling(span, call)] };
}

export function positionOfField(scope: Scope, value: Checked, name: ast.Name): number {
  const { type } = value;
  scope.session.observer?.selected(scope, name, type);
  const fields = type.kind === "record" ? type.declaration.fields.map((field) => field.name) : [];
  if (fields.includes(name.text)) return fields.indexOf(name.text);
  const notes = [
    ...(fields.length > 0 ? [`note: its fields are ${listNames(fields)}`] : []),
    ...(type.kind === "variable"
      ? [`note: no type is called \`${describe(type)}\`, so it is a generic that stands for any type`]
      : []),
  ];
  const details =
    (type.kind === "tensor" && callMeantBy(scope, name)) ||
    suggest(name, type.kind === "tensor" ? ["shape"] : fields, ...notes);
  return scope.fail("E1101", name.span, `${describe(type)} has no field \`${name.text}\``, details);
}

function checkField(scope: Scope, syntax: ast.Field): Checked {
  const target = checkValid(scope, syntax.target);
  if (target.type.kind !== "tensor" || syntax.name.text !== "shape") {
    return fieldOf(target, positionOfField(scope, target, syntax.name), syntax.span);
  }
  const effects: Statement[] = [];
  drop(effects, target);
  return block(effects, shapeValue(target.type.shape, syntax.span));
}

function checkTupleField(scope: Scope, { target, position, span }: ast.TupleField): Checked {
  const value = checkValid(scope, target);
  const { type } = value;
  if (type.kind === "tuple" && position < type.items.length) return fieldOf(value, position, span);
  const label = type.kind === "tuple" ? `it has ${counted(type.items.length, "item")}` : "it is not a tuple";
  return scope.fail("E1102", span, `${describe(type)} has no item \`.${position}\``, { label });
}

function checkPlaceholder(scope: Scope, span: Span, goal: Goal | undefined): Checked {
  if (goal && !hasHoles(goal.type)) return { kind: "placeholder", type: goal.type, span };
  const element = elementHint(goal);
  // As an operand it is a number, which fits any shape.
  if (element && !isHole(element)) return { kind: "placeholder", type: tensor(element, []), span };
  return scope.fail("E1305", span, "cannot tell the type of `...` here", {
    notes: ["help: give it one, as in `let x: f32[3] = ...;`"],
  });
}

function synthesize(scope: Scope, syntax: ast.Expression, goal: Goal | undefined): Checked {
  const { span } = syntax;
  switch (syntax.kind) {
    case "integer": {
      const hint = elementHint(goal);
      if (syntax.value > 2n ** 63n && !(hint && isFloatElement(hint))) {
        scope.fail("E1303", span, `\`${quote(span)}\` does not fit in i64`, {
          notes: ["help: write a float, with a point or an exponent"],
        });
      }
      return untyped(scope, wholeNumber(syntax.value), [], span, hint);
    }
    case "float":
      return untyped(scope, { real: [syntax.value] }, [], span, elementHint(goal));
    case "boolean":
      return truthAt(syntax.value, span);
    case "string":
      return textAt(syntax.value, span);
    case "name":
    case "field": {
      const path = pathOf(scope, syntax);
      if (!path) return syntax.kind === "field" ? checkField(scope, syntax) : abandon();
      if (syntax.kind === "name" && !scope.lookUp(path.name) && isTypeName(scope, path.name)) {
        misplaced(scope, span, goal, `\`${path.name}\` is a type, not a value`);
      }
      return valueNamed(scope, syntax, path, resolve(scope, path, valueUse), goal);
    }
    case "tupleField":
      return checkTupleField(scope, syntax);
    case "list":
      return checkList(scope, syntax, goal);
    case "tensorLiteral":
      return checkTensorLiteral(scope, syntax);
    case "tuple":
      return checkTuple(scope, syntax, goal);
    case "record":
      return checkRecord(scope, syntax, goal);
    case "range":
      return checkRange(scope, syntax);
    case "unary":
      return checkUnary(scope, syntax, goal);
    case "binary":
      return checkBinary(scope, syntax, goal);
    case "reduction":
      return checkReduction(scope, syntax, goal);
    case "cast":
      return checkCast(scope, syntax);
    case "call":
    case "methodCall": {
      if (!isShapeSyntax(scope, syntax)) return checkCall(scope, syntax, goal);
      const prelude: Statement[] = [];
      return block(prelude, shapeValue(readShape({ scope, prelude }, syntax), span));
    }
    case "subscript":
      return checkSubscript(scope, syntax);
    case "lambda":
      return functionValue(scope, callableOf(scope, syntax) ?? abandon(), span, goal);
    case "if":
      return checkIf(scope, syntax, goal);
    case "match":
      return checkMatch(scope, syntax, goal);
    case "block": {
      const inner = scope.child();
      const value = checkBlock(inner, syntax, goal);
      scope.rejoin(inner);
      for (const size of inner.defined) scope.defined.add(size);
      return value;
    }
    case "borrow":
      return { ...check(scope, syntax.operand, goal), borrowed: true };
    case "placeholder":
      return checkPlaceholder(scope, span, goal);
    case "spread":
      return misplaced(scope, span, goal, "`..` spreads axes in a shape, and cannot stand in a value");
    case "runtimeSize":
      return misplaced(scope, span, goal, "`?` stands for a size in a type, and is not a value");
    case "typeValue":
      return misplaced(scope, span, goal, `\`${quote(span)}\` is a type, not a value`);
    case "invalid":
      return abandon();
  }
}
