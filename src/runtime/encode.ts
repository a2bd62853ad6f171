// Writes leaves into a machine's slots, as abi/memory.ts lays them out.
import type { Layout } from "../abi/layout.ts";
import { handleSlots, headerBytes, lentCount, slotBytes } from "../abi/memory.ts";
import { type Elements, isFloat, isStoredOnly } from "../base/dtype.ts";
import { decodeHalf } from "../base/half.ts";
import { invariant } from "../base/invariant.ts";
import { RuntimeError } from "./error.ts";
import type { StoredLeaf } from "./executable.ts";
import type { Machine } from "./machine.ts";
import type { Storage } from "./storage.ts";

/** What a slot holds. A leaf's type does not say this for what a box hides. */
export type Form = "scalar" | "handle" | { readonly element: Form };

export function formsOf(layout: Layout): Form[] {
  switch (layout.kind) {
    case "tensor":
      return [layout.shape.length === 0 ? "scalar" : "handle"];
    case "text":
      return ["handle"];
    case "record":
      return layout.fields.flatMap((field) => formsOf(field.layout));
    case "tuple":
      return layout.items.flatMap(formsOf);
    case "array":
      return formsOf(layout.element).map((element) => ({ element }));
    case "sized":
      return [
        ...layout.sizes.map((): Form => "scalar"),
        ...formsOf(layout.inner).map((form) => (form === "scalar" ? "handle" : form)),
      ];
  }
}

const textEncoder = new TextEncoder();

const isSequence = (leaf: StoredLeaf): leaf is readonly StoredLeaf[] => Array.isArray(leaf);

function outOfMemory(bytes: number): never {
  throw new RuntimeError(`out of memory: there is no room for ${bytes} more bytes`);
}

export class Encoder {
  /** A leaf that is lent is only read by the program; one that is given becomes the program's to change and free. */
  constructor(
    private readonly machine: Machine,
    private readonly terms: "lent" | "given",
  ) {}

  write(slot: number, form: Form, leaf: StoredLeaf): void {
    if (typeof leaf === "string") this.machine.setInteger(slot, this.copy(textEncoder.encode(leaf)));
    else if (isSequence(leaf)) this.machine.setInteger(slot, this.sequence(form, leaf));
    else if (form === "scalar") this.scalar(slot, leaf.storage);
    else this.machine.setInteger(slot, this.tensor(leaf.storage));
  }

  private scalar(slot: number, storage: Storage): void {
    const { dtype } = storage;
    const elements = storage.data();
    const value = elements[0];
    if (typeof value === "bigint") this.machine.write(slot, elements);
    else if (isFloat(dtype)) this.machine.setFloat(slot, isStoredOnly(dtype) ? decodeHalf(dtype, value) : value);
    else this.machine.setInteger(slot, value);
  }

  private tensor(storage: Storage): number {
    const { machine } = this;
    if (this.terms === "given" || !machine.lend) return this.copy(storage.data());
    return machine.lend(storage) || outOfMemory(headerBytes);
  }

  private copy(elements: Elements): number {
    const block = this.block(elements.byteLength, 0);
    this.machine.write(block + headerBytes, elements);
    return block;
  }

  private sequence(form: Form, items: readonly StoredLeaf[]): number {
    invariant(typeof form === "object", "only a sequence's leaf is an array");
    const block = this.block(items.length * slotBytes, form.element === "scalar" ? 0 : 1);
    const table = block + headerBytes;
    for (let item = 0; item < items.length; item++) this.write(table + item * slotBytes, form.element, items[item]);
    return block;
  }

  private block(dataBytes: number, holdsHandles: 0 | 1): number {
    const { machine } = this;
    const bytes = headerBytes + dataBytes;
    const block = (this.terms === "lent" ? machine.reserve(bytes) : machine.allocate(bytes)) || outOfMemory(bytes);
    machine.setInteger(block + handleSlots.count * slotBytes, this.terms === "lent" ? lentCount : 1);
    machine.setInteger(block + handleSlots.data * slotBytes, block + headerBytes);
    machine.setInteger(block + handleSlots.bytes * slotBytes, dataBytes);
    machine.setInteger(block + handleSlots.holdsHandles * slotBytes, holdsHandles);
    machine.setInteger(block + handleSlots.capacity * slotBytes, dataBytes);
    return block;
  }
}
