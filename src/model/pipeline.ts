// The stages of a model file, in order. Each goes on past what it finds, and `orThrow` turns that into a `CompileError`.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { SourceFile } from "../base/source.ts";
import { gatherImports, type Overrides, type Sources, substituteParams } from "./compose.ts";
import { infer } from "./infer.ts";
import { ModelWarning, type Module } from "./ir.ts";
import { Log, orThrow } from "./log.ts";
import { readProgram } from "./read/program.ts";
import { parse } from "./syntax/parser.ts";
import type { Program } from "./syntax/tree.ts";

export type Pass = (module: Module, log: Log) => Module;

export const passes: readonly Pass[] = [infer];

export const applyPasses = (module: Module, chosen: readonly Pass[], log: Log): Module =>
  chosen.reduce((current, pass) => pass(current, log), module);

/** Runs stages that must find no error, and adds their warnings to the module that they make. */
export function moduleFrom(stages: (log: Log) => Module): Module {
  return orThrow((log) => {
    const module = stages(log);
    const known = new Set(module.warnings.map(String));
    const fresh = log.sorted().map((diagnostic) => new ModelWarning(diagnostic));
    return { ...module, warnings: [...module.warnings, ...fresh.filter((warning) => !known.has(`${warning}`))] };
  });
}

/** Takes a program whose imports are gathered. */
export const lower = (program: Program, overrides: Overrides, log: Log): Module =>
  readProgram(substituteParams(program, overrides, log), log);

export const loadModule = (sources: Sources, file: SourceFile, overrides: Overrides = new Map()): Module =>
  moduleFrom((log) => applyPasses(lower(gatherImports(parse(file, log), sources, log), overrides, log), passes, log));

export interface Examined {
  readonly diagnostics: Diagnostic[];
  /** Absent if there are errors. */
  readonly module?: Module;
}

/** Finds all that it can without the data, also for each value of a sweep. */
export function examine(sources: Sources, file: SourceFile, overrides: Overrides, chosen = passes): Examined {
  const log = new Log();
  const program = gatherImports(parse(file, log), sources, log);
  // Without all of its text and its imports, a file's names would be reported as unknown.
  if (log.found.some(({ code }) => code === "E1706" || code === "E1002")) return { diagnostics: log.sorted() };
  const run = (values: Overrides, into: Log) => applyPasses(lower(program, values, into), chosen, into);
  const module = run(overrides, log);
  for (const { name, values } of log.failed ? [] : module.sweep) {
    for (const value of values) {
      const trial = new Log();
      run(new Map(overrides).set(name, value), trial);
      const note = `note: this is when the sweep sets \`${name}\` to ${value}`;
      const isNew = ({ span, message }: Diagnostic) =>
        !log.found.some((known) => known.span.start === span.start && known.message === message);
      log.found.push(...trial.found.filter(isNew).map((found) => ({ ...found, notes: [note, ...found.notes] })));
    }
  }
  return { diagnostics: log.sorted(), ...(!log.failed && { module }) };
}
