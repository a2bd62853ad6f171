// The tensor that TypeScript programs hold: a shape over the runtime's storage.

import {
  arrayTypes,
  type ComputeType,
  computeTypes,
  type DType,
  type Elements,
  elementCount,
  type HostTensor,
  isFloat,
  showSizes,
} from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { isObject, isSize } from "../base/untyped.ts";
import { valuesOf } from "../data/elements.ts";
import { UnreadTensor } from "../runtime/error.ts";
import { showTensor } from "../runtime/format.ts";
import { Storage, type StoredTensor, toHost, withHostTensors } from "../runtime/storage.ts";
import { copyOn, type Device, type DeviceName, resolveDevice } from "./devices.ts";
import {
  type DTypeName,
  elementsOf,
  ensureListable,
  flatten,
  isArrayLike,
  type Nested,
  nest,
  readAs,
  readNumbers,
  resolveDType,
  type Scalar,
  usualTypeOf,
} from "./elements.ts";
import { type Kind, kindOf, showKind } from "./engine/form.ts";
import { AutogradError, DeviceError, malformed } from "./errors.ts";
import { gradientOf, type History, type Leaf, mode, newLeaf, setGradient } from "./history.ts";

/** Its operations are put on the prototype by index.ts, so that what only passes tensors around loads no compiler. */
export class Tensor implements StoredTensor {
  // Declared and not defined, so that making a result costs four stores and nothing more.
  /** For Quoin's own use. */
  declare readonly storage: Storage;
  declare readonly shape: readonly number[];
  /** @internal */
  declare history: History | undefined;
  /** @internal */
  declare knownKind: Kind | undefined;
  declare fill: (value: Scalar) => this;
  declare reshape: (shape: readonly number[]) => Tensor;
  declare slice: (axis: number, start: number, end: number) => Tensor;
  declare copy: (from: Tensor) => this;

  /** Copies `data`, which is flat and row-major. */
  constructor(data: ArrayLike<Scalar>, shape?: readonly number[], device?: DeviceName, dtype?: DTypeName);
  /** @internal */
  constructor(storage: Storage, shape: readonly number[]);
  constructor(data: ArrayLike<Scalar> | Storage, shape?: readonly number[], device = "cpu", dtype: DTypeName = "f64") {
    if (data instanceof Storage && shape) {
      this.storage = data;
      this.shape = shape;
      this.history = this.knownKind = undefined;
      return;
    }
    if (!isArrayLike(data)) throw new TypeError("a tensor's data must be an array or a typed array");
    const home = resolveDevice(device, "a tensor cannot be made on");
    if (isArrayLike(data[0])) throw malformed("Tensor", "the data must be flat: `tensor` takes nested arrays");
    const sizes = shape ?? [data.length];
    if (!Array.isArray(sizes) || !sizes.every(isSize))
      throw malformed("Tensor", `a shape is an array of whole numbers, and \`${sizes}\` is not`);
    if (elementCount(sizes) !== data.length) {
      throw malformed(
        "Tensor",
        `shape ${showSizes(sizes)} has ${elementCount(sizes)} elements, but the data has ${data.length}`,
      );
    }
    const resolved = resolveDType(dtype);
    this.storage = storageOn(home, resolved, elementsOf(resolved, data));
    this.shape = Object.freeze([...sizes]);
    this.history = this.knownKind = undefined;
    mode.trace?.made(this.storage);
  }

  /** @internal */
  get kind(): Kind {
    if (this.knownKind) return this.knownKind;
    const kind = kindOf(this.dtype, this.shape, this.storage.device);
    // Compiled code trusts the kind, and a shape's array may have been written to.
    if (kind.count !== this.numel) throw new ShapeError(`${showKind(kind)} cannot hold ${this.numel} elements`);
    this.knownKind = kind;
    return kind;
  }

  get dtype(): DType {
    return this.storage.dtype;
  }

