// Values of the language in the host's memory, and how they are put together from their leaves.
import { type Layout, leafTypes } from "../abi/layout.ts";
import type { DType, Elements, HostTensor } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { collect, elementsFrom } from "../data/elements.ts";
import type { Pour } from "../data/source.ts";
import { Storage } from "./storage.ts";

/** Records are objects; tuples, arrays and lists are arrays. */
export type Value = HostTensor | string | readonly Value[] | { readonly [field: string]: Value };

/** A sequence is an array, and a box is the leaf that it hides. */
export type Leaf = HostTensor | string | readonly Leaf[];

export const isList = (value: Value): value is readonly Value[] => Array.isArray(value);

const isSequence = (leaf: Leaf): leaf is readonly Leaf[] => Array.isArray(leaf);

export const isTensor = (value: Value): value is HostTensor =>
  value instanceof ViewedTensor || (typeof value === "object" && "data" in value && ArrayBuffer.isView(value.data));

/** A tensor that is still in its file. A back end pours it into its own memory, and so never holds it twice. */
export interface PouredTensor extends HostTensor {
  readonly pour: Pour;
}

export const isPoured = (tensor: HostTensor): tensor is PouredTensor => "pour" in tensor;

export function pouredTensor(dtype: DType, shape: readonly number[], pour: Pour): PouredTensor {
  let whole: HostTensor | undefined;
  return {
    dtype,
    shape,
    pour,
    get data() {
      whole ??= collect(dtype, shape, pour);
      return whole.data;
    },
  };
}

/** An operand of an effect that is still in a back end's memory, for as long as the effect lasts. */
class ViewedTensor implements HostTensor {
  constructor(
    readonly source: Storage,
    readonly shape: readonly number[],
    readonly dtype = source.dtype,
  ) {}

  get data(): Elements {
    return this.source.data();
  }
}

export const viewedTensor = (storage: Storage, shape: readonly number[]): HostTensor =>
  new ViewedTensor(storage, shape);

/** `target` has the tensor's type and length. */
export const copyElements = (tensor: HostTensor, target: Elements): void =>
  (tensor instanceof ViewedTensor ? tensor.source : Storage.of(tensor.dtype, tensor.data)).copyInto(target);

/** With every element read from its file. */
export function inMemory(leaf: Leaf): Leaf {
  if (typeof leaf === "string") return leaf;
  return isSequence(leaf) ? leaf.map(inMemory) : { dtype: leaf.dtype, shape: leaf.shape, data: leaf.data };
}

export const scalar = (dtype: DType, value: number): HostTensor => ({
  dtype,
  shape: [],
  data: elementsFrom(dtype, [value]),
});

/** Takes as many leaves from the front as the layout has. */
export function takeValue(layout: Layout, leaves: Leaf[]): Value {
  switch (layout.kind) {
    case "tensor":
    case "text":
      return leaves.splice(0, 1)[0];
    case "record":
      return Object.fromEntries(layout.fields.map((field) => [field.name, takeValue(field.layout, leaves)]));
    case "tuple":
      return layout.items.map((item) => takeValue(item, leaves));
    case "array": {
      const columns = leaves.splice(0, leafTypes(layout.element).length);
      invariant(columns.every(isSequence), "the leaves of an array are sequences");
      return (columns[0] ?? []).map((_, row) =>
        takeValue(
          layout.element,
          columns.map((column) => column[row]),
        ),
      );
    }
    case "sized": {
      const sizes = leaves.splice(0, layout.sizes.length);
      const inner = takeValue(layout.inner, leaves);
      return layout.showsSizes ? [...sizes, inner] : inner;
    }
  }
}

export const fromLeaves = (layout: Layout, leaves: readonly Leaf[]): Value => takeValue(layout, [...leaves]);
