// Lowers the host IR to a device program, and has its kernels scheduled for a GPU.
import type { Body, DeviceFunction, DeviceProgram, Register, Side } from "../../abi/device-program.ts";
import { DiagnosticError } from "../../base/diagnostic.ts";
import type { DType } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import type { IrFunction, Program, Value } from "../../ir/ops.ts";
import { dtypeOf, isScalar } from "../../ir/types.ts";
import { GpuScheduler, heirsOnGpu } from "../gpu/index.ts";
import type { GpuTarget } from "../gpu/target.ts";
import { measureOf, probesOf } from "../host/measure.ts";
import { planFunction, refusingOverflow } from "../index.ts";
import { overlaps } from "../kernel/kernel.ts";
import type { GpuKernel } from "../loop/ir.ts";
import { bytesOf, type Plan } from "../plan/buffers.ts";
import { type Arena, definedBy, isWork, type Region, readBy, type Step, usedBy, type Work } from "../plan/host-ir.ts";
import { linesOf, withArithmeticJoined } from "./arithmetic.ts";
import { DeviceFunctionWriter, type ProgramState } from "./function.ts";
import { lowerings } from "./instructions.ts";
import { decideSides, isArithmetic } from "./sides.ts";

export interface DeviceSettings {
  /**
   * Which of the entry's rank-0 arguments are taken on the device. By default an `f32` is, unless it steers the host,
   * since that is what kernels compute; an `f64` or an integer is a setting or a counter, and the host keeps it.
   */
  readonly scalarsOnDevice?: readonly boolean[];
  /** Makes it an error to compute on tensors of `f64`. */
  readonly refusesDoubles?: boolean;
}

export interface DeviceModule {
  readonly program: DeviceProgram;
  /** In the order that launches number them. */
  readonly kernels: readonly GpuKernel[];
}

/**
 * A shader has no `f64`, and its emulation crawls. That is borne for what only passes from one kernel to the next, as
 * inside `normal`, but not for products, nor for tensors that the program takes, gives, shows or carries.
 */
function refuseDoubles(work: Work, { counted }: Plan): void {
  const isKept = (value: Value) => counted.has(value) || (work.kind === "contraction" && !isScalar(value.type));
  if (![...definedBy(work), ...readBy(work)].some((value) => isKept(value) && dtypeOf(value) === "f64")) return;
  throw new DiagnosticError({
    code: "E1102",
    severity: "error",
    message: "WebGPU cannot compute on tensors of `f64`, which WGSL lacks",
    span: work.span,
    notes: ["help: use `f32`, or another back end"],
  });
}

class Lowering {
  private readonly host: DeviceFunctionWriter;
  private readonly slots = new Map<Arena, readonly Register[]>();

  constructor(
    state: ProgramState,
    private readonly source: IrFunction,
    private readonly plan: Plan,
    private readonly scheduler: GpuScheduler,
    private readonly settings: DeviceSettings,
    private readonly isProfiled: boolean,
  ) {
    this.host = new DeviceFunctionWriter(state, plan, source.span);
  }

  function(): DeviceFunction {
    const { host } = this;
    const { body } = this.plan;
    for (const parameter of body.parameters) host.define(parameter);
    const sides = body.results.map(host.program.sides);
    const { steps, results } = this.region(body, sides);
    return {
      registers: host.registers,
      sizes: this.source.sizes,
      parameters: body.parameters.map((parameter) => host.portOf(parameter)),
      steps,
      results: results.map((register, k) => ({ register, side: sides[k] })),
    };
  }

  private readonly region = (region: Region, sides: readonly Side[]): Body => {
    const { host } = this;
    const planned = withArithmeticJoined(region, host.program.sides);
    const lastUse = new Map<Value, Step | "result">();
    for (const step of planned.filter(isWork)) {
      for (const value of [...definedBy(step), ...usedBy(step)]) lastUse.set(value, step);
    }
    for (const value of region.results) lastUse.set(value, "result");
    const owned = new Set<Value>();
    const own = (values: readonly Value[]) => {
      for (const value of values) if (isScalar(value.type) && host.isDeviceScalar(value)) owned.add(value);
    };
    const releaseAfter = (use: Step | "result" | undefined, values: readonly Value[]) => {
      for (const value of values) {
        if (lastUse.get(value) === use && owned.delete(value))
          host.emit({ kind: "release", register: host.registerOf(value) });
      }
    };
    let results: Register[] = [];
    const steps = host.collect(() => {
      own(region.parameters);
      releaseAfter(undefined, region.parameters);
      for (const step of planned) {
        this.step(step);
        if (!isWork(step)) continue;
        own(definedBy(step));
        releaseAfter(step, [...usedBy(step), ...definedBy(step)]);
      }
      results = region.results.map((value, k) => host.handOn(value, sides[k]));
      releaseAfter("result", region.results);
    });
    return { steps, results };
  };

