// The library's doc comments are complete and true to the checker, and the reference page is made from them.
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { libraryReference } from "../../src/check/library/reference.ts";
import { libraryRules } from "../../src/check/program.ts";
import { librarySources } from "../../src/syntax/library.generated.ts";
import { parse } from "../../src/syntax/parser.ts";

const items = libraryReference().flatMap((file) => file.items);

test("every public name has one doc comment, and nothing else has any", () => {
  const declared = librarySources
    .flatMap((file) => parse(file).module.items)
    .flatMap((item) => (item.kind === "fn" || item.kind === "type" ? [item.name.text] : []));
  const names = [...declared, ...Object.keys(libraryRules)].filter((name) => !name.startsWith("_"));
  const documented = items.filter(({ name, doc }) => doc && !name.includes(".")).map(({ name }) => name);
  expect(documented.sort()).toEqual(names.sort());
});

test.for(Object.entries(libraryRules))("the parameters of %s are those of its rule", ([name, { parameters }]) => {
  const { signature = "" } = items.find((item) => item.name === name) ?? {};
  const list = signature.replace(/\[.*?\]/g, "").match(/\((.*)\)/)?.[1] ?? "";
  const written = list
    .split(", ")
    .filter(Boolean)
    .map((parameter) =>
      parameter
        .replace(/^\.\.\..*/, "...")
        .replace(/ = .*/, "?")
        .replace(/:[^?]*/, ""),
    );
  const isChecked = (parameter: string) => name !== "require" || parameter !== "...";
  expect(written).toEqual(parameters.filter(isChecked).map((parameter) => parameter.replace("...named", "...")));
});

test("docs/library.md is not stale", () => {
  const { status, stderr } = spawnSync(process.execPath, ["scripts/write-library-docs.mjs", "--check"], {
    encoding: "utf8",
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
});
