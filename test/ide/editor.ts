// A workspace over files in memory, and questions that name their place with a `‸` in the text.
import { readdirSync, readFileSync } from "node:fs";
import { placeOf, type Span } from "../../src/base/source.ts";
import { webHost } from "../../src/driver/web-host.ts";
import { applyEdits, type EditorHost, Workspace } from "../../src/ide/index.ts";

export type Files = Readonly<Record<string, string>>;

export function hostWith(files: Files): EditorHost {
  const encoder = new TextEncoder();
  const host = webHost(new Map(Object.entries(files).map(([path, text]) => [path, encoder.encode(text)])));
  const listFolder = (path: string) => {
    const folder = host.resolve(undefined, path);
    const prefix = folder === "" || folder === "." ? "" : `${folder}/`;
    const within = Object.keys(files).flatMap((each) => (each.startsWith(prefix) ? [each.slice(prefix.length)] : []));
    const names = new Map(within.map((each) => [each.split("/")[0], each.includes("/")]));
    return Array.from(names, ([name, isFolder]) => ({ name, isFolder }));
  };
  return { ...host, listFolder };
}

export const shown = (span: Span): string => {
  const { file, line, column } = placeOf(span);
  return `${file}:${line}:${column}`;
};

/** `text` is open as `path`, and the other files are saved. */
export function editor(text: string, others: Files = {}, path = "main.qn") {
  const workspace = new Workspace(hostWith(others));
  const [offset, plain] = [text.indexOf("‸"), text.replace("‸", "")];
  workspace.edit(path, plain);
  return {
    workspace,
    codes: async () => (await workspace.diagnostics(path)).map(({ code }) => code),
    hover: () => workspace.hover(path, offset),
    completions: async () => (await workspace.completions(path, offset)).items,
    labels: async () => (await workspace.completions(path, offset)).items.map(({ label }) => label),
    references: async () => (await workspace.references(path, offset)).map(({ span }) => shown(span)).sort(),
    definition: () => workspace.definition(path, offset),
    /** The text with each hint written in, between `‹` and `›`. */
    async hinted() {
      const file = { path, text: plain };
      const edits = (await workspace.hints(path)).map(({ offset: start, text }) => ({
        span: { file, start, end: start },
        text: `‹${text}›`,
      }));
      return applyEdits(edits)[0]?.text ?? plain;
    },
    /** The label, with the active parameter between `‹` and `›`. */
    async signature() {
      const help = await workspace.signatureHelp(path, offset);
      if (help?.active === undefined) return help?.label;
      const { label, parameters, active } = help;
      const [start, end] = parameters[active];
      return `${label.slice(0, start)}‹${label.slice(start, end)}›${label.slice(end)}`;
    },
    /** The files that change, or the reason that none does. */
    async renamed(name: string) {
      const outcome = await workspace.rename(path, offset, name);
      if (outcome.kind === "refused") return outcome.reason;
      return Object.fromEntries(applyEdits(outcome.edits).map((file) => [file.path, file.text]));
    },
    /** The text after each fix that is on offer. */
    fixed: async () =>
      (await workspace.diagnostics(path)).flatMap(({ fixes = [] }) =>
        fixes.map(({ edits }) => applyEdits(edits)[0].text),
      ),
  };
}

/** The programs and model files under a folder, by their paths within it. */
export const sourcesUnder = (folder: string): Files =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((path) => /\.(qn|vr|esq|kyn)$/.test(path))
      .sort()
      .map((path) => [path, readFileSync(`${folder}/${path}`, "utf8")]),
  );
