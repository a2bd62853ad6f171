// Finishes the half-written code at the cursor, so that the checker can say what is known there.
import type { SourceFile, Span } from "../../base/source.ts";
import type { TokenKind } from "../../syntax/lexer.ts";
import { parse } from "../../syntax/parser.ts";
import { type Node, nodesIn, tokensOf } from "./syntax.ts";

const closers: Partial<Record<TokenKind, string>> = { "(": ")", "[": "]", "{": "}", "<": ">" };

/** What closes each bracket that is open at the end of a text, innermost first. */
function unclosedIn(text: string): string[] {
  const open: string[] = [];
  for (const { kind, start, previousEnd } of tokensOf(text)) {
    const closer = closers[kind];
    if (closer && (kind !== "<" || start === previousEnd)) open.unshift(closer);
    else if (kind === ">" && open[0] === ">") open.shift();
    else if (kind === ")" || kind === "]" || kind === "}") open.splice(0, open.indexOf(kind) + 1);
  }
  return open;
}

const mostBrackets = 8;

/** What a statement, a call with generics or the head of a loop may lack. */
const tails = ["", ";", "();", " {}"];

/** What may follow the cursor, the least change first. */
function* endings(before: string, after: string): Generator<string> {
  const nextLines = after.replace(/^.*/, "");
  const all = unclosedIn(before);
  // A `<` that touches a name may be a comparison.
  for (const open of all.includes(">") ? [all, all.filter((closer) => closer !== ">")] : [all]) {
    for (let inner = 0; inner <= Math.min(open.length, mostBrackets); inner++) {
      for (const tail of tails) {
        const closed = open.slice(0, inner).join("") + tail;
        yield* [closed + after, closed + nextLines, `${closed}${open.slice(inner).join("")};\n`];
      }
    }
  }
}

const itemStarts = /^(?:fn|type|implement|const|import|let)\b/gm;

/**
 * The file with one of the fillers in the place of a span, and with the ending that leaves the fewest syntax errors.
 * `isSound` is given the nodes that hold the span's start. With `within`, that bracket has to be waiting there.
 */
export function repaired(
  { file: { path, text }, start, end }: Span,
  fillers: readonly string[],
  isSound: (nodes: readonly Node[], offset: number) => boolean,
  within?: ")",
): SourceFile | undefined {
  // Only the item at the cursor is parsed for each attempt.
  const starts = Array.from(text.matchAll(itemStarts), ({ index }) => index);
  const from = starts.findLast((each) => each <= start) ?? 0;
  const to = starts.find((each) => each > end) ?? text.length;
  const before = text.slice(from, start);
  if (within && !unclosedIn(before).includes(within)) return undefined;
  let best: { text: string; errors: number } | undefined;
  for (const ending of endings(before, text.slice(end, to))) {
    for (const filler of best?.errors === 0 ? [] : fillers) {
      const attempt = { path, text: before + filler + ending };
      const { module, diagnostics } = parse(attempt);
      const errors = diagnostics.length;
      if (best && errors >= best.errors) continue;
      const nodes = nodesIn(module, before.length);
      if (!nodes.some(({ kind }) => kind === "broken") && isSound(nodes, before.length))
        best = { text: attempt.text, errors };
    }
  }
  return best && { path, text: text.slice(0, from) + best.text + text.slice(to) };
}
