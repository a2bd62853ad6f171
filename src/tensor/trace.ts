// Writes down what a JavaScript function does with tensors, as a function of the language.
//
// Every tensor that it meets and did not compute is an input, read afresh at each run. What it writes into such a
// tensor, and the gradients that it leaves in one, are further results, which are put in their places after each run.

import { present } from "../base/invariant.ts";
import { limits } from "../base/limits.ts";
import { type AddressSpace, Storage } from "../runtime/storage.ts";
import {
  axisName,
  type Device,
  type Form,
  type Kind,
  literalBody,
  operandName,
  reshaped,
  showKind,
  tupleOf,
} from "./engine/form.ts";
import type { Plan } from "./engine/plan.ts";
import { mixed, showCall, TraceError } from "./errors.ts";
import { type Leaf, mode, newLeaf, type Switch } from "./history.ts";
import { type Tensor, typed } from "./tensor.ts";

/** Finds something that a run needs, given the tensors among its arguments. */
export type Source<T> = (tensors: readonly Tensor[]) => T;

interface Variable {
  readonly name: string;
  readonly kind: Kind;
  /** Whether a gradient could pass through it to an input. */
  isTracked: boolean;
}

interface Input {
  readonly variable: Variable;
  source: Source<Tensor>;
}

export interface GradientChange {
  readonly leaf: Source<Leaf>;
  /** Undefined if it has been zeroed. */
  readonly gradient: Tensor | undefined;
}

export interface Write {
  /** The position of its target among the inputs. */
  readonly operand: number;
  /** Stands for the target's elements at the end. */
  readonly value: Tensor;
  /** Outside `noGrad`, where a pending backward pass forbids it. */
  readonly wasRecording: boolean;
}

const nowhere: AddressSpace = {
  read() {
    throw new TraceError(
      "this tensor was made while a function was traced, and has no elements: return it from that function instead",
    );
  },
};

const standIn = (kind: Kind): Tensor => typed(Storage.leased(kind.dtype, kind.count, nowhere, 0, nowhere), kind);

const isStandIn = ({ storage }: Tensor): boolean => storage.space === nowhere;

export class Trace {
  /** What must still hold for the trace to stand for the function. */
  readonly guards: Source<boolean>[] = [];
  /** The last value that the function gave to each. */
  readonly setSwitches = new Map<Switch, boolean>();
  private readonly inputs = new Map<Storage, Input>();
  private readonly variables = new Map<Storage, Variable>();
  private readonly statements: string[] = [];
  private named = 0;
  private readonly devices = new Set<Device>();
  /** Made from JavaScript's data by the traced function, and so its own. */
  private readonly locals = new Set<Storage>();
  private readonly written = new Map<Storage, Tensor>();
  private readonly writtenWhileRecording = new Set<Storage>();
  private readonly leavesOfArguments = new Map<Leaf, Source<Leaf>>();
  private readonly gradients = new Map<Leaf, { readonly before: Leaf; isChanged: boolean }>();

  /** `name` is that of the function that traces, for errors. */
  constructor(readonly name: string) {}

  /** Stands for the tensor at this position among the arguments, or for a part of it of another kind. */
  argument(position: number, { history }: Tensor, kind: Kind): Tensor {
    const tensor = this.input(kind, (tensors) => tensors[position], !!history);
    if (!history) return tensor;
    const state = history.origin === "leaf" ? { gradient: history.gradient, isZeroed: history.isZeroed } : {};
    const leaf: Leaf = { ...newLeaf(kind), ...state, trace: undefined };
    this.leavesOfArguments.set(leaf, (tensors) => {
      const actual = tensors[position].history;
      if (actual?.origin === "leaf") return actual;
      throw new TraceError(`\`backward\` inside \`${this.name}\` cannot reach what an argument was computed from`);
    });
    tensor.history = leaf;
    return tensor;
  }

  apply({ name, form, results }: Plan, operands: readonly Tensor[], isRecorded: boolean): Tensor[] {
    if (!results) {
      const call = showCall(name, form.operands);
      throw new TraceError(`${call} cannot be traced by \`${this.name}\`: its elements decide its result's size`);
    }
    if (this.statements.length >= limits.tracedOperations) {
      const advice = "trace one turn of the loop, and call that again and again";
      throw new TraceError(`\`${this.name}\` traces ${limits.tracedOperations} operations at most: ${advice}`);
    }
    this.devices.add(form.device);
    const bindings = form.operands.map((kind, position) => {
      const value = this.spell(operands[position], kind, isRecorded);
      // The body's sizes become numbers, while under `vmap` an input's are names: the checker must see that they agree.
      const isMeasured = kind.shape.some((_, axis) => form.body.includes(`$${axisName(position, axis)}`));
      return `let ${operandName(position)} = ${isMeasured ? reshaped(value, kind.shape) : value}; `;
    });
    const tensors = results.map(standIn);
    const names = tensors.map(({ storage, kind }) => this.define(storage, kind, isRecorded).name);
    this.statements.push(`let ${tupleOf(names)} = { ${bindings.join("")}${literalBody(form)} };`);
    return tensors;
  }

  /** Captures a tensor of which only a view will be used, so that a change of its `requiresGrad` is noticed. */
  meets(tensor: Tensor): void {
    this.variableOf(tensor);
  }

  made(storage: Storage): void {
    this.locals.add(storage);
  }

