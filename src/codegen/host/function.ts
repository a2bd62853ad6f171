// The state of one host function while it is written: where each value and size is, and how to allocate and to fail.
import { type Effect, nothing, type Piece } from "../../abi/effect.ts";
import type { LeafType, TensorType } from "../../abi/layout.ts";
import { headerBytes } from "../../abi/memory.ts";
import { byteSize, isFloat } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { placeOf, type Span } from "../../base/source.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { isScalar, tensorTypeOf } from "../../ir/types.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Scalar, Type } from "../loop/ir.ts";
import type { Plan } from "../plan/buffers.ts";
import type { Arena, Work } from "../plan/host-ir.ts";
import { convertElement, scalarOf } from "../schedule/elements.ts";
import type { Environment } from "../schedule/index.ts";
import { evaluateDim } from "../schedule/sizes.ts";
import type { Site } from "../site.ts";
import type { Target } from "../target.ts";
import { create, dataOf, field, i64, isNowhere, retain } from "./handles.ts";

/** What the host functions of a module have in common. */
export interface ModuleState {
  readonly code: Code<Target>;
  readonly effects: Effect[];
  /** The effect that reports each message at each place, so that it is listed once. */
  readonly failures: Map<string, number>;
  frameSlots: number;
  readonly isProfiled: boolean;
  /** The name of the host function for one of the program's functions. */
  nameOf(callee: string): string;
}

export const status = (code: number): Expression => e.constant(e.typeOf("i32"), code);

/** How a leaf is held in a local: as a scalar, or by its handle. */
export const localType = (type: LeafType): Type => (isScalar(type) ? e.typeOf(scalarOf(type.dtype)) : e.pointerType);

const holdsHandles = (type: LeafType): Expression => i64(type.kind === "sequence" && !isScalar(type.element) ? 1 : 0);

/** No allocator grants this much, and it is still far from wrapping. */
const mostBytes = 2 ** 60;

/** A signed `size` of 32 bits then has room to round a loop up to whole vectors, blocks and pieces. */
const mostNarrowTurns = 2 ** 31 - 2 ** 16;

export class HostFunction implements Site, Environment {
  readonly code: Code<Target>;
  readonly sizes = new Map<DimName, Expression>();
  /** For each product whose right operand a loop around it has seen to, the panels if there are any. */
  readonly packed = new Map<Work, Expression | undefined>();
  /** A scalar's value, or a counted buffer's handle. */
  private readonly leaves = new Map<Value, Expression>();
  private readonly pointers = new Map<Value, Expression>();
  private readonly arenas = new Map<Arena, Expression>();

  constructor(
    readonly module: ModuleState,
    readonly plan: Plan,
    readonly frame: Expression,
    /** How many calls are open. */
    readonly depth: Expression,
    /** The place that failures are reported at. */
    public span: Span,
  ) {
    this.code = module.code;
  }

  readonly size = (name: DimName): Expression => present(this.sizes.get(name), `the size ${name}`);

  dim(dim: Dim, scalar: Scalar = "size"): Expression {
    return this.code.let(evaluateDim(this.code, dim, scalar, this.size), "size");
  }

  leaf(value: Value): Expression {
    return present(this.leaves.get(value), "a value's local");
  }

  scalar(value: Value): Expression {
    return this.leaf(value);
  }

  hasData(value: Value): boolean {
    return this.pointers.has(value);
  }

  data(value: Value): Expression {
    return present(this.pointers.get(value), "a tensor's memory");
  }

  bind(value: Value, leaf: Expression): void {
    const local = this.code.let(leaf, isScalar(value.type) ? "scalar" : "handle");
    this.leaves.set(value, local);
    if (value.type.kind === "tensor" && !isScalar(value.type)) this.place(value, dataOf(local));
  }

  /** Says where a tensor's elements are. */
  place(value: Value, pointer: Expression): void {
    this.pointers.set(value, this.code.let(pointer, "data"));
  }

  // ── Slots

  readSlot(slots: Expression, index: e.Operand, type: LeafType): Expression {
    if (!isScalar(type)) return e.convert(e.load("i64", slots, index), "pointer");
    const held = isFloat(type.dtype) ? "f64" : "i64";
    return convertElement(this.code, e.load(held, slots, index), held, type.dtype);
  }

