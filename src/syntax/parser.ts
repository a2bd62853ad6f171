// Parses a file: the grammar of declarations.

import type { Diagnostic } from "../base/diagnostic.ts";
import { limits, showBytes } from "../base/limits.ts";
import type { SourceFile } from "../base/source.ts";
import type * as ast from "./ast.ts";
import { Cursor, Failure } from "./cursor.ts";
import { parseExpression, parseHead, parseString } from "./expressions.ts";
import type { Token } from "./lexer.ts";
import { parseNewName } from "./patterns.ts";
import { recover } from "./recovery.ts";
import { demandSemicolon, parseAttributes, parseBlock, parseStatement } from "./statements.ts";
import { parseNamedType, parseType, splitClosingAngle } from "./types.ts";

export interface Parsed {
  readonly module: ast.Module;
  readonly diagnostics: readonly Diagnostic[];
  /** For each piped call, what was written after its `|>`. */
  readonly stages: ReadonlyMap<ast.Expression, ast.Expression>;
}

/** Gives a tree for any text. */
export const parse = (file: SourceFile): Parsed => parseModule(file, parseItem);

/**
 * For the library, of which a program uses little: a function with no attribute is parsed when it is first looked into.
 * The file must have no syntax errors, and only its items may start a line with a letter, `@` or `/`.
 */
export const parseLazily = (file: SourceFile): readonly ast.Item[] =>
  parseModule(file, (cursor) => (cursor.at("fn") ? deferFunction(cursor) : parseItem(cursor))).module.items;

const nextItem = /\n[a-z@/]|$/g;

function deferFunction(cursor: Cursor): ast.FunctionDeclaration {
  const first = cursor.advance();
  const name = cursor.name();
  nextItem.lastIndex = first.end;
  cursor.token = cursor.lexer.read(nextItem.exec(cursor.file.text)?.index ?? first.end);
  let parsed: ast.FunctionDeclaration | undefined;
  const whole = () => {
    if (!parsed) {
      cursor.token = first;
      parsed = parseFunction(cursor, parsePreamble(cursor));
    }
    return parsed;
  };
  const known: Partial<ast.FunctionDeclaration> = { kind: "fn", name, attributes: [] };
  // The proxy answers for every field that `known` lacks.
  return new Proxy(known as ast.FunctionDeclaration, {
    get: (_, field) => Reflect.get(field in known ? known : whole(), field),
  });
}

function tooLong(file: SourceFile, start: number, limit: string): Parsed {
  const message = `a source file may have ${limit} at most`;
  const notes = ["help: keep data in a file of its own, and `load` it"];
  return {
    module: { file, items: [], comments: [] },
    diagnostics: [{ code: "E1002", severity: "error", message, span: { file, start, end: start }, notes }],
    stages: new Map(),
  };
}

function parseModule(file: SourceFile, readItem: (cursor: Cursor) => ast.Item): Parsed {
  if (file.text.length > limits.sourceBytes) return tooLong(file, 0, showBytes(limits.sourceBytes));
  const cursor = new Cursor(file);
  const items: ast.Item[] = [];
  for (;;) {
    const quotient = parseQuotientStatement(cursor);
    if (quotient) items.push(quotient);
    if (cursor.at("end")) break;
    // After an error, a `}` too many is most likely that error's echo.
    if (cursor.accept(";") || (cursor.diagnostics.length > 0 && cursor.accept("}"))) continue;
    const first = cursor.token;
    const item = cursor.guard(readItem);
    items.push(item instanceof Failure ? recover(cursor, first, item, "file") : item);
  }
  if (cursor.lexer.excessAt !== undefined) return tooLong(file, cursor.lexer.excessAt, `${limits.tokens} tokens`);
  const comments = Array.from(cursor.lexer.comments, ([start, end]) => cursor.span(start, end));
  return {
    module: { file, items, comments: comments.sort((a, b) => a.start - b.start) },
    diagnostics: cursor.diagnostics,
    stages: cursor.stages,
  };
}

/** Between items, `//(` starts a statement if a whole one follows, and is a comment if not. */
function parseQuotientStatement(cursor: Cursor): ast.Statement | undefined {
  if (cursor.token.quotientAt < 0) return undefined;
  const statement = cursor.attempt(() => {
    cursor.wantOperand();
    const parsed = parseStatement(cursor, []);
    cursor.expect(";");
    return parsed;
  });
  return statement instanceof Failure ? undefined : statement;
}

type Preamble = Pick<ast.FunctionDeclaration, "doc" | "attributes">;

