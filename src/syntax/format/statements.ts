// Lays out statements, blocks, `if` and `match`.
import type { Attribute, Block, Expression, If, Match, MatchArm, Statement } from "../ast.ts";
import { printArguments, printExpression, printValue } from "./expressions.ts";
import { group, indent, type Layout, line, newline } from "./layout.ts";
import type { ProgramReader } from "./program-reader.ts";
import { printAnnotation, printPattern } from "./types.ts";

/** Each stays on the line of what follows, or above it, as it was written. */
export const printAttributes = (reader: ProgramReader, attributes: readonly Attribute[]): Layout =>
  attributes.map(({ name, arguments: given, span }) => [
    reader.through(name.span),
    reader.next.start < span.end ? printArguments(reader, given) : "",
    reader.gap(reader.startsLine ? newline : " "),
  ]);

/** Drops semicolons that end nothing, unless a comment's meaning depends on them. */
export function dropSemicolons(reader: ProgramReader): Layout {
  const kept = [];
  while (reader.at(";")) {
    if (reader.commentsArePlain) reader.pass();
    else kept.push(reader.take());
  }
  return kept;
}

export const printSemicolon = (reader: ProgramReader): Layout =>
  reader.at(";") ? [reader.separator(), dropSemicolons(reader)] : "";

/**
 * Braces around members that get a line each, and break with the caller's group. If the author had them on the line of
 * the `{`, as many as `inline` may stay there.
 */
function printMembers<T>(reader: ProgramReader, members: readonly T[], print: (member: T) => Layout, inline: number) {
  const open = reader.take();
  const edge = reader.startsLine || members.length > inline ? newline : line;
  const semicolons = dropSemicolons(reader);
  reader.dropBlankLine();
  const body = members.map((member, position) => [
    position > 0 && edge === newline ? reader.lineGap() : reader.gap(edge),
    print(member),
  ]);
  const isEmpty = members.length === 0 && !reader.hasComments;
  return [open, indent(semicolons, body, reader.comments()), isEmpty ? "" : edge, reader.take()];
}

/** The braces of a block, a protocol or an implementation. */
export const printBraces = <T>(reader: ProgramReader, members: readonly T[], print: (member: T) => Layout): Layout =>
  printMembers(reader, members, (member) => [print(member), printSemicolon(reader)], 1);

export const printBlock = (reader: ProgramReader, { statements, result }: Block): Layout =>
  printBraces(reader, result ? [...statements, result] : statements, (statement) => printStatement(reader, statement));

/** What stands between a keyword and its `{`. After a condition that breaks, the `{` starts a line. */
function printHead(reader: ProgramReader, head: Expression): Layout {
  const contents = printExpression(reader, head);
  return [" ", head.kind === "binary" ? group(contents, reader.gap(line)) : [contents, reader.gap(" ")]];
}

/** All its blocks break together, with the caller's group. */
export function printIf(reader: ProgramReader, { condition, consequent, alternative }: If): Layout {
  const first = [reader.take(), printHead(reader, condition), printBlock(reader, consequent)];
  if (!alternative) return first;
  const keyword = [reader.gap(" "), reader.take(), reader.gap(" ")];
  return [first, keyword, alternative.kind === "if" ? printIf(reader, alternative) : printBlock(reader, alternative)];
}

export function printMatch(reader: ProgramReader, { subject, arms }: Match): Layout {
  const printArm = (arm: MatchArm): Layout => {
    const patterns = arm.patterns.map(({ span }) => [reader.through(span), " ", reader.take()]);
    const head = patterns.map((pattern, position) => [position > 0 ? " " : "", pattern]);
    const { body } = arm;
    // An assignment or a jump stands in a block that has no braces.
    const isBare = body.kind === "block" && reader.text[body.span.start] !== "{";
    const value = isBare ? [" ", printStatement(reader, body.statements[0])] : printValue(reader, body);
    const canEndInComma = reader.commentsArePlain;
    const written = reader.at(",") ? reader.separator() : "";
    if (!canEndInComma || (body.kind === "block" && !isBare && !written)) return [head, value, written];
    return [head, value, arm === arms.at(-1) ? { kind: "ifBroken", text: "," } : ","];
  };
  return group(reader.take(), printHead(reader, subject), printMembers(reader, arms, printArm, arms.length));
}

/** ` = value`, if there is one. */
export const printAssigned = (reader: ProgramReader, value: Expression | undefined): Layout =>
  value ? [" ", reader.take(), printValue(reader, value)] : "";

export const printStatement = (reader: ProgramReader, statement: Statement): Layout => [
  printAttributes(reader, statement.attributes),
  printBareStatement(reader, statement),
];

function printBareStatement(reader: ProgramReader, statement: Statement): Layout {
  switch (statement.kind) {
    case "let":
      return [
        reader.take(),
        " ",
        printPattern(reader, statement.pattern),
        printAnnotation(reader, statement.type),
        printAssigned(reader, statement.value),
      ];
    case "assign":
      return [printExpression(reader, statement.target), printAssigned(reader, statement.value)];
    case "for": {
      const head = [reader.take(), " ", printPattern(reader, statement.pattern), " ", reader.take()];
      return group(head, printHead(reader, statement.source), printBlock(reader, statement.body));
    }
    case "while":
      return group(reader.take(), printHead(reader, statement.condition), printBlock(reader, statement.body));
    case "return":
      return [reader.take(), statement.value ? [" ", printExpression(reader, statement.value)] : ""];
    case "expression":
      return printExpression(reader, statement.expression);
    case "break":
    case "continue":
    case "broken":
      return reader.through(statement.span);
  }
}
