// `--target c`: a header, and one C file that holds the runtime, the weights, and the kernels for each kind of processor.
import type { Effect } from "../../abi/effect.ts";
import { printEmbedded } from "../../backends/native/embedded.ts";
import type { SourceFile } from "../../base/source.ts";
import { generate } from "../../codegen/index.ts";
import type { LoopModule } from "../../codegen/loop/ir.ts";
import type { Host } from "../../driver/host.ts";
import type { Program } from "../../ir/ops.ts";
import { instructionsIn } from "../../ir/traverse.ts";
import { banner, describeFunction, stemOf } from "../banner.ts";
import { ensurePresent } from "../data-files.ts";
import {
  type BuildSettings,
  type BuiltFiles,
  type Chosen,
  fixingOf,
  type Lowered,
  lowerEntry,
  prepareEntries,
} from "../entries.ts";
import { Unfit } from "../fixing.ts";
import { identifierOf } from "../names.ts";
import { Interface, isNothing } from "./interface.ts";
import { choice, type Processor, processors, withFeatures } from "./processors.ts";
import { runtimeSources } from "./runtime.ts";
import { initialiser, Tables } from "./tables.ts";
import { Weights } from "./weights.ts";

interface Prepared extends Lowered {
  readonly name: string;
  readonly comment: readonly string[];
  /** One for each of `processors`. */
  readonly modules: readonly LoopModule[];
  readonly onFiles: ReadonlyMap<Effect, readonly string[]>;
}

/** Each effect on a file, with its operands. Those must be known now, since the C reads and writes no file. */
function effectsOnFiles(name: string, { entry, functions }: Program): Map<Effect, string[]> {
  const instructions = [entry, ...functions.values()].flatMap(({ body }) => [...instructionsIn(body)]);
  const texts = new Map(instructions.flatMap(({ op, results }) => (op.kind === "text" ? [[results[0], op.text]] : [])));
  const found = new Map<Effect, string[]>();
  for (const { op, operands } of instructions) {
    if (op.kind !== "effect" || !["load", "save", "exists", "hasTensor"].includes(op.effect.action.kind)) continue;
    const { action, place } = op.effect;
    const at = `${place.file}:${place.line}`;
    if (action.kind === "save") throw new Unfit(name, `it saves a file (${at}), and C has no files; return the value`);
    const known = operands.flatMap((operand) => texts.get(operand) ?? []);
    if (!("literal" in action) || known.length < operands.length) {
      const advice = "write the path as a literal, or take the data as an argument";
      throw new Unfit(name, `it reads a file that is not known when it is built (${at}); ${advice}`);
    }
    found.set(op.effect, known);
  }
  return found;
}

function prepare(chosen: Chosen, settings: BuildSettings): Prepared {
  const { name, definition } = chosen;
  const fixing = fixingOf(chosen, settings);
  const lowered = lowerEntry(chosen, fixing, settings);
  const onFiles = effectsOnFiles(name, lowered.ir);
  const modules = processors.map(({ target }) => generate(lowered.ir, target));
  return { ...lowered, name, comment: describeFunction(name, definition, fixing.fixed), modules, onFiles };
}

const tableOf = ({ name }: Processor): string => `kernels_for_${name}`;

const section = (title: string): string => `// ${"=".repeat(8)} ${title}`;

function kernelsFor(
  number: number,
  functions: readonly Prepared[],
  effectOf: (effect: Effect, of: Prepared) => string,
  tables: Tables,
): string {
  const processor = processors[number];
  const modules = functions.map(({ modules }) => modules[number]);
  const { text, entries } = printEmbedded(modules, processor.target, `on_${processor.name}_`);
  const rows = modules.map(({ manifest }, position) => {
    const list = manifest.effects.map((effect) => `\n  ${effectOf(effect, functions[position])},`).join("");
    const effects = list
      ? tables.define("effects", (symbol) => `static const Effect ${symbol}[] = {${list}\n};`)
      : undefined;
    return `  ${initialiser({ entry: entries[position], effects, frame_slots: manifest.frameSlots })},`;
  });
  return [
    section(`Kernels: ${processor.name}`),
    `#if ${processor.isCompiled}`,
    withFeatures(processor, text),
    `\nstatic const Kernels ${tableOf(processor)}[] = {\n${rows.join("\n")}\n};`,
    "#endif",
  ].join("\n");
}

export async function buildC(host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles> {
  const functions = await prepareEntries(host, file, settings, (chosen) => prepare(chosen, settings));
  ensurePresent(
    host,
    functions.flatMap(({ onFiles }) => [...onFiles.keys()]),
  );
  const prefix = settings.name ?? identifierOf(stemOf(file)).replace(/^_/, "n_");
  const sources = runtimeSources();
  const internal = new Set(`${sources.settings} ${sources.runtime}`.match(/\b[a-zA-Z]\w*_\w+/g));
  const face = new Interface(prefix, new RegExp(`^(?:${[...internal].join("|")}|kernels_for_\\w+)$`));
  const symbols = functions.map(({ name }) => face.name(name));
  const exported = functions.map(({ name, signature, comment }, at) => face.add(name, symbols[at], signature, comment));

  const tables = new Tables(face.structs);
  const weights = new Weights(host, face.structs, tables);
  const kernels = processors.map((_, number) =>
    kernelsFor(number, functions, (effect, { onFiles }) => weights.effect(effect, onFiles.get(effect)), tables),
  );
  const definitions = functions.map(({ name, signature, ir }, position) => {
    const table = tables.function(name, signature, ir.signature.sizes.length, !isNothing(signature.result));
    return exported[position].define(table, `kernels_for_this_processor() + ${position}`);
  });
  const source = [
    banner(file),
    sources.settings,
    `#include "${prefix}.h"`,
    section("Runtime"),
    tables.sizeTables(),
    sources.runtime,
    section("Data and descriptions"),
    ...weights.data,
    ...face.structs.drain(),
    tables.definitions.join("\n"),
    ...kernels,
    section("Interface"),
    `static const Kernels *kernels_for_this_processor(void) {\n${choice(tableOf)}\n}`,
    face.sessionDefinitions(),
    ...definitions,
  ];
  return new Map([
    [`${prefix}.h`, face.header(banner(file))],
    [`${prefix}.c`, `${source.join("\n\n")}\n`],
  ]);
}
