// The reader of a program's tokens, with what the tree does not say about them.
import type { Span } from "../../base/source.ts";
import type { Expression } from "../ast.ts";
import { Lexer } from "../lexer.ts";
import type { Parsed } from "../parser.ts";
import { groupBeyond, indent, type Layout, newline, softLine } from "./layout.ts";
import { shortWidth } from "./lists.ts";
import { Reader, type Scanner } from "./reader.ts";

function scannerOf({ module }: Parsed): Scanner {
  const lexer = new Lexer(module.file.text);
  const comments = new Set(module.comments.map(({ start }) => start));
  return (from, previous) => {
    const token = lexer.read(from, previous === ".");
    return token.quotientAt < 0 || comments.has(token.quotientAt) ? token : lexer.readQuotient(token);
  };
}

export class ProgramReader extends Reader {
  readonly stages: Parsed["stages"];
  /** The spaces that bring the numbers of a matrix into columns. */
  readonly padding = new Map<Expression, number>();

  constructor(parsed: Parsed) {
    super(parsed.module.file.text, scannerOf(parsed));
    this.stages = parsed.stages;
  }

  /** Nothing, unless the tokens on either side would then be read as others, as in `& &x` and `1 .0`. */
  touch(): Layout {
    if (this.next.start === this.previousEnd && !this.at(".")) return "";
    const after = new Lexer(this.text).read(this.next.end, true);
    const joined = this.previous + this.upcoming + this.text.slice(after.start, after.end);
    const isField = this.text[this.previousEnd - this.previous.length - 1] === "." && !this.at("..");
    return new Lexer(joined).read(0, isField).end === this.previous.length ? "" : " ";
  }

  /** Whether parentheses, which leave no node, stand around the node that comes next. */
  isBefore({ start }: Span): boolean {
    return this.next.start < start;
  }

  /** The reader stands at a `(`. With `opens`, what it holds moves to lines of its own if it is too long. */
  parenthesized(print: () => Layout, opens = false): Layout {
    const open = this.take();
    const isCommented = this.hasComments;
    const gap = this.firstGap(softLine);
    const contents = print();
    // A reduction may end in a comma.
    if (this.at(",")) this.pass();
    const edge = isCommented || this.hasComments ? newline : opens ? softLine : undefined;
    if (!edge) return [open, contents, this.take()];
    return groupBeyond(2 * shortWidth.ordinary, open, indent(gap, contents, this.comments()), edge, this.take());
  }
}
