// The answers that come from a model file as it stands.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { type SourceFile, type Span, textOf } from "../../base/source.ts";
import { listNames } from "../../base/spelling.ts";
import type { Table } from "../../data/table/table.ts";
import { CompileError } from "../../driver/errors.ts";
import { entriesOf, gatherImports, substituteParams } from "../../model/compose.ts";
import { checkAgainstData } from "../../model/encode/check.ts";
import { findTable, prepare } from "../../model/encode/prepare.ts";
import type { Op, TypeShape } from "../../model/graph.ts";
import { inferGraph } from "../../model/infer.ts";
import type { Module } from "../../model/ir.ts";
import { jobOf } from "../../model/job.ts";
import { type Guide, Log } from "../../model/log.ts";
import { examine } from "../../model/pipeline.ts";
import { readModel } from "../../model/read/model.ts";
import { readProgram } from "../../model/read/program.ts";
import { parse } from "../../model/syntax/parser.ts";
import { namePattern } from "../../model/syntax/tokens.ts";
import { type Block, type Line, type Program, showValue, type Value } from "../../model/syntax/tree.ts";
import type { Hint, Hover } from "../answers.ts";
import type { EditorHost } from "../sources.ts";
import { holds, type Occurrence, occurrenceAt, type View } from "../view.ts";
import { glossary } from "./glossary.ts";
import { columnFixes, isLarge, sampleOf, tableFileOf } from "./tables.ts";

type Fields = Parameters<Guide["fields"]>[1];

export const treeOf = (file: SourceFile): Program => parse(file, new Log());

/** The values of a line and all that they hold, outermost first. */
export function valuesIn(line: Line): Value[] {
  const values = line.kind === "entry" ? [line.value] : [...line.values];
  for (const value of values) {
    if (value.kind === "list") values.push(...value.items);
    if (value.kind === "call") values.push(...value.arguments.map((argument) => argument.value));
  }
  return values;
}

/** A field with its default, if that can be written. */
export function showField(name: string, { otherwise }: { readonly otherwise?: unknown }, equals: string): string {
  if (typeof otherwise === "object") return `${name}?`;
  return otherwise === undefined ? name : `${name}${equals}${otherwise}`;
}

export class ModelView implements View {
  readonly files: SourceFile[];
  /** What the readers would take at each place. */
  readonly choices: { readonly noun: string; readonly span: Span; readonly names: readonly string[] }[] = [];
  private readonly owners: { readonly span: Span; readonly fields: Fields }[] = [];
  readonly tree: Program;
  /** With the blocks of its imports. */
  readonly gathered: Program;
  /** Those too, with their params filled in. */
  private readonly composed: readonly Block[];
  private readonly blocks: readonly Block[];

  constructor(
    private readonly host: EditorHost,
    file: SourceFile,
  ) {
    const files = new Set([file]);
    const readSource = (path: string) => {
      const found = host.readSource(path);
      if (found) files.add(found);
      return found;
    };
    const log = new Log([], {
      choices: (noun, span, names) => this.choices.push({ noun, span, names }),
      fields: (span, fields) => this.owners.push({ span, fields }),
    });
    this.tree = treeOf(file);
    this.gathered = gatherImports(this.tree, { ...host, readSource }, log);
    const composed = substituteParams(this.gathered, new Map(), log);
    readProgram(composed, log);
    this.composed = composed.blocks;
    this.blocks = composed.blocks.filter(({ span }) => span.file === file);
    this.files = [...files];
  }

  /** Of a block's header, or of a call. */
  fieldsOf({ file, start }: Span): Fields | undefined {
    return this.owners.find(({ span }) => span.file === file && span.start === start)?.fields;
  }

  /** The first rows of the table of the dataset that holds a place. */
  tableAt({ file, start }: Span): Table | undefined {
    const block = this.composed.findLast(({ span }) => span.file === file && span.start <= start);
    return block && sampleOf(this.host, block);
  }

  /** `module` is absent unless it trains on a table that is small enough to read. */
  private examined(): { diagnostics: readonly Diagnostic[]; module?: Module } {
    const { host } = this;
    const { diagnostics, module } = examine(host, this.files[0], new Map());
    const path = module?.train && findTable(host, module.dataset(module.train.data));
    return path && !isLarge(host, path) ? { diagnostics, module } : { diagnostics };
  }

