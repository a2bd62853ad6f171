// Guesses why a file does not match its type, from the names and shapes that it does have.
import { closestName } from "../../base/spelling.ts";
import { showNames } from "../../data/source.ts";

/** `expected` lacks the sizes that nothing has decided. */
export function shapeAdvice(found: readonly number[], expected: readonly (number | undefined)[]): string[] {
  if (found.length === expected.length && found.length === 2) {
    const fitsReversed = expected.every((size, axis) => (size ?? found[1 - axis]) === found[1 - axis]);
    return fitsReversed ? ["help: it looks transposed: swap the two sizes in the type, and `.transpose()` it"] : [];
  }
  const sorted = (sizes: readonly (number | undefined)[]) => `${sizes.toSorted()}`;
  if (sorted(found) === sorted(expected)) {
    return ["help: it looks transposed: write the sizes in the file's order, and `permute` it"];
  }
  const squeezed = (sizes: readonly (number | undefined)[]) => `${sizes.filter((size) => size !== 1)}`;
  const differsInOnes = !expected.includes(undefined) && squeezed(found) === squeezed(expected);
  return differsInOnes ? ["help: they differ only in axes of size 1: load it as it is, and `reshape` it"] : [];
}

/** As `module.`, which PyTorch's `DataParallel` puts before every name. */
function prefixAdvice(missing: readonly string[], spare: readonly string[]): string | undefined {
  const [first, has] = [missing[0], new Set(spare)];
  const mends = (rename: (name: string) => string) =>
    2 * missing.filter((name) => has.has(rename(name))).length > missing.length;
  const prefixes = spare.filter((name) => name.endsWith(`.${first}`)).map((name) => name.slice(0, -first.length));
  const added = prefixes.toSorted((a, b) => a.length - b.length).find((prefix) => mends((name) => prefix + name));
  if (added) {
    const fields = added.slice(0, -1).split(".");
    const wrap =
      fields.length === 1
        ? `a field \`${fields[0]}\` of another record`
        : `records, in the fields ${showNames(fields)}`;
    return `help: did you mean \`${added}${first}\`? The file's names start with \`${added}\`, so put the type in ${wrap}`;
  }
  const starts = Array.from(first.matchAll(/\./g), ({ index }) => first.slice(0, index + 1));
  const dropped = starts.find((prefix) =>
    mends((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : name)),
  );
  if (!dropped) return undefined;
  const field = dropped.slice(0, -1);
  return `help: did you mean \`${first.slice(dropped.length)}\`? The file's names lack \`${dropped}\`, so load the type of \`${field}\` itself`;
}

function tiedAdvice(name: string, names: readonly string[]): string | undefined {
  const embedding =
    /(^|\.)lm_head\.weight$/.test(name) && names.find((other) => /(embed_tokens|wte)\.weight$/.test(other));
  return embedding
    ? `help: it may be tied to \`${embedding}\`, and so not saved: use that one, or ask \`has_tensor\``
    : undefined;
}

/** `spare` are those of the file's `names` that the type does not ask for. */
export function nameAdvice(
  missing: readonly string[],
  spare: readonly string[],
  names: readonly string[],
): string | undefined {
  const [first] = missing;
  const numbersOf = (name: string) => `${name.match(/(?<=^|\.)\d+(?=\.|$)/g)}`;
  const near = closestName(
    first,
    spare.filter((name) => numbersOf(name) === numbersOf(first)),
  );
  const pattern = (name: string) => name.replace(/(?<=^|\.)\d+(?=\.|$)/g, "#");
  const parts = first.split(".");
  const likeness = (name: string) => name.split(".").findIndex((part, level) => part !== parts[level]);
  const [renumbered] = spare
    .filter((name) => pattern(name) === pattern(first))
    .sort((a, b) => likeness(b) - likeness(a));
  return (
    prefixAdvice(missing, spare) ??
    (near && `help: did you mean \`${near}\`?`) ??
    (renumbered &&
      `help: it has \`${renumbered}\`: where the numbers have gaps, write a tuple with \`()\` in each gap`) ??
    tiedAdvice(first, names)
  );
}
