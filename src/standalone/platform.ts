// What a built program needs of the place where it runs, and how a browser provides that.
import type { StartWorker } from "../backends/wasm/pool.ts";
import { hasWebThreads, startWebWorker, usualWebThreads } from "../backends/wasm/web-worker.ts";
import type { EffectHost } from "../runtime/effects.ts";
import type { Value } from "../runtime/value.ts";
import { fetchBytes, loadFromWeb, type WebSource, webEffectHost } from "../runtime/web.ts";
import type { Description } from "./description.ts";

export interface Platform {
  /** `folder` is where the host finds the files of the build. */
  open(description: Description<unknown>): Promise<{ readonly host: EffectHost; readonly folder: string }>;
  load(source: WebSource): Promise<Value>;
  threads(asked: number | undefined): number;
  readonly startWorker: StartWorker;
  /** Where the system allows less memory than Wasm can address. */
  mostBytes?(): number;
  /** Whether a worker can start only while the event loop turns. */
  readonly startsWorkersEarly: boolean;
}

export const webPlatform: Platform = {
  async open({ files }) {
    const fetched = files().map(async ([path, address]) => [path, await fetchBytes(address)] as const);
    return { host: webEffectHost(new Map(await Promise.all(fetched))), folder: "." };
  },
  load: loadFromWeb,
  threads: (asked) => (hasWebThreads() ? (asked ?? usualWebThreads()) : 1),
  startWorker: startWebWorker,
  startsWorkersEarly: true,
};
