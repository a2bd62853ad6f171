// The eager library as the package exports it: the run-time objects, under types that carry shapes.
import * as untyped from "../index.ts";
import type { Functions } from "./functions.ts";

export type { Device } from "../devices.ts";
export type { Nested } from "../elements.ts";
export { AutogradError, DeviceError, TraceError } from "../errors.ts";
export type { TensorOptions } from "../tensor.ts";
export type { AdamState, Key } from "./functions.ts";
export type { Shape } from "./gradual.ts";
export { Tensor } from "./tensor.ts";

// The functions check every argument as they run, so what their types say of shapes cannot be inferred from them.
export const {
  tensor,
  zeros,
  ones,
  full,
  eye,
  linspace,
  arange,
  zerosLike,
  concat,
  stack,
  einsum,
  matmul,
  select,
  minimum,
  maximum,
  pow,
  mse,
  mae,
  huber,
  bce,
  bceWithLogits,
  crossEntropy,
  nll,
  accuracy,
  key,
  splitKey,
  foldIn,
  uniform,
  normal,
  randint,
  permutation,
  categorical,
  dropout,
  sgd,
  sgdMomentum,
  adamInit,
  adam,
  adamw,
  clipGradNorm,
  treeMap,
  stopGradient,
  processCount,
  processIndex,
  allSum,
  allMean,
  fromFirst,
  barrier,
  shard,
  tabulate,
  fold,
  scan,
  iterate,
  iterateUntil,
  jit,
  grad,
  valueAndGrad,
  vjp,
  jvp,
  vmap,
  noGrad,
} = untyped.functions as unknown as Functions;