  private withColumnFixes(diagnostic: Diagnostic): Diagnostic {
    const { code, span } = diagnostic;
    const table = code === "E1751" && this.tableAt(span);
    if (!table) return diagnostic;
    const line = this.gathered.blocks
      .flatMap(({ lines }) => lines)
      .find((each) => each.span.file === span.file && holds(each.span, span.start));
    return { ...diagnostic, fixes: columnFixes(table, line ? valuesIn(line) : []) };
  }

  diagnostics(): readonly Diagnostic[] {
    const { diagnostics, module } = this.examined();
    const ofData = module ? checkAgainstData(this.host, module) : [];
    return [...diagnostics, ...ofData.map((each) => this.withColumnFixes(each))];
  }

  /** What `input auto` comes to, for the model that is trained. */
  private widthFromTable(model: string): number | undefined {
    const { module } = this.examined();
    try {
      return module?.train?.model === model ? prepare(this.host, jobOf(module)).width : undefined;
    } catch (fault) {
      if (fault instanceof CompileError) return undefined;
      throw fault;
    }
  }

  /** Those of each model that come before its first fault. */
  private layers(): { span: Span; takes?: string; gives?: string }[] {
    return this.blocks.flatMap((block) => {
      const { keyword, name, lines } = block;
      let [ops, least, most]: [readonly Op[], number, number] = [[], 1, keyword.text === "model" ? lines.length : 0];
      while (least <= most) {
        const length = (least + most) >> 1;
        const graph = readModel({ ...block, lines: lines.slice(0, length) }, name ?? keyword, new Log());
        const inferred = graph && inferGraph(graph, new Log());
        if (inferred) [ops, least] = [inferred.ops, length + 1];
        else most = length - 1;
      }
      const isOpen = ops.at(0)?.outType?.featureDim === null;
      const open = (isOpen && name && this.widthFromTable(name.text)) || "Features";
      const show = (type: TypeShape | null) => (type ? `f32[B, ${type.featureDim ?? open}]` : undefined);
      return ops.map(({ span, inType, outType }) => ({ span, takes: show(inType), gives: show(outType) }));
    });
  }

  hints(): Hint[] {
    return this.layers().flatMap(({ span, gives }): Hint[] =>
      gives ? [{ offset: span.end, kind: "layer", text: gives }] : [],
    );
  }

