// `implement` blocks: the methods that they give a type, and the proof that they meet their protocol.

import { isError } from "../../base/diagnostic.ts";
import { listNames } from "../../base/spelling.ts";
import { variable } from "../../dims/dim.ts";
import type * as ast from "../../syntax/ast.ts";
import { isLinear } from "../analyses/linearity.ts";
import { passing } from "../calls/arguments.ts";
import { callFunction } from "../calls/index.ts";
import type { Bound, Implementation, Signature } from "../items.ts";
import { read, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Binding, FunctionDefinition, Requirement } from "../tree.ts";
import { fitTo } from "../types/fit.ts";
import { showApplied, showType } from "../types/show.ts";
import { genericsAs, itself, substituteClaim, substituteType, substituteValue } from "../types/substitute.ts";
import type { Generic } from "../types/type.ts";
import { claimsOf } from "../values/refinements.ts";
import { readBound, readType } from "./annotations.ts";
import { checkAttributes } from "./attributes.ts";
import { assumeBound, declareGenerics, reportTwice } from "./generics.ts";
import { assumeWhere, defineBody, signatureOf } from "./signatures.ts";

/** The key under which a protocol's implementations are found, beside the names of their methods. */
export const protocolKey = (name: string): string => `implement ${name}`;

/**
 * A function with the protocol's signature that calls the implementing method. That its body checks is the proof that
 * the method takes all that the protocol promises, and needs no more.
 */
function adapt(
  home: Scope,
  generics: readonly Generic[],
  meets: Bound,
  promised: Signature,
  method: Signature,
): FunctionDefinition {
  const { protocol, subject } = meets;
  const { span, name } = method;
  home.session.observer?.named(span, { kind: "method", signature: method, promise: promised });
  const given = genericsAs(
    [protocol.self, ...protocol.generics],
    [{ kind: "type", type: subject }, ...meets.arguments],
  );
  const scope = home.child({
    frame: { bounds: [...home.frame.bounds, ...promised.bounds.filter((bound) => bound.protocol !== protocol)] },
  });
  const parameters = promised.parameters.map(
    ({ binding }): Binding => ({ ...binding, span, type: substituteType(binding.type, given) }),
  );
  const result = substituteType(promised.result, given);
  scope.assume(...promised.requirements.map(({ claim }) => substituteClaim(claim, given)));
  const { value: body, diagnostics } = scope.session.trial(() => {
    const lends = (signature: Signature) => signature.parameters.map(({ binding }) => signature.borrowed.has(binding));
    const [promises, does] = [lends(promised), lends(method)];
    if (
      method.hasReceiver !== promised.hasReceiver ||
      parameters.some(({ type }, i) => isLinear(type) && promises[i] !== does[i])
    ) {
      scope.fail("E1106", span, "they take `self`, or borrow, differently");
    }
    const values = parameters.map((binding) => {
      if (!binding.size || binding.type.kind !== "tensor") return read(binding, span);
      scope.assume(...claimsOf(binding.type, variable(binding.size)));
      return { ...sizeAt(variable(binding.size), span), type: binding.type };
    });
    const site = {
      span,
      generics: [],
      arguments: values.map((value) => passing(scope, value)),
      goal: { type: result },
    };
    const preset = genericsAs(generics, generics.map(itself));
    return fitTo(scope, callFunction(scope, { signature: method, preset }, site), result, { what: "its result" });
  });
  const fault = diagnostics.find(isError);
  if (fault) {
    const expected = `fn ${name}(${parameters.map(({ type }) => showType(type)).join(", ")}) -> ${showType(result)}`;
    const code = fault.code === "E1314" ? fault.code : "E1106";
    const notes = [`note: the protocol asks for \`${expected}\``];
    scope.fail(code, span, `\`${name}\` does not meet \`${protocol.name}\``, { label: fault.message, notes });
  }
  const adapter = {
    ...method,
    generics: [...generics, ...promised.generics],
    parameters: promised.parameters.map((parameter, position) => ({ ...parameter, binding: parameters[position] })),
    borrowed: new Set(parameters.filter((_, position) => promised.borrowed.has(promised.parameters[position].binding))),
    result,
  };
  const checked = body ?? abandon();
  defineBody(adapter, scope, () => checked);
  return adapter;
}

