// Decides where each rank-0 value lives. What kernels compute stays on the device, as does whatever is computed from it;
// sizes, counters and settings stay on the host. The tensors of rank 0 in one sequence are all on one side.
import type { Side } from "../../abi/device-program.ts";
import type { LeafType } from "../../abi/layout.ts";
import type { DType } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import type { Value } from "../../ir/ops.ts";
import { isScalar } from "../../ir/types.ts";
import { reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf, sourcesOf } from "../kernel/kernel.ts";
import { definedBy, isWork, type Region, type Work } from "../plan/host-ir.ts";

export type Sides = (value: Value) => Side;

/** The type of the rank-0 tensors that a leaf is or holds. */
function scalarTypeIn(type: LeafType): DType | undefined {
  return type.kind === "sequence" ? scalarTypeIn(type.element) : isScalar(type) ? type.dtype : undefined;
}

/** Whether a kernel only combines scalars, as the host can. */
export const isArithmetic = ({ stores }: Kernel): boolean =>
  isScalar(stores[0].place.source.type) &&
  reachable(rootsOf(stores)).every(
    ({ kind, operands }) => kind !== "load" && kind !== "reduce" && (kind !== "index" || operands.length === 0),
  );

class Edges {
  private readonly next = new Map<Value, Value[]>();

  add(from: Value, to: Value): void {
    this.next.get(from)?.push(to) ?? this.next.set(from, [to]);
  }

  reach(starts: readonly Value[], enters: (value: Value) => boolean = () => true): Set<Value> {
    const found = new Set(starts.filter(enters));
    for (const value of found) for (const other of this.next.get(value) ?? []) if (enters(other)) found.add(other);
    return found;
  }
}

class Flows {
  readonly forward = new Edges();
  readonly backward = new Edges();
  /** Between the names of one sequence, which cannot be converted on the way. */
  readonly same = new Edges();
  readonly computedByKernels: Value[] = [];
  readonly steering: Value[] = [];
  /** A box hides its type, and so cannot tell a side. */
  readonly boxed: Value[] = [];

  constructor(private readonly functions: ReadonlyMap<string, Region>) {}

  private flow(from: Value, to: Value): void {
    if (!scalarTypeIn(from.type)) return;
    const isShared = from.type.kind === "sequence" && to.type.kind === "sequence";
    for (const [a, b] of isShared
      ? [
          [from, to],
          [to, from],
        ]
      : [[from, to]]) {
      this.forward.add(a, b);
      this.backward.add(b, a);
      if (isShared) this.same.add(a, b);
    }
  }

  private flowAll(from: readonly Value[], to: readonly Value[]): void {
    for (const [k, value] of to.entries()) this.flow(from[k], value);
  }

  region({ steps }: Region): void {
    for (const step of steps.filter(isWork)) {
      if (step.kind === "instruction") this.instruction(step);
      else if (step.kind === "kernel" && isArithmetic(step.kernel)) {
        for (const source of sourcesOf(step.kernel)) this.flow(source, definedBy(step)[0]);
      } else this.computedByKernels.push(...definedBy(step).filter(({ type }) => isScalar(type)));
    }
  }

  private instruction({
    instruction: { op, operands, results },
    regions,
  }: Extract<Work, { kind: "instruction" }>): void {
    for (const region of regions) this.region(region);
    switch (op.kind) {
      case "if":
        this.steering.push(operands[0]);
        for (const region of regions) this.flowAll(region.results, results);
        break;
      case "for":
      case "while": {
        const [body] = regions;
        for (const given of [operands, body.results]) {
          if (op.kind === "while") this.steering.push(given[0]);
          this.flowAll(op.kind === "while" ? given.slice(1) : given, body.parameters);
        }
        this.flowAll(body.parameters, results);
        break;
      }
      case "call": {
        const callee = present(this.functions.get(op.callee), `the function ${op.callee}`);
        this.flowAll(operands, callee.parameters);
        this.flowAll(callee.results, results);
        break;
      }
      case "bindSize":
      case "assert":
        this.steering.push(operands[0]);
        break;
      case "sequence":
      case "fill":
      case "get":
      case "set":
      case "push":
        for (const operand of operands) this.flow(operand, results[0]);
        break;
      case "box":
      case "unbox":
        this.boxed.push(...[...operands, ...results].filter(({ type }) => type.kind === "sequence"));
        break;
    }
  }
}

/** `arrivesOnDevice` picks the entry's scalar parameters that are taken on the device. */
export function decideSides(
  entry: Region,
  functions: ReadonlyMap<string, Region>,
  arrivesOnDevice: (position: number, dtype: DType, steersHost: boolean) => boolean,
): Sides {
  const flows = new Flows(functions);
  for (const region of [entry, ...functions.values()]) flows.region(region);
  const steering = flows.backward.reach(flows.steering);
  const boxed = flows.same.reach(flows.boxed);
  const arriving = entry.parameters.filter((value, position) => {
    const dtype = scalarTypeIn(value.type);
    return dtype && arrivesOnDevice(position, dtype, steering.has(value));
  });
  const onDevice = flows.forward.reach([...flows.computedByKernels, ...arriving], (value) => !boxed.has(value));
  return (value) => (scalarTypeIn(value.type) && !onDevice.has(value) ? "host" : "device");
}
