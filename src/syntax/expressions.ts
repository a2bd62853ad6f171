// The grammar of expressions: a Pratt parser over one table of binding powers.
import type * as ast from "./ast.ts";
import { type Cursor, callWeight, Failure } from "./cursor.ts";
import type { TokenKind } from "./lexer.ts";
import { parseMatchPattern, parsePattern } from "./patterns.ts";
import { parseArmBody, parseBlock } from "./statements.ts";
import {
  atTensorKeyword,
  parseGenericArguments,
  parseKeywordTensor,
  parseLabel,
  parseNamedType,
  parseParenthesized,
  parseType,
  parseTypeAt,
} from "./types.ts";

const power = {
  pipe: 1,
  or: 2,
  and: 3,
  compare: 4,
  range: 5,
  sum: 6,
  product: 7,
  matmul: 8,
  cast: 9,
  prefix: 10,
  raise: 11,
};

type Infix = ast.BinaryOperator | "|>" | ".." | "..=" | "as";

export const infixPowers: Readonly<Record<Infix, number>> = {
  "|>": power.pipe,
  "||": power.or,
  "&&": power.and,
  "==": power.compare,
  "!=": power.compare,
  "<": power.compare,
  "<=": power.compare,
  ">": power.compare,
  ">=": power.compare,
  "..": power.range,
  "..=": power.range,
  "+": power.sum,
  "-": power.sum,
  ".+": power.sum,
  ".-": power.sum,
  "*": power.product,
  "/": power.product,
  "%": power.product,
  ".*": power.product,
  "./": power.product,
  ".%": power.product,
  "@": power.matmul,
  as: power.cast,
  "**": power.raise,
};

const isInfix = (kind: TokenKind): kind is Infix => kind in infixPowers;

const reductions = { "+/": "+", "-/": "-", "*/": "*", "//": "/" } as const;

export const parseExpression = (cursor: Cursor): ast.Expression => parseAbove(cursor, power.pipe);

/** Arithmetic with no comparison, so that a `>` can close a list of generics; or a spread. */
export const parseSize = (cursor: Cursor): ast.Expression =>
  cursor.at("..") ? parseSpread(cursor) : parseAbove(cursor, power.sum);

export const parseListElement = (cursor: Cursor): ast.Expression =>
  cursor.at("..") ? parseSpread(cursor) : parseExpression(cursor);

function parseSpread(cursor: Cursor): ast.Spread {
  const { start } = cursor.advance();
  const bare = cursor.at(",") || cursor.at("]") || cursor.at(">");
  return { kind: "spread", operand: bare ? undefined : parseAbove(cursor, power.raise), span: cursor.from(start) };
}

/** An expression whose operators bind at least as tightly as `least`. */
function parseAbove(cursor: Cursor, least: number, isIndex = false): ast.Expression {
  const outer = cursor.enter();
  cursor.wantOperand();
  const { start } = cursor.token;
  let left = parsePrefixed(cursor);
  let previous = 0;
  for (;;) {
    const operator = cursor.token.kind;
    if (!isInfix(operator) || infixPowers[operator] < least || atAttribute(cursor)) break;
    const own = infixPowers[operator];
    if (own === previous && own === power.compare) cursor.fail("comparisons do not chain", "join them with `&&`");
    if (own === previous && own === power.range)
      cursor.fail("ranges do not chain", "a range has no step; `x[2 * arange(N / 2)]` takes every second row");
    previous = own;
    cursor.wrap(operator === "|>" ? callWeight : 1);
    if (operator === ".." || operator === "..=") {
      left = parseRange(cursor, start, left, isIndex);
      continue;
    }
    cursor.advance();
    if (operator === "as")
      left = { kind: "cast", operand: left, type: parseTypeAt(cursor, "cast"), span: cursor.from(start) };
    else if (operator === "|>") {
      const stage = parseAbove(cursor, own + 1);
      left = pipe(cursor, start, left, stage);
      cursor.stages.set(left, stage);
    } else {
      const right = parseAbove(cursor, operator === "**" ? own : own + 1);
      left = { kind: "binary", operator, left, right, span: cursor.from(start) };
    }
  }
  cursor.leave(outer);
  return left;
}

