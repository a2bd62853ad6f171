// Contractions as kernels with one sum of products, and with the epilogue as what they store; and products of matrices.
import type { Matrices } from "../../abi/device-program.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { offsetOf, stridesOf } from "../kernel/axes.ts";
import { collapseLoops } from "../kernel/collapse.ts";
import type { View } from "../kernel/describe.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import { rewrite } from "../kernel/rewrite.ts";
import type { Work } from "../plan/host-ir.ts";
import { Domain } from "./domain.ts";
import { scheduleKernel } from "./kernels.ts";
import type { Launcher } from "./launcher.ts";
import { type Offer, scheduleProduct } from "./products.ts";

export type Contraction = Extract<Work, { kind: "contraction" }>;

/** One element of a contraction's result. */
interface Point {
  /** The positions of the kernel's loops, outermost first. */
  readonly walks: readonly Dim[];
  /** Its index in the result, and how many of those axes the epilogue takes for columns. */
  readonly index: readonly Dim[];
  readonly columnAxes: number;
  readonly value: Formula;
}

export function kernelOf(domain: Domain, { instruction, epilogue, into }: Contraction, point: Point): Kernel {
  const { walks, index, columnAxes, value } = point;
  const [result] = instruction.results;
  const shape = shapeOf(result);
  const kernel = domain.storing(walks, domain.place(result, offsetOf(index, shape)), value);
  if (!epilogue) return collapseLoops(kernel);
  const [row, column] = epilogue.loops;
  const reads = reachable(rootsOf(epilogue.stores)).filter((each) => each.kind === "load" && each.source === result);
  const later = rewrite(epilogue.stores, {
    formulas: new Map(reads.map((read) => [read, value])),
    loops: new Map([
      [row, offsetOf(index.slice(0, -columnAxes), shape.slice(0, -columnAxes))],
      [column, offsetOf(index.slice(-columnAxes), shape.slice(-columnAxes))],
    ]),
  });
  const stores = [...(into === result ? kernel.stores : []), ...later];
  return collapseLoops({ ...kernel, stores: stores.map((store) => ({ ...store, depth: kernel.loops.length })) });
}

/** The one stride that walks all of a view's batch axes, if there is such. */
function batchStrideOf({ strides }: View, batch: readonly Dim[]): Dim | undefined {
  const axes = batch.flatMap((size, axis) => (dims.equal(size, 1) ? [] : axis));
  const least = axes.length > 0 ? strides[axes[axes.length - 1]] : dims.zero;
  return axes.every((axis) => dims.equal(strides[axis], dims.multiply(least, stridesOf(batch)[axis])))
    ? least
    : undefined;
}

/** Offers the product to the device's library, if it is in a form that one takes. The epilogue is then a launch of its own. */
function offerOf(launcher: Launcher, { instruction, views, epilogue, spareForInto }: Contraction): Offer | undefined {
  const [result] = instruction.results;
  const [dtype, shape] = [dtypeOf(result), shapeOf(result)];
  const batch = shape.slice(0, -2);
  const [left, right] = views.map((view): Matrices<number, Dim> | undefined => {
    const batchStride = batchStrideOf(view, batch);
    const [rowStride, columnStride] = view.strides.slice(-2);
    if (!batchStride || dtypeOf(view.source) !== dtype) return undefined;
    return { buffer: launcher.registerOf(view.source), start: view.start, batchStride, rowStride, columnStride };
  });
  if (!launcher.target.offersProducts || !left || !right || (dtype !== "f32" && dtype !== "f64")) return undefined;
  const [[rows, columns], [depth]] = [shape.slice(-2), shapeOf(instruction.operands[0]).slice(-1)];
  const product = { dtype, batch: dims.product(batch), rows, depth, columns, left, right };
  const finish = () => epilogue && scheduleKernel(launcher, collapseLoops(epilogue));
  return (byTiles) => {
    const offer = () => launcher.site.offer({ ...product, result: launcher.registerOf(result) }, finish, byTiles);
    // A library would write over what the epilogue has yet to read.
    if (spareForInto) launcher.setAside(result, offer);
    else offer();
  };
}

export function scheduleDot(launcher: Launcher, work: Contraction): void {
  const { operands, results } = work.instruction;
  const domain = new Domain(dtypeOf(results[0]));
  const index = domain.axes(shapeOf(results[0]));
  const [step] = domain.axes(shapeOf(operands[0]).slice(-1));
  const [left, right] = work.views.map((view, side) => domain.read(view, index.with(-1 - side, step)));
  const value = domain.reduce("sum", [step], domain.map("multiply", left, right));
  const kernel = kernelOf(domain, work, { walks: index, index, columnAxes: 1, value });
  launcher.covering(kernel, () => scheduleProduct(launcher, kernel, offerOf(launcher, work)));
}
