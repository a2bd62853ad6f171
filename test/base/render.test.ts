import { expect, test } from "vitest";
import type { Diagnostic } from "../../src/base/diagnostic.ts";
import { render, renderReport, toJson } from "../../src/base/render.ts";

function about(text: string, marked: string): Diagnostic {
  const start = text.indexOf(marked);
  const span = { file: { path: "model.qn", text }, start, end: start + marked.length };
  return { code: "E1313", severity: "error", message: "cannot reshape", span, label: "why", notes: ["help: mend it"] };
}

const reshape = about(`${"\n".repeat(13)}    let q = x.reshape([B]);\r\n`, "x.reshape([B])");

test("a diagnostic shows its place, its line, its label and its notes", () => {
  expect(render(reshape).split("\n")).toEqual([
    "error[E1313]: cannot reshape",
    "  --> model.qn:14:13",
    "   |",
    "14 |     let q = x.reshape([B]);",
    "   |             ^^^^^^^^^^^^^^ why",
    "   = help: mend it",
  ]);
});

test("colour comes only when asked for", () => {
  expect(render(reshape, { colour: true })).toContain("\x1b[1;31merror[E1313]\x1b[0m");
  expect(render(about("\x1b[2J x", "x"))).not.toContain("\x1b");
});

test("the underline allows for tabs and wide letters, and ends with its line", () => {
  expect(render(about("\t幅 = a +\n b", "a +\n b")).split("\n")[4]).toBe("   |          ^^^ why");
});

test("a very long line is cut around the fault", () => {
  expect(render(about(`${"a".repeat(9000)}x${"a".repeat(9000)}`, "x")).length).toBeLessThan(400);
});

test("a report needs no code and no place", () => {
  expect(renderReport({ severity: "error", message: "no file", notes: [] })).toBe("error: no file");
});

test("the JSON form keeps the label as a note", () => {
  expect(toJson(reshape)).toMatchObject({
    line: 14,
    column: 13,
    endLine: 14,
    endColumn: 27,
    notes: ["why", "help: mend it"],
  });
});
