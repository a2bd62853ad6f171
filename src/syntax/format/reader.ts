// Hands out a file's tokens in order, as they are written, and the comments between them.
//
// The tree says how to lay tokens out, but the text comes from here, so no spelling or comment can be lost. A comment
// belongs to the gap between two tokens: whoever asks for the gap places it, and else it is placed before the next token.
import type { Span } from "../../base/source.ts";
import { blankLine, indent, type Layout, newline } from "./layout.ts";

export type Extent = Pick<Span, "start" | "end">;

/** Finds the first token at or after `from`. At the end of the file it is empty. */
export type Scanner = (from: number, previous: string) => Extent;

export interface Comment {
  readonly text: string;
  /** The line breaks between it and what precedes it. */
  readonly breaks: number;
  readonly column: number;
}

const breaksTo = (breaks: number): Layout => (breaks > 1 ? blankLine : newline);

export class Reader {
  /** Every comment that has been read. */
  readonly seen: string[] = [];
  /** The comments of the gap that are not yet placed. */
  waiting: Comment[] = [];
  /** The line breaks before the next token, after any comments. */
  breaks = 0;
  previous = "";
  previousEnd = 0;
  next: Extent = { start: 0, end: 0 };

  constructor(
    readonly text: string,
    private readonly scan: Scanner,
  ) {
    this.moveTo(0);
  }

  get upcoming(): string {
    return this.text.slice(this.next.start, this.next.end);
  }

  get hasComments(): boolean {
    return this.waiting.length > 0;
  }

  /** Whether the author broke the line in this gap. */
  get startsLine(): boolean {
    return this.breaks > 0 || this.hasComments;
  }

  /** Whether a `,` or `;` can go before the gap's comments. After one, `//(` is a reduction and `///` documents. */
  get commentsArePlain(): boolean {
    return this.waiting.every(({ text }) => !/^\/\/[(/]/.test(text));
  }

  at(token: string): boolean {
    return this.upcoming === token;
  }

  /** The next token, or its first `length` characters, after the comments that nobody has placed. */
  take(length?: number): Layout {
    return this.hasComments ? [indent(this.gap("")), this.pass(length)] : this.pass(length);
  }

  /** The next token alone. The comments on both its sides join, and wait to be placed. */
  pass(length = this.next.end - this.next.start): string {
    this.previous = this.upcoming.slice(0, length);
    this.moveTo(this.next.start + length);
    return this.previous;
  }

  /** A `,` or `;`, which goes before the comments that precede it if it can. */
  separator(): Layout {
    return this.commentsArePlain ? this.pass() : this.take();
  }

  /** The tokens up to `end`, with nothing between them. */
  through({ end }: Extent): Layout {
    const tokens = [];
    while (this.next.start < end) tokens.push(this.take());
    return tokens;
  }

  /** The next `count` tokens, with spaces between them. */
  words(count: number): Layout {
    return Array.from({ length: count }, (_, position) => [position > 0 ? " " : "", this.take()]);
  }

  /** Places the first `count` comments of the gap. A line break must follow. */
  comments(count = this.waiting.length): Layout {
    return this.waiting
      .splice(0, count)
      .map(({ text, breaks }, position) => [
        breaks > 0 || position > 0 ? breaksTo(breaks) : "",
        { kind: "comment", text },
      ]);
  }

  /** `plain`, unless there are comments to place. */
  gap(plain: Layout): Layout {
    return this.hasComments ? [this.comments(), breaksTo(this.breaks)] : plain;
  }

  /** The gap after an opening bracket, where an empty line means nothing. */
  firstGap(plain: Layout): Layout {
    this.dropBlankLine();
    return this.gap(plain);
  }

  /** A gap that ends the line, and keeps an empty line. */
  lineGap(): Layout {
    return this.gap(breaksTo(this.breaks));
  }

  dropBlankLine(): void {
    if (this.waiting[0]?.breaks > 1) this.waiting[0] = { ...this.waiting[0], breaks: 1 };
  }

  private moveTo(offset: number): void {
    this.previousEnd = offset;
    this.next = this.scan(offset, this.previous);
    let [breaks, lineStart] = [0, 0];
    const gap = this.text.slice(offset, this.next.start);
    for (const { 0: piece, index } of gap === "" || gap === " " ? [] : gap.matchAll(/\r\n?|\n|[#/][^\r\n]*/g)) {
      if (/^[\r\n]/.test(piece)) [breaks, lineStart] = [breaks + 1, index + piece.length];
      else {
        this.seen.push(piece.trimEnd());
        this.waiting.push({ text: piece.trimEnd(), breaks, column: index - lineStart });
        breaks = 0;
      }
    }
    this.breaks = breaks;
  }
}
