// Builds whole programs from IR written by hand, runs them, and compares what they give.
import type { Layout, LeafType } from "../../src/abi/layout.ts";
import { type DType, type HostTensor, isFloat } from "../../src/base/dtype.ts";
import { placeOf, type Span } from "../../src/base/source.ts";
import { generate as generateCode } from "../../src/codegen/index.ts";
import type { LoopModule } from "../../src/codegen/loop/ir.ts";
import * as dims from "../../src/dims/dim.ts";
import type { Backend } from "../../src/driver/host.ts";
import { Builder } from "../../src/ir/builder.ts";
import { convertElement } from "../../src/ir/interpreter/elements.ts";
import { interpret, type Leaf, type Perform } from "../../src/ir/interpreter/index.ts";
import { asTensor } from "../../src/ir/interpreter/primitives.ts";
import { elementAt, generate } from "../../src/ir/interpreter/tensors.ts";
import { type IrFunction, type Program, tensorType, type Value } from "../../src/ir/ops.ts";
import { instructionsIn } from "../../src/ir/traverse.ts";
import type { Effects } from "../../src/runtime/effects.ts";
import { marshalled } from "../../src/runtime/marshal/index.ts";
import type { Machine } from "../../src/runtime/marshal/machine.ts";
import { fromHost, type StoredLeaf, storedTensor, toHost, withHostTensors } from "../../src/runtime/storage.ts";
import type { TestMachine } from "./machines.ts";

export const span: Span = { file: { path: "test.qn", text: "" }, start: 0, end: 0 };

export type Build = (b: Builder, ...inputs: Value[]) => Value | readonly Value[];

export const shape = (...sizes: dims.DimLike[]): dims.Dim[] => sizes.map(dims.of);

export const typed = (dtype: DType, ...sizes: dims.DimLike[]): LeafType => tensorType(dtype, shape(...sizes));

function layoutOf(type: LeafType): Layout {
  if (type.kind === "box") throw new Error("a box cannot cross an entry by itself");
  return type.kind === "sequence" ? { kind: "array", element: layoutOf(type.element) } : type;
}

export function programOf(
  sizes: readonly string[],
  inputs: readonly LeafType[],
  build: Build,
  functions: readonly IrFunction[] = [],
): Program {
  const b = new Builder(span);
  const body = b.block(inputs, (parameters) => [build(b, ...parameters)].flat());
  const parameters = inputs.map((type, k) => ({ name: `input${k}`, layout: layoutOf(type) }));
  const result: Layout = { kind: "tuple", items: body.results.map(({ type }) => layoutOf(type)) };
  return {
    signature: { name: "main", place: placeOf(span), sizes, parameters, requirements: [], result },
    entry: { name: "main", sizes, body, span },
    functions: new Map(functions.map((each) => [each.name, each])),
  };
}

/** What each instruction of the entry is: its kind, or the function that it maps. */
export const opsOf = ({ entry }: Program): string[] =>
  Array.from(instructionsIn(entry.body), ({ op }) => (op.kind === "map" ? op.function : op.kind));

/** Every effect is taken to be a failure, with its literal pieces as the message. */
const fail: Perform = ({ action }) => {
  throw new Error(
    "pieces" in action ? action.pieces.filter((piece) => typeof piece === "string").join("") : action.kind,
  );
};

export const run = (program: Program, sizes: readonly number[], inputs: readonly Leaf[]): HostTensor[] =>
  interpret(program, sizes, inputs, fail).map(asTensor);

/** Compiles a transformed program whose results are tensors. */
export function compiled(program: Program, machine: TestMachine) {
  const module = generateCode(program, machine.target());
  return callerOf(module, machine.load(module));
}

export function callerOf({ manifest }: LoopModule, machine: Machine) {
  const executable = marshalled(manifest, machine, { performOn: fail } as unknown as Effects);
  return (sizes: readonly number[], inputs: readonly Leaf[]): HostTensor[] =>
    (executable.run(sizes, inputs.map(storedLeaf), storedTensor) as ReturnType<typeof storedTensor>[]).map(toHost);
}

export const tensorOf = (dtype: DType, sizes: readonly number[], values: readonly (number | bigint)[]): HostTensor =>
  generate(dtype, sizes, (offset) => convertElement(values[offset], dtype));

export const numbersOf = (x: HostTensor): number[] =>
  Array.from({ length: x.data.length }, (_, offset) => Number(elementAt(x, offset)));

/** Uniform in `[0, 1)`, from a Weyl sequence passed through MurmurHash3's finalizer. */
export function seeded(seed: number): () => number {
  let state = Math.imul(seed, 0x2545f491);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** The first difference, if any. Floats may differ by `tolerance` times one more than the largest expected magnitude. */
export function difference(found: readonly HostTensor[], expected: readonly HostTensor[], tolerance: number) {
  if (found.length !== expected.length) return `${found.length} results, not ${expected.length}`;
  for (const [k, wanted] of expected.entries()) {
    const [kind, wantedKind] = [found[k], wanted].map((x) => `${x.dtype}[${x.shape}]`);
    if (kind !== wantedKind) return `result ${k} is ${kind}, not ${wantedKind}`;
    const scale = numbersOf(wanted).reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
    for (let offset = 0; offset < wanted.data.length; offset++) {
      const [a, b] = [elementAt(found[k], offset), elementAt(wanted, offset)];
      const isClose = isFloat(wanted.dtype) && Math.abs(Number(a) - Number(b)) <= tolerance * (1 + scale);
      if (!isClose && !Object.is(a, b)) return `result ${k}, ${kind}, has ${a} at ${offset}, not ${b}`;
    }
  }
  return undefined;
}

/** As `compiled`, through a back end of the driver. */
export async function compiledBy(program: Program, backend: Backend) {
  const { executable } = (await backend.compiler())(program, { performOn: fail } as unknown as Effects);
  return (sizes: readonly number[], inputs: readonly Leaf[]) =>
    withHostTensors((convert) =>
      executable.run(sizes, inputs.map(storedLeaf), (storage, shape) => convert({ storage, shape })),
    ) as Promise<HostTensor[]>;
}

function storedLeaf(leaf: Leaf): StoredLeaf {
  return typeof leaf === "string" ? leaf : "data" in leaf ? fromHost(leaf) : leaf.map(storedLeaf);
}
