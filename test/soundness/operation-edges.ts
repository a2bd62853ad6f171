// What each built-in operation asks of ranks and arguments, and the shape that it gives, as NumPy and PyTorch have them.
import { type Edge, grid, interval, type Sizes, shaped, typed } from "./edge.ts";

/** An expression of one tensor, its result, and what its refusal says if that is no fault of a shape. */
type Row = readonly [body: string, result: Sizes | false, says?: string];

const of = (sizes: Sizes, rows: readonly Row[]): Edge[] =>
  rows.map(([body, result, says]) => ({ ...shaped([sizes], body, result), says }));

const primes = [2, 3, 5, 7, 11];

/** With each rank, a tensor whose sizes all differ. */
const ofRanks = (low: number, high: number, edges: (sizes: Sizes, rank: number) => Edge | readonly Edge[]): Edge[] =>
  grid([interval(low, high)], (rank) => edges(primes.slice(0, rank), rank));

const ones = (rank: number): number[] => Array(rank).fill(1);

const factorings: readonly Sizes[] = [[2], [2, 2], [2, 4], [4, 2], [2, 2, 2], [4, 2, 2]];

const elements = (sizes: Sizes): number => sizes.reduce((count, size) => count * size, 1);

/** A function that is generic in its shapes, with its clauses. */
const generic = (clauses: string, body: string, result: string | false): Edge => {
  const head = "<S, R, N, M, Axis>(s: Tensor<f32, S>, r: Tensor<f32, R>, n: f32[N], m: f32[M], x: f32[Axis])";
  const where = clauses && `where ${clauses}`;
  return result
    ? { code: `${head} -> ${result} ${where} = ${body}`, holds: true }
    : { code: `${head} ${where} { let _result = ${body}; }`, holds: false };
};

