// Every function of the library can be called eagerly, and gives what it gives in the language.
import { spawnSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { declareLibrary } from "../../src/check/program.ts";
import { Session } from "../../src/check/session.ts";
import { Facts } from "../../src/dims/facts.ts";
import * as quoin from "../../src/index.ts";
import { defaultShapeConfig } from "../../src/shapes/fault.ts";
import { agree, functionsOn } from "../support/compare.ts";
import { folderWith } from "../support/folder.ts";
import { calls, camelCase, evaluate, languageType, operands } from "./calls.ts";

/** Functions that are not about dense tensors, by what a JavaScript program has in their place. */
const inJavaScript = {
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
  const effects = "assert bytes clock exists format has_tensor print print_f32 print_i32 print_str progress text write";
  expect(wanted.filter((name) => !isCalled(name)).sort()).toEqual([...apart, ...effects.split(" ")].sort());
});

test("text is made and read as in the language", () => {
  expect(quoin.format("{{{}}} {:.2} {}", quoin.tensor([0.1]), 2.125, "é")).toBe("{[0.1]} 2.12 é");
  expect([quoin.bytes("é!").toVector(), quoin.bytes("é!").text()]).toEqual([[195, 169, 33], "é!"]);
  expect(() => quoin.format("{} {}", 1)).toThrow(/places for 2 values/);
  expect(() => quoin.format("{x}", 1)).toThrow(/cannot read a brace/);
  expect(() => quoin.assert(quoin.tensor(1).gt(2), "too small")).toThrow("assertion failed: too small");
  expect(() => quoin.jit(() => quoin.clock())()).toThrow(quoin.TraceError);
});

test("effects happen at once", () => {
  const script = `const q = await import(${JSON.stringify(pathToFileURL("dist/node/index.js"))});
    await q.save("w.safetensors", { a: { b: q.ones([1]) } });
    q.assert(q.clock() <= q.clock());
    q.write("a", 1); q.print("", q.tensor([[true]]), { x: q.tensor(0.5) }); q.printI32(7); q.printF32(0.5); q.printStr("s");
    q.print(q.exists("w.safetensors"), q.exists("v"), q.hasTensor("w.safetensors", "a.b"), q.hasTensor("w.safetensors", "b"));
    q.progress(2, 2, "done");`;
  const options = { cwd: folderWith({}), encoding: "utf8" } as const;
  expect(spawnSync(process.execPath, ["--input-type=module", "-e", script], options)).toMatchObject({
    stdout: "a 1 [[true]] { x: 0.5 }\n7\n0.500000\ns\ntrue false true false\n",
    stderr: expect.stringMatching(/^100% +2\/2 .*done\n$/),
  });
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
