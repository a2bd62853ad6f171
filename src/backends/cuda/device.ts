// An NVIDIA GPU as the executor wants it.
import type { Product } from "../../abi/device-program.ts";
import { narrowReach } from "../../codegen/loop/ir.ts";
import { OutOfMemory } from "../../runtime/error.ts";
import type { Device, ScalarArgument } from "../gpu/device.ts";
import { CudaError, hasStatus, word } from "./bindings.ts";
import { type Cublas, openCublas, valuesOf } from "./cublas.ts";
import { type Gpu, openGpu, showVersion } from "./driver.ts";
import { type BinaryCache, Kernels } from "./kernels.ts";
import { type Nvrtc, openNvrtc } from "./nvrtc.ts";
import { constants } from "./prototypes.ts";
import { Queue } from "./queue.ts";
import type { KernelSource } from "./source.ts";
import { CapturedWork, type Work } from "./work.ts";

export interface CudaBuffer {
  /** Below 2^53, as every address of a 64-bit system is unless a program asks for higher ones. */
  readonly address: number;
  readonly bytes: number;
}

const mostBlocks = 2 ** 31 - 1;
const scalarBytes = 8;

/** A copy from the host's memory cannot be part of a graph, so a scalar travels as a kernel's operand. */
const scalarWriter: KernelSource = {
  name: "quoin_write_scalar",
  threads: 32,
  parameters: ["i64", "i64", "i32"],
  isWide: false,
  routines: [],
  definition: `(u8 *to, u64 bits, i32 bytes) {
  if (threadIdx.x < bytes) to[threadIdx.x] = bits >> 8 * threadIdx.x;
}`,
};

export class CudaDevice implements Device<readonly KernelSource[], KernelSource, CudaBuffer> {
  readonly name = "cuda";
  readonly isAsynchronous = false;
  readonly overwritesOperands = true;
  /** Only its memory limits a tensor. */
  readonly mostBufferBytes = Number.MAX_SAFE_INTEGER;
  readonly totalBytes: number;
  readonly queue: Queue;
  private readonly narrow: Kernels;
  private readonly wide: Kernels;
  private readonly copying: Work;
  /** It takes long to load and much memory, so it waits for the first large product. A text says why there is none. */
  private library: Cublas | string | undefined;

  constructor(
    private readonly gpu: Gpu,
    private readonly nvrtc: Nvrtc,
    cache: BinaryCache,
  ) {
    this.totalBytes = gpu.bytes;
    this.queue = new Queue(gpu);
    [this.narrow, this.wide] = [false, true].map((isWide) => new Kernels(gpu, nvrtc, cache, isWide));
    this.copying = new CapturedWork(gpu, ([to, from, bytes]) =>
      gpu.driver.cuMemcpyDtoDAsync_v2(Number(to), Number(from), Number(bytes), gpu.stream),
    );
  }

  get description(): string {
    const { name, bytes, version } = this.gpu;
    const memory = `${Math.round(bytes / 2 ** 30)} GiB`;
    const compiler = `NVRTC ${showVersion(this.nvrtc.version)} for ${this.nvrtc.architecture}`;
    return `${name}, ${memory}, a driver for CUDA ${showVersion(version)}, ${compiler}`;
  }

  /** Loads cuBLAS, to say whether it works. */
  describeLibrary(): string {
    const { cublas } = this;
    return typeof cublas === "string" ? `no cuBLAS: ${cublas}` : `cuBLAS ${cublas.major} does large products`;
  }

  load(code: readonly KernelSource[]): readonly KernelSource[] {
    return code;
  }

  allocate(bytes: number): CudaBuffer | undefined {
    try {
      return { address: Number(word((out) => this.gpu.driver.cuMemAlloc_v2(out, bytes))), bytes };
    } catch (fault) {
      if (hasStatus(fault, constants.CUDA_ERROR_OUT_OF_MEMORY)) return undefined;
      throw fault;
    }
  }

  free({ address }: CudaBuffer): void {
    this.finish();
    this.gpu.driver.cuMemFree_v2(address);
  }

  write({ address }: CudaBuffer, offset: number, from: Uint8Array): void {
    if (from.length <= scalarBytes) {
      const bits = from.reduceRight((higher, byte) => (higher << 8n) | BigInt(byte), 0n);
      this.queue.push(this.narrow.of(scalarWriter), [1, address + offset, bits, from.length]);
      return;
    }
    this.submit();
    // Pageable memory has been copied aside by the time this returns.
    this.gpu.driver.cuMemcpyHtoDAsync_v2(address + offset, from, from.length, this.gpu.stream);
  }

  copy(to: CudaBuffer, from: CudaBuffer, bytes: number): void {
    if (bytes > 0) this.queue.push(this.copying, [to.address, from.address, bytes]);
  }

  launch(
    kernel: KernelSource,
    blocks: number,
    buffers: readonly CudaBuffer[],
    scalars: readonly ScalarArgument[],
  ): void {
    if (blocks > mostBlocks)
      throw new CudaError(`this needs ${blocks} blocks of threads, and CUDA allows ${mostBlocks}`);
    const values: ScalarArgument[] = [blocks];
    // No buffer has more elements than bytes.
    let reach = blocks * kernel.threads;
    for (const { address, bytes } of buffers) {
      values.push(address);
      reach = Math.max(reach, bytes);
    }
    for (const scalar of scalars) {
      if (kernel.parameters[values.length - 1] === "size") reach = Math.max(reach, Math.abs(Number(scalar)));
      values.push(scalar);
    }
    this.queue.push((kernel.isWide || reach > narrowReach ? this.wide : this.narrow).of(kernel), values);
  }

  multiply(product: Product<CudaBuffer, number>): boolean {
    const values = valuesOf(product);
    const cublas = values && this.cublas;
    if (!values || typeof cublas !== "object") return false;
    this.queue.push(cublas.products[product.dtype], values);
    return true;
  }

  submit(): void {
    try {
      this.queue.submit();
    } catch (fault) {
      if (!hasStatus(fault, constants.CUDA_ERROR_OUT_OF_MEMORY)) throw fault;
      throw new OutOfMemory("out of memory on `cuda`: there is no room to load or launch a kernel");
    }
  }

  read({ address }: CudaBuffer, into: Uint8Array): void {
    this.submit();
    if (into.length > 0) this.gpu.driver.cuMemcpyDtoHAsync_v2(into, address, into.length, this.gpu.stream);
    this.finish();
  }

  finish(): void {
    this.submit();
    this.gpu.driver.cuStreamSynchronize(this.gpu.stream);
  }

  private get cublas(): Cublas | string {
    this.library ??= openCublas(this.gpu);
    return this.library;
  }
}

/** Throws a `CudaError` that says what is missing. */
export function openDevice(cache: BinaryCache): CudaDevice {
  const gpu = openGpu();
  return new CudaDevice(gpu, openNvrtc(gpu), cache);
}
