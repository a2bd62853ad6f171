// Carries values between a device program and its host: arguments and results, and the operands and results of effects.
import type { Port, Side } from "../../abi/device-program.ts";
import { type Effect, sizesOfEffect } from "../../abi/effect.ts";
import { holdsBox, type Layout, leafTypes } from "../../abi/layout.ts";
import { bytesOf } from "../../base/bytes.ts";
import { arrayTypes, byteSize, type Elements, elementCount, type HostTensor } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Effects } from "../../runtime/effects.ts";
import type { Tree, Wrap } from "../../runtime/executable.ts";
import { type Form, formsOf } from "../../runtime/marshal/encode.ts";
import type { StoredTensor } from "../../runtime/storage.ts";
import { isPoured, type Leaf, type PouredTensor } from "../../runtime/value.ts";
import { assembler, inTurn, type Make } from "./assemble.ts";
import { asScalar, type Frame, type Run, Scope, type Waiting } from "./frame.ts";
import { elementsOf, type Held, HeldBuffer, type Holds, Sequence } from "./references.ts";

const isSequence = <Tensor>(leaf: Nested<Tensor>): leaf is readonly Nested<Tensor>[] => Array.isArray(leaf);

type Nested<Tensor> = Tensor | string | readonly Nested<Tensor>[];

/** A leaf as a register holds it. `place` puts one tensor on a side. */
function admit<Tensor extends { readonly shape: readonly number[] }>(
  leaf: Nested<Tensor>,
  form: Form,
  side: Side,
  place: (tensor: Tensor, side: Side) => Held,
): Held {
  if (typeof leaf === "string") return leaf;
  if (isSequence(leaf)) {
    invariant(typeof form === "object", "only a sequence's leaf is an array");
    return new Sequence(leaf.map((item) => admit(item, form.element, side, place)));
  }
  if (leaf.shape.length > 0) return place(leaf, "device");
  return form === "scalar" ? place(leaf, side) : new Sequence([place(leaf, "host")]);
}

/** A box has no side of its own, and the scalars inside it are the host's. */
const sidesOf = (layouts: readonly Layout[], ports: readonly Port[]): Side[] =>
  layouts.flatMap(leafTypes).map((type, k) => (holdsBox(type) ? "host" : ports[k].side));

/** Puts leaves that have these layouts into the registers of these ports. */
export function admitter(layouts: readonly Layout[], ports: readonly Port[]) {
  const [forms, sides] = [layouts.flatMap(formsOf), sidesOf(layouts, ports)];
  return <Tensor extends { readonly shape: readonly number[] }>(
    frame: Frame,
    leaves: readonly Nested<Tensor>[],
    place: (tensor: Tensor, side: Side) => Held,
  ): void => {
    for (let k = 0; k < ports.length; k++)
      frame.registers[ports[k].register] = admit(leaves[k], forms[k], sides[k], place);
  };
}

export const placeArgument =
  (holds: Holds) =>
  ({ storage }: StoredTensor, side: Side): Held =>
    side === "host"
      ? (holds.memory.residentOf(storage)?.known ?? storage.read())[0]
      : holds.adopt(holds.memory.hold(storage), storage.length * byteSize(storage.dtype));

/** Writes must start at multiples of 4 bytes, so what a piece has beyond the last of those waits for the next. */
function pour(holds: Holds, { dtype, shape, pour: pieces }: PouredTensor): HeldBuffer {
  const buffer = holds.allocate(elementCount(shape) * byteSize(dtype));
  let [offset, rest] = [0, new Uint8Array()];
  const write = (bytes: Uint8Array) => {
    if (bytes.length > 0) holds.memory.device.write(buffer.block.buffer, offset, bytes);
    offset += bytes.length;
  };
  pieces((piece) => {
    let bytes = bytesOf(piece);
    if (rest.length > 0) {
      bytes = new Uint8Array(rest.length + piece.byteLength);
      bytes.set(rest);
      bytes.set(bytesOf(piece), rest.length);
    }
    const whole = bytes.length - (bytes.length % 4);
    write(bytes.subarray(0, whole));
    rest = Uint8Array.from(bytes.subarray(whole));
  });
  write(rest);
  return buffer;
}

/** The entry's result. Its tensors stay on the device, each with a hold of its own. */
export function resultReader(layout: Layout, ports: readonly Port[]) {
  const assemble = assembler(layout);
  return <Tensor>(frame: Frame, wrap: Wrap<Tensor>): Tree<Tensor> => {
    const { memory } = frame.run.holds;
    const make: Make<Tensor> = (held, dtype, shape, indexLimit) => {
      if (!(held instanceof HeldBuffer)) return wrap(memory.scalar(dtype, elementsOf(dtype, asScalar(held))), shape);
      held.block.holders++;
      return wrap(memory.adopt(held.block, dtype, elementCount(shape), indexLimit), shape);
    };
    return assemble(heldAt(frame, ports), frame, make);
  };
}

const heldAt = (frame: Frame, ports: readonly Port[]) => inTurn(ports.map(({ register }) => frame.registers[register]));

/** Fills each array from its buffer, with one wait for them all. */
export function* readBack(run: Run, wanted: readonly (readonly [HeldBuffer, Elements])[]): Waiting {
  const pending: Promise<void>[] = [];
  for (const [{ block }, into] of wanted) {
    if (into.length === 0) continue;
    run.launches = run.backlog = 0;
    const reading = run.holds.memory.device.read(block.buffer, bytesOf(into));
    if (reading) pending.push(reading);
  }
  if (pending.length > 0) yield Promise.all(pending);
}

export function* catchUp(run: Run): Waiting {
  run.launches = run.backlog = 0;
  const pending = run.holds.memory.device.finish();
  if (pending) yield pending;
}

export function performer(effects: Effects, effect: Effect, operands: readonly Port[], results: readonly Port[]) {
  const [names, admitResults] = [sizesOfEffect(effect), admitter([effect.result], results)];
  const assemblers = effect.operands.map((layout) => assembler(layout));
  return function* (frame: Frame): Waiting {
    const { run } = frame;
    const { holds } = run;
    run.place = effect.place;
    const unread: [HeldBuffer, Elements][] = [];
    const make: Make<HostTensor> = (held, dtype, shape) => {
      if (!(held instanceof HeldBuffer)) return { dtype, shape, data: elementsOf(dtype, asScalar(held)) };
      const data = new arrayTypes[dtype](elementCount(shape));
      unread.push([held, data]);
      return { dtype, shape, data };
    };
    // The operands may bind sizes of their own, which must not disturb the frame's.
    const [take, scope] = [heldAt(frame, operands), new Scope()];
    for (const name of names) scope.sizes.set(name, frame.size(name));
    const values = assemblers.map((assemble) => assemble(take, scope, make));
    yield* readBack(run, unread);
    // A clock is read when the work before it has been done, and not when it has been queued.
    if (effect.action.kind === "clock") yield* catchUp(run);
    const leaves: readonly Leaf[] = effects.performOn(
      effect,
      names.map((name) => frame.size(name)),
      values,
    );
    admitResults<HostTensor>(frame, leaves, (tensor, side) => {
      if (side === "host") return tensor.data[0];
      return isPoured(tensor) ? pour(holds, tensor) : holds.upload(tensor.data);
    });
  };
}
