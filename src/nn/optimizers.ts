// Optimisers that update parameters in place, by the library's own functions.
//
// All that changes between steps is held in tensors and written in place, so that a step can be part of a `jit` function.
import { computeTypeOf, isStoredOnly } from "../base/dtype.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { identityOf } from "../tensor/tensor.ts";
import { relocate } from "../tensor/transfers.ts";
import type { Optional } from "../tensor/types/arguments.ts";
import { adam, adamw, clipGradNorm, noGrad, sgd, sgdMomentum, Tensor, zeros } from "../tensor/types/index.ts";
import { Module } from "./module.ts";
import { amount, checked, decay, pairOf, settingsOf } from "./settings.ts";
import { copyOfState, type LoadReport, loadState, type Named, type StateDict } from "./state.ts";

export type Parameters = Iterable<Tensor> | Module<unknown>;

function parametersIn(owner: string, given: Parameters): Tensor[] {
  const refuse = (found: string) =>
    new TypeError(`\`${owner}\` needs tensors that require a gradient, and got ${found}`);
  const list: unknown = given instanceof Module ? given.parameters() : given;
  if (typeof list !== "object" || list === null || !(Symbol.iterator in list)) throw refuse(describe(list));
  // The test above is what makes an iterable.
  const all = [...(list as Iterable<unknown>)];
  const seen = new Set<unknown>();
  const values = all.filter((value) => !seen.has(identityOf(value)) && seen.add(identityOf(value)));
  const tensors = values.filter((value) => value instanceof Tensor);
  if (tensors.length < values.length) throw refuse(describe(values.find((value) => !(value instanceof Tensor))));
  if (!tensors.some(({ requiresGrad }) => requiresGrad)) throw refuse("none");
  return tensors;
}

const zerosFor = ({ shape, dtype, device }: Tensor): Tensor => zeros(shape, { dtype: computeTypeOf(dtype), device });

const widened = (x: Tensor): Tensor => (isStoredOnly(x.dtype) ? x.to("f32") : x);

/** `State` is what is remembered of each parameter, under PyTorch's names. */
export abstract class Optimizer<State extends Readonly<Record<string, Tensor>> = Readonly<Record<string, Tensor>>> {
  readonly parameters: readonly Tensor[];
  protected readonly rate: Tensor = zeros([], { dtype: "f64" });
  private readonly states: readonly State[];

  protected constructor(parameters: Parameters, lr: number, start: (parameter: Tensor) => State) {
    this.parameters = parametersIn(new.target.name, parameters);
    this.states = this.parameters.map(start);
    this.lr = lr;
  }

  /** The learning rate. A `jit` function that steps sees each new value. */
  get lr(): number {
    return this.rate.item();
  }

  set lr(value: number) {
    noGrad(() => this.rate.fill(checked(this.constructor.name, "lr", amount, value)));
  }

  /** The parameter's next value. It updates `state`. */
  protected abstract update(parameter: Tensor, gradient: Tensor, state: State): Tensor;

  /** Updates each parameter that a backward pass has reached since the last `zeroGrad`. */
  step(): void {
    noGrad(() => {
      for (const [place, parameter] of this.parameters.entries()) {
        if (!parameter.hasGrad) continue;
        const state = this.states[place];
        // The module may have been moved since the last step.
        for (const name in state)
          if (state[name].device !== parameter.device) relocate([state[name]], parameter.device);
        parameter.copy(this.update(widened(parameter), widened(parameter.grad), state));
      }
    });
  }

  zeroGrad(): void {
    for (const parameter of this.parameters) parameter.zeroGrad();
  }

  /** Scales all gradients together, in place, so that their joint Euclidean norm is at most `limit`. */
  clipGradNorm(limit: number): void {
    checked("clipGradNorm", "limit", amount, limit);
    const gradients = this.parameters.filter(({ hasGrad }) => hasGrad).map(({ grad }) => grad);
    if (gradients.length === 0) return;
    noGrad(() => {
      for (const [place, clipped] of clipGradNorm(gradients, limit).entries()) gradients[place].copy(clipped);
    });
  }

