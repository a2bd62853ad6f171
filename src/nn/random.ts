// The one stream of random keys behind initial weights and dropout.
import type { DTypeName } from "../tensor/elements.ts";
import { within } from "../tensor/history.ts";
import { type Key, key, noGrad, type Shape, splitKey, type Tensor, uniform } from "../tensor/types/index.ts";
import { checked, whole } from "./settings.ts";

let state: Key | undefined;

/** The state is in tensors that are written in place, so that a `jit` function draws new numbers at each call. */
function generator(): Key {
  // Made within a trace, it would be made anew at each call.
  state ??= within({ trace: undefined }, () => key(0));
  return state;
}

function moveTo({ high, low }: Key): void {
  noGrad(() => {
    generator().high.copy(high);
    generator().low.copy(low);
  });
}

/** Restarts the stream. Without a call, the seed is 0. */
export function manualSeed(seed: number): void {
  moveTo(key(checked("manualSeed", "seed", whole, seed)));
}

/** A key that has not been given before. */
export function nextKey(): Key {
  const [next, drawn] = splitKey(generator());
  moveTo(next);
  return drawn;
}

/** PyTorch's initial weights and biases: uniform within `1 / sqrt(inputs)`. */
export function initial(shape: Shape, inputs: number, dtype: DTypeName): Tensor {
  const bound = inputs > 0 ? 1 / Math.sqrt(inputs) : 0;
  return uniform(nextKey(), shape, -bound, bound, { dtype, requiresGrad: true });
}
