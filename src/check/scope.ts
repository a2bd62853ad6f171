// A point in a program: the names that it sees, the facts that hold there, and how to complain about it.
import type { Code, Diagnostic } from "../base/diagnostic.ts";
import type { Span } from "../base/source.ts";
import { type Dim, type DimName, DimOverflow } from "../dims/dim.ts";
import type { Facts } from "../dims/facts.ts";
import { compare, conjunctsOf, type Proposition, variablesIn } from "../dims/proposition.ts";
import { type Complaint, demand, type Outcome, type ShapeConfig, type ShapeFault } from "../shapes/fault.ts";
import type * as ast from "../syntax/ast.ts";
import { adviceOn, takingStep } from "./advice.ts";
import type { Bound, Entry, Local, Namespace } from "./items.ts";
import { Abandoned, abandon, type Session } from "./session.ts";
import type { Goal } from "./types/fit.ts";
import { namesInSize } from "./types/substitute.ts";

/** A function or a lambda. */
export interface Frame {
  /** The function whose `where` clause could state a missing fact, and the names that such a clause can use. */
  readonly owner?: {
    readonly syntax: ast.FunctionDeclaration;
    readonly sizes: Set<string>;
    /** Those of its sizes that it uses as axes. */
    readonly axisSizes: Set<string>;
  };
  readonly bounds: Bound[];
  /** What `return` gives. A lambda's first `return` may decide it. */
  result?: Goal;
  /** A size that is no number has been reported in it, where polymorphism is turned off. */
  isPolymorphic?: boolean;
}

interface Surroundings {
  readonly session: Session;
  readonly namespace: Namespace;
  readonly inLibrary: boolean;
  readonly frame: Frame;
  readonly inLoop: boolean;
}

export type Details = Pick<Complaint, "label" | "notes"> & Pick<Diagnostic, "fixes">;

/** An item of a file, or of the files that it imports, nearest first. */
export function findItem(namespace: Namespace, name: string): Entry | undefined {
  const own = namespace.own.get(name);
  if (own) return own;
  const seen = new Set([namespace]);
  for (let layer = namespace.imports; layer.length > 0; layer = layer.flatMap((file) => file.namespace.imports)) {
    layer = layer.filter((file) => !seen.has(file.namespace) && seen.add(file.namespace));
    const holders = layer.filter((file) => file.namespace.own.has(name));
    if (holders.length > 1) return { kind: "ambiguous", paths: holders.map((file) => file.path) };
    if (holders.length === 1) return holders[0].namespace.own.get(name);
  }
  return undefined;
}

export class Scope implements Surroundings {
  readonly session: Session;
  readonly namespace: Namespace;
  readonly inLibrary: boolean;
  readonly frame: Frame;
  readonly inLoop: boolean;

  readonly names = new Map<string, Entry>();
  /** The facts that were assumed in this scope itself. */
  readonly learned: Proposition[] = [];
  /** The sizes that get their values in this scope, and so cannot outlive it. */
  readonly defined = new Set<DimName>();
  /** A number for the current value of each `let mut` that this scope may have changed. */
  private readonly versions = new Map<Local, number>();
  private readonly comparisons = new Map<DimName, Proposition[]>();

  private constructor(
    surroundings: Surroundings,
    public facts: Facts,
    private readonly parent?: Scope,
    /** Where names that are not this scope's own are looked for. */
    private readonly outer?: Scope,
  ) {
    this.session = surroundings.session;
    this.namespace = surroundings.namespace;
    this.inLibrary = surroundings.inLibrary;
    this.frame = surroundings.frame;
    this.inLoop = surroundings.inLoop;
  }

  static ofFile(session: Session, namespace: Namespace, inLibrary: boolean): Scope {
    return new Scope({ session, namespace, inLibrary, frame: { bounds: [] }, inLoop: false }, session.facts);
  }

  /** With a `home`, the child knows this scope's facts but sees that one's names. */
  child(changes: { frame?: Frame; inLoop?: boolean; home?: Scope; facts?: Facts } = {}): Scope {
    const { frame = this.frame, inLoop = this.inLoop && !changes.frame, home = this, facts = this.facts } = changes;
    const { session, namespace, inLibrary } = home;
    return new Scope({ session, namespace, inLibrary, frame, inLoop }, facts, this, home);
  }

  /** The settings for shape rules. The library's own code may always broadcast. */
  get config(): ShapeConfig {
    const { config } = this.session;
    return this.inLibrary ? { ...config, enableBroadcast: true, maxRank: Number.POSITIVE_INFINITY } : config;
  }

  /** The nearest entry of that name which is of use, or else the nearest of any sort. */
  lookUp(name: string, isOfUse: (entry: Entry) => boolean = () => true): Entry | undefined {
    let nearest: Entry | undefined;
    const consider = (entry: Entry | undefined): boolean => {
      nearest ??= entry;
      return entry !== undefined && (entry.kind === "broken" || isOfUse(entry));
    };
    for (let scope: Scope | undefined = this; scope; scope = scope.outer) {
      if (consider(scope.names.get(name))) return scope.names.get(name);
    }
    const item = this.itemOf(this.namespace, name);
    if (consider(item)) return item;
    const fromLibrary = name.startsWith("_") ? undefined : this.session.library.own.get(name);
    return consider(fromLibrary) ? fromLibrary : nearest;
  }

