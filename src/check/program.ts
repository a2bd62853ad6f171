// One run of the checker over a program: its files, then their items, their bodies, and what holds across bodies.

import type { Diagnostic } from "../base/diagnostic.ts";
import { InternalError, present } from "../base/invariant.ts";
import { limits, showBytes } from "../base/limits.ts";
import { placeOf, type SourceFile } from "../base/source.ts";
import type * as ast from "../syntax/ast.ts";
import { librarySources } from "../syntax/library.generated.ts";
import { parse, parseLazily } from "../syntax/parser.ts";
import { analyze } from "./analyses/index.ts";
import { withInstances } from "./analyses/instances.ts";
import { findDispatch, soleDispatch } from "./calls/protocols.ts";
import { reportTwice } from "./declarations/generics.ts";
import { declareItems } from "./declarations/index.ts";
import { defineBody } from "./declarations/signatures.ts";
import { guardsOf } from "./expressions/casts.ts";
import { namesBoundBy } from "./expressions/patterns.ts";
import { checkBlock } from "./expressions/statements.ts";
import type { Entry, Namespace, Signature } from "./items.ts";
import { isSignature } from "./items.ts";
import { effectRules } from "./library/effects.ts";
import { elementwiseRules } from "./library/elementwise.ts";
import { iterationRules, privateRules } from "./library/iteration.ts";
import { layerRules } from "./library/layers.ts";
import { movementRules } from "./library/movement.ts";
import { reductionRules } from "./library/reductions.ts";
import { callableOfRule, type Rules } from "./library/rule.ts";
import { transformRules } from "./library/transforms.ts";
import { read } from "./nodes.ts";
import { Scope } from "./scope.ts";
import type { Session } from "./session.ts";
import type { CheckedProgram, Expression, FunctionDefinition } from "./tree.ts";
import { discarded } from "./types/fit.ts";
import { nothing } from "./types/type.ts";

export interface ParsedFile {
  readonly module: ast.Module;
  readonly diagnostics: readonly Diagnostic[];
  /** The file that each import names, unless it cannot be read. */
  readonly imports: Map<ast.Import, ParsedFile>;
}

/** A file and all that it imports, the file itself first. Imports may form cycles. */
export function parseFiles(
  entry: SourceFile,
  readImport: Session["host"]["readImport"],
  parseFile = parse,
): ParsedFile[] {
  const files = new Map<string, ParsedFile>([[entry.path, { ...parseFile(entry), imports: new Map() }]]);
  for (const { module, imports } of files.values()) {
    for (const item of module.items) {
      if (item.kind !== "import") continue;
      const source = readImport(module.file, item.path.value);
      if (!source || (files.size >= limits.files && !files.has(source.path))) continue;
      const file = files.get(source.path) ?? { ...parseFile(source), imports: new Map() };
      files.set(source.path, file);
      imports.set(item, file);
    }
  }
  return [...files.values()];
}

let libraryItems: readonly ast.Item[] | undefined;

/** The functions whose types no signature can state. */
export const libraryRules: Rules = {
  ...elementwiseRules,
  ...reductionRules,
  ...movementRules,
  ...layerRules,
  ...iterationRules,
  ...transformRules,
  ...effectRules,
};

/** Enters the library's names, and gives the work that would resolve all of its items. */
export function declareLibrary(session: Session): (() => void)[] {
  libraryItems ??= librarySources.flatMap(parseLazily);
  const { library } = session;
  const entriesOf = (rules: Rules) =>
    Object.entries(rules).map(([name, rule]): [string, Entry] => [
      name,
      { kind: "callable", callable: callableOfRule(name, rule) },
    ]);
  for (const [name, entry] of entriesOf(libraryRules)) library.own.set(name, entry);
  const scope = Scope.ofFile(session, library, true);
  for (const [name, entry] of entriesOf(privateRules)) scope.names.set(name, entry);
  return declareItems(scope, libraryItems);
}

export function linkImports(
  scope: Scope,
  { module, imports }: ParsedFile,
  namespaces: ReadonlyMap<ParsedFile, Namespace>,
): void {
  const { namespace } = scope;
  for (const item of module.items) {
    if (item.kind !== "import") continue;
    const file = imports.get(item);
    const imported = file && namespaces.get(file);
    const { path, alias } = item;
    if (!imported) {
      const notes = [
        "note: the path of an import starts at the folder of this file",
        `note: it must name UTF-8 text, of ${showBytes(limits.sourceBytes)} at most`,
      ];
      if (namespaces.size < limits.files)
        scope.report("E1101", path.span, `cannot read the file "${path.value}"`, { notes });
      else scope.report("E1002", path.span, `a program may have ${limits.files} files at most`);
    }
    if (alias && namespace.own.has(alias.text)) reportTwice(scope, alias.text, alias.span, "this file");
    if (alias) {
      const entry: Entry = imported ? { kind: "module", namespace: imported, origin: alias.span } : { kind: "broken" };
      namespace.own.set(alias.text, entry);
      scope.session.observer?.named(alias.span, entry);
    } else if (imported) namespace.imports.push({ path: path.value, namespace: imported });
    else namespace.isIncomplete = true;
  }
}

