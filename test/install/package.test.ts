// What the package holds and what installing it runs. `npm run test:install` installs and uses it.
import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { expect, test } from "vitest";

interface Lock {
  readonly packages: Record<string, { dev?: true; optional?: true; hasInstallScript?: true; resolved?: string }>;
}

const lock: Lock = JSON.parse(readFileSync("package-lock.json", "utf8"));
const locked = Object.entries(lock.packages);

test("no install script can fail an installation", () => {
  const scripted = locked.filter(([, { dev, hasInstallScript }]) => hasInstallScript && !dev);
  expect(scripted.filter(([, { optional }]) => !optional)).toEqual([]);
});

test("the lock file records no address", () => {
  expect(locked.filter(([, { resolved }]) => resolved?.includes("://"))).toEqual([]);
});

test("the package has every module that a page needs, and no other that its bundles hold already", async () => {
  const unshipped = new Set(
    readFileSync("dist/.npmignore", "utf8")
      .split("\n")
      .map((line) => `dist${line}`),
  );
  const { metafile } = await build({
    entryPoints: ["dist/browser.js", "dist/nn/browser.js"],
    bundle: true,
    packages: "external",
    format: "esm",
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((path) => unshipped.has(path))).toEqual([]);
  for (const path of ["cli/main.js", "index.js", "codegen/index.d.ts"]) expect(unshipped).toContain(`dist/${path}`);
});