  itemOf(namespace: Namespace, name: string): Entry | undefined {
    this.session.observer?.consulted(namespace, name);
    return findItem(namespace, name);
  }

  /** Gives a meaning to a name that the source declares. */
  declare({ text, span }: ast.Name, meaning: Entry): void {
    const entry = { ...meaning, origin: span };
    this.names.set(text, entry);
    this.session.observer?.named(span, entry);
  }

  /** The nearest scope that has an entry of that name. */
  declaring(name: string): Scope | undefined {
    return this.names.has(name) ? this : this.outer?.declaring(name);
  }

  *visibleNames(): Generator<[string, Entry]> {
    this.session.observer?.consulted(this.namespace);
    for (let scope: Scope | undefined = this; scope; scope = scope.outer) yield* scope.names;
    yield* this.namespace.own;
    for (const { namespace } of this.namespace.imports) yield* namespace.own;
    yield* this.session.library.own;
  }

  assume(...claims: readonly Proposition[]): void {
    const before = this.facts;
    this.facts = before.assume(...claims);
    if (this.facts === before) return;
    this.learned.push(...claims);
    for (const claim of claims.flatMap(conjunctsOf)) {
      for (const name of variablesIn(claim)) {
        if (!this.session.integers.has(name)) continue;
        this.comparisons.set(name, [claim, ...(this.comparisons.get(name) ?? []).slice(0, 5)]);
      }
    }
  }

  /** The newest few facts that mention an integer variable. */
  factsAbout(name: DimName): readonly Proposition[] {
    return [...(this.comparisons.get(name) ?? []), ...(this.parent?.factsAbout(name) ?? [])];
  }

  /** The newest facts of this scope, and of each one around it. */
  learnedSoFar(): readonly Proposition[] {
    return [...this.learned.slice(-20), ...(this.parent?.learnedSoFar() ?? [])];
  }

  proves(...claim: Parameters<typeof compare>): boolean {
    return this.facts.proves(compare(...claim));
  }

  /** A dimension that is equal here and easier to read, if there is one among the same variables. */
  simplify(dim: Dim): Dim {
    const simple = this.facts.simplify(dim);
    if (simple === dim) return dim;
    const names = namesInSize(dim);
    return [...namesInSize(simple)].every((name) => names.has(name)) ? simple : dim;
  }

  isDefined(size: DimName): boolean {
    return this.defined.has(size) || (this.parent?.isDefined(size) ?? false);
  }

  isDefinedInFrame(size: DimName): boolean {
    return this.defined.has(size) || (this.parent?.frame === this.frame && this.parent.isDefinedInFrame(size));
  }

  versionOf(local: Local): number {
    return this.versions.get(local) ?? this.parent?.versionOf(local) ?? 0;
  }

  /** Ends what is known about a variable's value. */
  forget(local: Local): void {
    this.versions.set(local, this.session.next());
  }

  /** Takes note of the assignments in an inner scope, whose end can lead here. */
  rejoin(inner: Scope): void {
    for (const local of inner.versions.keys()) this.forget(local);
  }

  report(code: Code, span: Span, message: string, { label, notes = [], fixes }: Details = {}): void {
    const severity: Diagnostic["severity"] = code.startsWith("W") ? "warning" : "error";
    if (severity === "warning" && this.inLibrary) return;
    this.session.report({ code, severity, message, span, label, notes, ...(fixes && { fixes }) });
  }

  fail(code: Code, span: Span, message: string, details?: Details): never {
    this.report(code, span, message, details);
    return abandon();
  }

  /** Work whose error ends nothing else. */
  attempt<T>(span: Span, work: () => T): T | undefined {
    try {
      return work();
    } catch (thrown) {
      if (thrown instanceof DimOverflow) this.report("E1002", span, thrown.message);
      else if (!(thrown instanceof Abandoned)) throw thrown;
      return undefined;
    }
  }

  reportFault(fault: ShapeFault, span: Span, operand?: Span): void {
    const rank = (note: string) => ["example", "note", "help"].findIndex((kind) => note.startsWith(kind));
    const { notes: advice = [], fixes } = adviceOn(this, fault);
    const step = fault.step && operand && takingStep(operand, fault.step);
    const notes = [...fault.notes, ...advice].sort((a, b) => rank(a) - rank(b));
    this.report(fault.code, span, fault.message, {
      label: fault.label,
      notes,
      fixes: step ? [step, ...(fixes ?? [])] : fixes,
    });
  }

  /** The result of a shape rule, whose fault ends the expression. `operand` is the rule's last. */
  accept<T>(outcome: Outcome<T>, span: Span, operand?: Span): T {
    if (outcome.ok) return outcome.value;
    this.reportFault(outcome.fault, span, operand);
    return abandon();
  }

  /** Reports the complaint unless the claim is proved, and says whether it was. */
  demand(claim: Proposition, span: Span, complaint: () => Complaint): boolean {
    const fault = demand(this.facts, claim, complaint);
    if (fault) this.reportFault(fault, span);
    return !fault;
  }

  /** Like `demand`, and a failure ends the expression. */
  insist(claim: Proposition, span: Span, complaint: () => Complaint): void {
    if (!this.demand(claim, span, complaint)) abandon();
  }
}
