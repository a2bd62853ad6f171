// Chooses the functions of a build, and takes each through the pipeline as far as every target shares it.
import type { Layout } from "../abi/layout.ts";
import type { Signature } from "../abi/signature.ts";
import type { SourceFile } from "../base/source.ts";
import { closestName } from "../base/spelling.ts";
import type { CheckedProgram, Expression, FunctionDefinition } from "../check/tree.ts";
import { substituteClaim } from "../check/types/substitute.ts";
import { asConstant, constant, type Dim, type DimName, linearIn, variable, variablesOf } from "../dims/dim.ts";
import { conjunctsOf, holds, variablesIn } from "../dims/proposition.ts";
import { showName } from "../dims/show.ts";
import { definitionOf } from "../driver/call.ts";
import { checkSource } from "../driver/check.ts";
import { CompileError, UsageError } from "../driver/errors.ts";
import type { Host } from "../driver/host.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { type CompileSettings, lower, reporting } from "../driver/pipeline.ts";
import { signatureOf } from "../elaborate/index.ts";
import { holdsFunction } from "../elaborate/layout.ts";
import type { Program } from "../ir/ops.ts";
import { type Fixing, fixableNames, fixGenerics, Unfit } from "./fixing.ts";

export interface BuildSettings extends CompileSettings {
  /** Without any: every function of the file that can be built. */
  readonly entries?: readonly string[];
  /** Values for generics, as `--param` gives them. */
  readonly parameters?: TextParameters;
  /** What the files of `c`, `cuda` and `dts` are called, and what the C symbols start with. By default, the source's name. */
  readonly name?: string;
  /** Told of each function that was not asked for by name and cannot be built. */
  readonly onLeftOut?: (entry: string, reason: string) => void;
}

/** The contents of each file of a build, by its path in the build's folder. */
export type BuiltFiles = Map<string, string | Uint8Array>;

/** A function of the program, under the name that the build gives it. */
export interface Chosen {
  readonly name: string;
  readonly definition: FunctionDefinition;
  readonly program: CheckedProgram;
}

export interface Lowered {
  readonly ir: Program;
  /** What a caller must be held to. It has the sizes of the IR's own signature first, and perhaps more. */
  readonly signature: Signature;
}

const isIdle = (node: Expression): boolean =>
  node.kind === "block" ? node.statements.length === 0 && isIdle(node.result) : node.kind === "aggregate";

/** Top-level statements count as `main`. */
function ownFunctions(program: CheckedProgram, file: SourceFile): string[] {
  const own = [...program.functions].filter(([, { span }]) => span.file === file).map(([name]) => name);
  const script = program.instantiate(program.topLevel, new Map());
  const isEmpty = script.kind === "body" && isIdle(script.body);
  return isEmpty || own.includes("main") ? own : [...own, "main"];
}

