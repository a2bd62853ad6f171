// Asks V8 for a garbage collection, in a process that was not started with the flag for it.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export type Collector = (options?: { type: "minor" }) => void;

export function exposeCollector(): Collector {
  setFlagsFromString("--expose-gc");
  const collector: Collector = runInNewContext("gc");
  setFlagsFromString("--no-expose-gc");
  return collector;
}
