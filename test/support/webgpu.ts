// WebGPU for tests: a real GPU if there is one, and otherwise the software Vulkan driver that comes with Chromium.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { nodeGpu } from "../../src/backends/webgpu/node-gpu.ts";
import { findAdapter } from "../../src/backends/webgpu/open.ts";
import { chromium, needing } from "./outside.ts";

const folders = [...(chromium ? [dirname(realpathSync(chromium))] : []), "/usr/lib/chromium"];
const swiftShader = folders.map((folder) => join(folder, "vk_swiftshader_icd.json")).find(existsSync);

// Commands that the tests start inherit this.
if (swiftShader) process.env.VK_ADD_DRIVER_FILES ??= swiftShader;

export const gpuSource = nodeGpu((name) => import(name));

export const hasWebGpu = await findAdapter(gpuSource).then(
  () => true,
  () => false,
);

export const needingWebGpu = (title: string): string => needing(hasWebGpu, "a Vulkan driver", title);

export { isWholeOnGpus } from "./outside.ts";
