// The bounds that the checker keeps with an index, and the shapes of subscripts and casts.
import { type Edge, grid, interval, typed } from "./edge.ts";

export const indexEdges: Record<string, readonly Edge[]> = {
  "what may stand for an index": [
    ...grid([interval(-1, 4)], (value) => {
      const fits = value >= 0 && value < 4;
      return [
        { code: `() -> index<4> = ${value}`, holds: fits, says: "E1" },
        { code: `() -> index<4>[2] = [1, ${value}]`, holds: fits, says: "E1" },
        { code: `(i: Int{self == ${value}}) -> index<4> = i`, holds: fits, says: "E1401" },
      ];
    }),
    ...grid(
      [
        [3, 4, 5],
        ["", "[2]"],
      ],
      (bound, shape) => [
        { code: `(i: index<${bound}>${shape}) -> index<4>${shape} = i`, holds: bound <= 4 },
        { code: `(i: (index<${bound}>${shape}, f32)) -> (index<4>${shape}, f32) = i`, holds: bound <= 4 },
        { code: `(i: index<3>${shape}, j: index<2>${shape}) -> index<${bound}>${shape} = i + j`, holds: bound >= 4 },
        typed(
          `x: f32[4], i: index<4>${shape}, j: index<${bound}>${shape}`,
          "x[stack(i, j)].sum()",
          bound <= 4 && "f32",
        ),
      ],
    ),
    ...grid([[0, 1, 2]], (size) => [
      { code: `() { let _i = zeros([2], dtype=index<${size}>); }`, holds: size >= 1, says: "E1" },
      { code: `() { let _i = ones([2], dtype=index<${size}>); }`, holds: size >= 2, says: "E1" },
      { code: `<N>(x: f32[N], i: index<N>[${size}]) -> f32 = x[0]`, holds: size >= 1 },
      { code: `<N>(x: f32[N], i: index<N>[${size}, 1]) -> f32 = x[0]`, holds: size >= 1 },
      { code: `<N>(x: f32[N], i: index<N>[${size}]) -> f32 = x[1]`, holds: false },
    ]),
  ],
  "a list of positions": grid(
    [
      [2, 9],
      [-1, 0],
      [0, 1],
    ],
    (count, first, lack) => {
      const positions = interval(first, count - 1);
      return typed(`x: f32[${count - lack}]`, `x[[${positions}]]`, first === 0 && lack === 0 && `f32[${count}]`);
    },
  ),
  "the results that are collected as indices": grid([[3, 4]], (bound) => [
    { code: `() -> index<${bound}>[3] = tabulate(3, |i| 3 - i)`, holds: bound > 3, says: "E1401" },
    { code: `() -> index<${bound}>[3, 2] = tabulate([3, 2], |i, j| 3 - i * j)`, holds: bound > 3, says: "E1401" },
  ]),
  "the shape of a subscript": [
    ...(
      [
        ["x[i]", "f32[7, 3, 5]"],
        ["x[.., i]", "f32[2, 7, 5]"],
        ["x[i, i]", "f32[7, 5]"],
        ["x[.., i, j]", "f32[2, 4, 7]"],
        ["x[1, 1.., j]", "f32[2, 4, 1]"],
        ["x[i, i, i]", "f32[7]"],
        ["x[i, i[1..]]", false],
        ["x[1, 1, 1, 0]", false],
        ["x[-0]", "f32[3, 5]"],
        ["x[.., ..2, 1..]", "f32[2, 2, 4]"],
        ["x.at(9, j)", "f32[4, 1, 5]"],
        ["x as f64[2, 3, 5]", "f64[2, 3, 5]"],
        ["i as Int[6]", false],
        ["expect<f32[2, 3]>(x)", false],
        ["expect<f32[2, 3, 5, 1]>(x)", false],
        ["x.shape[k]", "Int"],
        ["x.shape[k + 1]", false],
        ["zeros([x.shape[k] as Int]).sum()", "f32"],
        ["take_along(x, k + zeros([1, 9, 1], dtype=Int), 1)", "f32[2, 9, 5]"],
        ["take_along(x, k + zeros([9, 1, 1], dtype=Int), 0)", false],
      ] as const
    ).map(([body, type]) => typed("x: f32[2, 3, 5], i: index<2>[7], j: index<2>[4, 1], k: index<3>", body, type)),
    { ...typed("x: f32[2, 3, 5], i: index<2>[7]", "x[i, .., i]", false), says: "side by side" },
    ...grid([[-1, 0, 1]], (excess) => [
      typed("x: List<f32>", `if len(x) > 1 + ${excess} { x[1] } else { 0.0 }`, excess >= 0 && "f32"),
      typed("x: List<f32>", `if len(x) > 1 + ${excess} { x[-2] } else { 0.0 }`, excess >= 0 && "f32"),
      typed("x: List<f32>", `zeros([len(x) + ${excess}]).sum()`, excess >= 0 && "f32"),
      typed("x: f32[2, 0], k: index<2>", `zeros([x.shape[k] + ${excess}]).sum()`, excess >= 0 && "f32"),
    ]),
  ],
  // Each goes as low as it says, with every operand at one of its ends.
  "operands that may be negative": (
    [
      ["sum(i - 1)", -3],
      ["(i - 1) * (j + 1)", -4],
      ["(j + 1) * (i - 1)", -4],
      ["(i - 1) / (j + 1)", -1],
      ["(j + 1) / (2 * i - 1)", -4],
      ["(k + 1) / (2 * k - 1)", -1],
      ["k + (2 * k - 1)", -1],
    ] as const
  ).flatMap(([index, least]) => {
    const parameters = "x: f32[100], i: index<3>[3], j: index<4>[3], k: index<3>";
    return [
      typed(parameters, `x[${index} + ${-least - 1}]`, false),
      typed(parameters, `sum(x[clamp(${index}, 0, 99)])`, "f32"),
    ];
  }),
  "the type of a sum with an index": grid(
    [
      ["", "[2]"],
      [-1, 0, 1],
    ],
    (shape, step) => [
      typed(
        `i: index<3>${shape}`,
        `one_hot(i + i).reshape([${(5 + step) * (shape ? 2 : 1)}]).sum()`,
        step === 0 && "f32",
      ),
      {
        ...typed(
          `i: index<3>${shape}`,
          `one_hot(i + ${step}).reshape([${(3 + step) * (shape ? 2 : 1)}]).sum()`,
          step >= 0 && "f32",
        ),
        says: "E1",
      },
      {
        code: `<N>(x: f32[N], i: index<3>${shape}) { let j = i + N; let _k: index<N + 3 + ${step}>${shape} = j; }`,
        holds: step >= 0,
        says: "E1",
      },
      { code: `(i: index<3>${shape}) { let _j: index<9>${shape} = i + ${step}; }`, holds: step >= 0, says: "E1" },
      {
        code: `(i: (index<3>${shape}, f32)) { let _j = expect<(index<${3 + step}>${shape}, f32)>(i); }`,
        holds: step >= 0,
        says: "E1102",
      },
      { code: `(i: List<index<3>${shape}>) -> List<index<${3 + step}>${shape}> = i`, holds: step >= 0 },
    ],
  ),
  "what a test or a name says of an index": grid([[-1, 0, 1]], (step) => [
    typed(`x: f32[4], i: Int`, `if i >= ${step} && i < 4 { x[i] } else { 0.0 }`, step >= 0 && "f32"),
    typed(`x: f32[4], i: Int`, `if i < 0 || i > 3 - ${step} { 0.0 } else { x[i] }`, step >= 0 && "f32"),
    typed(`x: f32[4], i: index<4>`, `{ let mut j = i as Int; j = j + ${step}; x[j] }`, step === 0 && "f32"),
    typed(`x: f32[4], i: index<4>[2]`, `x[..i[0] + i[1] % 2 + ${step}].sum()`, step === 0 && "f32"),
    typed(`x: f32[4], i: Int[3], j: index<3>[3]`, `x[i % (3 * j - 5) + ${step + 1}]`, false),
    typed(
      `x: f32[4], i: index<4>[2]`,
      `x[i[0] % 2 + i[1] / 2..i[0] % 2 + i[1] / 2 + 2 + ${step}].sum()`,
      step <= 0 && "f32",
    ),
    typed(`x: f32[1], n: Nat`, `{ let _q = 5 / n; zeros([n])[${step + 1}] }`, step < 0 && "f32"),
    { code: `<N>(x: f32[N], i: Int[N]) -> f32[N] = x[clamp(i, 0, N - 1 + ${Math.max(step, 0)})]`, holds: step <= 0 },
    { code: `<N>(x: f32[N], i: Int[N]) -> f32[N] = x[clamp(i, 0, 0) + ${step}]`, holds: step === 0 },
    { code: `<N>(x: f32[N * N], i: index<N>[2]) -> f32[2] = x[i * N + i + ${step}]`, holds: step === 0 },
    { code: `(x: f32[2], i: Int) -> f32 = x[[-1, 3][i as index<2>] + ${step + 1}]`, holds: false },
    {
      code: `() { let list = [${interval(1, 9)}]; let _same: (Int{self != ${step + 1}})[9] = list as Int; }`,
      holds: step < 0,
      says: "E1401",
    },
    { code: `(n: Int) -> f32 where n: Nat = zeros([n + ${step}]).sum()`, holds: step >= 0 },
    { code: `() { for i in ${step}..3 { let _row: f32[3] = one_hot(i); } }`, holds: step >= 0, says: "E1" },
    { code: `(x: f32{self >= ${step}.0}) -> (f64{self >= 0.0}) = x as f64`, holds: step >= 0, says: "E1401" },
    { code: `() -> (Int{self != ${step}})[2] = [-1, 1]`, holds: step === 0, says: "E1401" },
  ]),
  "arithmetic that may wrap": grid([["i32", "Int"]], (type) => [
    {
      code: `<N>(x: f32[N], i: ${type}) -> f32 = if i >= 0 && i < N - 1 { x[i + 1] } else { 0.0 }`,
      holds: type === "Int",
    },
    typed(`x: f32[0], i: ${type}[3], j: index<2>[3]`, "x[i % (j - 1)]", false),
    typed(`x: f32[4], i: ${type}`, "if i >= 0 && i < 4 { x[i + 1 - 1] } else { 0.0 }", "f32"),
    typed(`x: f32[4], i: ${type}`, "if i + 1 >= 1 && i + 1 < 5 { x[i + 1] } else { 0.0 }", false),
    typed(`x: f32[4], i: ${type}{self >= 0}`, "x[(i + 1) % 4]", false),
    typed(`x: f32[4], i: ${type}{self >= 0}`, "x[i % 4]", "f32"),
  ]),
};
