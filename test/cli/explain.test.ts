import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { explain, pages } from "../../src/explain/index.ts";
import { modelFilePages } from "../../src/explain/model-files.ts";
import { check } from "../../src/index.ts";
import { diagnose } from "../../src/model/index.ts";
import { folderWith } from "../support/folder.ts";
import { runSource } from "../support/programs.ts";

const ofModelFiles = [...pages].filter(([code]) => code in modelFilePages);
const ofPrograms = [...pages].filter(([, { language }]) => !language);

test.each(ofModelFiles)("the model files for %s", (code, { failing, mended }) => {
  expect(diagnose(failing).map((diagnostic) => diagnostic.code)).toEqual([code]);
  expect(diagnose(mended)).toEqual([]);
});

test.each(ofPrograms)("the examples for %s", async (code, { failing, mended }) => {
  const file = join(folderWith(), "example.qn");
  const run = (text: string) => runSource({ path: file, text }, { backend: "interp" });
  const found = (await check(failing, { file })).map((diagnostic) => diagnostic.code);
  if (found.length > 0) expect(new Set(found)).toEqual(new Set([code]));
  else expect((await run(failing)).stopped).toContain(code);
  expect(await check(mended, { file })).toEqual([]);
  expect((await run(mended)).stopped).toBeUndefined();
  expect(explain(code.toLowerCase())).toContain(mended.replace(/^/gm, "    "));
});

test("every code in the compiler has a page", () => {
  const root = fileURLToPath(new URL("../../src", import.meta.url));
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
  const codes = files.flatMap((name) => readFileSync(join(root, name), "utf8").match(/(?<=")[EW]\d{4}(?=")/g) ?? []);
  expect(new Set(codes)).toEqual(new Set(pages.keys()));
});
