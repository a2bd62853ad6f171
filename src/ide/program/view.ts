// The answers that come from a checked program as it stands.
import { type Diagnostic, isError } from "../../base/diagnostic.ts";
import { type SourceFile, type Span, textOf } from "../../base/source.ts";
import type { Referent } from "../../check/observer.ts";
import type { ParsedFile } from "../../check/program.ts";
import { findItem } from "../../check/scope.ts";
import { showType } from "../../check/types/show.ts";
import { isNothing, type Type } from "../../check/types/type.ts";
import { floatWords } from "../../syntax/expressions.ts";
import type { Hint, Hover } from "../answers.ts";
import { holds, type Occurrence, occurrenceAt, type View } from "../view.ts";
import { wordAt } from "../words.ts";
import { describeBuiltIn } from "./built-in-types.ts";
import { type Description, describe, originOf, placeKey } from "./describe.ts";
import type { IncrementalCheck } from "./incremental.ts";
import { isStage } from "./pieces.ts";
import { calleeIn } from "./signature.ts";
import { calleeOf, isApplication, type Node, nodesAt, parsed, tokensOf } from "./syntax.ts";

export interface Named extends Occurrence {
  readonly referent: Referent;
  /** Where the declaration is now. */
  readonly origin?: Span;
}

const isAnnotated = ({ file, end }: Span): boolean => /^\s*[?:]/.test(file.text.slice(end, end + 80));

