// The schedules of contractions: matrix products, and convolutions and attention with their gradients.
export { attend, attentionGradient } from "./attention.ts";
export { convolve } from "./convolution.ts";
export { multiplyMatrices, withPackedRight } from "./matmul.ts";
