// The checker: from source files to diagnostics and, if none is an error, a checked program.
import { type Diagnostic, isError } from "../base/diagnostic.ts";
import type { SourceFile, Span } from "../base/source.ts";
import { Facts } from "../dims/facts.ts";
import { type Solver, withSolver } from "../dims/solver.ts";
import { defaultShapeConfig, type ShapeConfig } from "../shapes/fault.ts";
import { checkFiles, declareLibrary, parseFiles } from "./program.ts";
import { type Host, Session } from "./session.ts";
import type { CheckedProgram } from "./tree.ts";
import { showType } from "./types/show.ts";

export interface CheckOptions extends Host {
  readonly shapes?: Partial<ShapeConfig>;
  /** Asked only about what the normal form leaves undecided. */
  readonly solver?: Solver;
}

export interface CheckResult {
  readonly diagnostics: readonly Diagnostic[];
  readonly program?: CheckedProgram;
  /** Each parameter and variable that the user's files name. */
  readonly bindings: readonly { readonly name: string; readonly span: Span; readonly type: string }[];
}

export function configOf(shapes: Partial<ShapeConfig> = {}): ShapeConfig {
  const given = Object.entries(shapes).filter(([, value]) => value !== undefined);
  return { ...defaultShapeConfig, ...Object.fromEntries(given) };
}

export async function check(entry: SourceFile, options: CheckOptions): Promise<CheckResult> {
  const files = parseFiles(entry, options.readImport);
  const config = configOf(options.shapes);
  const { session, program } = await withSolver(options.solver, (facts) => {
    const current = new Session(config, facts, options);
    return { session: current, program: checkFiles(current, files) };
  });
  const diagnostics = session.findings();
  const bindings = Array.from(session.bindings.values(), ({ name, span, type }) => ({
    name,
    span,
    get type() {
      return showType(type);
    },
  }));
  return {
    diagnostics,
    bindings,
    program: diagnostics.some(isError) ? undefined : program,
  };
}

/** Checks every item of the library, of which a program checks only those that it uses. */
export function checkLibrary(): readonly Diagnostic[] {
  const session = new Session(defaultShapeConfig, Facts.none, { readImport: () => undefined });
  for (const resolve of declareLibrary(session)) resolve();
  for (const body of session.bodies.values()) body();
  return session.findings();
}
