// The native back end: loop IR to C, C to a shared library, and the library into this process.
import type { Manifest } from "../../abi/manifest.ts";
import { counted } from "../../base/counted.ts";
import { messageOf } from "../../base/invariant.ts";
import type { LoopModule } from "../../codegen/loop/ir.ts";
import type { Target } from "../../codegen/target.ts";
import type { Effects } from "../../runtime/effects.ts";
import type { Executable } from "../../runtime/executable.ts";
import { marshalled } from "../../runtime/marshal/index.ts";
import type { Machine } from "../../runtime/marshal/machine.ts";
import { Storage } from "../../runtime/storage.ts";
import { loadAddon, targetOf } from "./addon.ts";
import { NativeMachine, NativeMemory } from "./machine.ts";
import { printFiles } from "./print/files.ts";
import { usableCores } from "./processor.ts";
import { type Build, CompilerError, Toolchain } from "./toolchain/index.ts";

export { CompilerError, compilerStarts } from "./toolchain/index.ts";

export interface NativeOptions {
  readonly cacheFolder: string;
  /** A program and any flags of its own, as in `CC`. */
  readonly compiler?: string;
  /** By default, one for each core that the process may use. */
  readonly threads?: number;
}

/** Plain data: it survives JSON. */
export interface NativeArtifact {
  /** A file in the cache. */
  readonly library: string;
  readonly manifest: Manifest;
}

const mountedWithoutExecution = /failed to map segment/;

const memories = new Map<string, NativeMemory>();

/** A file that does not load may need system libraries that have since changed, so it is built once more. */
function buildAndLoad<Loaded>(
  toolchain: Toolchain,
  build: () => Build,
  load: (path: string, name: string) => Loaded,
): Loaded {
  for (let isRetry = false; ; isRetry = true) {
    const name = toolchain.finish(build);
    try {
      const found = toolchain.store.find(name);
      if (!found) throw new Error("it has gone from the cache");
      return load(found.path, name);
    } catch (fault) {
      const reason = messageOf(fault);
      toolchain.store.discard(name);
      if (mountedWithoutExecution.test(reason)) toolchain.store.giveUp(`no code may run from there: ${reason}`);
      if (!isRetry) continue;
      const notes = [`note: ${reason}`];
      throw new CompilerError(`cannot load what the C compiler \`${toolchain.compiler}\` made`, undefined, { notes });
    }
  }
}

export class NativeBackend {
  readonly target: Target;
  /** Artifacts can be shared by back ends with the same key. */
  readonly key: string;
  readonly description: string;
  private readonly toolchain: Toolchain;
  private readonly memory: NativeMemory;
  private readonly threads: number;

  constructor({ cacheFolder, compiler, threads = usableCores() }: NativeOptions) {
    const toolchain = new Toolchain(compiler || "cc", cacheFolder);
    this.toolchain = toolchain;
    this.key = toolchain.key;
    this.threads = threads;
    this.memory =
      memories.get(this.key) ??
      buildAndLoad(
        toolchain,
        () => toolchain.addon(),
        (path) => new NativeMemory(loadAddon(path)),
      );
    memories.set(this.key, this.memory);
    this.target = targetOf(this.memory.addon);
    this.description = `${toolchain.compiler}, ${8 * this.target.vectorBytes}-bit vectors, ${counted(threads, "thread")}`;
  }

  /** `target` is the one that the module was scheduled for. Any will run here, but only this processor's runs fast. */
  compile(module: LoopModule, target = this.target): NativeArtifact {
    const { toolchain } = this;
    const { manifest, start } = this.build(module, target);
    return buildAndLoad(toolchain, start, (path, library) => {
      this.memory.addon.open(path);
      return { library, manifest };
    });
  }

  /** The steps of `compile`, for a caller that will not wait for them. */
  build(module: LoopModule, target = this.target): { manifest: Manifest; start(): Build } {
    const { manifest, files, reusable } = printFiles(module, target, usableCores());
    return { manifest, start: () => this.toolchain.library(files, reusable) };
  }

  /** Undefined if the library has gone from the cache or is damaged: compile the module again. */
  machine({ library, manifest }: NativeArtifact): Machine | undefined {
    const entry = this.entryOf(library);
    return entry === undefined ? undefined : new NativeMachine(this.memory, entry, manifest.frameSlots, this.threads);
  }

  /** Undefined when `machine` is. */
  load(artifact: NativeArtifact, effects: Effects): Executable | undefined {
    const machine = this.machine(artifact);
    return machine && marshalled(artifact.manifest, machine, effects);
  }

  /** Calls can read JavaScript's memory, so donated elements stay there, and a checkpoint is never held twice. */
  place(storages: readonly Storage[], donated: ReadonlySet<Storage>): Storage[] {
    return storages.map((storage) =>
      donated.has(storage) && storage.elements
        ? Storage.of(storage.dtype, storage.elements)
        : this.memory.place(storage),
    );
  }

  private entryOf(library: string): number | undefined {
    const { store } = this.toolchain;
    const found = store.find(library);
    try {
      return found && this.memory.addon.open(found.path);
    } catch {
      store.discard(library);
      return undefined;
    }
  }
}

/** Builds the addon if the cache lacks it, which also shows that the compiler works. Throws a `CompilerError` if not. */
export const openNative = (options: NativeOptions): NativeBackend => new NativeBackend(options);
