// The operations on tensors whose JavaScript form is not just the language's: lists, tuples, slices and devices.

import { bytesOf } from "../../base/bytes.ts";
import { arrayTypes, dtypes, type Elements, elementCount, promote } from "../../base/dtype.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { isSize } from "../../base/untyped.ts";
import { describe } from "../../runtime/entry/coerce.ts";
import { Storage } from "../../runtime/storage.ts";
import { viewOf } from "../apply.ts";
import { deviceList, isDeviceName, resolveDevice } from "../devices.ts";
import { isDTypeName } from "../elements.ts";
import { kindOf, showKind } from "../engine/form.ts";
import { mode } from "../history.ts";
import { isPlainObject } from "../nest.ts";
import { fromStorage, Tensor, typed } from "../tensor.ts";
import { transfer } from "../transfers.ts";
import { define, defineSeveral, type Operation, type Several, type Single } from "./define.ts";
import { convert, lengthOf } from "./operations.ts";
import {
  asTensor,
  aTensor,
  indices,
  indicesIn,
  integer,
  isListOf,
  isWhole,
  operand,
  optional,
  pattern,
  size,
  tensors,
} from "./roles.ts";

const x = aTensor;

/** Each number of parts is a kernel of its own, so more than this are joined and cut in stages. */
const mostParts = 8;

const joiner = (name: "concat" | "stack"): Single =>
  define(name, {
    parameters: { parts: tensors, axis: optional(integer) },
    body: ({ parts, axis = "0" }) => `${name}([${parts}], axis=${axis})`,
  });

const concatFew = joiner("concat");

function joinInStages(join: Single, parts: readonly Tensor[], axis: readonly unknown[]): Tensor {
  if (parts.length <= mostParts) return join(parts, ...axis);
  const groups = Array.from({ length: Math.ceil(parts.length / mostParts) }, (_, group) =>
    join(parts.slice(group * mostParts, (group + 1) * mostParts), ...axis),
  );
  return joinInStages(concatFew, groups, axis);
}

/** Takes `(a, b, axis?)`, `(a, [b, c], axis?)` or `([a, b, c], axis?)`. */
const joining =
  (join: Single): Single =>
  (first, ...rest) => {
    const [parts, ...axis] = first instanceof Tensor ? [[first, rest[0]].flat(), ...rest.slice(1)] : [first, ...rest];
    if (!isListOf(parts, (part) => part instanceof Tensor) || parts.length <= mostParts) return join(parts, ...axis);
    // A part that does not fit is refused beside the first, so that the error shows shapes which the caller knows.
    const [model, ...others] = new Map(parts.map((part) => [part.kind, part])).values();
    for (const other of others) join([model.detach(), other.detach()], ...axis);
    const dtype = others.reduce(
      (found, other) => (found === other.dtype ? found : promote(found, other.dtype)),
      model.dtype,
    );
    return joinInStages(
      join,
      parts.map((part) => (part.dtype === dtype ? part : convert(part, dtype))),
      axis,
    );
  };

export const concat = joining(concatFew);
export const stack = joining(joiner("stack"));

const contract = define("einsum", { parameters: { pattern, operands: tensors } });

export const einsum: Single = (written, ...operands) => contract(written, operands);

const squeezeAxis = define("squeeze", { parameters: { x, axis: integer }, treats: "view" });

function squeeze(self: unknown, ...axis: unknown[]): Tensor {
  if (axis.some((value) => value !== undefined)) return squeezeAxis(self, ...axis);
  const tensor = asTensor("squeeze", self);
  const long = tensor.shape.filter((length) => length !== 1);
  return viewOf(tensor, kindOf(tensor.dtype, long, tensor.device));
}

const cut = define("slice", {
  parameters: { x, axis: integer, start: size, length: size },
  body: ({ x, axis, start, length }) => `${x}[${".., ".repeat(Number(axis))}${start}..${start} + ${length}]`,
});

/**
 * Wasm copies its operands in, so a few rows of a large data set are better taken from where they lie. That is possible
 * if they lie in JavaScript's memory, and nothing records where they came from.
 */
