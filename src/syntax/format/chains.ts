// Lays out chains: of operators, of pipes, and of calls, fields and subscripts. A chain breaks before its links.
import type { Expression } from "../ast.ts";
import { infixPowers } from "../expressions.ts";
import { printArguments, printExpression } from "./expressions.ts";
import { group, groupBeyond, indent, isMultiline, type Layout, line, newline, softLine, widthOf } from "./layout.ts";
import { list, shortWidth } from "./lists.ts";
import type { ProgramReader } from "./program-reader.ts";
import { compact, printGenericArguments } from "./types.ts";

interface Link {
  /** Whether the author started a line with it. */
  readonly startsRow: boolean;
  /** Stands before it, if it starts a row. */
  readonly gap: Layout;
  readonly contents: Layout;
}

/** A row that is too long breaks before each of its links. */
function arrange(head: Layout, links: readonly Link[], joint: Layout, isAligned: boolean): Layout {
  const rows: Link[][] = [[]];
  for (const link of links) {
    if (link.startsRow) rows.push([link]);
    else rows[rows.length - 1].push(link);
  }
  const shift = (layout: Layout) => (isAligned ? layout : indent(layout));
  const joined = (row: readonly Link[]) => row.map(({ contents }) => [joint, contents]);
  const [first, ...others] = rows;
  const rest = others.map(([{ gap, contents }, ...row]) => [gap, group(contents, joined(row))]);
  return groupBeyond(shortWidth.ordinary, group(head, shift(joined(first))), shift(rest));
}

/** Where a block or a matrix opens out in the middle of a chain, the links go on from its closing bracket. */
const goesOn = (head: Layout, links: readonly Link[]) =>
  !links.some(({ startsRow }) => startsRow) && isMultiline([head, links.map(({ contents }) => contents)]);

interface Operation {
  readonly power: number;
  readonly left: Expression;
  readonly right: Expression;
}

export function operationOf(reader: ProgramReader, node: Expression): Operation | undefined {
  if (node.kind === "binary") return { power: infixPowers[node.operator], left: node.left, right: node.right };
  const right = reader.stages.get(node);
  return right && "piped" in node ? { power: infixPowers["|>"], left: node.arguments[0].value, right } : undefined;
}

/** With `isAligned`, the chain starts a line, and its operators stand under its first operand. */
export function printOperations(reader: ProgramReader, last: Operation, isAligned: boolean): Layout {
  const operands = [last.right];
  let first = last.left;
  for (;;) {
    const inner = reader.isBefore(first.span) ? undefined : operationOf(reader, first);
    if (inner?.power !== last.power) break;
    operands.push(inner.right);
    first = inner.left;
  }
  const isClosed = reader.isBefore(first.span) || !operationOf(reader, first);
  const head = printExpression(reader, first);
  // The stages of a pipeline are steps, which stay on their lines even if they would fit on one.
  const rowBreak = last.power === infixPowers["|>"] ? newline : line;
  const links = operands.reverse().map((operand): Link => {
    const brokeBefore = reader.startsLine;
    const operator = reader.pass();
    const startsRow = brokeBefore || reader.startsLine;
    return { startsRow, gap: reader.gap(rowBreak), contents: [operator, " ", printExpression(reader, operand)] };
  });
  const tail = links.map(({ contents }) => [" ", contents]);
  // A short tail, as in `(…) / count`, leaves the breaking to the first operand.
  const isShort = isClosed && widthOf(tail) <= shortWidth.ordinary && links.every(({ gap }) => gap === line);
  if (isShort || goesOn(head, links)) return [head, tail];
  return arrange(head, links, line, isAligned);
}

type Suffixed = Extract<Expression, { kind: "call" | "methodCall" | "field" | "tupleField" | "subscript" }>;

const targetOf = (node: Suffixed) =>
  node.kind === "call" ? node.callee : node.kind === "methodCall" ? node.receiver : node.target;

const isSuffixed = (node: Expression): node is Suffixed =>
  "piped" in node ? !node.piped : node.kind === "field" || node.kind === "tupleField" || node.kind === "subscript";

function printSuffix(reader: ProgramReader, node: Suffixed): Layout {
  if (node.kind === "subscript") return list(reader, node.indices, (index) => printExpression(reader, index), compact);
  const member = node.kind === "call" ? "" : [reader.touch(), reader.take(), reader.take()];
  if (!("piped" in node)) return member;
  const generics = reader.at("<") ? printGenericArguments(reader, node.generics) : "";
  return [member, generics, printArguments(reader, node.arguments)];
}

/** A name this short would leave a line almost empty, so the first method stays with it. */
const shortReceiver = 4;

export function printSuffixes(reader: ProgramReader, last: Suffixed): Layout {
  const suffixes = [last];
  let first = targetOf(last);
  for (; isSuffixed(first) && !reader.isBefore(first.span); first = targetOf(first)) suffixes.push(first);
  const head = [printExpression(reader, first)];
  const links: (Link & { readonly contents: Layout[] })[] = [];
  for (const suffix of suffixes.reverse()) {
    const { startsLine } = reader;
    const staysWithHead = links.length === 0 && !startsLine && widthOf(head) <= shortReceiver;
    if (suffix.kind === "methodCall" && !staysWithHead) {
      links.push({ startsRow: startsLine, gap: reader.gap(newline), contents: [] });
    }
    (links.at(-1)?.contents ?? head).push(printSuffix(reader, suffix));
  }
  const calls = suffixes.filter((suffix) => "piped" in suffix).length;
  const isOneCall = calls < 2 && !links[0]?.startsRow;
  if (links.length === 0 || isOneCall || goesOn(head, links)) return [head, links.map(({ contents }) => contents)];
  return arrange(head, links, softLine, false);
}
