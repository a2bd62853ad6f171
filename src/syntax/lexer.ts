// Reads one token at a time. The parser asks for each, because `//(` and `>=` mean different things in different places.
import { limits } from "../base/limits.ts";

export const keywords = [
  ...["fn", "let", "mut", "const", "type", "implement", "import", "if", "else", "match"],
  ...["for", "in", "while", "break", "continue", "return", "where", "as", "true", "false"],
] as const;

/** Longest first, because the longest token wins. */
const punctuation = [
  ...["...", "..=", "..", ".+", ".-", ".*", "./", ".%", "+/", "-/", "*/", "+=", "-=", "*=", "/=", "**"],
  ...["==", "!=", "<=", ">=", "&&", "||", "|>", "->", "=>"],
  ...[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ",",
    ";",
    ":",
    ".",
    "=",
    "+",
    "-",
    "*",
    "/",
    "%",
    "@",
    "!",
    "&",
    "|",
    "?",
  ],
] as const;

export type TokenKind =
  | (typeof keywords)[number]
  | (typeof punctuation)[number]
  | "//"
  | "name"
  | "integer"
  | "float"
  | "string"
  | "error"
  | "end";

export interface Token {
  readonly kind: TokenKind;
  /** A string's value, an error's message, or else the token as written. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** Where the token before it ends. */
  readonly previousEnd: number;
  readonly startsLine: boolean;
  /** Where a comment that starts with `//(` stands before this token, or -1. */
  readonly quotientAt: number;
}

const keywordsByText = new Map<string, TokenKind>(keywords.map((word) => [word, word]));
export const isKeyword = (token: Token): boolean => keywordsByText.has(token.kind);

const punctuationByFirst: TokenKind[][] = Array.from({ length: 128 }, () => []);
for (const mark of punctuation) punctuationByFirst[mark.charCodeAt(0)].push(mark);

const asciiName = /[A-Za-z_]\w*/y;
const number = /\d[\d_]*(\.\d[\d_]*)?([eE][+-]?\d+)?/y;
const digits = /\d+/y;
const stringLiteral = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"/y;
const restOfLine = /[^\r\n]*/y;
const escapes: Readonly<Record<string, string>> = {
  n: "\n",
  t: "\t",
  r: "\r",
  0: "\0",
  '"': '"',
  "'": "'",
  "\\": "\\",
};

// Built on first use: Unicode classes cost a millisecond, which most programs need not pay.
let unicodeName: RegExp | undefined;

const [tab, newline, carriageReturn, space, quote, hash, slash] = [9, 10, 13, 32, 34, 35, 47];
const byteOrderMark = 0xfeff;
const isDigit = (code: number) => code >= 48 && code <= 57;

export class Lexer {
  /** The end of each comment, by its start. */
  readonly comments = new Map<number, number>();

  /** Where the first token past the limit starts. From there on, the text seems to have ended. */
  excessAt: number | undefined;
  private count = 0;
  private furthest = -1;

  constructor(private readonly text: string) {}

  /** The first token at or after `from`. After a field's dot, digits are an integer: `t.0.1`. */
  read(from: number, afterDot = false): Token {
    const { text } = this;
    let start = from;
    let startsLine = from === 0;
    let quotientAt = -1;
    for (;;) {
      const code = text.charCodeAt(start);
      if (code === space || code === tab || code === carriageReturn || code === byteOrderMark) start++;
      else if (code === newline) {
        start++;
        startsLine = true;
      } else if (code === hash || (code === slash && text.charCodeAt(start + 1) === slash)) {
        if (quotientAt < 0 && text.startsWith("//(", start)) quotientAt = start;
        const end = this.match(restOfLine, start);
        this.comments.set(start, end);
        start = end;
      } else break;
    }
    if (start > this.furthest && start < text.length) {
      if (++this.count > limits.tokens) this.excessAt ??= start;
      if (this.excessAt === undefined) this.furthest = start;
      else start = text.length;
    }
    const kind = this.classify(start, afterDot);
    return { kind, text: this.value, start, end: this.end, previousEnd: from, startsLine, quotientAt };
  }