/** Whether a chain of methods goes on in the next line. */
const breaksChain = ({ file, end }: Span): boolean =>
  /^[ \t]*((#|\/\/).*)?\r?\n\s*\.[\p{L}_]/u.test(file.text.slice(end, end + 400));

/** For a word that names nothing that the program declares. A type may be written as a value, as in `dtype=f64`. */
function hoverOnBuiltIn(word: Span, node: Node, parent: Node | undefined): Hover | undefined {
  if (!["named", "tensor", "name"].includes(node.kind ?? "") || node.span.start !== word.start) return undefined;
  const found = describeBuiltIn(textOf(word), parent !== undefined && ("bounds" in parent || parent.kind === "bound"));
  return found && { span: word, code: found.code, doc: found.doc };
}

export class ProgramView implements View {
  readonly files: readonly SourceFile[];
  private readonly occurrences = new Map<SourceFile, readonly Named[]>();

  constructor(
    readonly check: IncrementalCheck,
    private readonly parsedFiles: readonly ParsedFile[],
    readonly diagnostics: () => readonly Diagnostic[],
  ) {
    this.files = parsedFiles.map(({ module }) => module.file);
  }

  /** `file` holds the name. */
  originOf(file: SourceFile, name: string, referent: Referent): Span | undefined {
    // An import is entered anew after every edit, and only its newest entry knows where it is.
    const newest = referent.kind === "module" && findItem(this.check.scopeOf(file.path).namespace, name);
    const origin = originOf(name, newest || referent);
    return origin && this.check.session.locate(origin);
  }

  occurrencesIn(file: SourceFile): readonly Named[] {
    const known = this.occurrences.get(file) ?? this.gatherOccurrences(file);
    this.occurrences.set(file, known);
    return known;
  }

  private gatherOccurrences(file: SourceFile): Named[] {
    const { locate } = this.check.session;
    const recorded = this.check.records.flatMap(({ names }) => [...names.values()]);
    // A method that implements a protocol's has that one's name, and keeps it.
    const promises = new Map<string, string>();
    for (const { span, referent } of recorded) {
      if (referent.kind === "method" && referent.promise)
        promises.set(placeKey(locate(span)), placeKey(locate(referent.promise.span)));
    }
    const [fields, others] = [new Map<number, Named>(), new Map<number, Named>()];
    for (const { span: checkedAt, referent } of recorded) {
      if (checkedAt.file.path !== file.path) continue;
      const span = locate(checkedAt);
      const origin = this.originOf(file, textOf(span), referent);
      const own = placeKey(origin ?? span);
      const isDeclaration = origin?.file === file && origin.start === span.start;
      const named = { span, referent, origin, isDeclaration, symbol: promises.get(own) ?? own };
      (referent.kind === "field" ? fields : others).set(span.start, named);
    }
    const halved = (own: Map<number, Named>, other: Map<number, Named>, half: Named["half"]) =>
      Array.from(own, ([start, named]): Named => (other.has(start) ? { ...named, half } : named));
    return [...halved(fields, others, "field"), ...halved(others, fields, "variable")].sort(
      (a, b) => a.span.start - b.span.start,
    );
  }

  namedAt(offset: number): Named | undefined {
    return occurrenceAt(this.occurrencesIn(this.files[0]), offset);
  }

  describe({ span, referent, origin }: Named): Description {
    return describe(textOf(span), referent, origin);
  }

  private *typedExpressions() {
    const { path } = this.files[0];
    for (const { types } of this.check.records) {
      for (const [syntax, type] of types) if (syntax.span.file.path === path) yield { syntax, type };
    }
  }

  typeOf({ kind, span }: Node): Type | undefined {
    for (const { syntax, type } of this.typedExpressions()) {
      const now = syntax.kind === kind && this.check.session.locate(syntax.span);
      if (now && now.start === span.start && now.end === span.end) return type;
    }
    return undefined;
  }

  hints(): Hint[] {
    const hints = new Map<string, Hint>();
    const add = (hint: Hint) => hints.set(`${hint.kind}${hint.offset}`, hint);
    for (const { span, referent, isDeclaration } of this.occurrencesIn(this.files[0])) {
      if (referent.kind !== "local" || !isDeclaration || isAnnotated(span) || referent.binding.name === "self")
        continue;
      add({ offset: span.end, kind: "binding", text: `: ${showType(referent.binding.type)}` });
    }
    for (const { syntax, type } of this.typedExpressions()) {
      if (!isApplication(syntax) || isNothing(type)) continue;
      const span = this.check.session.locate(syntax.span);
      if (syntax.piped || breaksChain(span)) add({ offset: span.end, kind: "stage", text: showType(type) });
    }
    return [...hints.values()].sort((a, b) => a.offset - b.offset);
  }

  hover(offset: number): Hover | undefined {
    const [file] = this.files;
    const named = this.namedAt(offset);
    const nodes = nodesAt(file, offset);
    if (named) {
      const { span, referent, origin } = named;
      if (referent.kind === "broken") return undefined;
      if (referent.kind === "label" && !origin) return this.hoverOnLabel(span, nodes);
      const { code, doc } = this.describe(named);
      const call = nodes.filter(isApplication).find((each) => calleeOf(each).end === span.end);
      const result = call && this.typeOf(call);
      const here = result && !isNothing(result) ? `Here it gives \`${showType(result)}\`.` : undefined;
      return { span, code, doc: [here, doc].filter(Boolean).join("\n\n") || undefined };
    }
    if (parsed(file).module.comments.some((comment) => holds(comment, offset))) return undefined;
    const node = nodes.find(({ kind }) => kind !== undefined);
    const onType = node && hoverOnBuiltIn(wordAt(file, offset), node, nodes[nodes.indexOf(node) + 1]);
    if (onType) return onType;
    const type = node && node.kind !== "block" ? this.typeOf(node) : undefined;
    return node && type && !isNothing(type) ? { span: node.span, code: showType(type) } : undefined;
  }

  /** A function that a rule types has its parameters only in its line of the library's comments. */
  private hoverOnLabel(span: Span, nodes: readonly Node[]): Hover | undefined {
    const call = nodes.find(isApplication);
    const callee = call && calleeIn(this, call);
    const parameter = callee?.parameters.find(({ name }) => name === textOf(span));
    return parameter && { span, code: parameter.text, doc: callee?.doc };
  }

  definition(offset: number): Span | undefined {
    for (const [{ path }, { module }] of this.parsedFiles[0].imports) {
      if (holds(path.span, offset)) return { file: module.file, start: 0, end: 0 };
    }
    const named = this.namedAt(offset);
    const promise = named?.referent.kind === "method" ? named.referent.promise : undefined;
    return promise ? this.check.session.locate(promise.span) : named?.origin;
  }

  private namedLike({ span, symbol }: Occurrence): Named | undefined {
    return this.occurrencesIn(span.file).find((each) => each.symbol === symbol && each.span.start === span.start);
  }

  homesOf(occurrence: Occurrence): readonly SourceFile[] | "anywhere" {
    const named = this.namedLike(occurrence);
    if (!named?.origin || this.describe(named).kind === "variable") return [];
    const home = this.files.filter(({ path }) => occurrence.symbol.startsWith(`${path}:`));
    return home.length > 0 ? home : "anywhere";
  }

  objection(occurrence: Occurrence, name?: string): string | undefined {
    const old = textOf(occurrence.span);
    const origin = this.namedLike(occurrence)?.origin;
    if (!origin || /\bself$/.test(old)) return `\`${old}\` has no declaration to rename`;
    if (this.homesOf(occurrence) === "anywhere") return `\`${old}\` belongs to the library`;
    if (name === undefined) return undefined;
    const [token] = tokensOf(name);
    const isName = token?.kind === "name" && token.text === name && !floatWords.has(name);
    return isName && name !== "_" && name !== "self" ? undefined : `\`${name}\` cannot be a name`;
  }

  doubt(occurrence: Occurrence): Span | undefined {
    const named = this.files.includes(occurrence.span.file) ? this.namedLike(occurrence) : undefined;
    const name = textOf(occurrence.span);
    const hasErrors = this.diagnostics().some(isError);
    const isLocal = named?.referent.kind === "local" || named?.referent.kind === "generic";
    const home = isLocal ? nodesAt(occurrence.span.file, occurrence.span.start).at(-1) : undefined;
    for (const file of this.files) {
      const resolved = new Set(this.occurrencesIn(file).map(({ span }) => span.start));
      for (const item of parsed(file).module.items) {
        // The checker runs a `@stage` function, and never sees the branches that it does not take.
        if (!(hasErrors || isStage(item)) || (home?.kind === "fn" && item !== home)) continue;
        for (const { kind, text, start, end } of tokensOf(textOf(item.span))) {
          const span = { file, start: item.span.start + start, end: item.span.start + end };
          if (kind === "name" && text === name && !resolved.has(span.start)) return span;
        }
      }
    }
    return undefined;
  }
}
