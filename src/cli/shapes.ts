// `quoin shapes`: the type of every binding, or what one function accepts and what it costs.
import { byteSize, isFloat } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { placeOf, type SourceFile } from "../base/source.ts";
import type { CheckedProgram, FunctionDefinition } from "../check/tree.ts";
import { showType } from "../check/types/show.ts";
import { containing } from "../check/types/substitute.ts";
import { type GenericValue, plain } from "../check/types/type.ts";
import { add, asConstant, constant, type Dim, DimOverflow, substitute, subtract, variable } from "../dims/dim.ts";
import { progressionOf, showProgression } from "../dims/progression.ts";
import { and, mapDims, relationHolds, variablesIn } from "../dims/proposition.ts";
import { showDim, showName } from "../dims/show.ts";
import { checkParameterNames, definitionOf } from "../driver/call.ts";
import { type Checked, checkSource } from "../driver/check.ts";
import { costOf, weigh } from "../driver/cost.ts";
import { UsageError } from "../driver/errors.ts";
import { nodeHost, readSourceFile } from "../driver/node/host.ts";
import { parseSizes, type TextParameters } from "../driver/parameters.ts";
import { lower, reporting } from "../driver/pipeline.ts";
import { asWholes } from "../elaborate/multiples.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus, reportDiagnostics } from "./report.ts";
import { isModelFile } from "./sources.ts";

interface ShapesFlags extends CheckFlags {
  readonly entry?: string;
  readonly param?: TextParameters;
}

type Row = readonly [label: string, text: string];

function table(rows: readonly Row[]): string {
  const width = rows.reduce((widest, [label]) => Math.max(widest, label.length), 0);
  return rows.map(([label, text]) => `${label.padEnd(width)}  ${text}\n`).join("");
}

function bindingRows({ bindings }: Checked, file: SourceFile): Row[] {
  const own = bindings.filter(({ span }) => span.file === file).sort((a, b) => a.span.start - b.span.start);
  return own.map(({ name, span, type }) => [`${placeOf(span).line}:${placeOf(span).column}`, `${name}: ${type}`]);
}

const section = (label: string, lines: readonly string[]) =>
  lines.map((line, position): Row => [position === 0 ? label : "", line]);

const holdsRecord = containing((type) => type.kind === "record");

/** For the formulas, a run of axes counts as one axis of its name, and an open element type as the usual one. */
function standIns({ generics }: FunctionDefinition): Map<string, GenericValue> {
  const fixed = new Map<string, GenericValue>();
  for (const generic of generics) {
    const { name } = generic;
    if (generic.kind === "axes") fixed.set(name, { kind: "axes", axes: [variable(`${name}#axis`)] });
    if (generic.kind === "element")
      fixed.set(name, { kind: "element", element: plain(generic.family === "Int" ? "i32" : "f32") });
  }
  return fixed;
}

/** For each size that is still open and has requirements: the values that those on it alone leave, and the others. */
function acceptedSizes({ requirements }: FunctionDefinition, filled: (dim: Dim) => Dim): string[] {
  const clauses = requirements.map(({ claim, text }) => {
    const open = mapDims(claim, filled);
    return { claim: open, text, names: variablesIn(open) };
  });
  return [...new Set(clauses.flatMap(({ names }) => [...names]))].flatMap((name) => {
    const about = clauses.filter(({ names }) => names.has(name));
    const own = about.filter(({ names }) => names.size === 1);
    const values = own.length > 0 && progressionOf(and(...own.map(({ claim }) => claim)), name);
    if (!values) return [];
    const others = new Set(about.filter(({ names }) => names.size > 1).map(({ text }) => text));
    return `${showName(name)} = ${showProgression(values)}${others.size > 0 ? ` if ${[...others].join(" and ")}` : ""}`;
  });
}

