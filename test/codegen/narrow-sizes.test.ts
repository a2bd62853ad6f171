// Wasm counts in 32 bits, but a tensor that is never stored can have more elements, and scratch memory more bytes.
import { expect, test } from "vitest";
import { runSource } from "../support/programs.ts";

const onWasm = (size: number, statements: string) => {
  const text = `let n = (if clock() < 0.0 { 1 } else { ${size} as Int }) as Nat;\nrequire(n >= 1);\n${statements}`;
  return runSource({ path: "main.qn", text }, { backend: "wasm" });
};

test("a position past 2^32 is divided exactly", async () => {
  const { printed } = await onWasm(
    100_000,
    `let pairs = (arange(n).unsqueeze(1) * 1000000 + arange(n).unsqueeze(0)).flatten();
     require(n * n >= 9000100003);
     print(pairs[9000099998..9000100003]);`,
  );
  expect(printed).toBe("[90000099998, 90000099999, 90001000000, 90001000001, 90001000002]\n");
});

test.each([
  ["a sum", "print(sum(ones([n])));"],
  ["a sum over fixed axes that are joined", "print(sum(ones([70000, 70000])));"],
  ["a scatter", "print(scatter_add(full([n], argmax([1.0, 2.0])), ones([n])));"],
  ["a product", "print(broadcast_to([[1.0]], [1, n]) @ broadcast_to([[1.0]], [n, 1]));"],
])("%s too long to count is refused", async (_, statements) => {
  expect((await onWasm(2 ** 32 + 4, statements)).stopped).toMatch(/at most 2147418112 elements in one loop/);
});

test.each([
  [
    "kept rows",
    2 ** 29,
    "print(variance(exp((arange(n / n + 1).unsqueeze(1) * arange(n).unsqueeze(0)) as f32), axis=1));",
  ],
  [
    "attention's scores",
    2 ** 25,
    "print(attention(ones([40, 2]), broadcast_to([[1.0, 2.0]], [n, 2]), broadcast_to([[3.0, 4.0]], [n, 2])));",
  ],
  ["a padded image", 1, "print(conv2d(ones([1, 4, 1, 1]), ones([1, 4, 3, 3]), padding=16384, dilation=16384));"],
])("scratch memory for %s is refused when it passes 4 GiB", async (_, size, statements) => {
  expect((await onWasm(size, statements)).stopped).toMatch(/out of memory: cannot allocate \d{10,} bytes/);
});
