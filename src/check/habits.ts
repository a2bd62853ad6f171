// The words that someone who comes from PyTorch or NumPy writes first, so that an error can name ours.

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
  }),
);
