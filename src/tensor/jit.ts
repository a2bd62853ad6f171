// `jit` and `vmap`: functions of tensors that are traced, and then run as one program.
import { ShapeError } from "../base/shape-error.ts";
import { describe } from "../runtime/entry/coerce.ts";
import type { Storage } from "../runtime/storage.ts";
import { apply } from "./apply.ts";
import { kindOf, operandName } from "./engine/form.ts";
import { type Branch, Memo } from "./engine/memo.ts";
import { Plan } from "./engine/plan.ts";
import { showCall, TraceError } from "./errors.ts";
import { type Leaf, mode, newLeaf, type Switch, setGradient, within } from "./history.ts";
import { convert } from "./library/operations.ts";
import { asFunction, type Callback } from "./library/roles.ts";
import { isPlainObject, mapNest, mostDepth, type Rebuild, rebuilderOf, tensorsIn, tooDeep } from "./nest.ts";
import { Tensor, typed } from "./tensor.ts";
import { type GradientChange, type Source, Trace, type Write } from "./trace.ts";
import { overwrite, refuseIfNeeded } from "./writes.ts";

interface Traced {
  readonly trace: Trace;
  readonly result: unknown;
  readonly gradients: readonly GradientChange[];
}

function traceOf(name: string, f: Callback, values: readonly unknown[], partOf = (x: Tensor) => x.kind): Traced {
  const trace = new Trace(name);
  let position = 0;
  const standIns = values.map((value) => mapNest(name, value, (x) => trace.argument(position++, x, partOf(x))));
  let result: unknown;
  try {
    result = within({ trace }, () => f(...standIns));
  } catch (fault) {
    trace.restoreGradients();
    throw fault;
  }
  const gradients = trace.restoreGradients();
  if (result instanceof Promise) throw new TraceError(`\`${name}\` cannot trace a function that returns a promise`);
  return { trace, result, gradients };
}

/**
 * What a result is to the caller's gradients. One whose backward pass has already run inside the function has nothing
 * more to give, and a leaf that the function made, as an optimiser does, is a new leaf at each call.
 */
function standingOf({ history }: Tensor, trace: Trace): Standing {
  if (history?.origin === "leaf") return history.trace === trace ? "leaf" : "differentiable";
  return history?.step.isPending ? "differentiable" : "detached";
}

type Standing = "differentiable" | "leaf" | "detached";

/** A function for arguments of one structure, and what has to be done after each run of it. */
class Compiled {
  readonly guards: readonly Source<boolean>[];
  /** Absent if the function gives and changes no tensor. */
  private readonly plan: Plan | undefined;
  private readonly sources: readonly Source<Tensor>[];
  private readonly rebuild: Rebuild;
  private readonly standings: readonly Standing[];
  private readonly isDifferentiable: boolean;
  /** In these two, `result` is a position among the plan's results. A gradient without one has been zeroed. */
  private readonly writes: readonly (Omit<Write, "value"> & { readonly result: number })[];
  private readonly gradients: readonly { readonly leaf: GradientChange["leaf"]; readonly result?: number }[];
  private readonly leavesTakenApart: readonly Source<Leaf>[];
  private readonly switches: readonly (readonly [Switch, boolean])[];

  constructor({ trace, result, gradients }: Traced) {
    const returned = tensorsIn(trace.name, result);
    this.standings = returned.map((x) => standingOf(x, trace));
    this.isDifferentiable = this.standings.includes("differentiable");
    const results = returned.map((x, position) => (this.standings[position] === "differentiable" ? x : x.detach()));
    const extra = (value: Tensor) => results.push(value.detach()) - 1;
    this.writes = trace.writtenInputs.map(({ value, ...write }) => ({ ...write, result: extra(value) }));
    this.gradients = gradients.map(({ leaf, gradient }) => ({ leaf, result: gradient && extra(gradient) }));
    this.leavesTakenApart = gradients.length > 0 ? trace.leavesTakenApart : [];
    this.switches = [...trace.setSwitches];
    const { form, sources, reach } = trace.finish(results);
    const kinds = results.map(({ kind }) => kind);
    this.plan = results.length > 0 ? new Plan(trace.name, form, kinds, form, true, reach) : undefined;
    [this.guards, this.sources, this.rebuild] = [trace.guards, sources, rebuilderOf(result)];
  }

  /** The trace took its inputs to be apart, so it cannot show one of them a write to another, or to its gradient. */
  writesToShared(tensors: readonly Tensor[]): boolean {
    const leaves = this.leavesTakenApart;
    if (leaves.length > 1 && new Set(leaves.map((leaf) => leaf(tensors))).size < leaves.length) return true;
    if (this.writes.length === 0 || tensors.length === 0) return false;
    const storages = this.sources.map((source) => source(tensors).storage);
    const isShared = (storage: Storage) => storages.indexOf(storage) !== storages.lastIndexOf(storage);
    return new Set(storages).size < storages.length && this.writes.some(({ operand }) => isShared(storages[operand]));
  }

  /** The backward pass runs the function again, so it needs its inputs as they were before the writes. */
  private keptFromWrites(operands: readonly Tensor[]): Tensor[] {
    const kept = [...operands];
    for (const { operand } of this.writes) kept[operand] = convert(operands[operand], operands[operand].dtype);
    return kept;
  }