  get device(): Device {
    // What stands for a tensor in a trace has no memory to ask.
    return this.knownKind?.device ?? this.storage.device;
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

  get requiresGrad(): boolean {
    return historyOf(this) !== undefined;
  }

  set requiresGrad(wanted: boolean) {
    if (wanted && !isFloat(this.dtype))
      throw new AutogradError(`\`requiresGrad\` needs a tensor of floats, and this is ${showKind(this)}`);
    if (!wanted === !this.history) return;
    const leaf = this.history ?? frozenLeafOf(this);
    const isKept = leaf?.origin === "leaf" && leaf.owner === this;
    if (isKept && leaf.trace !== mode.trace) mode.trace?.toggles(this);
    if (isKept && !wanted) frozenLeaves.set(this, leaf);
    else if (leaf) frozenLeaves.delete(this);
    this.history = wanted ? (leaf ?? newLeaf(this)) : undefined;
  }

  /** What backward passes have accumulated in a leaf: null before the first, and zeros after `zeroGrad`. */
  get grad(): Tensor | null {
    const [history, { kind }] = [historyOf(this), this];
    if (history?.origin !== "leaf") return null;
    const gradient = gradientOf(history);
    if (gradient) return gradient.kind === kind ? gradient : typed(gradient.storage, kind);
    return history.isZeroed ? typed(zeroGradient(history).storage, kind) : null;
  }

  /** Whether a backward pass has reached it since the last `zeroGrad`. */
  get hasGrad(): boolean {
    const history = historyOf(this);
    return history?.origin === "leaf" && gradientOf(history) !== undefined;
  }

  zeroGrad(): void {
    const history = historyOf(this) ?? frozenLeafOf(this);
    if (history?.origin === "leaf") setGradient(history, undefined);
  }

  /** A view through which no gradient passes. */
  detach(): Tensor {
    mode.trace?.meets(this);
    return typed(this.storage, this.kind);
  }

  /** The elements themselves, or from a GPU a copy. `f16` and `bf16` come as their bits. */
  data(): Elements {
    if (this.device !== "cpu") return contentsOf(this, "data").data;
    mode.trace?.reads(this, "data");
    return this.storage.data();
  }

  /** As `data`, on any device. */
  async read(): Promise<Elements> {
    if (!this.storage.space?.download) return this.data();
    mode.trace?.reads(this, "read");
    const { data } = await withHostTensors((toHost) => toHost(this));
    return this.device === "cpu" ? this.data() : data;
  }

  /** A flat copy, converted as `as` converts. Numbers throw past 2^53; `"i64"` gives bigints. */
  toVector(dtype: "i64" | "Int64"): bigint[];
  toVector(dtype: "bool" | "Bool"): boolean[];
  toVector(dtype?: DTypeName): number[];
  toVector(dtype?: DTypeName): Scalar[] {
    ensureListable("toVector", [this.numel], "use `data()`");
    return readAs(dtype && resolveDType(dtype), valuesOf(contentsOf(this, "toVector")));
  }

  /** Nested arrays; a bare number at rank 0. */
  toArray(): Nested<number> {
    ensureListable("toArray", this.shape, "use `data()`");
    return nest(numbersOf(contentsOf(this, "toArray")), this.shape);
  }

  /** What `JSON.stringify` writes. */
  toJSON(): Nested<number> {
    return this.toArray();
  }

  item(): number {
    if (this.numel !== 1)
      throw new ShapeError(`\`item\` needs one element, and shape ${showSizes(this.shape)} has ${this.numel}`, {
        operation: "item",
      });
    return numbersOf(contentsOf(this, "item"))[0];
  }

  /** One element. A negative position counts from the end. */
  index(positions: readonly number[]): number {
    const { shape, dtype } = this;
    const fits = (position: number, axis: number) =>
      Number.isInteger(position) && position >= -shape[axis] && position < shape[axis];
    if (!Array.isArray(positions)) throw new TypeError("`index` needs an array with a position for each axis");
    if (positions.length !== shape.length || !positions.every(fits)) {
      throw malformed("index", `${showSizes(positions)} is not a position in shape ${showSizes(shape)}`);
    }
    const offset = positions.reduce(
      (outer, position, axis) => outer * shape[axis] + ((position + shape[axis]) % shape[axis]),
      0,
    );
    if (this.device === "cuda" && !mode.trace && this.numel > mostReadWhole)
      return this.detach()
        .reshape([this.numel])
        .slice(0, offset, offset + 1)
        .item();
    return numbersOf({ dtype, shape: [], data: contentsOf(this, "index").data.subarray(offset, offset + 1) })[0];
  }

  toString(): string {
    if (this.device === "webgpu") return "(on webgpu: `await tensor.read()` gives its elements)";
    try {
      return showTensor(contentsOf(this, "toString"));
    } catch (fault) {
      if (fault instanceof UnreadTensor) return `(${fault.message})`;
      throw fault;
    }
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    const place = this.device === "cuda" ? " on cuda" : "";
    return `Tensor ${this.dtype}${showSizes(this.shape)}${place} ${mode.trace ? "(traced)" : this}`;
  }
}

/** A function that is being traced may decide by the answer. */
function historyOf(x: Tensor): History | undefined {
  mode.trace?.meets(x);
  return x.history;
}

/** A frozen tensor takes up its leaf again, with the gradient that it had and the graphs that lead to it. */
const frozenLeaves = new WeakMap<Tensor, Leaf>();

function frozenLeafOf(x: Tensor): Leaf | undefined {
  const leaf = frozenLeaves.get(x);
  return leaf?.kind.device === x.device ? leaf : undefined;
}

/** @internal What tells one parameter from another: the views of a leaf have its elements and its gradient. */
export const identityOf = (x: unknown): unknown =>
  x instanceof Tensor && x.history?.origin === "leaf" ? x.history : x;

/** To copy this many elements from a device takes no longer than a kernel that picks one. */
const mostReadWhole = 4096;

function storageOn(device: Device, dtype: DType, elements: Elements): Storage {
  const storage = Storage.of(dtype, elements);
  return device === "cpu" ? storage : copyOn(device, storage);
}

/** No gradient stands for zeros, so these become the leaf's gradient only if they are written to. */
function zeroGradient(leaf: Leaf): Tensor {
  const { dtype, count, device } = leaf.kind;
  const zeros = typed(storageOn(device, dtype, new arrayTypes[dtype](count)), leaf.kind);
  const onWrite = () => {
    if (leaf.isZeroed) setGradient(leaf, zeros);
  };
  zeros.storage.watch = { readers: 0, operation: "", isStale: false, onWrite };
  mode.trace?.made(zeros.storage);
  return zeros;
}

/** @internal */
export function contentsOf(x: Tensor, operation: string): HostTensor {
  mode.trace?.reads(x, operation);
  if (x.device === "webgpu")
    throw new DeviceError(`\`${operation}\` cannot wait for a tensor on \`webgpu\`: use \`await tensor.read()\``);
  return toHost(x);
}

const numbersOf = (contents: HostTensor): number[] => readNumbers(valuesOf(contents));

/** @internal */
export const fromStorage = (storage: Storage, shape: readonly number[]): Tensor => new Tensor(storage, shape);

/** @internal */
export function typed(storage: Storage, kind: Kind): Tensor {
  const made = new Tensor(storage, kind.shape);
  made.knownKind = kind;
  return made;
}

const scalarKinds = new Map(computeTypes.map((dtype) => [dtype, kindOf(dtype, [], "cpu")]));

/** @internal The value is one that the type can hold, or round to. */
export function scalarOf(dtype: ComputeType, value: number | bigint): Tensor {
  const elements = new arrayTypes[dtype](1);
  elements[0] = dtype === "i64" ? BigInt(value) : Number(value);
  return typed(Storage.of(dtype, elements), scalarKinds.get(dtype) ?? kindOf(dtype, [], "cpu"));
}

export interface TensorOptions {
  /** By default `f32`, or `bool` for booleans and `i64` for bigints. */
  readonly dtype?: DTypeName;
  readonly device?: DeviceName;
  readonly requiresGrad?: boolean;
}

/** Takes its shape from the nesting of `data`. */
export function tensor(data: Nested<Scalar> | ArrayLike<Scalar>, options: TensorOptions = {}): Tensor {
  if (!isObject(options)) throw new TypeError('the options of `tensor` must be an object, such as `{ dtype: "f64" }`');
  const { dtype, device, requiresGrad, ...others }: TensorOptions = options;
  const [stray] = Object.keys(others);
  if (stray) throw new TypeError(`\`tensor\` has no option \`${stray}\`: it takes dtype, device, requiresGrad`);
  const { shape, values } = flatten(data);
  const made = new Tensor(values, shape, device, dtype ?? usualTypeOf(values));
  if (requiresGrad) made.requiresGrad = true;
  return made;
}
