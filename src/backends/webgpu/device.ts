// A `GPUDevice` as the executor wants it. The same code serves browsers and Node.
import { narrowReach } from "../../codegen/loop/ir.ts";
import type { Device, ScalarArgument } from "../gpu/device.ts";
import { arrange, type BindingLimits } from "./arrange.ts";
import { givenBytes, headerWords, startWord } from "./bindings.ts";
import { type Pipeline, Pipelines } from "./pipelines.ts";
import { type Pace, Queue, usage, type WebGpuBuffer } from "./queue.ts";
import { type Shader, tooLargeSize, type ValueType } from "./shader.ts";

/** A turn of a loop with fewer commands than this waits for the next, to share a submission. */
const leastCommands = 64;
const mostBindGroups = 4096;
/** Larger tensors are read back and written in pieces, so that the copies in between take little memory. */
const pieceBytes = 2 ** 24;
const mostSpareReaders = 64;

const wholeWords = (bytes: number): number => 4 * Math.ceil(bytes / 4);
const powerOfTwoFor = (bytes: number): number => 2 ** Math.ceil(Math.log2(Math.max(bytes, 256)));

function setScalar(view: DataView, at: number, type: ValueType, value: ScalarArgument): void {
  if (type === "size" && Math.abs(Number(value)) > narrowReach) tooLargeSize(value);
  if (type === "i64") view.setBigInt64(at, BigInt(value), true);
  else if (type === "f64") view.setFloat64(at, Number(value), true);
  else if (type === "f32") view.setFloat32(at, Number(value), true);
  else view.setInt32(at, Number(value), true);
}

export class WebGpuDevice implements Device<readonly Shader[], Shader, WebGpuBuffer> {
  readonly name = "webgpu";
  readonly isAsynchronous = true;
  readonly overwritesOperands = true;
  readonly mostBufferBytes: number;
  private readonly limits: BindingLimits & { readonly grid: number; readonly alignment: number };
  private readonly queue: Queue;
  private readonly pipelines: Pipelines;
  private readonly bindGroups = new Map<string, GPUBindGroup>();
  /** By their place among a launch's joint bindings. */
  private readonly jointBuffers: WebGpuBuffer[] = [];
  private readonly spareReaders: WebGpuBuffer[] = [];
  private bufferCount = 0;

