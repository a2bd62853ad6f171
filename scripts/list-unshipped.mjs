// Writes dist/.npmignore. Of what tsc emits, the package needs only the modules that a browser's bundler reaches from the
// entries, and the declarations that their types reach: under Node it runs from the bundles.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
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
writeFileSync("dist/.npmignore", [".built", ...unused.map((path) => path.slice("dist".length)), ""].join("\n"));
