// The first stage of the pipeline: checks a file, with the files that it imports and the data that it names.
import { type Diagnostic, isError } from "../base/diagnostic.ts";
import { isStackOverflow } from "../base/invariant.ts";
import type { SourceFile } from "../base/source.ts";
import { type CheckResult, check } from "../check/index.ts";
import type { Host as CheckerHost } from "../check/session.ts";
import type { Type } from "../check/types/type.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import { layoutOf } from "../elaborate/layout.ts";
import { headerFault, showLayout } from "../runtime/files/load.ts";
import type { ShapeConfig } from "../shapes/fault.ts";
import { tooDeep } from "./errors.ts";
import type { Host } from "./host.ts";

export interface CheckSettings {
  readonly shapes?: Partial<ShapeConfig>;
  readonly denyWarnings?: boolean;
}

export type Checked = CheckResult & {
  /** The file itself, then those that it imports. */
  readonly sources: readonly SourceFile[];
  /** Whether the verdict also rests on data files. */
  readonly readsData: boolean;
};

function withoutSolver(diagnostic: Diagnostic): Diagnostic {
  const note = "note: Z3 is not available here; `quoin check` under Node has it, and may decide this";
  return diagnostic.code === "E1316" ? { ...diagnostic, notes: [note, ...diagnostic.notes] } : diagnostic;
}

/** The diagnostics as the host and the settings would have them shown. */
export function asShown(host: Host, settings: CheckSettings, found: readonly Diagnostic[]): readonly Diagnostic[] {
  const told = host.solver ? found : found.map(withoutSolver);
  return settings.denyWarnings ? told.map((diagnostic) => ({ ...diagnostic, severity: "error" })) : told;
}

/** How the checker reaches a host's files from one of them, and what it has read so far. */
export class FileAccess implements CheckerHost {
  /** By their full paths, the file itself first. */
  readonly sources: Map<string, SourceFile>;
  readsData = false;

  constructor(
    private readonly host: Host,
    file: SourceFile,
  ) {
    this.sources = new Map([[host.resolve(undefined, file.path), file]]);
  }

  readonly readImport = (from: SourceFile, written: string): SourceFile | undefined => {
    const { host, sources } = this;
    const path = host.beside(from, written);
    const identity = host.resolve(undefined, path);
    const source = sources.get(identity) ?? host.readSource(path);
    if (source) sources.set(identity, source);
    return source;
  };

  readonly inspectData = (
    from: SourceFile,
    written: string,
    type: Type,
    table?: LoadSettings,
  ): string[] | undefined => {
    const { host } = this;
    const layout = layoutOf(type);
    this.readsData = true;
    const path = host.resolve(undefined, host.beside(from, written));
    const fault = host.fileKind(path) && headerFault(host, path, layout, table);
    return fault && [`cannot load "${written}" as ${showLayout(layout)}: ${fault.message}`, ...fault.notes];
  };
}

/** `program` is absent if there is an error. */
export async function checkSource(host: Host, file: SourceFile, settings: CheckSettings = {}): Promise<Checked> {
  const access = new FileAccess(host, file);
  const { readImport, inspectData } = access;
  const result = await check(file, { readImport, inspectData, shapes: settings.shapes, solver: host.solver }).catch(
    (fault): CheckResult => {
      if (!isStackOverflow(fault)) throw fault;
      return { diagnostics: [tooDeep({ file, start: 0, end: 0 })], bindings: [] };
    },
  );
  const diagnostics = asShown(host, settings, result.diagnostics);
  const program = diagnostics.some(isError) ? undefined : result.program;
  return { ...result, diagnostics, program, sources: [...access.sources.values()], readsData: access.readsData };
}
