// What may be written at the cursor, from what the checker knew when it came to a name that was put there.
import type { SourceFile } from "../../base/source.ts";
import { methodsOf } from "../../check/calls/protocols.ts";
import { typeUse } from "../../check/declarations/annotations.ts";
import { bearers } from "../../check/declarations/attributes.ts";
import { sizeUse } from "../../check/declarations/sizes.ts";
import type { Entry, Namespace } from "../../check/items.ts";
import { entriesBehind, functionUse, isPrefix, type Use, valueUse } from "../../check/names.ts";
import type { Referent } from "../../check/observer.ts";
import { libraryRules } from "../../check/program.ts";
import type { Scope } from "../../check/scope.ts";
import { isIntegerScalar } from "../../check/types/elements.ts";
import { Inference } from "../../check/types/inference.ts";
import { showType } from "../../check/types/show.ts";
import { fieldsOf } from "../../check/types/substitute.ts";
import type { Type } from "../../check/types/type.ts";
import { showName } from "../../dims/show.ts";
import { showAxes } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import { keywords } from "../../syntax/lexer.ts";
import type { Completion, NameKind } from "../answers.ts";
import { describeBuiltIn } from "./built-in-types.ts";
import { describe, onOneLine } from "./describe.ts";
import type { Probe } from "./record.ts";
import { calleeIn } from "./signature.ts";
import { type Application, calleeOf, isApplication, nodesAt } from "./syntax.ts";
import type { ProgramView } from "./view.ts";

const words = (kind: NameKind, labels: Iterable<string>): Completion[] =>
  Array.from(labels, (label) => ({ label, kind }));

export const attributeCompletions = words("attribute", bearers.keys());
export const keywordCompletions = words("keyword", keywords);

/** A rule has no signature, so the name of its first parameter, or its own, tells what it takes. */
const ruleSubjects: Partial<Record<Type["kind"], readonly string[]>> = {
  tensor: ["x", "a", "q", "v", "condition", "print"],
  text: ["pattern", "path", "print", "write", "format"],
  function: ["f"],
  list: ["list", "len", "map", "at", "print"],
  array: ["len", "map", "at", "print"],
};

/** Where a type or a size may stand, and the checker has not said which. */
const genericUse: Use = { ...typeUse, suits: (entry) => typeUse.suits(entry) || sizeUse.suits(entry) };

function* importedNames(namespace: Namespace, seen = new Set([namespace])): Generator<[string, Entry]> {
  for (const { namespace: imported } of namespace.imports) {
    if (seen.has(imported)) continue;
    yield* imported.own;
    yield* importedNames(imported, seen.add(imported));
  }
}

class Completer {
  private readonly file: SourceFile;
  private readonly scope: Scope;
  /** Nearest first. */
  private readonly names: readonly [string, Entry][];

  constructor(
    private readonly view: ProgramView,
    private readonly probe: Probe,
  ) {
    const { file, start } = probe.name.span;
    this.file = file;
    this.scope = (probe.search ?? probe.nearest)?.scope ?? view.check.scopeOf(file.path);
    const isEarlier = ([, entry]: [string, Entry]) => entry.kind !== "local" || entry.binding.span.start < start;
    const seen = probe.search?.names ?? [...this.scope.visibleNames()].filter(isEarlier);
    this.names = [...seen, ...importedNames(this.scope.namespace)];
  }

  private item(name: string, referent: Referent): Completion {
    const { kind, code, doc } = describe(name, referent, this.view.originOf(this.file, name, referent));
    const type = referent.kind === "local" ? referent.binding.type : referent.kind === "field" && referent.field.type;
    return { label: name, kind, detail: type ? showType(type) : onOneLine(code), doc };
  }

  private items(entries: Iterable<[string, Entry]>, suits: (entry: Entry, name: string) => boolean): Completion[] {
    const chosen = new Map<string, Entry>();
    for (const [name, entry] of entries) {
      const isHidden =
        name === this.probe.name.text || (name.startsWith("_") && this.scope.session.library.own.get(name) === entry);
      if (!chosen.has(name) && !isHidden && /^[\p{L}_][^ ]*$/u.test(name) && suits(entry, name))
        chosen.set(name, entry);
    }
    return Array.from(chosen, ([name, entry]) => this.item(name, entry));
  }

  private takes(entry: Entry, name: string, type: Type): boolean {
    if (entry.kind === "callable" && !entry.origin) {
      const subjects = ruleSubjects[type.kind] ?? ["print"];
      return subjects.includes(name) || subjects.includes(libraryRules[name]?.parameters[0]);
    }
    if (entry.kind !== "function") return functionUse.suits(entry) && entry.kind !== "stage";
    const signature = entry.signature();
    const first = signature?.slots.at(0);
    if (!signature || first?.kind !== "value") return false;
    return new Inference(signature.generics, { isPositive: () => false }).match(first.parameter.binding.type, type);
  }

  private methods(type: Type, hasReceiver: boolean): Completion[] {
    const { scope } = this;
    const promised = scope.frame.bounds.flatMap(({ protocol }) => [...protocol.methods.keys()]);
    return [...new Set([...promised, ...scope.session.implementations.keys()])].flatMap((name) => {
      const methods = name.includes(" ") ? [] : scope.session.trial(() => methodsOf(scope, type, name)).value;
      const method = methods?.find(({ signature }) => signature.hasReceiver || !hasReceiver);
      return method ? [this.item(name, { kind: "method", signature: method.signature })] : [];
    });
  }