  private step(step: Step): void {
    const { host } = this;
    if ("span" in step) host.span = step.span;
    switch (step.kind) {
      case "retain":
      case "release":
        host.emit({ kind: step.kind, register: host.registerOf(step.value) });
        break;
      case "reserve": {
        const slots = step.arena.slots.map((types) => host.allocate(types.map(bytesOf)));
        for (const [value, slot] of step.arena.slotOf) host.define(value, slots[slot]);
        this.slots.set(step.arena, slots);
        break;
      }
      case "free":
        for (const register of present(this.slots.get(step.arena), "an arena's slots"))
          host.emit({ kind: "release", register });
        break;
      case "kernel": {
        const targets = definedBy(step);
        const isForHost =
          targets.length === 1 &&
          isArithmetic(step.kernel) &&
          [...readBy(step)].every((value) => host.isKnownToHost(value));
        if (isForHost)
          host.define(targets[0], host.compute(linesOf(step.kernel, (value) => host.onHost(value))), "host");
        else this.launch(step);
        break;
      }
      case "write": {
        const source = host.registerOf(step.target);
        const result = host.define(step.result);
        host.emit({ kind: "own", result, source, place: host.place });
        // Unless it must be kept for the kernel to read, the target is now the result, and is passed only once.
        if (!overlaps(step.kernel, step.target)) host.define(step.target, result);
        this.schedule(step);
        host.define(step.target, source);
        break;
      }
      case "contraction":
        this.launch(step);
        break;
      case "instruction": {
        const { kind } = step.instruction.op;
        if (kind === "cumulate" || kind === "argsort") this.launch(step);
        // The table pairs each kind with its own instruction, which an indexed call cannot express.
        else lowerings[kind](host, step.instruction as never, step.regions, this.region);
        break;
      }
    }
  }

  private launch(work: Work): void {
    const { host } = this;
    const heirs = heirsOnGpu(work);
    for (const value of definedBy(work)) host.allocateFor(value, heirs.get(value));
    if (work.kind === "contraction") host.define(work.instruction.results[0], host.registerOf(work.into));
    this.schedule(work);
  }

  private schedule(work: Work): void {
    const { host } = this;
    if (this.settings.refusesDoubles) refuseDoubles(work, this.plan);
    const write = () => host.withScratch(() => this.scheduler.schedule(host, work));
    const measure = this.isProfiled ? measureOf(work) : undefined;
    if (!measure) {
      write();
      return;
    }
    const [start, end] = probesOf(work, measure);
    host.perform(start, []);
    write();
    host.perform(end, [
      { register: host.compute([{ kind: "size", dtype: "f64", size: measure.amount }]), side: "host" },
    ]);
  }
}

function lowerProgram(program: Program, target: GpuTarget, settings: DeviceSettings): DeviceModule {
  const sources = [program.entry, ...program.functions.values()];
  const plans = sources.map(planFunction);
  const names = [...program.functions.keys()];
  const bodies = new Map(names.map((name, k) => [name, plans[k + 1].body]));
  const arrivesOnDevice = (position: number, dtype: DType, steersHost: boolean) =>
    settings.scalarsOnDevice?.[position] ?? (dtype === "f32" && !steersHost);
  const state: ProgramState = {
    kernels: new Map(),
    effects: [],
    constants: new Map(),
    sides: decideSides(plans[0].body, bodies, arrivesOnDevice),
    callee: (name) => ({ position: names.indexOf(name) + 1, body: present(bodies.get(name), `the function ${name}`) }),
  };
  const scheduler = new GpuScheduler(target);
  const functions = sources.map((source, k) =>
    new Lowering(state, source, plans[k], scheduler, settings, program.isProfiled ?? false).function(),
  );
  const { signature } = program;
  return {
    program: { signature, functions, effects: state.effects, constants: [...state.constants.keys()] },
    kernels: [...state.kernels.keys()],
  };
}

/** Takes a program that has been through `transform`. */
export const generateForDevice = (program: Program, target: GpuTarget, settings: DeviceSettings = {}): DeviceModule =>
  refusingOverflow(program, () => lowerProgram(program, target, settings));
