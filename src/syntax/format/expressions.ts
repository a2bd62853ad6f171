// Lays out expressions.
import type { Argument, Expression, FieldValue, LambdaParameter } from "../ast.ts";
import { operationOf, printOperations, printSuffixes } from "./chains.ts";
import { below, choice, flat, group, indent, isMultiline, type Layout, line, newline } from "./layout.ts";
import { type ListStyle, list } from "./lists.ts";
import { printElements } from "./matrices.ts";
import type { ProgramReader } from "./program-reader.ts";
import { printBlock, printIf, printMatch } from "./statements.ts";
import { compact, printAnnotation, printLabel, printPattern, printType } from "./types.ts";

/** With `startsLine`, the operators of a chain that breaks need no indentation. */
export function printExpression(reader: ProgramReader, node: Expression, startsLine = false): Layout {
  const print = (part: Expression | undefined) => (part ? printExpression(reader, part) : "");
  const operation = operationOf(reader, node);
  if (reader.isBefore(node.span)) return printParenthesized(reader, node);
  if (operation) return printOperations(reader, operation, startsLine);
  switch (node.kind) {
    case "list":
      return printElements(reader, node.elements, false);
    case "tensorLiteral":
      return [printType(reader, node.type), " ", printElements(reader, node.elements, true)];
    case "tuple":
      return list(reader, node.elements, print, { needsComma: node.elements.length === 1 });
    case "record": {
      const printField = ({ value }: FieldValue) => [
        reader.take(),
        reader.at(":") ? [reader.take(), printAfter(reader, value)] : "",
      ];
      return [printType(reader, node.type), " ", list(reader, node.fields, printField, recordStyle)];
    }
    case "unary":
    case "borrow":
    case "spread":
      return [reader.take(), node.operand ? reader.touch() : "", print(node.operand)];
    case "reduction":
      return [reader.take(), printParenthesized(reader, node.operand)];
    case "range":
      return [
        node.start ? [print(node.start), reader.touch()] : "",
        reader.take(),
        node.end ? [reader.touch(), print(node.end)] : "",
      ];
    case "cast":
      return [print(node.operand), " ", reader.take(), " ", printType(reader, node.type)];
    case "call":
    case "methodCall":
    case "field":
    case "tupleField":
    case "subscript":
      return printSuffixes(reader, node);
    case "lambda": {
      const printParameter = ({ pattern, type }: LambdaParameter) => [
        printPattern(reader, pattern),
        printAnnotation(reader, type),
      ];
      const parameters = reader.at("||") ? reader.take() : list(reader, node.parameters, printParameter, compact);
      return [parameters, printAfter(reader, node.body)];
    }
    case "if":
      return group(printIf(reader, node));
    case "match":
      return printMatch(reader, node);
    case "block":
      return group(printBlock(reader, node));
    case "typeValue":
      return printType(reader, node.type);
    default:
      return reader.through(node.span);
  }
}

export const recordStyle: ListStyle = { padded: true, keepsRows: true };

function printParenthesized(reader: ProgramReader, node: Expression): Layout {
  const opens = operationOf(reader, node) !== undefined;
  return reader.parenthesized(() => printExpression(reader, node, opens), opens);
}

/** After a space, or below the comments that precede it. */
const printAfter = (reader: ProgramReader, node: Expression): Layout =>
  reader.hasComments
    ? indent(reader.firstGap(""), printExpression(reader, node))
    : [" ", printExpression(reader, node)];

/** Whether it ends in brackets that can open out while its start stays where it is. */
const isBracketed = (node: Expression): boolean =>
  node.kind === "lambda"
    ? isBracketed(node.body) || node.body.kind === "if"
    : ["list", "tensorLiteral", "tuple", "record", "match", "block"].includes(node.kind);

export function printArguments(reader: ProgramReader, given: readonly Argument[]): Layout {
  const last = given.at(-1)?.value;
  const isEager = given.length === 1 || (last?.kind === "lambda" && last.body.kind === "block");
  const hugs = last && isBracketed(last) && isEager ? "gladly" : "if multiline";
  const print = ({ name, value }: Argument) => [printLabel(reader, name), printExpression(reader, value)];
  return list(reader, given, print, { hugs: last && (isBracketed(last) || given.length === 1) ? hugs : undefined });
}

/**
 * What follows `=` or `=>`. It stays on the line if it fits, or else moves to the next if it fits there whole.
 * A function's body also moves if its author moved it, or if it is a chain of operators.
 */
export function printValue(reader: ProgramReader, node: Expression, isBody = false): Layout {
  if (reader.hasComments || (isBody && reader.startsLine)) {
    return indent(reader.firstGap(newline), printExpression(reader, node, true));
  }
  if (isBody && operationOf(reader, node)) return group(indent(line, printExpression(reader, node, true)));
  const value = printExpression(reader, node);
  const opensOut = isMultiline(value) || (isBracketed(node) && node.kind !== "record");
  const whole = opensOut ? [] : [[" ", flat(value)], below(flat(value))];
  return choice(...whole, [" ", value], below(value));
}
