// The committed listing of the public surface: a file for each part, and a line for each thing that users may rely on.
import { existsSync, readFileSync, writeFileSync } from "node:fs";

export type Part =
  "api" | "library" | "commands" | "statuses" | "environment" | "diagnostics" | "json" | "models" | "builds";

const pathOf = (part: Part) => `test/compatibility/surface/${part}.txt`;

export const committed = (part: Part): string[] =>
  existsSync(pathOf(part)) ? readFileSync(pathOf(part), "utf8").split("\n").filter(Boolean) : [];

export const commit = (part: Part, lines: readonly string[]): void =>
  writeFileSync(pathOf(part), `${[...new Set(lines)].sort().join("\n")}\n`);

/** A line that has changed is among both. */
export function differences(part: Part, lines: readonly string[]): { lost: string[]; added: string[] } {
  const [before, now] = [new Set(committed(part)), new Set(lines)];
  return { lost: [...before].filter((line) => !now.has(line)), added: [...now].filter((line) => !before.has(line)) };
}
