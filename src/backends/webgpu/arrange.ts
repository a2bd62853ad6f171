// Fits the buffers of a launch to a device's bindings, of which there are as few as eight, and no two may be one buffer.
import { RuntimeError } from "../../runtime/error.ts";

export interface BindingLimits {
  readonly count: number;
  readonly bytes: number;
}

/**
 * The buffers of each binding. One that is alone is bound as it is; several are copied end to end into a buffer of the
 * device's own, so those are the smallest. Bindings come in the order of `buffers`, to keep a kernel's variants few.
 */
export function arrange<Buffer extends { readonly bytes: number }>(
  buffers: readonly Buffer[],
  limits: BindingLimits,
): Buffer[][] {
  const distinct = [...new Set(buffers)];
  if (distinct.length <= limits.count) return distinct.map((buffer) => [buffer]);
  const alone = distinct.toSorted((a, b) => b.bytes - a.bytes);
  const joint: Buffer[][] = [];
  let room = 0;
  while (alone.length + joint.length > limits.count) {
    const smallest = alone.pop();
    if (!smallest) {
      const message = `a kernel needs ${distinct.length} tensors at once, which do not fit this WebGPU device's ${limits.count} bindings of ${limits.bytes} bytes`;
      throw new RuntimeError(message, undefined, { notes: ["help: use smaller tensors, or another back end"] });
    }
    if (smallest.bytes > room) {
      joint.push([]);
      room = limits.bytes;
    }
    joint[joint.length - 1].push(smallest);
    room -= smallest.bytes;
  }
  return [...distinct.filter((buffer) => alone.includes(buffer)).map((buffer) => [buffer]), ...joint];
}
