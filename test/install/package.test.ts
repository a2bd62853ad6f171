// What the package holds and what installing it runs. `npm run test:install` installs and uses it.
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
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

function isLeftOut(path: string): boolean {
  const list = join(dirname(path), ".npmignore");
  return existsSync(list) && readFileSync(list, "utf8").includes(`/${basename(path)}\n`);
}

test("the package has every module that a page needs, and no other that its bundles hold already", async () => {
  const { metafile } = await build({
    entryPoints: ["dist/browser.js", "dist/nn/browser.js"],
    bundle: true,
    packages: "external",
    format: "esm",
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter(isLeftOut)).toEqual([]);
  const needless = ["dist/cli/main.js", "dist/index.js", "dist/codegen/index.d.ts"];
  expect(needless.filter(isLeftOut)).toEqual(needless);
});