const declarationKinds: ReadonlySet<string> = new Set<ast.Declaration["kind"]>([
  "import",
  "const",
  "type",
  "implement",
  "fn",
]);

export const isStatement = (item: ast.Item): item is ast.Statement => !declarationKinds.has(item.kind);

export function defineTopLevel(file: Scope, { items, file: source }: ast.Module): FunctionDefinition {
  const span = { file: source, start: 0, end: 0 };
  const attributes = new Set<string>();
  const definition = {
    name: "top level",
    span,
    inLibrary: false,
    attributes,
    generics: [],
    parameters: [],
    result: nothing,
    requirements: [],
  };
  const scope = file.child({
    frame: { bounds: [], result: { type: nothing, role: { what: "a `return` outside any function" } } },
  });
  defineBody(definition, scope, (inner) =>
    checkBlock(inner, { statements: items.filter(isStatement), span }, discarded),
  );
  return definition;
}

function functionsOf(namespace: Namespace): Map<string, Signature> {
  const functions = new Map<string, Signature>();
  for (const { own } of [namespace, ...namespace.imports.map((file) => file.namespace)]) {
    for (const [name, entry] of own) {
      // An imported file's `main` is no more run than its top-level statements are.
      const isOffered = !functions.has(name) && (name !== "main" || own === namespace.own);
      const signature = entry.kind === "function" && isOffered ? entry.signature() : undefined;
      if (signature) functions.set(name, signature);
    }
  }
  return functions;
}

function programOf(session: Session, namespace: Namespace, topLevel: FunctionDefinition): CheckedProgram {
  const known = session.findings().length;
  return {
    functions: functionsOf(namespace),
    topLevel,
    instantiate(callee, given) {
      const { definition, substitution } =
        isSignature(callee) && callee.protocol
          ? present(findDispatch(callee, callee.protocol, given), `implementation of \`${callee.name}\``)
          : { definition: callee, substitution: given };
      const reported = session.reported;
      const body = session.bodies.get(definition)?.();
      if (session.reported > reported) {
        const [{ message, span }] = session.findings().slice(known);
        throw new InternalError(`the library does not check: ${span.file.path}:${placeOf(span).line}: ${message}`);
      }
      return body ? { kind: "body", definition, substitution, body } : { kind: "primitive" };
    },
    entryGuards: (definition) =>
      isSignature(definition)
        ? definition.parameters.flatMap(({ binding }) =>
            guardsOf(
              definition.scope.child(),
              read(binding, binding.span),
              `argument \`${binding.name}\` of \`${definition.name}\``,
            ),
          )
        : [],
    libraryFunction(name) {
      const entry = session.library.own.get(name);
      return entry?.kind === "function" ? entry.signature() : undefined;
    },
  };
}

const leastEffort = 20_000;
const effortPerCharacter = 4;

export const effortFor = (files: readonly ParsedFile[]): number =>
  files.reduce((sum, { module }) => sum + effortPerCharacter * module.file.text.length, leastEffort);

export const variablesOf = ({ items }: ast.Module): string[] =>
  items.flatMap((item) => (item.kind === "let" ? namesBoundBy(item.pattern) : [])).map(({ text }) => text);

/** What follows the checking of every body. */
export function checkAcross(scope: Scope, checked: ReadonlyMap<FunctionDefinition, Expression>): void {
  scope.session.effort = Number.POSITIVE_INFINITY;
  const bodies = new Map(checked);
  for (const definition of bodies.keys()) {
    const body = isSignature(definition) && soleDispatch(definition);
    if (body) bodies.set(definition, body);
  }
  analyze(scope, withInstances(bodies));
}

/** The program is sound only if the session has found no error. The prompt defines the first file's statements its own way. */
export function checkFiles(
  session: Session,
  files: readonly ParsedFile[],
  defineFirst = defineTopLevel,
): CheckedProgram {
  declareLibrary(session);
  session.effort = effortFor(files);
  const namespaces = new Map<ParsedFile, Namespace>();
  for (const file of files) {
    namespaces.set(file, { own: new Map(), imports: [], variables: new Set(variablesOf(file.module)) });
    for (const diagnostic of file.diagnostics) session.report(diagnostic);
  }
  const scopes = files.map((file) => Scope.ofFile(session, present(namespaces.get(file), "namespace"), false));
  const work = files.flatMap((file, position) => declareItems(scopes[position], file.module.items));
  for (const [position, file] of files.entries()) linkImports(scopes[position], file, namespaces);
  for (const resolve of work) resolve();
  const [topLevel] = files.map((file, position) =>
    (position === 0 ? defineFirst : defineTopLevel)(scopes[position], file.module),
  );
  const bodies = new Map(
    [...session.bodies].flatMap(([definition, body]) => (definition.inLibrary ? [] : [[definition, body()] as const])),
  );
  checkAcross(scopes[0], bodies);
  return programOf(session, scopes[0].namespace, topLevel);
}
