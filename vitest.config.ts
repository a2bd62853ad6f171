import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // The examples import the package by its name, and tests look inside it.
  resolve: { alias: [{ find: /^quoin$/, replacement: fileURLToPath(new URL("src/index.ts", import.meta.url)) }] },
  test: {
    include: ["test/**/*.test.ts"],
    maxWorkers: "100%",
    globalSetup: "test/setup.ts",
    // Compiling takes longer on a busy machine, and no test is about time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