  occurrencesIn(file: SourceFile): readonly Occurrence[] {
    const found: Occurrence[] = [];
    const add = (noun: string, span: Span, isDeclaration: boolean) =>
      found.push({ span, symbol: `${noun} ${textOf(span)}`, isDeclaration });
    for (const { keyword, name, lines } of treeOf(file).blocks) {
      if (name) add(keyword.text, name.span, true);
      for (const line of lines) {
        if (keyword.text === "params" || keyword.text === "sweep")
          add("param", line.key.span, keyword.text === "params");
        for (const { kind, span } of valuesIn(line))
          if (kind === "param") add("param", { ...span, start: span.start + 1 }, false);
      }
    }
    for (const { noun, span, names } of this.choices) {
      if (span.file !== file || (noun !== "model" && noun !== "dataset")) continue;
      const word = /^["']/.test(textOf(span)) ? { file, start: span.start + 1, end: span.end - 1 } : span;
      if (names.includes(textOf(word))) add(noun, word, false);
    }
    return found.sort((a, b) => a.span.start - b.span.start);
  }

  private occurrenceAt(offset: number): Occurrence | undefined {
    const [file] = this.files;
    return occurrenceAt(this.occurrencesIn(file), offset + Number(file.text[offset] === "$"));
  }

  /** The block or the entry that is in force for a symbol: the last, and a param's own before a sweep's. */
  private declarationOf({ symbol }: Occurrence): { name: Span; code: string } | undefined {
    const { blocks } = this.gathered;
    const block = blocks.findLast(({ keyword, name }) => `${keyword.text} ${name?.text}` === symbol);
    if (block?.name) {
      const code = [`${symbol}:`, ...block.lines.map(({ span }) => `    ${textOf(span)}`)].join("\n");
      return { name: block.name.span, code };
    }
    const entry = ["sweep", "params"]
      .flatMap((keyword) => entriesOf(this.gathered, keyword))
      .findLast(({ key }) => `param ${key.text}` === symbol);
    return entry && { name: entry.key.span, code: `${entry.key.text} = ${showValue(entry.value)}` };
  }

  definition(offset: number): Span | undefined {
    const path = this.tree.imports.find(({ span }) => holds(span, offset));
    const file = path && this.host.readSource(this.host.beside(this.files[0], path.text));
    if (file) return { file, start: 0, end: 0 };
    const occurrence = this.occurrenceAt(offset);
    if (occurrence) return this.declarationOf(occurrence)?.name;
    const table = this.blocks
      .map((block) => tableFileOf(this.host, block))
      .find((each) => each && holds(each.span, offset));
    return table && { file: { path: table.path, text: "" }, start: 0, end: 0 };
  }

  hover(offset: number): Hover | undefined {
    const occurrence = this.occurrenceAt(offset);
    const declaration = occurrence && this.declarationOf(occurrence);
    if (declaration) return { span: occurrence.span, code: declaration.code };
    for (const { keyword, span: header, lines } of this.tree.blocks) {
      const about = glossary.block.get(keyword.text);
      if (about && holds(keyword.span, offset)) return { span: keyword.span, code: `${textOf(header)}:`, doc: about };
      const line = lines.find(({ span }) => holds(span, offset));
      if (line) return keyword.text === "model" ? this.hoverOnLayer(line) : this.hoverOnEntry(header, line, offset);
    }
    return undefined;
  }

  private hoverOnLayer({ key, span }: Line): Hover | undefined {
    const layer = this.layers().find((each) => each.span.start === span.start);
    const shapes = [layer?.takes, layer?.gives].filter(Boolean).join(" -> ");
    const doc = glossary.layer.get(key.text);
    return doc === undefined ? undefined : { span, code: shapes || textOf(span), doc };
  }

  private hoverOnEntry(header: Span, line: Line, offset: number): Hover | undefined {
    const { key, span } = line;
    const call = valuesIn(line).findLast((value) => holds(value.span, offset) && this.fieldsOf(value.span));
    if (call) return { span: call.span, code: this.labelOf(call) ?? "", doc: glossary.key.get(key.text) };
    const field = this.fieldsOf(header)?.get(key.text);
    if (!field) return undefined;
    const names = this.choices.find((each) => each.span.file === span.file && holds(span, each.span.start))?.names;
    const { otherwise } = field;
    const doc = [
      glossary.key.get(key.text),
      names?.length && `The choices are ${listNames(names)}.`,
      otherwise !== undefined && otherwise !== null && `The default is \`${otherwise}\`.`,
    ];
    return { span, code: textOf(span), doc: doc.filter(Boolean).join(" ") || undefined };
  }

  /** A call's signature. */
  labelOf(call: Value): string | undefined {
    const fields = this.fieldsOf(call.span);
    const name = call.kind === "call" ? call.name.text : textOf(call.span);
    return fields && `${name}(${Array.from(fields, ([key, field]) => showField(key, field, "=")).join(", ")})`;
  }

  /** A param or a block may be given anew by a file that imports this one, or by one that this imports. */
  homesOf({ symbol }: Occurrence): readonly SourceFile[] {
    return this.files.filter((file) => this.occurrencesIn(file).some((each) => each.symbol === symbol));
  }

  objection(_: Occurrence, name?: string): string | undefined {
    const isName = name === undefined || new RegExp(`^(?!(true|false)$)${namePattern}$`, "iu").test(name);
    return isName ? undefined : `\`${name}\` cannot be a name`;
  }

  doubt({ span }: Occurrence): Span | undefined {
    const name = textOf(span);
    const lines = this.files.flatMap((file) => treeOf(file).blocks).flatMap((block) => block.lines);
    const unparsed = lines.flatMap(valuesIn).filter(({ kind }) => kind === "invalid");
    return unparsed.find((value) => textOf(value.span).includes(name))?.span;
  }
}
