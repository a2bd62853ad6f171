// The pages for shapes and dimensions.
import type { Pages } from "./page.ts";

export const shapePages: Pages = {
  E1301: {
    title: "shapes differ",
    text: `An argument, result, annotation, assignment or dotted operator needs one shape and has
another. Two sizes are equal only if they are equal for all values that the \`where\`
clauses and the enclosing conditions allow, so two different names differ. Nothing
broadcasts here.

For a size that is known only at run time, \`expect<f32[N]>(x)\` is the checked cast.`,
    failing: `fn loss<N>(prediction: f32[N, 1], target: f32[N]) -> f32 =
    mse(prediction, target)`,
    mended: `fn loss<N>(prediction: f32[N, 1], target: f32[N]) -> f32 =
    mse(prediction.squeeze(1), target)`,
  },
  E1302: {
    title: "axis out of range",
    text: `A tensor of rank R has the axes 0 to R - 1, which are also -R to -1. With leading axes
\`..B\`, count from the end, because \`B\` may be empty.`,
    failing: `print(sum(ones([2, 3]), axis=2));`,
    mended: `print(sum(ones([2, 3]), axis=1));`,
  },
  E1303: {
    title: "bad literal",
    text: `The rows of a tensor literal differ in length, a \`tensor<…>\` literal has the wrong
number of elements, or an \`einsum\` or \`rearrange\` pattern cannot be read. For rows of
different lengths, use a \`List<f32[?]>\`.`,
    failing: `print([[1.0, 2.0], [3.0]]);`,
    mended: `print([[1.0, 2.0], [3.0, 4.0]]);`,
  },
  E1304: {
    title: "bad range",
    text: `Outside \`for\` and subscripts, a range is a tensor. A literal one must not be empty or
reversed, and has at most 2^20 elements. \`arange(N)\` has no such limit, and \`flip\`
reverses.`,
    failing: `print(5..2);`,
    mended: `print(flip(3..=5, 0));`,
  },
  E1305: {
    title: "a generic cannot be inferred",
    text: `Generics are inferred from the arguments and from the expected result, through
arithmetic that is linear in one unknown. When that leaves one open, give it in the
call, in order (\`f<2, 3>(x)\`) or by name (\`f<Rows=2>(x)\`), or annotate the result.`,
    failing: `fn grid<Rows, Columns>(x: f32[Rows * Columns]) -> f32[Rows, Columns] =
    x.reshape([Rows, Columns])
print(grid(ones([6])));`,
    mended: `fn grid<Rows, Columns>(x: f32[Rows * Columns]) -> f32[Rows, Columns] =
    x.reshape([Rows, Columns])
print(grid<2, 3>(ones([6])));`,
  },
  E1306: {
    title: "rank above the limit",
    text: `A tensor has at most 8 axes. Merge axes that are always treated alike, or raise the
limit with \`--max-rank\`.`,
    failing: `let x = ones([1, 2, 1, 2, 1, 2, 1, 2]);
print(x.unsqueeze(0));`,
    mended: `let x = ones([1, 2, 1, 2, 1, 2, 1, 2]);
print(x.flatten(from=6).unsqueeze(0));`,
  },
  E1311: {
    title: "cannot broadcast",
    text: `Shapes align on the right. Two sizes fit when they are provably equal, or one is
provably 1; a name that might be 1 does not count. To line a vector up with another axis
than the last, add a unit axis with \`unsqueeze\`.`,
    failing: `fn scale_rows<M, N>(x: f32[M, N], factors: f32[M]) -> f32[M, N] =
    x * factors`,
    mended: `fn scale_rows<M, N>(x: f32[M, N], factors: f32[M]) -> f32[M, N] =
    x * factors.unsqueeze(1)`,
  },
  E1312: {
    title: "inner sizes differ",
    text: `In \`a @ b\`, the last size of \`a\` must equal the last but one of \`b\`, or its only one if
\`b\` is a vector. In \`einsum\`, a letter has one size wherever it occurs. Weights are
usually stored as \`[Out, In]\`, and need a transpose, which \`linear\` includes.`,
    failing: `fn project<B, In, Out>(x: f32[B, In], weight: f32[Out, In]) -> f32[B, Out] =
    x @ weight`,
    mended: `fn project<B, In, Out>(x: f32[B, In], weight: f32[Out, In]) -> f32[B, Out] =
    x @ weight.transpose()`,
  },
  E1313: {
    title: "element counts differ",
    text: `A reshape must keep the number of elements, for every size that the function accepts.
\`/\` rounds down, so \`H * (D / H)\` is \`D\` only if \`H\` divides \`D\`. Say so in a \`where\`
clause, and each caller then proves it.`,
    failing: `fn heads<H, T, D>(x: f32[T, D]) -> f32[T, H, D / H] where H >= 1 =
    x.reshape([T, H, D / H])`,
    mended: `fn heads<H, T, D>(x: f32[T, D]) -> f32[T, H, D / H] where H >= 1, D % H == 0 =
    x.reshape([T, H, D / H])`,
  },
  E1314: {
    title: "a requirement on dimensions fails",
    text: `A \`where\` clause of the function called is not met, a dimension may be negative, or a
divisor may be zero. A body is checked once for all sizes, 0 included, so it must state
what it needs.

Pass the requirement on to your callers with \`where\`, test it with \`if\`, or check it at
run time with \`require(…);\`.`,
    failing: `fn smooth<B, H, W>(x: f32[B, 1, H, W]) -> f32 =
    sum(conv2d(x, ones([1, 1, 3, 3])))`,
    mended: `fn smooth<B, H, W>(x: f32[B, 1, H, W]) -> f32 where H >= 3, W >= 3 =
    sum(conv2d(x, ones([1, 1, 3, 3])))`,
  },
  E1315: {
    title: "a subscript may be out of bounds",
    text: `Subscripts and slices are proved in bounds, and cost no check at run time. The proof can
use loop ranges, \`index<N>\` types, \`where\` clauses, enclosing conditions and \`require\`.
Where there can be no proof, \`x.at(i)\` checks at run time.`,
    failing: `fn steps<N>(x: f32[N]) {
    for i in 0..N { print(x[i + 1] - x[i]); }
}
steps([1.0, 4.0, 9.0]);`,
    mended: `fn steps<N>(x: f32[N]) {
    for i in 1..N { print(x[i] - x[i - 1]); }
}
steps([1.0, 4.0, 9.0]);`,
  },
  E1316: {
    title: "undecided",
    text: `The checker could neither prove a claim about dimensions nor find numbers that break it.
That happens only with products or quotients of unknown sizes. The effort is counted in
steps, so the verdict is the same on every machine.

State the claim in a \`where\` clause, check it at run time with \`require(…);\`, or reach
it in smaller steps.`,
    failing: `# True, because the square root of 2 is no fraction, but beyond the checker.
fn first<A, B>(x: f32[A * A - 2 * B * B]) -> f32 where B >= 1 {
    x[0]
}`,
    mended: `# True, because the square root of 2 is no fraction, but beyond the checker.
fn first<A, B>(x: f32[A * A - 2 * B * B]) -> f32 where B >= 1 {
    require(A * A > 2 * B * B);
    x[0]
}`,
  },
};
