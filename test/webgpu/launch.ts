// Writes GPU kernels by hand, and runs them on arrays.
import type { WebGpuDevice } from "../../src/backends/webgpu/device.ts";
import type { WebGpuBuffer } from "../../src/backends/webgpu/queue.ts";
import type { Shader } from "../../src/backends/webgpu/shader.ts";
import { printKernel } from "../../src/backends/webgpu/wgsl/print.ts";
import { bytesOf } from "../../src/base/bytes.ts";
import type { Elements } from "../../src/base/dtype.ts";
import { webGpuTarget } from "../../src/codegen/gpu/target.ts";
import { handWritten, threads, type Writing } from "../support/gpu-kernels.ts";

/** Through JSON, as a build carries it. */
export const shaderOf = (...writing: Writing): Shader =>
  JSON.parse(JSON.stringify(printKernel(handWritten(webGpuTarget, ...writing))));

export function upload(device: WebGpuDevice, array: Elements): WebGpuBuffer {
  const buffer = device.allocate(256 * Math.ceil(array.byteLength / 256));
  if (!buffer) throw new Error("the device has no room");
  device.write(buffer, 0, bytesOf(array));
  return buffer;
}

/** Launches at least `count` threads, and reads every array back. An array that is given twice is one buffer. */
export async function launch(
  device: WebGpuDevice,
  shader: Shader,
  count: number,
  arrays: readonly Elements[],
  scalars: readonly (number | bigint)[] = [],
): Promise<void> {
  const distinct = [...new Set(arrays)];
  const buffers = distinct.map((array) => upload(device, array));
  const passed = arrays.map((array) => buffers[distinct.indexOf(array)]);
  device.launch(shader, Math.ceil(count / threads), passed, scalars);
  const reads = buffers.map((buffer, at) => device.read(buffer, bytesOf(distinct[at])));
  for (const buffer of buffers) device.free(buffer);
  await Promise.all(reads);
}
