// Programs that between them reach every GPU schedule and each of its variants, with values of `A`, `B` and `C` that are
// empty, single, prime, just past a tile, and long enough to be cut into parts.
import type { LeafType } from "../../src/abi/layout.ts";
import type { DType } from "../../src/base/dtype.ts";
import * as dims from "../../src/dims/dim.ts";
import { attentionGradients, tiled } from "../../src/ir/attention.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import { normalize, softmax } from "../../src/ir/composites.ts";
import { type Convolution, convolutionRoles, type Value } from "../../src/ir/ops.ts";
import { convolutionShape, shapeOf } from "../../src/ir/types.ts";
import { type Build, shape, typed } from "../support/ir.ts";

export interface ScheduleCase {
  readonly inputs: readonly LeafType[];
  readonly build: Build;
  /** The most telling comes first. Sizes that are left out are 1. */
  readonly sizes: readonly (readonly number[])[];
}

const [A, B, C] = ["A", "B", "C"].map(dims.variable);
const f32 = (...sizes: dims.DimLike[]) => typed("f32", ...sizes);

/** Reads as `"3x4 0x5"`. */
const sizesOf = (text: string): number[][] => text.split(" ").map((set) => set.split("x").map(Number));

const of = (sizes: string, inputs: readonly LeafType[], build: Build): ScheduleCase => ({
  inputs,
  build,
  sizes: sizesOf(sizes),
});

const rowSizes = "37x132 5x0 0x7 1x1 3x2 67x13 9x129 3x1028 2x4096 2x4100 1x17001 1x20000";
const productSizes =
  "65x33x131 0x5x6 5x0x6 5x6x0 1x1x1 1x300x70 70x300x2 33x3x65 17x16x19 5x1300x7 132x72x260 130x70x129";
const lineSizes = "3x2500 0x5 4x0 1x1 67x3 5x64 3x65 2x513 2x1025 1x9001";

/** Any `i64`s as positions below `size`, which is not 0. */
const idsBelow = (b: Builder, x: Value, size: dims.Dim): Value => b.map("remainder", b.map("abs", x), b.size(size));

const scatter = (combine: "add" | "replace", dtype: DType) =>
  of(
    "7x700x5 1x0x3 4x40x0 1x1x1 5x32x3 5x33x3 2x2500x1 150x300x33",
    [typed(dtype, A, C), typed("i64", B), typed(dtype, B, C)],
    (b, x, ids, parts) => b.scatter(combine, x, [idsBelow(b, ids, A)], parts),
  );

const product = (dtype: DType, isTurned: readonly boolean[]) => {
  const inputs = [
    [A, B],
    [B, C],
  ].map((sides, k) => typed(dtype, ...(isTurned[k] ? sides.toReversed() : sides)));
  return of(productSizes, [...inputs, typed(dtype === "f64" ? dtype : "f32", C)], (b, ...given) => {
    const [left, right] = given
      .slice(0, 2)
      .map((x, k) => b.convert(isTurned[k] ? b.transpose(x) : x, dtype === "f64" ? dtype : "f32"));
    return b.map("maximum", b.map("add", b.matmul(left, right), given[2]), 0);
  });
};

/** Of `A` images of `B` by `C` pixels. */
function convolution(
  sizes: string,
  [groups, inChannels, outChannels]: readonly number[],
  [taps, stride, padding, dilation]: readonly number[],
) {
  const pair = (size: number) => [dims.of(size), dims.of(size)] as const;
  const outputOf = (size: dims.Dim) =>
    dims.add(dims.divide(dims.add(size, 2 * padding - dilation * (taps - 1) - 1), stride), 1);
  const all: Convolution = {
    batch: A,
    groups: dims.of(groups),
    inChannels: dims.of(inChannels),
    outChannels: dims.of(outChannels),
    input: [B, C],
    output: [outputOf(B), outputOf(C)],
    kernel: pair(taps),
    stride: pair(stride),
    padding: pair(padding),
    dilation: pair(dilation),
  };
  return of(
    sizes,
    convolutionRoles.map((role) => f32(...convolutionShape(all, role))),
    (b, ...tensors) =>
      convolutionRoles.map((role, k) => {
        const [first, second] = tensors.toSpliced(k, 1);
        return b.map("add", b.convolve(role, all, first, second), tensors[k]);
      }),
  );
}

/** Of `A` queries and `A + B` keys, each of `C` features. */
function attention(sizes: string, dtype: DType, isCausal: boolean, features: number, hasBias: boolean) {
  const keys = dims.add(A, B);
  const shapes = [
    [A, C],
    [keys, C],
    [keys, features],
    [A, features],
    [A, keys],
  ];
  return of(
    sizes,
    shapes.map((sides) => typed(dtype, 2, ...sides)),
    (b, q, k, v, seed, bias) => {
      // With few keys, some queries are left with none to see.
      const operands = hasBias ? [q, k, v, b.map("select", b.map("less", bias, 0), -Infinity, bias)] : [q, k, v];
      return [
        ...tiled(b, { name: "attention", isCausal }, operands),
        ...attentionGradients(b, operands, seed, isCausal),
      ];
    },
  );
}

const attentionSizes = "67x3x20 0x3x4 0x0x4 1x0x1 2x0x0 1x300x8 4x61x8 5x0x3 33x70x72 130x0x16";

