// The interpreter is the oracle for the back ends, and PyTorch is the oracle for it: the numbers here are PyTorch's.
import { describe, expect, test } from "vitest";
import { type DType, elementCount } from "../../src/base/dtype.ts";
import { of } from "../../src/dims/dim.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import { logSoftmax, normalize, softmax } from "../../src/ir/composites.ts";
import { type Elementwise, elementwise } from "../../src/ir/elementwise.ts";
import type { Convolution, Value } from "../../src/ir/ops.ts";
import { verify } from "../../src/ir/verify.ts";
import { type Build, numbersOf, programOf, run, shape, tensorOf } from "../support/ir.ts";

const vector = (b: Builder, dtype: DType, values: readonly number[], sizes = [values.length]): Value =>
  b.constant(dtype, sizes, tensorOf(dtype, sizes, values).data);

/** `(arange(n) * 7 % 11 - 5).reshape(sizes)`. */
function ramp(b: Builder, ...sizes: number[]): Value {
  const values = Array.from({ length: elementCount(sizes) }, (_, k) => ((k * 7) % 11) - 5);
  return vector(b, "f64", values, sizes);
}

const ids = (b: Builder, ...values: number[]): Value => vector(b, "i64", values);
const unordered = (b: Builder): Value => vector(b, "f64", [1, NaN, -2, 1, Infinity]);

const floats = [
  [-2.5, -0.3, 0.5, 1.5, 4],
  [2, -0.25, 0.5, -1, 3],
];
const integers = [
  [-32768, -7, 7, 200, 1],
  [3, 2, -2, 3, -5],
];
const awkward = [0.1, 1.00048828125, 65520, 1e-7, -3.3];

const pair = (height: number, width: number) => [of(height), of(width)] as const;
const convolution: Convolution = {
  batch: of(1),
  groups: of(2),
  inChannels: of(1),
  outChannels: of(1),
  input: pair(4, 3),
  kernel: pair(2, 2),
  output: pair(3, 1),
  stride: pair(2, 1),
  padding: pair(1, 0),
  dilation: pair(1, 2),
};

function expectNumbers(build: Build, expected: readonly number[]): void {
  const program = programOf([], [], build);
  verify(program);
  const found = numbersOf(run(program, [], [])[0]);
  const rounded = found.map((x, k) => (Math.abs(x - expected[k]) <= 1e-14 * Math.abs(x) ? expected[k] : x));
  expect(rounded).toEqual(expected);
}

const mapped =
  (name: Elementwise, dtype: DType, operands: readonly number[][]): Build =>
  (b) =>
    b.map(name, ...operands.slice(0, elementwise[name].arity).map((values) => vector(b, dtype, values)));

