// The tensor that TypeScript programs hold: a shape over the runtime's storage.
import { arrayTypes, type DType, type Elements, elementCount } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { valuesOf } from "../data/elements.ts";
import { bytesOf, isSize, showSizes } from "../data/source.ts";
import { showTensor } from "../runtime/format.ts";
import { Storage, type StoredTensor, toHost } from "../runtime/storage.ts";
import {
  type DTypeName,
  elementsOf,
  flatten,
  isArrayLike,
  type Nested,
  nest,
  readAs,
  resolveDType,
  type Scalar,
} from "./elements.ts";

export type Device = "cpu";

export class Tensor implements StoredTensor {
  // Declared and not defined, so that making a result costs two stores and nothing more.
  /** For Quoin's own use. */
  declare readonly storage: Storage;
  declare readonly shape: readonly number[];

  /** Copies `data`, which is flat and row-major. */
  constructor(data: ArrayLike<Scalar>, shape?: readonly number[], device?: Device | "CPU", dtype?: DTypeName);
  /** @internal */
  constructor(storage: Storage, shape: readonly number[]);
  constructor(data: ArrayLike<Scalar> | Storage, shape?: readonly number[], device = "cpu", dtype: DTypeName = "f64") {
    if (data instanceof Storage && shape) {
      this.storage = data;
      this.shape = shape;
      return;
    }
    if (!isArrayLike(data)) throw new TypeError("a tensor's data must be an array or a typed array");
    if (device !== "cpu" && device !== "CPU") throw new TypeError(`there is no device \`${device}\`: use "cpu"`);
    const sizes = shape ?? [data.length];
    if (!Array.isArray(sizes) || !sizes.every(isSize))
      throw new ShapeError(`a shape is an array of whole numbers, and \`${sizes}\` is not`);
    if (elementCount(sizes) !== data.length) {
      throw new ShapeError(
        `shape ${showSizes(sizes)} has ${elementCount(sizes)} elements, but the data has ${data.length}`,
      );
    }
    const resolved = resolveDType(dtype);
    this.storage = Storage.of(resolved, elementsOf(resolved, data));
    this.shape = [...sizes];
  }

  get dtype(): DType {
    return this.storage.dtype;
  }

  get device(): Device {
    return "cpu";
  }

  get rank(): number {
    return this.shape.length;
  }

  get numel(): number {
    return this.storage.length;
  }

  /** In elements. */
  get strides(): number[] {
    return this.shape.map((_, axis) => elementCount(this.shape.slice(axis + 1)));
  }

  /** The elements themselves, not a copy. `f16` and `bf16` come as their bits. */
  data(): Elements {
    return this.storage.data();
  }

  /** A flat copy, converted as `as` converts. Numbers throw past 2^53; `"i64"` gives bigints. */
  toVector(dtype: "i64" | "Int64"): bigint[];
  toVector(dtype: "bool" | "Bool"): boolean[];
  toVector(dtype?: DTypeName): number[];
  toVector(dtype?: DTypeName): Scalar[] {
    return readAs(dtype && resolveDType(dtype), valuesOf(toHost(this)));
  }

  /** Nested arrays; a bare number at rank 0. */
  toArray(): Nested<number> {
    return nest(this.toVector(), this.shape);
  }

  item(): number {
    if (this.numel !== 1)
      throw new ShapeError(`\`item\` needs one element, and shape ${showSizes(this.shape)} has ${this.numel}`);
    return this.toVector()[0];
  }

  /** One element. A negative position counts from the end. */
  index(positions: readonly number[]): number {
    const { shape, dtype } = this;
    const fits = (position: number, axis: number) =>
      Number.isInteger(position) && position >= -shape[axis] && position < shape[axis];
    if (positions.length !== shape.length || !positions.every(fits)) {
      throw new ShapeError(`\`index\`: ${showSizes(positions)} is not a position in shape ${showSizes(shape)}`);
    }
    const offset = positions.reduce(
      (outer, position, axis) => outer * shape[axis] + ((position + shape[axis]) % shape[axis]),
      0,
    );
    return fromStorage(Storage.of(dtype, this.data().subarray(offset, offset + 1)), []).item();
  }

  fill(value: Scalar): this {
    const data = this.data();
    const [element] = elementsOf(this.dtype, [value]);
    if (data instanceof arrayTypes.i64) data.fill(BigInt(element));
    else data.fill(Number(element));
    return this;
  }

  /** Takes the elements of a tensor of the same shape, converted to this one's type. */
  copy(from: Tensor): this {
    if (showSizes(from.shape) !== showSizes(this.shape)) {
      throw new ShapeError(`cannot copy shape ${showSizes(from.shape)} into shape ${showSizes(this.shape)}`);
    }
    const elements = from.dtype === this.dtype ? from.data() : elementsOf(this.dtype, valuesOf(toHost(from)));
    bytesOf(this.data()).set(bytesOf(elements));
    return this;
  }

  toString(): string {
    return showTensor(toHost(this));
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Tensor ${this.dtype}${showSizes(this.shape)} ${this}`;
  }
}

/** @internal */
export const fromStorage = (storage: Storage, shape: readonly number[]): Tensor => new Tensor(storage, shape);

export interface TensorOptions {
  /** By default `f32`, or `bool` for booleans and `i64` for bigints. */
  readonly dtype?: DTypeName;
  readonly device?: Device | "CPU";
}

/** Takes its shape from the nesting of `data`. */
export function tensor(data: Nested<Scalar> | ArrayLike<Scalar>, { dtype, device }: TensorOptions = {}): Tensor {
  const { shape, values } = flatten(data);
  const usual = typeof values[0] === "boolean" ? "bool" : typeof values[0] === "bigint" ? "i64" : "f32";
  return new Tensor(values, shape, device, dtype ?? usual);
}
