// Checks a session's definitions as one file, with a step as that file's only statement.
import type { Diagnostic } from "../base/diagnostic.ts";
import { isStackOverflow } from "../base/invariant.ts";
import type { SourceFile } from "../base/source.ts";
import { configOf } from "../check/index.ts";
import { checkFiles, defineTopLevel, type ParsedFile, parseFiles } from "../check/program.ts";
import { type Host as CheckerHost, Session } from "../check/session.ts";
import type { CheckedProgram } from "../check/tree.ts";
import { withSolver } from "../dims/solver.ts";
import { asShown, type CheckSettings, FileAccess } from "../driver/check.ts";
import { CompileError, tooDeep } from "../driver/errors.ts";
import type { Host } from "../driver/host.ts";
import type * as ast from "../syntax/ast.ts";
import { parse } from "../syntax/parser.ts";
import type { Memory } from "./memory.ts";
import type { Step } from "./step.ts";

export interface Surroundings {
  readonly host: Host;
  readonly settings: CheckSettings;
  /** The entry that is being checked. */
  readonly file: SourceFile;
}

export interface Verdict {
  readonly diagnostics: readonly Diagnostic[];
  /** Sound only if none of them is an error. */
  readonly program: CheckedProgram;
  readonly sources: ReadonlyMap<string, SourceFile>;
}

export async function checkSession(
  { host, settings, file }: Surroundings,
  memory: Memory,
  step?: Step,
): Promise<Verdict> {
  const sources = new Map(memory.definitions.sources);
  const readSource = (path: string) => {
    const source = sources.get(path) ?? host.readSource(path);
    if (source) sources.set(path, source);
    return source;
  };
  const prompt = { path: "<prompt>", text: "" };
  const access = new FileAccess({ ...host, readSource }, prompt);
  const checkerHost: CheckerHost = {
    readImport: access.readImport,
    // A data file that an earlier definition names may have changed since, which must not hold up this entry.
    inspectData: (from, ...rest) => (from.path === file.path ? access.inspectData(from, ...rest) : undefined),
  };
  const declarations = memory.definitions.items.flatMap(({ syntax, isSetAside }) => (isSetAside ? [] : syntax));
  // For the hint that functions do not see variables.
  const variables = [...memory.names.values()].flatMap((named): ast.Let | [] =>
    named.kind === "variable" ? { kind: "let", attributes: [], pattern: named.pattern, span: named.pattern.span } : [],
  );
  const module = { file: prompt, items: [...declarations, ...variables], comments: [] };
  const files: ParsedFile[] = parseFiles(prompt, access.readImport, (source) =>
    source === prompt ? { ...parse(prompt), module } : parse(source),
  );
  try {
    const { session, program } = await withSolver(host.solver, (facts) => {
      const session = new Session(configOf(settings.shapes), facts, checkerHost);
      return {
        session,
        program: checkFiles(
          session,
          files,
          (scope) => step?.define(scope) ?? defineTopLevel(scope, { ...module, items: [] }),
        ),
      };
    });
    return { diagnostics: asShown(host, settings, session.findings()), program, sources };
  } catch (fault) {
    throw isStackOverflow(fault) ? new CompileError([tooDeep({ file, start: 0, end: 0 })]) : fault;
  }
}
