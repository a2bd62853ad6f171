// Serves a built site to this machine.
import { basename, dirname } from "node:path";
import { preview } from "vite";

export interface Served {
  readonly address: string;
  close(): Promise<void>;
}

/** With these, programs run on several threads. */
const isolating = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

/** If the port is taken, the next free one serves. */
export async function serveSite(folder: string, port: number, isIsolated: boolean): Promise<Served> {
  const server = await preview({
    configFile: false,
    root: dirname(folder),
    appType: "mpa",
    logLevel: "warn",
    build: { outDir: basename(folder) },
    preview: { host: "127.0.0.1", port, headers: isIsolated ? isolating : {} },
  });
  const [address] = server.resolvedUrls?.local ?? [];
  return { address, close: () => server.close() };
}
