// Loads `koffi`, through which CUDA and MPI are called. Its settings hold for the process, and are fixed at its first use.
import { createRequire } from "node:module";
import type Koffi from "koffi";
import { messageOf } from "../../base/invariant.ts";
import { RuntimeError } from "../../runtime/error.ts";

export const reasonOf = (fault: unknown): string => messageOf(fault).split("\n")[0];

/** Calls run on a stack of `koffi`'s own, and NVRTC's recursion can be as deep as any compiler's. */
function withLargeStack(foreign: typeof Koffi): typeof Koffi {
  try {
    foreign.config({ sync_stack_size: 16 * 2 ** 20 });
  } catch {
    // The program around us has used `koffi` already, and its settings stay.
  }
  return foreign;
}

type Refusal = (message: string, notes: readonly string[]) => Error;

let loaded: typeof Koffi | undefined;

export function koffiFor(
  purpose: string,
  refusal: Refusal = (message, notes) => new RuntimeError(message, undefined, { notes }),
): typeof Koffi {
  try {
    loaded ??= withLargeStack(createRequire(import.meta.url)("koffi"));
    return loaded;
  } catch (fault) {
    throw refusal(`${purpose} is reached through the package \`koffi\`, which cannot be loaded`, [
      `note: ${reasonOf(fault)}`,
      "help: run `npm install koffi`",
    ]);
  }
}
