// `quoin lsp`.
import { serve } from "../lsp/server.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus } from "./report.ts";

/** The server goes on after this returns, and ends the process itself. */
export function lspCommand(flags: CheckFlags): number {
  // An editor that has stopped reading has gone.
  process.stdout.on("error", () => process.exit(exitStatus.success));
  serve(checkSettings(flags));
  return exitStatus.success;
}
