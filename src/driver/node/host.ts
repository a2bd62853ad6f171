// The driver's host under Node.

import { dirname, isAbsolute, join } from "node:path";
import type { Code } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import type { SourceFile } from "../../base/source.ts";
import { DataError, ensureWithin } from "../../data/source.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { Host } from "../host.ts";
import { nodeEffectHost, openFile } from "./effects.ts";

/** Throws a `RuntimeError` that says why the file cannot be read. */
export function readSourceBytes(path: string): Uint8Array {
  const refusal = (reason: string, code?: Code) =>
    new RuntimeError(`cannot read "${path}": ${reason}`, undefined, { code });
  try {
    const source = openFile(path, limits.sourceBytes);
    ensureWithin(limits.sourceBytes, source.length, "the file");
    const bytes = source.read(0, source.length);
    if (bytes.includes(0)) throw refusal("it is not UTF-8 text");
    return bytes;
  } catch (fault) {
    throw fault instanceof DataError ? refusal(fault.message, fault.code) : fault;
  }
}

export const readSourceFile = (path: string): SourceFile => ({
  path,
  text: new TextDecoder().decode(readSourceBytes(path)),
});

export const nodeHost: Host = {
  ...nodeEffectHost,
  readSource(path) {
    try {
      return readSourceFile(path);
    } catch (fault) {
      if (fault instanceof RuntimeError) return undefined;
      throw fault;
    }
  },
  beside: (from, path) => (isAbsolute(path) ? path : join(dirname(from.path), path)),
  solver: { run: async (script) => (await import("./solver.ts")).cachedSolver.run(script) },
  openBackend: async (options) => (await import("./backends.ts")).openBackend(options),
};
