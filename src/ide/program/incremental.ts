// Checks a program again after an edit, and keeps all that the edit cannot have changed.
//
// One session of the checker lives on. A declaration's outline, each function's body and each file's statements are
// parts, with a ledger each. A part is kept while its text is the same and each name that it looked up means the same
// entry. A new outline is a new entry, so its users are checked again; a new body leaves its entry, and them, alone.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { present } from "../../base/invariant.ts";
import type { Span } from "../../base/source.ts";
import {
  type Declarable,
  type DeclaredItem,
  declareItem,
  declareItems,
  isDeclarable,
} from "../../check/declarations/index.ts";
import { defineWrittenBody } from "../../check/declarations/signatures.ts";
import { isSignature, type Namespace, type Signature } from "../../check/items.ts";
import {
  checkAcross,
  declareLibrary,
  defineTopLevel,
  effortFor,
  isStatement,
  linkImports,
  type ParsedFile,
  variablesOf,
} from "../../check/program.ts";
import { Scope } from "../../check/scope.ts";
import { findingsIn, Ledger, Session } from "../../check/session.ts";
import type { Expression, FunctionDefinition } from "../../check/tree.ts";
import type { Facts } from "../../dims/facts.ts";
import type { FileAccess } from "../../driver/check.ts";
import type { ShapeConfig } from "../../shapes/fault.ts";
import type * as ast from "../../syntax/ast.ts";
import { guessBody } from "../../syntax/parser.ts";
import { bodyPieces, outlinePieces, type Pieces, Relocation, statementPieces, writtenBodiesIn } from "./pieces.ts";
import { PartRecord, type Probe } from "./record.ts";

interface Part {
  readonly record: PartRecord;
  readonly checkedAs: Pieces;
  now: Pieces;
}

interface Outline extends Part {
  readonly syntax: Declarable;
  readonly declared: DeclaredItem;
  /** One for each written body. Absent until the outline is resolved. */
  functions?: readonly (WrittenFunction | undefined)[];
}

/** Checking a body, and the analyses after it, write to its signature. These put back what was there before. */
interface WrittenFunction {
  readonly signature: Signature;
  readonly restore: () => void;
  body?: Part & { readonly restore: () => void };
}

interface FileState {
  readonly scope: Scope;
  readonly variables: Set<string>;
  outlines: Map<string, Outline>;
  statements?: Part;
}

function snapshotOf({ parameters, axisSizes }: Signature): () => void {
  const [sizes, axes] = [parameters.map(({ binding }) => binding.size), [...(axisSizes ?? [])]];
  return () => {
    for (const [position, { binding }] of parameters.entries()) Object.assign(binding, { size: sizes[position] });
    axisSizes?.clear();
    for (const name of axes) axisSizes?.add(name);
  };
}

const outlinesByModule = new WeakMap<ast.Module, ReadonlyMap<Declarable, Pieces>>();

/** No two of a file have the same key. */
function outlinesOf(module: ast.Module): ReadonlyMap<Declarable, Pieces> {
  const known = outlinesByModule.get(module);
  if (known) return known;
  const outlines = new Map<Declarable, Pieces>();
  const repeats = new Map<string, number>();
  for (const item of module.items.filter(isDeclarable)) {
    const { key, spans } = outlinePieces(item);
    const earlier = repeats.get(key) ?? 0;
    repeats.set(key, earlier + 1);
    outlines.set(item, { key: earlier + key, spans });
  }
  outlinesByModule.set(module, outlines);
  return outlines;
}

/** What no part says that it rests on: which files there are, how they import, and their `implement` blocks. */
const groundworkOf = (files: readonly ParsedFile[]): string =>
  JSON.stringify(
    files.map(({ module, imports }) => [
      module.file.path,
      Array.from(imports, ([{ path, alias }, file]) => [path.value, alias?.text, file.module.file.path]),
      module.items.filter((item) => item.kind === "import" && !item.alias).length,
      Array.from(outlinesOf(module)).flatMap(([item, { key }]) => (item.kind === "implement" ? [key] : [])),
    ]),
  );

/** A session keeps something of every integer that it has followed, so a long one is begun anew. */
const mostIntegers = 200_000;

