// Small functions that between them need every derivative rule. Inputs are f64 in 0.2..1.2, and `N` is 4.
import { nothing } from "../../src/abi/effect.ts";
import { placeOf } from "../../src/base/source.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import { logSoftmax, normalize, softmax } from "../../src/ir/composites.ts";
import { type Elementwise, elementwise } from "../../src/ir/elementwise.ts";
import type { Convolution, Value } from "../../src/ir/ops.ts";
import { partials } from "../../src/transform/reverse/elements.ts";
import { type Build, shape, span, typed } from "../support/ir.ts";

export const N = dims.variable("N");

export type Case = readonly [inputs: readonly (readonly dims.DimLike[])[], build: Build];

const ids = (b: Builder, ...values: number[]): Value =>
  b.constant("i64", [values.length], BigInt64Array.from(values, BigInt));
const times = (b: Builder, x: Value, y: Value | number): Value => b.map("multiply", x, y);
const pair = (height: number, width: number) => [dims.of(height), dims.of(width)] as const;
const isBig = (b: Builder, x: Value): Value => b.map("less", 0.7, x);

const convolution: Convolution = {
  batch: dims.of(2),
  groups: dims.of(2),
  inChannels: dims.of(1),
  outChannels: dims.of(2),
  input: pair(5, 4),
  kernel: pair(2, 2),
  output: pair(3, 2),
  stride: pair(2, 1),
  padding: pair(1, 0),
  dilation: pair(1, 2),
};
const [image, filters, response] = [
  [2, 2, 5, 4],
  [4, 1, 2, 2],
  [2, 4, 3, 2],
];

export const differentiable = (Object.keys(elementwise) as Elementwise[]).filter((name) => partials[name][0]);

const functions = differentiable.map((name): [string, Case] => [
  name,
  [Array(elementwise[name].arity).fill([N]), (b, ...xs) => b.map(name, ...xs)],
]);