  private fields(type: Type): Completion[] {
    if (type.kind === "record") return fieldsOf(type).map((field) => this.item(field.name, { kind: "field", field }));
    if (type.kind === "tuple")
      return type.items.map((item, position) => ({ label: `${position}`, kind: "field", detail: showType(item) }));
    return type.kind === "tensor" ? [{ label: "shape", kind: "field", detail: showAxes(type.shape) }] : [];
  }

  private functionsOn(value: ast.Expression): Completion[] {
    const type = this.view.typeOf(value);
    return this.items(this.names, (entry, name) => (type ? this.takes(entry, name, type) : functionUse.suits(entry)));
  }

  private behind(prefix: ast.Name, use: Use): Completion[] {
    return this.items(entriesBehind(this.scope, prefix), (entry) => entry.kind !== "module" && use.suits(entry));
  }

  private members(target: ast.Expression): Completion[] {
    const { scope, view } = this;
    const type = view.typeOf(target);
    if (type) return [...this.fields(type), ...this.methods(type, true), ...this.functionsOn(target)];
    const referent = view.namedAt(target.span.end)?.referent;
    const declaration = referent?.kind === "type" ? referent.declaration() : undefined;
    if (declaration) {
      const open = new Inference(declaration.generics, { isPositive: () => false }).partial(declaration.type);
      return this.methods(open, false);
    }
    if (referent?.kind === "generic" && referent.value.kind === "type") return this.methods(referent.value.type, false);
    return isPrefix(scope, target) ? this.behind(target, { noun: "item", suits: () => true }) : [];
  }

  private labels(call: Application): Completion[] {
    const callee = calleeIn(this.view, call);
    const { start } = this.probe.name.span;
    const positional = call.arguments.filter(({ name, span }) => !name && span.start < start).length;
    return (callee?.parameters.slice(callee.filled + positional) ?? []).flatMap(({ name, text }): Completion[] =>
      name && !call.arguments.some((argument) => argument.name?.text === name)
        ? [{ label: `${name}=`, kind: "parameter", detail: text }]
        : [],
    );
  }

  private genericLabels(call: Application): Completion[] {
    const referent = this.view.namedAt(calleeOf(call).end)?.referent;
    const signature =
      referent?.kind === "function"
        ? referent.signature()
        : referent?.kind === "method"
          ? referent.signature
          : undefined;
    return (signature?.declared ?? [])
      .map(({ name }) => showName(name))
      .filter((name) => !call.generics.some((given) => given.name?.text === name))
      .map((name) => ({ label: `${name}=`, kind: "dimension" }));
  }

  private inScope(use: Use): Completion[] {
    const suits = (entry: Entry) => use.suits(entry) || entry.kind === "module";
    if (use === sizeUse) {
      const isSize = (entry: Entry) => (entry.kind === "local" ? isIntegerScalar(entry.binding.type) : suits(entry));
      // A size may be computed, as in `len(x)`, but names are likelier.
      return [
        ...this.items(this.names, isSize),
        ...this.items(this.names, (entry) => !isSize(entry) && valueUse.suits(entry)),
      ];
    }
    if (use.builtIn) {
      const isOfLibrary = (entry: Entry, name: string) => this.scope.session.library.own.get(name) === entry;
      const [own, others] = [false, true].map((wanted) =>
        this.items(this.names, (entry, name) => suits(entry) && isOfLibrary(entry, name) === wanted),
      );
      const builtIn = words("type", use.builtIn).map((word) => ({ ...word, doc: describeBuiltIn(word.label)?.doc }));
      return [...own, ...builtIn, ...others];
    }
    // A type starts a record's literal, and a call of one of its functions.
    return [...this.items(this.names, (entry) => entry.kind !== "protocol"), ...keywordCompletions];
  }

  completions(): Completion[] {
    const { probe } = this;
    const nodes = nodesAt(this.file, probe.name.span.start);
    const [word, parent, outer] = nodes;
    if (parent?.kind === "field" && parent.name === word) return this.members(parent.target);
    if (parent?.kind === "methodCall" && parent.name === word) return this.members(parent.receiver);
    if (parent?.kind === "call" && parent.callee === word && parent.piped)
      return this.functionsOn(parent.arguments[0].value);
    if (parent?.kind === "named" && parent.name === word && parent.qualifier)
      return this.behind(parent.qualifier, typeUse);
    if (outer?.kind === "record" && probe.owner) {
      const given = new Set(outer.fields.map(({ name }) => name.text));
      return this.fields(probe.owner).filter(({ label }) => !given.has(label));
    }
    const isArgument =
      isApplication(outer) && outer.arguments.some((each) => each === parent && each.span.start === word.span.start);
    const call = nodes.find(isApplication);
    const startsGeneric = call?.generics.some(({ span }) => span.start === word.span.start);
    const labels = isArgument ? this.labels(outer) : call && startsGeneric ? this.genericLabels(call) : [];
    if (word.kind !== "name" && parent?.kind !== "named")
      return labels.map((label) => ({ ...label, insert: label.label.slice(0, -1) }));
    const isGenericArgument = outer && "type" in outer && "value" in outer && outer.kind === undefined;
    const usual = isGenericArgument ? genericUse : word.kind === "name" ? valueUse : typeUse;
    const found = this.inScope(probe.search?.use ?? usual);
    // After an argument with a name, only another may follow.
    const followsLabel = isArgument && outer.arguments.some(({ name, span }) => name && span.start < word.span.start);
    const isNear = ({ kind }: Completion) => kind === "variable" || kind === "parameter" || kind === "dimension";
    const far = found.findIndex((each) => !isNear(each));
    return followsLabel && labels.length > 0 ? labels : found.toSpliced(Math.max(0, far), 0, ...labels);
  }
}

export const completionsAt = (view: ProgramView, probe: Probe): Completion[] =>
  new Completer(view, probe).completions();
