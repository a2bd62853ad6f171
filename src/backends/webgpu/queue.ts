// Gathers a device's work into few submissions, keeps it in order, and finds out what has failed.
import { InternalError } from "../../base/invariant.ts";
import { OutOfMemory, RuntimeError } from "../../runtime/error.ts";

/** `GPUBufferUsage`, which Node does not have as a global. */
export const usage = { mapRead: 1, copyFrom: 4, copyTo: 8, uniform: 64, storage: 128 } as const;

export interface WebGpuBuffer {
  readonly id: number;
  readonly bytes: number;
  readonly handle: GPUBuffer;
  /** The number of the last submission that uses it. */
  lastUse: number;
}

/** Is told of each wait for the device, by a promise that never rejects. */
export type Pace = (waiting: Promise<unknown>) => void;

/** Enough to spread the cost of a submission, and few enough that the device starts while the host still records. */
const mostCommands = 256;
const operandBytes = 2 ** 17;

const filters: readonly GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];

const startAgain = "note: the tensors that were on the device are lost, and a program must be compiled again to use it";

export class Queue {
  /** The operands by value of the submission that is being recorded. */
  readonly operands = new DataView(new ArrayBuffer(operandBytes));
  readonly operandBuffer: GPUBuffer;
  /** WebGPU drops a whole submission for one fault, and says so only later. After that no buffer can be trusted. */
  failure: Error | undefined;
  private operandsUsed = 0;
  private encoder: GPUCommandEncoder | undefined;
  private pass: GPUComputePassEncoder | undefined;
  private commands = 0;
  private submission = 0;
  private readonly freed: GPUBuffer[] = [];
  private checked: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly device: GPUDevice,
    private readonly pace?: Pace,
  ) {
    this.watch();
    this.operandBuffer = device.createBuffer({ size: operandBytes, usage: usage.uniform | usage.copyTo });
    device.lost.then(({ message }) => this.lose(message));
  }

  private watch(): void {
    for (const filter of filters) this.device.pushErrorScope(filter);
  }

  private lose(reason: string): void {
    this.failure ??= new RuntimeError(`the WebGPU device was lost: ${reason.trim().split("\n")[0]}`, undefined, {
      notes: [startAgain, "help: a driver resets a device whose kernel runs for seconds, so try smaller tensors"],
    });
  }

  ensureSound(): void {
    if (this.failure) throw this.failure;
  }

  private begin(buffers: readonly WebGpuBuffer[]): GPUCommandEncoder {
    this.ensureSound();
    for (const buffer of buffers) buffer.lastUse = this.submission;
    this.commands++;
    this.encoder ??= this.device.createCommandEncoder();
    return this.encoder;
  }

  private endPass(): void {
    this.pass?.end();
    this.pass = undefined;
  }

  /** Gives a place among `operands`, which lasts until the next dispatch. */
  reserve(bytes: number, alignment: number): number {
    if (this.commands >= mostCommands || this.operandsUsed + alignment + bytes > operandBytes) this.flush();
    const start = alignment * Math.ceil(this.operandsUsed / alignment);
    this.operandsUsed = start + bytes;
    return start;
  }

  /** Where to record one dispatch that uses these buffers. */
  compute(buffers: readonly WebGpuBuffer[]): GPUComputePassEncoder {
    const encoder = this.begin(buffers);
    this.pass ??= encoder.beginComputePass();
    return this.pass;
  }

  /** All three numbers are multiples of 4. */
  copy(to: WebGpuBuffer, toOffset: number, from: WebGpuBuffer, fromOffset: number, bytes: number): void {
    this.endPass();
    this.begin([to, from]).copyBufferToBuffer(from.handle, fromOffset, to.handle, toOffset, bytes);
  }

  write(buffer: WebGpuBuffer, offset: number, bytes: Uint8Array<ArrayBuffer>): void {
    this.ensureSound();
    // A write overtakes what has not been submitted.
    if (buffer.lastUse === this.submission) this.flush();
    this.device.queue.writeBuffer(buffer.handle, offset, bytes);
  }

  destroy(buffer: WebGpuBuffer): void {
    if (buffer.lastUse === this.submission) this.freed.push(buffer.handle);
    else buffer.handle.destroy();
  }

  /** Submits what has been recorded, if that is at least so many commands. */
  flush(least = 0): void {
    if (!this.encoder || this.commands < least) return;
    const { queue } = this.device;
    this.endPass();
    if (this.operandsUsed > 0) queue.writeBuffer(this.operandBuffer, 0, this.operands.buffer, 0, this.operandsUsed);
    queue.submit([this.encoder.finish()]);
    for (const handle of this.freed.splice(0)) handle.destroy();
    this.encoder = undefined;
    this.commands = this.operandsUsed = 0;
    this.submission++;
  }

  private note(errors: readonly (GPUError | null)[]): void {
    const [memory, internal, validation] = errors;
    // A buffer that could not be made is invalid, so the other errors follow from this one.
    if (memory) {
      this.failure ??= new OutOfMemory("out of memory: the WebGPU device has no room left", undefined, {
        notes: [startAgain, "help: use smaller tensors or batches"],
      });
    }
    if (internal) {
      const message = `the WebGPU driver could not run a kernel: ${internal.message.trim()}`;
      this.failure ??= new RuntimeError(message, undefined, { notes: [startAgain] });
    }
    if (validation) this.failure ??= new InternalError(`WebGPU refused a command: ${validation.message.trim()}`);
  }

  /** Submits, and waits for what `awaited` then starts. Throws if anything so far has failed. */
  async settle(awaited: () => Promise<unknown>): Promise<void> {
    this.ensureSound();
    this.flush();
    const waiting = awaited();
    const errors = Promise.all(filters.map(() => this.device.popErrorScope()));
    this.watch();
    // An earlier wait may have taken the error that spoilt this one's work.
    this.checked = Promise.allSettled([this.checked, errors.then((found) => this.note(found))]).then(() => {});
    const outcomes = Promise.allSettled([waiting, errors, this.checked]);
    this.pace?.(outcomes);
    for (const outcome of await outcomes) if (outcome.status === "rejected") this.lose(String(outcome.reason?.message));
    if (this.failure) this.device.destroy();
    this.ensureSound();
  }
}