  run(tensors: readonly Tensor[]): unknown {
    const { plan, standings, isDifferentiable, writes } = this;
    const operands = this.sources.map((source) => source(tensors));
    for (const { operand, wasRecording } of writes) if (wasRecording) refuseIfNeeded("jit", operands[operand]);
    const inputs = isDifferentiable && writes.length > 0 ? this.keptFromWrites(operands) : operands;
    const results = plan ? apply(plan, inputs, isDifferentiable) : [];
    for (let position = 0; position < results.length; position++) {
      if (standings[position] === "differentiable") continue;
      results[position].history = standings[position] === "leaf" ? newLeaf(results[position]) : undefined;
    }
    for (const { operand, result } of writes) {
      overwrite(operands[operand], results[result]);
      // Its hold would keep a device's block from being used again until the next collection.
      if (results[result].device !== "cpu") results[result].storage.spend();
    }
    for (const { leaf, result } of this.gradients) {
      const target = leaf(tensors);
      // The argument may be a view of the leaf, in another shape.
      setGradient(target, result === undefined ? undefined : typed(results[result].storage, target.kind));
    }
    for (const [flag, value] of this.switches) flag.untraced = value;
    return this.rebuild(results);
  }
}

/** Keys that no argument can be. A map takes -0 for 0. */
const [anArray, anObject, theEnd, aLeaf, aResult, negativeZero] = [
  "array",
  "object",
  "end",
  "leaf",
  "result",
  "-0",
].map(Symbol);

/** Follows the structure of a value through the cache, and collects its tensors. */
function follow<T>(start: Branch<T>, value: unknown, tensors: Tensor[], depth: number): Branch<T> {
  if (value instanceof Tensor) {
    tensors.push(value);
    const branch = start.next(value.kind);
    return value.history ? branch.next(value.history.origin === "leaf" ? aLeaf : aResult) : branch;
  }
  if (depth > mostDepth) throw tooDeep("jit");
  if (Array.isArray(value)) {
    let branch = start.next(anArray);
    for (let item = 0; item < value.length; item++) branch = follow(branch, value[item], tensors, depth + 1);
    return branch.next(theEnd);
  }
  if (ArrayBuffer.isView(value)) {
    throw new TypeError(
      `\`jit\` was given ${describe(value)}, and would not see its elements change: pass \`tensor(data, { dtype })\``,
    );
  }
  if (!isPlainObject(value)) return start.next(Object.is(value, -0) ? negativeZero : value);
  let branch = start.next(anObject);
  for (const name in value) branch = follow(branch.next(name), value[name], tensors, depth + 1);
  return branch.next(theEnd);
}

/** An argument that is a number is part of the key, and may be new at every call. */
const mostTraces = 256;

export function jit(given: unknown): Callback {
  const f = asFunction("jit", given);
  const memo = new Memo<Compiled[]>(Number.POSITIVE_INFINITY);
  let traces = 0;
  return (...values) => {
    if (mode.trace) return f(...values);
    const tensors: Tensor[] = [];
    const branch = follow(memo.root.next(mode.isRecording).next(mode.isDifferentiating), values, tensors, 0);
    let compiled = branch.value?.find(({ guards }) => guards.every((guard) => guard(tensors)));
    if (!compiled) {
      if (++traces % mostTraces === 0) memo.clear();
      compiled = new Compiled(traceOf("jit", f, values));
      branch.value = [compiled, ...(branch.value ?? [])];
    }
    return compiled.writesToShared(tensors) ? f(...values) : compiled.run(tensors);
  };
}

/** `f` on the rows of every tensor among `values`, with its results stacked. */
export function mapRows(name: string, f: Callback, values: readonly unknown[]): unknown {
  const batched = tensorsIn(name, values);
  const rows = batched.at(0)?.shape.at(0);
  if (rows === undefined || batched.some(({ shape }) => shape[0] !== rows)) {
    const kinds = batched.map(({ kind }) => kind);
    throw new ShapeError(`${showCall(name, kinds)}: it needs tensors with one first axis`, { operation: name });
  }
  const { trace, result, gradients } = traceOf(name, f, values, ({ dtype, shape, device }) =>
    kindOf(dtype, shape.slice(1), device),
  );
  const results = tensorsIn(name, result);
  if (results.length === 0) throw new TypeError(`the function of \`${name}\` must return a tensor`);
  if (gradients.length > 0 || trace.writtenInputs.length > 0)
    throw new TraceError(`the function of \`${name}\` must not write to tensors or gradients outside it`);
  const { form, sources, reach } = trace.finish(results);
  const names = batched.map((_, position) => operandName(position)).join(", ");
  const whole = {
    body: `vmap(|${names}| ${form.body})(${names})`,
    operands: form.operands.map((kind, position) => batched[position]?.kind ?? kind),
    sizes: [],
    device: form.device,
  };
  const kinds = results.map(({ dtype, shape, device }) => kindOf(dtype, [rows, ...shape], device));
  const operands = sources.map((source) => source(batched));
  const isDifferentiable = results.some((x) => x.history);
  return rebuilderOf(result)(apply(new Plan(name, whole, kinds, whole, false, reach), operands, isDifferentiable));
}

export function vmap(given: unknown): Callback {
  const f = asFunction("vmap", given);
  return (...values) => mapRows("vmap", f, values);
}
