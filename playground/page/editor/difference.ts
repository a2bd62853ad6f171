// Puts one text in the place of another without losing the reader's place.

/** One change, which leaves alone what the two share at either end. */
export function difference(before: string, after: string): { from: number; to: number; insert: string } {
  const shortest = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shortest && before[start] === after[start]) start++;
  while (start + end < shortest && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}

/** Where `offset` is after formatting, which changes only spaces and some punctuation. */
export function samePlace(before: string, offset: number, after: string): number {
  const kept = /[^\s,]/g;
  const count = before.slice(0, offset).match(kept)?.length ?? 0;
  return count === 0 ? 0 : (Array.from(after.matchAll(kept))[count - 1]?.index ?? after.length - 1) + 1;
}
