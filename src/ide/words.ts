// The word at the cursor, and the files that an import's path may go on to.
import type { SourceFile, Span } from "../base/source.ts";
import type { Completion, Completions } from "./answers.ts";
import type { EditorHost } from "./sources.ts";

/** Where the line that holds an offset starts. */
export const lineStartAt = (text: string, offset: number): number =>
  offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;

/** The letters and digits on both sides of an offset. */
export function wordAt(file: SourceFile, offset: number): Span {
  const before = /[\p{L}\p{M}\p{N}_]*$/u.exec(file.text.slice(Math.max(0, offset - 200), offset))?.[0] ?? "";
  const after = /^[\p{L}\p{M}\p{N}_]*/u.exec(file.text.slice(offset, offset + 200))?.[0] ?? "";
  return { file, start: offset - before.length, end: offset + after.length };
}

let markers = 0;

/** A name to stand at the cursor. No program has it, and no earlier text did, so whatever holds it is checked anew. */
export const newMarker = (): string => `__cursor${markers++}__`;

/** `written` is the part of the path that stands before the cursor. */
export function pathCompletions(
  host: EditorHost,
  file: SourceFile,
  offset: number,
  written: string,
  wanted: RegExp,
): Completions {
  const folder = written.slice(0, written.lastIndexOf("/") + 1);
  const items = (host.listFolder?.(host.beside(file, folder || ".")) ?? []).flatMap(
    ({ name, isFolder }): Completion[] => {
      if (isFolder) return [{ label: `${name}/`, kind: "folder" }];
      const isOwn = host.resolve(undefined, host.beside(file, folder + name)) === host.resolve(undefined, file.path);
      return wanted.test(name) && !isOwn ? [{ label: name, kind: "file" }] : [];
    },
  );
  return { span: { file, start: offset - (written.length - folder.length), end: offset }, items };
}

/** A label such as `f(a, b)`, and where each of its parameters lies. */
export function parametersIn(label: string): [start: number, end: number][] {
  const found: [number, number][] = [];
  let [depth, start] = [0, -1];
  for (const { 0: mark, index } of label.matchAll(/"(?:[^"\\]|\\.)*"|->|\s[<>]=?\s|[()[\]{}<>,]/g)) {
    if ("([{<".includes(mark) && depth++ === 0 && mark === "(") start = index + 1;
    else if (")]}>".includes(mark)) depth--;
    const isLast = mark === ")" && depth === 0;
    if (start < 0 || !(isLast || (mark === "," && depth === 1))) continue;
    const first = label.slice(start, index).search(/\S/);
    if (first >= 0) found.push([start + first, index]);
    if (isLast) break;
    start = index + 1;
  }
  return found;
}
