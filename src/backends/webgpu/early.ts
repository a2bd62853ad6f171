// A WebGPU device that can be given work at once. Opening one takes a promise, so until then the work waits in a list.
import { present } from "../../base/invariant.ts";
import { narrowReach } from "../../codegen/loop/ir.ts";
import { outOfMemory } from "../../runtime/error.ts";
import type { Device, ScalarArgument } from "../gpu/device.ts";
import type { WebGpuDevice } from "./device.ts";
import { type GpuSource, openDevice } from "./open.ts";
import type { WebGpuBuffer } from "./queue.ts";
import type { Shader } from "./shader.ts";

interface EarlyBuffer {
  real?: WebGpuBuffer;
}

const realOf = ({ real }: EarlyBuffer): WebGpuBuffer => present(real, "a buffer");

type Command = (device: WebGpuDevice) => void;

export class EarlyDevice implements Device<readonly Shader[], Shader, EarlyBuffer> {
  readonly name = "webgpu";
  readonly isAsynchronous = true;
  readonly overwritesOperands = true;
  /** Rejects if there is no device, or if the work that waited for it has failed. */
  readonly opened: Promise<void>;
  private device: WebGpuDevice | undefined;
  private failure: unknown;
  private readonly waiting: Command[] = [];

  constructor(opening: Promise<WebGpuDevice>) {
    this.opened = opening.then((device) => {
      for (const command of this.waiting.splice(0)) command(device);
      this.device = device;
    });
    this.opened.catch((fault) => {
      this.failure = fault;
    });
  }

  get description(): string {
    return this.device?.description ?? "WebGPU";
  }

  get mostBufferBytes(): number {
    return this.device?.mostBufferBytes ?? narrowReach;
  }

  get hasFailed(): boolean {
    return this.device?.hasFailed ?? this.failure !== undefined;
  }

  private perform(command: Command): void {
    if (this.failure) throw this.failure;
    if (this.device) command(this.device);
    else this.waiting.push(command);
  }

  /** The command takes its turn among the others, since a read must not see later work. */
  private wait(command: (device: WebGpuDevice) => Promise<void>): Promise<void> {
    if (this.device) return command(this.device);
    return new Promise((resolve, reject) => {
      this.opened.catch(reject);
      this.perform((device) => resolve(command(device)));
    });
  }

  load(shaders: readonly Shader[]): readonly Shader[] {
    return shaders;
  }

  allocate(bytes: number): EarlyBuffer {
    const buffer: EarlyBuffer = {};
    this.perform((device) => {
      const note = `note: one tensor on this device may have ${device.mostBufferBytes} bytes at most`;
      buffer.real = device.allocate(bytes) ?? outOfMemory(bytes, [note]);
    });
    return buffer;
  }

  free(buffer: EarlyBuffer): void {
    this.perform((device) => device.free(realOf(buffer)));
  }

  write(buffer: EarlyBuffer, offset: number, from: Uint8Array): void {
    const bytes = this.device ? from : new Uint8Array(from);
    this.perform((device) => device.write(realOf(buffer), offset, bytes));
  }

  copy(to: EarlyBuffer, from: EarlyBuffer, bytes: number): void {
    this.perform((device) => device.copy(realOf(to), realOf(from), bytes));
  }

  launch(shader: Shader, blocks: number, buffers: readonly EarlyBuffer[], scalars: readonly ScalarArgument[]): void {
    const [bound, given] = this.device ? [buffers, scalars] : [[...buffers], [...scalars]];
    this.perform((device) => device.launch(shader, blocks, bound.map(realOf), given));
  }

  submit(): void {
    this.device?.submit();
  }

  read(buffer: EarlyBuffer, into: Uint8Array): Promise<void> {
    return this.wait((device) => device.read(realOf(buffer), into));
  }

  finish(): Promise<void> {
    return this.wait((device) => device.finish());
  }
}

/** Gives one device for all who ask, so that they can share tensors, and a new one once that has failed. */
export function earlyKeeper(source: GpuSource): () => EarlyDevice {
  let kept: EarlyDevice | undefined;
  return () => {
    if (!kept || kept.hasFailed) {
      source.probe?.();
      kept = new EarlyDevice(openDevice(source));
    }
    return kept;
  };
}
