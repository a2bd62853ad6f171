// The schedules of contractions: matrix products, and convolutions with their gradients.
export { convolve } from "./convolution.ts";
export { multiplyMatrices } from "./matmul.ts";
