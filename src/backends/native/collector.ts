// Asks V8 for a garbage collection, in a process that was not started with the flag for it.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export type Collector = (options?: { type: "minor" }) => void;

export function exposeCollector(): Collector {
  // The flag is the process's, so another thread may clear it before our context has been made.
  for (;;) {
    setFlagsFromString("--expose-gc");
    const collector: Collector | undefined = runInNewContext("globalThis.gc");
    setFlagsFromString("--no-expose-gc");
    if (collector) return collector;
  }
}
