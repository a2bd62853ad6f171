// Cuts a model file into tokens. Every character is part of one, so that the parser makes all the complaints.
import type { SourceFile, Span } from "../../base/source.ts";

export const namePattern = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_]*`;

const patterns = {
  string: String.raw`"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'`,
  unclosed: String.raw`["'][^\r\n]*`,
  number: String.raw`[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\p{L}\p{N}_.])`,
  word: namePattern,
  param: String.raw`\$${namePattern}`,
  mark: String.raw`[()\[\],=:]`,
  stray: String.raw`[^\s()\[\],=:#]+`,
} as const;

type Kind = keyof typeof patterns;

// The keys of a literal are the ones that it is written with.
const kinds = Object.keys(patterns) as Kind[];

export interface Token {
  readonly kind: Kind | "end";
  readonly text: string;
  readonly span: Span;
  /** The white space before it, if it is the first of its line. */
  readonly indent: string | undefined;
}

/** The last token is an `end`. */
export function tokenize(file: SourceFile): Token[] {
  const { text } = file;
  const pattern = new RegExp(
    String.raw`(\r\n?|\n)|#[^\r\n]*|${kinds.map((kind) => `(${patterns[kind]})`).join("|")}`,
    "gu",
  );
  const tokens: Token[] = [];
  let lineStart: number | undefined = text.startsWith("\ufeff") ? 1 : 0;
  for (const match of text.matchAll(pattern)) {
    const [start, end] = [match.index, match.index + match[0].length];
    const kind = kinds.find((_, position) => match[position + 2] !== undefined);
    if (kind) {
      const indent = lineStart === undefined ? undefined : text.slice(lineStart, start);
      tokens.push({ kind, text: match[0], span: { file, start, end }, indent });
    }
    lineStart = match[1] === undefined ? undefined : end;
  }
  return [...tokens, { kind: "end", text: "", span: { file, start: text.length, end: text.length }, indent: "" }];
}
