// Convolutions and pools.
import { elementCount } from "../base/dtype.ts";
import type { DTypeName } from "../tensor/elements.ts";
import type { Optional, Setting } from "../tensor/types/arguments.ts";
import type { Quotient } from "../tensor/types/arithmetic.ts";
import type { Tensor } from "../tensor/types/index.ts";
import type * as rules from "../tensor/types/layers.ts";
import { type Applied, Layer, type Rule } from "./layer.ts";
import { initial } from "./random.ts";
import { checked, flag, floatType, natural, pairOf, positive, settingsOf } from "./settings.ts";

interface Steps {
  stride: number;
  padding: number;
}

interface Sliding extends Steps {
  dilation: number;
  groups: number;
}

interface Weights {
  bias?: boolean;
  dtype?: DTypeName;
}

type Kernel = number | readonly [height: number, width: number];

type SizesOf<K> = K extends readonly [infer Height, infer Width] ? [Height, Width] : [K, K];

const sizesOf = (owner: string, kernel: Kernel): readonly number[] =>
  checked(owner, "kernel", pairOf(positive), typeof kernel === "number" ? [kernel, kernel] : kernel);

const steps = { stride: [positive, 1], padding: [natural, 0] } as const;
const weights = { bias: [flag, true], dtype: [floatType, "f32"] } as const;

type ConvolutionGiven = Optional<
  [stride: number, padding: number, dilation: number, groups: number, bias: boolean],
  Partial<Sliding> & Weights
>;

interface WindowIn<Given, Stride = 1> {
  stride: Setting<Given, "0", "stride", Stride>;
  padding: Setting<Given, "1", "padding", 0>;
  dilation: Setting<Given, "2", "dilation", 1>;
}

type GroupsIn<Given> = Setting<Given, "3", "groups", 1>;

abstract class Convolution<R extends Rule> extends Layer<R> {
  weight: Tensor;
  bias: Tensor | undefined;
  readonly sliding: Readonly<Sliding>;

  constructor(owner: string, inputs: number, outputs: number, kernel: readonly number[], given: ConvolutionGiven) {
    super();
    const table = { ...steps, dilation: [positive, 1], groups: [positive, 1], ...weights } as const;
    const { bias, dtype, ...sliding } = settingsOf(owner, given, table);
    const channels = [checked(owner, "inputs", positive, inputs), checked(owner, "outputs", positive, outputs)];
    if (channels.some((count) => count % sliding.groups !== 0))
      throw new RangeError(
        `\`${owner}\`: ${sliding.groups} groups must divide both ${channels.join(" and ")} channels`,
      );
    const filter = [inputs / sliding.groups, ...kernel];
    this.weight = initial([outputs, ...filter], elementCount(filter), dtype);
    this.bias = bias ? initial([outputs], elementCount(filter), dtype) : undefined;
    this.sliding = sliding;
  }
}

interface Conv1dRule<In, Out, K, Given> extends Rule {
  readonly output: this["input"] extends Applied
    ? rules.Conv1d<this["input"], [Out, Quotient<In, GroupsIn<Given>>, K], [Out], WindowIn<Given>, GroupsIn<Given>>
    : unknown;
}

/** Takes `[B, C, L]`. */
export class Conv1d<
  In extends number = number,
  Out extends number = number,
  K extends number = number,
  const Given extends ConvolutionGiven = ConvolutionGiven,
> extends Convolution<Conv1dRule<In, Out, K, Given>> {
  constructor(inputs: In, outputs: Out, kernel: K, ...given: Given) {
    super("Conv1d", inputs, outputs, [checked("Conv1d", "kernel", positive, kernel)], given);
  }

  protected compute(x: Tensor): Tensor {
    return x.conv1d(this.weight, this.bias, this.sliding);
  }
}

interface Conv2dRule<In, Out, K, Given> extends Rule {
  readonly output: this["input"] extends Applied
    ? rules.Conv2d<
        this["input"],
        [Out, Quotient<In, GroupsIn<Given>>, ...SizesOf<K>],
        [Out],
        WindowIn<Given>,
        GroupsIn<Given>
      >
    : unknown;
}

/** Takes `[B, C, H, W]`. */
export class Conv2d<
  In extends number = number,
  Out extends number = number,
  const K extends Kernel = Kernel,
  const Given extends ConvolutionGiven = ConvolutionGiven,
> extends Convolution<Conv2dRule<In, Out, K, Given>> {
  constructor(inputs: In, outputs: Out, kernel: K, ...given: Given) {
    super("Conv2d", inputs, outputs, sizesOf("Conv2d", kernel), given);
  }

  protected compute(x: Tensor): Tensor {
    return x.conv2d(this.weight, this.bias, this.sliding);
  }
}

type TransposeGiven = Optional<[stride: number, padding: number], Partial<Steps> & Weights>;

interface TransposeRule<In, Out, K, Given> extends Rule {
  readonly output: this["input"] extends Applied
    ? rules.ConvTranspose2d<
        this["input"],
        [In, Out, ...SizesOf<K>],
        [Out],
        WindowIn<Given>["stride"],
        WindowIn<Given>["padding"]
      >
    : unknown;
}

export class ConvTranspose2d<
  In extends number = number,
  Out extends number = number,
  const K extends Kernel = Kernel,
  const Given extends TransposeGiven = TransposeGiven,
> extends Layer<TransposeRule<In, Out, K, Given>> {
  weight: Tensor;
  bias: Tensor | undefined;
  readonly sliding: Readonly<Steps>;

  constructor(inputs: In, outputs: Out, kernel: K, ...given: Given) {
    super();
    const owner = "ConvTranspose2d";
    const { bias, dtype, ...sliding } = settingsOf(owner, given, { ...steps, ...weights });
    const filter = [checked(owner, "outputs", positive, outputs), ...sizesOf(owner, kernel)];
    this.weight = initial([checked(owner, "inputs", positive, inputs), ...filter], elementCount(filter), dtype);
    this.bias = bias ? initial([outputs], elementCount(filter), dtype) : undefined;
    this.sliding = sliding;
  }

  protected compute(x: Tensor): Tensor {
    return x.convTranspose2d(this.weight, this.bias, this.sliding);
  }
}

type PoolGiven = Optional<[stride: number, padding: number], Partial<Steps>>;

interface PoolRule<K, Given> extends Rule {
  readonly output: this["input"] extends Applied
    ? rules.Pool<this["input"], K, Omit<WindowIn<Given, K>, "dilation"> & { dilation: 1 }>
    : unknown;
}

abstract class Pool<K extends number, Given extends PoolGiven> extends Layer<PoolRule<K, Given>> {
  readonly kernel: number;
  readonly sliding: Readonly<Steps>;

  /** The stride is `kernel` by default. */
  constructor(kernel: K, ...given: Given) {
    super();
    this.kernel = checked(new.target.name, "kernel", positive, kernel);
    this.sliding = settingsOf(new.target.name, given, { ...steps, stride: [positive, kernel] });
  }
}

export class MaxPool2d<K extends number = number, const Given extends PoolGiven = PoolGiven> extends Pool<K, Given> {
  protected compute(x: Tensor): Tensor {
    return x.maxPool2d(this.kernel, this.sliding);
  }
}

export class AvgPool2d<K extends number = number, const Given extends PoolGiven = PoolGiven> extends Pool<K, Given> {
  protected compute(x: Tensor): Tensor {
    return x.avgPool2d(this.kernel, this.sliding);
  }
}