export const operationEdges: Record<string, readonly Edge[]> = {
  "the axis that is taken when none is named": [
    ...of(
      [2, 4, 6],
      [
        ["flatten(a)", [48]],
        ["transpose(a)", [2, 6, 4]],
        ["transpose(a, 0)", false, "E1103"],
        ["concat(a, a)", [4, 4, 6]],
        ["concat(a, a, 1)", [2, 8, 6]],
        ["concat([a], -1)", [2, 4, 6]],
        ["concat([], 0)", false, "E1103"],
        ["concat(a)", false, "E1103"],
        ["stack([a, a, a])", [3, 2, 4, 6]],
        ["stack([a], 4)", false, "-4..=3"],
        ["a @ 2.0", false, "E1312"],
        ["2.0 @ a", false, "E1312"],
        ["zeros([3])[Min(len(a), 5)]", []],
        ["zeros([5])[Max(len(a), 5)]", false],
        ["{ for part in batches(a, 5) { let _row = zeros([3])[len(part)]; } 0.0 }", []],
        ["stack([a])", [1, 2, 4, 6]],
        ["chunk(a, 2).1", [1, 4, 6]],
        ["chunk(a, 3, 2).2", [2, 4, 2]],
        ["chunk(a, 3, 2).3", false, "E11"],
        ["zeros([6])[argsort(a)]", [2, 4, 6]],
        ["zeros([5])[argsort(a)]", false],
        ["zeros([48])[argmax(a)]", []],
        ["zeros([47])[argmax(a)]", false],
        ["argmax(a, axis=[0, 1])", false],
        ["argmax(a, axis=[])", false],
        ["sum(a)", []],
        ["sum(a, keepdims=true)", [1, 1, 1]],
        ["sum(a, axis=[0, 2], keepdims=false)", [4]],
        ["zeros([len(a)])", [2]],
        ["zeros([rank(a.shape), product(a.shape), Min(2, 5), Max(2, 5)])", [3, 48, 2, 5]],
        ["scan(0.0, |total, row| total + sum(row), a)", [2]],
        ["fold(zeros([4, 6]), |total, row| total + row, a)", [4, 6]],
        ["map(a, |each| [each, each, each])", [2, 4, 6, 3]],
        ["vmap(|row: f32[4, 6]| row[0])(a)", [2, 6]],
        ["tabulate([2, 4], |i, j| a[i, j])", [2, 4, 6]],
        ["tabulate([2, 5], |i, j| a[i, j])", false],
      ],
    ),
    ...ofRanks(0, 1, (sizes, rank) =>
      of(sizes, [
        ["softmax(a)", rank > 0 && sizes],
        ["sort(a)", rank > 0 && sizes],
        ["flip(a, 0)", rank > 0 && sizes],
        ["flatten(a)", [rank + 1]],
        ["zeros([len(a)])", rank > 0 && [2]],
        ["max(a, 0)", rank > 0 && [1], "E1102"],
        ["a.at(0)", rank > 0 && []],
        ["a.at()", false, "E1103"],
        ["fold(0.0, |total, each| total + each, a)", rank > 0 && []],
        ["vmap(|each: f32| each)(a)", rank > 0 && [2]],
        ["{ for _part in batches(a, 1) { } a }", rank > 0 && [2]],
        ["full([3], a)", rank === 0 && [3], "E1102"],
      ]),
    ),
  ],
  "the ranks that an operation takes": [
    ...ofRanks(0, 5, (sizes, rank) => [
      shaped([sizes, [4, 3, 2]], "conv1d(a, b)", rank === 3 && [2, 4, 4]),
      shaped([sizes, [4, 3, 2, 2]], "conv2d(a, b)", rank === 4 && [2, 4, 4, 6]),
      shaped([[2, 1, 5, 7], ones(rank)], "conv2d(a, b)", rank === 4 && [2, 1, 5, 7]),
      shaped([sizes, [3, 4, 2, 3]], "conv_transpose2d(a, b)", rank === 4 && [2, 4, 6, 9]),
      shaped([sizes], "max_pool2d(a, 1)", rank >= 2 && sizes),
      shaped([sizes], "attention(a, a, a)", rank >= 2 && sizes),
      shaped([sizes], "grouped_attention(a, a, a)", rank >= 3 && sizes),
      shaped([sizes], "a[1, 1]", rank >= 2 && sizes.slice(2)),
      shaped([[2, 3]], `take_along(a, zeros([${ones(rank)}], dtype=Int), -1)`, rank === 2 && [2, 1]),
      shaped([[2, 3], sizes], "stack(a, b)", rank === 2 && [2, 2, 3]),
    ]),
    ...grid([interval(0, 3), interval(0, 3)], (left, right) => {
      const [a, b] = [[7, 2, 3].slice(3 - left), right === 1 ? [3] : [7, 3, 5].slice(3 - right)];
      const result = [...(left === 3 || right === 3 ? [7] : []), ...(left > 1 ? [2] : []), ...(right > 1 ? [5] : [])];
      return shaped([a, b], "a @ b", left > 0 && right > 0 && result);
    }),
    ...grid([[7, 8]], (rank) => [
      shaped([ones(rank)], "unsqueeze(a, 0)", rank < 8 && ones(8)),
      shaped([ones(rank)], 'rearrange(a, "... -> 1 ...")', rank < 8 && ones(8)),
    ]),
  ],
  "the sizes that a reshape has on both sides": grid([factorings, factorings], (from, to) =>
    shaped([from], `reshape(a, [${to}])`, elements(from) === elements(to) && to),
  ),
  "the settings of a window": [
    ...grid([[-1, 0, 2]], (padding) => [
      shaped([[1, 1, 5]], `conv1d(a, a, padding=${padding})`, padding >= 0 && [1, 1, 1 + 2 * padding]),
      shaped(
        [[1, 1, 3, 4]],
        `conv_transpose2d(a, a, padding=${padding})`,
        padding >= 0 && [1, 1, 5 - 2 * padding, 7 - 2 * padding],
      ),
    ]),
    ...of(
      [1, 1, 7, 8],
      [
        ["conv_transpose2d(a, a, stride=0)", false],
        ["conv_transpose2d(ones([1, 2, 1, 1]), a)", false],
        ["conv2d(a, a, groups=0)", false, "at least 1"],
        ["conv2d(ones([1, 3, 1, 1]), ones([2, 1, 1, 1]), groups=2)", false, "divide the input"],
        ["grouped_attention(a, a[.., ..0], a[.., ..0])", false, "at least 1"],
        ["conv_transpose2d(a, a, stride=3)", [1, 1, 25, 29]],
        ["conv2d(a, ones([1, 1, 2, 3]), stride=2, dilation=3)", [1, 1, 2, 1]],
        ["conv2d(a, ones([1, 1, 2, 3]), dilation=4)", false],
        ["avg_pool2d(a, 2)", [1, 1, 3, 4]],
        ["avg_pool2d(a, 2, stride=0)", false],
        ["avg_pool2d(a, 7)", [1, 1, 1, 1]],
        ["avg_pool2d(a, 8)", false],
        ["upsample2d(a, 3)", [1, 1, 21, 24]],
        ["upsample2d(a, 0)", [1, 1, 0, 0]],
        ["upsample2d(a, -1)", false],
      ],
    ),
    ...grid([[1, 2]], (keys) =>
      typed(`q: f32[2, 6], k: f32[${keys}, 6], c: bool`, "attention(q, k, k, causal=c)", keys >= 2 && "f32[2, 6]"),
    ),
  ],
  "the patterns of einsum and rearrange": of(
    [2, 6],
    [
      ['einsum("ji", a)', [6, 2]],
      ['einsum("ij,kj", a, a[..1])', [2, 1]],
      ['einsum("i...", a)', [6, 2]],
      ['einsum("...j,...j->...", a, a[..1])', [2]],
      ['einsum("...j,...j->...", a, zeros([3, 6]))', false],
      ['einsum("ij->i->i", a)', false],
      ['einsum("i1->i", a)', false],
      ['einsum("...i...->i", a)', false, "twice"],
      ['einsum("ij->k", a)', false],
      ['einsum("ij->ii", a)', false],
      ['einsum("ij,jk->ik", a)', false, "E1103"],
      ['einsum("ij->i", a, a)', false, "E1103"],
      ['rearrange(a, "i (j k) -> (k i) 1 j", k=2)', [4, 1, 3]],
      ['rearrange(a, "... -> (...)")', [12]],
      ['rearrange(a, "1 j -> j")', false],
      ['rearrange(a, "i (j k) -> i j k")', false],
      ['rearrange(a, "i (j k) -> i j k", j=-2, k=-3)', false],
      ['rearrange(a, "i (j k) -> i j k", j=0)', false, "at least 1"],
      ['rearrange(a, "i j -> j i", k=2)', false, "E1103"],
      ['rearrange(a, "i j")', false],
      ['rearrange(a, "i j -> j i -> i j")', false],
      ['rearrange(a, "i j -> i")', false],
      ['rearrange(a, "i j -> i j k")', false],
      ['rearrange(a, "i j -> i j j")', false],
      ['rearrange(a, "i i -> i")', false],
      ['rearrange(a, "i j -> (i j")', false, "parentheses"],
      ['rearrange(a, "i j -> i j)")', false, "parentheses"],
      ['rearrange(a, "i 2j -> i 2j")', false],
      ['rearrange(a, "i (...) -> i ...")', false],
    ],
  ),
  "sizes that only a clause settles": [
    ...grid([interval(0, 2)], (size) => [
      generic(`N == ${size}`, "n + m", size === 1 && "f32[M]"),
      generic(`N == ${size}`, "m + n", size === 1 && "f32[M]"),
      generic(`N <= ${size}`, "squeeze(n, 0)", false),
      generic(`N <= M + ${size}`, "N..M", size === 0 && "i32[M - N]"),
      generic(`N <= M + ${size}`, "N..=M", size <= 1 && "i32[M - N + 1]"),
      generic(`rank(S) >= ${size}`, "s + ones([1, 1])", size === 2 && "Tensor<f32, S>"),
      generic(`rank(S) >= ${size}`, "ones([1, 1]) + s", size === 2 && "Tensor<f32, S>"),
      generic(`rank(S) >= ${size}`, "sum_axis(s, -2)", size === 2 && "Tensor<f32, S.without(-2)>"),
      generic(`rank(S) >= ${size}`, "zeros([s.shape[-2]])", size === 2 && "f32[S[-2]]"),
      generic(`rank(S) >= ${size}`, "zeros([s.shape[1]])", size === 2 && "f32[S[1]]"),
      generic(`rank(S) >= ${size}`, "sum(cumsum(unsqueeze(s, 0), 2))", size === 2 && "f32"),
      generic(`rank(S) >= ${size + 1}`, "sum(cumsum(sum_axis(s, 0), 1))", size === 2 && "f32"),
      generic(`Axis + ${size} <= rank(S)`, "cumsum(s, Axis)", size >= 1 && "Tensor<f32, S>"),
      generic(`Axis + ${size} <= rank(S) + 1`, "sum(unsqueeze(s, Axis))", size >= 1 && "f32"),
    ]),
    ...grid([["==", "<=", ">="]], (relation) => {
      const when = (body: string, result: string) => generic(`N ${relation} M`, body, relation === "==" && result);
      return [
        when("n + m", "f32[N]"),
        when("n @ m", "f32"),
        when("stack(n, m)", "f32[2, N]"),
        when("reshape(n, [M])", "f32[M]"),
        when("vmap(|a: f32, b: f32| a + b)(n, m)", "f32[N]"),
      ];
    }),
    generic("", "ones([2, 3, 5]) + n.sum() + ones([5])", "f32[2, 3, 5]"),
    generic("", "stack(s, unsqueeze(unsqueeze(s, 0), 0))", false),
    generic("rank(S) >= 1", "unsqueeze(s, -1) + ones([1, 3])", "f32[..S, 3]"),
    generic("rank(S) >= 1", "unsqueeze(s, -1) + ones([2, 3])", false),
    generic("rank(S) >= 1", "unsqueeze(s, 0) + sum(unsqueeze(s, 0), axis=-1)", "f32[1, ..S]"),
    generic("rank(S) >= 1", "sum(unsqueeze(s, 0), axis=-1) + unsqueeze(s, 0)", "f32[1, ..S]"),
    generic("rank(S) >= 1", "fold(0.0, |total, row| total + sum(row), s)", false),
    generic("", "fold(0.0, |total, row| total + sum(row), unsqueeze(s, 0))", "f32"),
    generic("", "sum(s, keepdims=true)", false),
    generic("", "stack(s, r)", false),
    generic("", "s[0]", false),
    generic("rank(S) >= 2", "flatten(s, 1)", false),
    generic("rank(S) == 1", "permute(s, [0])", false),
    generic("rank(S) >= 1", 'einsum("i->i", s)', false),
    generic("rank(S) >= 1", "reshape(sum(s, axis=0), [product(S.without(0))])", "f32[product(S.without(0))]"),
    generic("rank(S) >= 1", "flatten(repeat(unsqueeze(s, 1), 3, 1))", "f32[3 * product(S)]"),
    ...grid([interval(0, 2), [0, 1]], (axis, lack) => [
      generic(
        `Axis == ${axis}`,
        `zeros([${primes[axis] - lack}])[argsort(zeros([2, 3, 5]), Axis)]`,
        lack === 0 && "f32[2, 3, 5]",
      ),
      generic(
        `Axis == ${axis}`,
        `zeros([${primes[axis] - lack}])[argsort(zeros([2, 3, 5]), Axis - 3)]`,
        lack === 0 && "f32[2, 3, 5]",
      ),
    ]),
  ],
  "sizes that are inferred, or given by name": [
    ...grid([[-1, 0, 1]], (size) =>
      [
        typed("a: f32", `arange(${size}) as f32`, size >= 0 && `f32[${size}]`),
        typed("a: f32", `scatter_add<M=${size}>(zeros([0], dtype=Int), zeros([0]))`, size >= 0 && `f32[${size}]`),
        typed("a: f32", `{ let sizes = [2, ${size}]; zeros(sizes) }`, size >= 0 && `f32[2, ${size}]`),
      ].map((edge) => ({ ...edge, says: "E1" })),
    ),
    // A matrix has one offset more than it has rows.
    ...grid([interval(0, 2)], (offsets) =>
      typed(
        `o: Int[${offsets}], c: index<4>[3], v: f32[3]`,
        "csr(o, c, v)",
        offsets > 0 && `Csr<f32, ${offsets - 1}, 4>`,
      ),
    ),
    ...ofRanks(1, 3, (sizes, rank) => shaped([[4, 6]], `resize(a, [${sizes}])`, rank === 2 && sizes)),
    ...grid([[1, 2, 3]], (length) => [
      { code: `(a: [(f32, f32); ${length}]) -> [(f32, f32); 2] = a`, holds: length === 2 },
      { code: `<N>(a: f32[N]) -> f32[${length}] where N == 2 = a`, holds: length === 2 },
      typed(
        "a: f32[2]",
        `{ let b: [(f32, f32); ${length}] = map(a, |each| (each, each)); b[0].0 }`,
        length === 2 && "f32",
      ),
      typed(`a: f32[3, ${length}]`, "{ for row in a { let _row: f32[2] = row; } 0.0 }", length === 2 && "f32"),
    ]),
  ],
};
