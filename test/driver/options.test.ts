// Options and paths that come from JavaScript, where no type stops a wrong one.
import { expect, test } from "vitest";
import { check, compile, compileFile, load, save, UsageError } from "../../src/index.ts";

const source = "fn one() -> f32 = 1.0";

/** Calls as JavaScript may. */
const untyped = (call: (...values: never[]) => unknown, ...values: unknown[]) => Reflect.apply(call, undefined, values);

test("`null` is no options", async () => {
  expect(await untyped(check, source, null)).toEqual([]);
  expect((await untyped(compile, source, null)).functions).toHaveProperty("one");
});

test.for([
  ["wasm", "the options of `compile` must be an object, and are a string"],
  [{ backends: "wasm" }, "`compile` has no option `backends`; did you mean `backend`?"],
  [{ file: 3 }, "`file` is 3, not a string"],
  [{ dims: [4] }, "`dims` is an array of 1, not an object"],
  [{ shapes: { maxRanks: 2 } }, "`shapes` has no option `maxRanks`; did you mean `maxRank`?"],
  [{ threads: true }, "the number of threads must be from 1 to 1024, not `true`"],
] as const)("%j is refused", async ([options, message]) => {
  await expect(untyped(compile, source, options)).rejects.toEqual(new UsageError(message));
});

test("what is no source or path is named", async () => {
  await expect(untyped(compile, null)).rejects.toThrow("the source must be a string, and is null");
  await expect(untyped(compileFile)).rejects.toThrow("the path for `compileFile` is missing");
  await expect(untyped(save, 3, 1)).rejects.toThrow("the path for `save` is 3");
  await expect(untyped(load, {})).rejects.toThrow("the source for `load` is an object");
});
