// The C functions behind the operations that C has no operator for. Each function here gives the name of one.

import { indices, times } from "../../../base/lists.ts";
import * as instructions from "./instructions.ts";
import { bitsOf, bytesOf, elementBytes, type Prelude, type Variant, type Vector, withElement } from "./prelude.ts";

const isFloat = ({ element }: Vector): boolean => element === "f32" || element === "f64";

const fromLanes = (prelude: Prelude, vector: Vector, write: (lane: number) => string): string =>
  `(${prelude.type(vector)}){${times(vector.lanes, write).join(", ")}}`;

/** A helper whose parameters and result all have one type. */
function uniform(
  prelude: Prelude,
  name: string,
  vector: Vector,
  parameters: readonly string[],
  write: () => { variants?: readonly Variant[]; body: string },
): string {
  const type = prelude.type(vector);
  return prelude.helper(`${name}_${type}`, () => ({
    result: type,
    parameters: parameters.map((parameter) => `${type} ${parameter}`).join(", "),
    ...write(),
  }));
}

export function splat(prelude: Prelude, vector: Vector): string {
  return prelude.helper(`splat_${prelude.type(vector)}`, () => ({
    result: prelude.type(vector),
    parameters: `${vector.element} a`,
    body: `return ${fromLanes(prelude, vector, () => "a")};`,
  }));
}

/** Takes a mask of the operands' own width. */
export function select(prelude: Prelude, vector: Vector): string {
  const [type, bits] = [prelude.type(vector), prelude.type(bitsOf(vector))];
  return prelude.helper(`select_${type}`, () => ({
    result: type,
    parameters: `${bits} mask, ${type} a, ${type} b`,
    variants: instructions.blend(prelude, vector),
    body: `return (${type})((mask & (${bits})a) | (~mask & (${bits})b));`,
  }));
}

export function extreme(prelude: Prelude, vector: Vector, name: "min" | "max"): string {
  return uniform(prelude, name, vector, ["a", "b"], () => {
    const test = `a ${name === "min" ? "<" : ">"} b`;
    if (vector.lanes === 1) return { body: `return ${test} ? a : b;` };
    return {
      variants: isFloat(vector) ? instructions.extreme(vector, name) : [],
      body: `return ${select(prelude, vector)}((${prelude.type(bitsOf(vector))})(${test}), a, b);`,
    };
  });
}

const libraryNames = {
  sqrt: "sqrt",
  floor: "floor",
  ceil: "ceil",
  round: "rint",
  multiplyAdd: "fma",
  abs: "fabs",
} as const;

/** The functions of floats that the C library has for scalars. */
export function floatFunction(prelude: Prelude, vector: Vector, name: keyof typeof libraryNames): string {
  const scalar = `__builtin_${libraryNames[name]}${vector.element === "f32" ? "f" : ""}`;
  if (vector.lanes === 1) return scalar;
  const parameters = name === "multiplyAdd" ? ["a", "b", "c"] : ["a"];
  return uniform(prelude, libraryNames[name], vector, parameters, () => {
    if (name === "abs") {
      const magnitude = vector.element === "f32" ? "0x7fffffff" : "0x7fffffffffffffffLL";
      return { body: `return (${prelude.type(vector)})((${prelude.type(bitsOf(vector))})a & ${magnitude});` };
    }
    const oneLane = (lane: number) => `${scalar}(${parameters.map((operand) => `${operand}[${lane}]`).join(", ")})`;
    const body = `return ${fromLanes(prelude, vector, oneLane)};`;
    if (name === "multiplyAdd") return { variants: instructions.multiplyAdd(vector), body };
    return { variants: name === "sqrt" ? instructions.squareRoot(vector) : instructions.rounding(vector, name), body };
  });
}

export function any(prelude: Prelude, mask: Vector): string {
  return prelude.helper(`any_${prelude.type(mask)}`, () => ({
    result: "_Bool",
    parameters: `${prelude.type(mask)} mask`,
    variants: instructions.anyLane(prelude, mask),
    body: `return ${times(mask.lanes, (lane) => `mask[${lane}]`).join(" | ")};`,
  }));
}

export function shuffle(prelude: Prelude, from: Vector, picks: readonly number[]): string {
  const [type, to] = [prelude.type(from), { element: from.element, lanes: picks.length }];
  const picked = (lane: number) => `${picks[lane] < from.lanes ? "a" : "b"}[${picks[lane] % from.lanes}]`;
  return prelude.helper(`shuffle_${picks.join("_")}_${type}`, () => ({
    result: prelude.type(to),
    parameters: `${type} a, ${type} b`,
    variants: [
      {
        when: "defined(__clang__) || __GNUC__ >= 12",
        body: `return __builtin_shufflevector(a, b, ${picks.join(", ")});`,
      },
    ],
    body:
      to.lanes === from.lanes
        ? `return __builtin_shuffle(a, b, ${fromLanes(prelude, bitsOf(from), (lane) => `${picks[lane]}`)});`
        : `return ${fromLanes(prelude, to, picked)};`,
  }));
}