  /** Throws unless the elements are the same at every run. */
  reads(tensor: Tensor, operation: string): void {
    if (this.locals.has(tensor.storage) && !this.written.has(tensor.storage)) return;
    throw new TraceError(
      `\`${operation}\` reads the elements of ${showKind(tensor)}, which are not known while \`${this.name}\` traces: ` +
        "return the tensor, and read it outside; to choose by a value, use `select`",
    );
  }

  /** `from` has the shape and the element type of `target`. */
  writes(target: Tensor, from: Tensor): void {
    const value = this.spell(from, from.kind, false);
    this.variableOf(target);
    this.written.set(target.storage, target);
    if (mode.isRecording) this.writtenWhileRecording.add(target.storage);
    this.statements.push(`let ${this.define(target.storage, from.kind, false).name} = ${value};`);
  }

  readsSwitch(flag: Switch): void {
    if (!this.setSwitches.has(flag)) this.guards.push(isSetTo(flag, flag.untraced));
  }

  readsGradient(leaf: Leaf): void {
    if (leaf.trace === this || this.gradients.has(leaf)) return;
    this.gradients.set(leaf, { before: { ...leaf }, isChanged: false });
    const [actual, hadGradient, wasZeroed] = [this.sourceOfLeaf(leaf), !!leaf.gradient, leaf.isZeroed];
    this.guards.push((tensors) => !!actual(tensors).gradient === hadGradient && actual(tensors).isZeroed === wasZeroed);
    if (hadGradient) leaf.gradient = this.input(leaf.kind, (tensors) => present(actual(tensors).gradient, "gradient"));
  }

  changesGradient(leaf: Leaf): void {
    if (leaf.trace === this) return;
    this.gradients.set(leaf, { before: this.gradients.get(leaf)?.before ?? { ...leaf }, isChanged: true });
  }

  /** Leaves every gradient as it was before the trace, and says what the trace made of them. */
  restoreGradients(): GradientChange[] {
    return [...this.gradients].flatMap(([leaf, { before, isChanged }]) => {
      const { gradient } = leaf;
      Object.assign(leaf, before);
      return isChanged ? [{ leaf: this.sourceOfLeaf(leaf), gradient }] : [];
    });
  }

  get writtenInputs(): Write[] {
    const inputs = [...this.inputs.keys()];
    return [...this.written].flatMap(([storage, value]) => {
      const operand = this.locals.has(storage) ? -1 : inputs.indexOf(storage);
      return operand < 0 ? [] : [{ operand, value, wasRecording: this.writtenWhileRecording.has(storage) }];
    });
  }

  /** The function that gives these tensors. Gradients pass through those that have a history. */
  finish(results: readonly Tensor[]): { form: Form; sources: Source<Tensor>[] } {
    const values = results.map((result) => this.spell(result, result.kind, true));
    const inputs = [...this.inputs.values()];
    const parameters = inputs.map(({ variable }, position) => `let ${variable.name} = ${operandName(position)};`);
    const body = ["{", ...parameters, ...this.statements, tupleOf(values), "}"].join("\n");
    const operands = inputs.map(({ variable }) => variable.kind);
    // It is one program, so if any of it is for a GPU, all of it runs there.
    const gpus = new Set(
      [...this.devices, ...operands.map(({ device }) => device)].filter((device) => device !== "cpu"),
    );
    if (gpus.size > 1) throw mixed(this.name, operands, gpus);
    const [device = "cpu"] = gpus;
    return { form: { body, operands, sizes: [], device }, sources: inputs.map(({ source }) => source) };
  }

  private sourceOfLeaf(leaf: Leaf): Source<Leaf> {
    return this.leavesOfArguments.get(leaf) ?? always(leaf);
  }

  private define(storage: Storage, kind: Kind, isTracked: boolean): Variable {
    const variable = { name: `v${this.named++}`, kind, isTracked };
    this.variables.set(storage, variable);
    return variable;
  }

  private input(kind: Kind, source: Source<Tensor>, isTracked = false): Tensor {
    const tensor = standIn(kind);
    this.inputs.set(tensor.storage, { variable: this.define(tensor.storage, kind, isTracked), source });
    return tensor;
  }

  private variableOf(tensor: Tensor): Variable {
    const { storage, history } = tensor;
    const variable = this.variables.get(storage);
    const input = this.inputs.get(storage);
    // A view without a history may be met before the tensor that has one.
    const isNews = !variable || (history && input?.variable === variable && !variable.isTracked && !isStandIn(tensor));
    if (variable && !isNews) return variable;
    const captured = variable ?? this.define(storage, tensor.kind, false);
    captured.isTracked = !!history;
    this.inputs.set(storage, { variable: captured, source: always(tensor) });
    this.guards.push(isAsItWas(tensor, storage, history));
    return captured;
  }

  private spell(tensor: Tensor, kind: Kind, passesGradient: boolean): string {
    const variable = this.variableOf(tensor);
    const value = `${variable.kind.shape}` === `${kind.shape}` ? variable.name : reshaped(variable.name, kind.shape);
    return variable.isTracked && !(passesGradient && tensor.history) ? `stop_gradient(${value})` : value;
  }
}

const always =
  <T>(value: T): Source<T> =>
  () =>
    value;

const isSetTo =
  (flag: Switch, value: boolean): Source<boolean> =>
  () =>
    flag.untraced === value;

const isAsItWas =
  (tensor: Tensor, storage: Storage, history: Tensor["history"]): Source<boolean> =>
  () =>
    tensor.history === history && tensor.storage === storage;
