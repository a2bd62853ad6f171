// Names in messages: lists of them, and the one that a misspelt name was meant to be.
import type { Fix } from "./diagnostic.ts";
import { indices } from "./lists.ts";
import type { Span } from "./source.ts";

/** Insertions, deletions, replacements and swaps of neighbours each count 1. */
function editDistance(a: string, b: string): number {
  let [older, last]: number[][] = [[], indices(b.length + 1)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = last[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(last[j] + 1, row[j - 1] + 1, replaced, isSwap ? older[j - 2] + 1 : Infinity));
    }
    [older, last] = [last, row];
  }
  return last[b.length];
}

/** Each search reads every name, so past this many errors in a file none is made. */
export const mostAdvisedErrors = 100;

/** A comparison takes the square of the length. */
const longestCompared = 256;

/** The nearest candidate that differs in at most a third of the letters, case aside. */
export function closestName(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > longestCompared) return undefined;
  let best: string | undefined;
  let limit = Math.min(Math.floor(name.length / 3), 6);
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - name.length) > limit) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance <= limit) [best, limit] = [candidate, distance - 1];
  }
  return best;
}

export const respelling = (span: Span, name: string): Fix => ({
  title: `Change to \`${name}\``,
  edits: [{ span, text: name }],
});

export const listNames = (names: Iterable<string>): string => Array.from(names, (name) => `\`${name}\``).join(", ");
