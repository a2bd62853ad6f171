// Finding a value's methods, and the implementation by which a type meets a protocol.
import type { Span } from "../../base/source.ts";
import { protocolKey } from "../declarations/implementations.ts";
import type { Bound, Implementation, Method, Protocol, Signature } from "../items.ts";
import { type Checked, read } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { FunctionDefinition } from "../tree.ts";
import { belongsTo } from "../types/elements.ts";
import { Inference } from "../types/inference.ts";
import { showApplied, showType } from "../types/show.ts";
import { genericsAs, type Lookup, substituteClaim, substituteType, substituteValue } from "../types/substitute.ts";
import { genericFault, isSpelledAlike, mismatchOf } from "../types/subtyping.ts";
import type { Generic, GenericValue, Substitution, Type } from "../types/type.ts";

export const substituteBound = ({ subject, protocol, arguments: values }: Bound, lookup: Lookup): Bound => ({
  subject: substituteType(subject, lookup),
  protocol,
  arguments: values.map((value) => substituteValue(value, lookup)),
});

const inferenceOf = (scope: Scope, generics: readonly Generic[], preset?: Substitution) =>
  new Inference(generics, { isPositive: (size) => scope.proves(size, ">=", 1) }, preset);

const areInFamily = (generics: readonly Generic[], { solution }: Inference): boolean =>
  generics.every((generic) => {
    const value = solution.get(generic.name);
    return generic.kind !== "element" || value?.kind !== "element" || belongsTo(value.element, generic.family);
  });

/** Those that fit best: with no fault at all, or else with sizes that differ, which the call will report. */
function best<T>(candidates: readonly T[], faultsOf: (candidate: T) => readonly (string | undefined)[]): T[] {
  const scored = candidates.map((candidate) => ({ candidate, faults: faultsOf(candidate) }));
  const exact = scored.filter(({ faults }) => faults.every((code) => code === undefined));
  return (exact.length > 0 ? exact : scored.filter(({ faults }) => !faults.includes("E1102"))).map(
    ({ candidate }) => candidate,
  );
}

function implementationsFor(scope: Scope, key: string, subject: Type, wanted?: Bound) {
  const found = (scope.session.implementations.get(key) ?? []).flatMap((resolve) => {
    const implementation = resolve();
    if (!implementation || (wanted && implementation.meets?.protocol !== wanted.protocol)) return [];
    const { generics, target, meets } = implementation;
    if (target.kind === "record" && (subject.kind !== "record" || subject.declaration !== target.declaration))
      return [];
    const inference = inferenceOf(scope, generics);
    const isAlike =
      inference.match(target, subject) &&
      (wanted?.arguments ?? []).every(
        (value, position) => meets && inference.matchGeneric(meets.arguments[position], value),
      );
    inference.settle();
    return isAlike && areInFamily(generics, inference) ? [{ implementation, inference }] : [];
  });
  return best(found, ({ implementation, inference }) => [
    mismatchOf(scope, subject, inference.partial(implementation.target))?.code,
  ]);
}

const presetOf = ({ subject, protocol, arguments: values }: Bound): Substitution =>
  genericsAs([protocol.self, ...protocol.generics], [{ kind: "type", type: subject }, ...values]);

const assumedBounds = (scope: Scope, subject: Type): Bound[] =>
  scope.frame.bounds.filter((bound) => isSpelledAlike(bound.subject, subject));

/** The methods of that name which a type has. For an operator, only those of the library's protocol for it. */
export function methodsOf(scope: Scope, subject: Type, name: string, only?: Protocol): Method[] {
  const promised = assumedBounds(scope, subject).flatMap((bound): Method[] => {
    const signature = bound.protocol.methods.get(name)?.();
    return signature ? [{ signature, preset: presetOf(bound) }] : [];
  });
  if (promised.length > 0) return promised;
  return implementationsFor(scope, name, subject).flatMap(({ implementation, inference }): Method[] => {
    const { methods, meets } = implementation;
    if (only && meets?.protocol !== only) return [];
    const own = methods.get(name);
    const signature = (own ?? meets?.protocol.methods.get(name))?.() ?? abandon();
    // The library gives tensors the operators' protocols for the sake of generic code, and no methods with them.
    if (signature.inLibrary && subject.kind === "tensor") return [];
    return [{ signature, preset: own || !meets ? undefined : presetOf(substituteBound(meets, inference.solution)) }];
  });
}

/** The method among several whose parameters suit the arguments. */
export function chooseMethod(
  scope: Scope,
  methods: readonly Method[],
  values: readonly (Checked | undefined)[],
): Method {
  const [chosen = methods[0]] = best(methods, ({ signature, preset }) => {
    const inference = inferenceOf(scope, signature.generics, preset);
    const types = signature.parameters.map(({ binding }) => binding.type);
    if (!values.every((value, i) => !value || (types[i] && inference.matchValue(types[i], value)))) return ["E1102"];
    inference.settle();
    return values.map((value, i) => {
      const code = value && mismatchOf(scope, value.type, inference.partial(types[i], inference))?.code;
      return code && value.untyped ? "E1301" : code;
    });
  });
  return chosen;
}

