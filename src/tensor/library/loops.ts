// The library's loops, with JavaScript functions as their bodies. `map` and `tabulate` trace theirs, and run as one
// kernel. The others call theirs once for each turn, so under `jit` they are unrolled.
import { elementCount } from "../../base/dtype.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { isSize } from "../../base/untyped.ts";
import { describe } from "../../runtime/entry/coerce.ts";
import { mapRows } from "../jit.ts";
import { mapNest } from "../nest.ts";
import { Tensor, type TensorOptions, tensor } from "../tensor.ts";
import { creation } from "./creation.ts";
import { row, slice, stack } from "./movement.ts";
import { filled, operations } from "./operations.ts";
import { asFunction, asTensor, isListOf } from "./roles.ts";

const { reshape, flatten, div, mod } = operations;

function refuse(operation: string, expected: string, value: unknown): never {
  const message = `\`${operation}\` needs ${expected}, and got ${describe(value)}`;
  throw new ShapeError(message, { kind: "InvalidOperation", operation });
}

const asCount = (operation: string, value: unknown, least = 0): number =>
  isSize(value) && value >= least ? value : refuse(operation, `a whole number from ${least} up`, value);

function* rowsOf(operation: string, value: unknown): Generator<unknown> {
  if (Array.isArray(value)) return yield* value;
  const rows = asTensor(operation, value);
  const count = rows.shape.at(0) ?? refuse(operation, "a tensor with an axis", rows);
  for (let position = 0; position < count; position++) yield row(rows, position);
}

const unflattened = (operation: string, shape: readonly number[], results: unknown): unknown =>
  mapNest(operation, results, (result) => reshape(result, [...shape, ...result.shape.slice(1)]));

/** A number starts on the device of the rows, if there are any. */
const asState = (value: unknown, rows?: unknown): unknown =>
  typeof value === "number" ? tensor(value, { device: rows instanceof Tensor ? rows.device : "cpu" }) : value;

export const loops = {
  map(self: unknown, f: unknown): unknown {
    const x = asTensor("map", self);
    return unflattened("map", x.shape, mapRows("map", asFunction("map", f), [reshape(x, [x.numel])]));
  },

  tabulate(sizes: unknown, given: unknown, options: Pick<TensorOptions, "device"> = {}): unknown {
    const f = asFunction("tabulate", given);
    const shape = isListOf(sizes, isSize) ? sizes : [asCount("tabulate", sizes)];
    const positionsAt = (place: unknown) =>
      shape.length === 1
        ? [place]
        : shape.map((size, axis) => mod(div(place, elementCount(shape.slice(axis + 1)) || 1), size || 1));
    const places = creation.arange(elementCount(shape), { device: options.device });
    return unflattened(
      "tabulate",
      shape,
      mapRows("tabulate", (place) => f(...positionsAt(place)), [places]),
    );
  },

  each(self: unknown, given: unknown): void {
    const [x, f] = [asTensor("each", self), asFunction("each", given)];
    for (const element of rowsOf("each", x.rank === 0 ? reshape(x, [1]) : flatten(x))) f(element);
  },

  fold(initial: unknown, given: unknown, rows: unknown): unknown {
    const f = asFunction("fold", given);
    let state = asState(initial, rows);
    for (const item of rowsOf("fold", rows)) state = f(state, item);
    return state;
  },

  scan(initial: unknown, given: unknown, rows: unknown): Tensor {
    const f = asFunction("scan", given);
    let state = asTensor("scan", asState(initial, rows));
    const states = Array.from(rowsOf("scan", rows), (item) => {
      state = asTensor("scan", f(state, item));
      return state;
    });
    return states.length > 0 ? stack(states) : filled({ ...state.kind, shape: [0, ...state.shape] }, 0);
  },

  iterate(count: unknown, initial: unknown, given: unknown): unknown {
    const f = asFunction("iterate", given);
    let state = asState(initial);
    for (let left = asCount("iterate", count); left > 0; left--) state = f(state);
    return state;
  },

  iterateUntil(initial: unknown, step: unknown, done: unknown, most: unknown): unknown {
    const [next, isDone] = [asFunction("iterateUntil", step), asFunction("iterateUntil", done)];
    const isTrue = (truth: unknown) => (truth instanceof Tensor ? truth.item() : truth);
    let state = asState(initial);
    for (let left = asCount("iterateUntil", most); left > 0 && !isTrue(isDone(state)); left--) state = next(state);
    return state;
  },

  batches(self: unknown, given: unknown): Tensor[] {
    const [x, size] = [asTensor("batches", self), asCount("batches", given, 1)];
    const count = x.shape.at(0) ?? refuse("batches", "a tensor with an axis", x);
    return Array.from({ length: Math.ceil(count / size) }, (_, part) =>
      slice(x, 0, part * size, Math.min(count, (part + 1) * size)),
    );
  },
};
