// `Linear`, `Embedding` and `Flatten`.
import type { DTypeName } from "../tensor/elements.ts";
import type { Optional, Setting } from "../tensor/types/arguments.ts";
import { normal, type Tensor } from "../tensor/types/index.ts";
import type * as rules from "../tensor/types/layers.ts";
import type { Flatten as Flattened } from "../tensor/types/shapes.ts";
import { type Applied, Layer, type Rule } from "./layer.ts";
import { initial, nextKey } from "./random.ts";
import { checked, flag, floatType, natural, settingsOf, whole } from "./settings.ts";

interface LinearRule<In, Out> extends Rule {
  readonly output: this["input"] extends Applied ? rules.Linear<this["input"], [Out, In], [Out]> : unknown;
}

export class Linear<In extends number = number, Out extends number = number> extends Layer<LinearRule<In, Out>> {
  weight: Tensor<[Out, In]>;
  bias: Tensor<[Out]> | undefined;

  constructor(inputs: In, outputs: Out, ...given: Optional<[bias: boolean], { bias?: boolean; dtype?: DTypeName }>) {
    super();
    const shape = [checked("Linear", "outputs", natural, outputs), checked("Linear", "inputs", natural, inputs)];
    const { bias, dtype } = settingsOf("Linear", given, { bias: [flag, true], dtype: [floatType, "f32"] });
    this.weight = initial(shape, inputs, dtype);
    this.bias = bias ? initial([outputs], inputs, dtype) : undefined;
  }

  protected compute(x: Tensor): Tensor {
    return x.linear(this.weight, this.bias);
  }
}

interface EmbeddingRule<Width> extends Rule {
  readonly output: this["input"] extends Applied ? rules.Append<this["input"], [Width]> : unknown;
}

/** A table with a row for each id. It takes an integer tensor. */
export class Embedding<Count extends number = number, Width extends number = number> extends Layer<
  EmbeddingRule<Width>
> {
  weight: Tensor<[Count, Width]>;

  constructor(count: Count, width: Width, options?: { dtype?: DTypeName }) {
    super();
    const shape = [checked("Embedding", "count", natural, count), checked("Embedding", "width", natural, width)];
    const { dtype } = settingsOf("Embedding", [options], { dtype: [floatType, "f32"] });
    this.weight = normal(nextKey(), shape, { dtype, requiresGrad: true });
  }

  protected compute(ids: Tensor): Tensor {
    const table: Tensor = this.weight;
    return table.gather(ids);
  }
}

type FlattenGiven = Optional<[from: number], { from?: number }>;

interface FlattenRule<Given> extends Rule {
  readonly output: this["input"] extends Applied ? Flattened<this["input"], Setting<Given, "0", "from", 1>> : unknown;
}

/** Merges the axes from `from` on: by default, all but the batch. */
export class Flatten<const Given extends FlattenGiven = FlattenGiven> extends Layer<FlattenRule<Given>> {
  readonly from: number;

  constructor(...given: Given) {
    super();
    this.from = settingsOf("Flatten", given, { from: [whole, 1] }).from;
  }

  protected compute(x: Tensor): Tensor {
    return x.flatten(this.from);
  }
}
