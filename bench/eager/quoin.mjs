// The package that this repository builds, as its users import it. bench/ is a package of its own, and cannot name it.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const entry = createRequire(new URL("../../package.json", import.meta.url)).resolve("quoin");

export const quoin = await import(pathToFileURL(entry));