export const scheduleCases: Record<string, ScheduleCase> = {
  "a map with a broadcast": of("37x132 0x4 4x0 1x1 67x61 3x1025", [f32(A, B), f32(B), f32()], (b, x, row, scale) =>
    b.map("tanh", b.map("add", b.map("multiply", x, scale), row)),
  ),
  "a map of narrow and wide types": of(
    "2052 0 1 2051",
    [typed("u8", A), typed("f16", A), typed("i64", A)],
    (b, x, y, z) => [
      b.map("less", b.convert(x, "f32"), b.convert(y, "f32")),
      b.convert(b.map("add", b.convert(y, "f32"), b.convert(b.iota([A]), "f32")), "bf16"),
      b.map("add", z, b.convert(x, "i64")),
    ],
  ),
  "a transpose": of("2x33x67 1x0x5 1x1x1 3x32x64", [f32(A, B, C), typed("i64", A, B, C)], (b, x, y) =>
    b.map("add", b.transpose(x), b.convert(b.transpose(y), "f32")),
  ),
  "a write that reads one of its own elements": of("2500 1", [f32(A)], (b, x) => {
    const own = b.map("negate", x);
    const first = b.slice(b.reshape(own, shape(1, A)), [range(0, 1), range(0, 1)]);
    const rest = b.map("subtract", own, b.reshape(b.reduce("max", own, [0]), shape(1)));
    return b.update(own, [range(0, A)], b.map("add", rest, b.reshape(first, shape(1))));
  }),
  "a softmax": of(rowSizes, [f32(A, B)], (b, x) => softmax(b, x)),
  "a norm and its row sums": of(rowSizes, [f32(A, B), f32(B)], (b, x, gain) => [
    b.map("multiply", normalize(b, x, b.scalar("f32", 1e-3), [1], true), gain),
    b.reduce("sum", x, [1]),
  ]),
  "reductions of rows, columns and all": of(`${rowSizes} 9001x3 2100x37`, [f32(A, B)], (b, x) => [
    b.reduce("max", x, [1]),
    b.reduce("sum", x, [0]),
    b.reduceAll("sum", b.map("multiply", x, x)),
  ]),
  "reductions of other types": of(
    "5x700 1x0 70x3",
    [typed("bool", A, B), typed("i64", A, B), typed("u8", A, B)],
    (b, ...all) =>
      all.flatMap((x, k) => [0, 1].map((axis) => b.reduce((["min", "sum", "max"] as const)[k], x, [axis]))),
  ),
  "reductions over axes apart, and one inside another": of(
    "5x3x132 0x2x3 2x3x0 7x5x3 40x2x500",
    [f32(A, B, C)],
    (b, x) => [
      normalize(b, x, b.scalar("f32", 1e-3), [0, 2], true),
      b.reduceAll("sum", b.map("tanh", b.reduce("sum", x, [2]))),
    ],
  ),
  "the nearest of all pairs": of("9x70x40 3x0x2", [f32(A, 1, C), f32(1, B, C)], (b, x, y) =>
    b.reduce("min", b.reduce("sum", b.map("abs", b.map("subtract", x, y)), [2]), [1]),
  ),
  "a product": product("f32", [false, false]),
  "a product of transposes": product("f32", [true, true]),
  "a product of halves": product("f16", [false, true]),
  "a product of doubles": product("f64", [true, false]),
  "batched products": of(
    "3x35x20 0x5x5 2x1x9 40x6x7",
    [f32(A, B, C), f32(A, C, B), f32(1, C, 24)],
    (b, x, y, common) => {
      const squares = b.matmul(x, y);
      return [squares, b.map("tanh", squares), b.matmul(x, common)];
    },
  ),
  "a convolution": convolution("2x9x12 0x3x3 1x1x1 1x0x4 3x20x24", [1, 5, 18], [3, 1, 1, 1]),
  "a strided, dilated and grouped convolution": convolution("2x11x8 1x1x2", [2, 6, 5], [3, 2, 2, 2]),
  "a strided convolution": convolution("2x12x16 2x11x8 1x1x2", [1, 6, 7], [3, 2, 1, 1]),
  "a depthwise convolution": convolution("2x9x12 1x3x3 3x40x41", [3, 1, 1], [3, 1, 0, 1]),
  "a convolution of one tap": convolution("2x6x6 1x1x1", [1, 8, 12], [1, 1, 0, 1]),
  "causal attention": attention(attentionSizes, "f32", true, 12, false),
  "attention with a bias and wide values": attention(attentionSizes, "f32", false, 133, true),
  "attention in doubles": attention("35x2x5", "f64", true, 40, true),
  "a scatter that adds": scatter("add", "f32"),
  "a scatter that adds bytes": scatter("add", "u8"),
  "a scatter that replaces": scatter("replace", "i64"),
  "a scatter of one element to each row": of("300x7 1x1", [f32(A, B), typed("i64", A), f32(A)], (b, x, ids, parts) =>
    b.scatter("add", x, [b.iota([A]), idsBelow(b, ids, B)], parts),
  ),
  "running sums": of(`${lineSizes} 700x3`, [f32(A, B), typed("i64", A, B)], (b, x, y) => [
    b.cumulate(x, 1),
    b.cumulate(x, 0),
    b.cumulate(y, 1),
  ]),
  sorts: of(lineSizes, [f32(A, B), typed("i64", A, B)], (b, x, y) => [
    // Quotients of quarters hold NaN, both infinities and both zeros.
    b.argsort(b.map("divide", x, b.convert(y, "f32")), false),
    b.argsort(y, true),
    b.argsort(x, true, dims.min(shapeOf(x)[1], 300)),
  ]),
};
