// The layers that normalise.

import { showSizes } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import type { DTypeName } from "../tensor/elements.ts";
import type { Optional } from "../tensor/types/arguments.ts";
import { noGrad, ones, type Tensor, zeros } from "../tensor/types/index.ts";
import type { PerAxis } from "../tensor/types/layers.ts";
import { type Applied, Layer, type Rule } from "./layer.ts";
import { amount, checked, floatType, positive, settingsOf, share } from "./settings.ts";

interface NormRule<Axis, Size> extends Rule {
  readonly output: this["input"] extends Applied ? PerAxis<this["input"], Axis, [Size]> : unknown;
}

type NormGiven = Optional<[eps: number], { eps?: number; dtype?: DTypeName }>;

/** Over the last axis. */
export class LayerNorm<Width extends number = number> extends Layer<NormRule<-1, Width>> {
  weight: Tensor;
  bias: Tensor;
  readonly eps: number;

  constructor(width: Width, ...given: NormGiven) {
    super();
    const shape = [checked("LayerNorm", "width", positive, width)];
    const { eps, dtype } = settingsOf("LayerNorm", given, { eps: [amount, 1e-5], dtype: [floatType, "f32"] });
    this.weight = ones(shape, { dtype, requiresGrad: true });
    this.bias = zeros(shape, { dtype, requiresGrad: true });
    this.eps = eps;
  }

  protected compute(x: Tensor): Tensor {
    return x.layerNorm(this.weight, this.bias, this.eps);
  }
}

/** Over the last axis. */
export class RMSNorm<Width extends number = number> extends Layer<NormRule<-1, Width>> {
  weight: Tensor;
  readonly eps: number;

  constructor(width: Width, ...given: NormGiven) {
    super();
    const { eps, dtype } = settingsOf("RMSNorm", given, { eps: [amount, 1e-6], dtype: [floatType, "f32"] });
    this.weight = ones([checked("RMSNorm", "width", positive, width)], { dtype, requiresGrad: true });
    this.eps = eps;
  }

  protected compute(x: Tensor): Tensor {
    return x.rmsNorm(this.weight, this.eps);
  }
}

abstract class BatchNorm<Channels extends number> extends Layer<NormRule<1, Channels>> {
  weight: Tensor;
  bias: Tensor;
  // Spelled as in PyTorch, since a field's name is its name in a state dict.
  readonly running_mean: Tensor;
  readonly running_var: Tensor;
  readonly num_batches_tracked: Tensor = zeros([], { dtype: "i64" });
  readonly eps: number;
  readonly momentum: number;

  protected abstract readonly ranks: readonly number[];

  constructor(
    channels: Channels,
    ...given: Optional<[eps: number, momentum: number], { eps?: number; momentum?: number; dtype?: DTypeName }>
  ) {
    super();
    const shape = [checked(new.target.name, "channels", positive, channels)];
    const table = { eps: [amount, 1e-5], momentum: [share, 0.1], dtype: [floatType, "f32"] } as const;
    const { eps, momentum, dtype } = settingsOf(new.target.name, given, table);
    this.weight = ones(shape, { dtype, requiresGrad: true });
    this.bias = zeros(shape, { dtype, requiresGrad: true });
    this.running_mean = zeros(shape, { dtype });
    this.running_var = ones(shape, { dtype });
    this.eps = eps;
    this.momentum = momentum;
  }

  protected compute(x: Tensor): Tensor {
    const { running_mean: mean, running_var: variance, num_batches_tracked: count, weight, bias, eps } = this;
    if (!this.ranks.includes(x.rank)) {
      const operation = this.constructor.name;
      const message = `\`${operation}\` needs rank ${this.ranks.join(" or ")}, and got shape ${showSizes(x.shape)}`;
      throw new ShapeError(message, { operation });
    }
    if (!this.training) return x.batchNormWith(mean, variance, weight, bias, eps);
    const [y, nextMean, nextVariance] = x.batchNormTrain(mean, variance, weight, bias, this.momentum, eps);
    noGrad(() => {
      mean.copy(nextMean);
      variance.copy(nextVariance);
      count.copy(count.add(1));
    });
    return y;
  }
}

/** Takes `[B, C]` or `[B, C, L]`. */
export class BatchNorm1d<Channels extends number = number> extends BatchNorm<Channels> {
  protected readonly ranks = [2, 3];
}

/** Takes `[B, C, H, W]`. */
export class BatchNorm2d<Channels extends number = number> extends BatchNorm<Channels> {
  protected readonly ranks = [4];
}
