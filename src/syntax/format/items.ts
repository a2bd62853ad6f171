// Lays out a file and its declarations.
import type * as ast from "../ast.ts";
import { printExpression, printValue, recordStyle } from "./expressions.ts";
import { blankLine, group, indent, type Layout, line, newline } from "./layout.ts";
import { list, looseList } from "./lists.ts";
import type { ProgramReader } from "./program-reader.ts";
import {
  dropSemicolons,
  printAssigned,
  printAttributes,
  printBlock,
  printBraces,
  printSemicolon,
  printStatement,
} from "./statements.ts";
import { compact, printAnnotation, printResult, printType } from "./types.ts";

const hasBody = (item: ast.Item | undefined) => item?.kind === "fn" || item?.kind === "implement";

export function printModule(reader: ProgramReader, { items }: ast.Module): Layout {
  const semicolons = dropSemicolons(reader);
  const body = items.map((item, position) => {
    const isCrowded = !reader.startsLine && (hasBody(item) || hasBody(items[position - 1]));
    return [
      isCrowded ? blankLine : reader.lineGap(),
      printItem(reader, item),
      printSemicolon(reader),
      printAfterthoughts(reader, item),
    ];
  });
  return [semicolons, body, reader.comments()];
}

/** A body that has no closing brace goes on through the comments that are indented under it. */
function printAfterthoughts(reader: ProgramReader, item: ast.Item): Layout {
  if (item.kind !== "fn" || !item.body || item.body.kind === "block") return "";
  const margin = item.span.start - reader.text.lastIndexOf("\n", item.span.start) - 1;
  const outside = reader.waiting.findIndex(
    ({ text, breaks, column }) => breaks > 1 || (breaks === 1 && (column <= margin || text.startsWith("///"))),
  );
  return indent(reader.comments(outside < 0 ? undefined : outside));
}

function printItem(reader: ProgramReader, item: ast.Item): Layout {
  switch (item.kind) {
    case "import":
      return reader.words(item.alias ? 4 : 2);
    case "const":
      return [
        printAttributes(reader, item.attributes),
        reader.words(2),
        printAnnotation(reader, item.type),
        printAssigned(reader, item.value),
      ];
    case "type":
      return [
        printAttributes(reader, item.attributes),
        reader.words(item.linear ? 3 : 2),
        printGenerics(reader, item.generics),
        " ",
        reader.take(),
        " ",
        printDefinition(reader, item.definition),
      ];
    case "implement":
      return printImplementation(reader, item);
    case "fn":
      return printFunction(reader, item);
    default:
      return printStatement(reader, item);
  }
}

const printMethods = (reader: ProgramReader, methods: readonly ast.FunctionDeclaration[]): Layout =>
  printBraces(reader, methods, (method) => printFunction(reader, method));

function printDefinition(reader: ProgramReader, definition: ast.TypeDefinition): Layout {
  switch (definition.kind) {
    case "alias":
      return printType(reader, definition.type);
    case "protocol":
      return group(reader.take(), " ", printMethods(reader, definition.methods));
    case "record": {
      const printField = ({ attributes, type }: ast.FieldDeclaration) => [
        printAttributes(reader, attributes),
        reader.take(),
        printAnnotation(reader, type),
      ];
      return list(reader, definition.fields, printField, recordStyle);
    }
  }
}

function printGenerics(reader: ProgramReader, generics: readonly ast.Generic[]): Layout {
  const print = ({ name, bounds }: ast.Generic) => [
    reader.through(name.span),
    bounds.map((bound, position) => [position > 0 ? " " : "", printAnnotation(reader, bound)]),
  ];
  return reader.at("<") || reader.at("[") ? list(reader, generics, print, compact) : "";
}

/**
 * The `where` clause, and the gap before the body. When the caller's group breaks, or the author broke there, the clause
 * takes a line of its own and the body starts the next.
 */
function printWhere(reader: ProgramReader, constraints: readonly ast.Constraint[], hasBody: boolean): Layout {
  if (constraints.length === 0) return hasBody ? reader.gap(" ") : "";
  const keyword = [reader.gap(reader.startsLine ? newline : line), reader.take()];
  const parts = constraints.map((constraint) => {
    const part = [
      reader.gap(line),
      constraint.kind === "bound"
        ? [reader.take(), printAnnotation(reader, constraint.bound)]
        : printExpression(reader, constraint.condition),
    ];
    if (constraint !== constraints.at(-1)) return [part, reader.separator()];
    if (reader.at(",")) reader.pass();
    return part;
  });
  return [indent(keyword, group(indent(parts))), hasBody ? reader.gap(line) : ""];
}

function printImplementation(reader: ProgramReader, item: ast.Implementation): Layout {
  const attributes = printAttributes(reader, item.attributes);
  const head = group(
    reader.take(),
    printGenerics(reader, item.generics),
    " ",
    item.protocol ? [printType(reader, item.protocol), " ", reader.take(), " "] : "",
    printType(reader, item.target),
    printWhere(reader, item.where, true),
  );
  return [attributes, group(head, printMethods(reader, item.methods))];
}

function printParameter(reader: ProgramReader, parameter: ast.Parameter | ast.Receiver): Layout {
  if (!("name" in parameter)) return reader.through(parameter.span);
  return [
    reader.through(parameter.name.span),
    parameter.optional ? reader.take() : "",
    reader.take(),
    " ",
    reader.at("&") ? reader.take() : "",
    printType(reader, parameter.type),
    parameter.default ? [" ", reader.take(), " ", printExpression(reader, parameter.default)] : "",
  ];
}

function printFunction(reader: ProgramReader, item: ast.FunctionDeclaration): Layout {
  const { receiver, body } = item;
  const attributes = printAttributes(reader, item.attributes);
  const name = [reader.words(2), printGenerics(reader, item.generics)];
  const parameters = receiver ? [receiver, ...item.parameters] : item.parameters;
  // One group, so that the parameters break before the result does.
  const signature = group(
    looseList(reader, parameters, (parameter) => printParameter(reader, parameter)),
    printResult(reader, item.result),
  );
  const head = group(name, signature, printWhere(reader, item.where, body !== undefined));
  if (!body) return [attributes, head];
  if (body.kind === "block" && reader.at("{")) return [attributes, group(head, printBlock(reader, body))];
  return [attributes, head, reader.take(), printValue(reader, body, true)];
}
