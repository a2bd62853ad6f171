// Writes std/*.qn into a TypeScript module, so that the compiler has its library without reading a file.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const folder = new URL("../std/", import.meta.url);
const target = new URL("../src/syntax/library.generated.ts", import.meta.url);

const sources = readdirSync(folder)
  .filter((name) => name.endsWith(".qn"))
  .sort()
  .map((name) => ({ path: `std/${name}`, text: readFileSync(new URL(name, folder), "utf8") }));

const text = `// Written by scripts/embed-library.mjs from std/*.qn.
import type { SourceFile } from "../base/source.ts";

export const librarySources: readonly SourceFile[] = ${JSON.stringify(sources, null, 2)};
`;

if (!existsSync(target) || readFileSync(target, "utf8") !== text) writeFileSync(target, text);
