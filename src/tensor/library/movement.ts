// The operations on tensors whose JavaScript form is not just the language's: lists, tuples, slices and devices.

import { elementCount } from "../../base/dtype.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { isSize } from "../../data/source.ts";
import { Storage } from "../../runtime/storage.ts";
import { viewOf } from "../apply.ts";
import { isDeviceName, resolveDevice } from "../devices.ts";
import { kindOf, showKind } from "../engine/form.ts";
import { mode } from "../history.ts";
import { fromStorage, Tensor } from "../tensor.ts";
import { define, defineSeveral, type Operation, type Single } from "./define.ts";
import { convert, operations } from "./operations.ts";
import { asTensor, aTensor, integer, isWhole, operand, optional, pattern, size, tensors } from "./roles.ts";

const x = aTensor;

/** Takes `(a, b, axis?)`, `(a, [b, c], axis?)` or `([a, b, c], axis?)`. */
function joining(name: "concat" | "stack"): Single {
  const join = define(name, {
    parameters: { parts: tensors, axis: optional(integer) },
    body: ({ parts, axis = "0" }) => `${name}([${parts}], axis=${axis})`,
  });
  return (first, ...rest) =>
    first instanceof Tensor ? join([first, rest[0]].flat(), ...rest.slice(1)) : join(first, ...rest);
}

export const concat = joining("concat");
export const stack = joining("stack");

const contract = define("einsum", { parameters: { pattern, operands: tensors } });

export const einsum: Single = (written, ...operands) => contract(written, operands);

const squeezeAxis = define("squeeze", { parameters: { x, axis: integer }, treats: "view" });

function squeeze(self: unknown, ...axis: unknown[]): Tensor {
  if (axis.some((value) => value !== undefined)) return squeezeAxis(self, ...axis);
  const tensor = asTensor("squeeze", self);
  const long = tensor.shape.filter((length) => length !== 1);
  return viewOf(tensor, kindOf(tensor.dtype, long));
}

const cut = define("slice", {
  parameters: { x, axis: integer, start: size, length: size },
  body: ({ x, axis, start, length }) => `${x}[${".., ".repeat(Number(axis))}${start}..${start} + ${length}]`,
});

function narrow(tensor: Tensor, axis: number, start: number, length: number): Tensor {
  const { storage, dtype, shape, history } = tensor;
  if (axis > 0 || !storage.elements || history || mode.trace) return cut(tensor, axis, start, length);
  // Wasm copies its operands in, so a batch of a large data set is given only its own rows.
  const rowLength = elementCount(shape.slice(1));
  const rows = Storage.of(dtype, storage.elements.subarray(start * rowLength, (start + length) * rowLength));
  return convert(fromStorage(rows, shape.with(0, length)), dtype);
}

/** Positions `start..end` along an axis, as a copy. A negative axis or position counts from the end. */
export function slice(self: unknown, axis: unknown, start: unknown = 0, end?: unknown): Tensor {
  const tensor = asTensor("slice", self);
  const refuse = (reason: string) =>
    new ShapeError(`\`slice\` of ${showKind(tensor)}: ${reason}`, { kind: "InvalidOperation", operation: "slice" });
  const length = isWhole(axis) ? tensor.shape.at(axis) : undefined;
  if (length === undefined) throw refuse(`axis ${axis} is out of range`);
  const [from, to] = [start, end ?? length].map((bound) => (isWhole(bound) && bound < 0 ? bound + length : bound));
  if (!isSize(from) || !isSize(to) || from > to || to > length)
    throw refuse(`${start}..${end ?? length} does not lie within 0..${length}`);
  return narrow(tensor, (Number(axis) + tensor.rank) % tensor.rank, from, to - from);
}

/** As `slice` along the first axis, without that axis. */
export const row = (tensor: Tensor, position: number): Tensor => squeezeAxis(narrow(tensor, 0, position, 1), 0);

const places = define("filter", {
  parameters: { x, keep: x },
  body: ({ x, keep }, _, { operands }) =>
    operands[0].rank > 0 ? `filter(arange($a0_0) as i64, ${keep})` : `filter(${x}, ${keep})`,
});

/** The rows are gathered by a second operation, which has a derivative since its sizes are known. */
const filter = (self: unknown, keep: unknown): Tensor => operations.gather(self, places(self, keep));

/** Always new memory. */
function to(self: unknown, target: unknown): Tensor {
  const tensor = asTensor("to", self);
  if (typeof target !== "string") throw new TypeError("`to` needs the name of an element type or of a device");
  if (!isDeviceName(target)) return convert(tensor, target);
  resolveDevice(target, `\`to\` cannot move ${showKind(tensor)} from \`${tensor.device}\` to`);
  return convert(tensor, tensor.dtype);
}

const withPlaces: Operation["body"] = (_, call) => `{ let (values, places) = ${call()}; (values, places as i64) }`;

export const movement = {
  concat,
  stack,
  squeeze,
  slice,
  filter,
  to,
  chunk: defineSeveral("chunk", { parameters: { x, n: integer, axis: optional(integer) }, body: tupleOrSole }),
  topK: defineSeveral("topK", {
    parameters: { x, k: size },
    body: withPlaces,
  }),
  unique: defineSeveral("unique", {
    parameters: { x },
    body: withPlaces,
  }),
  batchNormTrain: defineSeveral("batchNormTrain", {
    parameters: { x, mean: x, variance: x, weight: x, bias: x, momentum: optional(operand), eps: optional(operand) },
    // Running statistics with a history would keep every earlier step's graph alive.
    differentiable: 1,
  }),
};

/** One part is a tuple of one, which a form cannot give. */
function tupleOrSole({ n }: Readonly<Record<string, string>>, call: () => string): string {
  return n === "1" ? `${call()}.0` : call();
}
