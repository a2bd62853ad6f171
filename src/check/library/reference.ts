// What the comments in `std/` say of each public item, for the reference page and for editors.
//
// A function that a rule in this folder types has no declaration there. Its doc comment stands above a line that starts
// with `# builtin:`, and gives its parameters.
import type { Span } from "../../base/source.ts";
import { librarySources } from "../../syntax/library.generated.ts";

export interface DocumentedItem {
  /** A method's name has its type's before it: `DeviceTensor.view`. */
  readonly name: string;
  /** A function's declaration without its body, or all of a type's. */
  readonly signature: string;
  /** Markdown, without the lines that advise in a diagnostic. */
  readonly doc: string;
  /** The name in its declaration. */
  readonly origin: Span;
}

export interface DocumentedFile {
  readonly path: string;
  /** The comment at its top. */
  readonly introduction: string;
  readonly items: readonly DocumentedItem[];
}

/** A doc comment, and all that lies between it and the next blank line. */
const documented = /^((?: *\/\/\/.*\n)+)((?:.+\n)+)/gm;

/** The body starts at the first `=`, `{` or `;` that stands alone outside all parentheses. */
function headOf(declaration: string): string {
  let depth = 0;
  for (const { 0: token, index } of declaration.matchAll(/[();]|\s=\s|\s\{[\s}]/g)) {
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    else if (depth === 0) return declaration.slice(0, index);
  }
  return declaration;
}

const withoutMarks = (comment: string): string => comment.replace(/^ *(\/\/\/|#) ?/gm, "").trim();

export function libraryReference(): DocumentedFile[] {
  return librarySources.map((file) => ({
    path: file.path,
    introduction: withoutMarks(file.text.slice(0, file.text.indexOf("\n\n"))),
    items: Array.from(file.text.matchAll(documented), ({ 1: comment, 2: code, index }) => {
      const declaration = code.replace("# builtin: ", "").trim();
      const [opening = "", kind, name] = /^(fn|type)(?: linear(?= \w))? (\w+)/.exec(declaration) ?? [];
      const end = index + comment.length + code.indexOf(opening) + opening.length;
      const implementation = file.text.slice(file.text.lastIndexOf("\nimplement", index));
      const owner = code.startsWith(" ") && /implement(?:<.*?>)? (\w+)/.exec(implementation);
      return {
        name: owner ? `${owner[1]}.${name}` : name,
        signature: kind === "fn" ? headOf(declaration).trimEnd() : declaration,
        doc: withoutMarks(comment.replace(/^\/\/\/ (note|help): .*\n/gm, "")),
        origin: { file, start: end - name.length, end },
      };
    }),
  }));
}