/** The arguments with which a type meets a protocol, as far as they are decided, for inference to use. */
export function offeredArguments(scope: Scope, wanted: Bound): readonly GenericValue[] {
  const assumed = assumedBounds(scope, wanted.subject).find((bound) => bound.protocol === wanted.protocol);
  if (assumed) return assumed.arguments;
  const [found] = implementationsFor(scope, protocolKey(wanted.protocol.name), wanted.subject, wanted);
  return found?.implementation.meets?.arguments.map((value) => substituteValue(value, found.inference.known())) ?? [];
}

function findImplementation(
  scope: Scope,
  wanted: Bound,
): { implementation: Implementation; solution: Substitution } | undefined {
  const found = implementationsFor(scope, protocolKey(wanted.protocol.name), wanted.subject, wanted);
  const complete = found.filter(({ inference }) => inference.open.length === 0);
  const [chosen] = best(complete, ({ implementation, inference }) =>
    faultsOf(scope, wanted, implementation.meets, inference.solution),
  );
  return chosen && { implementation: chosen.implementation, solution: chosen.inference.solution };
}

function faultsOf(scope: Scope, wanted: Bound, offered: Bound | undefined, lookup: Lookup): (string | undefined)[] {
  if (offered?.protocol !== wanted.protocol) return ["E1102"];
  const { subject, arguments: values } = substituteBound(offered, lookup);
  const differ = (a: GenericValue, b: GenericValue) => (genericFault(scope, a, b) ?? genericFault(scope, b, a))?.code;
  return [
    mismatchOf(scope, wanted.subject, subject)?.code,
    ...values.map((value, i) => differ(value, wanted.arguments[i])),
  ];
}

/** Implementations may rest on one another, and this is how deeply. */
const mostDepth = 16;

/** Reports a type that does not meet a protocol, as `user` needs it to. */
export function proveBound(scope: Scope, wanted: Bound, span: Span, user: string, depth = 0): void {
  const isMet = (offered: Bound | undefined, lookup: Lookup) =>
    faultsOf(scope, wanted, offered, lookup).every((code) => !code);
  if (scope.frame.bounds.some((bound) => isMet(bound, new Map()))) return;
  const found = depth < mostDepth ? findImplementation(scope, wanted) : undefined;
  const [subject, protocol] = [showType(wanted.subject), showApplied(wanted.protocol.name, wanted.arguments)];
  if (!found || !isMet(found.implementation.meets, found.solution)) {
    const help =
      wanted.subject.kind === "variable"
        ? `declare it as \`${subject}: ${protocol}\``
        : `write \`implement ${protocol} for ${subject} { … }\``;
    scope.fail("E1106", span, `${subject} does not implement \`${protocol}\`, as \`${user}\` needs`, {
      notes: [`help: ${help}`],
    });
  }
  for (const { claim, text } of found.implementation.requirements) {
    const message = `${subject} implements \`${protocol}\` only where \`${text}\``;
    scope.insist(substituteClaim(claim, found.solution), span, () => ({ code: "E1314", message }));
  }
  for (const bound of found.implementation.bounds)
    proveBound(scope, substituteBound(bound, found.solution), span, user, depth + 1);
}

/** What a call of a protocol's method runs, once the type of `self` is known. */
export function findDispatch(
  method: Signature,
  protocol: Protocol,
  substitution: Substitution,
): { definition: FunctionDefinition; substitution: Substitution } | undefined {
  const [bound] = method.bounds.filter((each) => each.protocol === protocol);
  const found = findImplementation(method.scope, substituteBound(bound, substitution));
  if (!found) return undefined;
  const adapter = found.implementation.adapters.get(method.name)?.();
  return { definition: adapter ?? method, substitution: new Map([...substitution, ...found.solution]) };
}

/** The call that a protocol's method always comes to, if just one type implements it, for the analyses to follow. */
export function soleDispatch({ protocol, scope, name, parameters, result, span }: Signature): Checked | undefined {
  const blocks = protocol && scope.session.implementations.get(protocolKey(protocol.name));
  const [only, ...others] = (blocks ?? [])
    .map((resolve) => resolve())
    .filter((each) => each?.meets?.protocol === protocol);
  const callee = others.length === 0 ? only?.adapters.get(name)?.() : undefined;
  const values = parameters.map(({ binding }) => read(binding, span));
  return callee && { kind: "call", callee, substitution: new Map(), arguments: values, type: result, span };
}
