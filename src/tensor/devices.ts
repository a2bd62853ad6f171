// The places where a tensor can live.
import { DeviceError } from "./errors.ts";

export type Device = "cpu" | "cuda" | "webgpu";

const devices = { cpu: "cpu", cuda: "cuda", webgpu: "webgpu", CPU: "cpu", CUDA: "cuda" } as const;

export type DeviceName = keyof typeof devices;

export const deviceList = [...new Set(Object.values(devices))].join(", ");

export const isDeviceName = (name: unknown): name is DeviceName =>
  typeof name === "string" && Object.hasOwn(devices, name);

/** `attempt` starts the sentence that the device's name ends, if it cannot be used. */
export function resolveDevice(name: unknown, attempt: string): Device {
  if (!isDeviceName(name)) throw new TypeError(`there is no device \`${name}\`: choose from ${deviceList}`);
  const device = devices[name];
  if (device === "cpu") return device;
  throw new DeviceError(`${attempt} \`${device}\`: this version of Quoin has no back end for it, only for \`cpu\``);
}
