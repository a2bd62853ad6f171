// Tensors that stay in the Wasm memory between calls: placed weights, and results that stand for donated arguments.
//
// JavaScript cannot learn inside a synchronous loop that an object has died. So when too much has piled up, the tensors
// that were used longest ago are moved out to JavaScript's memory, where the collector takes those that are garbage.

import { bytesOf } from "../../base/bytes.ts";
import { byteSize, type DType, type Elements } from "../../base/dtype.ts";
import { outOfMemory, usedAfterDonation } from "../../runtime/error.ts";
import { type AddressSpace, Storage } from "../../runtime/storage.ts";
import type { Heap } from "./heap.ts";

/** What a resident costs beyond its block. */
const overheadBytes = 1024;
const leastAllowance = 16 * 2 ** 20;
/** Leaves a call half of the memory. */
const mostAllowance = 2 ** 31;

/** The residents of one kind, least recently used first. */
class Roll {
  readonly members = new Set<Resident>();
  bytes = 0;

  add(resident: Resident): void {
    this.remove(resident);
    this.members.add(resident);
    this.bytes += resident.bytes + overheadBytes;
  }

  remove(resident: Resident): void {
    if (this.members.delete(resident)) this.bytes -= resident.bytes + overheadBytes;
  }
}

const abandoned = new FinalizationRegistry<Resident>((resident) => resident.release());

/** One pinned block. It must not refer to its storage, or that could never be collected. */
class Resident implements AddressSpace {
  /** The whole block, once it has been moved out. */
  evicted: Uint8Array | undefined;

  constructor(
    readonly heap: Heap,
    readonly roll: Roll,
    private readonly block: number,
    readonly bytes: number,
  ) {}

  read(address: number, into: Elements): void {
    const start = address - this.block;
    if (this.evicted) bytesOf(into).set(this.evicted.subarray(start, start + into.byteLength));
    else this.heap.read(address, into);
  }

  release(): void {
    if (!this.roll.members.has(this)) return;
    abandoned.unregister(this);
    this.roll.remove(this);
    this.heap.unpin(this.block, this.bytes);
  }

  evict(): void {
    const copy = new Uint8Array(this.bytes);
    this.heap.read(this.block, copy);
    this.evicted = copy;
    this.release();
  }
}

export class Residents {
  private readonly placed = new Roll();
  private readonly heirs = new Roll();
  /** How much the heirs of earlier calls may hold. It grows by each one that proves to be alive after its eviction. */
  private allowance = leastAllowance;
  private heirBytesOfCall = 0;

  constructor(private readonly heap: Heap) {}

  /** Where a storage's elements lie in this memory, if they do. Counts as a use. */
  locate({ space, address }: Storage): number | undefined {
    if (!(space instanceof Resident) || space.heap !== this.heap) return undefined;
    const bytes = space.roll === this.heirs ? space.bytes + overheadBytes : 0;
    if (space.evicted) {
      this.allowance = Math.min(this.allowance + bytes, mostAllowance);
      return undefined;
    }
    space.roll.add(space);
    this.heirBytesOfCall += bytes;
    return address;
  }

  /** Lets a block of the call in progress outlive it. */
  keep(block: number, data: number, dtype: DType, length: number): Storage {
    const resident = new Resident(this.heap, this.heirs, block, this.heap.keep(block));
    this.heirBytesOfCall += resident.bytes + overheadBytes;
    return Storage.leased(dtype, length, resident, data, this.admit(resident));
  }

  afterCall(): void {
    const limit = this.allowance + this.heirBytesOfCall;
    this.heirBytesOfCall = 0;
    if (this.heirs.bytes <= limit) return;
    for (const oldest of this.heirs.members) {
      if (this.heirs.bytes <= limit) break;
      oldest.evict();
    }
  }

  /** Copies storages in, between calls. Earlier residents make way only if there is no room. */
  place(storages: readonly Storage[], donated: ReadonlySet<Storage>): Storage[] {
    let earlier: Resident[] | undefined;
    const made: Storage[] = [];
    const pin = (bytes: number): number => {
      for (let block = this.heap.pin(bytes); ; block = this.heap.pin(bytes)) {
        if (block !== 0) return block;
        const all = [...this.placed.members];
        earlier ??= [...this.heirs.members, ...all.slice(0, all.length - made.length)].reverse();
        const oldest = earlier.pop();
        if (!oldest) {
          for (const storage of made) storage.spend();
          outOfMemory(bytes, ["note: Wasm has 4 GiB of memory at most; the native back end can use all that there is"]);
        }
        oldest.evict();
      }
    };
    for (const source of storages) {
      const { dtype, length } = source;
      const bytes = length * byteSize(dtype);
      if (source.isSpent) usedAfterDonation("this tensor");
      const block = pin(bytes);
      // Each donated tensor goes before the next is copied, so that a checkpoint is not held twice.
      if (donated.has(source)) source.drain((elements) => this.heap.write(block, elements));
      else this.heap.write(block, source.read());
      const resident = new Resident(this.heap, this.placed, block, bytes);
      made.push(Storage.placed(dtype, length, resident, block, this.admit(resident)));
    }
    return made;
  }

  /** Gives the lease: an object whose death ends the resident. */
  private admit(resident: Resident): object {
    const lease = {};
    resident.roll.add(resident);
    abandoned.register(lease, resident, resident);
    return lease;
  }
}
