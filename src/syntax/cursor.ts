// The parser's position in a file, and what every rule of the grammar shares: lists, backtracking, limits and failure.

import type { Diagnostic } from "../base/diagnostic.ts";
import { limits } from "../base/limits.ts";
import type { SourceFile, Span } from "../base/source.ts";
import type { Expression, GenericArgument, Name } from "./ast.ts";
import { isKeyword, Lexer, type Token, type TokenKind } from "./lexer.ts";

/** Later stages walk the tree by recursion, and a call takes them as much stack as this many operators. */
export const callWeight = 4;

/** Unwinds to the nearest place that can recover. Not an `Error`: backtracking must not pay for stack traces. */
export class Failure {
  constructor(
    readonly diagnostic: Diagnostic,
    /** A block was never closed, so nothing that it seemed to hold can be trusted. */
    readonly unclosed = false,
  ) {}
}

/**
 * What surrounds the current token. Outside brackets some line breaks end an expression; in the head of an `if` or the
 * like, so does a `{`.
 */
export type Setting = "statement" | "head" | "brackets";

const recordHint =
  "a record goes by the name of its type: after `type Pair is { a: f32, b: f32 };`, write `Pair { a, b }`";

const hints: Readonly<Record<string, string>> = {
  "/": "comments start with `#` or `//`",
  "^": "`**` raises to a power",
  ":": "a slice is written `a..b`, and a whole axis `..`",
  "'": "strings are in double quotes",
  ".": "a float needs a digit before its point",
  "&": "`&&` is the logical and",
  "|": "`||` is the logical or",
  where: "`select(condition, a, b)` chooses element by element",
};

function describe(token: Token): string {
  if (token.kind === "end") return "the end of the file";
  if (token.kind === "string") return "a string";
  return isKeyword(token) ? `the reserved word \`${token.text}\`` : `\`${token.text}\``;
}

export class Cursor {
  readonly lexer: Lexer;
  readonly diagnostics: Diagnostic[] = [];
  token: Token;
  setting: Setting = "statement";
  /** Where the function or top-level statement that is being read starts. */
  itemStart = 0;
  /** A block that is never closed ends where that becomes plain, and keeps what it seems to hold. */
  isLenient = false;
  /** Each list of generic arguments is read once, by its offset: its two readings would otherwise double at each level. */
  readonly genericLists = new Map<number, Failure | { list: readonly GenericArgument[]; next: Token }>();
  readonly stages = new Map<Expression, Expression>();
  private depth = 0;
  private height = 0;
  private attempts = 0;
  /** Where each gap starts in which `//(` has been taken for a reduction. */
  private readonly quotientGaps: number[] = [];

  constructor(readonly file: SourceFile) {
    this.lexer = new Lexer(file.text);
    this.token = this.lexer.read(0);
  }

  at(kind: TokenKind): boolean {
    return this.token.kind === kind;
  }

  atWord(word: string): boolean {
    return this.token.kind === "name" && this.token.text === word;
  }

  /** Whether the token touches the one before it. */
  get adjacent(): boolean {
    return this.token.start === this.token.previousEnd;
  }

  /** Whether a line break here ends an expression, if the token could also start one. */
  get breaksLine(): boolean {
    return this.token.startsLine && this.setting !== "brackets";
  }

  peek(): Token {
    return this.lexer.read(this.token.end, this.token.kind === ".");
  }

  advance(): Token {
    const { token } = this;
    this.token = this.peek();
    return token;
  }

  accept(kind: TokenKind): boolean {
    if (this.token.kind !== kind) return false;
    this.advance();
    return true;
  }

  expect(kind: TokenKind, wanted?: string): Token {
    return this.token.kind === kind ? this.advance() : this.expected(wanted ?? `\`${kind}\``);
  }

  name(wanted = "a name"): Name {
    const { text, start } = this.expect("name", wanted);
    return { text, span: this.from(start) };
  }

  /** Whether a `//(` before the token stands on a later line than the token before that. */
  get quotientStartsLine(): boolean {
    const { previousEnd, quotientAt } = this.token;
    return quotientAt >= 0 && this.file.text.slice(previousEnd, quotientAt).includes("\n");
  }

  /** Says that an operand may stand here, so that `//(` is a reduction and not a comment. */
  wantOperand(): void {
    if (this.token.quotientAt < 0) return;
    this.quotientGaps.push(this.token.previousEnd);
    this.token = this.lexer.readQuotient(this.token);
  }

  span(start: number, end: number): Span {
    return { file: this.file, start, end };
  }

  /** The span from `start` to the end of the last token taken. */
  from(start: number): Span {
    return { file: this.file, start, end: Math.max(start, this.token.previousEnd) };
  }

  /** How far the line that holds `offset` is indented. */
  indentAt(offset: number): number {
    const { text } = this.file;
    const start = offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
    let end = start;
    while (text[end] === " " || text[end] === "\t") end++;
    return end - start;
  }