  writeSlot(slots: Expression, index: e.Operand, type: LeafType, leaf: Expression): void {
    if (slots === this.frame) this.module.frameSlots = Math.max(this.module.frameSlots, (e.known(index) ?? 0) + 1);
    const held = isScalar(type) && isFloat(type.dtype) ? "f64" : "i64";
    this.code.store(
      held,
      slots,
      index,
      isScalar(type) ? convertElement(this.code, leaf, type.dtype, held) : e.convert(leaf, held),
    );
  }

  // ── Failure

  /** Stops the program here. Each piece that is not text shows `number`, an `i64`. */
  fail(pieces: readonly Piece[], number: Expression): void {
    const { code, effects, failures } = this.module;
    const place = placeOf(this.span);
    const key = JSON.stringify([pieces, place]);
    const effect: Effect = {
      action: { kind: "fail", pieces },
      operands: [{ kind: "tensor", dtype: "i64", shape: [] }],
      result: nothing,
      place,
    };
    const index = failures.get(key) ?? effects.push(effect) - 1;
    failures.set(key, index);
    code.store("i64", this.frame, 0, number);
    code.service("effect", status(index));
    code.return(status(1));
  }

  /** Fails if an allocation of `bytes` gave nowhere. */
  granted(pointer: Expression, bytes: Expression): Expression {
    this.code.if(isNowhere(pointer), () => this.fail(["out of memory: cannot allocate ", {}, " bytes"], bytes));
    return pointer;
  }

  /** Fails if a loop over this many elements is more than a `size` can count. */
  requireCountable(elements: Dim): void {
    if (this.code.target.pointerBytes === 8) return;
    const refuse = () =>
      this.fail(
        ["`wasm` walks at most ", {}, " elements in one loop; `native` has no such limit"],
        i64(mostNarrowTurns),
      );
    const fixed = dims.asConstant(elements);
    if (fixed === undefined) this.code.if(e.less(mostNarrowTurns, this.dim(elements, "f64")), refuse);
    else if (fixed > mostNarrowTurns) refuse();
  }

  // ── Memory

  /** A count of bytes as an `i64`. It is worked out in floats, which cannot wrap. */
  bytes(count: Dim): Expression {
    const fixed = dims.asConstant(count);
    if (fixed !== undefined) return i64(Math.max(fixed, 0));
    return this.code.let(e.convert(e.min(e.max(this.dim(count, "f64"), 0), mostBytes), "i64"), "bytes");
  }

  bytesOf({ dtype, shape }: TensorType): Expression {
    return this.bytes(dims.multiply(dims.product(shape), byteSize(dtype)));
  }

  create(type: LeafType, bytes: Expression): Expression {
    return this.granted(create(this.code, bytes, bytes, holdsHandles(type)), bytes);
  }

  /** Gives a tensor memory to be filled, unless the plan has put it in an arena: that of `ending`, if it is not shared. */
  allocate(value: Value, ending?: Value): void {
    if (!this.plan.counted.has(value)) return;
    const fresh = () => this.create(value.type, this.bytesOf(tensorTypeOf(value)));
    if (!ending) {
      this.bind(value, fresh());
      return;
    }
    const { code } = this;
    const handle = code.variable(this.leaf(ending), "heir");
    code.if(
      e.equal(field(handle, "count"), 1),
      () => retain(code, handle),
      () => code.set(handle, fresh()),
    );
    this.bind(value, handle);
  }

  private block(bytes: Expression): Expression {
    return this.granted(this.code.service("allocate", e.add(bytes, headerBytes)), bytes);
  }

  reserve(arena: Arena): void {
    const { code } = this;
    const offsets = [i64(0)];
    for (const types of arena.slots) {
      const largest = types.map((type) => this.bytesOf(type)).reduce((a, b) => e.max(a, b));
      const end = e.add(offsets[offsets.length - 1], e.and(e.add(largest, headerBytes - 1), -headerBytes));
      offsets.push(code.let(e.min(end, mostBytes), "offset"));
    }
    const block = this.block(offsets[arena.slots.length]);
    const slots = arena.slots.map((_, slot) =>
      code.let(e.offset(block, e.convert(e.add(offsets[slot], headerBytes), "size")), "slot"),
    );
    for (const [value, slot] of arena.slotOf) this.place(value, slots[slot]);
    this.arenas.set(arena, block);
  }

  free(arena: Arena): void {
    this.code.service("free", present(this.arenas.get(arena), "an arena's block"));
  }

  withScratch(bytes: e.Operand, use: (memory: Expression) => void): void {
    const block = this.block(this.code.let(e.convert(e.size(bytes), "i64"), "bytes"));
    use(this.code.let(e.offset(block, headerBytes), "scratch"));
    this.code.service("free", block);
  }
}
