// Model files, as an editor sees them. They are small, so each question reads them anew.
import { type SourceFile, type Span, textOf } from "../../base/source.ts";
import { columnKey } from "../../data/table/table.ts";
import { entriesOf } from "../../model/compose.ts";
import { formatModelFile } from "../../model/syntax/format.ts";
import { type Token, tokenize } from "../../model/syntax/tokens.ts";
import { showValue, type Value } from "../../model/syntax/tree.ts";
import type { Completion, Completions, OutlineItem, SignatureHelp } from "../answers.ts";
import type { EditorHost } from "../sources.ts";
import { holds, type Language } from "../view.ts";
import { lineStartAt, newMarker, parametersIn, pathCompletions, wordAt } from "../words.ts";
import { glossary } from "./glossary.ts";
import { columnEntries, quotedAt } from "./tables.ts";
import { ModelView, showField, treeOf, valuesIn } from "./view.ts";

const files = /\.kyn$/i;

/** The brackets that are open after some tokens, innermost first. */
function unclosedAfter(tokens: readonly Token[]): string {
  const open: string[] = [];
  for (const { text } of tokens) {
    if (text === "(" || text === "[") open.unshift(text === "(" ? ")" : "]");
    else if (text === ")" || text === "]") open.shift();
  }
  return open.join("");
}

/** The file with a name in the place of a word, and with its line's brackets closed if they are not. */
function markedAt(host: EditorHost, { file: { path, text }, start, end }: Span) {
  const marked = text.slice(0, start) + newMarker();
  const closers = unclosedAfter(tokenize({ path, text: text.slice(lineStartAt(text, start), start) }));
  const rest = text.slice(end);
  const attempts = [rest, closers + rest.replace(/^.*/, "")].map((ending) => {
    const view = new ModelView(host, { path, text: marked + ending });
    const block = view.tree.blocks.findLast(({ span }) => span.start <= start);
    const line = block?.lines.find(({ span }) => holds(span, start));
    const values = line ? valuesIn(line).filter(({ span }) => holds(span, start)) : [];
    return { view, block, line, values, call: values.findLast((value) => value.kind === "call") };
  });
  return attempts.find(({ values }) => values.every(({ kind }) => kind !== "invalid")) ?? attempts[1];
}

function paramCompletions({ gathered }: ModelView, marker: number): Completion[] {
  const entries = ["sweep", "params"].flatMap((keyword) => entriesOf(gathered, keyword));
  const byName = new Map(
    entries.filter(({ key }) => key.span.start !== marker).map(({ key, value }) => [key.text, value]),
  );
  return Array.from(byName, ([label, value]) => ({ label, kind: "constant", detail: showValue(value) }));
}

function keyCompletions(view: ModelView, owner: Span, given: readonly (string | undefined)[], equals: string) {
  return Array.from(view.fieldsOf(owner) ?? [])
    .filter(([name]) => !given.includes(name))
    .map(
      ([label, field]): Completion => ({
        label,
        kind: "field",
        insert: label + equals,
        detail: showField(label, field, equals),
        doc: glossary.key.get(label),
      }),
    );
}

/** The columns that the entry at the mark could name, and has not. `write` gives the text to insert for one. */
function columnCompletions({ view, block, line }: ReturnType<typeof markedAt>, write: (name: string) => string) {
  const table = line && columnEntries.has(line.key.text) ? view.tableAt(line.span) : undefined;
  const named = (block?.lines ?? []).filter(({ key }) => columnEntries.has(key.text)).flatMap(valuesIn);
  const taken = new Set(named.flatMap((value) => ("value" in value ? [columnKey(`${value.value}`)] : [])));
  return (table?.columns ?? [])
    .filter(({ name }) => !taken.has(columnKey(name)))
    .map(({ name }): Completion => ({ label: name, kind: "column", insert: write(name) }));
}

/** `opening` is where the quote stands that is still open at the cursor. */
function completionsInText(host: EditorHost, file: SourceFile, opening: number, offset: number): Completions {
  const [token] = tokenize({ path: file.path, text: /^.*/.exec(file.text.slice(opening))?.[0] ?? "" });
  const [quote, isClosed] = [file.text[opening], token.kind === "string"];
  const marked = markedAt(host, { file, start: opening, end: isClosed ? opening + token.text.length : offset });
  const write = (name: string) =>
    name.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + (isClosed ? "" : quote);
  return { span: { file, start: opening + 1, end: offset }, items: columnCompletions(marked, write) };
}

