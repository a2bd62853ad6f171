import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    maxWorkers: "100%",
    globalSetup: "test/setup.ts",
    // Compiling takes longer on a busy machine, and no test is about time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
