// Products and convolutions as kernels with one sum of products, and with the epilogue as what they store. A convolution
// is a product one of whose operands is read through index arithmetic, so no unfolded copy of an image is ever made.
import type { Matrices } from "../../abi/device-program.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { convolutionRoles, type OpOf } from "../../ir/ops.ts";
import { convolutionShape, dtypeOf, shapeOf } from "../../ir/types.ts";
import { offsetOf, stridesOf } from "../kernel/axes.ts";
import { collapseLoops } from "../kernel/collapse.ts";
import type { View } from "../kernel/describe.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import { rewrite } from "../kernel/rewrite.ts";
import type { Work } from "../plan/host-ir.ts";
import { Domain } from "./domain.ts";
import { boundOf, clamp } from "./extents.ts";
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

function kernelOf(domain: Domain, { instruction, epilogue, into }: Contraction, point: Point): Kernel {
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
function offerOf(launcher: Launcher, { instruction, views, epilogue }: Contraction): Offer | undefined {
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
  const product = {
    dtype,
    batch: dims.product(batch),
    rows,
    depth,
    columns,
    left,
    right,
    result: launcher.registerOf(result),
  };
  return (byTiles) =>
    launcher.site.offer(product, () => epilogue && scheduleKernel(launcher, collapseLoops(epilogue)), byTiles);
}

export function scheduleDot(launcher: Launcher, work: Contraction): void {
  const { operands, results } = work.instruction;
  const domain = new Domain(dtypeOf(results[0]));
  const index = domain.axes(shapeOf(results[0]));
  const [step] = domain.axes(shapeOf(operands[0]).slice(-1));
  const [left, right] = work.views.map((view, side) => domain.read(view, index.with(-1 - side, step)));
  const value = domain.reduce("sum", [step], domain.map("multiply", left, right));
  scheduleProduct(
    launcher,
    kernelOf(domain, work, { walks: index, index, columnAxes: 1, value }),
    offerOf(launcher, work),
  );
}

/** An element of a dense tensor, or 0 where its last two positions lie outside or one of `conditions` fails. */
function padded(
  domain: Domain,
  { source }: View,
  shape: readonly Dim[],
  index: readonly Dim[],
  conditions: readonly Formula[],
): Formula {
  const offset = offsetOf(index, shape);
  if (conditions.length === 0) return domain.convert(domain.place(source, offset));
  // The load is made in any case, so it is kept inside the tensor.
  const element = domain.convert(domain.place(source, clamp(offset, 0, dims.subtract(dims.product(shape), 1))));
  return domain.map(
    "select",
    conditions.reduce((a, b) => domain.map("and", a, b)),
    element,
    domain.literal(0),
  );
}

export function scheduleConvolution(
  launcher: Launcher,
  work: Contraction,
  { solveFor, sizes }: OpOf<"convolve">,
): void {
  const { stride, padding, dilation } = sizes;
  const domain = new Domain(dtypeOf(work.instruction.results[0]));
  const [image, group, inChannel, outChannel] = domain.axes([
    sizes.batch,
    sizes.groups,
    sizes.inChannels,
    sizes.outChannels,
  ]);
  const taps = domain.axes(sizes.kernel);
  const pixel = domain.axes(solveFor === "input" ? sizes.input : sizes.output);
  const isBelow = (a: Dim, b: Dim) => domain.compare("less", domain.index(a), domain.index(b));
  const isInside = (at: Dim, size: Dim) => [isBelow(dims.of(-1), at), isBelow(at, size)];
  const reach = (axis: number) => dims.subtract(dims.multiply(taps[axis], dilation[axis]), padding[axis]);
  // Where the tap meets the other image, and the conditions under which it does.
  const met = pixel.map((at, axis) => {
    if (solveFor !== "input") {
      const position = dims.add(dims.multiply(at, stride[axis]), reach(axis));
      const end = dims.add(
        dims.multiply(dims.subtract(sizes.output[axis], 1), stride[axis]),
        dims.multiply(dims.subtract(sizes.kernel[axis], 1), dilation[axis]),
      );
      const staysInside = dims.equal(padding[axis], 0) && boundOf(dims.subtract(end, sizes.input[axis])) < 0;
      return { position, conditions: staysInside ? [] : isInside(position, sizes.input[axis]) };
    }
    const spread = dims.subtract(at, reach(axis));
    const position = dims.divide(spread, stride[axis]);
    const isHit = dims.equal(stride[axis], 1) ? [] : [isBelow(dims.modulo(spread, stride[axis]), dims.one)];
    return { position, conditions: [...isInside(position, sizes.output[axis]), ...isHit] };
  });
  const other = met.map(({ position }) => position);
  const channels = [
    dims.add(dims.multiply(group, sizes.inChannels), inChannel),
    dims.add(dims.multiply(group, sizes.outChannels), outChannel),
  ];
  const indices = {
    input: [image, channels[0], ...(solveFor === "input" ? pixel : other)],
    weight: [channels[1], inChannel, ...taps],
    output: [image, channels[1], ...(solveFor === "input" ? other : pixel)],
  };
  const guarded = solveFor === "input" ? "output" : "input";
  const given = convolutionRoles.filter((role) => role !== solveFor);
  const elements = given.map((role, k) =>
    padded(
      domain,
      work.views[k],
      convolutionShape(sizes, role),
      indices[role],
      role === guarded ? met.flatMap(({ conditions }) => conditions) : [],
    ),
  );
  // The guarded operand goes on the right, so that the columns of a tile are neighbours in the result.
  const factors = given[0] === guarded ? elements.toReversed() : elements;
  const [walks, steps] = {
    input: [
      [image, group, inChannel, ...pixel],
      [outChannel, ...taps],
    ],
    weight: [
      [group, outChannel, inChannel, ...taps],
      [image, ...pixel],
    ],
    output: [
      [image, group, outChannel, ...pixel],
      [inChannel, ...taps],
    ],
  }[solveFor];
  const storing = (value: Formula) => kernelOf(domain, work, { walks, index: indices[solveFor], columnAxes: 2, value });
  const product = () =>
    scheduleProduct(launcher, storing(domain.reduce("sum", steps, domain.map("multiply", ...factors))));
  // An image of no pixels may still be padded.
  launcher.ifLess(0, dims.product(sizes[guarded]), product, () => scheduleKernel(launcher, storing(domain.literal(0))));
}