function entryRows(program: CheckedProgram, name: string, given: TextParameters): Row[] {
  const definition = definitionOf({ program }, name);
  checkParameterNames(definition, given);
  const sizes = new Map(Object.entries(parseSizes(given, [])));
  const lowered = reporting(program, () => lower(program, { name, fixed: standIns(definition) }));
  const { signature } = lowered;
  const filled = (dim: Dim) =>
    substitute(dim, (size) => {
      const value = sizes.get(showName(size));
      return value === undefined ? undefined : constant(value);
    });
  const broken = signature.requirements.find(({ left, relation, right }) => {
    const gap = asConstant(subtract(filled(left), filled(right)));
    return gap !== undefined && !relationHolds[relation](gap);
  });
  if (broken) throw new ShapeError(`\`${name}\` requires \`${broken.text}\`, which these sizes break`);
  const zeros = lowered.signature.requirements.flatMap(({ left, relation, right }) =>
    relation === "==" && asConstant(right) === 0 ? [left] : [],
  );
  const formula = (dim: Dim) =>
    asConstant(filled(dim))?.toLocaleString("en-US") ?? showDim(filled(asWholes(dim, zeros)));
  const { flops, peakBytes, isOpenEnded } = costOf(lowered);
  const weights = signature.parameters.filter((_, position) =>
    holdsRecord(definition.parameters[position].binding.type),
  );
  const rounds = isOpenEnded ? ", for one round of each `while` and without recursive calls" : "";
  return [
    ...section(
      "takes",
      definition.parameters.map(({ binding }) => `${binding.name}: ${showType(binding.type)}`),
    ),
    ...section("where", [...new Set(definition.requirements.map(({ text }) => text))]),
    ...section("accepts", acceptedSizes(definition, filled)),
    ["returns", showType(definition.result)],
    ...section(
      "parameters",
      weights.map(({ name, layout }) => `${name}: ${formula(weigh(layout, (dtype) => Number(isFloat(dtype))))}`),
    ),
    ["FLOPs", formula(flops) + rounds],
    [
      "peak memory",
      `${formula(add(peakBytes, ...signature.parameters.map(({ layout }) => weigh(layout, byteSize))))} bytes`,
    ],
  ];
}

async function showLayers(file: SourceFile, { entry, param = new Map() }: ShapesFlags): Promise<number> {
  if (entry !== undefined)
    throw new UsageError("`--entry` is for programs; `quoin compile --target quoin` writes a model file as one");
  const { examine } = await import("../model/pipeline.ts");
  const { diagnostics, module } = examine(nodeHost, file, param);
  reportDiagnostics(diagnostics);
  const rows = module?.graphs.flatMap(({ name, ops }) =>
    ops.map(({ span, outType }, position): Row => {
      const layer = span.file.text.slice(span.start, span.end);
      return [position === 0 ? name : "", `${layer}: ${outType}`];
    }),
  );
  nodeHost.stdout(table(rows ?? []));
  return module ? exitStatus.success : exitStatus.program;
}

export async function shapesCommand(path: string, flags: ShapesFlags): Promise<number> {
  if (isModelFile(path)) return showLayers(readSourceFile(path), flags);
  const { entry, param } = flags;
  if (entry === undefined && param) throw new UsageError("`--param` needs `--entry`");
  const file = readSourceFile(path);
  const checked = await checkSource(nodeHost, file, checkSettings(flags));
  reportDiagnostics(checked.diagnostics);
  try {
    // The types before a mistake are what one needs to find it, so they are printed in any case.
    if (entry === undefined) nodeHost.stdout(table(bindingRows(checked, file)));
    else if (checked.program) nodeHost.stdout(table(entryRows(checked.program, entry, param ?? new Map())));
  } catch (fault) {
    throw fault instanceof DimOverflow
      ? new ShapeError(`the cost of \`${entry}\` is too large to state: ${fault.message}`)
      : fault;
  }
  return checked.program ? exitStatus.success : exitStatus.program;
}
