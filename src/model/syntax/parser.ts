// Parses a model file. A fault costs the rest of its line, and no more.

import { DiagnosticError } from "../../base/diagnostic.ts";
import { limits, showBytes } from "../../base/limits.ts";
import type { SourceFile, Span } from "../../base/source.ts";
import { Log } from "../log.ts";
import { type Token, tokenize } from "./tokens.ts";
import type { Argument, Block, Line, Program, Value, Word } from "./tree.ts";

const escapes: Readonly<Record<string, string>> = {
  t: "\t",
  n: "\n",
  r: "\r",
  b: "\b",
  f: "\f",
  "\\": "\\",
  '"': '"',
  "'": "'",
};

export const backslashAdvice = "help: a backslash starts an escape; in a path, write `/` or `\\\\`";

function fail(span: Span, message: string, ...notes: readonly string[]): never {
  throw new DiagnosticError({ code: "E1701", severity: "error", message, span, notes });
}

function unquote({ text, span }: Token): string {
  return text.slice(1, -1).replace(/\\(u[\da-fA-F]{4}|.)/gu, (written: string, code: string, offset: number) => {
    if (code.length === 5) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    const start = span.start + 1 + offset;
    const place = { ...span, start, end: start + written.length };
    return escapes[code] ?? fail(place, `unknown escape \`${written}\``, backslashAdvice);
  });
}

/** For a token that is out of place and matches the pattern. */
const advice: readonly (readonly [RegExp, string])[] = [
  [/[“”„‘’]/, 'help: write plain quotes, `"`, and not curved ones'],
  [/^[-./\\]/, "help: as a value, a path or a name that holds signs goes in quotes"],
  [/^,/, "help: a list goes in brackets, as `[a, b]`, and a fraction has a point, as `0.8`"],
  [/^%/, "help: write a share as a fraction, as `0.8`"],
];

const wordOf = ({ text, span }: Token): Word => ({ text, span });

class Parser {
  private readonly tokens: readonly Token[];
  private position = 0;
  /** Where the line that is being parsed starts. */
  private first = 0;
  /** The brackets that are open. */
  private brackets: Token[] = [];

  constructor(
    private readonly file: SourceFile,
    private readonly log: Log,
  ) {
    this.tokens = tokenize(file);
  }

  program(): Program {
    const imports: Word[] = [];
    const blocks: Block[] = [];
    const margin = this.next.indent ?? "";
    let open: { readonly lines: Line[]; indent?: string } | undefined;
    while (this.next.kind !== "end") {
      this.first = this.position;
      const { indent = "", kind, span } = this.next;
      const atMargin = indent.length <= margin.length;
      if (this.startsImport) {
        const path = this.recovering(() => this.importLine());
        if (path) imports.push(path);
        open = undefined;
      } else if (this.startsHeader(atMargin)) {
        if (!atMargin) this.log.report("E1701", span, "a block's header is not indented");
        open = { lines: [] };
        blocks.push(this.header(open.lines));
      } else if (!open) {
        this.recovering(() => this.expected("a block's header, such as `model Net:`"));
        this.skipToBlock();
      } else {
        if (atMargin && kind === "word") this.log.report("E1701", span, "the lines of a block must be indented");
        else if (!atMargin) open.indent ??= indent;
        if (!atMargin && indent !== open.indent) {
          const help = "help: start every line of a block with the same spaces, or the same tabs";
          this.log.report("E1701", span, "this line is indented differently from the first of its block", help);
        }
        const line = this.line();
        if (line) open.lines.push(line);
      }
    }
    return { file: this.file, imports, blocks };
  }

  /** The whole text as one value. */
  onlyValue(): Value | undefined {
    const value = this.recovering(() => this.value());
    return this.next.kind === "end" ? value : undefined;
  }

  private get next(): Token {
    return this.tokens[this.position];
  }

  /** Between brackets, a line goes on into those that are indented further, and into one that closes a bracket. */
  private get atLineEnd(): boolean {
    const { kind, indent, text } = this.next;
    if (kind === "end") return true;
    if (indent === undefined || this.position === this.first) return false;
    const goesOn = indent.length > (this.tokens[this.first].indent ?? "").length || text === "]" || text === ")";
    return this.brackets.length === 0 || !goesOn;
  }

  private take(): Token {
    return this.tokens[this.position++];
  }

  private takes(mark: string): boolean {
    const isThere = !this.atLineEnd && this.next.text === mark;
    if (isThere) this.position++;
    return isThere;
  }

  private since({ span }: Token): Span {
    return { ...span, end: this.tokens[this.position - 1].span.end };
  }

  private expected(what: string): never {
    const { kind, text, span } = this.next;
    if (this.atLineEnd) {
      const bracket = this.brackets.at(-1);
      if (bracket) fail(bracket.span, `this \`${bracket.text}\` is never closed`);
      const { end } = this.tokens[Math.max(0, this.position - 1)].span;
      fail({ ...span, start: end, end }, `expected ${what}, but the line ends`);
    }
    if (kind === "unclosed")
      fail(span, "this text has no closing quote", ...(text.includes("\\") ? [backslashAdvice] : []));
    const notes = advice.flatMap(([pattern, help]) => (pattern.test(text) ? help : []));
    fail(span, `expected ${what}, but found \`${text.slice(0, 40).replace(/\p{C}/gu, "\ufffd")}\``, ...notes);
  }

