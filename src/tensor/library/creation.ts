// Tensors made from nothing, and from random keys.
import { resolveDevice } from "../devices.ts";
import { usualTypeOf } from "../elements.ts";
import { isPlainObject, mapNest } from "../nest.ts";
import { Tensor } from "../tensor.ts";
import { define, defineSeveral, type Operation, type Single } from "./define.ts";
import { constants, filled } from "./operations.ts";
import { aTensor, elementType, home, operand, optional, portable, randomKey, setting, shape, size } from "./roles.ts";

/** `make` is given the arguments with the element type at `position`, which is where it may be given by position too. */
function creating(
  name: string,
  make: Single,
  position: number,
  usual: (values: unknown[]) => string = () => "f32",
): Single {
  return (...given) => {
    const last = given.at(-1);
    const hasOptions = given.length > 1 && isPlainObject(last);
    const { device, requiresGrad, dtype, ...others } = hasOptions ? last : {};
    const values = hasOptions ? given.slice(0, -1) : given;
    if (device !== undefined) resolveDevice(device, `\`${name}\` cannot make a tensor on`);
    if (dtype !== undefined && values[position] !== undefined)
      throw new TypeError(`\`${name}\` was given \`dtype\` twice`);
    values[position] ??= dtype ?? usual(values);
    const made = make(...values, { ...others, device });
    if (requiresGrad) made.requiresGrad = true;
    return made;
  };
}

function converting(name: string, parameters: Operation["parameters"], usual = "f32"): Single {
  const make = define(name, {
    parameters: { ...parameters, dtype: elementType, device: home },
    body: ({ dtype }, call) => `${call({ dtype: undefined, device: undefined })} as ${dtype}`,
    treats: "shape",
  });
  return creating(name, make, Object.keys(parameters).length, () => usual);
}

const spread = define("full", {
  parameters: { shape, value: portable(aTensor), dtype: elementType, device: home },
  body: ({ shape, value, dtype }) => `full(${shape}, ${value}) as ${dtype}`,
  treats: "shape",
});

const typeOfValue = (value: unknown) => (value instanceof Tensor ? value.dtype : usualTypeOf([value]));

function full(sizes: unknown, value: unknown, dtype: unknown, options: unknown): Tensor {
  const isScalar = typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
  const exact = typeof value === "number" ? "f64" : typeOfValue(value);
  return spread(sizes, isScalar ? new Tensor([value], [], "cpu", exact) : value, dtype, options);
}

export interface Key {
  readonly high: Tensor;
  readonly low: Tensor;
}

const keyAt = (words: readonly Tensor[], first: number): Key => ({ high: words[first], low: words[first + 1] });

const wordsOf: Operation["body"] = (_, call) => `{ let made = ${call()}; (made.high, made.low) }`;

const seeded = defineSeveral("key", { parameters: { seed: setting("i64") }, body: wordsOf });
const folded = defineSeveral("foldIn", { parameters: { key: randomKey, i: setting("i64") }, body: wordsOf });
const split = defineSeveral("splitKey", {
  parameters: { key: randomKey },
  body: (_, call) => `{ let (a, b) = ${call()}; (a.high, a.low, b.high, b.low) }`,
});

const key = randomKey;
const bound = optional(setting("f32"));

export const creation = {
  zeros: creating("zeros", constants.zeros, 1),
  ones: creating("ones", constants.ones, 1),
  full: creating("full", full, 2, ([, value]) => typeOfValue(value)),
  eye: converting("eye", { n: size }),
  linspace: converting("linspace", { a: setting("f64"), b: setting("f64"), n: size }),
  arange: converting("arange", { n: size }, "i64"),
  zerosLike: (nest: unknown): unknown => mapNest("zerosLike", nest, ({ kind }) => filled(kind, 0)),

  key: (...values: unknown[]): Key => keyAt(seeded(...values), 0),
  foldIn: (...values: unknown[]): Key => keyAt(folded(...values), 0),
  splitKey(...values: unknown[]): [Key, Key] {
    const words = split(...values);
    return [keyAt(words, 0), keyAt(words, 2)];
  },
  uniform: converting("uniform", { key, shape, low: bound, high: bound }),
  normal: converting("normal", { key, shape }),
  randint: converting("randint", { key, shape, n: size }, "i64"),
  permutation: converting("permutation", { key, n: size }, "i64"),
  categorical: define("categorical", { parameters: { key, logits: aTensor }, body: (_, call) => `${call()} as i64` }),
  dropout: define("dropout", { parameters: { key, x: aTensor, rate: operand }, treats: "elements" }),
};
