// One GPU kernel while it is written, as one of its threads sees it. Whatever it asks of the host becomes a parameter.
import type { Register, ScalarOperand } from "../../abi/device-program.ts";
import { present } from "../../base/invariant.ts";
import { indices } from "../../base/lists.ts";
import type { Dim, DimLike, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf } from "../../ir/types.ts";
import { type Code, newLocal } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import { type Expression, type Local, narrowReach, type Scalar, type SharedArray, type Stored } from "../loop/ir.ts";
import { fromMemory, storedAs } from "../schedule/elements.ts";
import type { Buffer } from "../schedule/memory.ts";
import type { Environment } from "../schedule/scope.ts";
import type { GpuTarget } from "./target.ts";

/** Where the host keeps values. */
export interface Places {
  bufferOf(value: Value): Register | undefined;
  scalarOf(value: Value): ScalarOperand;
}

/** What a local that the kernel does not declare stands for. */
export type Binding =
  | { readonly kind: "buffer"; readonly register: Register; readonly stored: Stored }
  | { readonly kind: "scalar"; readonly operand: ScalarOperand }
  | { readonly kind: "shared"; readonly stored: Stored; readonly length: number };

export class Thread implements Environment {
  /** Its number in its block, and the block's in the grid. */
  readonly number = newLocal(e.sizeType, "thread");
  readonly block = newLocal(e.sizeType, "block");
  readonly bindings = new Map<Local, Binding>();
  readonly target: GpuTarget;
  private readonly byKey = new Map<string, Local>();

  constructor(
    readonly code: Code<GpuTarget>,
    private readonly places: Places,
    /** How many there are in a block. */
    readonly count: number,
  ) {
    this.target = code.target;
  }

  private bound(key: string, scalar: Scalar, name: string, binding: Binding): Local {
    const local = this.byKey.get(key) ?? newLocal(e.typeOf(scalar), name);
    this.byKey.set(key, local);
    this.bindings.set(local, binding);
    return local;
  }

  readonly fixedSize = (size: Dim, scalar: Scalar): Expression => {
    const fixed = dims.asConstant(size);
    if (fixed !== undefined && Math.abs(fixed) <= narrowReach) return e.constant(e.typeOf(scalar), fixed);
    const passed = scalar === "size" ? "size" : "i64";
    return e.convert(
      this.bound(`${passed} ${size.key}`, passed, "size", { kind: "scalar", operand: { size } }),
      scalar,
    );
  };

  readonly size = (name: DimName): Expression => this.fixedSize(dims.variable(name), "i64");

  dim(size: DimLike): Expression {
    return this.fixedSize(dims.of(size), "size");
  }

  scalar(value: Value): Expression {
    const dtype = dtypeOf(value);
    if (this.places.bufferOf(value) !== undefined) return fromMemory(dtype, this.load(this.buffer(value), 0));
    const operand = this.places.scalarOf(value);
    const held = e.loadedAs(storedAs[dtype]);
    return fromMemory(dtype, this.bound(JSON.stringify(operand), held, "scalar", { kind: "scalar", operand }));
  }

  data(value: Value): Expression {
    return this.buffer(value).pointer;
  }

  buffer(value: Value): Buffer {
    const [register, stored] = [present(this.places.bufferOf(value), "a tensor's buffer"), storedAs[dtypeOf(value)]];
    return {
      stored,
      pointer: this.bound(`${stored} ${register}`, "pointer", "data", { kind: "buffer", register, stored }),
    };
  }

  /** Asked for again by the same name and type, it is the same array, as long as the longest that was wanted. */
  shared(name: string, stored: Stored, length: number): SharedArray {
    const known = this.byKey.get(`${name} ${stored}`);
    const before = known && this.bindings.get(known);
    const array = { stored, length: Math.max(length, before?.kind === "shared" ? before.length : 0) };
    return { ...array, pointer: this.bound(`${name} ${stored}`, "pointer", name, { kind: "shared", ...array }) };
  }

  /** Runs `body` with the thread's number in the grid, if that is below `total`. */
  each(total: Dim, body: (number: Expression) => void): void {
    const number = this.code.let(e.multiplyAdd(this.block, this.count, this.number), "number");
    const isWhole = dims.equal(dims.modulo(total, this.count), 0);
    if (isWhole) body(number);
    else this.code.if(e.less(number, this.dim(total)), () => body(number));
  }

  load({ stored, pointer }: Buffer, index: e.Operand): Expression {
    return this.code.let(e.load(stored, pointer, index), "element");
  }

  store({ stored, pointer }: Buffer, index: e.Operand, value: Expression): void {
    this.code.store(stored, pointer, index, value);
  }

  /** The places of the vectors in a run of `count` elements, and their lanes. */
  private vectorsIn(stored: Stored, count: number): { lanes: number; starts: number[] } {
    const lanes = Math.min(count, this.target.lanes, this.target.vectorBytes / e.storedBytes[stored]);
    return { lanes, starts: indices(count / lanes).map((k) => k * lanes) };
  }

  /** Neighbouring elements, a power of two of them, from an index that is a multiple of their count. */
  loadRun({ stored, pointer }: Buffer, index: Expression, count: number): Expression[] {
    const { lanes, starts } = this.vectorsIn(stored, count);
    const first = starts.length > 1 ? this.code.let(index, "at") : index;
    return starts.flatMap((start) => {
      const vector = this.code.let(e.load(stored, pointer, e.add(first, start), lanes), "elements");
      return indices(lanes).map((lane) => this.code.let(e.lane(vector, lane), "element"));
    });
  }

  storeRun({ stored, pointer }: Buffer, index: Expression, values: readonly Expression[]): void {
    const { lanes, starts } = this.vectorsIn(stored, values.length);
    const first = starts.length > 1 ? this.code.let(index, "at") : index;
    for (const start of starts)
      this.code.store(stored, pointer, e.add(first, start), e.build(values.slice(start, start + lanes)));
  }

  barrier(): void {
    this.code.emit({ kind: "barrier" });
  }

  exchange(value: Expression, distance: number): Expression {
    const result = newLocal(value.type, "other");
    this.code.emit({ kind: "exchange", result, value, distance });
    return result;
  }
}
