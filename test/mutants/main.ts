// `npm run test:mutants [-- WORD]`: makes each listed edit in a scratch copy, and fails unless the tests notice it.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { applied, type Edit, edits } from "./edits.ts";

const copy = realpathSync(mkdtempSync(join(tmpdir(), "quoin-mutants-")));
process.on("exit", () => rmSync(copy, { recursive: true, force: true }));

const read = (path: string): string => readFileSync(join(copy, path), "utf8");
const write = (path: string, text: string): void => writeFileSync(join(copy, path), text);

// Ctrl-C reaches the child too. With no listener it would end this process at once, and leave the copy behind.
process.on("SIGINT", () => {});

function node(...words: string[]): { passed: boolean; said: string } {
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, words, { cwd: copy, encoding: "utf8" });
  if (signal === "SIGINT" || status === 130) process.exit(130);
  return { passed: status === 0, said: stdout + stderr };
}

function stop(reason: string, said = ""): never {
  console.error(`${said}error: ${reason}`);
  process.exit(1);
}

/** Renews only the one module in `dist/`, and not the bundles: a listed test must run the compiler in its own process. */
function install(file: string, text: string): void {
  write(file, text);
  const isLibrary = file.startsWith("std/");
  if (isLibrary) node("scripts/embed-library.mjs");
  const source = isLibrary ? "src/syntax/library.generated.ts" : file;
  const { code } = transformSync(read(source), { loader: "ts", tsconfigRaw: read("tsconfig.json") });
  write(source.replace(/^src(.*)ts$/, "dist$1js"), code.replaceAll('.ts";', '.js";'));
  write("dist/.built", "");
}

interface Report {
  readonly testResults: readonly {
    readonly name: string;
    readonly assertionResults: readonly { readonly fullName: string; readonly status: string }[];
  }[];
}

/** Runs the tests that the edits name, up to the first that fails. */
function runTests(chosen: readonly Edit[]) {
  const files = new Set(chosen.map(({ test: [file] }) => file));
  const titles = chosen.map(({ test: [, title] }) => title.replace(/[^\w ]/g, "\\$&")).join("|");
  write("report.json", '{ "testResults": [] }');
  const options = ["--bail=1", "--reporter=dot", "--reporter=json", "--outputFile.json=report.json"];
  const outcome = node("node_modules/vitest/vitest.mjs", "run", ...files, "-t", titles, ...options);
  const { testResults }: Report = JSON.parse(read("report.json"));
  const has = (wanted: string, { test: [file, title] }: Edit): boolean =>
    testResults.some(
      ({ name, assertionResults }) =>
        name.endsWith(file) &&
        assertionResults.some(({ fullName, status }) => status === wanted && fullName.includes(title)),
    );
  return { ...outcome, has };
}

const [word = ""] = process.argv.slice(2);
const chosen = edits.filter(({ kind, name }) => `${kind}: ${name}`.includes(word));
if (chosen.length === 0) stop(`no edit has \`${word}\` in its name`);

for (const path of ["dist", "scripts", "src", "std", "test", "package.json", "tsconfig.json", "vitest.config.ts"]) {
  cpSync(path, join(copy, path), { recursive: true });
}
symlinkSync(realpathSync("node_modules"), join(copy, "node_modules"), "junction");
const originals = new Map(chosen.map(({ file }) => [file, read(file)]));

// An edit that the compiler refuses would prove nothing about the tests.
for (const edit of chosen) write(edit.file, applied(edit, read(edit.file)));
const types = node("node_modules/typescript/bin/tsc", "--noEmit");
if (!types.passed) stop("the edits do not compile", types.said);

for (const [file, text] of originals) install(file, text);
const unchanged = runTests(chosen);
if (!unchanged.passed) stop("the tests fail with no edit", unchanged.said);
for (const edit of chosen) if (!unchanged.has("passed", edit)) stop(`no test ran for "${edit.name}"`);
console.log("The edits compile, and their tests pass without them.");

const survivors = chosen.filter((edit) => {
  const original = read(edit.file);
  install(edit.file, applied(edit, original));
  const isNoticed = runTests([edit]).has("failed", edit);
  install(edit.file, original);
  console.log(`${isNoticed ? "noticed " : "SURVIVED"}  ${edit.kind}: ${edit.name}`);
  return !isNoticed;
});
console.log(`${chosen.length - survivors.length} noticed, ${survivors.length} survived`);
process.exitCode = survivors.length > 0 ? 1 : 0;