export const cases: Record<string, Case> = {
  ...Object.fromEntries(functions),
  "abs of either sign": [[[N]], (b, x) => b.map("abs", b.map("subtract", x, 0.7))],
  "a remainder with a large quotient": [[[N], [N]], (b, x, y) => b.map("remainder", times(b, x, -7), y)],
  select: [[[N], [N]], (b, x, y) => b.map("select", isBig(b, x), x, y)],
  "rounding, which passes nothing": [[[N]], (b, x) => times(b, x, b.map("floor", times(b, x, 3)))],

  reshape: [[[2, N]], (b, x) => b.reshape(x, shape(N, 2))],
  coerce: [[[N]], (b, x) => b.coerceShape(x, shape(4))],
  permute: [[[2, 3, N]], (b, x) => b.permute(x, [2, 0, 1])],
  broadcast: [[[N, 1]], (b, x) => b.broadcast(x, shape(2, N, 3))],
  "strided and reversed slices": [[[N, 5]], (b, x) => b.slice(x, [range(dims.subtract(N, 1), N, -1), range(1, 2, 3)])],
  "slices that tile": [[[2, 6]], (b, x) => [4, 0, 2].map((start) => b.slice(x, [range(0, 2), range(start, 2)]))],
  "slices that tile one axis, and not the other": [
    [[3, 4]],
    (b, x) => [b.slice(x, [range(0, 1), range(0, 4)]), b.slice(x, [range(1, 2), range(1, 2)])],
  ],
  "slices that would tile, but for a step": [
    [[5]],
    (b, x) => [range(0, 2, 2), range(2, 3)].map((along) => b.slice(x, [along])),
  ],
  "slices that stop short of the end": [[[5]], (b, x) => [0, 2].map((start) => b.slice(x, [range(start, 2)]))],
  "slices that overlap": [[[6]], (b, x) => [x, ...[0, 1, 3].map((start) => b.slice(x, [range(start, 3)]))]],
  "windows that tile": [[[7, 2]], (b, x) => b.window(x, 0, dims.of(3), dims.of(2), dims.of(2))],
  "windows that overlap": [[[2, 9]], (b, x) => b.window(x, 1, dims.of(3), dims.of(3), dims.of(2), dims.of(2))],
  "windows that miss tiling by a dilation, or by a gap": [
    [[9]],
    (b, x) =>
      [
        [2, 3],
        [3, 1],
      ].map(([stride, dilation]) => b.window(x, 0, dims.of(3), dims.of(2), dims.of(stride), dims.of(dilation))),
  ],
  pad: [[[N, 2], []], (b, x, fill) => b.pad(x, fill, shape(1, 0), shape(dims.add(N, 3), 3))],
  concat: [
    [
      [2, N],
      [2, 1],
    ],
    (b, x, y) => b.concat([x, y, x], 1),
  ],
  update: [[[N, 5], [2]], (b, x, y) => b.update(x, [range(1, 2), range(0, 2, 3)], y)],
  gather: [[[N, 2]], (b, x) => b.gather(x, [ids(b, 3, 0, 3)])],
  "a gather along two axes": [[[N, 2]], (b, x) => b.gather(x, [ids(b, 3, 0, 3), ids(b, 1, 0, 1)])],
  "a scatter that adds": [
    [
      [N, 2],
      [3, 2],
    ],
    (b, x, y) => b.scatter("add", x, [ids(b, 1, 2, 1)], y),
  ],
  "a scatter that replaces twice": [
    [
      [N, 2],
      [3, 2],
    ],
    (b, x, y) => b.scatter("replace", x, [ids(b, 1, 2, 1)], y),
  ],
  "a scatter that replaces along two axes": [
    [[N, 2], [4]],
    (b, x, y) => b.scatter("replace", x, [ids(b, 1, 1, 3, 1), ids(b, 0, 1, 0, 0)], y),
  ],

  sum: [[[2, N, 3]], (b, x) => b.reduce("sum", x, [0, 2])],
  product: [[[2, N]], (b, x) => b.reduce("product", x, [1])],
  max: [[[2, N]], (b, x) => b.reduce("max", x, [1])],
  "the first min": [[[2, N, 3]], (b, x) => b.reduce("min", x, [0, 2], "first")],
  cumulate: [[[N, 2]], (b, x) => b.cumulate(x, 0)],
  sort: [[[N]], (b, x) => b.gather(x, [b.argsort(x, true)])],
  dot: [
    [
      [2, 3, N],
      [2, N, 2],
    ],
    (b, x, y) => b.matmul(x, y),
  ],
  "a linear layer": [
    [
      [2, 3, N],
      [5, N],
    ],
    (b, x, w) => b.matmul(x, b.transpose(w)),
  ],
  "a convolution": [[image, filters], (b, x, w) => b.convolve("output", convolution, x, w)],
  "a convolution's input": [[filters, response], (b, w, y) => b.convolve("input", convolution, w, y)],
  "a convolution's weight": [[image, response], (b, x, y) => b.convolve("weight", convolution, x, y)],
  softmax: [[[2, N]], (b, x) => softmax(b, x)],
  logSoftmax: [[[N, 2]], (b, x) => logSoftmax(b, x, [0])],
  normalize: [[[2, N, 3], []], (b, x, eps) => normalize(b, x, eps, [0, 2], true)],
  "normalize with no centring": [[[2, N], []], (b, x, eps) => normalize(b, x, eps, [1], false)],

  "a sequence": [
    [[2], [2], [2]],
    (b, x, y, z) => {
      const first = b.set(b.sequence(x.type, [x, y, x]), 1, z);
      const [longer, other] = [b.push(first, y), b.push(first, z)];
      return [b.get(longer, 3), b.get(other, 3), b.get(longer, 1), b.get(first, 0), b.get(other, 0)];
    },
  ],
  fill: [[[2], [2]], (b, x, y) => [0, 1, 3].map((k) => b.get(b.set(b.fill(N, x), 1, y), k))],
  "a box that is opened twice": [
    [[N]],
    (b, x) => {
      const boxes = b.push(b.sequence({ kind: "box" }, []), b.box(x));
      return times(b, b.unbox(b.get(boxes, 0), x.type), b.unbox(b.get(boxes, 0), x.type));
    },
  ],
  "both branches": [
    [[N], [N]],
    (b, x, y) =>
      [0, 9].flatMap((limit) =>
        b.if(
          b.map("less", b.row(x, 0), limit),
          () => [b.map("exp", times(b, x, y)), y],
          () => [b.map("sin", b.map("sqrt", y)), b.full("f64", [N], 1)],
        ),
      ),
  ],
  "a recurrence": [
    [
      [1, 3],
      [3, 3],
      [N, 3],
    ],
    (b, start, w, xs) =>
      b.for(0, N, [start], (t, [h]) => [b.map("tanh", b.map("subtract", b.matmul(h, w), b.row(xs, t)))]),
  ],
  "a loop that never runs": [[[2]], (b, x) => b.for(7, N, [x], (_, [y]) => [b.map("sin", y)])],
  "a mean over no turns": [
    [[2]],
    (b, x) => {
      const count = dims.subtract(N, 4);
      return b.for(0, count, [x], (_, [y]) => [b.map("add", y, b.map("divide", x, b.convert(b.size(count), "f64")))]);
    },
  ],
  "carried values that swap": [[[], []], (b, x, y) => b.for(1, N, [x, y], (_, [p, q]) => [q, times(b, p, q)])],
  "layers in a sequence": [
    [
      [1, 2],
      [2, 2],
      [2, 2],
    ],
    (b, x, first, second) => {
      const layers = b.sequence(first.type, [first, second, first, second]);
      const [deep] = b.for(0, N, [x], (k, [h]) => [b.map("tanh", b.matmul(h, b.transpose(b.get(layers, k))))]);
      return [deep, b.get(layers, 1)];
    },
  ],
  "layers of which a loop takes only some, or one twice": [
    [[2], [2]],
    (b, x, y) => {
      const through = (from: number, to: number, ...places: ((k: dims.Dim) => dims.DimLike)[]) => {
        const layers = b.sequence(x.type, [x, y, y, x]);
        const turn = (k: dims.Dim, [h]: Value[]) => [
          places.reduce((value, place) => b.map("sin", b.map("add", value, b.get(layers, place(k)))), h),
        ];
        return b.for(from, to, [x], turn);
      };
      const [own, next] = [(k: dims.Dim) => k, (k: dims.Dim) => dims.add(k, 1)];
      return [through(1, 4, own), through(0, 2, own), through(0, 3, next), through(0, 3, own, next)].flat();
    },
  ],
  "a table filled in place by nested loops": [
    [[N, N]],
    (b, start) =>
      b.for(1, N, [start], (i, [outer]) =>
        b.for(0, i, [outer], (j, [table]) => {
          const cell = (y: dims.Dim, x: dims.Dim) => b.row(b.row(table, y), x);
          const add = (k: dims.Dim, [sum]: Value[]) => [b.map("add", sum, times(b, cell(i, k), cell(j, k)))];
          return [b.update(table, [range(i, 1), range(j, 1)], b.map("sin", b.for(0, j, [cell(j, i)], add)[0]))];
        }),
      ),
  ],
  "a branch in a loop": [
    [[N], []],
    (b, x, start) =>
      b.for(0, N, [x, start], (i, [y, total]) =>
        b.if(
          isBig(b, b.row(y, i)),
          () => [b.update(y, [range(i, 1)], b.map("cos", total)), total],
          () => [y, b.map("exp", times(b, total, b.row(y, i)))],
        ),
      ),
  ],
  "shapes that change with the index": [
    [[N], []],
    (b, x, start) =>
      b.for(0, N, [start], (i, [total]) => {
        const count = b.bindSize(b.map("remainder", b.size(dims.add(i, 2)), 3));
        const heads = [i, count].map((size) => b.map("tanh", times(b, b.slice(x, [range(0, size)]), total)));
        return [heads.reduce((sum, head) => b.map("add", sum, b.reduceAll("sum", head)), total)];
      }),
  ],
  "a list that grows in a loop": [
    [[2]],
    (b, x) => {
      const next = (i: dims.Dim, [list]: Value[]) => [b.push(list, b.map("sin", times(b, b.get(list, i), x)))];
      const [all] = b.for(0, N, [b.sequence(x.type, [x])], next);
      return [b.get(all, N), b.get(all, 1)];
    },
  ],
  "an assertion, and a while that only counts": [
    [[N]],
    (b, x) => {
      const failure = {
        action: { kind: "fail", pieces: [] },
        operands: [],
        result: nothing,
        place: placeOf(span),
      } as const;
      b.assert(b.map("less", 0, b.row(x, 0)), failure, []);
      const [count] = b.while(b.scalar("bool", 1), [b.scalar("f64", 0)], ([k]) => [
        b.map("less", k, 2),
        b.map("add", k, 1),
      ]);
      return times(b, x, count);
    },
  ],
  "a batched tabulate": [
    [[N], [3, N]],
    (b, x, y) => b.tabulate(N, (i) => b.tabulate(dims.of(3), (j) => [times(b, b.row(x, i), b.row(b.row(y, j), i))])),
  ],
  "a tabulate whose untaken branch has no slope": [
    [[N]],
    (b, x) =>
      b.tabulate(N, (i) => {
        const shifted = b.map("subtract", b.row(x, i), 0.7);
        return b.if(
          b.map("less", 0, shifted),
          () => [b.map("sqrt", shifted)],
          () => [shifted],
        );
      }),
  ],
  "a tabulate that stays a loop": [
    [[N]],
    (b, x) => b.tabulate(N, (i) => [b.reduceAll("product", b.slice(x, [range(0, i)]))]),
  ],
  "a gradient for each row": [
    [[N, 2], [2]],
    (b, x, w) =>
      b.tabulate(N, (i) => {
        const loss = ([v]: Value[]) => b.for(0, 3, [b.row(x, i)], (_, [h]) => [b.map("sin", times(b, h, v))]);
        return b.vjp([w], loss, () => [b.full("f64", shape(2), 1)]).gradients;
      }),
  ],
};

/** Too coarse for differences: `derivatives.test.ts` compares it with the exact slope. */
export const narrowed: Case = [[[2]], (b, x) => b.convert(b.convert(x, "f32"), "f64")];

export const typesOfCase = ([inputs]: Case) => inputs.map((sizes) => typed("f64", ...sizes));
