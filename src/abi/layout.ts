// How a value of the language lies across the flat leaves that compiled code works on. Plain data: it survives JSON.
import type { DType } from "../base/dtype.ts";
import type { Dim, DimName, Shape } from "../dims/dim.ts";

export interface TensorType {
  readonly kind: "tensor";
  readonly dtype: DType;
  readonly shape: Shape;
}

/**
 * The type of one leaf.
 * - A `sequence` is a table of leaves of one type. Arrays of layers, lists and tapes are all sequences.
 * - A `box` is another leaf with its type hidden, so that it can leave the scope of a size that the type mentions.
 * - `text` is a UTF-8 string.
 */
export type LeafType =
  | TensorType
  | { readonly kind: "sequence"; readonly element: LeafType }
  | { readonly kind: "box" }
  | { readonly kind: "text" };

export type Layout =
  /** With a `bound`, the elements are `index<bound>`, held as `i64`. */
  | (TensorType & { readonly bound?: Dim })
  | { readonly kind: "text" }
  | { readonly kind: "record"; readonly name: string; readonly fields: readonly Field[] }
  /** The empty tuple is "nothing". */
  | { readonly kind: "tuple"; readonly items: readonly Layout[] }
  /** One sequence for each leaf of the element. With no `length` it is a list. */
  | { readonly kind: "array"; readonly element: Layout; readonly length?: Dim }
  /**
   * A value that decides sizes of its own: one `i64` for each size, then the leaves of `inner`, each in a box. To the host
   * it is just the inner value, or if it `showsSizes`, the list of its sizes and then that value.
   */
  | { readonly kind: "sized"; readonly sizes: readonly DimName[]; readonly inner: Layout; readonly showsSizes?: true };

export interface Field {
  readonly name: string;
  readonly layout: Layout;
}

export function leafTypes(layout: Layout): LeafType[] {
  switch (layout.kind) {
    case "tensor":
      return [{ kind: "tensor", dtype: layout.dtype, shape: layout.shape }];
    case "text":
      return [layout];
    case "record":
      return layout.fields.flatMap((field) => leafTypes(field.layout));
    case "tuple":
      return layout.items.flatMap(leafTypes);
    case "array":
      return leafTypes(layout.element).map((element) => ({ kind: "sequence", element }));
    case "sized":
      return [
        ...layout.sizes.map((): LeafType => ({ kind: "tensor", dtype: "i64", shape: [] })),
        ...leafTypes(layout.inner).map((): LeafType => ({ kind: "box" })),
      ];
  }
}

/** For an operand that the host must be able to take apart into the same leaves again. */
export function showingSizes(layout: Layout): Layout {
  switch (layout.kind) {
    case "tensor":
    case "text":
      return layout;
    case "record":
      return { ...layout, fields: layout.fields.map((field) => ({ ...field, layout: showingSizes(field.layout) })) };
    case "tuple":
      return { ...layout, items: layout.items.map(showingSizes) };
    case "array":
      return { ...layout, element: showingSizes(layout.element) };
    case "sized":
      return { ...layout, inner: showingSizes(layout.inner), showsSizes: true };
  }
}

/** What a value is to the host, which does not see the sizes that it decides. */
export const unsized = (layout: Layout): Layout => (layout.kind === "sized" ? unsized(layout.inner) : layout);

export const holdsBox = (type: LeafType): boolean =>
  type.kind === "sequence" ? holdsBox(type.element) : type.kind === "box";
