// The names and comments by which a built file speaks of its source.
import { lineStarts, placeOf, type SourceFile, textOf } from "../base/source.ts";
import type { FunctionDefinition } from "../check/tree.ts";
import { showType } from "../check/types/show.ts";
import { substituteType } from "../check/types/substitute.ts";
import { isNothing, type Substitution } from "../check/types/type.ts";
import { version } from "../driver/version.generated.ts";

/** Text that cannot end a comment, in C or in JavaScript, nor carry one on to the next line. */
const inComment = (text: string): string =>
  text
    .replace(/[\p{C}\p{Zl}\p{Zp}\\]/gu, " ")
    .replace(/\*(?=\/)|\/(?=\*)|\?(?=\?)/g, "$& ")
    .trimEnd();

const fileName = ({ path }: SourceFile): string => path.replace(/^.*[/\\]/s, "");

export const stemOf = (file: SourceFile): string => fileName(file).replace(/(?<=.)\.[^.]*$/s, "");

export const banner = (file: SourceFile): string =>
  `// Built from ${inComment(fileName(file))} by Quoin ${version}. Build it again; do not edit it.`;

/** The `///` lines above a function. */
function documentationOf({ span }: FunctionDefinition): string[] {
  const [starts, above] = [lineStarts(span.file), [] as string[]];
  for (let row = placeOf(span).line - 1; row > 0; row--) {
    const line = span.file.text.slice(starts[row - 1], starts[row]);
    if (!/^\s*(\/\/\/|@\w+(\([^)]*\))?\s*$)/.test(line)) break;
    above.push(line);
  }
  return above.reverse().flatMap((line) => /^\s*\/\/\/ ?(.*)/.exec(line)?.[1] ?? []);
}

/** The lines of a comment on an entry: its documentation, then its signature in Quoin. */
export function describeFunction(name: string, definition: FunctionDefinition, fixed: Substitution): string[] {
  const parameters = definition.parameters.map(({ binding, default: fallback }) => {
    const written = fallback ? ` = ${textOf(fallback.span)}` : "";
    return `${binding.name}: ${showType(substituteType(binding.type, fixed))}${written}`;
  });
  const result = isNothing(definition.result) ? "" : ` -> ${showType(substituteType(definition.result, fixed))}`;
  const requirements = [...new Set(definition.requirements.map(({ text }) => text))];
  const signature = `${name}(${parameters.join(", ")})${result}${requirements.length > 0 ? ` where ${requirements.join(", ")}` : ""}`;
  const documentation = documentationOf(definition);
  return [...documentation, ...(documentation.length > 0 ? [""] : []), `\`${signature}\``].map(inComment);
}