  /** Reads the comment before `token` again, as the quotient reduction. */
  readQuotient({ quotientAt: start, start: skipped, previousEnd }: Token): Token {
    for (let offset = start; offset < skipped; offset++) this.comments.delete(offset);
    const startsLine = this.text.slice(previousEnd, start).includes("\n");
    return { kind: "//", text: "//", start, end: start + 2, previousEnd, startsLine, quotientAt: -1 };
  }

  // `classify` leaves these for `read`, which spares an object for each token.
  private end = 0;
  private value = "";

  private found(kind: TokenKind, end: number, value: string): TokenKind {
    this.end = end;
    this.value = value;
    return kind;
  }

  /** Where a match at `start` ends; `start` itself if there is none. */
  private match(pattern: RegExp, start: number): number {
    pattern.lastIndex = start;
    return pattern.test(this.text) ? pattern.lastIndex : start;
  }

  private nameEnd(start: number): number {
    const end = this.match(asciiName, start);
    if (!(this.text.charCodeAt(end) >= 128)) return end;
    unicodeName ??= /[\p{L}_][\p{L}\p{M}\p{N}_]*/uy;
    return this.match(unicodeName, start);
  }

  private classify(start: number, afterDot: boolean): TokenKind {
    const { text } = this;
    if (start >= text.length) return this.found("end", start, "");
    const code = text.charCodeAt(start);
    if (code < 128) {
      const marks = punctuationByFirst[code];
      for (let i = 0; i < marks.length; i++) {
        const end = start + marks[i].length;
        // In `a +// note` the slashes belong together.
        const splitsComment = text.charCodeAt(end - 1) === slash && text.charCodeAt(end) === slash;
        if (text.startsWith(marks[i], start) && !splitsComment) return this.found(marks[i], end, marks[i]);
      }
    }
    if (isDigit(code)) return this.number(start, afterDot);
    if (code === quote) return this.string(start);
    const end = this.nameEnd(start);
    if (end === start) return this.stray(start);
    const word = text.slice(start, end);
    return this.found(keywordsByText.get(word) ?? "name", end, word);
  }

  private number(start: number, afterDot: boolean): TokenKind {
    const numberEnd = this.match(afterDot ? digits : number, start);
    const end = this.nameEnd(numberEnd);
    const written = this.text.slice(start, end);
    if (end > numberEnd) return this.found("error", end, `\`${written}\` is not a number`);
    return this.found(/[.eE]/.test(written) ? "float" : "integer", end, written);
  }

  private string(start: number): TokenKind {
    const end = this.match(stringLiteral, start);
    if (end === start) return this.found("error", this.match(restOfLine, start), "this string has no closing quote");
    let unknown: string | undefined;
    const decode = (written: string, braced?: string, fixed?: string) => {
      const point = Number.parseInt(braced ?? fixed ?? "", 16);
      const character = point <= 0x10ffff ? String.fromCodePoint(point) : escapes[written[1]];
      if (character === undefined) unknown ??= written;
      return character ?? "";
    };
    const value = this.text.slice(start + 1, end - 1).replace(/\\(?:u\{([\da-fA-F]+)\}|u([\da-fA-F]{4})|.)/g, decode);
    if (unknown) return this.found("error", end, `unknown escape \`${unknown}\`; write \`\\\\\` for a backslash`);
    return this.found("string", end, value);
  }

  private stray(start: number): TokenKind {
    const point = this.text.codePointAt(start) ?? 0;
    const character = String.fromCodePoint(point);
    const code = `U+${point.toString(16).toUpperCase().padStart(4, "0")}`;
    const shown = /[\p{C}\p{Z}]/u.test(character) ? code : `\`${character}\``;
    return this.found("error", start + character.length, `unexpected character ${shown}`);
  }
}
