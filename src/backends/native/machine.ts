// The addon as a `Machine`. A call into the addon costs as much as a hundred instructions, so the frame and the handles
// of the arguments lie in an ArrayBuffer, the desk, which JavaScript reads and writes directly.
import { allocatorBytesFrom, handleSlots, headerBytes, lentCount, slotBytes } from "../../abi/memory.ts";
import { byteSize, type DType, type Elements } from "../../base/dtype.ts";
import { outOfMemory, RuntimeError } from "../../runtime/error.ts";
import type { Machine } from "../../runtime/marshal/machine.ts";
import { type AddressSpace, Storage } from "../../runtime/storage.ts";
import type { Addon } from "./addon.ts";
import { Leases } from "./leases.ts";

const deskBytes = 1 << 20;
const wordValues = 2 ** 32;
/** The desk starts with room for one handle on its way to or from other memory. The frame follows. */
const transitSlot = 0;

/** One thread's side of the addon, which all its modules share. */
export class NativeMemory implements AddressSpace {
  readonly words = new Uint32Array(deskBytes / 4);
  readonly floats = new Float64Array(this.words.buffer);
  readonly desk: number;
  readonly leases: Leases;

  constructor(readonly addon: Addon) {
    this.desk = addon.addressOf(this.words);
    this.leases = new Leases(addon);
  }

  read(address: number, into: Elements): void {
    this.addon.copy(this.addon.addressOf(into), address, into.byteLength);
  }

  /** Copies a storage to a block of its own, which is aligned and, if it is large, on huge pages. Between calls. */
  place(source: Storage): Storage {
    const { addon, leases } = this;
    const elements = source.read();
    leases.beforeCall();
    const block = addon.allocate(headerBytes + elements.byteLength) || outOfMemory(elements.byteLength);
    addon.copy(block + headerBytes, addon.addressOf(elements), elements.byteLength);
    const lease = leases.keep(block, elements.byteLength);
    leases.afterCall();
    return Storage.placed(source.dtype, source.length, this, block + headerBytes, lease);
  }

  setSlot(slot: number, value: number): void {
    this.words[2 * slot] = value;
    this.words[2 * slot + 1] = Math.floor(value / wordValues);
  }

  describeLent(slot: number, data: number, bytes: number): void {
    this.setSlot(slot + handleSlots.count, lentCount);
    this.setSlot(slot + handleSlots.data, data);
    this.setSlot(slot + handleSlots.bytes, bytes);
    this.setSlot(slot + handleSlots.holdsHandles, 0);
    this.setSlot(slot + handleSlots.capacity, bytes);
  }
}

export class NativeMachine implements Machine {
  readonly adoptsAll = true;
  readonly frame: number;
  private readonly addon: Addon;
  private readonly desk: number;
  private readonly firstFree: number;
  private nextFree: number;

  constructor(
    private readonly memory: NativeMemory,
    private readonly entry: number,
    frameSlots: number,
    private readonly workers: number,
  ) {
    this.addon = memory.addon;
    this.desk = memory.desk;
    this.frame = this.desk + headerBytes;
    const frameEnd = this.frame + frameSlots * slotBytes;
    if (frameEnd > this.desk + deskBytes) throw new RuntimeError(`a call cannot pass ${frameSlots} tensors at once`);
    this.nextFree = this.firstFree = Math.ceil(frameEnd / headerBytes) * headerBytes - this.desk;
  }

  run(effect: (index: number) => number): number {
    this.memory.leases.beforeCall();
    return this.addon.run(this.entry, this.frame, this.workers, effect);
  }

  release(): void {
    this.nextFree = this.firstFree;
    this.memory.leases.afterCall();
  }

  allocate(bytes: number): number {
    return this.addon.allocate(bytes);
  }

  reserve(bytes: number): number {
    const start = this.nextFree;
    if (start + bytes > deskBytes) return this.allocate(bytes);
    this.nextFree += (bytes + headerBytes - 1) & -headerBytes;
    return this.desk + start;
  }

  getInteger(address: number): number {
    const { words } = this.memory;
    const word = 2 * this.fetch(address);
    return words[word] + (words[word + 1] | 0) * wordValues;
  }

  setInteger(address: number, value: number): void {
    const slot = this.slotOf(address);
    this.memory.setSlot(slot, value);
    if (slot === transitSlot) this.addon.copy(address, this.desk, slotBytes);
  }

  getFloat(address: number): number {
    return this.memory.floats[this.fetch(address)];
  }

  setFloat(address: number, value: number): void {
    const slot = this.slotOf(address);
    this.memory.floats[slot] = value;
    if (slot === transitSlot) this.addon.copy(address, this.desk, slotBytes);
  }

  read(address: number, into: Elements): void {
    this.memory.read(address, into);
  }

  write(address: number, from: Elements): void {
    this.addon.copy(address, this.addon.addressOf(from), from.byteLength);
  }

  locate({ space, elements, address }: Storage): number | undefined {
    return space === this.memory && !elements ? address : undefined;
  }

  lend(storage: Storage): number {
    if (storage.space !== this.memory) {
      // An empty array lies at null, which C may neither offset nor pass to `memcpy`.
      storage.address = this.addon.addressOf(storage.data()) || this.desk;
      storage.space = this.memory;
    }
    const bytes = storage.length * byteSize(storage.dtype);
    if (this.nextFree + headerBytes > deskBytes) {
      const handle = this.allocate(headerBytes);
      if (handle !== 0) {
        this.memory.describeLent(transitSlot, storage.address, bytes);
        this.addon.copy(handle, this.desk, allocatorBytesFrom);
      }
      return handle;
    }
    this.memory.describeLent(this.nextFree >> 3, storage.address, bytes);
    return this.reserve(headerBytes);
  }

  adopt(block: number, dtype: DType, length: number): Storage {
    const lease = this.memory.leases.keep(block, length * byteSize(dtype));
    return Storage.leased(dtype, length, this.memory, block + headerBytes, lease);
  }

  /** The slot of the desk that is at this address, or else the one for values in transit. */
  private slotOf(address: number): number {
    const offset = address - this.desk;
    return offset >= 0 && offset < deskBytes ? offset >> 3 : transitSlot;
  }

  private fetch(address: number): number {
    const slot = this.slotOf(address);
    if (slot === transitSlot) this.addon.copy(this.desk, address, slotBytes);
    return slot;
  }
}
