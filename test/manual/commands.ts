// What can be told of a command line without running it.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { committed } from "../compatibility/listing.ts";

const grammar = committed("commands");
const knows = (start: string) => grammar.some((line) => `${line} `.startsWith(`${start} `));

const scripts = ["package.json", "editors/vscode/package.json"].flatMap((path) =>
  Object.keys(JSON.parse(readFileSync(path, "utf8")).scripts),
);

/** One for each command, without comments. */
export const commandsIn = (script: string): string[] =>
  script
    .replaceAll("\\\n", " ")
    .split("\n")
    .map((line) => line.replace(/(^|\s)#.*/, "").trim())
    .filter(Boolean);

function quoinFaults([commands, ...words]: readonly string[]): string[] {
  return commands.split("\\|").flatMap((command) => {
    if (!knows(`quoin ${command}`)) return [`there is no \`quoin ${command}\``];
    return words.flatMap((word, position) => {
      if (!/^--?[a-z]/.test(word)) return [];
      const option = `quoin ${command} ${word}`;
      if (!knows(option)) return [`there is no \`${option}\``];
      const isChoice = grammar.some((line) => line.startsWith(`${option} = `));
      const values = isChoice ? (words[position + 1]?.match(/\b[a-z]+\b/g) ?? []) : [];
      return values.filter((value) => !knows(`${option} = ${value}`)).map((value) => `\`${option}\` has no ${value}`);
    });
  });
}

/** Vitest takes the start of a name too. */
const startsSomePath = (path: string): boolean =>
  existsSync(dirname(path)) && readdirSync(dirname(path)).some((name) => name.startsWith(basename(path)));

/** The commands and options of `quoin`, npm's scripts, the repository's paths and the benchmarks' options must exist. */
export function faultsOf(line: string): string[] {
  const words = line.replace(/[[\]]/g, "").split(/\s+/);
  const quoin = words.findIndex((word, position) => word === "quoin" && /^[a-z]/.test(words[position + 1] ?? ""));
  const script = /\bnpm run (?:-\S+ )*(\S+)/.exec(line)?.[1];
  const paths = words.filter((word) => /^(\.ci|bench|docs|examples|scripts|src|std|test)\/[\w./-]+$/.test(word));
  const benchmark = paths.find((path) => /^bench\/.*\.mjs$/.test(path) && existsSync(path));
  const options = benchmark ? words.slice(words.indexOf(benchmark)).filter((word) => /^--\w/.test(word)) : [];
  return [
    ...(quoin < 0 || words[quoin - 1] === "--target" ? [] : quoinFaults(words.slice(quoin + 1))),
    ...(script && !scripts.includes(script) ? [`there is no npm script ${script}`] : []),
    ...paths.filter((path) => !startsSomePath(path)).map((path) => `there is no ${path}`),
    ...options
      .filter((option) => benchmark && !readFileSync(benchmark, "utf8").includes(option.slice(2)))
      .map((option) => `${benchmark} has no ${option}`),
  ];
}
