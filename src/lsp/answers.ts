// The editor's answers in the protocol's terms.
import * as lsp from "vscode-languageserver";
import type { Diagnostic, Edit } from "../base/diagnostic.ts";
import type { SourceFile } from "../base/source.ts";
import type { Completions, Hint, Hover, NameKind, OutlineItem, SignatureHelp } from "../ide/index.ts";
import { positionIn, rangeOf } from "./documents.ts";

const { CompletionItemKind: Item, SymbolKind: Outline } = lsp;

const kinds: { readonly [Kind in NameKind]: readonly [lsp.CompletionItemKind, lsp.SymbolKind] } = {
  variable: [Item.Variable, Outline.Variable],
  parameter: [Item.Variable, Outline.Variable],
  constant: [Item.Constant, Outline.Constant],
  dimension: [Item.TypeParameter, Outline.TypeParameter],
  function: [Item.Function, Outline.Function],
  method: [Item.Method, Outline.Method],
  field: [Item.Field, Outline.Field],
  type: [Item.Struct, Outline.Struct],
  protocol: [Item.Interface, Outline.Interface],
  module: [Item.Module, Outline.Module],
  keyword: [Item.Keyword, Outline.Key],
  attribute: [Item.Keyword, Outline.Key],
  column: [Item.Field, Outline.Field],
  file: [Item.File, Outline.File],
  folder: [Item.Folder, Outline.File],
  value: [Item.EnumMember, Outline.EnumMember],
};

const markdown = (value: string): lsp.MarkupContent => ({ kind: lsp.MarkupKind.Markdown, value });

export const diagnosticOf = ({ code, severity, message, span, label, notes }: Diagnostic): lsp.Diagnostic => ({
  range: rangeOf(span),
  severity: severity === "error" ? lsp.DiagnosticSeverity.Error : lsp.DiagnosticSeverity.Warning,
  code,
  source: "quoin",
  message: [message, ...(label ? [label] : []), ...notes].join("\n"),
});

export const hintOf = (file: SourceFile, { offset, kind, text }: Hint): lsp.InlayHint => ({
  position: positionIn(file, offset),
  label: text,
  kind: lsp.InlayHintKind.Type,
  paddingLeft: kind !== "binding",
});

export const hoverOf = ({ span, code, doc }: Hover): lsp.Hover => ({
  range: rangeOf(span),
  contents: markdown(`\`\`\`quoin\n${code}\n\`\`\`${doc ? `\n\n${doc}` : ""}`),
});

/**
 * The characters after which an editor asks unbidden, and what each may start. They also close a text, divide,
 * multiply and make a range, and a list that opened there would take the next Enter for a choice.
 */
export const triggers: Readonly<Record<string, (kind: NameKind, before: string) => boolean>> = {
  ".": (_, before) => !before.endsWith(".."),
  $: (kind) => kind === "constant",
  "@": (kind) => kind === "attribute",
  '"': (kind) => kind === "file" || kind === "folder" || kind === "column",
  "/": (kind) => kind === "file" || kind === "folder",
};

export function completionsOf({ span, items }: Completions, trigger = ""): lsp.CompletionItem[] {
  const range = rangeOf(span);
  const before = span.file.text.slice(Math.max(0, span.end - 2), span.end);
  const invited = Object.hasOwn(triggers, trigger)
    ? items.filter(({ kind }) => triggers[trigger](kind, before))
    : items;
  return invited.map(({ label, kind, insert = label, detail, doc }, position) => ({
    label,
    kind: kinds[kind][0],
    detail,
    documentation: doc ? markdown(doc) : undefined,
    sortText: `${position}`.padStart(5, "0"),
    textEdit: { range, newText: insert },
  }));
}

export const signatureOf = ({ label, parameters, active, doc }: SignatureHelp): lsp.SignatureHelp => ({
  signatures: [
    {
      label,
      documentation: doc ? markdown(doc) : undefined,
      parameters: parameters.map(([start, end]) => ({ label: [start, end] })),
    },
  ],
  activeSignature: 0,
  activeParameter: active ?? parameters.length,
});

export const symbolOf = ({ name, kind, span, nameSpan, children }: OutlineItem): lsp.DocumentSymbol => ({
  name,
  kind: kinds[kind][1],
  range: rangeOf(span),
  selectionRange: rangeOf(nameSpan),
  children: children.map(symbolOf),
});

/** One edit, without the lines at either end that stay as they are, so that the cursor and marks there keep their places. */
export function editsTo(file: SourceFile, text: string): Edit[] {
  if (text === file.text) return [];
  const [before, after] = [file.text, text].map((whole) => whole.split(/(?<=\n)/));
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [start, kept] = [before.slice(0, head), before.slice(before.length - tail)].map(
    (lines) => lines.join("").length,
  );
  return [{ span: { file, start, end: file.text.length - kept }, text: text.slice(start, text.length - kept) }];
}
