// The README's examples do what it says that they do.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runSource } from "../support/programs.ts";

const readme = readFileSync(new URL("../../README.md", import.meta.url), "utf8");
const [faulty, report, , program, commands] = Array.from(readme.matchAll(/^```\w*\n(.*?)^```/gms), ([, text]) => text);

test("the first program gets the error that is shown", async () => {
  const { stopped } = await runSource({ path: "model.qn", text: faulty }, { backend: "interp" });
  expect(stopped).toContain(report.trimEnd());
});

test("the second prints what the comment beside its command says", async () => {
  const { printed } = await runSource({ path: "line.qn", text: program }, { backend: "interp" });
  expect(commands).toMatch(new RegExp(`run line.qn +# ${printed.replace(/[.+]/g, "\\$&")}`));
});
