// Writes down what a JavaScript function does with tensors, as a function of the language.
//
// Every tensor that it meets and did not compute is an input, read afresh at each run. What it writes into such a
// tensor, and the gradients that it leaves in one, are further results, which are put in their places after each run.
//
// Elements go by a tensor's storage and gradients by its history: views share the first, and need not share the second.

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
import { bitOf, type Plan } from "./engine/plan.ts";
import { mixed, showCall, TraceError } from "./errors.ts";
import { type History, type Leaf, mode, newLeaf, type Switch } from "./history.ts";
import { type Tensor, typed } from "./tensor.ts";

/** Finds something that a run needs, given the tensors among its arguments. */
export type Source<T> = (tensors: readonly Tensor[]) => T;

interface Variable {
  readonly name: string;
  readonly kind: Kind;
  /** A bit for each input to which a gradient could pass through it. */
  readonly reach: bigint;
}

interface Input {
  readonly storage: Storage;
  readonly variable: Variable;
  source: Source<Tensor>;
  /** The `variable` of a captured tensor passes no gradient. This one has the same elements, and does. */
  carrier?: Variable;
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
  readonly guards: Source<boolean>[];
  /** The last value that the function gave to each. */
  readonly setSwitches = new Map<Switch, boolean>();
  /** The trace during which this one is made, and which rests on all that this one does. */
  private readonly outer = mode.trace;
  private readonly inputs: Input[] = [];
  /** The first input of each storage that was captured. */
  private readonly captured = new Map<Storage, Input>();
  private readonly met = new Set<Tensor>();
  /** Frozen or thawed, and left so. A run would not repeat that, so such a trace serves one call. */
  private readonly toggled = new Set<Tensor>();
  private readonly variables = new Map<Storage, Variable>();
  /** Where the gradient of each history goes, if it leads to an input at all. */
  private readonly carriers = new Map<History, Variable | undefined>();
  private readonly statements: string[] = [];
  /** What takes the place of a statement, by its position, if gradients pass through the function. */
  private readonly differentiableStatements = new Map<number, string>();
  private named = 0;
  private readonly devices = new Set<Device>();
  /** Made from JavaScript's data by the traced function, and so its own. */
  private readonly locals = new Set<Storage>();
  private readonly written = new Map<Storage, Tensor>();
  private readonly writtenWhileRecording = new Set<Storage>();
  private readonly leavesOfArguments = new Map<Leaf, Source<Leaf>>();
  private readonly gradients = new Map<Leaf, { readonly before: Leaf; isChanged: boolean }>();

  /** `name` is that of the function that traces, for errors. */
  constructor(readonly name: string) {
    this.guards = [isEmpty(this.toggled)];
  }

  /** Stands for the tensor at this position among the arguments, or for a part of it of another kind. */
  argument(position: number, { history }: Tensor, kind: Kind): Tensor {
    const tensor = this.input(kind, (tensors) => tensors[position], !!history);
    if (!history) return tensor;
    const state = history.origin === "leaf" ? { gradient: history.gradient, isZeroed: history.isZeroed } : {};
    const leaf: Leaf = { ...newLeaf(tensor), ...state, trace: undefined };
    this.leavesOfArguments.set(leaf, (tensors) => {
      const actual = tensors[position].history;
      if (actual?.origin === "leaf") return actual;
      throw new TraceError(`\`backward\` inside \`${this.name}\` cannot reach what an argument was computed from`);
    });
    tensor.history = leaf;
    this.carries(tensor);
    return tensor;
  }

  apply(plan: Plan, operands: readonly Tensor[], isRecorded: boolean): Tensor[] {
    const { name, form, results } = plan;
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
    const reachOf = (result: number) =>
      plan
        .reached(isRecorded ? [...operands.keys()] : [], [result])
        .reduce((bits, position) => bits | this.reachOf(operands[position]), 0n);
    const names = tensors.map(({ storage, kind }, result) => this.define(storage, kind, reachOf(result)).name);
    this.statements.push(`let ${tupleOf(names)} = { ${bindings.join("")}${literalBody(form)} };`);
    return tensors;
  }

