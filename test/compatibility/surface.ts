// Reads the public surface off the built product.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { libraryReference } from "../../src/check/library/reference.ts";
import { exitStatus } from "../../src/cli/report.ts";
import { pages } from "../../src/explain/index.ts";
import { listApi } from "./api.ts";
import { committed, type Part } from "./listing.ts";
import { listModels } from "./models.ts";

const binary = join(process.cwd(), "dist/cli/quoin.cjs");

const outputOf = (line: string, cwd = "."): Promise<string> =>
  new Promise((done, fail) =>
    execFile(process.execPath, [binary, ...line.split(" ")], { cwd }, (fault, stdout) =>
      fault && !stdout ? fail(fault) : done(stdout),
    ),
  );

/** The rows under a heading of a help page, each as its term and its description. */
function rowsOf(help: string, heading: string): string[][] {
  const section = help.split("\n\n").find((paragraph) => paragraph.startsWith(`${heading}:`)) ?? "";
  const rows = section.split(/\n {2}(?=\S)/).slice(1);
  return rows.map((row) => row.replace(/\n +/g, " ").split(/ {2,}/));
}

function optionsIn(help: string, command: string): string[] {
  return rowsOf(help, "Options").flatMap(([term, description]) => {
    const names = term.match(/(?<!\S)--?[\w-]+/g) ?? [];
    const choices = /\(choices: ((?:"[^"]*",? ?)+)/.exec(description)?.[1].match(/[\w-]+/g) ?? [];
    return names.flatMap((name) => [
      `${command} ${name}${term.includes("<") ? " <value>" : ""}`,
      ...choices.map((choice) => `${command} ${name} = ${choice}`),
    ]);
  });
}

async function listCommands(): Promise<string[]> {
  const help = await outputOf("--help");
  const lines = optionsIn(help, "quoin");
  for (const [term] of rowsOf(help, "Commands")) {
    const [name] = term.split(" ");
    lines.push(`quoin ${term.replace(" [options]", "")}`);
    const options = term.includes("[options]") ? optionsIn(await outputOf(`help ${name}`), `quoin ${name}`) : [];
    lines.push(...options.filter((line) => !/ (-h|--help)$/.test(line)));
  }
  return lines;
}

/** Quoin's own variables, and others that its commands obey. Those of the system and of launchers are not its to keep. */
function listEnvironment(): string[] {
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  const reading = files.map((path) => readFileSync(join("src", path), "utf8")).filter((text) => /\benv\b/.test(text));
  const read = /(?<=\.|\{ |, |\(")(QUOIN_[A-Z_]+|CC|NO_COLOR|CUDA_HOME)(?=[ ,;)]|",)/g;
  return reading.flatMap((text) => text.match(read) ?? []);
}

/** The path and the type of every part of a value. */
function fieldsOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== "object" || value === null) return [`${path}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`));
}

/** A use of each command that prints JSON, on files that bring out its fields. */
const jsonSamples = [
  "check wrong.qn absent.qn --json",
  "profile sum.qn --json --backend wasm",
  "ast sweep.kyn",
  "train finished.kyn --json --param epochs=1 --backend interp",
  "sweep sweep.kyn --json --backend interp",
  "compare runs --json",
];

async function listJson(): Promise<string[]> {
  const commandOf = (line: string) => line.replace(/^quoin /, "").split(" ")[0];
  const printing = committed("commands").filter((line) => line.endsWith(" --json"));
  const unsampled = printing.find((line) => !jsonSamples.map(commandOf).includes(commandOf(line)));
  if (unsampled) throw new Error(`\`${unsampled}\` needs a sample in test/compatibility/surface.ts`);

  const folder = mkdtempSync(join(tmpdir(), "quoin-surface-"));
  try {
    cpSync("test/compatibility/stored/0.1.0/tables", folder, { recursive: true });
    writeFileSync(join(folder, "wrong.qn"), "fn halves<N>(x: f32[N]) -> f32[2, N / 2] = x.reshape([2, N / 2])");
    writeFileSync(join(folder, "sum.qn"), "print(sum(linspace(0.0, 1.0, 100)));");
    writeFileSync(
      join(folder, "sweep.kyn"),
      'import "unfinished.kyn"\nsweep:\n    epochs = [1]\nparams:\n    method = adam(lr=$rate, betas=[0.9, 0.99])\n    on = true\n    name = "a"\n',
    );
    const lines: string[] = [];
    for (const sample of jsonSamples)
      lines.push(...fieldsOf(JSON.parse(await outputOf(sample, folder)), `quoin ${commandOf(sample)} `));
    return lines;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Has each kind of value that a build passes. */
const built = `type Layer is { weight: f32[2, 3], name: str };
fn apply<B>(layers: [Layer; 2], x: f32[B, 3], ids: index<2>[B], scale: f64 = 1.0) -> (f32[B, 3], bool) = (x, true)
fn first(layers: [Layer; 2]) -> Layer = layers[0]`;

/** What users' own C and TypeScript is compiled against. */
async function listBuilds(): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), "quoin-surface-"));
  try {
    writeFileSync(join(folder, "m.qn"), built);
    const lines: string[] = [];
    for (const [target, name] of Object.entries({ c: "m.h", js: "index.d.ts", dts: "m.d.ts" })) {
      await outputOf(`build m.qn --target ${target} -o out`, folder);
      const code = readFileSync(join(folder, "out", name), "utf8").replace(
        /\/\/.*|\/\*[\s\S]*?\*\/|^#ifdef __cplusplus[\s\S]*?#endif|^#.*/gm,
        "",
      );
      // A declaration starts at the margin. It is one line, so that the order of a struct's members is held too.
      const declarations = code.split(/\n(?=\w)/).map((each) => each.replace(/\s+/g, " ").trim());
      lines.push(...declarations.filter(Boolean).map((each) => `${name}: ${each}`));
    }
    return lines;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const oneLine = (signature: string) => signature.replace(/\/\/\/.*/g, "").replace(/\s+/g, " ");

export const surface: { readonly [P in Part]: () => string[] | Promise<string[]> } = {
  api: listApi,
  library: () =>
    libraryReference().flatMap(({ items }) => items.map(({ name, signature }) => `${name}: ${oneLine(signature)}`)),
  commands: listCommands,
  statuses: () => Object.entries(exitStatus).map(([meaning, status]) => `${status} ${meaning}`),
  environment: listEnvironment,
  diagnostics: () => [...pages.keys()],
  json: listJson,
  models: listModels,
  builds: listBuilds,
};

// `Object.keys` forgets which keys there are.
export const parts = Object.keys(surface) as Part[];