  constructor(
    private readonly device: GPUDevice,
    /** Names the adapter. */ readonly description: string,
    pace?: Pace,
  ) {
    const { limits } = device;
    // No tensor has more elements than bytes, so that within this limit every index fits 32 bits.
    this.mostBufferBytes =
      256 * Math.floor(Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize, narrowReach) / 256);
    this.limits = {
      count: limits.maxStorageBuffersPerShaderStage,
      bytes: this.mostBufferBytes,
      grid: limits.maxComputeWorkgroupsPerDimension,
      alignment: limits.minUniformBufferOffsetAlignment,
    };
    this.queue = new Queue(device, pace);
    this.pipelines = new Pipelines(device);
  }

  /** Whether it has been lost or has run out of memory. It then refuses all work, and another must be opened. */
  get hasFailed(): boolean {
    return this.queue.failure !== undefined;
  }

  load(shaders: readonly Shader[]): readonly Shader[] {
    return shaders;
  }

  private create(bytes: number, uses = usage.storage | usage.copyFrom | usage.copyTo): WebGpuBuffer {
    this.queue.ensureSound();
    return {
      id: this.bufferCount++,
      bytes,
      handle: this.device.createBuffer({ size: bytes, usage: uses }),
      lastUse: -1,
    };
  }

  allocate(bytes: number): WebGpuBuffer | undefined {
    // A binding may not be empty.
    return bytes > this.mostBufferBytes ? undefined : this.create(Math.max(bytes, 16));
  }

  free(buffer: WebGpuBuffer): void {
    this.queue.destroy(buffer);
  }

  write(buffer: WebGpuBuffer, offset: number, from: Uint8Array): void {
    for (let start = 0; start < from.length; start += pieceBytes) {
      const piece = from.subarray(start, start + pieceBytes);
      const { buffer: memory, byteOffset, length } = piece;
      const isTaken = length % 4 === 0 && memory instanceof ArrayBuffer;
      const words = isTaken ? new Uint8Array(memory, byteOffset, length) : new Uint8Array(wholeWords(length));
      if (!isTaken) words.set(piece);
      this.queue.write(buffer, offset + start, words);
    }
  }

  copy(to: WebGpuBuffer, from: WebGpuBuffer, bytes: number): void {
    if (bytes > 0) this.queue.copy(to, 0, from, 0, wholeWords(bytes));
  }

  /** Copies the parts end to end, and notes where each starts. */
  private join(parts: readonly WebGpuBuffer[], starts: Map<WebGpuBuffer, number>, position: number): WebGpuBuffer {
    const bytes = parts.reduce((total, part) => total + part.bytes, 0);
    const old: WebGpuBuffer | undefined = this.jointBuffers[position];
    if (!old || old.bytes < bytes) {
      if (old) this.free(old);
      this.jointBuffers[position] = this.create(Math.min(powerOfTwoFor(bytes), this.mostBufferBytes));
    }
    let start = 0;
    for (const part of parts) {
      this.queue.copy(this.jointBuffers[position], start, part, 0, part.bytes);
      starts.set(part, start);
      start += part.bytes;
    }
    return this.jointBuffers[position];
  }

  private bindGroup(shader: Shader, { id, layout }: Pipeline, bound: readonly WebGpuBuffer[]): GPUBindGroup {
    const key = `${id} ${bound.map((buffer) => buffer.id)}`;
    const known = this.bindGroups.get(key);
    if (known) return known;
    if (this.bindGroups.size >= mostBindGroups) this.bindGroups.clear();
    const given = { buffer: this.queue.operandBuffer, size: givenBytes(shader) };
    const resources = [given, ...bound.map(({ handle }) => ({ buffer: handle }))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.device.createBindGroup({ layout, entries });
    this.bindGroups.set(key, group);
    return group;
  }

  launch(shader: Shader, blocks: number, buffers: readonly WebGpuBuffer[], scalars: readonly ScalarArgument[]): void {
    const { queue, limits } = this;
    queue.ensureSound();
    if (blocks * shader.threads > narrowReach) tooLargeSize(blocks * shader.threads);
    const arranged = arrange(buffers, limits);
    const bindings = arranged.map((parts) => ({
      members: buffers.flatMap((buffer, position) => (parts.includes(buffer) ? position : [])),
      isJoint: parts.length > 1,
    }));
    const pipeline = this.pipelines.of(shader, bindings);
    const starts = new Map<WebGpuBuffer, number>();
    let joined = 0;
    const bound = arranged.map((parts) => (parts.length > 1 ? this.join(parts, starts, joined++) : parts[0]));

    const given = queue.reserve(givenBytes(shader), limits.alignment);
    const placeOf = (word: number) => given + 4 * (headerWords + word);
    queue.operands.setInt32(given, 0, true);
    queue.operands.setInt32(given + 4, blocks, true);
    for (const [at, type] of shader.scalars.entries()) setScalar(queue.operands, placeOf(2 * at), type, scalars[at]);
    for (const [at, buffer] of buffers.entries()) {
      queue.operands.setUint32(placeOf(startWord(shader, at)), (starts.get(buffer) ?? 0) / 4, true);
    }

    const pass = queue.compute(bound);
    const rows = Math.ceil(blocks / limits.grid);
    pass.setPipeline(pipeline.handle);
    pass.setBindGroup(0, this.bindGroup(shader, pipeline, bound), [given]);
    pass.dispatchWorkgroups(Math.ceil(blocks / rows), rows);

    for (const [part, start] of starts) {
      if (!buffers.some((buffer, at) => buffer === part && shader.buffers[at].stores.length > 0)) continue;
      queue.copy(part, 0, bound[arranged.findIndex((parts) => parts.includes(part))], start, part.bytes);
    }
  }

  submit(): void {
    this.queue.flush(leastCommands);
  }

  /** Copies at once, so that later work may change the buffer while the host still waits for it. */
  async read(buffer: WebGpuBuffer, into: Uint8Array): Promise<void> {
    const pieces = Array.from({ length: Math.ceil(into.length / pieceBytes) }, (_, index) => {
      const target = into.subarray(index * pieceBytes, (index + 1) * pieceBytes);
      const bytes = powerOfTwoFor(target.length);
      const spare = this.spareReaders.findIndex((reader) => reader.bytes === bytes);
      const reader =
        spare < 0 ? this.create(bytes, usage.mapRead | usage.copyTo) : this.spareReaders.splice(spare, 1)[0];
      this.queue.copy(reader, 0, buffer, index * pieceBytes, wholeWords(target.length));
      return { reader, target };
    });
    await this.queue.settle(() => Promise.all(pieces.map(({ reader }) => reader.handle.mapAsync(usage.mapRead))));
    for (const { reader, target } of pieces) {
      target.set(new Uint8Array(reader.handle.getMappedRange(), 0, target.length));
      reader.handle.unmap();
      const spareBytes = this.spareReaders.reduce((total, { bytes }) => total + bytes, 0);
      if (this.spareReaders.length < mostSpareReaders && spareBytes <= pieceBytes) this.spareReaders.push(reader);
      else this.free(reader);
    }
  }

  finish(): Promise<void> {
    return this.queue.settle(() => this.device.queue.onSubmittedWorkDone());
  }
}
