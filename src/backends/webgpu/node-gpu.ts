// WebGPU in Node: Dawn, from the npm package `webgpu`, which only those who want it install.
import { spawnSync } from "node:child_process";
import { RuntimeError } from "../../runtime/error.ts";
import { type GpuSource, noAdapter } from "./open.ts";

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

const adapterNotes = [
  process.platform === "linux"
    ? "help: install the Vulkan loader (`libvulkan1`) and your GPU's Vulkan driver"
    : "help: install or update your GPU's driver",
  "help: with no GPU, `VK_ICD_FILENAMES` can name a software driver, such as Chromium's `vk_swiftshader_icd.json`",
];

const foundNone = 3;
let hasLooked = false;

const search = `const found = require("node:module").createRequire(process.argv[1]).resolve("webgpu");
import(require("node:url").pathToFileURL(found)).then(async ({ create }) => {
  globalThis.gpu = create([]);
  process.exitCode = (await gpu.requestAdapter()) ? 0 : ${foundNone};
});`;

/**
 * Where Vulkan is missing, Dawn writes its own C++ stack to standard error, and a broken driver may crash. So another
 * process looks first.
 */
function ensureAdapter(address: string): void {
  if (hasLooked || process.platform !== "linux") return;
  const env = { ...process.env, NODE_OPTIONS: "" };
  const { status, signal, stderr } = spawnSync(process.execPath, ["-e", search, address], { encoding: "utf8", env });
  hasLooked = status !== foundNone && !signal;
  if (hasLooked) return;
  const said = signal ? `a driver crashed, with ${signal}` : /^(?:Warning|Error): (.*)/m.exec(stderr)?.[1];
  noAdapter([...(said ? [`note: ${said}`] : []), ...adapterNotes]);
}

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let waits = 0;
let next: NodeJS.Immediate | undefined;

/**
 * While anything is awaited, Dawn polls the device at every turn of the event loop, which takes a whole core. So each
 * turn sleeps, for a small part of the time that has passed and a millisecond at most.
 */
function pace(waiting: Promise<unknown>): void {
  const start = performance.now();
  const turn = () => {
    Atomics.wait(sleeper, 0, 0, Math.min(1, (performance.now() - start) / 16));
    next = setImmediate(turn);
  };
  if (waits++ === 0) next = setImmediate(turn);
  waiting.then(() => --waits === 0 && clearImmediate(next));
}

/** `importModule` is an `import()` that no bundler follows, in a module that finds packages as one at `address` does. */
export const nodeGpu = (importModule: (name: string) => Promise<unknown>, address = import.meta.url): GpuSource => ({
  async gpu() {
    // The name says what the module is.
    const dawn = (await importModule("webgpu").catch(refuse)) as Dawn;
    ensureAdapter(address);
    // Our kernels write their workgroup memory before they read it, and clearing it first can double their time.
    instance ??= dawn.create(["enable-dawn-features=disable_workgroup_init"]);
    return instance;
  },
  adapterNotes,
  pace,
});

/** Throws at once what `nodeGpu` would reject with. `resolve` looks for a package from `address`. */
export function probeNodeGpu(resolve: (name: string) => string, address: string): void {
  try {
    resolve("webgpu");
  } catch (fault) {
    if (fault instanceof Error) refuse(fault);
  }
  ensureAdapter(address);
}
