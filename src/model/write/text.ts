// Laying out generated source. Python and Quoin agree on all of it.

/** A literal that is read as a float. */
export const float = (value: number): string => `${value}`.replace(/^-?\d+(?=e|$)/, "$&.0");

export const indented = (lines: readonly string[], depth = 1): string =>
  lines.map((line) => line && "    ".repeat(depth) + line).join("\n");

/** The parts that are there, with an empty line between them. */
export const paragraphs = (...parts: readonly (string | false)[]): string =>
  `${parts
    .filter((part) => part !== false)
    .map((part) => part.trimEnd())
    .join("\n\n")}\n`;

/** A user's text as part of a comment, which nothing in it can end. */
export const inComment = (text: string): string => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "?");

/** A literal of exactly this text. What an editor would not show, or would take for a line's end, is escaped. */
export const quote = (text: string): string =>
  `"${text.replace(/["\\]|[\p{C}\p{Zl}\p{Zp}]/gu, (character) => {
    if (character === '"' || character === "\\") return `\\${character}`;
    if (character === "\t") return "\\t";
    return character.length > 1 ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  })}"`;

type Literal = boolean | number | string | readonly Literal[];

function literalIn(truth: { readonly true: string; readonly false: string }): (value: Literal) => string {
  return function literal(value): string {
    if (typeof value === "object") return `[${value.map(literal).join(", ")}]`;
    if (typeof value === "boolean") return truth[`${value}`];
    return typeof value === "string" ? quote(value) : `${value}`;
  };
}

export const quoinLiteral = literalIn({ true: "true", false: "false" });
export const pythonLiteral = literalIn({ true: "True", false: "False" });

/** These lines, or none. */
export const when = (condition: unknown, ...lines: readonly string[]): readonly string[] => (condition ? lines : []);
