// Compiles CUDA C++ in this process, with an NVRTC that suits the driver and the GPU.
import type { LibraryHandle } from "koffi";
import { type Bound, bind, CudaError, explainer, hasStatus, integer, text, word } from "./bindings.ts";
import { type Gpu, majorOf, showVersion, type Version } from "./driver.ts";
import { bestMajor, candidates, installation, load } from "./libraries.ts";
import { constants, nvrtcPrototypes } from "./prototypes.ts";

export type Platform = Pick<Gpu, "version" | "capability">;

export class Nvrtc {
  readonly version: Version;
  /** Machine code if NVRTC knows the GPU, as in `sm_90`; else PTX for the driver to finish, as in `compute_90`. */
  readonly architecture: string;
  /** Why it cannot serve the platform. */
  readonly misfit: string | undefined;
  private readonly calls: Bound<typeof nvrtcPrototypes>;

  constructor(library: LibraryHandle, { version, capability }: Platform) {
    const calls = bind(library, nvrtcPrototypes, explainer(library, "nvrtcGetErrorString"));
    this.calls = calls;
    const minor = new Int32Array(1);
    this.version = 1000 * integer((major) => calls.nvrtcVersion(major, minor)) + 10 * minor[0];
    const known = new Int32Array(integer((out) => calls.nvrtcGetNumSupportedArchs(out)));
    calls.nvrtcGetSupportedArchs(known);
    const nearest = Math.max(...known.filter((each) => each <= capability));
    this.architecture = `${nearest === capability ? "sm" : "compute"}_${nearest}`;
    // Machine code runs under any driver of its major version, and PTX only under one that is as new as itself.
    const isTooNew = nearest === capability ? majorOf(this.version) > majorOf(version) : this.version > version;
    if (nearest < 0) this.misfit = `no longer supports compute capability ${(capability / 10).toFixed(1)}`;
    else if (isTooNew) this.misfit = `is newer than the driver, which is for CUDA ${showVersion(version)}`;
  }

  /** Gives what `cuModuleLoadData` takes. */
  compile(source: string): Uint8Array {
    const { calls } = this;
    const program = word((out) => calls.nvrtcCreateProgram(out, source, "kernels.cu", 0, null, null));
    try {
      const options = [`--gpu-architecture=${this.architecture}`, "--std=c++17", "--disable-warnings"];
      calls.nvrtcCompileProgram(program, options.length, options);
      const [measure, fetch] = this.architecture.startsWith("sm")
        ? [calls.nvrtcGetCUBINSize, calls.nvrtcGetCUBIN]
        : [calls.nvrtcGetPTXSize, calls.nvrtcGetPTX];
      const image = new Uint8Array(Number(word((out) => measure(program, out))));
      fetch(program, image);
      return image;
    } catch (fault) {
      if (!(fault instanceof CudaError)) throw fault;
      const room = Number(word((out) => calls.nvrtcGetProgramLogSize(program, out)));
      const log = text(room, (out) => calls.nvrtcGetProgramLog(program, out));
      const notes = log.split("\n").flatMap((line) => (line.trim() ? `note: ${line.trim()}` : []));
      const isRefused = hasStatus(fault, constants.NVRTC_ERROR_COMPILATION);
      throw new CudaError(isRefused ? "NVRTC cannot compile the kernels" : fault.message, notes.slice(0, 5));
    } finally {
      calls.nvrtcDestroyProgram(BigUint64Array.of(program));
    }
  }
}

export function openNvrtc(platform: Platform): Nvrtc {
  const misfits: string[] = [];
  for (const candidate of candidates("nvrtc")) {
    const library = load("nvrtc", candidate);
    if (typeof library === "string") misfits.push(library);
    if (typeof library !== "object") continue;
    const nvrtc = new Nvrtc(library, platform);
    if (!nvrtc.misfit) return nvrtc;
    misfits.push(`NVRTC ${showVersion(nvrtc.version)} (${candidate.path}) ${nvrtc.misfit}`);
  }
  // CUDA 13 dropped the GPUs before Turing.
  const major = platform.capability < 75 ? 12 : bestMajor(majorOf(platform.version));
  throw new CudaError(
    misfits.length > 0 ? "no NVRTC was found that suits this driver and GPU" : "NVRTC, CUDA's compiler, was not found",
    [...misfits.map((misfit) => `note: ${misfit}`), `help: ${installation("nvrtc", major)}`],
  );
}
