// The backward pass over recorded steps, and the functions that take derivatives with it.
//
// A step's derivative is the language's `vjp` of the step's own expression, and is performed like any other operation.
// So it can be recorded in turn, for higher orders, or traced.
import { isFloat } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { apply, positionsOf, viewOf, watched } from "./apply.ts";
import { showKind } from "./engine/form.ts";
import { AutogradError, mixed, showCall } from "./errors.ts";
import { gradientOf, type History, mode, type Step, setGradient, within } from "./history.ts";
import { accumulate, convert, filled } from "./library/operations.ts";
import { asFunction, asTensor, type Callback } from "./library/roles.ts";
import { mapNest, mapNests, tensorsIn } from "./nest.ts";
import { Tensor, tensor } from "./tensor.ts";

type Cotangents = Map<History, Tensor>;

function add(cotangents: Cotangents, history: History, cotangent: Tensor): void {
  const shaped = cotangent.kind === history.kind ? cotangent : viewOf(cotangent, history.kind);
  const earlier = cotangents.get(history);
  cotangents.set(history, earlier ? accumulate(earlier, shaped) : shaped);
}

/** The steps behind these histories, from `first` on, latest first. `goesBeyond` if anything earlier is behind them. */
function stepsBehind(roots: Iterable<History>, first = 0): { steps: Step[]; goesBeyond: boolean } {
  const found = new Set<Step>();
  let goesBeyond = false;
  const reach = (history: History | undefined) => {
    if (history?.origin === "step" && history.step.order >= first) found.add(history.step);
    else goesBeyond ||= !!history;
  };
  for (const root of roots) reach(root);
  for (const step of found) for (const source of step.sources) reach(source);
  return { steps: [...found].sort((a, b) => b.order - a.order), goesBeyond };
}

/** Trades the cotangents of a step's results for those of the `asked` operands that they reach. */
function pullBack(step: Step, asked: readonly number[], cotangents: Cotangents): void {
  const { plan, operands, sources, outcomes, watches } = step;
  const found = outcomes.map((outcome) => outcome && cotangents.get(outcome));
  const seeds = found.filter((seed) => seed !== undefined);
  if (seeds.length === 0 || asked.length === 0) return;
  for (const outcome of outcomes) if (outcome) cotangents.delete(outcome);
  const seeded = positionsOf(found);
  const wanted = plan?.reached(asked, seeded) ?? asked;
  if (wanted.length === 0) return;
  const derivative = plan?.pullback(wanted, seeded);
  const spoiled = watches.findIndex(({ isStale }, position) => isStale && derivative?.reads[position]);
  if (plan && spoiled >= 0) {
    const call = showCall(plan.name, plan.form.operands);
    const operand = showKind(operands[spoiled]);
    throw new AutogradError(`the backward pass of ${call} needs ${operand}, which has since been written to`);
  }
  const gradients = derivative ? apply(derivative, [...operands, ...seeds]) : seeds;
  for (const [place, position] of wanted.entries()) {
    const source = sources[position];
    if (source) add(cotangents, source, gradients[place]);
  }
}

function seedFor(operation: string, result: Tensor, given: unknown): Tensor {
  if (given === undefined) return filled(result.kind, 1);
  const { device } = result;
  const seed = asTensor(operation, typeof given === "number" ? tensor(given, { dtype: "f64", device }) : given);
  if (seed.device !== device) throw mixed(operation, [result.kind, seed.kind], [device, seed.device]);
  // A copy, so that a gradient never shares the caller's memory.
  if (`${seed.shape}` === `${result.shape}`) return convert(seed, result.dtype);
  const message = `\`${operation}\` of ${showKind(result)} needs a seed of that shape, and got ${showKind(seed)}`;
  throw new ShapeError(message, { operation });
}

/** Adds to the `grad` of every leaf behind `self`. */
export function backward(self: unknown, seed?: unknown): void {
  const result = asTensor("backward", self);
  const { history } = result;
  if (!history) {
    throw new AutogradError(
      `\`backward\` of ${showKind(result)}: it does not come from a tensor with \`requiresGrad\`, ` +
        "or was computed inside `noGrad`",
    );
  }
  within({ isRecording: false }, () => {
    const cotangents: Cotangents = new Map();
    add(cotangents, history, seedFor("backward", result, seed));
    const { steps } = stepsBehind([history]);
    for (const step of steps) pullBack(step, positionsOf(step.sources), cotangents);
    for (const step of steps) {
      if (step.held) for (const watch of step.held) watch.readers--;
      step.held = undefined;
      step.isPending = false;
    }
    for (const [leaf, cotangent] of cotangents) {
      if (leaf.origin !== "leaf" || !leaf.owner.requiresGrad) continue;
      const earlier = gradientOf(leaf);
      setGradient(leaf, earlier ? accumulate(earlier, cotangent) : cotangent);
    }
  });
}

export function noGrad(given: unknown): unknown {
  return within({ isRecording: false }, asFunction("noGrad", given));
}

type Seeds = readonly (readonly [result: Tensor, cotangent: unknown])[];

/** A call of `f` that has been recorded. `targets` are the steps that made the floats of `x`. */
interface Recorded {
  readonly x: unknown;
  readonly targets: readonly Step[];
  readonly value: unknown;
}

