// How commands speak of faults, and the exit status that each sort of fault gives.
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf } from "../base/invariant.ts";
import { type Report, render, renderReport } from "../base/render.ts";
import { ShapeError } from "../base/shape-error.ts";
import { CompileError, UsageError } from "../driver/errors.ts";
import { nodeHost } from "../driver/node/host.ts";
import { version } from "../driver/version.generated.ts";
import { OutputClosed, RuntimeError } from "../runtime/error.ts";

export const exitStatus = { success: 0, program: 1, usage: 2, bug: 70 } as const;

const maxShown = 100;

const style = () => ({ colour: !process.env.NO_COLOR && nodeHost.terminalWidth() !== undefined });

export const say = (text: string): void => nodeHost.stderr(`${text}\n`);

/** For output that goes with the exit status: a reader that has left must not turn a failure into a success. */
export function printVerdict(text: string): void {
  try {
    nodeHost.stdout(text);
  } catch (fault) {
    if (!(fault instanceof OutputClosed)) throw fault;
  }
}

export function reportDiagnostics(diagnostics: readonly Diagnostic[]): void {
  for (const diagnostic of diagnostics.slice(0, maxShown)) say(`${render(diagnostic, style())}\n`);
  if (diagnostics.length > maxShown) say(`and ${diagnostics.length - maxShown} more`);
}

function reportError(message: string, details: Partial<Report> = {}): void {
  say(renderReport({ severity: "error", message, notes: [], ...details }, style()));
}

export function reportWarning(message: string, notes: readonly string[]): void {
  say(renderReport({ severity: "warning", message, notes }, style()));
}

/** Gives the exit status. `texts` holds sources that are not files, by their names. */
export function reportFault(fault: unknown, texts?: ReadonlyMap<string, string>): number {
  if (fault instanceof OutputClosed) return exitStatus.success;
  if (fault instanceof CompileError) reportDiagnostics(fault.found);
  else if (fault instanceof RuntimeError) {
    const { message, code, place, notes } = fault;
    reportError(message, {
      code,
      place,
      notes,
      source: place && (texts?.get(place.file) ?? nodeHost.readSource(place.file)?.text),
    });
  } else if (fault instanceof ShapeError || fault instanceof UsageError) reportError(fault.message);
  else {
    const notes = [`note: this is a bug in Quoin ${version}, not in your program; please report it, with the program`];
    if (!process.env.QUOIN_DEBUG) notes.push("help: set QUOIN_DEBUG=1 to see where it happened");
    reportError(`internal error: ${messageOf(fault)}`, { notes });
    if (process.env.QUOIN_DEBUG && fault instanceof Error) say(`${fault.stack}`);
    return exitStatus.bug;
  }
  return fault instanceof UsageError ? exitStatus.usage : exitStatus.program;
}
