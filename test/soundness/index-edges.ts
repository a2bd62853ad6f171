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
};
