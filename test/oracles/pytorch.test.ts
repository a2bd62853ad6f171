// PyTorch judges the values and the gradients of the library's functions. docs/oracles.md describes the cases.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { libraryReference } from "../../src/check/library/reference.ts";
import { needing, pythonWith } from "../support/outside.ts";
import { judge } from "./judge.ts";
import { readSuite } from "./suite.ts";

const python = pythonWith("torch");
const cases = python ? readSuite(python, "pytorch_cases").cases : [];

judge(cases);

/** The functions that PyTorch has no say in, under the test that covers them. */
const judgedElsewhere: Readonly<Record<string, string>> = {
  "oracles/random.test.ts": "key split_key fold_in uniform normal randint permutation categorical dropout",
  "programs/library/text.qn": "print write print_i32 print_f32 print_str format bytes text each clock assert progress",
  "programs/library/sizes.qn": "Min Max product rank require expect",
  "programs/library/processes.qn":
    "process_count process_index all_sum all_mean from_first barrier shard map_to_device view unmap",
  "oracles/files.test.ts": "load save exists has_tensor",
};

const functions = libraryReference()
  .flatMap(({ items }) => items)
  .filter(({ signature }) => signature.startsWith("fn "))
  .map(({ name, signature }) => ({
    name: name.replace(/.*\./, ""),
    optional: Array.from(signature.matchAll(/[(, ]([a-z]\w*)(?:\?|(?:: [^,=]+)? = )/g), ([, parameter]) => parameter),
  }));

const callOf = (name: string) => new RegExp(`\\b${name}[(<]`);

test.for(Object.entries(judgedElsewhere))("%s calls the functions that are left to it", ([path, names]) => {
  const text = readFileSync(`test/${path}`, "utf8");
  expect(names.split(" ").filter((name) => !callOf(name).test(text))).toEqual([]);
});

describe.skipIf(!python)(needing(python, "Python with torch", "PyTorch has a case"), () => {
  const exempt = Object.values(judgedElsewhere).flatMap((names) => names.split(" "));
  const judged = functions.filter(({ name }) => !exempt.includes(name));
  const bodiesWith = (name: string) => cases.map(({ body }) => body).filter((body) => callOf(name).test(body));

  test("for every other function", () => {
    expect(judged.map(({ name }) => name).filter((name) => bodiesWith(name).length === 0)).toEqual([]);
  });

  test("that names each of its optional arguments", () => {
    const unnamed = judged.flatMap(({ name, optional }) =>
      optional
        .filter((parameter) => !bodiesWith(name).some((body) => body.includes(`${parameter}=`)))
        .map((parameter) => `${name}: ${parameter}`),
    );
    expect(unnamed).toEqual([]);
  });
});
