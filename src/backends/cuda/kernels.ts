// Compiles kernels when they must first run: all that are waiting then in one file, whose binary is kept on disk.
//
// Sizes that are known only at run time give several variants of a kernel, and most are never launched.
import { present } from "../../base/invariant.ts";
import { type Handle, word } from "./bindings.ts";
import type { Gpu } from "./driver.ts";
import { Kernel } from "./kernel.ts";
import type { Nvrtc } from "./nvrtc.ts";
import { fileOf, type KernelSource, sizeTypes, symbolOf } from "./source.ts";

/** It may forget anything, and never fails. */
export interface BinaryCache {
  read(key: readonly string[]): Uint8Array | undefined;
  write(key: readonly string[], bytes: Uint8Array): void;
}

/** The kernels that have one width of `size`. Equal ones are one, whichever programs they come from. */
export class Kernels {
  private readonly byText = new Map<string, Kernel>();
  private readonly bySource = new WeakMap<KernelSource, Kernel>();
  private readonly functions = new Map<KernelSource, Handle>();
  private waiting: KernelSource[] = [];

  constructor(
    private readonly gpu: Gpu,
    private readonly nvrtc: Nvrtc,
    private readonly cache: BinaryCache,
    private readonly isWide: boolean,
  ) {}

  of(source: KernelSource): Kernel {
    return this.bySource.get(source) ?? this.meet(source);
  }

  private meet(source: KernelSource): Kernel {
    const text = `${source.threads} ${source.residentBlocks} ${source.definition}`;
    let kernel = this.byText.get(text);
    if (!kernel) {
      kernel = new Kernel(this.gpu, source, () => this.functionOf(source));
      this.byText.set(text, kernel);
      this.waiting.push(source);
    }
    this.bySource.set(source, kernel);
    return kernel;
  }

  private functionOf(source: KernelSource): Handle {
    if (!this.functions.has(source)) {
      // After a failure, a kernel is tried again by itself, so that one that cannot be compiled holds up no other.
      const sources = [...new Set([...this.waiting, source])];
      this.waiting = [];
      this.load(sources);
    }
    return present(this.functions.get(source), "kernel that was just loaded");
  }

  private load(sources: readonly KernelSource[]): void {
    const { driver } = this.gpu;
    const binary = this.binaryOf(fileOf(sources, sizeTypes(this.isWide)));
    const module = word((out) => driver.cuModuleLoadData(out, binary));
    for (const [position, source] of sources.entries()) {
      const symbol = symbolOf(source, position);
      this.functions.set(
        source,
        word((out) => driver.cuModuleGetFunction(out, module, symbol)),
      );
    }
  }

  private binaryOf(file: string): Uint8Array {
    const { nvrtc, cache } = this;
    const key = [`${nvrtc.version}`, nvrtc.architecture, file];
    const kept = cache.read(key);
    if (kept) return kept;
    const binary = nvrtc.compile(file);
    cache.write(key, binary);
    return binary;
  }
}
