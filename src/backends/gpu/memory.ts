// A device's memory as its users see it: tensors stay there between calls, and nothing is freed by hand.
//
// Finalizers do not run inside a synchronous loop. So each block is handed out under a weak reference, and those are
// polled once enough has been handed out, or when memory runs short.

import { bytesOf } from "../../base/bytes.ts";
import type { DType, Elements } from "../../base/dtype.ts";
import { OutOfMemory, UnreadTensor } from "../../runtime/error.ts";
import { type AddressSpace, type GpuName, Storage } from "../../runtime/storage.ts";
import type { Device } from "./device.ts";
import { type Block, Pool } from "./pool.ts";
import { type Member, Roster } from "./roster.ts";

/** What a platform can do about garbage without returning to its event loop. */
export interface Collector {
  /** Lets go of the objects that were given weak references in this turn of the event loop. */
  unpin(): void;
  collect(): void;
}

/** A full collection takes tens of milliseconds, so one is asked for only when this much more may be garbage. */
const leastGarbage = { bytes: 2 ** 28, blocks: 2 ** 14 };

/** A weak reference takes microseconds to make, so the results of a call share one until they add up to this much. */
const sharedBytes = 2 ** 18;

/** Blocks stay lent for as long as something refers to this. */
export class Tenant {
  readonly weak = new WeakRef(this);
  bytes = 0;
}

interface Lease extends Member {
  readonly tenant: WeakRef<Tenant>;
  readonly block: Block;
}

/** Where the elements of one `Storage` are. */
export class Resident implements AddressSpace {
  readonly device: GpuName;
  indexLimit: number | undefined;
  /** The host's copy: of a scalar that it computed, or of what a call had to look at. */
  known: Elements | undefined;
  /** Absent for a scalar that the host computed, until a kernel needs it. */
  lease: Lease | undefined;
  tenant: Tenant | undefined;
  /** Untouched memory of the block's size, which shows a collector that cannot be asked how much it could free. */
  ballast: ArrayBuffer | undefined;

  constructor(readonly memory: DeviceMemory) {
    this.device = memory.device.name;
  }

  read(_: number, into: Elements): void {
    if (!this.known && this.memory.device.isAsynchronous) {
      throw new UnreadTensor(this.device, async () => {
        await this.download(into);
        this.known = into;
      });
    }
    this.copy(into);
  }

  download(into: Elements): void | Promise<void> {
    const [copying, verdicts] = [this.copy(into), this.memory.verdicts()];
    return verdicts ? Promise.all([copying, verdicts]).then(() => {}) : copying;
  }

  private copy(into: Elements): void | Promise<void> {
    if (this.known) bytesOf(into).set(bytesOf(this.known));
    else if (this.lease && into.length > 0) return this.memory.device.read(this.lease.block.buffer, bytesOf(into));
  }

  release(): void {
    if (this.lease) this.memory.end(this.lease);
    this.lease = this.tenant = this.ballast = undefined;
  }
}

const showBytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export class DeviceMemory {
  readonly pool: Pool;
  private readonly leases = new Roster<Lease>();
  private leasedBytes = 0;
  private pinned = 0;
  private shared: Tenant | undefined;
  private sweepAt = leastGarbage;
  /** The first fault among the checks that nobody has waited for, if there is one. */
  private unheard: Promise<unknown> | undefined;

  constructor(
    readonly device: Device,
    private readonly collector?: Collector,
  ) {
    this.pool = new Pool(device);
  }

  /** A block with one holder. */
  allocate(bytes: number, isResult = false): Block {
    const { pool, device } = this;
    let block = pool.take(bytes, isResult);
    if (!block && bytes <= device.mostBufferBytes) {
      this.sweep();
      block = pool.take(bytes, isResult);
    }
    if (block) return block;
    const note =
      bytes > device.mostBufferBytes
        ? `note: one tensor on this device may have ${device.mostBufferBytes} bytes at most`
        : `note: tensors already take ${showBytes(pool.usedBytes)} there`;
    throw new OutOfMemory(`out of memory on \`${device.name}\`: cannot allocate ${bytes} bytes`, undefined, {
      notes: [note],
    });
  }

  /** A block with one holder. */
  upload(elements: Elements, isResult = false): Block {
    const block = this.allocate(elements.byteLength, isResult);
    if (elements.length > 0) this.device.write(block.buffer, 0, bytesOf(elements));
    return block;
  }

  /** Keeps one hold on a block for as long as `tenant` is alive. */
  lend(block: Block, tenant: Tenant): Lease {
    if (tenant.bytes === 0) this.pinned++;
    tenant.bytes += block.capacity;
    this.leasedBytes += block.capacity;
    return this.leases.add({ tenant: tenant.weak, block, place: 0 });
  }

  /** A loss is often kept for long, and must keep nothing else. */
  private settle(resident: Resident, block: Block, length: number): Lease {
    const sharesTenant = length > 1 && block.capacity < sharedBytes;
    if (sharesTenant && (!this.shared || this.shared.bytes >= sharedBytes)) this.shared = new Tenant();
    resident.tenant = (sharesTenant && this.shared) || new Tenant();
    resident.lease = this.lend(block, resident.tenant);
    return resident.lease;
  }

  end(lease: Lease): void {
    this.leases.remove(lease);
    this.leasedBytes -= lease.block.capacity;
    this.pool.drop(lease.block);
  }

  /** Takes over one hold on the block. */
  adopt(block: Block, dtype: DType, length: number, indexLimit?: number): Storage {
    const resident = new Resident(this);
    this.settle(resident, block, length);
    resident.indexLimit = indexLimit;
    if (!this.collector && block.capacity >= 2 ** 16)
      resident.ballast = new ArrayBuffer(Math.min(block.capacity, 2 ** 26));
    return Storage.placed(dtype, length, resident, 0, resident);
  }

  /** A tensor of one element, which costs the device nothing unless a kernel comes to need it. */
  scalar(dtype: DType, element: Elements): Storage {
    const resident = new Resident(this);
    resident.known = element;
    return Storage.placed(dtype, 1, resident, 0, resident);
  }

  residentOf({ space }: Storage): Resident | undefined {
    return space instanceof Resident && space.memory === this ? space : undefined;
  }

  /** One more hold on a block with these elements, which are copied to the device unless they are there. */
  hold(storage: Storage): Block {
    const resident = this.residentOf(storage);
    if (!resident) return this.upload(storage.read());
    const { block } = resident.lease ?? this.settle(resident, this.upload(storage.read(), true), 1);
    block.holders++;
    return block;
  }

  /** No block is written while it has two holders, so a storage that is here already shares its block with its copy. */
  place(storage: Storage): Storage {
    const { dtype, length } = storage;
    const resident = this.residentOf(storage);
    if (length === 1 && !resident?.lease) return this.scalar(dtype, storage.read().slice());
    const indexLimit = resident ? resident.indexLimit : limitOf(storage.read());
    return this.adopt(resident ? this.hold(storage) : this.upload(storage.read(), true), dtype, length, indexLimit);
  }

  /** Takes the outcome of a check that the work has gone on without: its fault, or nothing. It never rejects. */
  expect(outcome: Promise<unknown>): void {
    this.unheard = this.unheard?.then((earlier) => earlier ?? outcome) ?? outcome;
  }

  /** Rejects if a check has failed since the last call. */
  verdicts(): Promise<void> | undefined {
    const { unheard } = this;
    this.unheard = undefined;
    return unheard?.then((fault) => (fault ? Promise.reject(fault) : undefined));
  }

  /** By the start of a call, its caller has usually let go of the last one's result. */
  beforeCall(): void {
    this.shared = undefined;
    if (this.leasedBytes >= this.sweepAt.bytes || this.leases.members.length >= this.sweepAt.blocks) this.sweep();
    else if (this.pinned >= leastGarbage.blocks) this.unpin();
  }

  private unpin(): void {
    this.collector?.unpin();
    this.pinned = 0;
  }

  private sweep(): void {
    this.unpin();
    this.collector?.collect();
    const ended = this.leases.members.filter(({ tenant }) => tenant.deref() === undefined);
    for (const lease of ended.sort((a, b) => b.block.age - a.block.age)) this.end(lease);
    // With no collection to pay for, looking is cheap, and is done far more often.
    const share = this.collector ? 1 : 1 / 8;
    // A large GPU fills the least amount in far less time than a collection takes.
    const affordable = (this.device.totalBytes ?? 0) / 16;
    this.sweepAt = {
      bytes: this.leasedBytes + share * Math.max(leastGarbage.bytes, this.leasedBytes / 2, affordable),
      blocks: this.leases.members.length + share * Math.max(leastGarbage.blocks, this.leases.members.length),
    };
  }
}

const memories = new WeakMap<Device, DeviceMemory>();

/** All programs on one device share it, so that the results of one are at hand for another. */
export function memoryOf(device: Device, collector?: Collector): DeviceMemory {
  const memory = memories.get(device) ?? new DeviceMemory(device, collector);
  memories.set(device, memory);
  return memory;
}

/** A number that all the elements lie below, if they could be indices. Halves are compared, since bigints are slow. */
function limitOf(elements: Elements): number | undefined {
  if (!(elements instanceof BigInt64Array)) return undefined;
  const halves = new Uint32Array(elements.buffer, elements.byteOffset, 2 * elements.length);
  let greatest = -1;
  for (let low = 0; low < halves.length; low += 2)
    greatest = Math.max(greatest, halves[low] + halves[low + 1] * 2 ** 32);
  return greatest + 1;
}
