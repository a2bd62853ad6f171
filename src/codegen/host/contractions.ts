// States the host IR's products and attention as problems for their schedules.
import { invariant } from "../../base/invariant.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { attend, attentionGradient, multiplyMatrices } from "../contraction/index.ts";
import type { Strided, Tile } from "../contraction/problem.ts";
import { Source } from "../contraction/source.ts";
import type { View } from "../kernel/describe.ts";
import { definedBy, type Work } from "../plan/host-ir.ts";
import { scheduleTile } from "../schedule/index.ts";
import type { HostFunction } from "./function.ts";
import { floatElement } from "./instructions.ts";

function stridedOf(host: HostFunction, view: View): Strided {
  const held = dtypeOf(view.source);
  invariant(held === "f16" || held === "bf16" || held === "f32" || held === "f64", `cannot contract ${held}`);
  const source = new Source(host.code, held);
  const pointer = host.code.let(source.at(host.data(view.source), host.dim(view.start)), "operand");
  return { source, pointer, strides: view.strides.map((stride) => host.dim(stride)) };
}

export function writeProduct(host: HostFunction, work: Extract<Work, { kind: "product" }>): void {
  const [product] = work.instruction.results;
  for (const value of definedBy(work)) host.allocate(value);
  host.place(product, host.data(work.into));
  const sizes = shapeOf(product).map((size) => host.dim(size));
  const [rows, columns] = sizes.slice(-2);
  const { epilogue } = work;
  multiplyMatrices(host, {
    element: floatElement(product),
    batch: sizes.slice(0, -2),
    rows,
    depth: host.dim(shapeOf(work.instruction.operands[0])[sizes.length - 1]),
    columns,
    left: stridedOf(host, work.left),
    right: stridedOf(host, work.right),
    result: host.data(product),
    epilogue: epilogue && ((tile: Tile) => scheduleTile(host, epilogue, tile)),
  });
}

export function writeAttention(host: HostFunction, work: Extract<Work, { kind: "attention" }>): void {
  const { composite, instruction } = work;
  const [[q, , v], [result]] = [instruction.operands, instruction.results];
  host.allocate(result);
  const operands = work.views.map((view) => stridedOf(host, view));
  const seed = composite.name === "attentionGradient" ? operands.pop() : undefined;
  const [query, key, value, bias] = operands;
  const sizes = shapeOf(q).map((size) => host.dim(size));
  const [queries, depth] = sizes.slice(-2);
  const [keys, valueDepth] = shapeOf(v)
    .slice(-2)
    .map((size) => host.dim(size));
  const problem = {
    element: floatElement(result),
    isCausal: composite.isCausal,
    batch: sizes.slice(0, -2),
    ...{ queries, keys, depth, valueDepth, query, key, value, bias },
    result: host.data(result),
  };
  if (seed) attentionGradient(host, problem, seed);
  else attend(host, problem);
}