  /** The items of a comma-separated list, after its opening bracket and through its closing one. */
  list<T>(close: TokenKind, item: (cursor: Cursor) => T, holdsOperands = false): T[] {
    const outer = this.setting;
    this.setting = "brackets";
    const items: T[] = [];
    do {
      if (holdsOperands) this.wantOperand();
      if (this.at(close)) break;
      items.push(item(this));
    } while (this.accept(","));
    if (!this.accept(close)) this.expected(`\`,\` or \`${close}\``);
    this.setting = outer;
    return items;
  }

  within<T>(setting: Setting, rule: (cursor: Cursor) => T): T {
    const outer = this.setting;
    this.setting = setting;
    const result = rule(this);
    this.setting = outer;
    return result;
  }

  /** Goes one level down. Pass the result to `leave`. */
  enter(): number {
    const outerHeight = this.height;
    this.height = ++this.depth;
    if (this.depth > limits.nesting) this.passLimit(`this is nested more than ${limits.nesting} levels deep`);
    return outerHeight;
  }

  leave(outerHeight: number): void {
    this.depth--;
    if (outerHeight > this.height) this.height = outerHeight;
  }

  /** Counts a node that wraps what has been read so far, as each `+` of a long sum does. */
  wrap(weight = 1): void {
    this.height += weight;
    if (this.height > limits.operatorChain) {
      this.passLimit(
        `this chains more than ${limits.operatorChain} operators, or ${limits.operatorChain / callWeight} calls`,
      );
    }
  }

  /** Runs a rule and gives its failure as a value. The position stays where it failed. */
  guard<T>(rule: (cursor: Cursor) => T): T | Failure {
    const { setting, depth, height } = this;
    try {
      return rule(this);
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      this.setting = setting;
      this.depth = depth;
      this.height = height;
      return thrown;
    }
  }

  /** Runs a rule that may not apply. If it fails, nothing is reported and the position goes back. */
  attempt<T>(rule: (cursor: Cursor) => T): T | Failure {
    const { token } = this;
    const quotients = this.quotientGaps.length;
    this.attempts++;
    const result = this.guard(rule);
    this.attempts--;
    if (!(result instanceof Failure)) return result;
    this.token = token;
    // Reading those gaps again makes them comments again.
    for (const gap of this.quotientGaps.splice(quotients)) this.lexer.read(gap);
    return result;
  }

  /** Records a failure that the parser is about to recover from. Inside an attempt there is no recovery. */
  report(failure: Failure): void {
    if (this.attempts > 0) throw failure;
    const { diagnostic } = failure;
    if (this.diagnostics.at(-1)?.span.start !== diagnostic.span.start) this.diagnostics.push(diagnostic);
  }

  failure(message: string, span: Span, help?: string): Failure {
    return new Failure({ code: "E1001", severity: "error", message, span, notes: help ? [`help: ${help}`] : [] });
  }

  /** What is missing at the end of a line is reported there, not on the next line. */
  missing(wanted: string): Failure {
    const { token } = this;
    const here = this.span(token.start, token.end);
    if (token.kind === "error") return this.failure(token.text, here, hints[this.file.text[token.start]]);
    const before = this.file.text[token.previousEnd - 1];
    const isStray = before === ";" || (before === "}" && token.kind === "}");
    const startsAnew =
      token.startsLine && !isStray && (token.kind === "name" || token.kind === "}" || isKeyword(token));
    const lineEnded = token.previousEnd > 0 && (token.kind === "end" || startsAnew);
    const span = lineEnded ? this.span(token.previousEnd, token.previousEnd) : here;
    return this.failure(`expected ${wanted}, found ${describe(token)}`, span, this.hint());
  }

  private hint(): string | undefined {
    const { kind, start, previousEnd } = this.token;
    const isFloorDivision = /^ *\/\/.*;/.test(this.file.text.slice(previousEnd, start));
    if (isFloorDivision) return "`//` starts a comment; `/` divides integers to an integer";
    const around = this.file.text.slice(Math.max(0, start - 80), start + 1);
    const isField = kind === ":" && /\{\s*\w+\s*:$/.test(around);
    const isBareRecord = kind === "{" && /(:|\blet)\s*\{$/.test(around);
    return isField || isBareRecord ? recordHint : hints[kind];
  }

  expected(wanted: string): never {
    throw this.missing(wanted);
  }

  fail(message: string, help?: string): never {
    throw this.failure(message, this.span(this.token.start, this.token.end), help);
  }

  private passLimit(message: string): never {
    const span = this.span(this.token.start, this.token.end);
    const notes = ["help: give its parts names with `let`"];
    throw new Failure({ code: "E1002", severity: "error", message, span, notes });
  }
}
