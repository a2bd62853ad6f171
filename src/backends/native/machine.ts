// The addon as a `Machine`. A call into the addon costs as much as a hundred instructions, so the frame and the handles
// of the arguments lie in an ArrayBuffer, the desk, which JavaScript reads and writes directly.
import { headerBytes, slotBytes } from "../../abi/memory.ts";
import { byteSize, type DType, type Elements } from "../../base/dtype.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { Machine } from "../../runtime/machine.ts";
import { type AddressSpace, Storage } from "../../runtime/storage.ts";
import type { Addon } from "./addon.ts";
import { Leases } from "./leases.ts";

const deskBytes = 1 << 20;
const wordValues = 2 ** 32;

/** One thread's side of the addon, which all its modules share. */
export class NativeMemory implements AddressSpace {
  /** The first slot is for values in transit, and the frame follows. */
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
}

export class NativeMachine implements Machine {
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
    this.frame = this.desk + slotBytes;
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
    this.addon.release();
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
    const { words } = this.memory;
    const slot = this.slotOf(address);
    words[2 * slot] = value;
    words[2 * slot + 1] = Math.floor(value / wordValues);
    if (slot === 0) this.addon.copy(address, this.desk, slotBytes);
  }

  getFloat(address: number): number {
    return this.memory.floats[this.fetch(address)];
  }

  setFloat(address: number, value: number): void {
    const slot = this.slotOf(address);
    this.memory.floats[slot] = value;
    if (slot === 0) this.addon.copy(address, this.desk, slotBytes);
  }

  read(address: number, into: Elements): void {
    this.memory.read(address, into);
  }

  write(address: number, from: Elements): void {
    this.addon.copy(address, this.addon.addressOf(from), from.byteLength);
  }

  addressOf(storage: Storage): number {
    if (storage.space !== this.memory) {
      storage.address = this.addon.addressOf(storage.data());
      storage.space = this.memory;
    }
    return storage.address;
  }

  adopt(block: number, dtype: DType, length: number): Storage {
    const lease = this.memory.leases.keep(block, length * byteSize(dtype));
    return Storage.leased(dtype, length, this.memory, block + headerBytes, lease);
  }

  /** The slot of the desk that is at this address, or else the one for values in transit. */
  private slotOf(address: number): number {
    const offset = address - this.desk;
    return offset >= 0 && offset < deskBytes ? offset >> 3 : 0;
  }

  private fetch(address: number): number {
    const slot = this.slotOf(address);
    if (slot === 0) this.addon.copy(this.desk, address, slotBytes);
    return slot;
  }
}
