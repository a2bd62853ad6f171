// The tiers of eager code under Node: Wasm and then native code, unless `QUOIN_BACKEND` names one back end.
import { printKernel } from "../../backends/cuda/print.ts";
import { interpreted } from "../../backends/interp/index.ts";
import { CompilerError, type NativeArtifact, type NativeBackend, openNative } from "../../backends/native/index.ts";
import { usableCores } from "../../backends/native/processor.ts";
import { BackgroundBuild } from "../../backends/native/toolchain/background.ts";
import { Toolchain } from "../../backends/native/toolchain/index.ts";
import { WasmBackend } from "../../backends/wasm/index.ts";
import { roomInContainer, startNodeWorker } from "../../backends/wasm/node-worker.ts";
import { generate } from "../../codegen/index.ts";
import { cacheFolder } from "../../disk/cache-folder.ts";
import type { Program } from "../../ir/ops.ts";
import { Effects } from "../../runtime/effects.ts";
import type { Executable } from "../../runtime/executable.ts";
import type { GpuName } from "../../runtime/storage.ts";
import { currentWorld, inTurn } from "../../runtime/world.ts";
import { type EagerGpu, eagerGpu, eagerWebGpu } from "../eager/gpu.ts";
import { type BackgroundTier, type Tier, type Tiers, wasmTier } from "../eager/tiers.ts";
import type { BackendChoice } from "../host.ts";
import {
  bytesOfArtifact,
  chosenBackend,
  chosenThreads,
  nativeCache,
  nativeCompiler,
  nativeOptions,
  sharedWasm,
} from "./backends.ts";
import { diskCache } from "./cache.ts";
import { nodeEffectHost } from "./effects.ts";
import { cuda, nodeServices, nodeWebGpu } from "./gpus.ts";

interface Request {
  readonly key: readonly string[];
  readonly lower: () => Program;
  readonly deliver: (executable: Executable) => void;
}

interface Job {
  readonly build: BackgroundBuild;
  /** Takes the name of the file that was built. */
  finish(name: string): void;
}

class BackgroundNative implements BackgroundTier {
  readonly name = "native";
  /** Absent until the addon has been built. */
  private native: NativeBackend | undefined;
  private isBroken = false;
  private readonly waiting: Request[] = [];
  private jobs: Job[] = [];
  private readonly mostJobs = Math.max(2, Math.min(usableCores(), 8));

  constructor(
    private readonly toolchain: Toolchain,
    private readonly threads: number,
    private readonly effects: Effects,
  ) {
    if (toolchain.store.find(toolchain.addonName)) this.open();
  }

  restore(key: readonly string[]): Executable | undefined {
    const cache = this.native && nativeCache(this.native);
    const kept = cache?.read(key);
    return kept && cache?.restore(kept, this.effects);
  }

  request(key: readonly string[], lower: () => Program, deliver: Request["deliver"]): void {
    if (!this.isBroken) this.waiting.push({ key, lower, deliver });
  }

  poll(): void {
    if (this.waiting.length > 0 && !this.isBroken) this.startOne();
    if (this.jobs.length > 0) this.jobs = this.jobs.filter((job) => this.isRunning(job));
  }

  private open(): void {
    this.native = unlessCompilerFails(() => openNative(nativeOptions(this.threads)));
    this.isBroken = !this.native;
  }

  /** One at a time, since generating the C holds the caller up. */
  private startOne(): void {
    const { native, jobs } = this;
    if (!native && jobs.length === 0)
      jobs.push({ build: new BackgroundBuild(this.toolchain.addon()), finish: () => this.open() });
    const request = native && jobs.length < this.mostJobs && this.waiting.shift();
    if (!request) return;
    const { manifest, start } = native.build(generate(request.lower(), native.target));
    const finish = (library: string) => {
      const artifact: NativeArtifact = { library, manifest };
      const executable = native.load(artifact, this.effects);
      if (!executable) return;
      nativeCache(native).write(request.key, bytesOfArtifact(artifact));
      request.deliver(executable);
    };
    jobs.push({ build: new BackgroundBuild(start()), finish });
  }

  private isRunning({ build, finish }: Job): boolean {
    const progress = build.advance();
    if (progress.kind === "built") finish(progress.name);
    if (progress.kind === "failed" && !this.native) this.isBroken = true;
    return progress.kind === "running";
  }
}

function unlessCompilerFails<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (fault) {
    if (fault instanceof CompilerError) return undefined;
    throw fault;
  }
}

function nativeTier(threads: number): Tier {
  const native = inTurn(["addon"], () => openNative(nativeOptions(threads)));
  return { name: "native", compile: nativeCompiler(native, generate), cache: nativeCache(native) };
}

const cachedWasmTier = (threads: number): Tier =>
  wasmTier(
    sharedWasm(threads, () => new WasmBackend(threads, startNodeWorker, roomInContainer())),
    diskCache("wasm"),
  );

const openers: Record<
  Exclude<BackendChoice, GpuName>,
  (threads: number, effects: Effects) => Omit<Tiers, "effects">
> = {
  auto(threads, effects) {
    if (typeof WebAssembly === "undefined") return { first: nativeTier(threads) };
    // Tiers differ in their last digits, so processes that changed tier at different times would drift apart.
    if (currentWorld()) return { first: unlessCompilerFails(() => nativeTier(threads)) ?? cachedWasmTier(threads) };
    const toolchain = unlessCompilerFails(() => new Toolchain(process.env.CC || "cc", cacheFolder()));
    return { first: cachedWasmTier(threads), second: toolchain && new BackgroundNative(toolchain, threads, effects) };
  },
  native: (threads) => ({ first: nativeTier(threads) }),
  wasm: (threads) => ({ first: cachedWasmTier(threads) }),
  interp: () => ({
    first: { name: "interp", compile: (program, effects) => ({ executable: interpreted(program, effects) }) },
  }),
};

export function nodeGpus(): Record<GpuName, () => EagerGpu> {
  const [effects, { collector }] = [new Effects(nodeEffectHost), nodeServices];
  return { cuda: eagerGpu(cuda, printKernel, effects, collector), webgpu: eagerWebGpu(nodeWebGpu, effects, collector) };
}

export function nodeTiers(): Tiers {
  const effects = new Effects(nodeEffectHost);
  const choice = chosenBackend({});
  // A tensor's own device says where it is computed on, and these tiers are the processor's.
  const open = openers[choice === "cuda" || choice === "webgpu" ? "auto" : choice];
  return { ...open(chosenThreads({}, usableCores), effects), effects };
}
