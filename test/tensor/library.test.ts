// Every function of the library can be called eagerly, and gives what it gives in the language.
import { beforeAll, expect, test } from "vitest";
import { declareLibrary } from "../../src/check/program.ts";
import { Session } from "../../src/check/session.ts";
import { Facts } from "../../src/dims/facts.ts";
import * as quoin from "../../src/index.ts";
import { defaultShapeConfig } from "../../src/shapes/fault.ts";
import { agree, functionsOn } from "../support/compare.ts";
import { calls, camelCase, evaluate, languageType, operands } from "./calls.ts";

/** Functions that are not about dense tensors, by what a JavaScript program has in their place. */
const inJavaScript = {
  "strings and the console": "format bytes text print print_i32 print_f32 print_str write progress assert clock",
  files: "exists has_tensor",
  "arrays of tensors": "List at push len lengths pad_rows",
  "arithmetic on shapes": "Min Max product rank require expect",
  devices: "map_to_device",
  "compiled programs": "to_csr to_coo csr coo",
};

function libraryFunctions(): string[] {
  const session = new Session(defaultShapeConfig, Facts.none, { readImport: () => undefined });
  declareLibrary(session);
  return [...session.library.own].flatMap(([name, { kind }]) =>
    (kind === "function" || kind === "callable") && !name.startsWith("_") ? [name] : [],
  );
}

const excused = new Set(Object.values(inJavaScript).flatMap((names) => names.split(" ")));
const wanted = libraryFunctions().filter((name) => !excused.has(name));

test("each library function is a method or an export", () => {
  expect(wanted.length).toBeGreaterThan(100);
  expect(wanted.map(camelCase).filter((name) => !(name in quoin.Tensor.prototype || name in quoin))).toEqual([]);
});

test("each is among the calls below", () => {
  const isCalled = (name: string) => calls.some(({ language }) => new RegExp(`\\b${name}\\(`).test(language));
  // These give no tensor to compare, or need several processes, and have tests of their own.
  const apart = "all_mean all_sum barrier each from_first load process_count process_index save shard".split(" ");
  expect(wanted.filter((name) => !isCalled(name)).sort()).toEqual(apart);
});

test("`each` visits the elements in row-major order", () => {
  const seen: number[] = [];
  quoin
    .arange(4)
    .reshape([2, 2])
    .transpose()
    .each((element) => seen.push(element.item()));
  expect(seen).toEqual([0, 2, 1, 3]);
});

const usedBy = (text: string) => Object.keys(operands).filter((name) => new RegExp(`\\b${name}\\b`).test(text));

let functions: Awaited<ReturnType<typeof functionsOn>>;

beforeAll(async () => {
  const source = calls.map(({ eager, language, type }, place) => {
    const parameters = usedBy(language).map((name) => `${name}: ${operands[name][1]}`);
    const found = languageType(evaluate(eager));
    const result = type?.includes("[number]") ? found.replace(/\[\d+\]/, "[?]") : found;
    return `fn call${place}(${parameters.join(", ")}) -> ${result} = ${language}`;
  });
  functions = await functionsOn("interp", source.join("\n"));
});

test.each(calls.map((call, place) => [call.eager, call.language, place] as const))("%s", (eager, language, place) => {
  const [got, expected] = [evaluate(eager), functions[`call${place}`](...usedBy(language).map(evaluate))];
  agree(got, expected, language);
  expect(languageType(got)).toEqual(languageType(expected));
});