export class IncrementalCheck {
  readonly session: Session;
  private readonly groundwork: string;
  private readonly states: readonly FileState[];
  private linking = new PartRecord();
  private relocation = new Relocation([], []);
  private everyName = "";
  private isSpent = false;

  constructor(
    private files: readonly ParsedFile[],
    config: ShapeConfig,
    facts: Facts,
    private readonly access: FileAccess,
  ) {
    this.session = new Session(config, facts, access, (span) => this.relocation.locate(span));
    this.groundwork = groundworkOf(files);
    declareLibrary(this.session);
    this.states = files.map(() => {
      const variables = new Set<string>();
      const scope = Scope.ofFile(this.session, { own: new Map(), imports: [], variables }, false);
      return { scope, variables, outlines: new Map() };
    });
  }

  /** False if these files need a check of their own, and then this one is of no more use. */
  update(files: readonly ParsedFile[], probe?: Probe): boolean {
    const { session } = this;
    if (this.isSpent || groundworkOf(files) !== this.groundwork) return false;
    this.files = files;
    // So it stays if the checker throws.
    this.isSpent = true;
    session.effort = effortFor(files);
    session.bindings.clear();

    this.link(probe);
    const everyName = this.states
      .map(({ scope }) => Array.from(scope.namespace.own, ([name, { kind }]) => kind + name))
      .join(";");
    const haveNamesChanged = everyName !== this.everyName;
    this.everyName = everyName;
    if (!this.dropStaleOutlines(haveNamesChanged, probe)) return false;

    const fresh = this.outlines.filter(({ functions }) => !functions);
    for (const { record, declared } of fresh) session.writingTo(record.ledger, declared.resolve);
    for (const outline of fresh) outline.functions = this.functionsOf(outline);
    for (const [position, state] of this.states.entries())
      this.checkBodies(state, files[position].module, haveNamesChanged, probe);

    const sources = files.map(({ module }) => module.file);
    this.relocation = new Relocation(sources, this.parts);
    this.isSpent = session.effort < 0 || session.integers.size > mostIntegers;
    return true;
  }

  private get outlines(): Outline[] {
    return this.states.flatMap(({ outlines }) => [...outlines.values()]);
  }

  private get functions(): WrittenFunction[] {
    return this.outlines.flatMap(({ functions = [] }) => functions.filter((each) => each !== undefined));
  }

  private get parts(): Part[] {
    const bodies = this.functions.flatMap(({ body }) => body ?? []);
    return [...this.outlines, ...bodies, ...this.states.flatMap(({ statements }) => statements ?? [])];
  }

  get records(): PartRecord[] {
    return [this.linking, ...this.parts.map(({ record }) => record)];
  }

  get readsData(): boolean {
    return this.access.readsData;
  }

  scopeOf(path: string): Scope {
    return this.states[this.files.findIndex(({ module }) => module.file.path === path)].scope;
  }

  /** Fills every namespace anew, with the old entry of each outline that is still there. */
  private link(probe: Probe | undefined): void {
    const { session, files, states } = this;
    const namespaces = new Map<ParsedFile, Namespace>(files.map((file, at) => [file, states[at].scope.namespace]));
    this.linking = new PartRecord();
    session.writingTo(this.linking.ledger, () => {
      for (const [position, state] of states.entries()) {
        const { module } = files[position];
        const { scope, variables, outlines: earlier } = state;
        scope.namespace.own.clear();
        scope.namespace.imports.length = 0;
        variables.clear();
        for (const name of variablesOf(module)) variables.add(name);
        state.outlines = new Map();
        declareItems(scope, module.items, (_, syntax) => {
          const now = present(outlinesOf(module).get(syntax), "outline");
          const outline = earlier.get(now.key) ?? this.declare(scope, syntax, now, probe);
          outline.now = now;
          state.outlines.set(now.key, outline);
          return outline.declared;
        });
        linkImports(scope, files[position], namespaces);
      }
    });
  }

  private declare(scope: Scope, syntax: Declarable, now: Pieces, probe: Probe | undefined): Outline {
    const record = new PartRecord(probe);
    const declared = this.session.writingTo(record.ledger, () => declareItem(scope, syntax));
    return { record, checkedAs: now, now, syntax, declared };
  }

