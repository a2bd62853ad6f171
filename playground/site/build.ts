// Builds the site: a folder of static files that refer to each other by relative addresses only.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Metafile } from "esbuild";
import { addressOf, dataFiles } from "../worker/data-files.ts";

export const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const siteFolder = inProject("playground/dist");

/** The notices of Quoin, of the data, and of every package that went into the bundles. */
function licences({ inputs }: Metafile): string {
  const folders = new Set(
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const ofPackages = [...folders].sort().flatMap((folder) => {
    const names = readdirSync(inProject(folder)).filter((name) => /^licen[cs]e/i.test(name));
    return names.map((name) => `${folder}/${name}`);
  });
  const own = [
    "LICENSE",
    "examples/data/README.md",
    "examples/fashion-mnist/README.md",
    "examples/fashion-mnist/LICENSE",
  ];
  return [...own, ...ofPackages]
    .map((path) => `==== ${path.replace(/.*node_modules\//, "")}\n\n${readFileSync(inProject(path), "utf8")}`)
    .join("\n\n");
}

export async function buildSite(folder: string): Promise<void> {
  rmSync(join(folder, "assets"), { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: inProject(""),
    entryPoints: {
      page: "playground/page/main.ts",
      worker: "playground/worker/main.ts",
      style: "playground/styles/index.css",
    },
    outdir: join(folder, "assets"),
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2023",
    loader: { ".qn": "text", ".woff2": "file" },
    metafile: true,
  });
  for (const name of ["index.html", "icon.svg"]) cpSync(inProject(`playground/${name}`), join(folder, name));
  for (const path of dataFiles) cpSync(inProject(`examples/${path}`), join(folder, addressOf(path)));
  writeFileSync(join(folder, "licences.txt"), licences(metafile));
}