const atAttribute = (cursor: Cursor) =>
  cursor.at("@") && cursor.breaksLine && cursor.peek().kind === "name" && cursor.peek().start === cursor.token.end;

function parseRange(cursor: Cursor, start: number, first: ast.Expression | undefined, isIndex: boolean): ast.Range {
  const inclusive = cursor.advance().kind === "..=";
  cursor.wantOperand();
  const open = isIndex && !inclusive && (cursor.at(",") || cursor.at("]"));
  const end = open ? undefined : parseAbove(cursor, power.sum);
  return { kind: "range", start: first, end, inclusive, span: cursor.from(start) };
}

function pipe(cursor: Cursor, start: number, value: ast.Expression, stage: ast.Expression): ast.Expression {
  const first = { value, span: value.span };
  const call = { generics: [], arguments: [first], piped: true, span: cursor.from(start) };
  if (stage.kind === "field") return { ...call, kind: "methodCall", receiver: stage.target, name: stage.name };
  if (stage.kind !== "call" && stage.kind !== "methodCall") return { ...call, kind: "call", callee: stage };
  return { ...stage, arguments: [first, ...stage.arguments], piped: true, span: call.span };
}

function parsePrefixed(cursor: Cursor): ast.Expression {
  const { kind, start } = cursor.token;
  if (kind !== "-" && kind !== "!" && kind !== "&") return parseSuffixes(cursor, start, parsePrimary(cursor));
  cursor.advance();
  const operand = parseAbove(cursor, power.prefix);
  const span = cursor.from(start);
  return kind === "&" ? { kind: "borrow", operand, span } : { kind: "unary", operator: kind, operand, span };
}

function parseSuffixes(cursor: Cursor, start: number, primary: ast.Expression): ast.Expression {
  for (let target = primary; ; cursor.wrap(callWeight)) {
    if (cursor.accept(".")) target = parseMember(cursor, start, target);
    else if (cursor.at("[") && !cursor.breaksLine) {
      cursor.advance();
      if (cursor.at("]") && cursor.token.quotientAt < 0) cursor.expected("an index");
      target = { kind: "subscript", target, indices: cursor.list("]", parseIndex, true), span: cursor.from(start) };
    } else {
      const generics = target.kind === "name" ? parseCallGenerics(cursor) : [];
      if (!cursor.at("(") || cursor.breaksLine) return target;
      const list = parseArguments(cursor);
      target = { kind: "call", callee: target, generics, arguments: list, piped: false, span: cursor.from(start) };
    }
  }
}

function parseMember(cursor: Cursor, start: number, target: ast.Expression): ast.Expression {
  if (cursor.at("integer")) {
    return { kind: "tupleField", target, position: Number(cursor.advance().text), span: cursor.from(start) };
  }
  if (target.kind === "integer" && !cursor.at("name")) {
    const help = `write \`${target.value}.0\``;
    throw cursor.failure("a float needs a digit after its point", cursor.from(target.span.start), help);
  }
  const name = cursor.name("a field or a method");
  const generics = parseCallGenerics(cursor);
  if (!cursor.at("(") || cursor.breaksLine) return { kind: "field", target, name, span: cursor.from(start) };
  const list = parseArguments(cursor);
  return {
    kind: "methodCall",
    receiver: target,
    name,
    generics,
    arguments: list,
    piped: false,
    span: cursor.from(start),
  };
}

