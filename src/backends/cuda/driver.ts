// Opens NVIDIA's driver and the first GPU that it shows, or says what is missing.
import type { LibraryHandle } from "koffi";
import { reasonOf } from "../native/foreign.ts";
import { type Bound, bind, CudaError, type Handle, integer, koffi, text, word } from "./bindings.ts";
import { constants, driverPrototypes } from "./prototypes.ts";

export type Driver = Bound<typeof driverPrototypes>;

/** As the driver gives it: 12040 is CUDA 12.4. */
export type Version = number;

export const majorOf = (version: Version): number => Math.floor(version / 1000);
export const showVersion = (version: Version): string => `${majorOf(version)}.${(version % 1000) / 10}`;

export interface Gpu {
  readonly driver: Driver;
  /** The newest CUDA that the driver supports. */
  readonly version: Version;
  readonly name: string;
  /** 90 for compute capability 9.0. */
  readonly capability: number;
  readonly bytes: number;
  /** All of our work goes into this. */
  readonly stream: Handle;
}

const oldestVersion = 12_000;

const installDriver = "help: install NVIDIA's driver, so that `nvidia-smi` works; a container needs `--gpus all`";

function loadDriver(): LibraryHandle {
  const foreign = koffi();
  try {
    return foreign.load(process.platform === "win32" ? "nvcuda.dll" : "libcuda.so.1");
  } catch (fault) {
    throw new CudaError("no CUDA driver was found", [`note: ${reasonOf(fault)}`, installDriver]);
  }
}

function startFault(fault: unknown): unknown {
  if (!(fault instanceof CudaError)) return fault;
  const said = `note: ${fault.message}`;
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  switch (fault.status) {
    case constants.CUDA_ERROR_NO_DEVICE:
      return new CudaError("the CUDA driver finds no GPU", [
        visible === undefined
          ? "help: see whether `nvidia-smi` lists one"
          : `note: CUDA_VISIBLE_DEVICES is "${visible}"`,
      ]);
    case constants.CUDA_ERROR_STUB_LIBRARY:
      return new CudaError("no CUDA driver was found, only the toolkit's stub of one", [installDriver]);
    case constants.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return new CudaError("the CUDA driver does not match its kernel module", [said, "help: restart the machine"]);
    case constants.CUDA_ERROR_OUT_OF_MEMORY:
      return new CudaError("the GPU has no memory left for another process", ["help: `nvidia-smi` shows who has it"]);
    default:
      return new CudaError("the CUDA driver cannot start", [said, "help: see whether `nvidia-smi` works"]);
  }
}

function start(driver: Driver, version: Version): Gpu {
  driver.cuInit(0);
  const device = integer((out) => driver.cuDeviceGet(out, 0));
  const attribute = (which: number) => integer((out) => driver.cuDeviceGetAttribute(out, which, device));
  // The primary context is the one that cuBLAS and every other library in the process share.
  driver.cuCtxSetCurrent(word((out) => driver.cuDevicePrimaryCtxRetain(out, device)));
  return {
    driver,
    version,
    name: text(256, (out) => driver.cuDeviceGetName(out, 256, device)),
    capability:
      10 * attribute(constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
      attribute(constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
    bytes: Number(word((out) => driver.cuDeviceTotalMem_v2(out, device))),
    stream: word((out) => driver.cuStreamCreate(out, constants.CU_STREAM_NON_BLOCKING)),
  };
}

export function openGpu(): Gpu {
  const library = loadDriver();
  // An old driver lacks some of the other functions.
  const { cuDriverGetVersion, cuGetErrorString } = driverPrototypes;
  const first = bind(library, { cuDriverGetVersion, cuGetErrorString }, () => "unknown error");
  const explain = (status: number): string => {
    try {
      const address = word((out) => first.cuGetErrorString(status, out));
      return koffi().decode.string(address);
    } catch (fault) {
      return reasonOf(fault);
    }
  };
  try {
    const version = integer((out) => first.cuDriverGetVersion(out));
    if (version >= oldestVersion) return start(bind(library, driverPrototypes, explain), version);
    throw new CudaError(`the driver is for CUDA ${showVersion(version)}, and 12.0 or later is needed`, [
      "help: install NVIDIA's driver 525 or later",
    ]);
  } catch (fault) {
    throw fault instanceof CudaError && fault.status !== undefined ? startFault(fault) : fault;
  }
}
