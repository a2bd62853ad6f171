// Lowers the host IR to the loop IR, so that on a CPU a whole function is one native call.
import { byteSize } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import * as dims from "../../dims/dim.ts";
import type { IrFunction, Program, Value } from "../../ir/ops.ts";
import { tensorType } from "../../ir/ops.ts";
import { isScalar } from "../../ir/types.ts";
import { reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, LoopModule, Type } from "../loop/ir.ts";
import type { Plan } from "../plan/buffers.ts";
import { definedBy, isWork, type Region, type Step } from "../plan/host-ir.ts";
import { evaluateScalars, scheduleKernel } from "../schedule/index.ts";
import type { Target } from "../target.ts";
import { writeContraction } from "./contractions.ts";
import { HostFunction, localType, type ModuleState, status } from "./function.ts";
import { detach, field, i64, release, retain } from "./handles.ts";
import { lowerings, ownOrFail } from "./instructions.ts";
import { measuring } from "./measure.ts";
import { withWeightsPacked } from "./packing.ts";

/** A stored tensor is bounded by memory. One that is only reduced is not, and the count of its elements could wrap. */
function refuseOverflow(host: HostFunction, { stores, extents }: Kernel): void {
  for (const formula of reachable(rootsOf(stores))) {
    if (formula.kind !== "reduce") continue;
    const count = dims.product(formula.over.map((loop) => extents.get(loop) ?? 1));
    if (count.terms.every(({ factors }) => factors.length <= 1)) continue;
    host.code.if(e.less(Number.MAX_SAFE_INTEGER, host.dim(count, "f64")), () =>
      host.fail(["this tensor has more than ", {}, " elements"], i64(Number.MAX_SAFE_INTEGER)),
    );
  }
}

/** The loops that memory does not bound: over what is only reduced or scattered, or is stored in a byte or two. */
function refuseLongLoops(host: HostFunction, { stores, loops, ordered, extents }: Kernel): void {
  const reduced = reachable(rootsOf(stores)).flatMap((formula) => (formula.kind === "reduce" ? formula.over : []));
  const narrow = ordered > 0 ? [] : stores.filter(({ place }) => byteSize(place.dtype) < 4);
  const nests = [
    ...[...reduced, ...(ordered > 0 ? loops : [])].map((loop) => [loop]),
    ...narrow.map(({ depth }) => loops.slice(0, depth)),
  ];
  const counts = nests.map((nest) => dims.product(nest.map((loop) => extents.get(loop) ?? 1)));
  for (const count of new Map(counts.map((each) => [each.key, each])).values()) host.requireCountable(count);
}

function writeStep(host: HostFunction, step: Step): void {
  if (isWork(step) || step.kind === "reserve") host.span = step.span;
  switch (step.kind) {
    case "kernel": {
      const targets = definedBy(step);
      refuseOverflow(host, step.kernel);
      for (const target of targets) host.allocate(target, step.heirs?.get(target));
      refuseLongLoops(host, step.kernel);
      if (isScalar(targets[0].type)) host.bind(targets[0], evaluateScalars(host, step.kernel)[0]);
      else scheduleKernel(host, step.kernel);
      break;
    }
    case "write":
      // If that makes a copy, another reference keeps the target alive for the kernel to read.
      host.bind(step.result, ownOrFail(host, host.leaf(step.target)));
      refuseLongLoops(host, step.kernel);
      scheduleKernel(host, step.kernel);
      break;
    case "contraction":
      writeContraction(host, step);
      break;
    case "instruction": {
      const { instruction, regions } = step;
      // The table pairs each kind with its own instruction, which an indexed call cannot express.
      const write = () =>
        lowerings[instruction.op.kind](host, instruction as never, (number, given) =>
          writeRegion(host, regions[number], given),
        );
      if (instruction.op.kind === "for" || instruction.op.kind === "while") withWeightsPacked(host, regions[0], write);
      else write();
      break;
    }
    case "retain":
      retain(host.code, host.leaf(step.value));
      break;
    case "release":
      release(host.code, host.leaf(step.value));
      break;
    case "reserve":
      host.reserve(step.arena);
      break;
    case "free":
      host.free(step.arena);
      break;
  }
}

function writeRegion(
  host: HostFunction,
  { parameters, steps, results }: Region,
  given: readonly Expression[],
): Expression[] {
  for (const [k, parameter] of parameters.entries()) host.bind(parameter, given[k]);
  for (const step of steps) {
    if (host.module.isProfiled && isWork(step)) measuring(host, step, () => writeStep(host, step));
    else writeStep(host, step);
  }
  return results.map((result) => host.leaf(result));
}

function returnResults(host: HostFunction, results: readonly Value[], leaves: readonly Expression[]): Expression {
  for (const [slot, { type }] of results.entries()) host.writeSlot(host.frame, slot, type, leaves[slot]);
  return status(0);
}

function writeEntry(module: ModuleState, { sizes, span }: IrFunction, plan: Plan): void {
  const { parameters, results } = plan.body;
  module.frameSlots = Math.max(module.frameSlots, sizes.length + parameters.length);
  module.code.define("entry", "host", { frame: e.pointerType }, ({ frame }) => {
    const host = new HostFunction(module, plan, frame, i64(0), span);
    for (const [slot, name] of sizes.entries())
      host.sizes.set(name, host.code.let(host.readSlot(frame, slot, tensorType("i64")), "size"));
    const given = parameters.map(({ type }, k) => host.readSlot(frame, sizes.length + k, type));
    const leaves = writeRegion(host, plan.body, given);
    host.span = span;
    const detached = leaves.map((leaf, k) =>
      isScalar(results[k].type) ? leaf : host.granted(detach(host.code, leaf), field(leaf, "bytes")),
    );
    return returnResults(host, results, detached);
  });
}

/** A function takes the frame, the depth of calls, its sizes and its parameters, and leaves its results in the frame. */
function writeFunction(module: ModuleState, { name, sizes, span }: IrFunction, plan: Plan): void {
  const types: Record<string, Type> = { frame: e.pointerType, depth: e.typeOf("i64") };
  for (const k of sizes.keys()) types[`size${k}`] = e.typeOf("i64");
  for (const [k, { type }] of plan.body.parameters.entries()) types[`argument${k}`] = localType(type);
  module.code.define(module.nameOf(name), "host", types, ({ frame, depth, ...rest }) => {
    const host = new HostFunction(module, plan, frame, depth, span);
    const given = Object.values(rest);
    for (const [k, size] of sizes.entries()) host.sizes.set(size, given[k]);
    return returnResults(host, plan.body.results, writeRegion(host, plan.body, given.slice(sizes.length)));
  });
}

export function lowerProgram(program: Program, planOf: (source: IrFunction) => Plan, target: Target): LoopModule {
  const names = new Map([...program.functions.keys()].map((name, k) => [name, `function_${k}`]));
  const module: ModuleState = {
    code: new Code(target),
    effects: [],
    failures: new Map(),
    frameSlots: 1,
    isProfiled: program.isProfiled ?? false,
    nameOf: (callee) => present(names.get(callee), `the function ${callee}`),
  };
  writeEntry(module, program.entry, planOf(program.entry));
  for (const source of program.functions.values()) writeFunction(module, source, planOf(source));
  const { code, effects, frameSlots } = module;
  return {
    manifest: { signature: program.signature, effects, frameSlots },
    entry: "entry",
    functions: code.functions,
    data: code.data,
  };
}
