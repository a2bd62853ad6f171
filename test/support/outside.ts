// Programs outside the package that some tests need. Each is undefined where it is missing, and its tests are skipped.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

export const onPath = (name: string): string | undefined =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const chromium = process.env.CHROMIUM || onPath("chromium") || onPath("chromium-browser");

/** `PEER_PYTHON`, or else `python3`, if it has all of these modules. */
export function pythonWith(...modules: string[]): string | undefined {
  const python = process.env.PEER_PYTHON || "python3";
  const probe = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))";
  return spawnSync(python, ["-c", probe, ...modules]).status === 0 ? python : undefined;
}

/** The run-time library of one of GCC's sanitizers. */
export function sanitizerLibrary(name: "asan" | "ubsan" | "tsan"): string | undefined {
  const path = spawnSync("gcc", [`-print-file-name=lib${name}.so`], { encoding: "utf8" }).stdout?.trim() ?? "";
  return isAbsolute(path) ? path : undefined;
}

/** A title for a test that `skipIf` may skip, which then gives the reason. */
export const needing = (found: unknown, what: string, title: string): string =>
  found ? title : `${title} (skipped: needs ${what})`;

/** Whether to run everything, where the default is a slice. */
export const isWhole = process.env.QUOIN_WHOLE === "1";

/** `QUOIN_WHOLE=gpu` does so for the GPU back ends alone. */
export const isWholeOnGpus = isWhole || process.env.QUOIN_WHOLE === "gpu";