/** A `<` that touches a name opens generics only if they run to a `>` that touches a `(`. */
function parseCallGenerics(cursor: Cursor): readonly ast.GenericArgument[] {
  if (!cursor.at("<") || !cursor.adjacent) return [];
  const generics = cursor.attempt(() => {
    const list = parseGenericArguments(cursor);
    return cursor.at("(") && cursor.adjacent ? list : cursor.expected("`(`");
  });
  return generics instanceof Failure ? [] : generics;
}

function parseIndex(cursor: Cursor): ast.Expression {
  const open = cursor.at("..") || cursor.at("..=");
  return open ? parseRange(cursor, cursor.token.start, undefined, true) : parseAbove(cursor, power.pipe, true);
}

export function parseArguments(cursor: Cursor): ast.Argument[] {
  cursor.expect("(");
  return cursor.list(")", parseArgument, true);
}

function parseArgument(cursor: Cursor): ast.Argument {
  const { start } = cursor.token;
  const name = parseLabel(cursor);
  return { name, value: parseTypeValue(cursor) ?? parseExpression(cursor), span: cursor.from(start) };
}

function parseTypeValue(cursor: Cursor): ast.TypeValue | undefined {
  if (!cursor.at("name") || cursor.file.text[cursor.token.end] !== "<") return undefined;
  const type = cursor.attempt(() => {
    const named = parseNamedType(cursor);
    return cursor.at(",") || cursor.at(")") ? named : cursor.expected("`)`");
  });
  return type instanceof Failure ? undefined : { kind: "typeValue", type, span: type.span };
}

function parsePrimary(cursor: Cursor): ast.Expression {
  const { kind, text, start } = cursor.token;
  switch (kind) {
    case "name":
      return parseNamed(cursor);
    case "integer":
      return parseInteger(cursor);
    case "float":
      cursor.advance();
      return { kind, value: Number(text.replaceAll("_", "")), span: cursor.from(start) };
    case "string":
      return parseString(cursor);
    case "true":
    case "false":
      cursor.advance();
      return { kind: "boolean", value: kind === "true", span: cursor.from(start) };
    case "(": {
      cursor.advance();
      const { items, single } = parseParenthesized(cursor, parseExpression, true);
      return single ?? { kind: "tuple", elements: items, span: cursor.from(start) };
    }
    case "[":
      cursor.advance();
      return { kind: "list", elements: cursor.list("]", parseListElement, true), span: cursor.from(start) };
    case "+/":
    case "-/":
    case "*/":
    case "//": {
      cursor.advance();
      cursor.expect("(", `\`(\` after \`${kind}\``);
      const operand = cursor.within("brackets", parseExpression);
      cursor.accept(",");
      cursor.expect(")");
      return { kind: "reduction", operator: reductions[kind], operand, span: cursor.from(start) };
    }
    case "|":
    case "||":
      return parseLambda(cursor);
    case "if":
      return parseIf(cursor);
    case "match":
      return parseMatch(cursor);
    case "?":
      cursor.advance();
      return { kind: "runtimeSize", name: cursor.at("name") ? cursor.name() : undefined, span: cursor.from(start) };
    case "...":
      cursor.advance();
      return { kind: "placeholder", span: cursor.from(start) };
    default:
      return kind === "{" && cursor.setting !== "head" ? parseBlock(cursor) : cursor.expected("an expression");
  }
}

export function parseInteger(cursor: Cursor): ast.IntegerLiteral {
  const { text, start } = cursor.expect("integer", "an integer");
  return { kind: "integer", value: BigInt(text.replaceAll("_", "")), span: cursor.from(start) };
}

export function parseString(cursor: Cursor): ast.StringLiteral {
  const { text, start } = cursor.expect("string", "a string");
  return { kind: "string", value: text, span: cursor.from(start) };
}

export const floatWords: ReadonlyMap<string, number> = new Map([
  ["inf", Number.POSITIVE_INFINITY],
  ["nan", Number.NaN],
]);

