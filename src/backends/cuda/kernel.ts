// A kernel, and how its operands reach the driver.
import { type Handle, koffi, word } from "./bindings.ts";
import type { Gpu } from "./driver.ts";
import { kernelNode } from "./prototypes.ts";
import type { KernelSource } from "./source.ts";
import { newId, type Values, type Work } from "./work.ts";

const slotBytes = 8;

/** Its values are the number of blocks, then the operands. The driver copies those before a call returns. */
export class Kernel implements Work {
  readonly id = newId();
  private handle: Handle | undefined;
  private readonly slots: DataView;
  /** The address of each slot. */
  private readonly pointers: BigUint64Array;
  private readonly node = new DataView(new ArrayBuffer(kernelNode.bytes));
  private readonly nodeBytes = new Uint8Array(this.node.buffer);

  constructor(
    private readonly gpu: Gpu,
    private readonly source: KernelSource,
    /** Is called when the kernel must first run. */
    private readonly load: () => Handle,
  ) {
    // An array that is given an `ArrayBuffer` lies outside the heap, so the collector never moves it.
    const count = Math.max(1, source.parameters.length);
    const memory = new ArrayBuffer(2 * count * slotBytes);
    const start = koffi().address(new Uint8Array(memory));
    this.slots = new DataView(memory);
    this.pointers = new BigUint64Array(memory, count * slotBytes);
    for (let slot = 0; slot < count; slot++) this.pointers[slot] = start + BigInt(slot * slotBytes);
    const { fields } = kernelNode;
    this.node.setBigUint64(fields.kernelParams, start + BigInt(count * slotBytes), true);
    this.node.setUint32(fields.blockDimX, source.threads, true);
    for (const field of [fields.gridDimY, fields.gridDimZ, fields.blockDimY, fields.blockDimZ])
      this.node.setUint32(field, 1, true);
  }

  run(values: Values): void {
    const { driver, stream } = this.gpu;
    this.fill(values);
    driver.cuLaunchKernel(
      this.function,
      Number(values[0]),
      1,
      1,
      this.source.threads,
      1,
      1,
      0,
      stream,
      this.pointers,
      null,
    );
  }

  add(graph: Handle, after: BigUint64Array, values: Values): Handle {
    const [before, node] = [after.length > 0 ? after : null, this.nodeOf(values)];
    return word((out) => this.gpu.driver.cuGraphAddKernelNode_v2(out, graph, before, after.length, node));
  }

  update(executable: Handle, node: Handle, values: Values): void {
    this.gpu.driver.cuGraphExecKernelNodeSetParams_v2(executable, node, this.nodeOf(values));
  }

  private get function(): Handle {
    this.handle ??= this.load();
    return this.handle;
  }

  private nodeOf(values: Values): Uint8Array {
    this.fill(values);
    this.node.setUint32(kernelNode.fields.gridDimX, Number(values[0]), true);
    this.node.setBigUint64(kernelNode.fields.func, this.function, true);
    return this.nodeBytes;
  }

  /** The driver reads as many bytes of a slot as the parameter has, and the low ones come first. */
  private fill(values: Values): void {
    const { slots } = this;
    const { parameters } = this.source;
    for (let position = 0; position < parameters.length; position++) {
      const [type, value, at] = [parameters[position], values[1 + position], position * slotBytes];
      if (type === "f32") slots.setFloat32(at, Number(value), true);
      else if (type === "f64") slots.setFloat64(at, Number(value), true);
      else if (typeof value === "bigint") slots.setBigInt64(at, value, true);
      else {
        slots.setInt32(at, value | 0, true);
        slots.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
      }
    }
  }
}
