// A synchronous device that has memory and runs no kernel, but notes all that it is asked to do.
import type { Device } from "../../src/backends/gpu/device.ts";
import { memoryOf } from "../../src/backends/gpu/memory.ts";
import { cudaTarget } from "../../src/codegen/gpu/target.ts";
import { gpuBackend } from "../../src/driver/gpus.ts";
import { nodeServices } from "../../src/driver/node/gpus.ts";
import { compileTextWith } from "../../src/tensor/api.ts";
import { hostOn } from "../support/programs.ts";

interface Memory {
  readonly name: number;
  readonly size: number;
  /** Only what has been written. */
  bytes: Uint8Array;
}

class Recorder implements Device<readonly string[], string, Memory> {
  readonly name = "cuda";
  readonly isAsynchronous = false;
  readonly overwritesOperands = true;
  readonly mostBufferBytes = Number.POSITIVE_INFINITY;
  bytes = 0;
  peakBytes = 0;
  allocations = 0;
  private log: string[] = [];

  constructor(private readonly capacity = 2 ** 40) {}

  /** What was asked for since the last time. */
  take(): string[] {
    return this.log.splice(0);
  }

  load(names: readonly string[]): readonly string[] {
    return names;
  }

  allocate(size: number): Memory | undefined {
    if (this.bytes + size > this.capacity) return undefined;
    this.bytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    return { name: this.allocations++, size, bytes: new Uint8Array() };
  }

  free({ size }: Memory): void {
    this.bytes -= size;
  }

  write(memory: Memory, offset: number, from: Uint8Array): void {
    if (offset % 4 !== 0 || offset + from.length > memory.size) throw new RangeError(`a write at ${offset}`);
    memory.bytes = Buffer.concat([memory.bytes.subarray(0, offset), from]);
    this.log.push("write");
  }

  copy(to: Memory, from: Memory): void {
    to.bytes = from.bytes;
    this.log.push("copy");
  }

  launch(kernel: string, _: number, buffers: readonly Memory[]): void {
    this.log.push(`launch ${kernel} ${buffers.map(({ name }) => name)}`);
  }

  submit(): void {
    this.log.push("submit");
  }

  read({ bytes }: Memory, into: Uint8Array): void {
    into.set(bytes.subarray(0, into.length));
    this.log.push("read");
  }

  finish(): void {
    this.log.push("finish");
  }
}

export async function recorded<F>(source: string, capacity?: number) {
  const device = new Recorder(capacity);
  const backend = gpuBackend(
    {
      device,
      description: "a recorder",
      target: cudaTarget,
      printer: async () => (all) => all.map(({ name }) => name),
    },
    { collector: nodeServices.collector },
  );
  return { device, pool: memoryOf(device).pool, ...(await compileTextWith<F>(hostOn(backend), source)) };
}