/** Narrowing an integer keeps its low bytes, which one shuffle does better than GCC's chain of packs. */
function narrowing(prelude: Prelude, from: Vector, to: Vector): Variant[] {
  const stride = elementBytes[from.element] / elementBytes[to.element];
  if (isFloat(from) || isFloat(to) || stride <= 1) return [];
  const pieces = { element: to.element, lanes: to.lanes * stride };
  const operand = `(${prelude.type(pieces)})a`;
  const picks = times(to.lanes, (lane) => lane * stride);
  return [
    {
      when: `defined(__AVX2__) && !defined(${instructions.avx512}) && __GNUC__ >= 12`,
      body: `return __builtin_shufflevector(${operand}, ${operand}, ${picks.join(", ")});`,
    },
  ];
}

export function convert(prelude: Prelude, from: Vector, to: Vector): string {
  return prelude.helper(`${prelude.type(to)}_from_${from.element}`, () => ({
    result: prelude.type(to),
    parameters: `${prelude.type(from)} a`,
    variants: [...instructions.conversion(prelude, from, to), ...narrowing(prelude, from, to)],
    body: `return __builtin_convertvector(a, ${prelude.type(to)});`,
  }));
}

/** The address sanitizer sees neither a masked move, nor the load of a lane that goes unused. */
const isSanitized = "defined(QUOIN_SANITIZED)";

export function loadFirst(prelude: Prelude, vector: Vector): string {
  const type = prelude.type(vector);
  const byLanes = (qualifiers: string): string =>
    [
      `${qualifiers} ${vector.element} *a = from;`,
      `return ${fromLanes(prelude, vector, (lane) => (lane ? `count > ${lane} ? a[${lane}] : 0` : "a[0]"))};`,
    ].join("\n");
  return prelude.helper(`load_first_${type}`, () => ({
    result: type,
    parameters: "const void *from, size count",
    variants: [{ when: isSanitized, body: byLanes("const volatile") }, ...instructions.maskedLoad(prelude, vector)],
    body: byLanes("const"),
  }));
}

export function storeFirst(prelude: Prelude, vector: Vector): string {
  const type = prelude.type(vector);
  return prelude.helper(`store_first_${type}`, () => ({
    result: "void",
    parameters: `void *to, ${type} a, size count`,
    variants: [
      { when: `${isSanitized} || ${instructions.slowMaskedStores}`, body: storeByHalves(prelude, vector) },
      ...instructions.maskedStore(prelude, vector),
    ],
    body: storeByHalves(prelude, vector),
  }));
}

/** One branch for each bit of the count. */
function storeByHalves(prelude: Prelude, vector: Vector): string {
  const { element, lanes } = vector;
  const lines = [`if (count == ${lanes}) { AT(${prelude.type(vector)}, to) = a; return; }`, `${element} *at = to;`];
  for (let half = lanes / 2; half > 1; half /= 2) {
    const pick = (picks: number[]) => `${shuffle(prelude, vector, picks)}(a, a)`;
    const [low, rest] = [pick(indices(half)), pick(times(lanes, (lane) => lane | half))];
    lines.push(
      `if (count & ${half}) { AT(${prelude.type({ element, lanes: half })}, at) = ${low}; at += ${half}; a = ${rest}; }`,
    );
  }
  return [...lines, "if (count & 1) *at = a[0];"].join("\n");
}

/** Before AVX-512, a masked store can take twenty cycles. A known count needs no mask, only a few narrower stores. */
export function storeKnown(prelude: Prelude, vector: Vector, count: number): string {
  const type = prelude.type(vector);
  return prelude.helper(`store_${count}_of_${type}`, () => {
    const stores: string[] = [];
    for (let [first, lanes] = [0, vector.lanes]; first < count; lanes /= 2) {
      if (first + lanes > count) continue;
      const place = `(${vector.element} *)to + ${first}`;
      const picks = times(lanes, (lane) => first + lane);
      const piece = prelude.type({ ...vector, lanes });
      stores.push(
        lanes === 1
          ? `*(${place}) = a[${first}];`
          : `AT(${piece}, ${place}) = ${shuffle(prelude, vector, picks)}(a, a);`,
      );
      first += lanes;
    }
    const masked = {
      when: `defined(${instructions.avx512})`,
      body: `${storeFirst(prelude, vector)}(to, a, ${count});`,
    };
    return {
      result: "void",
      parameters: `void *to, ${type} a`,
      variants: bytesOf(vector) >= 16 ? [masked] : [],
      body: stores.join("\n"),
    };
  });
}

export const unsignedOf = (vector: Vector): Vector =>
  withElement(vector, elementBytes[vector.element] === 8 ? "u64" : "u32");

/** For scalars; a cast does this for vectors. */
export function reinterpret(prelude: Prelude, from: Vector, to: Vector): string {
  return prelude.helper(`${to.element}_with_bits_of_${from.element}`, () => ({
    result: to.element,
    parameters: `${from.element} a`,
    body: `return (union { ${from.element} from; ${to.element} to; }){a}.to;`,
  }));
}
