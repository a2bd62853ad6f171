// Writes the .npmignore files in dist/. Of what tsc emits, the package needs only the modules that a browser's bundler reaches from the
// entries, and the declarations that their types reach: under Node it runs from the bundles.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { posix } from "node:path";

const entriesIn = (exported) =>
  typeof exported === "string" ? [exported] : Object.values(exported).flatMap(entriesIn);
const importedPath = /\b(?:from|import)\s*\(?"(\.\.?\/[^"\n]+)\.[jt]s"/g;
const isBundle = (path) => /^dist\/node\/|\.bundle\.js$/.test(path);

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const files = new Set(readdirSync("dist", { recursive: true }).map((name) => `dist/${name.replaceAll("\\", "/")}`));
const reached = new Set(entriesIn(exports).map(posix.normalize));
for (const path of reached) {
  if (isBundle(path)) continue;
  for (const [, stem] of readFileSync(path, "utf8").matchAll(importedPath)) {
    const target = posix.join(posix.dirname(path), `${stem}${path.endsWith(".d.ts") ? ".d.ts" : ".js"}`);
    // The same words also occur in the text of generated code.
    if (files.has(target)) reached.add(target);
  }
}

const unused = [...files].filter((path) => /\.(js|d\.c?ts)$/.test(path) && !isBundle(path) && !reached.has(path));

// A list for each folder, since npm tries every line of a list on every file below it.
const lists = new Map([...files].map((path) => [posix.dirname(path), []]));
for (const path of [...unused, "dist/.built"]) lists.get(posix.dirname(path)).push(`/${posix.basename(path)}\n`);
for (const [folder, lines] of lists) {
  if (lines.length > 0) writeFileSync(`${folder}/.npmignore`, lines.join(""));
  else rmSync(`${folder}/.npmignore`, { force: true });
}
