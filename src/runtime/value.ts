// Values of the language in the host's memory, and how they are put together from their leaves.
import { type Layout, leafTypes } from "../abi/layout.ts";
import type { DType, HostTensor } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { elementsFrom } from "../data/elements.ts";

/** Records are objects; tuples, arrays and lists are arrays. */
export type Value = HostTensor | string | readonly Value[] | { readonly [field: string]: Value };

/** A sequence is an array, and a box is the leaf that it hides. */
export type Leaf = HostTensor | string | readonly Leaf[];

export const isList = (value: Value): value is readonly Value[] => Array.isArray(value);

const isSequence = (leaf: Leaf): leaf is readonly Leaf[] => Array.isArray(leaf);

export const isTensor = (value: Value): value is HostTensor =>
  typeof value === "object" && "data" in value && ArrayBuffer.isView(value.data);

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
    case "sized":
      leaves.splice(0, layout.sizes.length);
      return takeValue(layout.inner, leaves);
  }
}

export const fromLeaves = (layout: Layout, leaves: readonly Leaf[]): Value => takeValue(layout, [...leaves]);