  /** A stand-in has been given its history. */
  carries({ history, storage }: Tensor): void {
    if (history) this.carriers.set(history, this.variables.get(storage));
  }

  /** `history` hands its gradient on to `x`, unless nothing is being recorded. */
  watches(history: History, x: Tensor): void {
    this.meets(x);
    this.carriers.set(history, mode.isRecording ? this.carrierOf(x) : undefined);
  }

  /** The function has looked at a tensor, so a change of its `requiresGrad` or its device must be noticed. */
  meets(tensor: Tensor): void {
    if (isStandIn(tensor) || this.met.has(tensor)) return;
    this.met.add(tensor);
    this.guards.push(isAsItWas(tensor, tensor.storage, tensor.history));
    this.outer?.meets(tensor);
  }

  /** The function is about to freeze a leaf, or to thaw it. */
  toggles(tensor: Tensor): void {
    if (isStandIn(tensor)) return;
    this.meets(tensor);
    if (!this.toggled.delete(tensor)) this.toggled.add(tensor);
    this.outer?.toggles(tensor);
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
    this.statements.push(`let ${this.define(target.storage, from.kind, 0n).name} = ${value};`);
  }

  readsSwitch(flag: Switch): void {
    if (!this.setSwitches.has(flag)) this.guards.push(isSetTo(flag, flag.untraced));
    this.outer?.readsSwitch(flag);
  }

  setsSwitch(flag: Switch, value: boolean): void {
    this.setSwitches.set(flag, value);
    this.outer?.setsSwitch(flag, value);
  }

