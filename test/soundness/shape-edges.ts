// The shape rules on small numbers. Each expected shape is counted, or follows NumPy's and PyTorch's definition.
import { type Edge, grid, interval, type Sizes, shaped, typed } from "./edge.ts";

/** How many windows fit, by trying each start. */
const places = (size: number, kernel: number, stride: number, padding: number, dilation = 1): number =>
  interval(0, size + 2 * padding).filter((k) => k * stride + (kernel - 1) * dilation < size + 2 * padding).length;

function broadcast(a: Sizes, b: Sizes): Sizes | false {
  const pairs = interval(-Math.max(a.length, b.length), -1).map((axis) => [a.at(axis) ?? 1, b.at(axis) ?? 1]);
  return pairs.every(([x, y]) => x === y || x === 1 || y === 1) && pairs.map(([x, y]) => (x === 1 ? y : x));
}

const broadcastsTo = (from: Sizes, to: Sizes): boolean => `${broadcast(from, to)}` === `${to}`;

const cube = [2, 3, 4];
const smallShapes = [[1], [2], [0], [2, 1], [3, 2]];

/** Each takes the axis as it is written, and as counted from the start. */
const alongAnAxis: readonly ((axis: number, position: number) => [body: string, result: Sizes])[] = [
  (axis, k) => [`sum(a, axis=${axis})`, cube.with(k, 1)],
  (axis, k) => [`sum_axis(a, ${axis})`, cube.toSpliced(k, 1)],
  (axis, k) => [`max(a, axis=${axis}, keepdims=false)`, cube.toSpliced(k, 1)],
  (axis, k) => [`flatten(a, ${axis})`, [...cube.slice(0, k), cube.slice(k).reduce((x, y) => x * y, 1)]],
  (axis, k) => [`transpose(a, 0, ${axis})`, cube.with(k, 2).with(0, cube[k])],
  (axis, k) => [`concat([a, a, a], ${axis})`, cube.with(k, 3 * cube[k])],
  (axis, k) => [`pad(a, ${axis}, 1, 4)`, cube.with(k, cube[k] + 5)],
  (axis, k) => [`repeat(a, 5, ${axis})`, cube.with(k, 5 * cube[k])],
  (axis, k) => [`zeros([a.shape[${axis}]])`, [cube[k]]],
  (axis) => [`cumsum(a, ${axis})`, cube],
];

