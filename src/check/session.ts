// The state of one run of the checker: its diagnostics, its fresh names, and what it has resolved so far.

import type { Diagnostic } from "../base/diagnostic.ts";
import { placeOf, type SourceFile, type Span, textOf } from "../base/source.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import type { DimName } from "../dims/dim.ts";
import type { Facts } from "../dims/facts.ts";
import type { ShapeConfig } from "../shapes/fault.ts";
import type * as ast from "../syntax/ast.ts";
import type { Implementation, Namespace } from "./items.ts";
import type { Observer } from "./observer.ts";
import type { Binding, Expression, FunctionDefinition } from "./tree.ts";
import type { Element, Type } from "./types/type.ts";
import type { FloatTest } from "./values/floats.ts";
import type { IntegerVariable } from "./values/integers.ts";

/** How the checker reaches files. */
export interface Host {
  /** The same file must always come back under the same path. */
  readImport(from: SourceFile, path: string): SourceFile | undefined;
  /** A message and its notes, if the file exists and cannot be loaded as this type. */
  inspectData?(from: SourceFile, path: string, type: Type, table?: LoadSettings): readonly string[] | undefined;
}

/** Ends the checking of one expression, whose error has been reported. No `Error`: it needs no stack trace. */
export class Abandoned {}

export const abandon = (): never => {
  throw new Abandoned();
};

/** What some work has found. A plain check has one ledger; an editor has one for each part that it may check again. */
export class Ledger {
  readonly diagnostics: Diagnostic[] = [];
  /** Where `@allow` silences a warning. */
  readonly allowed: { readonly code: string; readonly span: Span }[] = [];
  readonly bodies = new Map<FunctionDefinition, () => Expression>();

  constructor(readonly observer?: Observer) {}
}

/** One line may use a subscript many times, as `a[i, j] += a[i, k] * a[k, j]` does, and needs telling once. */
const identityOf = ({ code, span, message, label }: Diagnostic): string =>
  code === "E1315" ? `line ${placeOf(span).line} ${textOf(span)} ${label}` : `${span.start} ${code} ${message}`;

/** In the order of the source, each once, without the warnings that `@allow` silences. */
export function findingsIn({ diagnostics, allowed }: Pick<Ledger, "diagnostics" | "allowed">): Diagnostic[] {
  const files = new Map<SourceFile, Map<string, Diagnostic>>();
  for (const diagnostic of diagnostics) {
    const { code, span } = diagnostic;
    const covers = ({ file, start, end }: Span) => file === span.file && start <= span.start && span.end <= end;
    if (allowed.some((each) => each.code === code && covers(each.span))) continue;
    const found = files.get(span.file) ?? new Map<string, Diagnostic>();
    const key = identityOf(diagnostic);
    const rival = found.get(key);
    files.set(span.file, rival && rival.span.start < span.start ? found : found.set(key, diagnostic));
  }
  return [...files.values()].flatMap((found) => [...found.values()].sort((a, b) => a.span.start - b.span.start));
}

export class Session {
  private ledger = new Ledger();
  /** The ledger's, unless a trial is under way. */
  private diagnostics = this.ledger.diagnostics;
  private serial = 0;

  /** The names that every file sees. */
  readonly library: Namespace = { own: new Map(), imports: [] };
  /** By the name of each method that they have. */
  readonly implementations = new Map<string, (() => Implementation | undefined)[]>();
  /** The variables that stand for integer values. Any other variable is a true dimension. */
  readonly integers = new Map<DimName, IntegerVariable>();
  /** The variable that stands for the integer at each `Knowledge.place`. */
  readonly places = new Map<string, DimName>();
  /** The newest comparisons with a number of the float at each `Knowledge.place`. */
  readonly floatTests = new Map<string, readonly FloatTest[]>();
  /** Each binding that the user named, by where it was named. */
  readonly bindings = new Map<Span, Binding>();
  /** The element type that a `let mut` takes because of what is later assigned to it. */
  readonly widened = new Map<ast.Pattern, Element>();
  /** How often `widened` has changed, which tells a function that its body must be checked again. */
  widenings = 0;
  /** How many more expressions may be checked. Lambdas are checked at each use, which nested uses multiply. */
  effort = Number.POSITIVE_INFINITY;
  /** How many items are being resolved, each for the one before it. */
  depth = 0;

  constructor(
    readonly config: ShapeConfig,
    readonly facts: Facts,
    readonly host: Host,
    /** Where a span is now. An editor keeps what it checked in earlier texts of a file. */
    readonly locate: (span: Span) => Span = (span) => span,
  ) {}

  get bodies(): Ledger["bodies"] {
    return this.ledger.bodies;
  }

  get observer(): Observer | undefined {
    return this.ledger.observer;
  }

  next(): number {
    return ++this.serial;
  }

  /** A name of its own, which is shown as `shown`. */
  fresh(shown: string): string {
    return `${shown}#${this.next()}`;
  }

  /** How many diagnostics stand, repeats included. */
  get reported(): number {
    return this.ledger.diagnostics.length;
  }

  /** The same, with those of the trial in progress. */
  get reportedSoFar(): number {
    return this.reported + (this.diagnostics === this.ledger.diagnostics ? 0 : this.diagnostics.length);
  }

  report(diagnostic: Diagnostic): void {
    this.diagnostics.push(diagnostic);
  }

  /** Silences a warning within a span. */
  allow(code: string, span: Span): void {
    this.ledger.allowed.push({ code, span });
  }

  /** Counts one expression against `effort`. Running out is reported once, and ends every expression after it. */
  spend(span: Span): void {
    if (--this.effort >= 0) return;
    const notes = ["help: a lambda is checked anew at each use; declare it with `fn`, which is checked once"];
    const message = "this takes too long to check";
    if (this.effort === -1) this.ledger.diagnostics.push({ code: "E1002", severity: "error", message, span, notes });
    abandon();
  }

  writingTo<T>(ledger: Ledger, work: () => T, sink = ledger.diagnostics): T {
    const { ledger: outer, diagnostics: outerSink } = this;
    this.ledger = ledger;
    this.diagnostics = sink;
    try {
      return work();
    } finally {
      this.ledger = outer;
      this.diagnostics = outerSink;
    }
  }

  /** Does some work on trial, and hands back its diagnostics in place of reporting them. */
  trial<T>(work: () => T): { value: T | undefined; diagnostics: readonly Diagnostic[] } {
    const diagnostics: Diagnostic[] = [];
    return { value: this.writingTo(this.ledger, () => unlessAbandoned(work), diagnostics), diagnostics };
  }

  /** Work that is done once, when it is first needed. It writes to the present ledger, whoever asks for it. */
  once<T>(work: () => T, onCycle: () => void = () => {}): () => T | undefined {
    const { ledger } = this;
    let state: "waiting" | "running" | "done" = "waiting";
    let result: T | undefined;
    return () => {
      if (state === "running") this.writingTo(ledger, onCycle);
      if (state !== "waiting") return result;
      state = "running";
      this.depth++;
      result = this.writingTo(ledger, () => unlessAbandoned(work));
      this.depth--;
      state = "done";
      return result;
    };
  }

  findings(): Diagnostic[] {
    return findingsIn(this.ledger);
  }
}

function unlessAbandoned<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof Abandoned) return undefined;
    throw thrown;
  }
}