  /** Parses to the end of the line, or else reports why not and goes there. */
  private recovering<T>(parse: () => T): T | undefined {
    try {
      const result = parse();
      if (!this.atLineEnd) this.expected("the end of the line");
      return result;
    } catch (fault) {
      if (!(fault instanceof DiagnosticError)) throw fault;
      this.log.found.push(fault.diagnostic);
      while (!this.atLineEnd) {
        const token = this.take();
        if (token.text === "(" || token.text === "[") this.brackets.push(token);
        else if (token.text === ")" || token.text === "]") this.brackets.pop();
      }
      this.brackets = [];
      return undefined;
    }
  }

  /** What follows a line that is in no block is in none either, and may be a whole file of another kind. */
  private skipToBlock(): void {
    const startsBlock = () => this.next.indent !== undefined && (this.startsImport || this.startsHeader(false));
    while (this.next.kind !== "end" && !startsBlock()) this.position++;
  }

  private get startsImport(): boolean {
    return this.next.text === "import" && this.tokens[this.position + 1].text !== "=";
  }

  private importLine(): Word {
    this.take();
    if (this.atLineEnd || this.next.kind !== "string") this.expected("a path in quotes");
    const path = this.take();
    return { text: unquote(path), span: path.span };
  }

  /** A header ends with a colon. At the margin, one or two words are taken for a header that lacks it. */
  private startsHeader(atMargin: boolean): boolean {
    const ahead = this.tokens.slice(this.position, this.position + 4);
    const length = ahead.findIndex((token, offset) => offset > 0 && token.indent !== undefined);
    const line = length < 0 ? ahead : ahead.slice(0, length);
    if (line[0].kind !== "word" || line.some(({ text }) => text === "=" || text === "(")) return false;
    if (!atMargin) return length > 0 && line.at(-1)?.text === ":";
    return line.some(({ text }) => text === ":") || (length > 0 && line.every(({ kind }) => kind === "word"));
  }

  private header(lines: readonly Line[]): Block {
    const keyword = this.take();
    const name = !this.atLineEnd && this.next.kind === "word" ? wordOf(this.take()) : null;
    const span = this.since(keyword);
    this.recovering(() => this.takes(":") || this.expected(name ? "`:`" : "a name or `:`"));
    return { keyword: wordOf(keyword), name, lines, span };
  }

  private line(): Line | undefined {
    const first = this.next;
    if (first.kind !== "word") return this.recovering(() => this.expected("a name"));
    const key = wordOf(first);
    const second = this.tokens[this.position + 1];
    const isEntry = second.indent === undefined && ["=", ":", "("].includes(second.text);
    const values = this.recovering(() => {
      if (isEntry && second.text === "(") return [this.value()];
      this.take();
      if (isEntry) return this.takes("=") ? [this.value()] : this.expected("`=`");
      const values: Value[] = [];
      while (!this.atLineEnd) values.push(this.value());
      return values;
    }) ?? [{ kind: "invalid", span: this.since(first) }];
    const span = this.since(first);
    return isEntry ? { kind: "entry", key, value: values[0], span } : { kind: "layer", key, values, span };
  }

  private value(): Value {
    const token = this.next;
    const { kind, text, span } = token;
    if (this.atLineEnd) this.expected("a value");
    if (text === "[" || text === "(") {
      return { kind: "list", items: this.bracketed(() => this.value()), span: this.since(token) };
    }
    if (kind !== "number" && kind !== "string" && kind !== "param" && kind !== "word") this.expected("a value");
    this.take();
    if (kind === "string") return { kind, value: unquote(token), span };
    if (kind === "param") return { kind, name: text.slice(1), span };
    if (kind === "number") {
      const value = Number(text.replaceAll("_", ""));
      return Number.isFinite(value) ? { kind, value, span } : fail(span, "this number is too large");
    }
    if (/^([Tt]rue|[Ff]alse)$/.test(text)) return { kind: "boolean", value: /^t/i.test(text), span };
    if (this.atLineEnd || this.next.text !== "(") return { kind, value: text, span };
    const given = this.bracketed(() => this.argument());
    return { kind: "call", name: wordOf(token), arguments: given, span: this.since(token) };
  }

  private argument(): Argument {
    const isNamed = !this.atLineEnd && this.next.kind === "word" && this.tokens[this.position + 1].text === "=";
    const key = isNamed ? wordOf(this.take()) : null;
    if (key && !this.takes("=")) this.expected("`=`");
    return { key, value: this.value() };
  }

  private bracketed<T>(item: () => T): T[] {
    const opening = this.take();
    const closing = opening.text === "[" ? "]" : ")";
    if (this.brackets.push(opening) > limits.modelNesting)
      fail(opening.span, `brackets may nest ${limits.modelNesting} deep at most`);
    const items: T[] = [];
    while (!this.takes(closing)) {
      items.push(item());
      if (!this.takes(",") && (this.atLineEnd || this.next.text !== closing)) this.expected(`\`,\` or \`${closing}\``);
    }
    this.brackets.pop();
    return items;
  }
}

export function parse(file: SourceFile, log: Log): Program {
  if (file.text.length <= limits.modelBytes) return new Parser(file, log).program();
  log.report("E1002", { file, start: 0, end: 0 }, `a model file may have ${showBytes(limits.modelBytes)} at most`);
  return { file, imports: [], blocks: [] };
}

/** What a `--param` holds. Anything that is no value, such as a bare path, is text. */
export function parseLooseValue(text: string): Value {
  const file = { path: "--param", text };
  const value = text.includes("#") && !/^["'[]/.test(text) ? undefined : new Parser(file, new Log()).onlyValue();
  return value ?? { kind: "string", value: text, span: { file, start: 0, end: text.length } };
}
