// `--target c`: a header, and one C file that holds the runtime, the weights, and the kernels for each kind of processor.
import type { Effect } from "../../abi/effect.ts";
import { printEmbedded } from "../../backends/native/print/embedded.ts";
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
import { Interface, isNothing, type Sessions, threadedSessions } from "./interface.ts";
import { choice, type Processor, processors, withFeatures } from "./processors.ts";
import { runtimeSources } from "./runtime.ts";
import { initialiser, Tables } from "./tables.ts";
import { Weights } from "./weights.ts";

/** A function as the C runtime calls it. */
export interface CompiledEntry {
  readonly entry: string;
  readonly effects: readonly Effect[];
  readonly frameSlots: number;
}

/** Where the functions of a build run. */
export interface Platform<Generated> {
  readonly sessions: Sessions;
  generate(program: Program): Generated;
  runtime(prefix: string): ReturnType<typeof runtimeSources>;
  /** `tableOf` defines a table of all the functions, and `table` is the expression for the one to use. */
  code(
    functions: readonly Generated[],
    prefix: string,
    tableOf: (symbol: string, entries: readonly CompiledEntry[]) => string,
  ): { sections: readonly string[]; table: string; files?: readonly (readonly [name: string, text: string])[] };
}

interface Prepared<Generated> extends Lowered {
  readonly name: string;
  readonly comment: readonly string[];
  readonly generated: Generated;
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

function prepare<Generated>(
  platform: Platform<Generated>,
  chosen: Chosen,
  settings: BuildSettings,
): Prepared<Generated> {
  const { name, definition } = chosen;
  const fixing = fixingOf(chosen, settings);
  const lowered = lowerEntry(chosen, fixing, settings);
  const onFiles = effectsOnFiles(name, lowered.ir);
  const generated = platform.generate(lowered.ir);
  return { ...lowered, name, comment: describeFunction(name, definition, fixing.fixed), generated, onFiles };
}

export const section = (title: string): string => `// ${"=".repeat(8)} ${title}`;

const tableFor = ({ name }: Processor): string => `kernels_for_${name}`;

/** Each function has a module for each of `processors`. */
const cpus: Platform<readonly LoopModule[]> = {
  sessions: threadedSessions,
  generate: (program) => processors.map(({ target }) => generate(program, target)),
  runtime: () => runtimeSources(),
  code(functions, _, tableOf) {
    const sections = processors.map((processor, number) => {
      const modules = functions.map((each) => each[number]);
      const { text, entries } = printEmbedded(modules, processor.target, `on_${processor.name}_`);
      const compiled = modules.map(({ manifest }, position) => ({ ...manifest, entry: entries[position] }));
      const head = [section(`Kernels: ${processor.name}`), `#if ${processor.isCompiled}`];
      return [...head, withFeatures(processor, text), `\n${tableOf(tableFor(processor), compiled)}`, "#endif"].join(
        "\n",
      );
    });
    const choosing = `static const Kernels *kernels_for_this_processor(void) {\n${choice(tableFor)}\n}`;
    return { sections: [...sections, choosing], table: "kernels_for_this_processor()" };
  },
};

export const buildC = (host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles> =>
  buildFor(cpus, host, file, settings);

export async function buildFor<Generated>(
  platform: Platform<Generated>,
  host: Host,
  file: SourceFile,
  settings: BuildSettings,
): Promise<BuiltFiles> {
  const functions = await prepareEntries(host, file, settings, (chosen) => prepare(platform, chosen, settings));
  ensurePresent(
    host,
    functions.flatMap(({ onFiles }) => [...onFiles.keys()]),
  );
  const prefix = settings.name ?? identifierOf(stemOf(file)).replace(/^_/, "n_");
  const sources = platform.runtime(prefix);
  const internal = new Set(`${sources.settings} ${sources.runtime}`.match(/\b[a-zA-Z]\w*_\w+/g));
  const face = new Interface(
    prefix,
    new RegExp(`^(?:${[...internal].join("|")}|kernels_for_\\w+|gpu_kernels|(?:host_scalar|program)\\d\\w*)$`),
    platform.sessions,
  );
  const symbols = functions.map(({ name }) => face.name(name));
  const exported = functions.map(({ name, signature, comment }, at) => face.add(name, symbols[at], signature, comment));

  const tables = new Tables(face.structs);
  const weights = new Weights(host, face.structs, tables);
  const generated = functions.map((each) => each.generated);
  const code = platform.code(generated, prefix, (table, entries) => {
    const rows = entries.map(({ entry, effects, frameSlots }, position) => {
      const list = effects
        .map((effect) => `\n  ${weights.effect(effect, functions[position].onFiles.get(effect))},`)
        .join("");
      const listed = list
        ? tables.define("effects", (symbol) => `static const Effect ${symbol}[] = {${list}\n};`)
        : undefined;
      return `  ${initialiser({ entry, effects: listed, frame_slots: frameSlots })},`;
    });
    return `static const Kernels ${table}[] = {\n${rows.join("\n")}\n};`;
  });
  const definitions = functions.map(({ name, signature, ir }, position) => {
    const table = tables.function(name, signature, ir.signature.sizes.length, !isNothing(signature.result));
    return exported[position].define(table, `${code.table} + ${position}`);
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
    ...code.sections,
    section("Interface"),
    face.sessionDefinitions(),
    ...definitions,
  ];
  return new Map([
    [`${prefix}.h`, face.header(banner(file))],
    [`${prefix}.c`, `${source.join("\n\n")}\n`],
    ...(code.files ?? []),
  ]);
}
