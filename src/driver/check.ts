// The first stage of the pipeline: checks a file, with the files that it imports and the data that it names.
import type { Diagnostic } from "../base/diagnostic.ts";
import { isStackOverflow } from "../base/invariant.ts";
import type { SourceFile } from "../base/source.ts";
import { type CheckResult, check } from "../check/index.ts";
import type { Type } from "../check/types.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import { layoutOf } from "../elaborate/layout.ts";
import { headerFault, showLayout } from "../runtime/load.ts";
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

const isError = (diagnostic: Diagnostic) => diagnostic.severity === "error";

function withoutSolver(diagnostic: Diagnostic): Diagnostic {
  const note = "note: Z3 is not available here; `quoin check` under Node has it, and may decide this";
  return diagnostic.code === "E1316" ? { ...diagnostic, notes: [note, ...diagnostic.notes] } : diagnostic;
}

/** `program` is absent if there is an error. */
export async function checkSource(host: Host, file: SourceFile, settings: CheckSettings = {}): Promise<Checked> {
  const sources = new Map([[host.resolve(undefined, file.path), file]]);
  let readsData = false;

  function readImport(from: SourceFile, written: string): SourceFile | undefined {
    const path = host.beside(from, written);
    const identity = host.resolve(undefined, path);
    const source = sources.get(identity) ?? host.readSource(path);
    if (source) sources.set(identity, source);
    return source;
  }

  function inspectData(from: SourceFile, written: string, type: Type, table?: LoadSettings): string[] | undefined {
    const layout = layoutOf(type);
    readsData = true;
    const path = host.resolve(undefined, host.beside(from, written));
    const fault = host.fileKind(path) && headerFault(host, path, layout, table);
    return fault && [`cannot load "${written}" as ${showLayout(layout)}: ${fault.message}`, ...fault.notes];
  }

  const result = await check(file, { readImport, inspectData, shapes: settings.shapes, solver: host.solver }).catch(
    (fault): CheckResult => {
      if (!isStackOverflow(fault)) throw fault;
      return { diagnostics: [tooDeep({ file, start: 0, end: 0 })], bindings: [] };
    },
  );
  const found = host.solver ? result.diagnostics : result.diagnostics.map(withoutSolver);
  const diagnostics = settings.denyWarnings
    ? found.map((diagnostic): Diagnostic => ({ ...diagnostic, severity: "error" }))
    : found;
  const program = diagnostics.some(isError) ? undefined : result.program;
  return { ...result, diagnostics, program, sources: [...sources.values()], readsData };
}
