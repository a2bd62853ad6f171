// The state of one function of a device program while it is written: its steps, and the register of each value.
import type { Port, Product, Register, ScalarLine, ScalarOperand, Side, Step } from "../../abi/device-program.ts";
import type { Effect } from "../../abi/effect.ts";
import { present } from "../../base/invariant.ts";
import { type Place, placeOf, type Span } from "../../base/source.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, isScalar, tensorTypeOf } from "../../ir/types.ts";
import type { DeviceSite } from "../gpu/site.ts";
import type { GpuKernel } from "../loop/ir.ts";
import { bytesOf, type Plan } from "../plan/buffers.ts";
import type { Region } from "../plan/host-ir.ts";
import type { Sides } from "./sides.ts";

/** What the functions of a program have in common. */
export interface ProgramState {
  readonly kernels: Map<GpuKernel, number>;
  readonly effects: Effect[];
  readonly constants: Map<string, number>;
  readonly sides: Sides;
  /** The position and the body of one of the program's functions. */
  callee(name: string): { readonly position: number; readonly body: Region };
}

/** The number of something in a list that holds each thing once. */
export function numbered<T>(list: Map<T, number>, thing: T): number {
  const number = list.get(thing) ?? list.size;
  list.set(thing, number);
  return number;
}

export class DeviceFunctionWriter implements DeviceSite<GpuKernel> {
  registers = 0;
  private steps: Step[] = [];
  private lent: Register[] = [];
  private readonly homes = new Map<Value, Port>();
  /** The host's copies of the device's scalars, which last to the end of the steps that read them. */
  private copies = new Map<Value, Register>();

  constructor(
    readonly program: ProgramState,
    readonly plan: Plan,
    /** Where failures are reported. */
    public span: Span,
  ) {}

  get place(): Place {
    return placeOf(this.span);
  }

  fresh(): Register {
    return this.registers++;
  }

  emit(step: Step): void {
    this.steps.push(step);
  }

  /** The steps that `write` emits, kept out of the current list. */
  collect(write: () => void): Step[] {
    const { steps, copies } = this;
    const inner: Step[] = [];
    [this.steps, this.copies] = [inner, new Map(copies)];
    this.withScratch(write);
    [this.steps, this.copies] = [steps, copies];
    return inner;
  }

  withScratch(write: () => void): void {
    const outer = this.lent;
    this.lent = [];
    write();
    for (const register of this.lent) this.emit({ kind: "release", register });
    this.lent = outer;
  }

  // ── Values

  /** Gives a value its register. */
  define(value: Value, register = this.fresh(), side = this.program.sides(value)): Register {
    this.homes.set(value, { register, side });
    return register;
  }

  portOf(value: Value): Port {
    return present(this.homes.get(value), "a value's register");
  }

  registerOf(value: Value): Register {
    return this.portOf(value).register;
  }

  /** Whether it is a rank-0 value in a buffer. The buffer plan does not count the references to those. */
  isDeviceScalar(value: Value): boolean {
    return isScalar(value.type) && this.portOf(value).side === "device";
  }

  isKnownToHost(value: Value): boolean {
    return !this.isDeviceScalar(value) || this.copies.has(value);
  }

  /** A rank-0 value as a host scalar, read back if need be. */
  onHost(value: Value): Register {
    const source = this.registerOf(value);
    if (!this.isDeviceScalar(value)) return source;
    let result = this.copies.get(value);
    if (result === undefined) {
      result = this.fresh();
      this.emit({ kind: "read", result, source, dtype: dtypeOf(value) });
      this.copies.set(value, result);
    }
    return result;
  }

  /** A value for a step that takes it, with its rank-0 tensors on the given side. */
  handOn(value: Value, side: Side): Register {
    const source = this.registerOf(value);
    if (!isScalar(value.type)) return source;
    if (side === "host") return this.onHost(value);
    if (this.isDeviceScalar(value)) {
      this.emit({ kind: "retain", register: source });
      return source;
    }
    const result = this.fresh();
    this.emit({ kind: "upload", result, source, dtype: value.type.dtype, place: this.place });
    return result;
  }

  compute(lines: readonly ScalarLine[]): Register {
    const result = this.fresh();
    this.emit({ kind: "compute", result, lines });
    return result;
  }

  allocate(bytes: readonly Dim[], heir?: Register): Register {
    const result = this.fresh();
    this.emit({ kind: "allocate", result, bytes, heir, place: this.place });
    return result;
  }

  /** Gives a tensor memory to be filled, unless the plan has put it in an arena: that of `ending`, if it is not shared. */
  allocateFor(value: Value, ending?: Value): void {
    if (!this.plan.counted.has(value) && !isScalar(value.type)) return;
    this.define(value, this.allocate([bytesOf(tensorTypeOf(value))], ending && this.registerOf(ending)), "device");
  }

  perform(effect: Effect, operands: readonly Port[], results: readonly Port[] = []): void {
    this.emit({ kind: "effect", effect: this.program.effects.push(effect) - 1, operands, results });
  }

  branch(condition: Register, whenTrue: () => void, whenFalse: () => void): void {
    const body = (write: () => void) => ({ steps: this.collect(write), results: [] });
    this.emit({ kind: "if", condition, whenTrue: body(whenTrue), whenFalse: body(whenFalse), results: [] });
  }

  // ── What schedules call

  bufferOf(value: Value): Register | undefined {
    const { register, side } = this.portOf(value);
    return side === "device" ? register : undefined;
  }

  scalarOf(value: Value): ScalarOperand {
    return { register: this.registerOf(value), dtype: dtypeOf(value) };
  }

  scratch(bytes: Dim): Register {
    const register = this.allocate([bytes]);
    this.lent.push(register);
    return register;
  }

  launch(kernel: GpuKernel, groups: Dim, buffers: readonly Register[], scalars: readonly ScalarOperand[]): void {
    this.emit({ kind: "launch", kernel: numbered(this.program.kernels, kernel), groups, buffers, scalars });
  }

  choose(left: Dim, right: Dim, whenLess: () => void, otherwise: () => void): void {
    const difference = dims.asConstant(dims.subtract(left, right));
    if (difference !== undefined) {
      this.withScratch(difference < 0 ? whenLess : otherwise);
      return;
    }
    const isLess = this.compute([
      { kind: "size", dtype: "i64", size: left },
      { kind: "size", dtype: "i64", size: right },
      { kind: "map", dtype: "bool", function: "less", operands: [0, 1] },
    ]);
    this.branch(isLess, whenLess, otherwise);
  }

  named(size: Dim): Dim {
    if (dims.asConstant(size) !== undefined) return size;
    const source = this.compute([{ kind: "size", dtype: "i64", size }]);
    const name = `size#device${source}`;
    this.emit({ kind: "bindSize", name, source });
    return dims.variable(name);
  }

  repeat(count: Dim, write: (turn: Dim) => void): void {
    const index = `turn#device${this.fresh()}`;
    const body = { steps: this.collect(() => write(dims.variable(index))), results: [] };
    this.emit({ kind: "for", index, from: dims.zero, to: count, initial: [], carried: [], body });
  }

  offer(product: Product<Register, Dim>, after: () => void, otherwise: () => void): void {
    this.emit({ kind: "product", product, after: this.collect(after), otherwise: this.collect(otherwise) });
  }
}
