// Performs a planned operation: runs it, or adds it to the trace in progress, and records it for a backward pass.
import { isFloat } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { Storage, type Watch } from "../runtime/storage.ts";
import { type Kind, showKind } from "./engine/form.ts";
import type { Plan } from "./engine/plan.ts";
import { type History, mode, type Step } from "./history.ts";
import { fromStorage, Tensor, typed } from "./tensor.ts";

const storageAlone = (storage: Storage): Storage => storage;

function run(plan: Plan, operands: readonly Tensor[]): Tensor[] {
  for (let position = 0; position < operands.length; position++) {
    const { elements, length } = operands[position].storage;
    // An array whose buffer has been transferred is empty, and compiled code must not read where it was.
    if (elements !== undefined && elements.length !== length) {
      throw new TypeError(`\`${plan.name}\`: the memory of ${showKind(operands[position])} has been transferred away`);
    }
  }
  const kinds = plan.results;
  if (!kinds) {
    const sized: unknown = plan.run(operands, fromStorage);
    return [sized].flat().filter((result) => result instanceof Tensor);
  }
  const found = plan.run(operands, storageAlone);
  if (found instanceof Storage) return [typed(found, kinds[0])];
  invariant(Array.isArray(found), "an operation gives a tensor or a tuple");
  return found.map((storage, position) => typed(storage, kinds[position]));
}

let steps = 0;

function newStep(
  plan: Plan | undefined,
  operands: readonly Tensor[],
  sources: readonly (History | undefined)[],
  watches: readonly Watch[],
): Step {
  return { order: steps++, plan, operands, sources, watches, outcomes: [], held: undefined, isPending: true };
}

function attach(step: Step, result: Tensor, kind: Kind): void {
  const outcome = isFloat(kind.dtype) ? ({ origin: "step", kind, step } as const) : undefined;
  step.outcomes.push(outcome);
  result.history = outcome;
}

export const positionsOf = (items: readonly unknown[]): number[] => {
  const positions: number[] = [];
  for (let position = 0; position < items.length; position++) if (items[position]) positions.push(position);
  return positions;
};

function watchOf({ storage }: Tensor): Watch {
  storage.watch ??= { readers: 0, operation: "", isStale: false };
  return storage.watch;
}

function record(plan: Plan, operands: readonly Tensor[], results: readonly Tensor[]): void {
  const sources = operands.map((operand) => operand.history);
  const step = newStep(plan, operands, sources, operands.map(watchOf));
  for (const result of results) attach(step, result, result.kind);
  if (mode.trace) for (const result of results) mode.trace.carries(result);
  if (mode.trace || mode.isDifferentiating) return;
  const { reads } = plan.pullback(positionsOf(sources), positionsOf(step.outcomes));
  step.held = step.watches.filter((_, position) => reads[position]);
  for (const watch of step.held) {
    watch.readers++;
    watch.operation = plan.name;
  }
}

export function apply(plan: Plan, operands: readonly Tensor[], isDifferentiable = plan.isDifferentiable): Tensor[] {
  let isRecorded = false;
  if (mode.isRecording && isDifferentiable) {
    for (let position = 0; position < operands.length; position++) isRecorded ||= !!operands[position].history;
  }
  const results = mode.trace ? mode.trace.apply(plan, operands, isRecorded) : run(plan, operands);
  if (isRecorded) record(plan, operands, results);
  return results;
}

/** The same memory under another shape. */
export function viewOf(x: Tensor, kind: Kind): Tensor {
  mode.trace?.meets(x);
  const view = typed(x.storage, kind);
  if (mode.isRecording) view.history = x.history;
  return view;
}

/** A view with a history of its own, through which gradients reach `x` if that requires them. */
export function watched(x: Tensor): Tensor {
  const view = typed(x.storage, x.kind);
  attach(newStep(undefined, [x], [mode.isRecording ? x.history : undefined], []), view, x.kind);
  if (view.history) mode.trace?.watches(view.history, x);
  return view;
}
