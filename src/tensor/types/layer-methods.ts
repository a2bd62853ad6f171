// The types of the methods that are layers and losses.
import type { Amount, DTypeOf, Indices, Optional, Promoted, Setting, ShapeOf, ShapeOfIndices } from "./arguments.ts";
import type { Computed, Floating } from "./elements.ts";
import type { Check, Settled, Shape } from "./gradual.ts";
import type * as rules from "./layers.ts";
import type { Equal } from "./shapes.ts";
import type { Tensor } from "./tensor.ts";

type BiasIn<Given> = ShapeOf<Setting<Given, "0", "bias", Tensor>>;

type ConvolutionGiven = Optional<
  [bias: Tensor, stride: number, padding: number, dilation: number, groups: number],
  { bias?: Tensor; stride?: number; padding?: number; dilation?: number; groups?: number }
>;

interface WindowIn<Given> {
  stride: Setting<Given, "1", "stride", 1>;
  padding: Setting<Given, "2", "padding", 0>;
  dilation: Setting<Given, "3", "dilation", 1>;
}

interface Convolutions<S, Weight, Given> {
  1: rules.Conv1d<S, Weight, BiasIn<Given>, WindowIn<Given>, Setting<Given, "4", "groups", 1>>;
  2: rules.Conv2d<S, Weight, BiasIn<Given>, WindowIn<Given>, Setting<Given, "4", "groups", 1>>;
}

type Convolution<Directions extends 1 | 2> = <
  T extends Tensor,
  Weight extends Tensor,
  const Given extends ConvolutionGiven,
  Outcome = Convolutions<ShapeOf<T>, ShapeOf<Weight>, Given>[Directions],
>(
  this: T,
  weight: Weight & Check<Outcome>,
  ...given: Given
) => Tensor<Settled<Outcome>, Promoted<T, Weight>>;

type PoolGiven = Optional<[stride: number, padding: number], { stride?: number; padding?: number }>;

type Pooled<T, K, Given> = rules.Pool<
  ShapeOf<T>,
  K,
  { stride: Setting<Given, "0", "stride", K>; padding: Setting<Given, "1", "padding", 0>; dilation: 1 }
>;

/** An argument with one value for each place along an axis of the receiver. */
type PerAxis<T, Axis, U> = U & Check<rules.PerAxis<ShapeOf<T>, Axis, ShapeOf<U>>>;

type Eps = Amount | { eps?: Amount };

type Norm<Axis> = <T extends Tensor, Weight extends Tensor, Bias extends Tensor>(
  this: T,
  weight: PerAxis<T, Axis, Weight>,
  bias: PerAxis<T, Axis, Bias>,
  eps?: Eps,
) => Tensor<ShapeOf<T>, Floating<Promoted<T, Weight>>>;

type Attention<Heads> = <
  T extends Tensor,
  Keys extends Tensor,
  Values extends Tensor,
  Outcome = rules.Attention<ShapeOf<T>, ShapeOf<Keys>, ShapeOf<Values>, Heads>,
>(
  this: T,
  k: Keys,
  v: Values & Check<Outcome>,
  ...given: Optional<[causal: boolean, mask: Tensor], { causal?: boolean; mask?: Tensor }>
) => Tensor<Settled<Outcome>, Floating<Promoted<T, Keys>>>;

type Loss<Settings extends unknown[] = []> = <T extends Tensor, U extends Tensor>(
  this: T,
  target: U & Check<Equal<ShapeOf<T>, ShapeOf<U>, []>>,
  ...settings: Settings
) => Tensor<[], Floating<Promoted<T, U>>>;

export type Labels<T, Ids> = Ids & Check<rules.Labelled<ShapeOf<T>, ShapeOfIndices<Ids>>>;

type LabelLoss = <T extends Tensor, const Ids extends Indices>(
  this: T,
  labels: Labels<T, Ids>,
) => Tensor<[], Floating<DTypeOf<T>>>;

