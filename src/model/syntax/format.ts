// The formatter of model files.
import type { SourceFile } from "../../base/source.ts";
import { blankLine, indent, type Layout, newline } from "../../syntax/format/layout.ts";
import { list } from "../../syntax/format/lists.ts";
import { Reader } from "../../syntax/format/reader.ts";
import { type Formatted, settle } from "../../syntax/format/settle.ts";
import { Log } from "../log.ts";
import { parse } from "./parser.ts";
import { tokenize } from "./tokens.ts";
import type { Argument, Block, Line, Program, Value } from "./tree.ts";

function printValue(reader: Reader, value: Value): Layout {
  if (value.kind === "list") {
    const style = {
      fills: value.items.every(({ kind }) => kind !== "list" && kind !== "call"),
      stacks: value.items.every(({ kind }) => kind === "list"),
    };
    return list(reader, value.items, (item) => printValue(reader, item), style);
  }
  if (value.kind !== "call") return reader.take();
  const printArgument = ({ key, value }: Argument) => [
    key ? [reader.take(), reader.take()] : "",
    printValue(reader, value),
  ];
  return [reader.take(), list(reader, value.arguments, printArgument, {})];
}

function printLine(reader: Reader, line: Line): Layout {
  if (line.kind === "layer") return [reader.take(), line.values.map((value) => [" ", printValue(reader, value)])];
  const isOnlyCall = line.value.span.start === line.span.start;
  return [isOnlyCall ? "" : [reader.words(2), " "], printValue(reader, line.value)];
}

function printBlock(reader: Reader, { name, lines }: Block, margin: number): Layout {
  const header = [reader.words(name ? 2 : 1), reader.take()];
  reader.dropBlankLine();
  const body = lines.map((line, position) => [
    position === 0 && !reader.hasComments ? newline : reader.lineGap(),
    printLine(reader, line),
  ]);
  // Comments after the last line belong to the block for as long as they are indented.
  const outside = reader.waiting.findIndex(({ breaks, column }) => breaks > 0 && column <= margin);
  return [header, indent(body, reader.comments(outside < 0 ? undefined : outside))];
}

/** An empty line stands around each block. */
function printProgram(reader: Reader, { imports, blocks }: Program, margin: number): Layout {
  const parts = [...imports, ...blocks].sort((a, b) => a.span.start - b.span.start);
  const body = parts.map((part, position) => {
    const trailing = reader.comments(position > 0 && reader.waiting[0]?.breaks === 0 ? 1 : 0);
    const isSetApart = position > 0 && ("lines" in part || "lines" in parts[position - 1]);
    const gap = [trailing, isSetApart ? blankLine : "", reader.lineGap()];
    return [gap, "lines" in part ? printBlock(reader, part, margin) : reader.words(2)];
  });
  return [body, reader.comments()];
}

/** Changes only white space and trailing commas. A file with syntax errors is left as it is. */
export const formatModelFile = (file: SourceFile): Formatted =>
  settle(file, (version) => {
    const log = new Log();
    const program = parse(version, log);
    const layOut = () => {
      const tokens = tokenize(version);
      let position = 0;
      const reader = new Reader(version.text, () => tokens[position++].span);
      return { layout: printProgram(reader, program, tokens[0].indent?.length ?? 0), comments: reader.seen };
    };
    return { tree: [program.imports, program.blocks], diagnostics: log.found, layOut };
  });
