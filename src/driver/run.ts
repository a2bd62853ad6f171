// Runs a whole program. One that has run before starts from the cache, with no part of the compiler loaded.
import { ShapeError } from "../base/shape-error.ts";
import type { SourceFile } from "../base/source.ts";
import { Effects } from "../runtime/effects.ts";
import { isStoredTensor } from "../runtime/entry/coerce.ts";
import { entryFunction } from "../runtime/entry/index.ts";
import type { EventualExecutable } from "../runtime/executable.ts";
import { storedTensor, withHostTensors } from "../runtime/storage.ts";
import { UsageError } from "./errors.ts";
import type { Backend, CodeCache, Host } from "./host.ts";
import { codeKey } from "./keys.ts";
import { parseArgument, parseSizes, type TextParameters } from "./parameters.ts";
import type { RunSettings } from "./pipeline.ts";

/** What a file's own text leads to in the cache: enough to find its code without parsing. */
interface Shortcut {
  readonly imports: readonly string[];
  readonly variant: string;
}

/** Marks these very sources as having passed the check, with no warning, under these settings. */
const verdictKey = (sources: readonly SourceFile[], { shapes }: RunSettings) =>
  codeKey(sources, JSON.stringify(["passed", shapes]));

const shortcutKey = (file: SourceFile, { parameters }: RunSettings) =>
  codeKey([file], JSON.stringify(["shortcut", [...(parameters?.keys() ?? [])].sort()]));

function fromCache(
  host: Host,
  cache: CodeCache<EventualExecutable>,
  file: SourceFile,
  settings: RunSettings,
  effects: Effects,
): EventualExecutable | undefined {
  const bytes = cache.read(shortcutKey(file, settings));
  if (!bytes) return undefined;
  const shortcut: Shortcut = JSON.parse(new TextDecoder().decode(bytes));
  const sources = [file, ...shortcut.imports.flatMap((path) => host.readSource(path) ?? [])];
  const artifact = cache.read(verdictKey(sources, settings)) && cache.read(codeKey(sources, shortcut.variant));
  return artifact && cache.restore(artifact, effects);
}

async function compileMain(
  host: Host,
  backend: Backend,
  file: SourceFile,
  settings: RunSettings,
  effects: Effects,
): Promise<EventualExecutable> {
  const { keyOfVariant, openCompilation } = await import("./pipeline.ts");
  const { definitionOf, checkParameterNames } = await import("./call.ts");
  const compilation = await openCompilation(host, backend, file, settings, effects);
  const definition = definitionOf(compilation);
  const given = settings.parameters ?? new Map();
  checkParameterNames(definition, given);
  const omitted = definition.parameters.filter(({ binding }) => !given.has(binding.name));
  const missing = omitted.find((parameter) => !parameter.default)?.binding.name;
  if (missing) throw new UsageError(`\`main\` needs a value for \`${missing}\`: give it with \`--param ${missing}=…\``);
  const variant = { defaulted: new Set(omitted.map(({ binding }) => binding.name)) };
  const executable = compilation.executable(variant);
  const { sources, diagnostics, readsData } = compilation.checked;
  // Warnings, and what a data file's header shows, come from a check each time.
  if (diagnostics.length === 0 && !readsData) {
    const shortcut: Shortcut = { imports: sources.slice(1).map(({ path }) => path), variant: keyOfVariant(variant) };
    backend.cache?.write(shortcutKey(file, settings), new TextEncoder().encode(JSON.stringify(shortcut)));
    backend.cache?.write(verdictKey(sources, settings), new Uint8Array());
  }
  return executable;
}

/** Runs the top-level statements, then `main`, and gives the exit status. */
export async function runProgram(host: Host, file: SourceFile, settings: RunSettings = {}): Promise<number> {
  const backend = await host.openBackend(settings);
  const effects = new Effects(host);
  const executable =
    (backend.cache && fromCache(host, backend.cache, file, settings, effects)) ??
    (await compileMain(host, backend, file, settings, effects));
  const { signature } = executable;
  const parameters: TextParameters = settings.parameters ?? new Map();
  const values = signature.parameters.map(({ name, layout }) =>
    parseArgument(name, parameters.get(name) ?? "", layout.kind === "text"),
  );
  const given = parseSizes(
    parameters,
    signature.parameters.map(({ name }) => name),
  );
  try {
    const result = await entryFunction({ signature, given, wrap: storedTensor, select: () => executable })(...values);
    const isStatus = isStoredTensor(result) && result.storage.dtype === "i32" && result.shape.length === 0;
    return isStatus ? Number((await withHostTensors((toHost) => toHost(result))).data[0]) : 0;
  } catch (fault) {
    // Only arguments can fail to fit, and these all come from the command line.
    throw fault instanceof ShapeError ? new UsageError(fault.message) : fault;
  } finally {
    effects.finish();
  }
}
