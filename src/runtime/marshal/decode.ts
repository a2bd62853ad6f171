// Reads values out of a machine's slots. A layout is turned into closures once, so that a call only runs them.
import { type Layout, leafTypes, type TensorType } from "../../abi/layout.ts";
import { handleSlots, slotBytes } from "../../abi/memory.ts";
import {
  arrayTypes,
  byteSize,
  type DType,
  type Elements,
  elementCount,
  isFloat,
  isStoredOnly,
} from "../../base/dtype.ts";
import { encodeHalf } from "../../base/half.ts";
import { present } from "../../base/invariant.ts";
import { type Dim, type DimName, evaluate } from "../../dims/dim.ts";
import type { Donation } from "../donation.ts";
import type { Tree, Wrap } from "../executable.ts";
import { type AddressSpace, Storage } from "../storage.ts";
import type { Machine } from "./machine.ts";

/** Takes the address of each leaf's slot. */
export type Reader = <Tensor>(slots: readonly number[], wrap: Wrap<Tensor>) => Tree<Tensor>;

const slabBytes = 128 * 1024;
/** V8 keeps an array of up to this many bytes in its own heap, which is cheapest of all. */
const inlineBytes = 64;
let slab = new ArrayBuffer(0);
let slabUsed = 0;

/** An ArrayBuffer costs a microsecond or more, so small results share one. */
function newElements(dtype: DType, length: number): Elements {
  const bytes = length * byteSize(dtype);
  if (bytes <= inlineBytes || bytes > slabBytes / 4) return new arrayTypes[dtype](length);
  // A slab that a user has transferred elsewhere has no bytes left.
  if (slabUsed + bytes > slab.byteLength) [slab, slabUsed] = [new ArrayBuffer(slabBytes), 0];
  const elements = new arrayTypes[dtype](slab, slabUsed, length);
  slabUsed += (bytes + 15) & -16;
  return elements;
}

const textDecoder = new TextDecoder("utf-8", { ignoreBOM: true });
/** A shorter text costs less to decode again than to remember. */
const sharedTextBytes = 1024;
const scalarShape: readonly number[] = [];

export class Decoder {
  /** Of the call in progress. */
  donation: Donation | undefined;
  private readonly sizes = new Map<DimName, number>();
  /** Goes up whenever a size changes. Until then, each tensor's last shape still holds. */
  private revision = 0;
  /** By handle, while an array is read: it may hold one long text many times. */
  private texts: Map<number, string> | undefined;

  /** Blocks that are owned may be adopted; those that are borrowed are copied, and those that are viewed, on demand. */
  constructor(
    private readonly machine: Machine,
    private readonly terms: "owned" | "borrowed" | "viewed",
  ) {}

  setSize(name: DimName, value: number): void {
    if (this.sizes.get(name) === value) return;
    this.sizes.set(name, value);
    this.revision++;
  }

  /** `first` is the position of the layout's first leaf among the slots. */
  reader(layout: Layout, first = 0, isBoxed = false): Reader {
    const { machine } = this;
    switch (layout.kind) {
      case "tensor":
        return layout.shape.length === 0 && !isBoxed ? this.scalar(layout.dtype, first) : this.tensor(layout, first);
      case "text":
        return (slots) => this.text(machine.getInteger(slots[first]));
      case "record": {
        const names = layout.fields.map(({ name }) => name);
        const layouts = layout.fields.map((field) => field.layout);
        const fields = this.readers(layouts, first, isBoxed);
        // Copying an object that has every field is faster than adding them one by one.
        const blank = Object.fromEntries(names.map((name) => [name, ""]));
        return <Tensor>(slots: readonly number[], wrap: Wrap<Tensor>) => {
          const record: Record<string, Tree<Tensor>> = { ...blank };
          for (let field = 0; field < names.length; field++) record[names[field]] = fields[field](slots, wrap);
          return record;
        };
      }
      case "tuple": {
        const items = this.readers(layout.items, first, isBoxed);
        return (slots, wrap) => items.map((item) => item(slots, wrap));
      }
      case "array": {
        const [element, columns] = [this.reader(layout.element), leafTypes(layout.element).length];
        return (slots, wrap) => {
          const handles = slots.slice(first, first + columns).map((slot) => machine.getInteger(slot));
          const tables = handles.map((handle) => this.field(handle, "data"));
          const length =
            columns > 0 ? this.field(handles[0], "bytes") / slotBytes : layout.length ? this.value(layout.length) : 0;
          const slotsOf = (row: number) => tables.map((table) => table + row * slotBytes);
          return this.sharingTexts(() => Array.from({ length }, (_, row) => element(slotsOf(row), wrap)));
        };
      }
      case "sized": {
        const inner = this.reader(layout.inner, first + layout.sizes.length, true);
        return (slots, wrap) => {
          const sizes = layout.sizes.map((name, position) => {
            const slot = slots[first + position];
            const size = machine.getInteger(isBoxed ? this.field(machine.getInteger(slot), "data") : slot);
            this.setSize(name, size);
            return size;
          });
          if (!layout.showsSizes) return inner(slots, wrap);
          const kept = sizes.map((size) => wrap(Storage.of("i64", BigInt64Array.of(BigInt(size))), scalarShape));
          return [...kept, inner(slots, wrap)];
        };
      }
    }
  }

