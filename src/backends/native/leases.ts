// Lets results stay in the blocks that they were computed in, and takes the blocks back when nothing refers to them.
//
// Finalizers do not run inside a synchronous loop. So the addon polls weak references, and when enough has been handed
// out we ask V8 for a collection. A minor one is nearly always enough, since most results die young.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Addon } from "./addon.ts";

const kilobyte = 1024;
const megabyte = 1024 * kilobyte;

/** Small results share a lease until it holds this much: the most that one of them can keep from being reused. */
const sharedBytes = 128 * kilobyte;
/** Small enough for recycled blocks to be in the last cache, and large enough for collections to cost little. */
const collectEvery = 8 * megabyte;
const leastGarbageForMajor = 64 * megabyte;
const idleMilliseconds = 5000;

type Collector = (options?: { type: "minor" }) => void;

function exposeCollector(): Collector {
  setFlagsFromString("--expose-gc");
  const collector: Collector = runInNewContext("gc");
  setFlagsFromString("--no-expose-gc");
  return collector;
}

class Lease {
  readonly address: number;
  bytes = 0;

  constructor(addon: Addon) {
    this.address = addon.lease(this);
  }
}

export class Leases {
  private shared: Lease | undefined;
  private collector: Collector | undefined;
  private bytesSinceSweep = 0;
  private sweepAt = collectEvery;
  private bytesAfterMajor = 0;
  private wasCalled = false;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly addon: Addon) {}

  /** The block stays as it is for as long as the returned object is alive. */
  keep(block: number, bytes: number): object {
    const lease = bytes >= sharedBytes ? new Lease(this.addon) : this.sharedLease();
    const held = this.addon.keep(lease.address, block);
    lease.bytes += held;
    this.bytesSinceSweep += held;
    return lease;
  }

  /** By the start of a call, its caller has usually let go of the last one's result. */
  beforeCall(): void {
    if (this.bytesSinceSweep >= this.sweepAt) this.recycle();
    if (this.wasCalled) return;
    this.wasCalled = true;
    this.idleTimer ??= setInterval(() => this.tidyIfIdle(), idleMilliseconds).unref();
  }

  private sharedLease(): Lease {
    if (!this.shared || this.shared.bytes >= sharedBytes) this.shared = new Lease(this.addon);
    return this.shared;
  }

  private recycle(): void {
    this.collector ??= exposeCollector();
    this.shared = undefined;
    this.collector({ type: "minor" });
    let live = this.addon.sweep();
    this.bytesAfterMajor = Math.min(this.bytesAfterMajor, live);
    if (live > 2 * this.bytesAfterMajor + leastGarbageForMajor) {
      this.collector();
      live = this.bytesAfterMajor = this.addon.sweep();
    }
    this.bytesSinceSweep = 0;
    // A sweep visits every lease, so sweeps grow rarer as more are kept.
    this.sweepAt = Math.max(collectEvery, live / 8);
  }

  private tidyIfIdle(): void {
    if (!this.wasCalled) {
      this.shared = undefined;
      this.addon.sweep();
      this.addon.trim();
    }
    this.wasCalled = false;
  }
}
