// Describes the kernel that computes some IR values, or that writes into one. It tries again with split or unrolled
// loops for as long as an attempt shows that they would help.

import { isStoredOnly } from "../../base/dtype.ts";
import type { Dim, DimName, Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Instruction, OpOf, Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { Axes, type LoopChoices, offsetOf, stridesOf } from "./axes.ts";
import { collapseLoops } from "./collapse.ts";
import { Expander, mostCopies, positionIn, tinyExtent } from "./expand.ts";
import { reachable } from "./formula.ts";
import type { Graph } from "./graph.ts";
import { type Kernel, rootsOf, type Store } from "./kernel.ts";

export interface Description {
  readonly kernel: Kernel;
  /** Values that it would compute too often. If there are any, they must be stored and the kernel described again. */
  readonly mustStore: readonly Value[];
  /** Whether some point uses a member's element that another point computes. */
  readonly crossesPoints: boolean;
  /** The values that it computes. It stays as it is until one of them is stored. */
  readonly computed: readonly Value[];
}

/** One point of the domain. `within(k)` are the loops that walk its first `k` axes. */
interface DomainPoint {
  readonly index: readonly Dim[];
  within(axes: number): DimName[];
}

interface Request {
  readonly domain: Shape;
  readonly members: readonly Value[];
  /** How many of the first axes must be walked in order. */
  readonly ordered: number;
  /** Whether the loops must stay exactly the domain's axes. */
  readonly isRigid: boolean;
  stores(expander: Expander, point: DomainPoint): Store[];
}

const mostAttempts = 12;

/** A body with more formulas than this is not copied for the sake of wider vectors. */
const largestUnrolledBody = 160;

function attempt(graph: Graph, request: Request, { splits, unrolled }: LoopChoices) {
  const axes = new Axes(splits);
  const expander = new Expander(graph, axes, request.members);
  const walks: DimName[][] = [];
  const positions = request.domain.map((extent) => {
    const { loops, position } = axes.axis(extent, walks.flat());
    walks.push([...loops]);
    return position;
  });
  const within = (count: number) =>
    walks.slice(0, count).flatMap((loops) => loops.filter((name) => !unrolled.has(name)));
  expander.innermost = within(walks.length).at(-1);
  let indices = [positions];
  for (const loop of walks.flat().filter((name) => unrolled.has(name))) {
    const values = Array.from({ length: dims.asConstant(expander.extentOf(loop)) ?? 0 }, (_, k) => dims.of(k));
    indices = indices.flatMap((index) =>
      values.map((value) => index.map((at) => dims.substitute(at, (name) => (name === loop ? value : undefined)))),
    );
  }
  const all = indices.flatMap((index) => request.stores(expander, { index, within }));
  const stores = [...new Map(all.map((store) => [store.place, store])).values()];
  const kernel = {
    loops: within(walks.length),
    ordered: within(request.ordered).length,
    extents: axes.extents,
    stores,
  };
  return { expander, copies: indices.length, kernel: request.isRigid ? kernel : collapseLoops(kernel), plain: kernel };
}

function describe(graph: Graph, request: Request): Description {
  const choices: LoopChoices = { splits: new Map(), unrolled: new Set() };
  for (let attempts = 1; ; attempts++) {
    const { expander, copies, kernel, plain } = attempt(graph, request, choices);
    const canUnroll = (loops: readonly DimName[], extents: Kernel["extents"]): boolean => {
      const sizes = loops.map((name) => dims.asConstant(extents.get(name) ?? dims.zero) ?? 0);
      return (
        loops.length > 0 &&
        request.ordered === 0 &&
        loops.every((name) => plain.loops.includes(name)) &&
        sizes.every((size) => size > 0 && size <= tinyExtent) &&
        sizes.reduce((a, b) => a * b, copies) <= mostCopies
      );
    };
    const improve = (): boolean => {
      const [split] = [...expander.axes.wantedSplits].filter(([name]) => !choices.unrolled.has(name));
      if (split) return choices.splits.set(...split).size > 0;
      const innermost = kernel.loops.slice(1).slice(-1);
      const isSmall = reachable(rootsOf(kernel.stores)).length <= largestUnrolledBody;
      const loops =
        expander.repetitions.find(({ idle }) => canUnroll(idle, plain.extents))?.idle ??
        (isSmall && canUnroll(innermost, kernel.extents) ? innermost : []);
      for (const name of loops) choices.unrolled.add(name);
      return loops.length > 0;
    };
    if (!request.isRigid && attempts < mostAttempts && improve()) continue;

    const places = (member: Value) => kernel.stores.filter(({ place }) => place.source === member);
    const crossesPoints = [...expander.memberOffsets].some(([member, offsets]) => offsets.size > places(member).length);
    const mustStore = [...new Set(expander.repetitions.map(({ value }) => value))];
    return { kernel, mustStore, crossesPoints, computed: [...expander.elements.keys()] };
  }
}

/** How many of the domain's first axes hold as many elements as `shape`. */
export function depthIn(domain: Shape, shape: Shape): number | undefined {
  const count = dims.product(shape);
  for (let depth = domain.length; depth >= 0; depth--) {
    if (dims.equal(dims.product(domain.slice(0, depth)), count)) return depth;
  }
  return undefined;
}

/** One kernel for several values, each with one element for every point of the domain, or of its first axes. */
export function describeValues(graph: Graph, members: readonly Value[], domain: Shape, isRigid = false): Description {
  const stores = (expander: Expander, { index, within }: DomainPoint) =>
    members.map((member) => {
      const shape = shapeOf(member);
      const depth = depthIn(domain, shape) ?? domain.length;
      const [at, walked, loops] = [index.slice(0, depth), domain.slice(0, depth), within(depth)];
      const value = expander.element(member, { index: expander.axes.reshape(at, walked, shape), loops });
      return { place: expander.place(member, offsetOf(at, walked)), value, depth: loops.length };
    });
  return describe(graph, { domain, members, ordered: 0, isRigid, stores });
}

/** The kernel that writes an `update`'s or a `scatter`'s parts into its result, which starts as its first operand. */
export function describeWrite(graph: Graph, instruction: Instruction<OpOf<"update" | "scatter">>): Description {
  const { op, operands, results } = instruction;
  const [, parts, ...ids] = operands;
  const [result] = results;
  const ordered = ids.length > 0 ? shapeOf(ids[0]).length : 0;
  let neverCollides = false;
  const stores = (expander: Expander, { index, within }: DomainPoint) => {
    const loops = within(index.length);
    const picked = ids.map((id) =>
      expander.positionFrom(expander.element(id, { index: index.slice(0, ordered), loops })),
    );
    neverCollides = index.slice(0, ordered).every((at) => [dims.zero, ...picked].some((id) => dims.equal(id, at)));
    const adds = op.kind === "scatter" && op.combine === "add";
    // A sum that the innermost loop keeps adding to must be read anew on each of its turns.
    const target =
      op.kind === "update"
        ? op.ranges.map((range, axis) => positionIn(range, index[axis]))
        : expander.tied([...picked, ...index.slice(ordered)], adds ? loops.slice(-1) : []);
    const place = expander.place(result, offsetOf(target, shapeOf(result)));
    const part = expander.element(parts, { index, loops });
    return [{ place, value: adds ? expander.map("add", dtypeOf(result), [place, part]) : part, depth: loops.length }];
  };
  const description = describe(graph, { domain: shapeOf(parts), members: [], ordered, isRigid: false, stores });
  return { ...description, kernel: { ...description.kernel, neverCollides } };
}

/** A value as elements of a stored one, which may be of half its width: the element at `index` lies at `start + Σ index[k] * strides[k]`. */
export interface View {
  readonly source: Value;
  readonly start: Dim;
  readonly strides: readonly Dim[];
}

export function describeView(graph: Graph, value: Value): View | undefined {
  const [shape, storage] = [shapeOf(value), graph.storageOf(value)];
  // An element of an empty tensor expands to no load at all, even when the tensor is stored.
  if (shape.some((size) => size.key === "0") && !graph.fusedDefinitionOf(storage))
    return { source: storage, start: dims.zero, strides: stridesOf(shape) };
  const axes = new Axes(new Map());
  const loops: DimName[] = [];
  const walks = shape.map((extent) => {
    const walk = axes.axis(extent, loops);
    loops.push(...walk.loops);
    return walk;
  });
  const read = new Expander(graph, axes, []).element(value, { index: walks.map(({ position }) => position), loops });
  const isWidened = read.kind === "convert" && read.dtype === "f32" && isStoredOnly(read.operands[0].dtype);
  const element = isWidened ? read.operands[0] : read;
  if (element.kind !== "load" || element.operands.length > 0) return undefined;
  const strides = walks.flatMap(({ loops: [name] }) =>
    name ? (dims.linearIn(element.offset, name)?.slope ?? []) : dims.zero,
  );
  if (strides.length < walks.length) return undefined;
  const start = dims.substitute(element.offset, (name) => (loops.includes(name) ? dims.zero : undefined));
  return { source: element.source, start, strides };
}
