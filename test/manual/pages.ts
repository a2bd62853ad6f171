// The manual's Markdown files, taken apart into fenced blocks and prose.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Block {
  /** The page and the line, for messages. */
  readonly place: string;
  readonly language: string;
  /** What follows `file=` on the fence. */
  readonly file?: string;
  readonly text: string;
}

export interface Page {
  readonly path: string;
  readonly blocks: readonly Block[];
  /** All that is outside the blocks. */
  readonly prose: string;
}

const fenced = /^( *)(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\2 *$/gms;

export function parsePage(path: string, markdown: string): Page {
  const blocks = Array.from(markdown.matchAll(fenced), ({ 1: indent, 3: info, 4: text, index }) => ({
    place: `${path}:${markdown.slice(0, index).split("\n").length}`,
    language: info.split(" ")[0],
    file: /\bfile=(\S+)/.exec(info)?.[1],
    text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
  return { path, blocks, prose: markdown.replace(fenced, "") };
}

const markdownIn = (folder: string): string[] =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(\.|(node_modules|dist|runs)$)/.test(entry.name) ? [] : markdownIn(path);
    return path.endsWith(".md") && existsSync(path) ? [path] : [];
  });

export const pages: readonly Page[] = markdownIn(".").map((path) => parsePage(path, readFileSync(path, "utf8")));

/** As GitHub makes them. */
export function anchorsOf({ prose }: Page): Set<string> {
  const anchors = new Set<string>();
  for (const [, heading] of prose.matchAll(/^#+ (.*)/gm)) {
    const plain = heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-");
    let anchor = plain;
    for (let twin = 1; anchors.has(anchor); twin++) anchor = `${plain}-${twin}`;
    anchors.add(anchor);
  }
  return anchors;
}

export const linksOf = ({ prose }: Page): string[] =>
  Array.from(prose.replace(/`[^`\n]*`/g, "").matchAll(/\]\(([^)\s]+)\)/g), ([, target]) => target);

export const codeSpansOf = ({ prose }: Page): string[] =>
  Array.from(prose.matchAll(/`([^`]+)`/g), ([, code]) => code.replace(/\s+/g, " "));