describe("as PyTorch does", () => {
  test.each<[Elementwise, number[]]>([
    ["sqrt", [NaN, NaN, Math.SQRT1_2, 1.22474487139159, 2]],
    ["rsqrt", [NaN, NaN, Math.SQRT2, 0.816496580927726, 0.5]],
    ["exp", [0.0820849986238988, 0.740818220681718, 1.64872127070013, 4.48168907033806, 54.5981500331442]],
    ["expm1", [-0.917915001376101, -0.259181779318282, 0.648721270700128, 3.48168907033806, 53.5981500331442]],
    ["log", [NaN, NaN, -Math.LN2, 0.405465108108164, 1.38629436111989]],
    ["log1p", [NaN, -0.356674943938732, 0.405465108108164, 0.916290731874155, 1.6094379124341]],
    ["sin", [-0.598472144103957, -0.29552020666134, 0.479425538604203, 0.997494986604054, -0.756802495307928]],
    ["cos", [-0.801143615546934, 0.955336489125606, 0.877582561890373, 0.0707372016677029, -0.653643620863612]],
    ["tan", [0.74702229723866, -0.309336249609623, 0.54630248984379, 14.1014199471717, 1.15782128234958]],
    ["tanh", [-0.98661429815143, -0.291312612451591, 0.46211715726001, 0.905148253644866, 0.999329299739067]],
    ["erf", [-0.999593047982555, -0.328626759459127, 0.520499877813047, 0.966105146475311, 0.999999984582742]],
    ["sigmoid", [0.0758581800212435, 0.425557483188341, 0.622459331201855, 0.817574476193644, 0.982013790037908]],
    ["floor", [-3, -1, 0, 1, 4]],
    ["ceil", [-2, -0, 1, 2, 4]],
    ["round", [-2, -0, 0, 2, 4]],
    ["abs", [2.5, 0.3, 0.5, 1.5, 4]],
    ["negate", [2.5, 0.3, -0.5, -1.5, -4]],
    ["add", [-0.5, -0.55, 1, 0.5, 7]],
    ["subtract", [-4.5, -0.05, 0, 2.5, 1]],
    ["multiply", [-5, 0.075, 0.25, -1.5, 12]],
    ["divide", [-1.25, 1.2, 1, -1.5, 1.33333333333333]],
    ["remainder", [-0.5, -0.05, 0, 0.5, 1]],
    ["power", [6.25, NaN, Math.SQRT1_2, 0.666666666666667, 64]],
    ["minimum", [-2.5, -0.3, 0.5, -1, 3]],
    ["maximum", [2, -0.25, 0.5, 1.5, 4]],
    ["equal", [0, 0, 1, 0, 0]],
    ["notEqual", [1, 1, 0, 1, 1]],
    ["less", [1, 1, 0, 0, 0]],
    ["lessEqual", [1, 1, 1, 0, 0]],
  ])("%s of floats", (name, expected) => expectNumbers(mapped(name, "f64", floats), expected));

  test.each<[Elementwise, number[]]>([
    ["add", [-32765, -5, 5, 203, -4]],
    ["subtract", [32765, -9, 9, 197, 6]],
    ["multiply", [-32768, -14, -14, 600, -5]],
    ["divide", [-10922, -3, -3, 66, 0]],
    ["remainder", [-2, -1, 1, 2, 1]],
    ["power", [0, 49, 0, 4608, 1]],
    ["minimum", [-32768, -7, -2, 3, -5]],
    ["maximum", [3, 2, 7, 200, 1]],
    ["and", [0, 0, 6, 0, 1]],
    ["or", [-32765, -5, -1, 203, -5]],
    ["xor", [-32765, -5, -7, 203, -6]],
    ["negate", [-32768, 7, -7, -200, -1]],
    ["abs", [-32768, 7, 7, 200, 1]],
    ["not", [32767, 6, -8, -201, -2]],
  ])("%s of integers", (name, expected) => expectNumbers(mapped(name, "i16", integers), expected));

  test.each<[string, Build, number[]]>([
    ["permute", (b) => b.permute(ramp(b, 2, 3, 2), [2, 0, 1]), [-5, -2, 1, 4, -4, -1, 2, 5, -3, 0, 3, -5]],
    ["broadcast", (b) => b.broadcast(ramp(b, 2, 1), shape(2, 3)), [-5, -5, -5, 2, 2, 2]],
    ["slice", (b) => b.slice(ramp(b, 3, 4), [range(2, 3, -1), range(1, 2, 2)]), [3, -5, -3, 0, 2, 5]],
    [
      "window",
      (b) => b.window(ramp(b, 7, 2), 0, of(3), of(2), of(2), of(2)),
      [-5, 1, 2, -3, 1, -4, -3, 3, -4, 2, 3, -2],
    ],
    ["pad", (b) => b.pad(ramp(b, 2, 2), b.scalar("f64", 9), shape(0, 1), shape(3, 3)), [9, -5, 2, 9, -2, 5, 9, 9, 9]],
    ["concat", (b) => b.concat([ramp(b, 2, 1), ramp(b, 2, 2)], 1), [-5, -5, 2, 2, -2, 5]],
    [
      "update",
      (b) => b.update(ramp(b, 3, 4), [range(1, 2), range(0, 2, 3)], ramp(b, 2, 2)),
      [-5, 2, -2, 5, -5, -3, 4, 2, -2, 3, -1, 5],
    ],
    ["gather", (b) => b.gather(ramp(b, 3, 2), [ids(b, 2, 0, 2)]), [1, -3, -5, 2, 1, -3]],
    ["gather along two axes", (b) => b.gather(ramp(b, 3, 2), [ids(b, 2, 0, 2), ids(b, 1, 0, 0)]), [-3, -5, 1]],
    ["scatter", (b) => b.scatter("add", ramp(b, 3, 2), [ids(b, 2, 0, 2)], ramp(b, 3, 2)), [-7, 7, -2, 5, -3, -4]],
    ["sum", (b) => b.reduce("sum", ramp(b, 2, 3, 2), [0, 2]), [1, 2, -8]],
    ["product", (b) => b.reduce("product", ramp(b, 2, 3), [1]), [20, -15]],
    ["max", (b) => b.reduce("max", ramp(b, 2, 3), [0]), [5, 2, -2]],
    ["min", (b) => b.reduce("min", ramp(b, 2, 3), [1]), [-5, -3]],
    ["max with a NaN", (b) => b.reduce("max", unordered(b), [0]), [NaN]],
    ["cumulate", (b) => b.cumulate(ramp(b, 3, 2), 0), [-5, 2, -7, 7, -6, 4]],
    ["argsort", (b) => b.argsort(unordered(b), false), [2, 0, 3, 4, 1]],
    ["descending argsort", (b) => b.argsort(unordered(b), true), [1, 4, 0, 3, 2]],
    ["dot", (b) => b.matmul(ramp(b, 2, 2, 3), ramp(b, 2, 3, 2)), [19, 6, -30, 24, 20, 20, 21, 22]],
    [
      "convolution",
      (b) => b.convolve("output", convolution, ramp(b, 1, 2, 4, 3), ramp(b, 2, 1, 2, 2)),
      [0, -59, -25, 8, -11, -7],
    ],
    [
      "convolution's input",
      (b) => b.convolve("input", convolution, ramp(b, 2, 1, 2, 2), ramp(b, 1, 2, 3, 1)),
      [10, 0, -25, -10, 0, 4, -4, 0, 10, 10, 0, -4, 20, 0, 0, 1, 0, -3, 4, 0, 0, -3, 0, 9],
    ],
    [
      "convolution's weight",
      (b) => b.convolve("weight", convolution, ramp(b, 1, 2, 4, 3), ramp(b, 1, 2, 3, 1)),
      [4, 4, 33, 2, 4, -2, 10, 28],
    ],
    ["softmax", (b) => softmax(b, ramp(b, 1, 3)), [0.000894679496870534, 0.981135202434317, 0.0179701180688121]],
    ["logSoftmax", (b) => logSoftmax(b, ramp(b, 1, 3)), [-7.01904500787926, -0.0190450078792574, -4.01904500787926]],
    [
      "layer norm",
      (b) => normalize(b, ramp(b, 1, 3), b.scalar("f64", 0.5), [1], true),
      [-1.1286652959662, 1.24153182556282, -0.11286652959662],
    ],
    [
      "RMS norm",
      (b) => normalize(b, ramp(b, 1, 3), b.scalar("f64", 0.5), [1], false),
      [-1.47441956154897, 0.589767824619589, -0.589767824619589],
    ],
    ["i16 to u8", (b) => b.convert(vector(b, "i16", integers[0]), "u8"), [0, 249, 7, 200, 1]],
    [
      "f32 to f16",
      (b) => b.convert(vector(b, "f32", awkward), "f16"),
      [0.0999755859375, 1, Infinity, 1.19209289550781e-7, -3.30078125],
    ],
    [
      "f32 to bf16",
      (b) => b.convert(vector(b, "f32", awkward), "bf16"),
      [0.10009765625, 1, 65536, 1.00117176771164e-7, -3.296875],
    ],
  ])("%s", (_, build, expected) => expectNumbers(build, expected));
});

test("random bits are those of JAX's Threefry", () => {
  const words = [0x13198a2e, 0x03707344, 0x243f6a88, 0x05a308d3].map((word) => [0, word]);
  expectNumbers(mapped("randomBits", "i32", words), [-224768089, 357814640]);
});

describe("where the IR decides for itself", () => {
  test.each<[string, Build, number[]]>([
    ["floats saturate", (b) => b.convert(vector(b, "f32", [-1.9, 1.9, 300, NaN, -Infinity]), "u8"), [0, 1, 255, 0, 0]],
    ["a zero divisor gives 0", mapped("divide", "i32", [[5], [0]]), [0]],
    ["an empty max is the least value", (b) => b.reduce("max", vector(b, "i16", []), [0]), [-32768]],
    ["a sum is rounded once", (b) => b.reduce("sum", vector(b, "f32", [2 ** 24, 1, 1]), [0]), [2 ** 24 + 2]],
    ["the last write wins", (b) => b.scatter("replace", ramp(b, 2), [ids(b, 1, 1)], vector(b, "f64", [7, 8])), [-5, 8]],
  ])("%s", (_, build, expected) => expectNumbers(build, expected));
});