export const shapeEdges: Record<string, readonly Edge[]> = {
  broadcasting: grid([smallShapes, smallShapes], (a, b) => [
    shaped([a, b], "a + b", broadcast(a, b)),
    shaped([a], `broadcast_to(a, [${b}])`, broadcastsTo(a, b) && b),
  ]),
  axes: [
    ...grid([alongAnAxis, [-4, -3, -1, 2, 3]], (rule, axis) => {
      const [body, result] = rule(axis, (axis + 6) % 3);
      return shaped([cube], body, axis >= -3 && axis < 3 && result);
    }),
    ...grid([[-5, -4, -1, 3, 4]], (axis) => {
      const inserting = (size: number) => axis >= -4 && axis < 4 && cube.toSpliced((axis + 4) % 4, 0, size);
      return [
        shaped([cube], `unsqueeze(a, ${axis})`, inserting(1)),
        shaped([cube], `stack([a, a, a, a, a], ${axis})`, inserting(5)),
      ];
    }),
    ...grid([interval(-3, 2)], (axis) => [
      shaped([cube], `sum(a, axis=[0, ${axis}])`, axis % 3 !== 0 && cube.with(0, 1).with(axis, 1)),
      shaped([cube], `permute(a, [2, ${axis}, 1])`, axis % 3 === 0 && [4, 2, 3]),
    ]),
    shaped([cube], "permute(a, [1, 0])", false),
    shaped([cube], "permute(a, [1, 0, 2, 2])", false),
  ],
  "sizes that must be equal": grid([interval(0, 3)], (n) => [
    shaped(
      [
        [3, 2],
        [n, 5],
      ],
      "a @ b",
      n === 2 && [3, 5],
    ),
    shaped([[3, 2], [n]], "a @ b", n === 2 && [3]),
    shaped([[2], [4, n, 5]], "a @ b", n === 2 && [4, 5]),
    shaped(
      [
        [2, 3, 4],
        [n, 4, 5],
      ],
      "a @ b",
      (n === 1 || n === 2) && [2, 3, 5],
    ),
    shaped(
      [
        [3, 2],
        [n, 5],
      ],
      'einsum("ij,jk->ki", a, b)',
      n === 2 && [5, 3],
    ),
    shaped([[2, n]], 'einsum("ii->i", a)', n === 2 && [2]),
    shaped(
      [
        [3, 2],
        [4, n],
      ],
      "concat([a, a, b])",
      n === 2 && [10, 2],
    ),
    shaped(
      [
        [3, 2],
        [3, n],
      ],
      "stack([a, a, b])",
      n === 2 && [3, 3, 2],
    ),
    shaped([[3, n]], "squeeze(a, 1)", n === 1 && [3]),
    shaped([[3, 2]], `reshape(a, [${n}, 3])`, n === 2 && [2, 3]),
    shaped([[6]], `rearrange(a, "(h e) -> e h", h=3, e=${n})`, n === 2 && [2, 3]),
    shaped([[2, 5]], `take_along(a, zeros([${n}, 4], dtype=Int), 1)`, (n === 1 || n === 2) && [2, 4]),
    shaped(
      [
        [2, 5],
        [n, 5],
      ],
      "vmap(|x: f32[5], y: f32[5]| x + y)(a, b)",
      n === 2 && [2, 5],
    ),
    shaped([[n]], "{ let [x, y] = a; x + y }", n === 2 && []),
  ]),
  "sizes that must divide, or not be too small": grid([interval(-1, 3)], (n) => [
    shaped([[4]], `chunk(a, ${n}).0`, n === 2 || n === 1 ? [4 / n] : false),
    shaped([[4]], `rearrange(a, "(h e) -> e h", h=${n})`, n >= 1 && 4 % n === 0 && [4 / n, n]),
    shaped([[2]], `top_k(a, ${n}).0`, n >= 0 && n <= 2 && [n]),
    shaped([[2]], `pad(a, 0, ${n}, 3)`, n >= 0 && [5 + n]),
    shaped([[2]], `pad(a, 0, 3, ${n})`, n >= 0 && [5 + n]),
    shaped([[2]], `repeat(a, ${n}, 0)`, n >= 0 && [2 * n]),
    shaped([[2]], `zeros([${n}])`, n >= 0 && [n]),
    shaped([[2]], `argmax(zeros([${n}])) as f32`, n >= 1 && []),
    shaped([[2]], `-/(zeros([${n}]))`, n >= 1 && []),
    shaped([[2]], `resize(zeros([${n}, 1]), [3, 4])`, n >= 1 && [3, 4]),
    shaped([[2]], `resize(zeros([1, ${n}]), [3, 4])`, n >= 1 && [3, 4]),
    shaped([[2]], `{ for _part in batches(a, ${n}) { } a }`, n >= 1 && [2]),
  ]),
  "sizes that are computed": grid([interval(0, 2)], (n) => [
    ...["/", "%"].flatMap((operator) => [
      typed(`a: f32[5 ${operator} ${n}]`, "a", n >= 1 && `f32[${operator === "/" ? Math.floor(5 / n) : 5 % n}]`),
      typed(`a: f32[(${n} - 1) ${operator} 1 + 3]`, "a", n >= 1 && `f32[${operator === "/" ? n + 2 : 3}]`),
    ]),
    typed(`a: f32[${n} - 1]`, "a", n >= 1 && `f32[${n - 1}]`),
    { code: `<N>(a: f32[N]) where N >= ${n} { let _b: f32[6 / N] = zeros(); }`, holds: n >= 1 },
    { code: `<N>(a: f32[N]) where N >= ${n} { let _b: f32[(N - 1) / 2 + 1] = zeros(); }`, holds: n >= 1 },
  ]),
  "the ranks that a pattern takes": grid([interval(0, 3)], (rank) => {
    const sizes = cube.slice(0, rank);
    const swapped = rank >= 2 && [...sizes.slice(0, -2), ...sizes.slice(-2).reverse()];
    return [
      shaped([sizes], 'einsum("...ij->...ji", a)', swapped),
      shaped([sizes], 'einsum("ij->ji", a)', rank === 2 && swapped),
      shaped([sizes], 'rearrange(a, "... i j -> ... j i")', swapped),
      shaped([sizes], 'rearrange(a, "i ... j -> j ... i")', rank >= 2 && sizes.with(0, cube[rank - 1]).with(-1, 2)),
      shaped([sizes], "a.transpose()", swapped),
    ];
  }),
  "shapes whose rank is not known": (
    [
      ["a + sum(a, axis=0)", true],
      ["sum(a, axis=-1) + a", true],
      ["a + sum(sum(a, axis=0), axis=-1)", true],
      ["a + ones([1])", true],
      ["a + ones([1, 1])", false],
      ["a + ones([2])", false],
      ["a + sum_axis(a, 0)", false],
      ["a + unsqueeze(a, 1)", false],
      ["a + repeat(a, 2, 0)", false],
      ["a + sum(b, axis=0)", false],
      ["a + b", false],
      ["cumsum(a, 1)", false],
      ["cumsum(a, -2)", false],
      ["squeeze(unsqueeze(a, 1), 1)", true],
      ["reshape(flatten(unsqueeze(a, 1)), a.shape)", true],
      ["reshape(sum(a, axis=0), a.shape)", false],
    ] as const
  ).map(([body, holds]) => ({
    code: `<S, R>(a: Tensor<f32, S>, b: Tensor<f32, R>) -> Tensor<f32, S> where rank(S) >= 1, rank(R) >= 1 = ${body}`,
    holds,
  })),
  windows: [
    ...grid([[2, 3, 6], interval(0, 2), [0, 1], interval(0, 2)], (size, stride, padding, dilation) => {
      const count = stride > 0 && dilation > 0 && places(size, 3, stride, padding, dilation);
      const body = `conv1d(a, b, stride=${stride}, padding=${padding}, dilation=${dilation})`;
      return shaped(
        [
          [2, 1, size],
          [4, 1, 3],
        ],
        body,
        count ? [2, 4, count] : false,
      );
    }),
    ...grid(
      [
        [2, 3, 7],
        [2, 3, 6],
        [1, 2],
        [0, 1],
      ],
      (height, width, stride, padding) => {
        const counts = [height, width].map((size) => places(size, 3, stride, padding));
        const body = `${stride === 1 ? "max" : "avg"}_pool2d(a, 3, stride=${stride}, padding=${padding})`;
        return shaped([[2, height, width]], body, !counts.includes(0) && [2, ...counts]);
      },
    ),
    shaped([[7, 6]], "max_pool2d(a, 3)", [2, 2]),
    shaped([[7, 6]], "max_pool2d(a, 0, stride=1)", false),
    shaped([[7, 6]], "max_pool2d(a, 3, padding=-1)", false),
    ...grid([[1, 2], [1, 2], interval(0, 2), [1, 2]], (size, kernel, padding, stride) => {
      const [height, width] = [size, 4].map((each) => (each - 1) * stride + kernel - 2 * padding);
      const body = `conv_transpose2d(a, b, stride=${stride}, padding=${padding})`;
      return shaped(
        [
          [2, 3, size, 4],
          [3, 5, kernel, kernel],
        ],
        body,
        height >= 0 && [2, 5, height, width],
      );
    }),
  ],
  channels: [
    ...grid([[2, 3, 4], [3, 4], [1, 2], interval(0, 2)], (inputs, outputs, each, groups) => {
      const fits = inputs === each * groups && outputs % groups === 0;
      const operands = [
        [5, inputs, 7, 6],
        [outputs, each, 1, 2],
      ];
      return shaped(operands, `conv2d(a, b, groups=${groups})`, fits && [5, outputs, 7, 5]);
    }),
    ...grid(
      [
        [2, 3],
        [2, 3],
      ],
      (inputs, biases) => [
        shaped(
          [[1, 2, 4, 4], [3, inputs, 1, 1], [biases]],
          "conv2d(a, b, c)",
          inputs === 2 && biases === 3 && [1, 3, 4, 4],
        ),
        shaped(
          [[1, 2, 4, 4], [inputs, 3, 1, 1], [biases]],
          "conv_transpose2d(a, b, c)",
          inputs === 2 && biases === 3 && [1, 3, 4, 4],
        ),
      ],
    ),
  ],
  attention: [
    ...grid([interval(0, 4), [2, 3]], (keyHeads, valueHeads) => {
      const operands = [
        [4, 5, 6],
        [keyHeads, 7, 6],
        [valueHeads === 2 ? keyHeads : keyHeads + 1, 7, 8],
      ];
      return [
        shaped(operands, "grouped_attention(a, b, c)", valueHeads === 2 && 4 % keyHeads === 0 && [4, 5, 8]),
        shaped(operands, "attention(a, b, c)", valueHeads === 2 && keyHeads === 4 && [4, 5, 8]),
      ];
    }),
    ...grid([interval(1, 3)], (n) => [
      shaped(
        [
          [2, 6],
          [n, 6],
        ],
        "attention(a, b, b, causal=true)",
        n >= 2 && [2, 6],
      ),
      shaped(
        [
          [2, 6],
          [n, 6],
        ],
        "attention(a, b, b)",
        [2, 6],
      ),
      shaped(
        [
          [5, 2],
          [7, n],
          [7, 8],
        ],
        "attention(a, b, c)",
        n === 2 && [5, 8],
      ),
      shaped(
        [
          [5, 6],
          [2, 6],
          [n, 8],
        ],
        "attention(a, b, c)",
        n === 2 && [5, 8],
      ),
      ...[
        [n, 2],
        [3, n],
      ].map((mask) =>
        shaped([[3, 6], [2, 6], mask], "attention(a, b, b, mask=c)", broadcastsTo(mask, [3, 2]) && [3, 6]),
      ),
    ]),
  ],
};
