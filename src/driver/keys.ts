// What compiled code is filed under in the cache.
import type { SourceFile } from "../base/source.ts";

/** `variant` says which entry of these sources was compiled, and for what. */
export const codeKey = (sources: readonly SourceFile[], variant: string): string[] => [
  variant,
  ...sources.flatMap(({ path, text }) => [path, text]),
];
