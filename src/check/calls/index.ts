// Calling a function that has a signature: inferring its generics, fitting its arguments and proving its requirements.
import type { Span } from "../../base/source.ts";
import { listNames } from "../../base/spelling.ts";
import { asVariable, type Dim } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { isFixed, leastRank } from "../../shapes/axes.ts";
import { isLinear } from "../analyses/linearity.ts";
import { asData } from "../declarations/annotations.ts";
import { sizeOfValue } from "../declarations/sizes.ts";
import type { Method, Signature, Slot } from "../items.ts";
import { promised } from "../library/promises.ts";
import { block, type Checked, hold, isInvalid, isPure, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import { belongsTo, isDType, isFloatElement, widened } from "../types/elements.ts";
import { fitTo, type Role, refuse } from "../types/fit.ts";
import { hasHoles } from "../types/holes.ts";
import { Inference } from "../types/inference.ts";
import { showElement, showType } from "../types/show.ts";
import { namesInSize, substituteClaim, substituteSize, substituteType } from "../types/substitute.ts";
import { mismatchOf } from "../types/subtyping.ts";
import { type Generic, invalid, plain, type Substitution, tensor } from "../types/type.ts";
import { followMagnitude } from "../values/arithmetic.ts";
import { isNamed } from "../values/integers.ts";
import { adviceOnArgument, complaintOn } from "./advice.ts";
import { type Argument, matchArguments, type Site, shapeOfArgument, sizeOfArgument } from "./arguments.ts";
import { giveGenerics } from "./generics.ts";
import { offeredArguments, proveBound, substituteBound } from "./protocols.ts";

type ValueSlot = Extract<Slot, { kind: "value" }>;

/** An argument that has nothing to say about its own type, and is better checked once the others have had their say. */
function needsContext({ syntax }: Argument): boolean {
  if (syntax?.kind === "placeholder") return true;
  if (syntax?.kind !== "call" || syntax.callee.kind !== "name" || syntax.generics.length > 0) return false;
  return syntax.arguments.length === 0 || syntax.callee.text === "load";
}

/** One call, while its generics are worked out. */
class Application {
  readonly prelude: Statement[] = [];
  readonly inference: Inference;
  /** What the expected result suggests, which counts only where the arguments leave a choice. */
  private readonly suggested: Inference;
  private readonly values = new Map<Slot, Checked>();
  /** The arguments whose structure is not their parameter's. */
  private readonly misfits: ValueSlot[] = [];
  /** The parameter whose argument decided each generic. */
  private readonly origins = new Map<string, string>();
  private readonly slots: readonly ValueSlot[];

  constructor(
    private readonly scope: Scope,
    private readonly signature: Signature,
    private readonly site: Site,
    preset: Substitution | undefined,
  ) {
    this.slots = signature.slots.filter((slot) => slot.kind === "value");
    const sizes = this.slots.flatMap(({ size }): Generic[] => (size ? [{ kind: "dim", name: size }] : []));
    const options = { isPositive: (size: Dim) => scope.proves(size, ">=", 1), promotes: signature.inLibrary };
    this.inference = new Inference([...signature.generics, ...sizes], options, preset);
    this.suggested = new Inference(signature.generics, options);
    if (site.goal && !site.goal.role?.discards) this.suggested.match(signature.result, site.goal.type);
    this.suggested.settle();
  }

  private roleOf(slot: ValueSlot): Role {
    const { name, size, parameter } = slot;
    const { name: callee, inLibrary } = this.signature;
    const notes = () => {
      const value = this.values.get(slot);
      const alone = new Inference(this.signature.generics, { isPositive: () => false });
      if (value) alone.matchValue(parameter.binding.type, value);
      alone.settle();
      const misfit = { parameter: parameter.binding, found: value?.type, alone: alone.solution };
      return adviceOnArgument(callee, misfit, this.inference.solution, this.origins);
    };
    return {
      what: `${this.signature.isConstructor ? "field" : "argument"} \`${name}\` of \`${callee}\``,
      notes,
      promotes: inLibrary,
      unproved: inLibrary && size ? "E1314" : undefined,
    };
  }

  /** An integer whose value the signature mentions. */
  private takeSize(slot: ValueSlot, size: string, argument: Argument): Checked {
    const { scope } = this;
    const { type } = slot.parameter.binding;
    const steps: Statement[] = [];
    const element = type.kind === "tensor" ? widened(type.element) : plain("i64");
    const reader = { scope, prelude: steps, allowsMutable: true };
    // Arithmetic in a narrower type wraps, and so cannot be read as that of dimensions.
    const dim = isDType(element, "i64")
      ? sizeOfArgument(reader, argument)
      : sizeOfValue(reader, argument.check({ type: tensor(element, []), role: this.roleOf(slot) }));
    this.inference.set(size, { kind: "dim", dim });
    return block(steps, { ...sizeAt(dim, argument.span), type: tensor(element, []) });
  }

  private take(slot: ValueSlot, argument: Argument, isInOrder: boolean): void {
    const { scope, inference } = this;
    const { type } = slot.parameter.binding;
    const defined = scope.defined.size;
    const hint = inference.partial(type, type.kind === "function" ? inference : this.suggested);
    const { size } = slot;
    let value = size ? this.takeSize(slot, size, argument) : argument.check({ type: hint });
    // Arguments run in the order of the parameters, and one that comes earlier there may mention a size of this one.
    if (!isInOrder && !isPure(value) && (scope.defined.size > defined || argument.name) && value.kind !== "lambda") {
      value = hold(this.prelude, value);
    }
    this.values.set(slot, value);
    const { open } = inference;
    if (!isInvalid(value) && !inference.matchValue(type, value)) this.misfits.push(slot);
    for (const { name, kind } of open) {
      // An element may yet be promoted by a later argument.
      if (kind !== "element" && !inference.isOpen(name) && !inference.isTentative(name))
        this.origins.set(name, slot.name);
    }
  }

  takeArguments(): void {
    const { scope, signature, site, inference, prelude } = this;
    const wanted = signature.slots.map((slot) => ({
      name: slot.name,
      optional: slot.kind === "shape" || slot.parameter.optional || slot.default !== undefined,
      origin: slot.kind === "shape" ? slot.origin : slot.parameter.binding.span,
    }));
    const { named } = matchArguments(scope, signature.name, wanted, site.arguments, site.span);
    giveGenerics(scope, signature, site, inference, prelude);
    const slotOf = new Map(signature.slots.map((slot) => [named.get(slot.name), slot]));
    const given = site.arguments.flatMap((argument) => slotOf.get(argument) ?? []);
    const isInOrder = given.every(
      (slot, position) =>
        position === 0 || signature.slots.indexOf(slot) > signature.slots.indexOf(given[position - 1]),
    );
    const waiting: [ValueSlot, Argument][] = [];
    for (const [position, slot] of given.entries()) {
      const argument = site.arguments[position];
      if (slot.kind === "shape")
        inference.set(slot.generic, { kind: "axes", axes: shapeOfArgument({ scope, prelude }, argument) });
      else if (
        slot.parameter.binding.type.kind === "function" ||
        (needsContext(argument) && hasHoles(inference.partial(slot.parameter.binding.type)))
      ) {
        waiting.push([slot, argument]);
      } else this.take(slot, argument, isInOrder);
    }
    if ([...this.values.values()].some(isInvalid)) abandon();
    this.takeDefaults(named);
    this.settle();
    for (const [slot, argument] of waiting) {
      this.reportMisfit();
      this.take(slot, argument, false);
      this.settle();
    }
    if (
      [...this.values.values()].some(isInvalid) ||
      this.slots.some(({ parameter }) => parameter.binding.type === invalid)
    )
      abandon();
  }

  private takeDefaults(named: ReadonlyMap<string, Argument>): void {
    const { inference, scope, signature } = this;
    for (const slot of this.slots) {
      if (!slot.size || named.has(slot.name)) continue;
      inference.settle([], false);
      const dim = slot.default?.integer;
      const isKnown =
        dim &&
        slot.default?.exact &&
        isNamed(scope, dim) &&
        ![...namesInSize(dim)].some((name) => inference.isOpen(name));
      const message = `\`${slot.name}\` must be given: the sizes of \`${signature.name}\` depend on it`;
      const size = isKnown ? dim : scope.fail("E1103", this.site.span, message);
      inference.set(slot.size, { kind: "dim", dim: substituteSize(size, inference.solution) });
    }
  }

  private settle(): void {
    const { inference, signature, scope } = this;
    for (const [name, value] of this.suggested.solution) {
      const tentative = inference.isTentative(name) ? inference.solution.get(name) : undefined;
      const generic = signature.generics.find((each) => each.name === name);
      if (tentative?.kind === "element" && value.kind === "element" && generic?.kind === "element") {
        const isPossible =
          belongsTo(value.element, generic.family) &&
          (isFloatElement(value.element) || !isFloatElement(tentative.element));
        if (isPossible && !isDType(value.element, "bool")) inference.set(name, value);
      } else if (tentative) inference.set(name, value);
    }
    const claims = signature.requirements.map(({ claim }) => claim);
    inference.settle(claims, false);
    if (this.site.goal?.role) inference.widenTo(this.suggested.solution);
    inference.settle(claims);
    for (const bound of signature.bounds) {
      const wanted = substituteBound(bound, inference.known(inference));
      if (hasHoles(wanted.subject)) continue;
      for (const [position, value] of offeredArguments(scope, wanted).entries())
        inference.matchGeneric(bound.arguments[position], value);
      inference.settle(claims);
    }
  }

  /** An argument of the wrong structure leaves generics open, and is the better thing to report. */
  private reportMisfit(): void {
    const { inference, scope } = this;
    const slot = this.misfits.find(({ parameter }) => hasHoles(inference.partial(parameter.binding.type, inference)));
    const value = slot && this.values.get(slot);
    if (!slot || !value) return;
    const [found, target] = [value.type, substituteType(slot.parameter.binding.type, inference.solution)];
    if (found.kind === "tensor" && target.kind === "tensor") {
      const hasRank = !isFixed(target.shape) || target.shape.length === found.shape.length;
      if (target.element.kind === "index" && found.element.kind !== "index" && hasRank) {
        const notes = ["help: `as index<N>` checks at run time that integers lie in `0..N`"];
        refuse(scope, value, target, this.roleOf(slot), { code: "E1102", message: "", notes });
      }
      const label = `its rank must be ${isFixed(target.shape) ? "" : "at least "}${leastRank(target.shape)}`;
      refuse(scope, value, target, this.roleOf(slot), { code: "E1301", message: "", label, notes: [] });
    }
    const code = mismatchOf(scope, found, target)?.code === "E1301" ? "E1301" : "E1102";
    refuse(scope, value, target, this.roleOf(slot), { code, message: "", notes: [] });
  }

  /** Every generic has a value, which is of its kind and bound. */
  solve(): Substitution {
    const { scope, signature, site, inference } = this;
    const { name: callee } = signature;
    this.reportMisfit();
    if (inference.open.length > 0 && site.goal) {
      inference.match(signature.result, site.goal.type);
      this.settle();
    }
    for (const bound of signature.bounds) {
      const wanted = substituteBound(bound, inference.solution);
      const isDecided = inference.open.length === 0 || !hasHoles(inference.partial(bound.subject, inference));
      if (
        isDecided &&
        (inference.open.length === 0 ||
          offeredArguments(scope, substituteBound(bound, inference.known(inference))).length === 0)
      ) {
        proveBound(scope, wanted, site.span, callee);
      }
    }
    if (inference.open.length > 0) this.reportOpen();
    for (const generic of signature.generics) {
      const value = inference.solution.get(generic.name);
      const shown = showName(generic.name);
      if (value?.kind === "element" && generic.kind === "element" && !belongsTo(value.element, generic.family)) {
        const notes =
          value.element.kind === "variable"
            ? [`help: declare it as \`${showElement(value.element)}: ${generic.family}\``]
            : ["help: convert the argument with `as`"];
        scope.fail(
          "E1106",
          site.span,
          `\`${callee}\` needs \`${shown}: ${generic.family}\`, and ${showElement(value.element)} is not`,
          { notes },
        );
      }
      if (value?.kind === "type") asData(scope, value.type, site.span);
      if (value?.kind === "type" && isLinear(value.type) && signature.inLibrary && !signature.protocol) {
        scope.fail(
          "E1402",
          site.span,
          `\`${callee}\` may copy or drop its \`${shown}\`, so it cannot take the linear ${showType(value.type)}`,
        );
      }
      if (value?.kind === "dim" && inference.derived.has(generic.name)) {
        scope.insist(compare(value.dim, ">=", 0), site.span, () => ({
          code: "E1314",
          message: `this call makes \`${shown}\` of \`${callee}\` ${showDim(value.dim)}, which must not be negative`,
        }));
      }
    }
    return inference.solution;
  }

  private reportOpen(): never {
    const { scope, signature, site, inference } = this;
    if (site.goal?.type.kind === "invalid") abandon();
    const names = inference.open.map(({ name }) => showName(name));
    const shape = signature.slots.find((slot) => slot.kind === "shape" && inference.isOpen(slot.generic));
    const help = shape
      ? `pass \`${shape.name}\``
      : `write \`${signature.name}<${names.map((name) => `${name}=…`).join(", ")}>(…)\``;
    return scope.fail("E1305", site.span, `cannot infer ${listNames(names)} in this call of \`${signature.name}\``, {
      notes: [`help: ${help}, or give the result a type`],
    });
  }

  fitArguments(solution: Substitution): (Checked | undefined)[] {
    const { scope } = this;
    return this.slots.map((slot) => {
      const value = this.values.get(slot);
      const { binding } = slot.parameter;
      if (value?.borrowed && isLinear(value.type) && !this.signature.borrowed.has(binding)) {
        scope.fail(
          "E1402",
          value.span,
          `\`${this.signature.name}\` uses up \`${slot.name}\`, so it cannot be lent with \`&\``,
        );
      }
      const type = substituteType(binding.type, solution);
      const size = value || !slot.size ? undefined : solution.get(slot.size);
      // The requirements were assumed of a default's value, so that its type has to be proved here too.
      if (size?.kind === "dim") fitTo(scope, sizeAt(size.dim, this.site.span), type, this.roleOf(slot));
      return value && fitTo(scope, value, type, this.roleOf(slot));
    });
  }
}

/** `f32[B, T, D]` passed for `f32[T, B, D]`. */
function warnOfExchange(scope: Scope, signature: Signature, solution: Substitution, span: Span): void {
  const meanings = new Map<string, string>();
  for (const { name } of signature.generics) {
    const value = solution.get(name);
    const size = value?.kind === "dim" ? asVariable(value.dim) : undefined;
    if (size) meanings.set(showName(name), showName(size));
  }
  const [own, other] = [...meanings].find(([a, b]) => a !== b && meanings.get(b) === a) ?? [];
  if (!own) return;
  scope.report("W2005", span, `this call exchanges \`${own}\` and \`${other}\``, {
    label: `\`${signature.name}\` takes this \`${other}\` as its \`${own}\`, and this \`${own}\` as its \`${other}\``,
    notes: [
      `help: transpose the argument, or, if it is meant, write \`${signature.name}<${own}=${other}, ${other}=${own}>(…)\``,
    ],
  });
}

function proveRequirements(scope: Scope, signature: Signature, solution: Substitution, span: Span): void {
  for (const requirement of signature.requirements)
    scope.insist(substituteClaim(requirement.claim, solution), span, () =>
      complaintOn(signature, requirement, solution),
    );
}

export function callFunction(scope: Scope, { signature, preset }: Method, site: Site): Checked {
  const { span } = site;
  const application = new Application(scope, signature, site, preset);
  application.takeArguments();
  const solution = application.solve();
  const values = application.fitArguments(solution);
  proveRequirements(scope, signature, solution, span);
  const type = substituteType(signature.result, solution);
  if (signature.isConstructor) {
    return block(application.prelude, { kind: "aggregate", items: values.flatMap((value) => value ?? []), type, span });
  }
  if (!signature.inLibrary && site.generics.length === 0) warnOfExchange(scope, signature, solution, span);
  const substitution = new Map(
    [...solution].filter(([name]) => signature.generics.some((generic) => generic.name === name)),
  );
  const call: Checked = {
    kind: "call",
    callee: signature,
    substitution,
    sizes: solution,
    arguments: values,
    type,
    span,
  };
  if (!signature.inLibrary) return block(application.prelude, call);
  return block(
    application.prelude,
    promised(signature.name, signature.name === "abs" ? followMagnitude(scope, call, values[0]) : call),
  );
}