  readsGradient(leaf: Leaf): void {
    if (leaf.trace === this || this.gradients.has(leaf)) return;
    if (!this.leavesOfArguments.has(leaf)) this.outer?.readsGradient(leaf);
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

  /** The leaves whose gradients it read or changed, if a call could make two of them one. */
  get leavesTakenApart(): Source<Leaf>[] {
    const leaves = [...this.gradients.keys()];
    return leaves.some((leaf) => this.leavesOfArguments.has(leaf)) ? leaves.map((leaf) => this.sourceOfLeaf(leaf)) : [];
  }

  get writtenInputs(): Write[] {
    const inputs = this.inputs.map(({ storage }) => storage);
    return [...this.written].flatMap(([storage, value]) => {
      const operand = this.locals.has(storage) ? -1 : inputs.indexOf(storage);
      return operand < 0 ? [] : [{ operand, value, wasRecording: this.writtenWhileRecording.has(storage) }];
    });
  }

  /** The function that gives these tensors. Gradients pass through those that have a history. */
  finish(results: readonly Tensor[]): { form: Form; sources: Source<Tensor>[]; reach: bigint[] } {
    const values = results.map((result) => this.spell(result, result.kind, true));
    const { inputs } = this;
    const parameters = inputs.map(({ variable, carrier }, position) => {
      const bound = `let ${(carrier ?? variable).name} = ${operandName(position)};`;
      return carrier ? `${bound} let ${variable.name} = stop_gradient(${carrier.name});` : bound;
    });
    const statements = results.some(({ history }) => history)
      ? this.statements.map((statement, position) => this.differentiableStatements.get(position) ?? statement)
      : this.statements;
    const body = ["{", ...parameters, ...statements, tupleOf(values), "}"].join("\n");
    const operands = inputs.map(({ variable }) => variable.kind);
    // It is one program, so if any of it is for a GPU, all of it runs there.
    const gpus = new Set(
      [...this.devices, ...operands.map(({ device }) => device)].filter((device) => device !== "cpu"),
    );
    if (gpus.size > 1) throw mixed(this.name, operands, gpus);
    const [device = "cpu"] = gpus;
    const [sources, reach] = [inputs.map(({ source }) => source), results.map((result) => this.reachOf(result))];
    return { form: { body, operands, sizes: [], device }, sources, reach };
  }

  private reachOf(tensor: Tensor): bigint {
    return this.carrierOf(tensor)?.reach ?? 0n;
  }

  private sourceOfLeaf(leaf: Leaf): Source<Leaf> {
    return this.leavesOfArguments.get(leaf) ?? always(leaf);
  }

  private fresh(kind: Kind, reach: bigint): Variable {
    return { name: `v${this.named++}`, kind, reach };
  }

  private define(storage: Storage, kind: Kind, reach: bigint): Variable {
    const variable = this.fresh(kind, reach);
    this.variables.set(storage, variable);
    return variable;
  }

  private input(kind: Kind, source: Source<Tensor>, isTracked = false): Tensor {
    const tensor = standIn(kind);
    const { storage } = tensor;
    const reach = isTracked ? bitOf(this.inputs.length) : 0n;
    this.inputs.push({ storage, variable: this.define(storage, kind, reach), source });
    return tensor;
  }

  private capture(tensor: Tensor): Input {
    const { storage, kind } = tensor;
    const input = { storage, variable: this.fresh(kind, 0n), source: always(typed(storage, kind)) };
    this.inputs.push(input);
    return input;
  }

  /** What holds a tensor's elements now. */
  private variableOf(tensor: Tensor): Variable {
    this.meets(tensor);
    const known = this.variables.get(tensor.storage);
    if (known) return known;
    const input = this.capture(tensor);
    this.captured.set(tensor.storage, input);
    this.variables.set(tensor.storage, input.variable);
    return input.variable;
  }

  /** What takes a tensor's gradient. A captured storage is an input once for each history that it is met with. */
  private carrierOf(tensor: Tensor): Variable | undefined {
    const { history, storage } = tensor;
    if (!history || this.carriers.has(history)) return history && this.carriers.get(history);
    this.variableOf(tensor);
    const first = this.captured.get(storage);
    // The function has made a leaf of what it computed or was given.
    if (!first) return undefined;
    const input = first.carrier ? this.capture(tensor) : first;
    input.source = always(tensor);
    input.carrier = this.fresh(input.variable.kind, bitOf(this.inputs.lastIndexOf(input)));
    this.carriers.set(history, input.carrier);
    return input.carrier;
  }

  /** The elements that were written over a tensor, which take its gradient by subtracting a zero that has it. */
  private rejoined(written: Variable, carrier: Variable): Variable {
    const { kind } = written;
    const joined = this.fresh(kind, carrier.reach);
    const [now, before] = [written, carrier].map(({ name }) => reshaped(name, kind.shape));
    const zero = `{ let zero = stop_gradient(${before}) - ${before}; select(zero == 0, zero, 0) }`;
    const position = this.statements.push(`let ${joined.name} = ${written.name};`) - 1;
    this.differentiableStatements.set(position, `let ${joined.name} = (${now} - ${zero}) as ${kind.dtype};`);
    return joined;
  }

  private spell(tensor: Tensor, kind: Kind, passesGradient: boolean): string {
    const held = this.variableOf(tensor);
    const carrier = passesGradient ? this.carrierOf(tensor) : undefined;
    const variable = carrier && this.written.has(tensor.storage) ? this.rejoined(held, carrier) : (carrier ?? held);
    const value = `${variable.kind.shape}` === `${kind.shape}` ? variable.name : reshaped(variable.name, kind.shape);
    return variable.reach !== 0n && !carrier ? `stop_gradient(${value})` : value;
  }
}

const always =
  <T>(value: T): Source<T> =>
  () =>
    value;

const isEmpty =
  (items: ReadonlySet<unknown>): Source<boolean> =>
  () =>
    items.size === 0;

const isSetTo =
  (flag: Switch, value: boolean): Source<boolean> =>
  () =>
    flag.untraced === value;

const isAsItWas =
  (tensor: Tensor, storage: Storage, history: Tensor["history"]): Source<boolean> =>
  () =>
    tensor.history === history && tensor.storage === storage;