/** The doc comment and the attributes, in either order. */
function parsePreamble(cursor: Cursor): Preamble {
  const above = docBefore(cursor, cursor.token);
  const attributes = parseAttributes(cursor);
  return { doc: above ?? (attributes.length > 0 ? docBefore(cursor, cursor.token) : undefined), attributes };
}

function docBefore(cursor: Cursor, token: Token): string | undefined {
  const between = cursor.file.text.slice(token.previousEnd, token.start);
  if (!between.includes("///")) return undefined;
  const lines = between.split("\n").map((line) => line.trim());
  lines.pop();
  const doc = lines.slice(lines.findLastIndex((line) => !line.startsWith("///")) + 1);
  return doc.length > 0 ? doc.map((line) => line.slice(line.startsWith("/// ") ? 4 : 3)).join("\n") : undefined;
}

function parseItem(cursor: Cursor): ast.Item {
  if (cursor.at("import")) return parseImport(cursor);
  const preamble = parsePreamble(cursor);
  cursor.itemStart = cursor.token.start;
  switch (cursor.token.kind) {
    case "fn":
      return parseFunction(cursor, preamble);
    case "const":
      return parseConst(cursor, preamble);
    case "type":
      return parseTypeDeclaration(cursor, preamble);
    case "implement":
      return parseImplementation(cursor, preamble);
    case "import":
      return cursor.fail("an import takes no attribute");
    default:
      return parseStatement(cursor, preamble.attributes);
  }
}

function parseImport(cursor: Cursor): ast.Import {
  const { start } = cursor.advance();
  const path = parseString(cursor);
  const alias = cursor.accept("as") ? parseNewName(cursor) : undefined;
  demandSemicolon(cursor);
  return { kind: "import", path, alias, span: cursor.from(start) };
}

function parseConst(cursor: Cursor, preamble: Preamble): ast.ConstDeclaration {
  const { start } = cursor.advance();
  const name = parseNewName(cursor);
  const type = cursor.accept(":") ? parseType(cursor) : undefined;
  cursor.expect("=");
  const value = parseExpression(cursor);
  demandSemicolon(cursor);
  return { kind: "const", ...preamble, name, type, value, span: cursor.from(start) };
}

function parseTypeDeclaration(cursor: Cursor, preamble: Preamble): ast.TypeDeclaration {
  const { start } = cursor.advance();
  const linear = cursor.atWord("linear") && cursor.peek().kind === "name" && cursor.peek().text !== "is";
  if (linear) cursor.advance();
  const name = parseNewName(cursor, "the type's name");
  const generics = parseGenerics(cursor);
  if (!cursor.atWord("is")) cursor.expected("`is`");
  cursor.advance();
  const definition = parseTypeDefinition(cursor);
  if (definition.kind === "alias") demandSemicolon(cursor);
  return { kind: "type", ...preamble, name, linear, generics, definition, span: cursor.from(start) };
}

function parseTypeDefinition(cursor: Cursor): ast.TypeDefinition {
  if (cursor.accept("{")) return { kind: "record", fields: cursor.list("}", parseField) };
  if (!cursor.atWord("protocol") || cursor.peek().kind !== "{") return { kind: "alias", type: parseType(cursor) };
  cursor.advance();
  return { kind: "protocol", methods: parseMethods(cursor) };
}

function parseField(cursor: Cursor): ast.FieldDeclaration {
  const preamble = parsePreamble(cursor);
  const name = cursor.name("a field");
  cursor.expect(":", "`:` and the field's type");
  return { ...preamble, name, type: parseType(cursor), span: cursor.from(name.span.start) };
}

function parseImplementation(cursor: Cursor, preamble: Preamble): ast.Implementation {
  const { start } = cursor.advance();
  const generics = parseGenerics(cursor);
  const { token } = cursor;
  let target = cursor.within("head", parseType);
  let protocol: ast.NamedType | undefined;
  if (cursor.at("for")) {
    cursor.token = token;
    protocol = parseNamedType(cursor);
    cursor.expect("for");
    target = cursor.within("head", parseType);
  }
  const where = parseWhere(cursor);
  const methods = parseMethods(cursor);
  return { kind: "implement", ...preamble, generics, protocol, target, where, methods, span: cursor.from(start) };
}

function parseMethods(cursor: Cursor): ast.FunctionDeclaration[] {
  cursor.expect("{");
  const methods: ast.FunctionDeclaration[] = [];
  while (!cursor.accept("}")) {
    if (cursor.accept(";")) continue;
    const preamble = parsePreamble(cursor);
    if (!cursor.at("fn")) cursor.expected("`fn` or `}`");
    cursor.itemStart = cursor.token.start;
    methods.push(parseFunction(cursor, preamble, "block"));
  }
  return methods;
}

