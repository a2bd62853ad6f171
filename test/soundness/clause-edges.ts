// Calls on both sides of each `where` clause in `std/`. A row says what the operation needs, and is not read off the clause.
import { type Edge, grid, interval, type Sizes, shaped, typed } from "./edge.ts";

/** PyTorch refuses to train on one value for each channel, however the axes make it up. */
const batches = (call: string, result: (x: string) => string): Edge[] =>
  (
    [
      [[2, 3], true],
      [[3, 1], true],
      [[1, 3, 2], true],
      [[1, 1, 1, 2], true],
      [[2, 3, 1, 1], true],
      [[1, 3], false],
      [[0, 3], false],
      [[1, 3, 1, 1], false],
      [[2, 3, 0], false],
    ] satisfies [Sizes, boolean][]
  ).map(([sizes, holds]) => typed(`x: f32[${sizes}], c: f32[${sizes[1]}]`, call, holds && result(`${sizes}`)));

/** `torch.topk` takes from none to all of the last axis. */
const choosing = (call: string, result: (shape: string, choices: number) => string): Edge[] =>
  grid([[0, 3], interval(0, 4)], (choices, taken) =>
    typed(`x: f32[2, ${choices}]`, `${call}(x, ${taken})`, taken <= choices && result(`[2, ${taken}]`, choices)),
  );

const fewest = interval(0, 2);

/** By function, and then in the order of its clauses. */
export const clauseEdges: Record<string, readonly (readonly Edge[])[]> = {
  top_k: [choosing("top_k", (shape, choices) => `(f32${shape}, index<${choices}>${shape})`)],
  _places_of_greatest: [choosing("_places_of_greatest", (shape, choices) => `index<${choices}>${shape}`)],
  // There must be something to draw from, even for no draws.
  randint: [
    grid([fewest, [0, 3]], (choices, draws) =>
      typed("k: Key", `randint(k, [${draws}], ${choices})`, choices > 0 && `index<${choices}>[${draws}]`),
    ),
  ],
  categorical: [
    grid([fewest, [0, 3]], (choices, rows) =>
      typed(`k: Key, x: f32[${rows}, ${choices}]`, "categorical(k, x)", choices > 0 && `index<${choices}>[${rows}]`),
    ),
  ],
  // There must be a pixel to interpolate from.
  resize: [
    fewest.map((height) => shaped([[5, height, 2]], "resize(a, [3, 4])", height > 0 && [5, 3, 4])),
    fewest.map((width) => shaped([[5, 2, width]], "resize(a, [3, 4])", width > 0 && [5, 3, 4])),
  ],
  _resize_last: [fewest.map((width) => shaped([[5, width]], "_resize_last(a, 4)", width > 0 && [5, 4]))],
  batch_norm: [batches("batch_norm(x, c, c)", (sizes) => `f32[${sizes}]`)],
  batch_norm_train: [batches("batch_norm_train(x, c, c, c, c).0", (sizes) => `f32[${sizes}]`)],
  // Every element turns together with one other.
  rope: [
    interval(0, 6).map((width) => shaped([[5, 3, width]], "rope(a)", [0, 2, 4, 6].includes(width) && [5, 3, width])),
  ],
};
