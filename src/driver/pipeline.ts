// The rest of the pipeline: from a checked program to code that runs, by way of the cache.

import type { Signature } from "../abi/signature.ts";
import { type Diagnostic, DiagnosticError } from "../base/diagnostic.ts";
import { isStackOverflow } from "../base/invariant.ts";
import { ProgramTooLarge } from "../base/limits.ts";
import type { SourceFile } from "../base/source.ts";
import type { CheckedProgram } from "../check/tree.ts";
import { type Entry, elaborate, signatureOf } from "../elaborate/index.ts";
import type { Program } from "../ir/ops.ts";
import type { Effects } from "../runtime/effects.ts";
import type { EventualExecutable } from "../runtime/executable.ts";
import { processCount } from "../runtime/world.ts";
import { transform } from "../transform/index.ts";
import { cachedCode } from "./cached.ts";
import { type Checked, type CheckSettings, checkSource } from "./check.ts";
import { CompileError, tooDeep, tooLarge } from "./errors.ts";
import { keyOfValue } from "./generics.ts";
import type { Backend, BackendOptions, Compiler, Host } from "./host.ts";
import { codeKey } from "./keys.ts";
import type { TextParameters } from "./parameters.ts";

/** One way to compile one entry. */
export type Variant = Entry;

/** `isShared` is no part of it: a cache keeps the code for several processes apart from that for one. */
export const keyOfVariant = ({ name, fixed, defaulted }: Variant): string =>
  JSON.stringify([
    name,
    Array.from(fixed ?? [], ([generic, value]) => [generic, keyOfValue(value)]),
    [...(defaulted ?? [])],
  ]);

/** The tensor IR that back ends take. With `verify`, it is verified after every pass. */
export const lower = (program: CheckedProgram, variant: Variant, verify = false): Program =>
  transform(elaborate(program, variant), { verify });

/** Turns a later stage's complaint about the program into a `CompileError`. */
export function reporting<T>(program: CheckedProgram, stage: () => T): T {
  try {
    return stage();
  } catch (fault) {
    if (isStackOverflow(fault)) throw new CompileError([tooDeep(program.topLevel.span)]);
    if (fault instanceof ProgramTooLarge) throw new CompileError([tooLarge(fault, program.topLevel.span)]);
    throw fault instanceof DiagnosticError ? new CompileError([fault.diagnostic]) : fault;
  }
}

export interface CompileSettings extends CheckSettings {
  /** Verifies the IR after every pass. */
  readonly verify?: boolean;
  readonly onWarnings?: (warnings: readonly Diagnostic[]) => void;
}

/** Rejects with a `CompileError` if the check finds errors. */
export async function openCompilation(
  host: Host,
  backend: Backend,
  file: SourceFile,
  settings: CompileSettings,
  effects: Effects,
): Promise<Compilation> {
  const checked = await checkSource(host, file, settings);
  if (!checked.program) throw new CompileError(checked.diagnostics);
  if (checked.diagnostics.length > 0) settings.onWarnings?.(checked.diagnostics);
  return new Compilation(
    checked,
    checked.program,
    backend,
    await backend.compiler(),
    effects,
    settings.verify ?? false,
  );
}

/** A checked program, and a back end that stands ready to compile its entries without waiting. */
export class Compilation {
  constructor(
    readonly checked: Checked,
    readonly program: CheckedProgram,
    readonly backend: Backend,
    private readonly compiler: Compiler<EventualExecutable>,
    private readonly effects: Effects,
    private readonly verify: boolean,
  ) {}

  signature(variant: Variant): Signature {
    return reporting(this.program, () => signatureOf(this.program, variant));
  }

  executable(variant: Variant): EventualExecutable {
    const { program, effects } = this;
    const lowered = () => lower(program, { ...variant, isShared: processCount() > 1 }, this.verify);
    return cachedCode(this.backend.cache, codeKey(this.checked.sources, keyOfVariant(variant)), effects, () =>
      reporting(program, () => this.compiler(lowered(), effects)),
    );
  }
}

export interface RunSettings extends CompileSettings, BackendOptions {
  readonly parameters?: TextParameters;
}
