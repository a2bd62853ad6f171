// States the host IR's contractions as problems for their schedules.
import { invariant } from "../../base/invariant.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { convolutionRoles, isTiled, type OpOf, type Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { attend, attentionGradient, convolve, multiplyMatrices } from "../contraction/index.ts";
import type { Epilogue, Strided } from "../contraction/problem.ts";
import { type Element, Source } from "../contraction/source.ts";
import type { View } from "../kernel/describe.ts";
import type { Expression } from "../loop/ir.ts";
import { definedBy, type Work } from "../plan/host-ir.ts";
import { scheduleTile } from "../schedule/index.ts";
import type { HostFunction } from "./function.ts";

/** With `pointer`, the view's own elements need not exist yet. */
export function stridedOf(host: HostFunction, view: View, pointer?: Expression): Strided {
  const held = dtypeOf(view.source);
  invariant(held === "f16" || held === "bf16" || held === "f32" || held === "f64", `cannot contract ${held}`);
  const source = new Source(host.code, held);
  const start = pointer ?? host.code.let(source.at(host.data(view.source), host.dim(view.start)), "operand");
  return { source, pointer: start, strides: view.strides.map((stride) => host.dim(stride)) };
}

/** What every kind of contraction is given. */
interface Given {
  readonly element: Element;
  readonly operands: readonly Value[];
  readonly strided: readonly Strided[];
  readonly result: Expression;
  readonly epilogue?: Epilogue;
}

const sizesOf = (host: HostFunction, value: Value): Expression[] => shapeOf(value).map((size) => host.dim(size));

function writeProduct(
  host: HostFunction,
  { operands, strided: [left, right], ...given }: Given,
  packed: Expression | undefined,
): void {
  const [sizes, ofRight] = operands.map((operand) => sizesOf(host, operand));
  const [rows, depth] = sizes.slice(-2);
  multiplyMatrices(host, {
    ...given,
    packed,
    batch: sizes.slice(0, -2),
    rows,
    depth,
    columns: ofRight[sizes.length - 1],
    left,
    right,
  });
}

function writeConvolution(host: HostFunction, { solveFor, sizes }: OpOf<"convolve">, given: Given): void {
  const { element, strided, result, epilogue } = given;
  const [input, weight, output] = strided
    .map(({ pointer }) => pointer)
    .toSpliced(convolutionRoles.indexOf(solveFor), 0, result);
  const pair = ([height, width]: readonly [Dim, Dim]) => [host.dim(height), host.dim(width)] as const;
  convolve(host, {
    element,
    solveFor,
    epilogue,
    tensors: { input, weight, output },
    batch: host.dim(sizes.batch),
    groups: host.dim(sizes.groups),
    inChannels: host.dim(sizes.inChannels),
    outChannels: host.dim(sizes.outChannels),
    input: pair(sizes.input),
    kernel: pair(sizes.kernel),
    output: pair(sizes.output),
    stride: pair(sizes.stride),
    padding: pair(sizes.padding),
    dilation: pair(sizes.dilation),
  });
}

function writeAttention(host: HostFunction, { composite }: OpOf<"composite">, given: Given): void {
  invariant(isTiled(composite), `${composite.name} has no schedule`);
  const { element, operands, result } = given;
  const strided = [...given.strided];
  const seed = composite.name === "attentionGradient" ? strided.pop() : undefined;
  const [query, key, value, bias] = strided;
  const sizes = sizesOf(host, operands[0]);
  const [[queries, depth], [keys, valueDepth]] = [sizes.slice(-2), sizesOf(host, operands[2]).slice(-2)];
  const shape = { batch: sizes.slice(0, -2), queries, keys, depth, valueDepth };
  const problem = { element, isCausal: composite.isCausal, ...shape, query, key, value, bias, result };
  if (seed) attentionGradient(host, problem, seed);
  else attend(host, problem);
}

export function writeContraction(host: HostFunction, work: Extract<Work, { kind: "contraction" }>): void {
  const {
    op,
    operands,
    results: [result],
  } = work.instruction;
  const element = dtypeOf(result);
  invariant(element === "f32" || element === "f64", `cannot contract ${element}`);
  for (const value of definedBy(work)) host.allocate(value, work.heirs?.get(value));
  host.place(result, host.data(work.into));
  // An operand may be a broadcast, whose length memory does not bound.
  if (op.kind !== "convolve") host.requireCountable(shapeOf(operands[1]).at(-2) ?? dims.one);
  const { epilogue } = work;
  const given: Given = {
    element,
    operands,
    strided: work.views.map((view) => stridedOf(host, view)),
    result: host.data(result),
    epilogue: epilogue && ((tile) => scheduleTile(host, epilogue, tile)),
  };
  if (op.kind === "dot") writeProduct(host, given, host.packed.get(work));
  else if (op.kind === "convolve") writeConvolution(host, op, given);
  else writeAttention(host, op, given);
}