export interface LayerMethods {
  /** `x @ weight.transpose() + bias`, with `weight` as `[Out, In]`. */
  linear<
    T extends Tensor,
    Weight extends Tensor,
    const Given extends Optional<[bias: Tensor], { bias?: Tensor }>,
    Outcome = rules.Linear<ShapeOf<T>, ShapeOf<Weight>, BiasIn<Given>>,
  >(this: T, weight: Weight & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Promoted<T, Weight>>;
  /** Of `[B, C, L]` with `[O, C / groups, K]`. */
  conv1d: Convolution<1>;
  /** Of `[B, C, H, W]` with `[O, C / groups, Kh, Kw]`. */
  conv2d: Convolution<2>;
  /** Of `[B, C, H, W]` with `[C, O, Kh, Kw]`. */
  convTranspose2d<
    T extends Tensor,
    Weight extends Tensor,
    const Given extends Optional<
      [bias: Tensor, stride: number, padding: number],
      { bias?: Tensor; stride?: number; padding?: number }
    >,
    Outcome = rules.ConvTranspose2d<
      ShapeOf<T>,
      ShapeOf<Weight>,
      BiasIn<Given>,
      WindowIn<Given>["stride"],
      WindowIn<Given>["padding"]
    >,
  >(this: T, weight: Weight & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Promoted<T, Weight>>;
  /** Over the last two axes. The stride is `k` by default. */
  maxPool2d<T extends Tensor, K extends number, const Given extends PoolGiven, Outcome = Pooled<T, K, Given>>(
    this: T,
    k: K & Check<Outcome>,
    ...given: Given
  ): Tensor<Settled<Outcome>, Computed<DTypeOf<T>>>;
  avgPool2d<T extends Tensor, K extends number, const Given extends PoolGiven, Outcome = Pooled<T, K, Given>>(
    this: T,
    k: K & Check<Outcome>,
    ...given: Given
  ): Tensor<Settled<Outcome>, Floating<DTypeOf<T>>>;
  /** Repeats each element along the last two axes. */
  upsample2d<T extends Tensor, Factor extends number, Outcome = rules.Upsample<ShapeOf<T>, Factor>>(
    this: T,
    factor: Factor & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** Bilinear, on the last two axes. */
  resize<T extends Tensor, const To extends Shape, Outcome = rules.Resize<ShapeOf<T>, To[0], To[1]>>(
    this: T,
    shape: To & Check<Outcome>,
  ): Tensor<Settled<Outcome>, Floating<DTypeOf<T>>>;

  /** Over the last axis. */
  layerNorm: Norm<-1>;
  rmsNorm<T extends Tensor, Weight extends Tensor>(
    this: T,
    weight: PerAxis<T, -1, Weight>,
    eps?: Eps,
  ): Tensor<ShapeOf<T>, Floating<Promoted<T, Weight>>>;
  /** With the statistics of this batch. Channels are axis 1. */
  batchNorm: Norm<1>;
  /** `batchNorm`, and the running statistics moved towards those of this batch. */
  batchNormTrain<
    T extends Tensor,
    Mean extends Tensor,
    Variance extends Tensor,
    Weight extends Tensor,
    Bias extends Tensor,
  >(
    this: T,
    mean: PerAxis<T, 1, Mean>,
    variance: PerAxis<T, 1, Variance>,
    weight: PerAxis<T, 1, Weight>,
    bias: PerAxis<T, 1, Bias>,
    ...given: Optional<[momentum: Amount, eps: Amount], { momentum?: Amount; eps?: Amount }>
  ): [y: Tensor<ShapeOf<T>, Floating<Promoted<T, Weight>>>, mean: Mean, variance: Variance];
  /** `batchNorm` with given statistics. */
  batchNormWith<
    T extends Tensor,
    Mean extends Tensor,
    Variance extends Tensor,
    Weight extends Tensor,
    Bias extends Tensor,
  >(
    this: T,
    mean: PerAxis<T, 1, Mean>,
    variance: PerAxis<T, 1, Variance>,
    weight: PerAxis<T, 1, Weight>,
    bias: PerAxis<T, 1, Bias>,
    eps?: Eps,
  ): Tensor<ShapeOf<T>, Floating<Promoted<T, Weight>>>;

  /** This tensor holds the queries. Under `causal`, the last query sees every key. */
  attention: Attention<-2>;
  /** `attention` in which several heads of queries share one of keys and values. */
  groupedAttention: Attention<-3>;
  rope<T extends Tensor>(
    this: T & Check<rules.Rope<ShapeOf<T>>>,
    ...given: Optional<
      [offset: Amount, base: Amount, frequencies: Tensor],
      { offset?: Amount; base?: Amount; frequencies?: Tensor }
    >
  ): Tensor<ShapeOf<T>, Floating<DTypeOf<T>>>;

  /** A mean over all elements. The shapes must be equal: nothing broadcasts. */
  mse: Loss;
  mae: Loss;
  huber: Loss<[delta?: Amount | { delta?: Amount }]>;
  bce: Loss;
  bceWithLogits: Loss;
  /** Of scores that have not been through `softmax`, with the classes on the last axis. */
  crossEntropy: LabelLoss;
  nll: LabelLoss;
  accuracy<T extends Tensor, const Ids extends Indices>(this: T, labels: Labels<T, Ids>): Tensor<[], "f32">;
}
