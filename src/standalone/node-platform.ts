// What a built program needs of the place where it runs, as Node provides it.
import { fileURLToPath } from "node:url";
import { usableCores } from "../backends/native/processor.ts";
import { roomInContainer, startNodeWorker } from "../backends/wasm/node-worker.ts";
import { localPath, nodeEffectHost } from "../driver/node/effects.ts";
import { loadUntyped } from "../runtime/files/index.ts";
import { loadFromWeb } from "../runtime/web.ts";
import type { Platform } from "./platform.ts";

export const nodePlatform: Platform = {
  open: async ({ files, address }) => ({
    host: nodeEffectHost,
    // Bundled as CommonJS, a module has no address, which matters only if it has files.
    folder: files().length > 0 || address() ? fileURLToPath(new URL(".", address())) : ".",
  }),
  async load(source) {
    const path = localPath(source);
    return path === undefined ? loadFromWeb(source) : loadUntyped(nodeEffectHost, path);
  },
  threads: (asked) => asked ?? usableCores(),
  startWorker: startNodeWorker,
  mostBytes: roomInContainer,
  startsWorkersEarly: false,
};
