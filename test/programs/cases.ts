// Reads the programs in the folders here, and what each must do. README.md gives the format.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import type { Outcome } from "../support/programs.ts";

const folder = relative(".", fileURLToPath(new URL(".", import.meta.url)));
const tolerance = 1e-4;

export const names = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".qn") && !basename(name).startsWith("_"))
  .sort();

const words = (text: string) => text.split(/[\s,[\]()]+/).filter(Boolean);

/** Puts the expected word in the place of each number that is near enough, so that a diff shows only real faults. */
function rounded(printed: readonly string[], expected: readonly string[]): string[] {
  return printed.map((word, position) => {
    const wanted = Number(expected[position]);
    return Math.abs(Number(word) - wanted) <= tolerance * Math.max(1, Math.abs(wanted)) ? expected[position] : word;
  });
}

export function readCase(name: string) {
  const path = join(folder, name);
  const lines = readFileSync(path, "utf8").split("\n");
  const header = (key: string) =>
    lines.filter((line) => line.startsWith(`# ${key}:`)).map((line) => line.slice(key.length + 3).trim());
  const valid = {
    path,
    text: lines.map((line) => (line.includes("#~") ? "" : line.replace(/^(\s*)#ok /, "$1"))).join("\n"),
  };
  const [prints, [exit], [stops]] = [header("prints"), header("exit"), header("stops")];
  const judge = ({ printed, status, stopped }: Outcome): void => {
    expect(stopped).toEqual(stops && expect.stringContaining(stops));
    const expected = words(prints.join(" "));
    expect(rounded(words(printed), expected)).toEqual(expected);
    expect(status).toBe(Number(exit ?? (stops ? 1 : 0)));
  };
  return { path, lines, header, valid, judge, runs: Boolean(prints.length > 0 || exit || stops) };
}