function parseNamed(cursor: Cursor): ast.Expression {
  const first = cursor.token;
  const { text, start } = first;
  if (atTensorKeyword(cursor)) {
    const literal = parseTensorLiteral(cursor);
    if (literal) return literal;
  }
  cursor.advance();
  const value = floatWords.get(text);
  if (value !== undefined) return { kind: "float", value, span: cursor.from(start) };
  if (cursor.setting !== "head" && startsRecord(cursor)) {
    cursor.token = first;
    const type = parseNamedType(cursor);
    cursor.expect("{");
    return { kind: "record", type, fields: cursor.list("}", parseFieldValue), span: cursor.from(start) };
  }
  return { kind: "name", text, span: cursor.from(start) };
}

/** Whether what follows a name is the rest of `Pair {`, `layers.Pair {` or `Pair<3> {`. */
function startsRecord(cursor: Cursor): boolean {
  const { token } = cursor;
  const named = !cursor.accept(".") || cursor.accept("name");
  if (named && cursor.at("<") && cursor.adjacent) cursor.attempt(parseGenericArguments);
  const found = named && cursor.at("{");
  cursor.token = token;
  return found;
}

function parseFieldValue(cursor: Cursor): ast.FieldValue {
  const name = cursor.name("a field");
  const value: ast.Expression = cursor.accept(":") ? parseExpression(cursor) : { kind: "name", ...name };
  return { name, value, span: cursor.from(name.span.start) };
}

/** `tensor` is an ordinary name wherever a literal's head does not follow. */
function parseTensorLiteral(cursor: Cursor): ast.TensorLiteral | undefined {
  const { start } = cursor.token;
  const type = cursor.attempt(() => {
    const head = cursor.within("head", parseKeywordTensor);
    cursor.expect("{");
    return head;
  });
  if (type instanceof Failure) return undefined;
  return { kind: "tensorLiteral", type, elements: cursor.list("}", parseExpression, true), span: cursor.from(start) };
}

function parseLambda(cursor: Cursor): ast.Lambda {
  const { kind, start } = cursor.advance();
  const parameters = kind === "||" ? [] : cursor.list("|", parseLambdaParameter);
  return { kind: "lambda", parameters, body: parseExpression(cursor), span: cursor.from(start) };
}

function parseLambdaParameter(cursor: Cursor): ast.LambdaParameter {
  const { start } = cursor.token;
  const pattern = parsePattern(cursor);
  return { pattern, type: cursor.accept(":") ? parseType(cursor) : undefined, span: cursor.from(start) };
}

export const parseHead = (cursor: Cursor): ast.Expression => cursor.within("head", parseExpression);

export function parseIf(cursor: Cursor): ast.If {
  const outer = cursor.enter();
  const { start } = cursor.advance();
  const condition = parseHead(cursor);
  if (cursor.at("=")) cursor.fail("expected `{`, found `=`", "`==` compares");
  const consequent = parseBlock(cursor);
  const alternative = cursor.accept("else") ? (cursor.at("if") ? parseIf(cursor) : parseBlock(cursor)) : undefined;
  cursor.leave(outer);
  return { kind: "if", condition, consequent, alternative, span: cursor.from(start) };
}

export function parseMatch(cursor: Cursor): ast.Match {
  const { start } = cursor.advance();
  const subject = parseHead(cursor);
  cursor.expect("{");
  const arms: ast.MatchArm[] = [];
  while (!cursor.accept("}")) {
    const armStart = cursor.token.start;
    const patterns = [parseMatchPattern(cursor)];
    while (cursor.accept("|")) patterns.push(parseMatchPattern(cursor));
    cursor.expect("=>");
    const body = cursor.within("brackets", parseArmBody);
    arms.push({ patterns, body, span: cursor.from(armStart) });
    if (!cursor.accept(",") && body.kind !== "block" && !cursor.at("}")) cursor.expected("`,` or `}`");
  }
  return { kind: "match", subject, arms, span: cursor.from(start) };
}