function resolveImplementation(file: Scope, syntax: ast.Implementation): Implementation {
  const { session } = file;
  const scope = file.child({ frame: { bounds: [] } });
  checkAttributes(scope, syntax);
  const open = [syntax.target, ...(syntax.protocol?.arguments.length ? [syntax.protocol] : [])];
  const { all: generics, bounds } = declareGenerics(scope, {
    generics: syntax.generics,
    where: syntax.where,
    open,
    closed: [],
  });
  const requirements: Requirement[] = [];
  const reader = { scope, assumed: requirements };
  for (const { generic, bound } of bounds) assumeBound(reader, generic, bound, requirements);
  const target = readType(reader, syntax.target);
  assumeWhere(reader, syntax.where, requirements);
  scope.names.set("Self", { kind: "generic", value: { kind: "type", type: target } });
  const written = syntax.protocol;
  const meets = written && scope.attempt(written.span, () => ({ subject: target, ...readBound(reader, written) }));

  const methods = new Map<string, () => Signature | undefined>();
  for (const method of syntax.methods) {
    const { text: name, span } = method.name;
    if (methods.has(name)) reportTwice(scope, name, span, "this `implement`");
    if (meets && !meets.protocol.methods.has(name)) {
      const notes = [`help: other methods go in \`implement ${showType(target)} { … }\``];
      scope.report("E1106", span, `\`${meets.protocol.name}\` has no method \`${name}\``, { notes });
    }
    methods.set(
      name,
      session.once(() => signatureOf(scope, method, { generics, requirements, self: target })),
    );
  }
  const adapters = new Map<string, () => FunctionDefinition | undefined>();
  const missing: string[] = [];
  for (const [name, promise] of meets?.protocol.methods ?? []) {
    const method = methods.get(name);
    if (!method && !promise()?.hasBody) missing.push(name);
    if (!method || !meets) continue;
    adapters.set(
      name,
      session.once(() => adapt(scope, generics, meets, promise() ?? abandon(), method() ?? abandon())),
    );
  }
  if (written && missing.length > 0) {
    scope.report("E1106", written.span, `this does not meet \`${written.name.text}\`: it lacks ${listNames(missing)}`);
  }
  return {
    generics,
    target,
    meets,
    requirements,
    bounds: scope.frame.bounds,
    methods,
    adapters,
  };
}

/** Two blocks that give one type a method of one name, for the same protocol or for none. */
function reportClashes(file: Scope, own: Implementation, syntax: ast.Implementation): void {
  const outline = ({ generics, target, meets }: Implementation): string => {
    const numbered = generics.map((generic, position) => itself({ ...generic, name: `${position}` }));
    const values = [{ kind: "type", type: target } as const, ...(meets?.arguments ?? [])];
    return showApplied(
      meets?.protocol.name ?? "",
      values.map((value) => substituteValue(value, genericsAs(generics, numbered))),
    );
  };
  const declarationOf = ({ target }: Implementation) => (target.kind === "record" ? target.declaration : undefined);
  for (const { name } of syntax.methods) {
    for (const resolve of file.session.implementations.get(name.text) ?? []) {
      const other = resolve();
      if (other === own) break;
      if (!other?.methods.has(name.text) || declarationOf(other) !== declarationOf(own)) continue;
      if (outline(other) === outline(own))
        reportTwice(file, name.text, name.span, `the methods of ${showType(own.target)}`);
    }
  }
}

/** Makes a block findable by the names of its methods, and gives the work that finds all of its errors. */
export function declareImplementation(file: Scope, syntax: ast.Implementation): () => void {
  const { session } = file;
  const resolve = session.once(() => file.attempt(syntax.span, () => resolveImplementation(file, syntax)));
  const keys = [
    ...syntax.methods.map(({ name }) => name.text),
    ...(syntax.protocol ? [protocolKey(syntax.protocol.name.text)] : []),
  ];
  const register = (key: string) => {
    const blocks = session.implementations.get(key) ?? [];
    session.implementations.set(key, blocks);
    if (blocks.at(-1) !== resolve) blocks.push(resolve);
  };
  keys.forEach(register);
  return () => {
    const implementation = resolve();
    if (!implementation) return;
    for (const name of implementation.meets?.protocol.methods.keys() ?? [])
      if (!implementation.methods.has(name)) register(name);
    for (const part of [...implementation.methods.values(), ...implementation.adapters.values()]) part();
    reportClashes(file, implementation, syntax);
  };
}