  private named(): Named<Tensor>[] {
    const remembered = this.states.flatMap((state, place) =>
      Object.entries(state).map(([name, value]) => [`state.${place}.${name}`, value] as const),
    );
    return [["lr", this.rate], ...remembered];
  }

  /** A copy of the learning rate and of all that is remembered, from which training can go on. */
  stateDict(): StateDict {
    return copyOfState(this.named());
  }

  loadStateDict(state: object): LoadReport {
    return loadState(this.named(), state);
  }
}

const decayed = (gradient: Tensor, parameter: Tensor, weightDecay: number): Tensor =>
  weightDecay === 0 ? gradient : gradient.add(parameter.mul(weightDecay));

interface SGDSettings {
  lr: number;
  momentum: number;
  weightDecay: number;
}

export class SGD extends Optimizer<{ momentum_buffer?: Tensor }> {
  private readonly settings: SGDSettings;

  constructor(parameters: Parameters, ...given: Optional<[lr: number, momentum: number], Partial<SGDSettings>>) {
    const settings = settingsOf("SGD", given, { lr: [amount, 0.001], momentum: [amount, 0], weightDecay: [amount, 0] });
    super(parameters, settings.lr, (parameter) =>
      settings.momentum > 0 ? { momentum_buffer: zerosFor(parameter) } : {},
    );
    this.settings = settings;
  }

  protected update(
    parameter: Tensor,
    gradient: Tensor,
    { momentum_buffer: velocity }: { momentum_buffer?: Tensor },
  ): Tensor {
    const slope = decayed(gradient, parameter, this.settings.weightDecay);
    if (!velocity) return sgd(parameter, slope, this.rate);
    const [next, faster] = sgdMomentum(parameter, slope, velocity, this.rate, this.settings.momentum);
    velocity.copy(faster);
    return next;
  }
}

interface AdamSettings {
  lr: number;
  betas: readonly [number, number];
  eps: number;
  weightDecay: number;
}

type AdamGiven = Optional<[lr: number], Partial<AdamSettings>>;

type Moments = Readonly<Record<"step" | "exp_avg" | "exp_avg_sq", Tensor>>;

abstract class Adaptive extends Optimizer<Moments> {
  private readonly settings: AdamSettings;

  /** With `isDecoupled`, weight decay shrinks the parameter itself, instead of being added to its gradient. */
  protected constructor(
    parameters: Parameters,
    given: AdamGiven,
    private readonly isDecoupled: boolean,
  ) {
    const settings = settingsOf(new.target.name, given, {
      lr: [amount, 0.001],
      betas: [pairOf(decay), [0.9, 0.999]],
      eps: [amount, 1e-8],
      weightDecay: [amount, isDecoupled ? 0.01 : 0],
    });
    super(parameters, settings.lr, (parameter) => ({
      step: zeros([], { dtype: "i32", device: parameter.device }),
      exp_avg: zerosFor(parameter),
      exp_avg_sq: zerosFor(parameter),
    }));
    this.settings = settings;
  }

  protected update(parameter: Tensor, gradient: Tensor, { step, exp_avg: m, exp_avg_sq: v }: Moments): Tensor {
    const { betas, eps, weightDecay } = this.settings;
    const [next, state] = this.isDecoupled
      ? adamw(parameter, gradient, { step, m, v }, this.rate, ...betas, eps, weightDecay)
      : adam(parameter, decayed(gradient, parameter, weightDecay), { step, m, v }, this.rate, ...betas, eps);
    step.copy(state.step);
    m.copy(state.m);
    v.copy(state.v);
    return next;
  }
}

export class Adam extends Adaptive {
  constructor(parameters: Parameters, ...given: AdamGiven) {
    super(parameters, given, false);
  }
}

export class AdamW extends Adaptive {
  constructor(parameters: Parameters, ...given: AdamGiven) {
    super(parameters, given, true);
  }
}