function parseGenerics(cursor: Cursor): ast.Generic[] {
  if (cursor.accept("<")) return cursor.list(">", parseGeneric);
  return cursor.accept("[") ? cursor.list("]", parseGeneric) : [];
}

function parseGeneric(cursor: Cursor): ast.Generic {
  const { start } = cursor.token;
  const spread = cursor.accept("..");
  const name = parseNewName(cursor, "a generic's name");
  const bounds: ast.Type[] = [];
  while (cursor.accept(bounds.length === 0 ? ":" : "+")) bounds.push(parseType(cursor));
  splitClosingAngle(cursor);
  return { name, spread, bounds, span: cursor.from(start) };
}

function parseFunction(cursor: Cursor, preamble: Preamble, level: "file" | "block" = "file"): ast.FunctionDeclaration {
  const first = cursor.advance();
  const name = parseNewName(cursor, "the function's name");
  const generics = parseGenerics(cursor);
  cursor.expect("(");
  const receiver = parseReceiver(cursor);
  const parameters = cursor.list(")", parseParameter);
  const result = cursor.accept("->") ? cursor.within("head", parseType) : undefined;
  const where = parseWhere(cursor);
  const head = { span: cursor.from(first.start) };
  const signatureOnly = cursor.at(";") || (level === "block" && cursor.at("}"));
  if (!signatureOnly && !cursor.at("{") && !cursor.at("=")) cursor.expected("`{`, `=` or `;`");
  const parsed = signatureOnly ? undefined : cursor.guard(parseBody);
  const body: ast.Expression | undefined =
    parsed instanceof Failure ? { kind: "invalid", span: recover(cursor, first, parsed, level).span } : parsed;
  const span = cursor.from(first.start);
  return { kind: "fn", ...preamble, name, generics, receiver, parameters, result, where, head, body, span };
}

function parseBody(cursor: Cursor): ast.Expression {
  if (!cursor.accept("=")) return parseBlock(cursor);
  const body = parseExpression(cursor);
  const { kind, startsLine } = cursor.token;
  const ended = startsLine || kind === ";" || kind === "}" || kind === "end" || kind === "fn" || kind === "let";
  return ended ? body : cursor.expected("an operator or the end of the line");
}

/** What a body that is never closed seems to hold. It is no ground for an error, but an editor can show its types. */
export function guessBody({ head: { span } }: ast.FunctionDeclaration): ast.Expression | undefined {
  const cursor = new Cursor(span.file);
  cursor.token = cursor.lexer.read(span.end);
  cursor.itemStart = span.start;
  cursor.isLenient = true;
  const body = cursor.guard(parseBody);
  return body instanceof Failure ? undefined : body;
}

function parseReceiver(cursor: Cursor): ast.Receiver | undefined {
  const { token } = cursor;
  const borrowed = cursor.accept("&");
  if (!cursor.atWord("self") || cursor.peek().kind === ":") {
    cursor.token = token;
    return undefined;
  }
  cursor.advance();
  const span = cursor.from(token.start);
  if (!cursor.at(")")) cursor.expect(",", "`,` or `)`");
  return { borrowed, span };
}

function parseParameter(cursor: Cursor): ast.Parameter {
  const { start } = cursor.token;
  if (cursor.at("mut")) cursor.fail("a parameter cannot be `mut`", "start the body with `let mut x = x;`");
  const borrowedByName = cursor.accept("&");
  const name = parseNewName(cursor, "a parameter");
  const optional = cursor.accept("?");
  cursor.expect(":", "`:` and the parameter's type");
  const borrowed = cursor.accept("&") || borrowedByName;
  const type = parseType(cursor);
  const value = !optional && cursor.accept("=") ? parseExpression(cursor) : undefined;
  return { name, type, borrowed, optional, default: value, span: cursor.from(start) };
}

function parseWhere(cursor: Cursor): ast.Constraint[] {
  if (!cursor.accept("where")) return [];
  const constraints = [parseConstraint(cursor)];
  while (cursor.accept(",") && !cursor.at("{") && !cursor.at("=") && !cursor.at(";")) {
    constraints.push(parseConstraint(cursor));
  }
  return constraints;
}

function parseConstraint(cursor: Cursor): ast.Constraint {
  const { start } = cursor.token;
  if (!cursor.at("name") || cursor.peek().kind !== ":") {
    return { kind: "condition", condition: parseHead(cursor), span: cursor.from(start) };
  }
  const name = cursor.name();
  cursor.advance();
  return { kind: "bound", name, bound: cursor.within("head", parseType), span: cursor.from(start) };
}
