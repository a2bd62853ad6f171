import { describe, expect, test } from "vitest";
import { render, toJson } from "../../src/base/render.ts";
import { checkSource } from "../../src/driver/check.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { backends, requireBackend, runSource } from "../support/programs.ts";
import { names, readCase } from "./cases.ts";

describe.each(names)("%s", (name) => {
  const { path, lines, header, valid, judge, runs } = readCase(name);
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

  if (runs) {
    test.for(backends)("runs on %s", async (backend, context) => {
      requireBackend(backend, context);
      judge(await runSource(valid, { backend }));
    });
  }
});
