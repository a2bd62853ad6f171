// The places where a tensor can live, and the way from one to another.

import { bytesOf } from "../base/bytes.ts";
import { arrayTypes, type Elements } from "../base/dtype.ts";
import { present } from "../base/invariant.ts";
import type { EagerGpu } from "../driver/eager/gpu.ts";
import { RuntimeError, UnreadTensor } from "../runtime/error.ts";
import { type AddressSpace, type GpuName, Storage } from "../runtime/storage.ts";
import type { Device } from "./engine/form.ts";
import { DeviceError } from "./errors.ts";

export type { Device };

const devices = { cpu: "cpu", cuda: "cuda", webgpu: "webgpu", CPU: "cpu", CUDA: "cuda" } as const;

export type DeviceName = keyof typeof devices;

export const deviceList = [...new Set(Object.values(devices))].join(", ");

export const isDeviceName = (name: unknown): name is DeviceName =>
  typeof name === "string" && Object.hasOwn(devices, name);

/** @internal Each opens its device at the first call, and throws a `RuntimeError` if it is not there. */
type Gpus = Readonly<Record<GpuName, () => EagerGpu>>;

let gpus: Gpus | undefined;

/** @internal */
export function useGpus(given: Gpus): void {
  gpus = given;
}

/** @internal */
export const gpuNamed = (name: GpuName): EagerGpu => present(gpus, "host for eager operations")[name]();

/** `attempt` starts the sentence that the device's name ends, if it cannot be used. */
export function resolveDevice(name: unknown, attempt: string): Device {
  if (!isDeviceName(name)) throw new TypeError(`there is no device \`${name}\`: choose from ${deviceList}`);
  const device = devices[name];
  try {
    if (device !== "cpu") gpuNamed(device);
    return device;
  } catch (fault) {
    if (!(fault instanceof RuntimeError)) throw fault;
    throw new DeviceError([`${attempt} \`${device}\`: ${fault.message}`, ...fault.notes].join("\n"), { cause: fault });
  }
}

/** Elements on their way to the host, from a device that can only be awaited. */
class Arrival implements AddressSpace {
  private readonly arrived: Promise<void>;
  private isHere = false;

  constructor(
    private readonly from: Device,
    private readonly elements: Elements,
    download: void | Promise<void>,
  ) {
    this.arrived = Promise.resolve(download).then(() => {
      this.isHere = true;
    });
    // A failure is for those who ask for the elements.
    this.arrived.catch(() => {});
  }

  read(_: number, into: Elements): void {
    if (!this.isHere) throw new UnreadTensor(this.from, () => this.arrived, "is still on its way from");
    bytesOf(into).set(bytesOf(this.elements));
  }

  async download(into: Elements): Promise<void> {
    await this.arrived;
    this.read(0, into);
  }
}

/** A copy. One of the two places is a GPU. */
export function copyOn(device: Device, storage: Storage): Storage {
  const { dtype, length, space } = storage;
  if (device !== "cpu") {
    const { memory } = gpuNamed(device);
    memory.beforeCall();
    return memory.place(storage);
  }
  const elements = new arrayTypes[dtype](length);
  try {
    storage.copyInto(elements);
    return Storage.owning(dtype, elements);
  } catch (fault) {
    if (!(fault instanceof UnreadTensor && space?.download)) throw fault;
    const arrival = new Arrival(storage.device, elements, space.download(elements));
    return Storage.leased(dtype, length, arrival, 0, arrival);
  }
}
