// Writes std/*.qn and the package's version into TypeScript modules, so that the compiler has them without reading a file.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const inProject = (path) => new URL(`../${path}`, import.meta.url);
const read = (path) => readFileSync(inProject(path), "utf8");

function write(path, code) {
  const text = `// Written by scripts/embed-library.mjs.\n${code}\n`;
  if (!existsSync(inProject(path)) || read(path) !== text) writeFileSync(inProject(path), text);
}

const sources = readdirSync(inProject("std"))
  .filter((name) => name.endsWith(".qn"))
  .sort()
  .map((name) => ({ path: `std/${name}`, text: read(`std/${name}`) }));

write(
  "src/syntax/library.generated.ts",
  `import type { SourceFile } from "../base/source.ts";

export const librarySources: readonly SourceFile[] = ${JSON.stringify(sources, null, 2)};`,
);

// A compiler that is built from other sources is another compiler, whatever its version says.
const hash = createHash("sha256").update(read("package.json"));
for (const name of readdirSync(inProject("src"), { recursive: true }).sort()) {
  if (name.endsWith(".ts") && !name.endsWith("version.generated.ts")) hash.update(read(`src/${name}`));
}

write(
  "src/driver/version.generated.ts",
  `export const version = "${JSON.parse(read("package.json")).version}";
export const sourceDigest = "${hash.digest("hex").slice(0, 32)}";`,
);
