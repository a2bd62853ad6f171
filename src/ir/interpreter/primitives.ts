// The meaning of each op that neither holds a block nor has an effect.
import type { LeafType } from "../../abi/layout.ts";
import { elementCount, type HostTensor, isFloat } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Dim } from "../../dims/dim.ts";
import type { OpKind, OpOf, Range } from "../ops.ts";
import { convolutionShape } from "../types.ts";
import { convertElement } from "./elements.ts";
import * as tensors from "./tensors.ts";

/** A sequence is an array, and a box is the leaf that it hides. */
export type Leaf = HostTensor | string | readonly Leaf[];

export function asTensor(leaf: Leaf): HostTensor {
  invariant(typeof leaf === "object" && "data" in leaf, "expected a tensor");
  return leaf;
}

function asSequence(leaf: Leaf): Leaf[] {
  invariant(Array.isArray(leaf), "expected a sequence");
  return leaf;
}

export interface Inputs {
  readonly operands: readonly Leaf[];
  /** The type of the result. */
  readonly type: LeafType;
  readonly size: (dim: Dim) => number;
  /** Nothing else refers to the first operand, so it may be changed. */
  readonly ownsFirst: boolean;
}

/** What an op on tensors works with: its operands, and its result's element type and shape. */
interface TensorInputs extends Pick<HostTensor, "dtype" | "shape">, Pick<Inputs, "size" | "ownsFirst"> {
  readonly operands: readonly HostTensor[];
}

const onTensors =
  <O>(meaning: (op: O, inputs: TensorInputs) => HostTensor) =>
  (op: O, { operands, type, size, ownsFirst }: Inputs): Leaf => {
    invariant(type.kind === "tensor", "expected the result to be a tensor");
    const shape = type.shape.map(size);
    return meaning(op, { operands: operands.map(asTensor), dtype: type.dtype, shape, size, ownsFirst });
  };

const positions = (ranges: readonly Range[], size: Inputs["size"]): tensors.Positions[] =>
  ranges.map((range) => ({ start: size(range.start), size: size(range.size), step: size(range.step) }));

const writableTensor = ({ operands: [x], ownsFirst }: TensorInputs): HostTensor =>
  ownsFirst ? x : { ...x, data: x.data.slice() };

const writableSequence = ({ operands: [x], ownsFirst }: Inputs): Leaf[] =>
  ownsFirst ? asSequence(x) : [...asSequence(x)];

function indexIn(sequence: Leaf, index: number): number {
  const { length } = asSequence(sequence);
  invariant(index >= 0 && index < length, `the index ${index} does not fit a sequence of ${length}`);
  return index;
}

const integer = (value: number): HostTensor => tensors.generate("i64", [], () => BigInt(value));

/** Full of values that show up in any result that looks at them. */
function poisoned({ type, size }: Inputs): Leaf {
  if (type.kind !== "tensor") return type.kind === "text" ? "" : [];
  const poison = convertElement(isFloat(type.dtype) ? Number.NaN : Infinity, type.dtype);
  const shape = type.shape.map((dim) => Math.max(0, size(dim)));
  return tensors.generate(type.dtype, shape, () => poison);
}

const same = (_: unknown, { operands }: Inputs): Leaf => operands[0];

type ControlKind = "if" | "for" | "while" | "tabulate" | "call" | "composite" | "vjp" | "jvp";
export type PrimitiveKind = Exclude<OpKind, ControlKind | "bindSize" | "effect" | "assert">;

