// Modules of one tensor whose shape rule is known to TypeScript, and `Sequential`, which chains their rules.
import { describe } from "../runtime/entry/coerce.ts";
import type { ShapeOf } from "../tensor/types/arguments.ts";
import type { Check, Settled } from "../tensor/types/gradual.ts";
import { type Shape, Tensor } from "../tensor/types/index.ts";
import { Module } from "./module.ts";
import type { Named } from "./state.ts";

/** A function from shapes to outcomes, as a type: `output` is written in terms of `this["input"]`. */
export interface Rule {
  readonly input: unknown;
  readonly output: unknown;
}

/** Until its input is one of these a rule gives nothing, which keeps it out of comparisons: a `Linear<3, 3>` is a `Linear`. */
export type Applied = readonly unknown[];

export interface KeepsShape extends Rule {
  readonly output: this["input"];
}

type Apply<R extends Rule, S> = (R & { readonly input: S })["output"];

declare const rule: unique symbol;

export abstract class Layer<R extends Rule = KeepsShape> extends Module {
  /** Never present. */
  declare readonly [rule]: R;

  protected abstract compute(x: Tensor): Tensor;

  forward<T extends Tensor, Outcome = Apply<R, ShapeOf<T>>>(x: T & Check<Outcome>): Tensor<Settled<Outcome>> {
    const given: unknown = x;
    if (given instanceof Tensor) return this.compute(given);
    throw new TypeError(`\`${this.constructor.name}.forward\` needs a tensor, and got ${describe(given)}`);
  }
}

type After<M, S> = M extends { readonly [rule]: infer R extends Rule }
  ? Apply<R, S>
  : M extends { forward(x: never): infer Output }
    ? ShapeOf<Output>
    : Shape;

type Through<Layers, S> = [S] extends [string]
  ? S
  : Layers extends readonly [infer First, ...infer Rest]
    ? Through<Rest, After<First, S>>
    : Layers extends readonly []
      ? S
      : Shape;

type LayersIn<Given> = Given extends readonly [infer List extends readonly Module[]] ? List : Given;

interface Chain<Given> extends Rule {
  readonly output: this["input"] extends Applied ? Through<LayersIn<Given>, this["input"]> : unknown;
}

type Layers = readonly Module[] | readonly [layers: readonly Module[]];

/** Passes a tensor through each layer in turn. In a state dict, a layer's name is its position. */
export class Sequential<const Given extends Layers = readonly Module[]> extends Layer<Chain<Given>> {
  readonly layers: LayersIn<Given> & readonly Module[];

  /** Takes the layers one by one, or in an array. */
  constructor(...given: Given) {
    super();
    const layers: unknown[] = given.flat();
    const place = layers.findIndex((layer) => !(layer instanceof Module));
    if (place >= 0) {
      const found = typeof layers[place] === "function" ? "a function: is `new` missing?" : describe(layers[place]);
      throw new TypeError(`\`Sequential\` needs modules, and at position ${place} got ${found}`);
    }
    // They are the given ones, which have just been checked.
    this.layers = layers as LayersIn<Given> & Module[];
  }

  protected override members(): Iterable<Named<unknown>> {
    return [...Object.entries(this.layers), ...Object.entries(this).filter(([name]) => name !== "layers")];
  }

  protected compute(x: Tensor): Tensor {
    let value = x;
    for (const layer of this.layers) value = layer.forward(value);
    return value;
  }
}
