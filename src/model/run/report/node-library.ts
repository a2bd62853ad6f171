// The plotting library, as text to put into a page.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { PlotLibrary } from "./page.ts";

export function plotLibrary(): PlotLibrary {
  const read = (name: string) => readFileSync(createRequire(import.meta.url).resolve(`uplot/${name}`), "utf8");
  return { script: `/*\n${read("LICENSE")}*/\n${read("dist/uPlot.iife.min.js")}`, style: read("dist/uPlot.min.css") };
}
