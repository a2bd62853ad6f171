// `Tensor<Shape, DType>`: the type under which TypeScript programs see a tensor.
import type { DType } from "../../base/dtype.ts";
import type { Storage } from "../../runtime/storage.ts";
import type { Device, DeviceName } from "../devices.ts";
import type { DTypeName, Scalar } from "../elements.ts";
import * as untyped from "../index.ts";
import type { NestedOf, ShapeOf } from "./arguments.ts";
import type { Count } from "./arithmetic.ts";
import type { Blurred, Conflicts, Differs } from "./axes.ts";
import type { ArrayOf, Named } from "./elements.ts";
import type { ElementwiseMethods } from "./elementwise-methods.ts";
import type { Check, Gradual, Settled, Shape, Show, ShowSize } from "./gradual.ts";
import type { LayerMethods } from "./layer-methods.ts";
import type { ShapeMethods } from "./shape-methods.ts";
import type { Created, Equal } from "./shapes.ts";

declare const holds: unique symbol;

type Position<S, Place> =
  Conflicts<Blurred<S>, Blurred<Place>> extends true ? `${Show<Place>} is not a position in shape ${Show<S>}` : [];

/**
 * Methods take their shape from `this`, and not from the interface's parameters. So they are the same for all tensors:
 * comparing two tensor types is cheap, and they can be called on a union, such as an item of `[weight, bias]`.
 */
interface Basics {
  /** @internal */
  readonly storage: Storage;
  /** In elements. Every tensor is contiguous and row-major. */
  readonly strides: number[];
  readonly rank: number;
  readonly numel: number;
  readonly device: Device;
  /** Whether operations on this tensor are recorded for `backward`. */
  requiresGrad: boolean;
  /** Whether a backward pass has reached this tensor since the last `zeroGrad`. */
  readonly hasGrad: boolean;

  /** A flat copy, converted as `as` converts. Numbers throw past 2^53; `"i64"` gives bigints. */
  toVector(dtype: "i64" | "Int64"): bigint[];
  toVector(dtype: "bool" | "Bool"): boolean[];
  toVector(dtype?: DTypeName): number[];
  /** Nested arrays; a bare number at rank 0. */
  toArray<T extends Tensor>(this: T): NestedOf<ShapeOf<T>>;
  /** As `toArray`, for `JSON.stringify`. */
  toJSON<T extends Tensor>(this: T): NestedOf<ShapeOf<T>>;
  /** The only element. */
  item(): number;
  /** One element. A negative position counts from the end. */
  index<T extends Tensor, const Place extends Shape>(
    this: T,
    position: Place & Check<Position<ShapeOf<T>, Place>>,
  ): number;
  toString(): string;

  /** Sets every element, in place. */
  fill<T extends Tensor>(this: T, value: Scalar): T;
  /** Takes the elements of a tensor of the same shape, converted to this one's type. No gradient passes. */
  copy<T extends Tensor, U extends Tensor>(this: T, from: U & Check<Equal<ShapeOf<T>, ShapeOf<U>, []>>): T;
  /** A copy on another device or in another element type. It never shares memory. */
  to<T extends Tensor, Target extends DTypeName | DeviceName>(
    this: T,
    target: Target,
  ): Tensor<ShapeOf<T>, Gradual<Target extends DeviceName ? T["dtype"] : Named<Target>, DType>>;

  /** Adds this tensor's derivatives to the `grad` of each tensor that requires one. The seed is ones by default. */
  backward<T extends Tensor, U extends Tensor | number = Tensor>(
    this: T,
    seed?: U & Check<Equal<ShapeOf<T>, ShapeOf<U>, []>>,
  ): void;
  zeroGrad(): void;
  /** The same memory, with no record of how it was computed. */
  detach<T extends Tensor>(this: T): T;
}

/**
 * A size that is not known is `number`, and a shape of unknown rank is `readonly number[]`. Such a tensor is accepted
 * wherever it might fit, and is checked at run time.
 */
export interface Tensor<S extends Shape = Shape, D extends DType = DType>
  extends Basics,
    ElementwiseMethods,
    ShapeMethods,
    LayerMethods {
  /** Never present. As a method's parameters, `S` and `D` are compared both ways: either side may know less. */
  [holds]?(shape: S, dtype: D): void;
  readonly shape: Gradual<Readonly<S>, Shape>;
  readonly dtype: Gradual<D, DType>;
  /** The sum of the derivatives from all backward passes. It is `null` before the first: see `hasGrad`. */
  readonly grad: Tensor<S, D>;
  /** The elements themselves, not a copy. `f16` and `bf16` come as their bits. */
  data(): ArrayOf<D>;
  /** The elements, from any device. */
  read(): Promise<ArrayOf<D>>;
}

type Filled<S, Length> =
  Differs<Count<S>, Length> extends true
    ? `shape ${Show<S>} has ${ShowSize<Count<S>>} elements, but the data has ${ShowSize<Length>}`
    : Created<S>;

interface TensorConstructor {
  /** Copies `data`, which is flat and row-major. The device is `"cpu"` and the element type `"f64"` by default. */
  new <const Data extends ArrayLike<Scalar>, const S extends Shape = [Data["length"]], Name extends DTypeName = "f64">(
    data: Data,
    shape?: S & Check<Filled<S, Data["length"]>>,
    device?: DeviceName,
    dtype?: Name,
  ): Tensor<Settled<Filled<S, Data["length"]>>, Named<Name>>;
  readonly prototype: Tensor;
}

// The class gets its methods from a table as it loads, and agreement.ts holds that table's names to the ones here.
export const Tensor = untyped.Tensor as unknown as TensorConstructor;