function completionsOf(host: EditorHost, word: Span): Completion[] {
  const { file, start } = word;
  const marked = markedAt(host, word);
  const { view, block, line, call } = marked;
  if (file.text[start - 1] === "$") return paramCompletions(view, start);
  if (line && columnEntries.has(line.key.text)) return columnCompletions(marked, (name) => quotedAt(word, name));
  const hasEquals = /^\s*=/.test(file.text.slice(word.end, word.end + 80));
  const asKeys = (keys: Completion[]) => (hasEquals ? keys.map((key) => ({ ...key, insert: undefined })) : keys);
  const choice = view.choices.find(({ span }) => span.file === view.files[0] && span.start === start);
  const choices = (choice?.names ?? []).map((label): Completion => {
    const noun = choice?.noun === "block" || choice?.noun === "layer" ? choice.noun : undefined;
    return { label, kind: noun ? "keyword" : "value", detail: choice?.noun, doc: noun && glossary[noun].get(label) };
  });
  if (block && line?.key.span.start === start && !choice) {
    if (block.keyword.text === "sweep") return paramCompletions(view, start);
    const given = block.lines.map(({ key }) => key.text);
    return asKeys(keyCompletions(view, block.span, given, " = "));
  }
  const position = call?.arguments.findIndex(({ key, value }) => (key ?? value).span.start === start) ?? -1;
  if (!call || position < 0) return choices;
  const keys = [...(view.fieldsOf(call.span)?.keys() ?? [])];
  const given = call.arguments.map(({ key }, at) => key?.text ?? (at < position ? keys[at] : undefined));
  return [...asKeys(keyCompletions(view, call.span, given, "=")), ...choices];
}

async function completions(host: EditorHost, file: SourceFile, offset: number): Promise<Completions> {
  const line = file.text.slice(lineStartAt(file.text, offset), offset);
  const [, opening, path] = /(^\s*import\s+|csv\(\s*)["']([^"']*)$/.exec(line) ?? [];
  if (opening)
    return pathCompletions(host, file, offset, path, opening.includes("import") ? files : /\.(csv|tsv|txt|gz)$/i);
  const word = wordAt(file, offset);
  const last = tokenize({ path: file.path, text: line }).at(-2);
  if (last?.kind === "unclosed") return completionsInText(host, file, offset - last.text.length, offset);
  const endsValue = last?.span.end === line.length && (last.kind === "number" || last.kind === "string");
  const isInComment = line.slice(last?.span.end).includes("#");
  return { span: { ...word, end: offset }, items: endsValue || isInComment ? [] : completionsOf(host, word) };
}

async function signatureHelp(host: EditorHost, file: SourceFile, offset: number): Promise<SignatureHelp | undefined> {
  const line = file.text.slice(lineStartAt(file.text, offset), offset);
  // The value at the cursor may be half of a number or of a text, so all of it makes way.
  const written = /[^(,=[]*$/.exec(line)?.[0] ?? "";
  const start = offset - written.length;
  const end = offset + (/^[^),=\]\r\n]*/.exec(file.text.slice(offset))?.[0].length ?? 0);
  const { view, call } = markedAt(host, { file, start, end });
  const label = call && view.labelOf(call);
  if (!label) return undefined;
  const position = call.arguments.findIndex(({ value }: { value: Value }) => value.span.end >= start);
  const key = call.arguments[position]?.key;
  const name = key?.span.start === start ? file.text.slice(start, end).trim() : key?.text;
  const keys = [...(view.fieldsOf(call.span)?.keys() ?? [])];
  const active = name ? keys.indexOf(name.toLowerCase()) : position;
  return { label, parameters: parametersIn(label), active: active >= 0 && active < keys.length ? active : undefined };
}

const outline = (file: SourceFile): OutlineItem[] =>
  treeOf(file).blocks.map(({ keyword, span, lines }) => ({
    name: textOf(span),
    kind: "module",
    span: { ...span, end: (lines.at(-1)?.span ?? span).end },
    nameSpan: span,
    children: lines.map((line) => ({
      name: line.kind === "layer" ? textOf(line.span) : line.key.text,
      kind: keyword.text === "params" ? "constant" : "field",
      span: line.span,
      nameSpan: line.key.span,
      children: [],
    })),
  }));

export const modelFiles: Language = {
  files,
  subject: () => ({ view: async (host, file) => new ModelView(host, file), completions, signatureHelp }),
  closure: (host, file) => new ModelView(host, file).files,
  outline,
  format: (file) => formatModelFile(file).text,
};
