// The words that someone who comes from PyTorch or NumPy writes first, so that an error can name ours.
import type * as ast from "../syntax/ast.ts";

/** Only those that are too far from our word for the spelling to tell. */
export const ourWordFor: ReadonlyMap<string, string> = new Map(
  Object.entries({
    dim: "axis",
    dims: "axis",
    cat: "concat",
    concatenate: "concat",
    clip: "clamp",
    gather: "take_along",
    take_along_axis: "take_along",
    repeat_interleave: "repeat",
    mm: "matmul",
    swapaxes: "transpose",
    ravel: "flatten",
    var: "variance",
    rand: "uniform",
    randn: "normal",
    randperm: "permutation",
    detach: "stop_gradient",
    mse_loss: "mse",
    l1_loss: "mae",
    nll_loss: "nll",
    binary_cross_entropy: "bce",
    binary_cross_entropy_with_logits: "bce_with_logits",
    scaled_dot_product_attention: "attention",
    size: "shape",
    view: "reshape",
    expand: "broadcast_to",
    split: "chunk",
    index_add: "scatter_add",
    multinomial: "categorical",
  }),
);

/** The functions that the library lacks, because they are short to write. */
const recipes: ReadonlyMap<string, string> = new Map(
  Object.entries({
    range: "0..n",
    enumerate: "for i in 0..len(x) { let item = x[i]; … }",
    zip: "for i in 0..len(a) { let (x, y) = (a[i], b[i]); … }",
    ones_like: "ones(x.shape)",
    full_like: "full(x.shape, value)",
    rand_like: "uniform(key, x.shape)",
    randn_like: "normal(key, x.shape)",
    float: "x as f32",
    double: "x as f64",
    long: "x as i64",
    astype: "x as f32",
    numel: "product(x.shape)",
    square: "x ** 2",
    norm: "sqrt(sum(x ** 2))",
    std: "sqrt(variance(x))",
    masked_fill: "select(mask, value, x)",
    nonzero: "filter(arange(len(mask)), mask)",
    roll: "concat(x[len(x) - n..], x[..len(x) - n])",
    cumprod: "scan(1.0, |product, item| product * item, x)",
    diag: "eye(len(x)) * x",
    diagonal: 'einsum("ii->i", x)',
    trace: 'einsum("ii", x)',
  }),
);

export function recipe(name: string): { notes: string[] } | undefined {
  const written = recipes.get(name);
  return written ? { notes: [`help: write it out: \`${written}\``] } : undefined;
}

/** For NumPy's `x[None]` and `x[..., 0]`, in subscripts that do not fit their tensor. */
export function adviceOnSubscripts(indices: readonly ast.Expression[]): string[] {
  if (indices.some((index) => index.kind === "name" && index.text === "None"))
    return ["help: `unsqueeze` adds an axis of size 1"];
  return indices.some((index) => index.kind === "placeholder")
    ? ["help: `...` is a placeholder; subscripts start at the first axis, and each `..` keeps one whole"]
    : [];
}
