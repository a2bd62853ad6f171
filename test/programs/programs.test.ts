// Checks every program in the folders here, and runs it on every back end. README.md gives the format.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { render, toJson } from "../../src/base/render.ts";
import { checkSource } from "../../src/driver/check.ts";
import { nodeHost } from "../../src/driver/node-host.ts";
import { backends, requireBackend, runSource } from "../support/programs.ts";

const folder = relative(".", fileURLToPath(new URL(".", import.meta.url)));
const tolerance = 1e-4;

const names = readdirSync(folder, { recursive: true, encoding: "utf8" })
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

describe.each(names)("%s", (name) => {
  const path = join(folder, name);
  const lines = readFileSync(path, "utf8").split("\n");
  const header = (key: string) =>
    lines.filter((line) => line.startsWith(`# ${key}:`)).map((line) => line.slice(key.length + 3).trim());
  const valid = {
    path,
    text: lines.map((line) => (line.includes("#~") ? "" : line.replace(/^(\s*)#ok /, "$1"))).join("\n"),
  };
  const marks = lines.map((line) => line.split("#~").at(1)?.trim().split("|"));

  test("its valid form gets no diagnostic", async () => {
    expect((await checkSource(nodeHost, valid)).diagnostics.map((diagnostic) => render(diagnostic)).join("\n")).toBe(
      "",
    );
  });

  if (marks.some(Boolean)) {
    test("the marked lines get their diagnostics", async () => {
      const found = (await checkSource(nodeHost, { path, text: lines.join("\n") })).diagnostics.map(toJson);
      const said = found
        .map(({ line, code, message, notes }) => [`${line}: ${code} ${message}`, ...notes].join("\n"))
        .join("\n");
      const isMet = (codes: readonly string[], line: number) =>
        found.some((diagnostic) => diagnostic.line === line && codes.some((code) => diagnostic.code.startsWith(code)));
      const missed = marks.flatMap((codes, row) =>
        codes && !isMet(codes, row + 1) ? [`${row + 1}: ${codes.join("|")}`] : [],
      );
      const unmarked = found.filter(({ line }) => !marks[line - 1]).map(({ line, code }) => `${line}: ${code}`);
      expect({ missed, unmarked }, said).toEqual({ missed: [], unmarked: [] });
      for (const text of header("says")) expect(said).toContain(text);
    });
  }

  const [prints, [exit], [stops]] = [header("prints"), header("exit"), header("stops")];
  if (prints.length > 0 || exit || stops) {
    test.for(backends)("runs on %s", async (backend, context) => {
      requireBackend(backend, context);
      const { printed, status, stopped } = await runSource(valid, { backend });
      expect(stopped).toEqual(stops && expect.stringContaining(stops));
      const expected = words(prints.join(" "));
      expect(rounded(words(printed), expected)).toEqual(expected);
      expect(status).toBe(Number(exit ?? (stops ? 1 : 0)));
    });
  }
});
