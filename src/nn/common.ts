// What `quoin/nn` exports: layers and optimisers with PyTorch's names. docs/tensor.md describes it.
export * from "./activations.ts";
export * from "./dense.ts";
export { Sequential } from "./layer.ts";
export { Module } from "./module.ts";
export * from "./norms.ts";
export { Adam, AdamW, Optimizer, SGD } from "./optimizers.ts";
export { manualSeed, nextKey } from "./random.ts";
export type { StateDict } from "./state.ts";
export * from "./windows.ts";
