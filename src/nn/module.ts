// `Module`, the base of layers and networks, which finds its state in its own fields.
import { type DeviceName, resolveDevice } from "../tensor/devices.ts";
import { Switch } from "../tensor/history.ts";
import { identityOf } from "../tensor/tensor.ts";
import { relocate } from "../tensor/transfers.ts";
import type { Tensor } from "../tensor/types/index.ts";
import { checked, flag } from "./settings.ts";
import {
  copyOfState,
  type LoadOptions,
  type LoadReport,
  loadState,
  type Named,
  partsOf,
  type StateDict,
  tensorsAmong,
  walk,
} from "./state.ts";

/**
 * Every tensor in a field is part of the state, also within arrays, plain objects and other modules. Those that
 * require a gradient are the parameters. A `#private` field is left out.
 */
export abstract class Module<Output = Tensor> {
  readonly #training = new Switch(true);

  /** Whether dropout drops, and batch norms use and gather the statistics of the batch. */
  get training(): boolean {
    return this.#training.isOn;
  }

  set training(value: boolean) {
    this.#training.isOn = value;
  }

  abstract forward(...inputs: unknown[]): Output;

  /** The fields, under the names that they have in a state dict. */
  protected members(): Iterable<Named<unknown>> {
    return Object.entries(this);
  }

  private contents(): Iterable<Named<unknown>> {
    return walk(this.members(), (value) => (value instanceof Module ? value.members() : partsOf(value)), [this]);
  }

  /** This module and all within it. */
  modules(): Module<unknown>[] {
    const values = Array.from(this.contents(), ([, value]) => value);
    return [this, ...new Set(values.filter((value) => value instanceof Module))];
  }

  /** A tensor that is shared comes once, under its first name, also if the other is a view of it. */
  namedParameters(): [name: string, parameter: Tensor][] {
    const found = new Map<unknown, [string, Tensor]>();
    for (const [name, value] of tensorsAmong(this.contents())) {
      if (value.requiresGrad && !found.has(identityOf(value))) found.set(identityOf(value), [name, value]);
    }
    return [...found.values()];
  }

  parameters(): Tensor[] {
    return this.namedParameters().map(([, parameter]) => parameter);
  }

  /** Also of those that are frozen. */
  zeroGrad(): void {
    for (const [, value] of tensorsAmong(this.contents())) value.zeroGrad();
  }

  train(training = true): this {
    checked("train", "training", flag, training);
    for (const module of this.modules()) module.training = training;
    return this;
  }

  eval(): this {
    return this.train(false);
  }

  /** Moves all its tensors, in place: they stay the objects that an optimiser holds. */
  to(device: DeviceName): this {
    const tensors = tensorsAmong(this.contents()).map(([, value]) => value);
    relocate(tensors, resolveDevice(device, `\`${this.constructor.name}\` cannot move to`));
    return this;
  }

  /** A copy of every tensor, by dotted name. */
  stateDict(): StateDict {
    return copyOfState(tensorsAmong(this.contents()));
  }

  /** Copies in a state dict, flat or nested as `load` gives it. It changes nothing unless everything fits. */
  loadStateDict(state: object, options?: LoadOptions): LoadReport {
    return loadState(tensorsAmong(this.contents()), state, options);
  }
}