function checkParameterNames(chosen: readonly Chosen[], given: TextParameters = new Map()): void {
  const known = [...new Set(chosen.flatMap(({ definition }) => fixableNames(definition)))];
  const stray = [...given.keys()].find((name) => !known.includes(name));
  if (stray === undefined) return;
  const near = closestName(stray, known);
  const others = known.length > 0 ? `they have ${known.join(", ")}` : "they have none";
  throw new UsageError(
    `no function of this build has a generic \`${stray}\`; ${near ? `did you mean \`${near}\`?` : others}`,
  );
}

/** Checks the file, and gives what `prepare` makes of each entry. `prepare` throws `Unfit` for one that it cannot take. */
export async function prepareEntries<Prepared>(
  host: Host,
  file: SourceFile,
  settings: BuildSettings,
  prepare: (chosen: Chosen) => Prepared,
): Promise<Prepared[]> {
  const { program, diagnostics } = await checkSource(host, file, settings);
  if (!program) throw new CompileError(diagnostics);
  if (diagnostics.length > 0) settings.onWarnings?.(diagnostics);
  const named = [...new Set(settings.entries)];
  const chosen = (named.length > 0 ? named : ownFunctions(program, file)).map((name) => ({
    name,
    definition: definitionOf({ program }, name === "main" ? undefined : name),
    program,
  }));
  checkParameterNames(chosen, settings.parameters);
  const prepared = chosen.flatMap((each) => {
    try {
      return [reporting(program, () => prepare(each))];
    } catch (fault) {
      if (named.length > 0 || !(fault instanceof Unfit || fault instanceof CompileError)) throw fault;
      settings.onLeftOut?.(each.name, fault instanceof Unfit ? fault.reason : fault.diagnostics[0].message);
      return [];
    }
  });
  if (prepared.length === 0) throw new UsageError(`"${file.path}" has no function that can be built`);
  return prepared;
}

/** Refuses a function that no value from outside could be passed to. */
export function ensureCallable({ name, definition }: Chosen): void {
  const types = [...definition.parameters.map(({ binding }) => binding.type), definition.result];
  if (types.some(holdsFunction)) throw new Unfit(name, "it takes or returns a function");
  if ("bounds" in definition && Array.isArray(definition.bounds) && definition.bounds.length > 0) {
    throw new Unfit(name, "it is generic over a protocol; call it from a function that names the type");
  }
}

export function fixingOf(chosen: Chosen, { parameters = new Map() }: BuildSettings): Fixing {
  ensureCallable(chosen);
  const fixing = fixGenerics(chosen.definition, parameters);
  for (const { claim, text } of chosen.definition.requirements) {
    const parts = conjunctsOf(substituteClaim(claim, fixing.fixed));
    if (parts.some((part) => variablesIn(part).size === 0 && !holds(part, () => 0))) {
      throw new Unfit(chosen.name, `it requires \`${text}\`, which does not hold for what \`--param\` gives`);
    }
  }
  return fixing;
}

/** The sizes that can be read from a value of this layout. */
function extentsOf(layout: Layout): Dim[] {
  switch (layout.kind) {
    case "tensor":
      return [...layout.shape];
    case "text":
      return [];
    case "record":
      return layout.fields.flatMap((field) => extentsOf(field.layout));
    case "tuple":
      return layout.items.flatMap(extentsOf);
    case "array":
      return [...(layout.length ? [layout.length] : []), ...extentsOf(layout.element)];
    case "sized":
      return extentsOf(layout.inner);
  }
}

/** The sizes that no arguments could ever show, since an extent is solved only for one unknown, and only if linear. */
function undeterminedSizes({ sizes, parameters }: Signature): DimName[] {
  const extents = parameters.flatMap(({ layout, defines }) => (defines ? [variable(defines)] : extentsOf(layout)));
  const open = new Set(sizes);
  for (let before = -1; before !== open.size; ) {
    before = open.size;
    for (const dim of extents) {
      const [name, ...others] = [...variablesOf(dim)].filter((unknown) => open.has(unknown));
      const slope = name !== undefined && others.length === 0 && linearIn(dim, name)?.slope;
      if (slope && asConstant(slope) !== 0) open.delete(name);
    }
  }
  return [...open];
}

/** The code ignores an argument whose value was fixed, so the signature has to insist on that value. */
function insistingOn(pinned: Fixing["pinned"], signature: Signature): Signature {
  const passed = [...pinned].filter(([name]) => signature.parameters.some((parameter) => parameter.name === name));
  if (passed.length === 0) return signature;
  const requirements = passed.map(([name, { size, value }]) => ({
    left: variable(size),
    relation: "==" as const,
    right: constant(value),
    text: `${name} == ${value}`,
  }));
  return {
    ...signature,
    sizes: [...signature.sizes, ...passed.map(([, { size }]) => size)],
    parameters: signature.parameters.map((each) => ({ ...each, defines: pinned.get(each.name)?.size ?? each.defines })),
    requirements: [...requirements, ...signature.requirements],
  };
}

/** `main` runs the top-level statements first, as it does under `quoin run`. */
export function lowerEntry(
  { name, program }: Chosen,
  { fixed, pinned }: Fixing,
  { verify }: BuildSettings,
  defaulted?: ReadonlySet<string>,
): Lowered {
  const variant = { name: name === "main" ? undefined : name, fixed, defaulted };
  const [open] = undeterminedSizes(signatureOf(program, variant)).map(showName);
  if (open) throw new Unfit(name, `its arguments do not determine ${open}; give it with \`--param ${open}=…\``);
  const ir = lower(program, variant, verify);
  return { ir, signature: insistingOn(pinned, ir.signature) };
}
