// The grammar of patterns.
import type { FieldPattern, MatchPattern, Name, Pattern } from "./ast.ts";
import type { Cursor } from "./cursor.ts";
import { floatWords, parseInteger } from "./expressions.ts";
import { parseNamedType, parseParenthesized } from "./types.ts";

/** The name of something new, which must not be a number's. */
export function parseNewName(cursor: Cursor, wanted = "a name"): Name {
  const { kind, text } = cursor.token;
  if (kind === "name" && floatWords.has(text)) cursor.fail(`\`${text}\` is a number, and cannot be a name`);
  return cursor.name(wanted);
}

export function parsePattern(cursor: Cursor, insideMutable = false): Pattern {
  const outer = cursor.enter();
  const pattern = parseBarePattern(cursor, cursor.accept("mut") || insideMutable);
  cursor.leave(outer);
  return pattern;
}

function parseBarePattern(cursor: Cursor, mutable: boolean): Pattern {
  const { start } = cursor.token;
  const part = () => parsePattern(cursor, mutable);
  if (cursor.accept("(")) {
    const { items, single } = parseParenthesized(cursor, part);
    return single ?? { kind: "tuple", elements: items, span: cursor.from(start) };
  }
  if (cursor.accept("[")) return { kind: "list", elements: cursor.list("]", part), span: cursor.from(start) };
  const next = cursor.peek().kind;
  if (!cursor.at("name") || (next !== "{" && next !== ".")) return parseBinding(cursor, mutable);
  const type = parseNamedType(cursor);
  cursor.expect("{");
  const fields = cursor.list("}", () => parseFieldPattern(cursor, mutable));
  return { kind: "record", type, fields, span: cursor.from(start) };
}

function parseBinding(cursor: Cursor, mutable: boolean): Extract<Pattern, { kind: "binding" | "wildcard" }> {
  const name = parseNewName(cursor);
  return name.text === "_"
    ? { kind: "wildcard", span: name.span }
    : { kind: "binding", name, mutable, span: name.span };
}

function parseFieldPattern(cursor: Cursor, insideMutable: boolean): FieldPattern {
  const { start } = cursor.token;
  const mutable = cursor.accept("mut") || insideMutable;
  const name = cursor.name("a field");
  const pattern: Pattern = cursor.accept(":")
    ? parsePattern(cursor, mutable)
    : { kind: "binding", name, mutable, span: name.span };
  return { name, pattern, span: cursor.from(start) };
}

export function parseMatchPattern(cursor: Cursor): MatchPattern {
  const { kind, start } = cursor.token;
  if (kind === "name") return parseBinding(cursor, false);
  if (kind === "integer") return parseInteger(cursor);
  if (cursor.accept("-")) return { kind: "integer", value: -parseInteger(cursor).value, span: cursor.from(start) };
  if (!cursor.accept("true") && !cursor.accept("false")) cursor.expected("an integer, a boolean or `_`");
  return { kind: "boolean", value: kind === "true", span: cursor.from(start) };
}
