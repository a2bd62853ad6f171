// What to say of the types and bounds that the language knows without a declaration.
import type { DType } from "../../base/dtype.ts";
import { elementNames } from "../../check/types/elements.ts";
import type { Description } from "./describe.ts";

const wraps = "Its arithmetic wraps.";
const storedOnly = "It is loaded, saved and kept at this width, and computed on as `f32`.";

const elements: Readonly<Record<DType, string>> = {
  bool: "`true` or `false`.",
  u8: `An 8-bit integer from 0 to 255. ${wraps}`,
  i16: `A signed 16-bit integer. ${wraps}`,
  i32: `A signed 32-bit integer, which a whole number is unless its context needs another type. ${wraps}`,
  i64: `A signed 64-bit integer, which a dimension is as a value. ${wraps}`,
  f16: `A 16-bit float with 5 bits of exponent. ${storedOnly}`,
  bf16: `A 16-bit float with the range of \`f32\`. ${storedOnly}`,
  f32: "A 32-bit float, which a number with a point is unless its context needs another type.",
  f64: "A 64-bit float.",
};

const tensor =
  "A dense, row-major tensor. `f32[M, K]`, `Tensor<Float32, [M, K]>` and `tensor<M, K> Float32` are one type.";

type Texts = readonly [code: string, doc: string];

const types: ReadonlyMap<string, Texts> = new Map<string, Texts>([
  ...Array.from(elementNames, ([name, dtype]): [string, Texts] => [
    name,
    [name === dtype ? name : `type ${name} is ${dtype}`, elements[dtype]],
  ]),
  ["Nat", ["type Nat is Int{self >= 0}", "An integer that is not negative, and so may stand in a shape."]],
  ["str", ["str", "Text, for paths and printing."]],
  ["index", ["index<N>", "An integer that is known to lie in `0..N`, so a subscript with it needs no check."]],
  ["List", ["List<T>", "A list whose length is decided at run time. In `List<f32[?]>` each item has its own size."]],
  ["Tensor", ["Tensor<Element, Shape>", tensor]],
  ["tensor", ["tensor<..Shape> Element", tensor]],
]);

const bounds: ReadonlyMap<string, Texts> = new Map<string, Texts>([
  ["Num", ["T: Num", "Any element type that has arithmetic."]],
  ["Float", ["T: Float", "Any element type of floats."]],
  ["Int", ["T: Int", "Any element type of integers."]],
  ["Shape", ["S: Shape<Rank>", "A list of dimensions, with `Rank` axes if that is given."]],
]);

/** `Int` is `i64` as a type, and a family as a generic's bound. */
export function describeBuiltIn(name: string, isBound = false): Description | undefined {
  const texts = isBound ? (bounds.get(name) ?? types.get(name)) : (types.get(name) ?? bounds.get(name));
  return texts && { kind: "type", code: texts[0], doc: texts[1] };
}
