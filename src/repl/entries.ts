// Where an entry ends. At the prompt its last `;` may be left out, and it may run over several lines.
import type { SourceFile } from "../base/source.ts";
import { Lexer, type TokenKind } from "../syntax/lexer.ts";
import { type Parsed, parse } from "../syntax/parser.ts";

export function parseEntry(file: SourceFile): Parsed {
  const parsed = parse(file);
  if (parsed.diagnostics.length === 0) return parsed;
  const closed = parse({ path: file.path, text: `${file.text}\n;` });
  const last = closed.module.items.at(-1);
  // A signature with no `;` still waits for its body.
  return closed.diagnostics.length > 0 || (last?.kind === "fn" && !last.body) ? parsed : closed;
}

const closers: Partial<Record<TokenKind, TokenKind>> = { "(": ")", "[": "]", "{": "}" };

/** A mistake inside braces waits for them to close, or else the rest of a body would run as entries of its own. */
function hasOpenBracket(text: string): boolean {
  const lexer = new Lexer(text);
  const wanted: TokenKind[] = [];
  for (let token = lexer.read(0); token.kind !== "end"; token = lexer.read(token.end)) {
    const closer = closers[token.kind];
    if (closer) wanted.push(closer);
    else if (wanted.includes(token.kind)) wanted.length = wanted.lastIndexOf(token.kind);
    else if (["error", ")", "]", "}"].includes(token.kind)) wanted.length = wanted.lastIndexOf("}") + 1;
  }
  return wanted.length > 0;
}

export function isUnfinished(text: string): boolean {
  if (/^\s*\/\/\/.*$/.test(text.slice(text.lastIndexOf("\n") + 1))) return true;
  const { diagnostics } = parseEntry({ path: "", text });
  if (diagnostics.length === 0) return false;
  const stopsShort = diagnostics.every(({ message }) => message.endsWith("found the end of the file"));
  return hasOpenBracket(text) || (stopsShort && !/\n\s*$/.test(text));
}

/** Whether a line can only go on with the one before it, as the next stage of a pipeline does. */
export const continues = (line: string): boolean =>
  /^\s*(\|>|&&|else\b|as\b|\.(?!\.)|[=<>%]|!=|[+*/@] )|^\s+(- |\|\| )/.test(line);
