// A project of someone else's that has installed the packed tarball.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

export interface Consumer {
  readonly folder: string;
  remove(): void;
}

/** Packs dist/ as it was last built. The package's dependencies are linked from the repository, so it needs no network. */
export function consumerProject(): Consumer {
  const folder = mkdtempSync(join(tmpdir(), "quoin-consumer-"));
  const npm = (...words: string[]) =>
    execFileSync("npm", [...words, "--offline", "--ignore-scripts", "--silent"], { cwd: folder, encoding: "utf8" });
  const tarball = npm("pack", repository).trim().split("\n").at(-1);
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));
  const links = Object.keys({ ...dependencies, ...optionalDependencies }).map((name) => [
    name,
    `file:${realpathSync(join(repository, "node_modules", name))}`,
  ]);
  const manifest = { type: "module", dependencies: { ...Object.fromEntries(links), quoin: `file:${tarball}` } };
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  npm("install", "--no-audit", "--no-fund", "--no-bin-links");
  return { folder, remove: () => rmSync(folder, { recursive: true, force: true }) };
}
