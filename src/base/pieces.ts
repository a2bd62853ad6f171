// Text with holes for values, as `format` and the messages of run-time checks have it.

/** Literal text, or the next operand: with `precision` decimals, else as `print` shows it. */
export type Piece = string | { readonly precision?: number };

/** The pieces of a pattern for `format`. Undefined if it has a brace that is neither doubled nor part of a hole. */
export function piecesOfPattern(pattern: string): Piece[] | undefined {
  const parts = pattern.match(/\{\{|\}\}|\{(?::\.\d{1,2})?\}|[{}]|[^{}]+/g) ?? [];
  if (parts.some((part) => part === "{" || part === "}")) return undefined;
  return parts.map((part) => {
    if (part === "{{" || part === "}}") return part[0];
    if (!part.startsWith("{")) return part;
    return part === "{}" ? {} : { precision: Number(part.slice(3, -1)) };
  });
}
