// Code that must run the moment it is asked for. It starts on a back end that compiles at once, and moves to a faster
// one, between two calls, once it has done enough work to repay that one's compiler.
import { encodeModule } from "../../backends/wasm/encode/module.ts";
import { type WasmBackend, wasmTarget } from "../../backends/wasm/index.ts";
import { generate } from "../../codegen/index.ts";
import type { Program } from "../../ir/ops.ts";
import type { Effects } from "../../runtime/effects.ts";
import type { Executable, Tree, Wrap } from "../../runtime/executable.ts";
import type { StoredTensor } from "../../runtime/storage.ts";
import { cachedCode } from "../cached.ts";
import type { Backend, CodeCache, Compiler } from "../host.ts";

/** A back end whose compiler is loaded. */
export interface Tier {
  readonly name: Backend["name"];
  readonly compile: Compiler;
  readonly cache?: CodeCache;
}

/** A back end whose compiler nobody waits for. If that fails, its code simply never arrives. */
export interface BackgroundTier {
  readonly name: Backend["name"];
  restore(key: readonly string[]): Executable | undefined;
  /** `deliver` is called from a later `poll`. */
  request(key: readonly string[], lower: () => Program, deliver: (executable: Executable) => void): void;
  poll(): void;
}

export interface Tiers {
  readonly first: Tier;
  readonly second?: BackgroundTier;
  readonly effects: Effects;
}

export const wasmTier = (wasm: WasmBackend, store?: Pick<CodeCache, "read" | "write">): Tier => ({
  name: "wasm",
  compile(program, effects) {
    const artifact = encodeModule(generate(program, wasmTarget));
    return { executable: wasm.load(artifact, effects), artifact };
  },
  cache: store && { ...store, restore: (artifact, effects) => wasm.load(artifact, effects) },
});

/** Preparing a compile takes the caller about this long. */
const worthCompilingMilliseconds = 20;
/** In a process that has worked for this long, far less is enough: each change of tier between two calls is a copy. */
const busyMilliseconds = 100;
const worthCompilingWhenBusy = 1;
const pollEveryMilliseconds = 2;

/** A small call that takes longer than this was interrupted, or was the first, and is no reason to compile. */
function mostMilliseconds(sizes: readonly number[], leaves: readonly StoredTensor[]): number {
  let elements = 0;
  for (const size of sizes) elements += size;
  for (const { storage } of leaves) elements += storage.length;
  return 0.02 + elements / 5000;
}

let millisecondsInFirstTier = 0;
let nextPoll = 0;

export class TieredCode {
  executable: Executable;
  tier: Backend["name"];
  /** Absent once there is nowhere to move to. */
  private next: BackgroundTier | undefined;
  private milliseconds = 0;
  private isRequested = false;

  constructor(
    { first, second, effects }: Tiers,
    private readonly key: readonly string[],
    private readonly lower: () => Program,
  ) {
    const fast = second?.restore(key);
    this.next = fast ? undefined : second;
    this.tier = second && fast ? second.name : first.name;
    this.executable = fast ?? cachedCode(first.cache, key, effects, () => first.compile(lower(), effects));
  }

  run<Tensor>(sizes: readonly number[], leaves: readonly StoredTensor[], wrap: Wrap<Tensor>): Tree<Tensor> {
    if (!this.next) return this.executable.run(sizes, leaves, wrap);
    const start = this.considerMoving(this.next);
    const result = this.executable.run(sizes, leaves, wrap);
    const taken = Math.min(performance.now() - start, mostMilliseconds(sizes, leaves));
    this.milliseconds += taken;
    millisecondsInFirstTier += taken;
    return result;
  }

  /** Gives the time at its end. */
  private considerMoving(next: BackgroundTier): number {
    const enough = millisecondsInFirstTier > busyMilliseconds ? worthCompilingWhenBusy : worthCompilingMilliseconds;
    if (!this.isRequested && this.milliseconds > enough) {
      this.isRequested = true;
      nextPoll = 0;
      next.request(this.key, this.lower, (executable) => {
        [this.executable, this.tier, this.next] = [executable, next.name, undefined];
      });
    }
    const now = performance.now();
    if (now < nextPoll) return now;
    next.poll();
    nextPoll = performance.now() + pollEveryMilliseconds;
    return nextPoll - pollEveryMilliseconds;
  }
}
