// Finds the functions, of those that stand in for what WGSL lacks, that a shader needs.
import { doubleFunctions } from "./doubles.ts";
import { integerFunctions } from "./integers.ts";
import { singleFunctions } from "./singles.ts";

const definitions: ReadonlyMap<string, string> = new Map(
  Array.from(
    `${integerFunctions}${singleFunctions}${doubleFunctions}`.matchAll(/^(?:fn|struct) (\w+).*?^}/gms),
    ([text, name]) => [name, text],
  ),
);

/** What `source` calls, and what that calls in turn. WGSL takes definitions in any order. */
export function definitionsFor(source: string): string[] {
  const texts = new Set([source]);
  for (const text of texts) {
    for (const [name] of text.matchAll(/\w+/g)) texts.add(definitions.get(name) ?? source);
  }
  return [...texts].slice(1);
}
