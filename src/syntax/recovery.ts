// After a syntax error: skips the rest of the statement or declaration, so that one mistake gives one message.
import type { Broken, Name } from "./ast.ts";
import type { Cursor, Failure } from "./cursor.ts";
import type { Token, TokenKind } from "./lexer.ts";

const declarationWords: ReadonlySet<TokenKind> = new Set(["fn", "type", "implement", "import", "const"]);
const statementWords: ReadonlySet<TokenKind> = new Set(["let", "for", "while", "return", "break", "continue"]);
const expressionStarts: ReadonlySet<TokenKind> = new Set(["name", "if", "match", "@", "+/", "*/", "-/"]);

export const atDeclaration = (cursor: Cursor): boolean => declarationWords.has(cursor.token.kind);

/**
 * Reports the failure, and moves past what started at `first`. Brackets cannot be trusted in broken code, so indentation
 * has a say in where it ends.
 */
export function recover(cursor: Cursor, first: Token, failure: Failure, level: "file" | "block"): Broken {
  cursor.report(failure);
  const failedAt = Math.max(failure.diagnostic.span.start, first.end);
  const indent = cursor.indentAt(first.start);
  const skipped: Token[] = [];
  let braces = 0;
  let brackets = 0;
  const endsHere = ({ kind, start, startsLine }: Token): boolean => {
    if (kind === "end") return true;
    if (start < failedAt) return false;
    const ownIndent = startsLine ? cursor.indentAt(start) : undefined;
    // A `}` in line with an indented statement is that statement's own, whose `{` is missing.
    if (kind === "}") return level === "block" && braces === 0 && !(indent > 0 && ownIndent === indent);
    if (ownIndent !== undefined && ownIndent > indent) return false;
    if (ownIndent !== undefined && declarationWords.has(kind)) return true;
    if (braces > 0) return false;
    if (skipped.at(-1)?.kind === ";") return brackets === 0 || startsLine;
    return startsLine && (statementWords.has(kind) || (brackets === 0 && expressionStarts.has(kind)));
  };
  for (cursor.token = first; !endsHere(cursor.token); skipped.push(cursor.advance())) {
    if (cursor.at("{")) braces++;
    else if (cursor.at("}")) braces = Math.max(0, braces - 1);
    else if (cursor.at("(") || cursor.at("[")) brackets++;
    else if (cursor.at(")") || cursor.at("]")) brackets = Math.max(0, brackets - 1);
  }
  return { kind: "broken", attributes: [], names: declaredNames(cursor, skipped), span: cursor.from(first.start) };
}

/** The names that these tokens probably meant to declare. */
function declaredNames(cursor: Cursor, tokens: readonly Token[]): Name[] {
  const names: Name[] = [];
  let declaring = false;
  let previous: TokenKind | undefined;
  for (const { kind, text, start, end } of tokens) {
    if (kind === "let" || kind === "import") declaring = true;
    else if (kind === "=" || kind === ";" || kind === ":") declaring = false;
    const follows =
      previous === "?" || (previous !== undefined && previous !== "implement" && declarationWords.has(previous));
    if (kind === "name" && (declaring || follows)) names.push({ text, span: cursor.span(start, end) });
    if (text !== "linear" || previous !== "type") previous = kind;
  }
  return names;
}
