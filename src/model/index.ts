// `quoin/model`: the stages of a model file, one function each. Those that find an error throw a `CompileError`.
import { type DiagnosticJson, toJson } from "../base/render.ts";
import { nodeHost, readSourceFile } from "../driver/node/host.ts";
import { gatherImports, type Overrides, substituteParams } from "./compose.ts";
import { infer } from "./infer.ts";
import type { Module, ParamValue } from "./ir.ts";
import { type Log, orThrow } from "./log.ts";
import { applyPasses, examine, lower, moduleFrom, passes } from "./pipeline.ts";
import { parse } from "./syntax/parser.ts";
import type { Program } from "./syntax/tree.ts";

export type { DiagnosticJson as Diagnostic } from "../base/render.ts";
export { CompileError } from "../driver/errors.ts";
export type { Activation, Graph, Op } from "./graph.ts";
export { BatchNorm1dOp, DropoutOp, InputOp, LinearOp, TypeShape } from "./graph.ts";
export type { Dataset, Evaluate, Export, ModelWarning, Module, ParamValue, SweepAxis, Train } from "./ir.ts";
export type { Block, Line, Program, Value } from "./syntax/tree.ts";

export interface SourceOptions {
  /** The name that messages give the text. Imports are looked for beside it. */
  readonly file?: string;
}

export interface CompositionOptions {
  /** Values that take the place of those in `params`. A string is read as `--param` reads it. */
  readonly params?: Readonly<Record<string, ParamValue>>;
}

const overridesOf = ({ params = {} }: CompositionOptions): Overrides =>
  new Map(
    Object.entries(params).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
  );

function sourceOf(text: string, { file = "<source>" }: SourceOptions) {
  if (typeof text !== "string") throw new TypeError(`the source must be a string, not ${typeof text}`);
  return { path: file, text };
}

/** Composing a second time changes nothing, so the later stages take a program either way. */
function lowered(program: Program, options: CompositionOptions, log: Log): Module {
  return lower(withImports(program), overridesOf(options), log);
}

function withImports(program: Program): Program {
  if (!Array.isArray(program?.blocks)) throw new TypeError("expected a program, as `parseText` and `parseFile` give");
  return orThrow((log) => gatherImports(program, nodeHost, log));
}

export const parseText = (text: string, options: SourceOptions = {}): Program =>
  orThrow((log) => parse(sourceOf(text, options), log));

export const parseFile = (path: string): Program => orThrow((log) => parse(readSourceFile(path), log));

/** Brings in the imports, and puts the params' values in. */
export const applyComposition = (program: Program, options: CompositionOptions = {}): Program =>
  orThrow((log) => substituteParams(withImports(program), overridesOf(options), log));

/** Checks names and values, and no shapes. Gives the program back. */
export function validateProgram(program: Program): Program {
  lowerProgram(program);
  return program;
}

export const lowerProgram = (program: Program): Module => moduleFrom((log) => lowered(program, {}, log));

/** Gives a new module, with every type filled in. */
export const inferModule = (module: Module): Module => moduleFrom((log) => infer(module, log));

export const runPasses = (module: Module): Module => moduleFrom((log) => applyPasses(module, passes, log));

/** Every stage after parsing. */
export const compileToIr = (program: Program, options: CompositionOptions = {}): Module =>
  runPasses(moduleFrom((log) => lowered(program, options, log)));

/** The errors and warnings of every stage. It reads no data. */
export const diagnose = (text: string, options: SourceOptions & CompositionOptions = {}): DiagnosticJson[] =>
  examine(nodeHost, sourceOf(text, options), overridesOf(options)).diagnostics.map(toJson);
