// Lets results stay in the blocks that they were computed in, and takes the blocks back when nothing refers to them.
//
// Finalizers do not run inside a synchronous loop. So the addon polls weak references, and when enough has been handed
// out we ask V8 for a collection. A minor one is nearly always enough, since most results die young.
import type { Addon } from "./addon.ts";
import { type Collector, exposeCollector } from "./collector.ts";

const kilobyte = 1024;
const megabyte = 1024 * kilobyte;

/** Small results share a lease until it holds this much: the most that one of them can keep from being reused. */
const sharedBytes = 128 * kilobyte;
const sharedBlocks = 256;
/** Small enough for recycled blocks to be in the last cache, and large enough for collections to cost little. */
const collectEvery = 8 * megabyte;
/** A collection takes about as long as writing a megabyte or two, so large results get up to twice the room. */
const leastCallsPerCollection = 4;
const leastGarbageForMajor = 64 * megabyte;
const idleMilliseconds = 5000;

class Lease {
  readonly address: number;
  /** What has been put under it. */
  bytes = 0;
  blocks = 0;

  constructor(addon: Addon, capacity: number) {
    this.address = addon.lease(this, capacity);
  }
}

export class Leases {
  private shared: Lease | undefined;
  /** The leases and blocks that the addon has yet to hear of: one call tells it of them all. */
  private readonly pairs = new Float64Array(1024);
  private readonly pairsAddress: number;
  private pairsLength = 0;
  private collector: Collector | undefined;
  private leasedBytes = 0;
  private lastCallBytes = 0;
  private sweepAt = collectEvery;
  private bytesAfterMajor = 0;
  private wasCalled = false;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly addon: Addon) {
    this.pairsAddress = addon.addressOf(this.pairs);
  }

  /** The block stays as it is for as long as the returned object is alive. */
  keep(block: number, bytes: number): object {
    const lease = bytes >= sharedBytes ? new Lease(this.addon, 1) : this.sharedLease();
    lease.bytes += bytes;
    lease.blocks++;
    if (this.pairsLength === this.pairs.length) {
      this.addon.keep(this.pairsAddress, this.pairsLength);
      this.pairsLength = 0;
    }
    this.pairs[this.pairsLength++] = lease.address;
    this.pairs[this.pairsLength++] = block;
    return lease;
  }

  afterCall(): void {
    const before = this.leasedBytes;
    this.leasedBytes = this.addon.release(this.pairsAddress, this.pairsLength);
    this.pairsLength = 0;
    this.lastCallBytes = this.leasedBytes - before;
    // A short result can lie in a large block, as when few elements pass a filter.
    if (this.lastCallBytes >= sharedBytes) this.shared = undefined;
  }

  /** By the start of a call, its caller has usually let go of the last one's result. */
  beforeCall(): void {
    if (this.leasedBytes >= this.sweepAt) this.recycle();
    if (this.wasCalled) return;
    this.wasCalled = true;
    this.idleTimer ??= setInterval(() => this.tidyIfIdle(), idleMilliseconds).unref();
  }

  private sharedLease(): Lease {
    const { shared } = this;
    if (shared && shared.bytes < sharedBytes && shared.blocks < sharedBlocks) return shared;
    this.shared = new Lease(this.addon, sharedBlocks);
    return this.shared;
  }

  private recycle(): void {
    this.collector ??= exposeCollector();
    this.shared = undefined;
    this.collector({ type: "minor" });
    this.sweep();
    if (this.leasedBytes > 2 * this.bytesAfterMajor + leastGarbageForMajor) {
      this.collector();
      this.sweep();
      this.bytesAfterMajor = this.leasedBytes;
    }
  }

  private sweep(): void {
    this.leasedBytes = this.addon.sweep();
    this.bytesAfterMajor = Math.min(this.bytesAfterMajor, this.leasedBytes);
    const forLargeResults = Math.min(leastCallsPerCollection * this.lastCallBytes, 2 * collectEvery);
    // A sweep visits every lease, so sweeps grow rarer as more are kept.
    this.sweepAt = this.leasedBytes + Math.max(collectEvery, forLargeResults, this.leasedBytes / 8);
  }

  private tidyIfIdle(): void {
    if (!this.wasCalled) {
      this.shared = undefined;
      this.sweep();
      this.addon.trim();
    }
    this.wasCalled = false;
  }
}
