import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin } from "vitest/config";

const root = fileURLToPath(new URL(".", import.meta.url));

/** Tests name files of src/ and get those of dist/, which Node loads by itself: that is what ships, and it runs faster. */
const built: Plugin = {
  name: "built",
  enforce: "pre",
  resolveId(path, importer = root) {
    // The examples import the package by its name, and tests look inside it.
    const source = path === "quoin" ? "index.ts" : relative(join(root, "src"), resolve(dirname(importer), path));
    return source.startsWith("..") ? undefined : join(root, "dist", source.replace(/\.ts$/, ".js"));
  },
};

export default defineConfig({
  plugins: [built],
  test: {
    include: ["test/**/*.test.ts"],
    server: { deps: { external: [/\/dist\//] } },
    // Files share workers, so the compiler is loaded and warmed up once for each.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    maxWorkers: "100%",
    globalSetup: "test/setup.ts",
    // Compiling takes longer on a busy machine, and no test is about time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
