// WebGPU in Node: Dawn, from the npm package `webgpu`, which only those who want it install.
import { RuntimeError } from "../../runtime/error.ts";
import type { GpuSource } from "./open.ts";

interface Dawn {
  create(flags: string[]): GPU;
}

/** The process aborts if this is collected while a device lives. */
let instance: GPU | undefined;

function refuse(fault: NodeJS.ErrnoException): never {
  if (fault.code === "ERR_MODULE_NOT_FOUND" || /^Cannot find module 'webgpu'/.test(fault.message)) {
    throw new RuntimeError("WebGPU in Node needs the package `webgpu`, which is not installed", undefined, {
      notes: ["help: run `npm install webgpu`"],
    });
  }
  throw new RuntimeError(`the package \`webgpu\` does not load: ${fault.message.split("\n")[0]}`, undefined, {
    notes: [
      fault.code === "ERR_REQUIRE_ESM"
        ? "help: the command needs Node 20.19 or 22.12, or later, to load it"
        : "help: it has builds for Linux, macOS and Windows on x64 and arm64; try installing it again",
    ],
  });
}

/** `importModule` is an `import()` that no bundler follows, and that looks for packages from the right place. */
export const nodeGpu = (importModule: (name: string) => Promise<unknown>): GpuSource => ({
  async gpu() {
    // The name says what the module is.
    const dawn = (await importModule("webgpu").catch(refuse)) as Dawn;
    instance ??= dawn.create([]);
    return instance;
  },
  adapterNotes: [
    process.platform === "linux"
      ? "help: install the Vulkan loader (`libvulkan1`) and your GPU's Vulkan driver"
      : "help: install or update your GPU's driver",
    "help: with no GPU, `VK_ICD_FILENAMES` can name a software driver, such as Chromium's `vk_swiftshader_icd.json`",
  ],
});