const meanings: { [K in PrimitiveKind]: (op: OpOf<K>, inputs: Inputs) => Leaf } = {
  constant: onTensors(({ data }, { dtype, shape }) => ({ dtype, shape, data })),
  text: ({ text }) => text,
  undefined: (_, inputs) => poisoned(inputs),
  iota: onTensors((_, { shape }) => tensors.generate("i64", shape, BigInt)),
  size: (op, { size }) => integer(size(op.size)),
  map: onTensors((op, { operands, dtype }) => tensors.map(op.function, operands, dtype)),
  convert: onTensors((_, { operands: [x], dtype }) => tensors.convert(x, dtype)),
  reshape: onTensors((_, { operands: [x], shape }) => tensors.reshape(x, shape)),
  coerce: same,
  permute: onTensors(({ axes }, { operands: [x] }) => tensors.permute(x, axes)),
  broadcast: onTensors((_, { operands: [x], shape }) => tensors.broadcast(x, shape)),
  slice: onTensors(({ ranges }, { operands: [x], size }) => tensors.slice(x, positions(ranges, size))),
  window: onTensors(({ axis, stride, dilation }, { operands: [x], shape, size }) =>
    tensors.window(x, axis, size(stride), size(dilation), shape),
  ),
  stopGradient: same,
  pad: onTensors(({ before }, { operands: [x, fill], shape, size }) => tensors.pad(x, fill, before.map(size), shape)),
  concat: onTensors(({ axis }, { operands, dtype, shape }) => tensors.concat(operands, axis, dtype, shape)),
  update: onTensors(({ ranges }, inputs) =>
    tensors.update(writableTensor(inputs), positions(ranges, inputs.size), inputs.operands[1]),
  ),
  gather: onTensors((_, { operands: [x, ...ids] }) => tensors.gather(x, ids)),
  scatter: onTensors(({ combine }, inputs) =>
    tensors.scatter(writableTensor(inputs), inputs.operands[1], inputs.operands.slice(2), combine === "add"),
  ),
  reduce: onTensors(({ reduction }, { operands: [x], shape }) => tensors.reduce(reduction, x, shape)),
  cumulate: onTensors(({ axis }, { operands: [x] }) => tensors.cumulate(x, axis)),
  argsort: onTensors(({ descending }, { operands: [x], shape }) => tensors.argsort(x, descending, shape)),
  dot: onTensors((_, { operands: [a, b], shape }) => tensors.dot(a, b, shape)),
  convolve: onTensors(({ solveFor, sizes }, { operands: [a, b], size }) => {
    const evaluated = {
      input: convolutionShape(sizes, "input").map(size),
      weight: convolutionShape(sizes, "weight").map(size),
      output: convolutionShape(sizes, "output").map(size),
      stride: sizes.stride.map(size),
      padding: sizes.padding.map(size),
      dilation: sizes.dilation.map(size),
      groups: size(sizes.groups),
    };
    return tensors.convolve(solveFor, evaluated, a, b);
  }),
  sequence: (_, { operands }) => [...operands],
  fill({ length }, { operands: [element], size }) {
    invariant(size(length) >= 0, `the length ${size(length)} is negative`);
    return Array<Leaf>(size(length)).fill(element);
  },
  length: (_, { operands: [sequence] }) => integer(asSequence(sequence).length),
  get: ({ index }, { operands: [sequence], size }) => asSequence(sequence)[indexIn(sequence, size(index))],
  set({ index }, inputs) {
    const sequence = writableSequence(inputs);
    sequence[indexIn(sequence, inputs.size(index))] = inputs.operands[1];
    return sequence;
  },
  push(_, inputs) {
    const sequence = writableSequence(inputs);
    sequence.push(inputs.operands[1]);
    return sequence;
  },
  box: same,
  unbox: same,
};

export function applyPrimitive<K extends PrimitiveKind>(kind: K, op: OpOf<K>, inputs: Inputs): Leaf {
  return meanings[kind](op, inputs);
}

/** Asserts that a leaf has a type. The elements of a sequence are checked when they are read. */
export function expectLeaf(leaf: Leaf, type: LeafType, size: Inputs["size"]): void {
  if (type.kind === "sequence") asSequence(leaf);
  if (type.kind === "text") invariant(typeof leaf === "string", "expected a text");
  if (type.kind !== "tensor") return;
  const [{ dtype, shape, data }, expected] = [asTensor(leaf), type.shape.map(size)];
  const fits = shape.length === expected.length && shape.every((length, axis) => length === expected[axis]);
  if (fits && dtype === type.dtype && data.length === elementCount(shape)) return;
  invariant(false, `expected ${type.dtype}[${expected}], found ${dtype}[${shape}] with ${data.length} elements`);
}
