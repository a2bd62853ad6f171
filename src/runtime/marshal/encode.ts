// Writes leaves into a machine's slots, as abi/memory.ts lays them out.
import type { Layout } from "../../abi/layout.ts";
import { handleSlots, headerBytes, lentCount, slotBytes } from "../../abi/memory.ts";
import {
  byteSize,
  type DType,
  type Elements,
  elementCount,
  type HostTensor,
  isFloat,
  isStoredOnly,
} from "../../base/dtype.ts";
import { decodeHalf } from "../../base/half.ts";
import { invariant } from "../../base/invariant.ts";
import type { Donation } from "../donation.ts";
import { outOfMemory } from "../error.ts";
import type { Storage, StoredLeaf } from "../storage.ts";
import { isPoured, type Leaf, type PouredTensor } from "../value.ts";
import type { Machine } from "./machine.ts";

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

/** An argument's leaf, or one that an effect returns. */
type AnyLeaf = StoredLeaf | Leaf;

const isSequence = (leaf: AnyLeaf): leaf is Extract<AnyLeaf, readonly unknown[]> => Array.isArray(leaf);

/** A leaf that is lent is only read by the program; one that is given becomes the program's to change and free. */
type Terms = "lent" | "given";

export class Encoder {
  /** Of the call in progress. */
  donation: Donation | undefined;

  constructor(
    private readonly machine: Machine,
    private readonly terms: Terms,
  ) {}

  write(slot: number, form: Form, leaf: AnyLeaf): void {
    if (typeof leaf === "string") this.machine.setInteger(slot, this.copy(textEncoder.encode(leaf), this.terms));
    else if (isSequence(leaf)) this.machine.setInteger(slot, this.sequence(form, leaf));
    else if (!("storage" in leaf)) this.result(slot, form, leaf);
    else if (form === "scalar") this.scalar(slot, leaf.storage.dtype, leaf.storage.read());
    else this.machine.setInteger(slot, leaf.isDonated ? this.donated(leaf.storage) : this.tensor(leaf.storage));
  }

  private result(slot: number, form: Form, tensor: HostTensor): void {
    if (form === "scalar") this.scalar(slot, tensor.dtype, tensor.data);
    else this.machine.setInteger(slot, isPoured(tensor) ? this.poured(tensor) : this.copy(tensor.data, this.terms));
  }

  /** The block is made at the first piece, so that a lack of room is a fault of the `load` that pours. */
  private poured({ dtype, shape, pour }: PouredTensor): number {
    let [block, filled] = [0, 0];
    pour((piece) => {
      block ||= this.handle(elementCount(shape) * byteSize(dtype), 0, this.terms);
      this.machine.write(block + headerBytes + filled, piece);
      filled += piece.byteLength;
    });
    return block || this.handle(0, 0, this.terms);
  }

  private scalar(slot: number, dtype: DType, elements: Elements): void {
    const value = elements[0];
    if (typeof value === "bigint") this.machine.write(slot, elements);
    else if (isFloat(dtype)) this.machine.setFloat(slot, isStoredOnly(dtype) ? decodeHalf(dtype, value) : value);
    else this.machine.setInteger(slot, value);
  }

  private tensor(storage: Storage): number {
    const { machine } = this;
    if (machine.lend && storage.device === "cpu") return machine.lend(storage) || outOfMemory(headerBytes);
    const address = machine.locate(storage);
    return address === undefined ? this.copy(storage.read(), "lent") : this.pointAt(address, storage, "lent");
  }

  /** Memory that JavaScript can see is copied, since another array may share it. The copy is then reused call after call. */
  private donated(storage: Storage): number {
    const address = this.machine.locate(storage);
    if (address !== undefined && this.donation?.handOver(storage, address))
      return this.pointAt(address, storage, "given");
    // To read a storage may move it, and an earlier argument may already point at its block.
    return this.copy(storage.elements ?? storage.fetch(), "given");
  }

  /** A handle apart from its data. To free it leaves the data as they are. */
  private pointAt(address: number, { dtype, length }: Storage, terms: Terms): number {
    return this.handle(length * byteSize(dtype), 0, terms, address);
  }

  private copy(elements: Elements, terms: Terms): number {
    const block = this.handle(elements.byteLength, 0, terms);
    this.machine.write(block + headerBytes, elements);
    return block;
  }

  private sequence(form: Form, items: readonly AnyLeaf[]): number {
    invariant(typeof form === "object", "only a sequence's leaf is an array");
    // Only a table that the program owns can give up its donated items.
    const terms = this.donation ? "given" : this.terms;
    const block = this.handle(items.length * slotBytes, form.element === "scalar" ? 0 : 1, terms);
    const table = block + headerBytes;
    for (let item = 0; item < items.length; item++) this.write(table + item * slotBytes, form.element, items[item]);
    return block;
  }

  /** With no `data`, they follow the header. */
  private handle(dataBytes: number, holdsHandles: 0 | 1, terms: Terms, data?: number): number {
    const { machine } = this;
    const bytes = headerBytes + (data === undefined ? dataBytes : 0);
    const block = (terms === "lent" ? machine.reserve(bytes) : machine.allocate(bytes)) || outOfMemory(bytes);
    machine.setInteger(block + handleSlots.count * slotBytes, terms === "lent" ? lentCount : 1);
    machine.setInteger(block + handleSlots.data * slotBytes, data ?? block + headerBytes);
    machine.setInteger(block + handleSlots.bytes * slotBytes, dataBytes);
    machine.setInteger(block + handleSlots.holdsHandles * slotBytes, holdsHandles);
    machine.setInteger(block + handleSlots.capacity * slotBytes, dataBytes);
    return block;
  }
}
