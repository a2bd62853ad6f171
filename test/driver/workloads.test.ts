import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import type { SourceFile } from "../../src/base/source.ts";
import { checkSource } from "../../src/driver/check.ts";
import { nodeHost, readSourceFile } from "../../src/driver/node/host.ts";

const models = ["bench", "examples"].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".qn"))
    .map((name) => `${folder}/${name}`),
);

async function checkWithoutSolver(file: SourceFile) {
  const run = vi.fn(async () => "unknown");
  const { diagnostics } = await checkSource({ ...nodeHost, solver: { run } }, file);
  return { messages: diagnostics.map(({ message }) => message), asked: run.mock.calls.length > 0 };
}

test.each(models)("%s is checked without the solver", async (path) => {
  expect(await checkWithoutSolver(readSourceFile(path))).toEqual({ messages: [], asked: false });
});

test("a claim that the normal form cannot decide does reach the solver", async () => {
  const text = "fn f<A, B>(x: f32[A * A + B * B]) -> f32[2 * A * B] = x[..2 * A * B]";
  expect(await checkWithoutSolver({ path: "test.qn", text })).toMatchObject({ asked: true });
});
