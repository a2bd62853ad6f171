// The files of the package that builds carry: the JavaScript runtime, and the C around the kernels.
import { readFileSync } from "node:fs";

/** Takes a path in `dist/`, where scripts/build.mjs puts them. */
export const shipped = (path: string): string => readFileSync(new URL(`../../dist/${path}`, import.meta.url), "utf8");