function elementsAtHand({ storage, history }: Tensor): Elements | undefined {
  return mode.trace || (history && mode.isRecording) ? undefined : storage.elements;
}

function narrow(tensor: Tensor, axis: number, start: number, length: number): Tensor {
  const { dtype, shape } = tensor;
  const elements = elementsAtHand(tensor);
  if (axis > 0 || !elements) return cut(tensor, axis, start, length);
  const rowLength = elementCount(shape.slice(1));
  const rows = Storage.of(dtype, elements.subarray(start * rowLength, (start + length) * rowLength));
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

const chunkFew = defineSeveral("chunk", { parameters: { x, n: integer, axis: optional(integer) }, body: tupleOrSole });

const chunk: Several = (self, n, ...rest) => {
  const axis = (isPlainObject(rest[0]) ? rest[0].axis : rest[0]) ?? 0;
  const length = self instanceof Tensor && isWhole(axis) ? self.shape.at(axis) : undefined;
  if (!isWhole(n) || n <= mostParts || length === undefined || length % n !== 0) return chunkFew(self, n, ...rest);
  const half = Math.floor(n / 2);
  const middle = (length / n) * half;
  return [
    ...chunk(slice(self, axis, 0, middle), half, ...rest),
    ...chunk(slice(self, axis, middle), n - half, ...rest),
  ];
};

/** As `slice` along the first axis, without that axis. */
export const row = (tensor: Tensor, position: number): Tensor => squeezeAxis(narrow(tensor, 0, position, 1), 0);

const lookUp = define("gather", {
  parameters: { x, ids: indices },
  body: ({ x, ids }, _, { operands }) => `${x}[${ids} as index<${lengthOf(operands[0], 0)}>]`,
});

/** Taking one row in JavaScript costs about as much as copying this many bytes. */
const bytesOfRowOverhead = 4096;

/** Undefined unless the rows are far less than the table. Whatever is wrong is left for the kernel to refuse. */
function fewRows(table: Tensor, given: unknown): Tensor | undefined {
  const elements = elementsAtHand(table);
  const [count, ...inner] = table.shape;
  if (!elements || elements.byteLength < 256 * bytesOfRowOverhead) return undefined;
  const ids = indicesIn(given);
  const rowBytes = elements.byteLength / count;
  if (ids?.device !== "cpu" || ids.numel * (rowBytes + bytesOfRowOverhead) > elements.byteLength) return undefined;
  const positions = Array.from<number | bigint, number>(ids.storage.read(), Number);
  if (positions.length !== ids.numel || positions.some((id) => id < 0 || id >= count)) return undefined;
  const rows = new arrayTypes[table.dtype](positions.length * elementCount(inner));
  const [from, to] = [bytesOf(elements), bytesOf(rows)];
  for (const [place, id] of positions.entries())
    to.set(from.subarray(id * rowBytes, (id + 1) * rowBytes), place * rowBytes);
  return typed(Storage.of(table.dtype, rows), kindOf(table.dtype, [...ids.shape, ...inner], "cpu"));
}

export const gather: Single = (self, ...rest) =>
  (self instanceof Tensor && rest.length === 1 && fewRows(self, rest[0])) || lookUp(self, ...rest);

/** Always new memory. */
function to(self: unknown, target: unknown): Tensor {
  const tensor = asTensor("to", self);
  if (isDTypeName(target)) return convert(tensor, target);
  if (!isDeviceName(target)) {
    const found = typeof target === "string" ? `"${target}"` : describe(target);
    throw new TypeError(
      `\`to\` needs an element type (${dtypes.join(", ")}) or a device (${deviceList}), and got ${found}`,
    );
  }
  const device = resolveDevice(target, `\`to\` cannot move ${showKind(tensor)} from \`${tensor.device}\` to`);
  return device === "cpu" && tensor.device === "cpu" ? convert(tensor, tensor.dtype) : transfer(tensor, device);
}

export const withPlaces: Operation["body"] = (_, call) =>
  `{ let (values, places) = ${call()}; (values, places as i64) }`;

export const movement = {
  concat,
  stack,
  squeeze,
  slice,
  gather,
  to,
  chunk,
  topK: defineSeveral("topK", {
    parameters: { x, k: size },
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
