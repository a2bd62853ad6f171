// Declaring the items of a file. Each is resolved when it is first used, so that their order does not matter and so
// that a program pays only for the part of the library that it uses.
import { limits } from "../../base/limits.ts";
import type * as ast from "../../syntax/ast.ts";
import { isLinear } from "../analyses/linearity.ts";
import { check } from "../expressions/index.ts";
import type { Entry, Protocol, Signature, TypeDeclaration } from "../items.ts";
import { type Checked, isInvalid, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { FunctionDefinition, Requirement } from "../tree.ts";
import { isIntegerScalar } from "../types/elements.ts";
import { fitTo } from "../types/fit.ts";
import { outside } from "../types/run-time-sizes.ts";
import { itself } from "../types/substitute.ts";
import { type Field, invalid, type Type } from "../types/type.ts";
import { constantOf, exactly } from "../values/integers.ts";
import { asData, readClosed } from "./annotations.ts";
import { checkAttributes } from "./attributes.ts";
import { addGeneric, assumeBound, declareGenerics, reportTwice } from "./generics.ts";
import { declareImplementation } from "./implementations.ts";
import { defineBody, signatureOf } from "./signatures.ts";
import { checkStage } from "./staging.ts";

const inDeclaration = (file: Scope): Scope => file.child({ frame: { bounds: [] } });

function declareType(file: Scope, syntax: ast.TypeDeclaration, written: readonly ast.Type[]) {
  const scope = inDeclaration(file);
  const { all: generics, bounds } = declareGenerics(scope, { generics: syntax.generics, open: [], closed: written });
  const requirements: Requirement[] = [];
  const reader = { scope, assumed: requirements };
  for (const { generic, bound } of bounds)
    scope.attempt(bound.span, () => assumeBound(reader, generic, bound, requirements));
  checkAttributes(scope, syntax);
  const read = (type: ast.Type) => scope.attempt(type.span, () => readClosed(reader, type)) ?? invalid;
  return { scope, read, declaration: { name: syntax.name.text, generics, requirements } };
}

function resolveRecord(
  file: Scope,
  syntax: ast.TypeDeclaration,
  written: readonly ast.FieldDeclaration[],
): TypeDeclaration {
  const { scope, read, declaration } = declareType(
    file,
    syntax,
    written.map(({ type }) => type),
  );
  const fields = new Map<string, Field>();
  for (const field of written) {
    const name = field.name.text;
    if (fields.has(name)) reportTwice(scope, name, field.name.span, `\`${declaration.name}\``);
    const type = scope.attempt(field.span, () => asData(scope, read(field.type), field.type.span)) ?? invalid;
    const declared = { name, origin: field.name.span, type, buffer: checkAttributes(scope, field).has("buffer") };
    fields.set(name, declared);
    scope.session.observer?.named(field.name.span, { kind: "field", field: declared });
  }
  const { name, generics } = declaration;
  const record = { name, span: syntax.name.span, generics, fields: [...fields.values()], linear: syntax.linear };
  return { ...declaration, type: { kind: "record", declaration: record, arguments: generics.map(itself) } };
}

function resolveAlias(file: Scope, syntax: ast.TypeDeclaration, written: ast.Type): TypeDeclaration {
  const { scope, read, declaration } = declareType(file, syntax, [written]);
  const type = read(written);
  if (type.kind === "invalid") abandon();
  if (!syntax.linear || isLinear(type)) return { ...declaration, type };
  if (type.kind !== "tensor") return scope.fail("E1102", written.span, "a linear type is a record or a tensor");
  return { ...declaration, type: { ...type, linear: declaration.name } };
}

function resolveProtocol(
  file: Scope,
  syntax: ast.TypeDeclaration,
  written: readonly ast.FunctionDeclaration[],
): Protocol {
  const types = written.flatMap(({ parameters, result }) => [
    ...parameters.map(({ type }) => type),
    ...(result ? [result] : []),
  ]);
  const { scope, declaration } = declareType(file, syntax, types);
  const self = addGeneric(scope, "Self", { kind: "type", name: scope.session.fresh("Self") });
  const subject: Type = { kind: "variable", name: self.name };
  const methods = new Map<string, () => Signature | undefined>();
  const protocol: Protocol = { name: declaration.name, generics: declaration.generics, self, methods };
  scope.frame.bounds.push({ subject, protocol, arguments: protocol.generics.map(itself) });
  const enclosing = {
    generics: [self, ...protocol.generics],
    requirements: declaration.requirements,
    self: subject,
    protocol,
  };
  for (const method of written) {
    if (methods.has(method.name.text)) reportTwice(scope, method.name.text, method.name.span, `\`${protocol.name}\``);
    methods.set(
      method.name.text,
      scope.session.once(() => signatureOf(scope, method, enclosing)),
    );
  }
  return protocol;
}

/** Numbers and texts are written in at each use. Anything else is a function with no parameters. */
function resolveConstant(file: Scope, syntax: ast.ConstDeclaration): Checked {
  const scope = inDeclaration(file);
  const { name, span } = { name: syntax.name.text, span: syntax.name.span };
  checkAttributes(scope, syntax);
  const role = { what: `\`${name}\`` };
  const annotation = syntax.type && readClosed({ scope }, syntax.type);
  const value = check(scope, syntax.value, annotation && { type: annotation, role });
  if (isInvalid(value)) abandon();
  const number = isIntegerScalar(value.type) ? constantOf(exactly(scope, value)) : undefined;
  if (number !== undefined) return { ...sizeAt(number, span), ...(annotation && { type: annotation }) };
  if (value.kind === "constant" || value.kind === "text") return value;
  if (isLinear(value.type))
    scope.fail("E1402", span, "a constant cannot be linear, since it may be used any number of times");
  const result = asData(scope, outside(value.type, scope), span);
  const callee: FunctionDefinition = {
    name,
    span,
    inLibrary: scope.inLibrary,
    isConstant: true,
    attributes: new Set(),
    generics: [],
    parameters: [],
    result,
    requirements: [],
  };
  const body = fitTo(scope, value, result, role);
  defineBody(callee, scope, () => body);
  return {
    kind: "call",
    callee,
    substitution: new Map(),
    arguments: [],
    type: result,
    span,
    axes: value.axes,
    known: value.known,
  };
}

type Named = ast.ConstDeclaration | ast.TypeDeclaration | ast.FunctionDeclaration;

export type Declarable = Named | ast.Implementation;

export interface DeclaredItem {
  /** An `implement` block has none. */
  readonly entry?: Entry;
  /** Finds all of its errors, but for those in bodies. */
  resolve(): void;
}

function entryOf(file: Scope, syntax: Named): Required<DeclaredItem> {
  const { text: name, span } = syntax.name;
  const once = <T>(work: () => T) =>
    file.session.once(
      () => {
        const message = `more than ${limits.definitionChain} items are defined one in terms of the next`;
        return file.session.depth > limits.definitionChain && !file.inLibrary
          ? file.fail("E1002", span, message)
          : file.attempt(span, work);
      },
      () => file.report("E1102", span, `\`${name}\` is defined in terms of itself`),
    );
  if (syntax.kind === "const") {
    const value = once(() => resolveConstant(file, syntax));
    return { entry: { kind: "const", value }, resolve: value };
  }
  if (syntax.kind === "fn" && syntax.attributes.some((attribute) => attribute.name.text === "stage")) {
    const entry = { kind: "stage", syntax, home: file } as const;
    return { entry, resolve: () => checkAttributes(file, syntax) && file.attempt(span, () => checkStage(entry)) };
  }
  if (syntax.kind === "fn") {
    const signature = once(() => signatureOf(file, syntax));
    return { entry: { kind: "function", signature }, resolve: signature };
  }
  const { definition } = syntax;
  if (definition.kind === "protocol") {
    const protocol = once(() => resolveProtocol(file, syntax, definition.methods));
    return {
      entry: { kind: "protocol", protocol },
      resolve: () => protocol()?.methods.forEach((method) => void method()),
    };
  }
  const declaration = once(() =>
    definition.kind === "record"
      ? resolveRecord(file, syntax, definition.fields)
      : resolveAlias(file, syntax, definition.type),
  );
  return { entry: { kind: "type", declaration }, resolve: declaration };
}

export function declareItem(file: Scope, syntax: Declarable): DeclaredItem {
  if (syntax.kind === "implement") return { resolve: declareImplementation(file, syntax) };
  const { entry: meaning, resolve } = entryOf(file, syntax);
  const entry = { ...meaning, origin: syntax.name.span };
  file.session.observer?.named(entry.origin, entry);
  return { entry, resolve };
}

export const isDeclarable = (item: ast.Item): item is Declarable =>
  item.kind === "fn" || item.kind === "type" || item.kind === "const" || item.kind === "implement";

/** Enters a file's items in its namespace, and gives the work that resolves each of them. */
export function declareItems(file: Scope, items: readonly ast.Item[], declare = declareItem): (() => void)[] {
  const { own } = file.namespace;
  const work: (() => void)[] = [];
  for (const item of items) {
    if (!isDeclarable(item)) continue;
    const { entry, resolve } = declare(file, item);
    work.push(resolve);
    if (item.kind === "implement" || !entry) continue;
    const isRepeated = own.has(item.name.text);
    if (isRepeated) reportTwice(file, item.name.text, item.name.span, "this file");
    own.set(item.name.text, isRepeated ? { kind: "broken" } : entry);
  }
  for (const item of items) {
    if (item.kind === "broken")
      for (const { text } of item.names) if (!own.has(text)) own.set(text, { kind: "broken" });
  }
  return work;
}
