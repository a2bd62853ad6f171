// The GPUs that a test is repeated on.
import { hasCuda, needingCuda } from "../support/cuda.ts";
import { hasWebGpu, needingWebGpu } from "../support/webgpu.ts";

export const devices = [
  { device: "cuda", title: needingCuda("cuda"), isThere: hasCuda },
  { device: "webgpu", title: needingWebGpu("webgpu"), isThere: hasWebGpu },
] as const;