  /** Goes on until no outline rests on one that has gone. False if an `implement` block does. */
  private dropStaleOutlines(haveNamesChanged: boolean, probe: Probe | undefined): boolean {
    for (;;) {
      const stale = new Set(this.outlines.filter(({ record }) => !record.stands(haveNamesChanged)));
      if (stale.size === 0) return true;
      if ([...stale].some(({ syntax }) => syntax.kind === "implement")) return false;
      for (const { outlines } of this.states) {
        for (const [key, outline] of outlines) if (stale.has(outline)) outlines.delete(key);
      }
      this.link(probe);
    }
  }

  /** Takes the written bodies out of an outline's ledger, since each is a part of its own. */
  private functionsOf({ syntax, record: { ledger } }: Outline): (WrittenFunction | undefined)[] {
    return writtenBodiesIn(syntax).map(({ name }) => {
      // A method comes before the adapter that shares its span.
      const signature = [...ledger.bodies.keys()].filter(isSignature).find(({ span }) => span === name.span);
      if (signature) ledger.bodies.delete(signature);
      return signature && { signature, restore: snapshotOf(signature) };
    });
  }

  private checkBodies(state: FileState, module: ast.Module, haveNamesChanged: boolean, probe: Probe | undefined): void {
    const isKept = (part: Part | undefined, now: Pieces): boolean => {
      if (part) part.now = now;
      return part?.checkedAs.key === now.key && part.record.stands(haveNamesChanged);
    };
    for (const [item, { key }] of outlinesOf(module)) {
      const { functions = [] } = present(state.outlines.get(key), "outline");
      for (const [position, syntax] of writtenBodiesIn(item).entries()) {
        const [written, now, { body }] = [functions[position], bodyPieces(syntax), syntax];
        if (!written || !body || isKept(written.body, now)) continue;
        written.restore();
        const part = this.checkPart(now, probe, () => {
          if (body.kind === "invalid") this.observeGuess(written, syntax);
          defineWrittenBody(written.signature, body);
        });
        written.body = { ...part, restore: snapshotOf(written.signature) };
      }
    }
    const now = statementPieces(module.items.filter(isStatement));
    if (!isKept(state.statements, now))
      state.statements = this.checkPart(now, probe, () => defineTopLevel(state.scope, module));
  }

  /** Only the observer hears of what a body with no end seems to hold. */
  private observeGuess({ signature, restore }: WrittenFunction, syntax: ast.FunctionDeclaration): void {
    const { session } = this;
    const [guess, unheard] = [guessBody(syntax), new Ledger(session.observer)];
    if (guess) session.writingTo(unheard, () => defineWrittenBody(signature, guess));
    unheard.bodies.get(signature)?.();
    restore();
  }

  private checkPart(now: Pieces, probe: Probe | undefined, define: () => void): Part {
    const { session } = this;
    const record = new PartRecord(probe);
    for (const knowledge of [session.places, session.floatTests, session.widened]) knowledge.clear();
    session.writingTo(record.ledger, define);
    for (const check of record.ledger.bodies.values()) check();
    return { record, checkedAs: now, now };
  }

  /** The analyses follow values from body to body, so they run over the whole program each time. */
  diagnostics(): Diagnostic[] {
    const { session } = this;
    const ledgers = this.records.map(({ ledger }) => ledger);
    const bodies = new Map<FunctionDefinition, Expression>();
    for (const ledger of ledgers) for (const [definition, body] of ledger.bodies) bodies.set(definition, body());
    for (const { body } of this.functions) body?.restore();
    const across = new Ledger();
    session.writingTo(across, () => checkAcross(this.states[0].scope, bodies));

    const located = <Placed extends { readonly span: Span }>(placed: Placed): Placed => ({
      ...placed,
      span: session.locate(placed.span),
    });
    const diagnostics = [...this.files, ...ledgers, across].flatMap((each) => each.diagnostics);
    return findingsIn({
      diagnostics: diagnostics.map(({ fixes, ...diagnostic }) => ({
        ...located(diagnostic),
        ...(fixes && { fixes: fixes.map((fix) => ({ ...fix, edits: fix.edits.map(located) })) }),
      })),
      allowed: ledgers.flatMap(({ allowed }) => allowed.map(located)),
    });
  }
}