function recordCall(operation: string, f: Callback, given: unknown): Recorded {
  const targets: Step[] = [];
  const x = mapNest(operation, typeof given === "number" ? tensor(given) : given, (leaf) => {
    const variable = isFloat(leaf.dtype) ? watched(leaf) : leaf;
    if (variable.history?.origin === "step") targets.push(variable.history.step);
    return variable;
  });
  if (targets.length === 0) {
    const found = describe(given);
    throw new AutogradError(`\`${operation}\` cannot differentiate with respect to ${found}, which holds no floats`);
  }
  return { x, targets, value: within({ isRecording: true, isDifferentiating: true }, () => f(x)) };
}

const stepsFrom = (targets: readonly Step[], results: readonly Tensor[]) =>
  stepsBehind(
    results.flatMap(({ history }) => history ?? []),
    targets[0].order,
  );

/** Only if `f` also used a tensor that had one, or inside another derivative. */
const keepsHistory = (goesBeyond: boolean): boolean => mode.isRecording && (goesBeyond || mode.isDifferentiating);

/** The gradient with respect to `x`, and whether its steps were recorded. */
function gradientFor(
  operation: string,
  { x, targets }: Recorded,
  seeds: Seeds,
): { gradient: unknown; isRecording: boolean } {
  const { steps, goesBeyond } = stepsFrom(
    targets,
    seeds.map(([result]) => result),
  );
  const isRecording = keepsHistory(goesBeyond);
  return within({ isRecording, isDifferentiating: true }, () => {
    const cotangents: Cotangents = new Map();
    for (const [result, seed] of seeds) {
      const cotangent = seedFor(operation, result, seed);
      if (result.history) add(cotangents, result.history, cotangent);
    }
    const useful = new Set(targets);
    const wantedOf = ({ sources }: Step) =>
      positionsOf(sources.map((source) => source?.origin === "step" && useful.has(source.step)));
    for (const step of steps.toReversed()) if (wantedOf(step).length > 0) useful.add(step);
    for (const step of steps) pullBack(step, wantedOf(step), cotangents);
    const gradient = mapNest(
      operation,
      x,
      ({ history, kind }) => (history && cotangents.get(history)) ?? filled(kind, 0),
    );
    return { gradient, isRecording };
  });
}

const detached = (operation: string, nest: unknown): unknown => mapNest(operation, nest, (x) => x.detach());

/** `f(x)`, and its gradient with respect to the nest `x`. Both keep a history, or neither. */
function differentiate(
  operation: string,
  f: Callback,
  x: unknown,
  seedsOf: (value: unknown) => Seeds,
): [value: unknown, gradient: unknown] {
  const call = recordCall(operation, f, x);
  const { gradient, isRecording } = gradientFor(operation, call, seedsOf(call.value));
  return [isRecording ? call.value : detached(operation, call.value), gradient];
}

function withValue(operation: string, given: unknown, allowsExtra: boolean): (...values: unknown[]) => unknown[] {
  const f = asFunction(operation, given);
  return (x, ...others) =>
    differentiate(
      operation,
      (variables) => f(variables, ...others),
      x,
      (value) => {
        const result: unknown = allowsExtra && Array.isArray(value) && value.length === 2 ? value[0] : value;
        if (result instanceof Tensor && result.numel === 1 && isFloat(result.dtype)) return [[result, undefined]];
        throw new ShapeError(`\`${operation}\` needs a function that returns one float, found ${describe(result)}`, {
          kind: "InvalidOperation",
          code: "E1501",
          operation,
        });
      },
    );
}

export const valueAndGrad = (f: unknown): Callback => withValue("valueAndGrad", f, true);

export function grad(f: unknown): Callback {
  const both = withValue("grad", f, false);
  return (...values) => both(...values)[1];
}

function paired(operation: string, value: unknown, cotangent: unknown): Seeds {
  const seeds: [Tensor, Tensor][] = [];
  mapNests(operation, [value, cotangent], ([result, seed]) => seeds.push([result, seed]));
  return seeds;
}

export function vjp(f: unknown, x: unknown, cotangent: unknown): [value: unknown, gradient: unknown] {
  return differentiate("vjp", asFunction("vjp", f), x, (value) => paired("vjp", value, cotangent));
}

/** The backward pass is the linear map `Jᵀ`, so its own backward pass is `J`. `f` runs once: it may draw random numbers. */
export function jvp(f: unknown, x: unknown, tangent: unknown): [value: unknown, tangent: unknown] {
  const call = recordCall("jvp", asFunction("jvp", f), x);
  const { value, targets } = call;
  const zeros = mapNest("jvp", value, ({ kind }) => filled(kind, 0));
  const transposed = (cotangent: unknown) => gradientFor("jvp", call, paired("jvp", value, cotangent)).gradient;
  const [, pushed] = differentiate("jvp", transposed, zeros, (gradient) => paired("jvp", gradient, tangent));
  const kept = (nest: unknown) =>
    keepsHistory(stepsFrom(targets, tensorsIn("jvp", nest)).goesBeyond) ? nest : detached("jvp", nest);
  return [kept(value), kept(pushed)];
}
