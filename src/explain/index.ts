// The pages that `quoin explain` prints.
import { languagePages } from "./language.ts";
import { modelFilePages } from "./model-files.ts";
import type { Page } from "./page.ts";
import { shapePages } from "./shapes.ts";
import { trainingPages } from "./training.ts";
import { warningPages } from "./warnings.ts";

export const pages: ReadonlyMap<string, Page> = new Map(
  Object.entries({ ...languagePages, ...shapePages, ...warningPages, ...modelFilePages, ...trainingPages }).sort(
    ([a], [b]) => (a < b ? -1 : 1),
  ),
);

const indent = (program: string): string => program.replace(/^(?=.)/gm, "    ");

export function explain(given: string): string | undefined {
  const code = given.toUpperCase();
  const page = pages.get(code);
  if (!page) return undefined;
  const parts = [
    `${code}: ${page.title}`,
    page.text,
    `This ${page.language ? "model file" : "program"} gets ${code}:`,
    indent(page.failing),
    "Mended:",
    indent(page.mended),
  ];
  if (code.startsWith("W") && !page.language)
    parts.push(`If it is meant, put \`@allow(${code})\` before the statement or the function.`);
  return parts.join("\n\n");
}

export const listPages = (): string => Array.from(pages, ([code, { title }]) => `${code}  ${title}`).join("\n");