  /** For layouts that lie one after another. */
  readers(layouts: readonly Layout[], first: number, isBoxed = false): Reader[] {
    let next = first;
    return layouts.map((layout) => {
      const reader = this.reader(layout, next, isBoxed);
      next += leafTypes(layout).length;
      return reader;
    });
  }

  private sharingTexts<Result>(read: () => Result): Result {
    if (this.texts) return read();
    this.texts = new Map();
    try {
      return read();
    } finally {
      this.texts = undefined;
    }
  }

  private text(handle: number): string {
    const known = this.texts?.get(handle);
    if (known !== undefined) return known;
    const bytes = new Uint8Array(this.field(handle, "bytes"));
    this.machine.read(this.field(handle, "data"), bytes);
    const text = textDecoder.decode(bytes);
    if (bytes.length > sharedTextBytes) this.texts?.set(handle, text);
    return text;
  }

  private scalar(dtype: DType, position: number): Reader {
    const { machine } = this;
    const [ElementArray, isInFloatSlot] = [arrayTypes[dtype], isFloat(dtype)];
    return (slots, wrap) => {
      const slot = slots[position];
      const elements = new ElementArray(1);
      if (elements instanceof BigInt64Array) machine.read(slot, elements);
      else if (isStoredOnly(dtype)) elements[0] = encodeHalf(dtype, machine.getFloat(slot));
      else elements[0] = isInFloatSlot ? machine.getFloat(slot) : machine.getInteger(slot);
      return wrap(Storage.of(dtype, elements), scalarShape);
    };
  }

  private tensor({ dtype, shape: dims }: TensorType, position: number): Reader {
    const { machine } = this;
    // Not the machine itself, whose `release` ends the whole call.
    const space: AddressSpace = { read: (address, into) => machine.read(address, into) };
    let [shape, length, revision] = [scalarShape, 1, -1];
    return (slots, wrap) => {
      if (revision !== this.revision) {
        shape = dims.map((dim) => this.value(dim));
        [length, revision] = [elementCount(shape), this.revision];
      }
      const handle = machine.getInteger(slots[position]);
      if (this.terms === "viewed")
        return wrap(Storage.leased(dtype, length, space, this.field(handle, "data"), space), shape);
      const isHeir = this.donation?.isHeir(dtype, length);
      const inherited = this.donation?.inherit(this.field(handle, "data"), dtype, length);
      if (inherited) return wrap(inherited, shape);
      if (this.terms === "owned" && (machine.adoptsAll || isHeir))
        return wrap(machine.adopt(handle, dtype, length), shape);
      const elements = newElements(dtype, length);
      machine.read(this.field(handle, "data"), elements);
      return wrap(Storage.of(dtype, elements), shape);
    };
  }

  private field(handle: number, name: keyof typeof handleSlots): number {
    return this.machine.getInteger(handle + handleSlots[name] * slotBytes);
  }

  private value(dim: Dim): number {
    return evaluate(dim, (name) => present(this.sizes.get(name), `size ${name}`));
  }
}
