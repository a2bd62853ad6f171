// The folder of `--target js` and `wgsl`: an ES module that holds its code, so that no bundler has to be told about it.

import type { Effect } from "../abi/effect.ts";
import type { SourceFile } from "../base/source.ts";
import { mayBeTable } from "../data/open.ts";
import type { Host } from "../driver/host.ts";
import type { Program } from "../ir/ops.ts";
import type { Literal, VariantDescription } from "../standalone/description.ts";
import { banner } from "./banner.ts";
import { DataFiles, ensurePresent } from "./data-files.ts";
import { type Declared, moduleDeclarations } from "./declarations.ts";
import { type BuildSettings, type BuiltFiles, type Chosen, fixingOf, lowerEntry, prepareEntries } from "./entries.ts";
import { literalOf } from "./fixing.ts";
import { shipped } from "./shipped.ts";
import type { ModuleTyping } from "./typescript.ts";

export interface ModuleTarget {
  /** Also that of its runtime's bundle. */
  readonly name: "js" | "wgsl";
  readonly typing: ModuleTyping;
  /** Gives what the runtime takes as a variant's `code`, which must survive JSON. Its effects go through `moved`. */
  compile(program: Program, moved: (effect: Effect) => Effect): unknown;
}

/** A default that is no literal takes code of its own for each way to leave it out. Any beyond these must be passed. */
const maxComputedDefaults = 3;

const subsetsOf = (names: readonly string[]): string[][] =>
  Array.from({ length: 2 ** names.length }, (_, bits) => names.filter((_, position) => (bits >> position) & 1));

function literalSource(value: Literal): string {
  if (typeof value === "string") return JSON.stringify(value);
  return typeof value === "bigint" ? `${value}n` : Object.is(value, -0) ? "-0" : `${value}`;
}

const variantSource = ({ omits, signature, code }: VariantDescription<unknown>): string =>
  `{ omits: ${JSON.stringify(omits)}, ${signature ? `signature: ${JSON.stringify(signature)}, ` : ""}code: ${JSON.stringify(code)} }`;

interface BuiltFunction extends Declared {
  readonly source: string;
  readonly effects: readonly Effect[];
}

function buildFunction(target: ModuleTarget, chosen: Chosen, settings: BuildSettings, data: DataFiles): BuiltFunction {
  const fixing = fixingOf(chosen, settings);
  const parameters = chosen.definition.parameters.map(({ binding: { name }, default: fallback }) => ({
    name,
    literal: fixing.pinned.get(name)?.value ?? literalOf(fallback),
    hasDefault: fallback !== undefined,
  }));
  const computed = parameters
    .flatMap(({ name, literal, hasDefault }) => (hasDefault && literal === undefined ? name : []))
    .slice(-maxComputedDefaults);
  const effects: Effect[] = [];
  const variants = subsetsOf(computed).map((omits): VariantDescription<unknown> => {
    const { ir, signature } = lowerEntry(chosen, fixing, settings, new Set(omits));
    const code = target.compile(ir, (effect) => {
      effects.push(effect);
      return data.moved(effect);
    });
    return { omits, code, ...(signature !== ir.signature && { signature }) };
  });
  const described = parameters.map(
    ({ name, literal }) =>
      `{ name: ${JSON.stringify(name)}${literal === undefined ? "" : `, default: ${literalSource(literal)}`} }`,
  );
  const source = `    {
      name: ${JSON.stringify(chosen.name)},
      parameters: [${described.join(", ")}],
      variants: [
${variants.map((variant) => `        ${variantSource(variant)},\n`).join("")}      ],
    },
`;
  const optional = new Set([
    ...computed,
    ...parameters.flatMap(({ name, literal }) => (literal === undefined ? [] : name)),
  ]);
  return { ...chosen, fixed: fixing.fixed, optional, source, effects };
}

/** In the form that bundlers know as a file to take along. */
function fileSource(path: string): string {
  const address = `./${path.replace(/[%#?\\\t\n\r]/g, encodeURIComponent)}`;
  return `    [${JSON.stringify(path)}, new URL(${JSON.stringify(address)}, import.meta.url)],\n`;
}

const indexSource = (
  file: SourceFile,
  functions: readonly BuiltFunction[],
  paths: readonly string[],
) => `${banner(file)}
import { standalone } from "./runtime.js";

export { donate, RuntimeError, ShapeError, UsageError } from "./runtime.js";

export const { init, load } = standalone({
  address: () => import.meta.url,
  importModule: (name) => import(/* @vite-ignore */ /* webpackIgnore: true */ name),
  files: () => [
${paths.map(fileSource).join("")}  ],
  functions: [
${functions.map(({ source }) => source).join("")}  ],
});
`;

function mayUseTable({ action }: Effect): boolean {
  if (action.kind !== "load" && action.kind !== "save" && action.kind !== "hasTensor") return false;
  return "table" in action || action.literal === undefined || mayBeTable(action.literal);
}

const packageFile = "package.json";

export async function buildModule(
  target: ModuleTarget,
  host: Host,
  file: SourceFile,
  settings: BuildSettings,
): Promise<BuiltFiles> {
  const data = new DataFiles(host, file, ["index.js", "index.d.ts", "runtime.js", packageFile]);
  const functions = await prepareEntries(host, file, settings, (chosen) =>
    buildFunction(target, chosen, settings, data),
  );
  const effects = functions.flatMap((fn) => fn.effects);
  ensurePresent(host, effects);
  const runtime = effects.some(mayUseTable) ? `${target.name}-with-tables` : target.name;
  return new Map<string, string | Uint8Array>([
    ["index.js", indexSource(file, functions, [...data.contents.keys()])],
    ["index.d.ts", moduleDeclarations(file, functions, target.typing)],
    ["runtime.js", shipped(`standalone/${runtime}.bundle.js`)],
    [packageFile, `${JSON.stringify({ type: "module", main: "index.js", types: "index.d.ts" }, null, 2)}\n`],
    ...data.contents,
  ]);
}
