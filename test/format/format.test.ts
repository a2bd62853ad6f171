// The formatter: its layouts, and what it must keep in every program. QUOIN_FORMAT_ROUNDS=50 fuzzes for longer.
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { SourceFile } from "../../src/base/source.ts";
import { pages } from "../../src/explain/index.ts";
import { Log } from "../../src/model/log.ts";
import { formatModelFile } from "../../src/model/syntax/format.ts";
import { parse as parseModelFile } from "../../src/model/syntax/parser.ts";
import { formatProgram } from "../../src/syntax/format/index.ts";
import { parse } from "../../src/syntax/parser.ts";

const rounds = Number(process.env.QUOIN_FORMAT_ROUNDS ?? 1);

const read = (path: string): SourceFile => ({ path, text: readFileSync(path, "utf8") });
const isModel = ({ path }: SourceFile) => path.endsWith(".kyn");
const format = (file: SourceFile) => (isModel(file) ? formatModelFile(file) : formatProgram(file));
const formatText = (text: string, path = "a.qn") => format({ path, text }).text;

const withoutPlaces = (tree: unknown) =>
  JSON.stringify(tree, (key, value) =>
    key === "span" || key === "file" ? undefined : typeof value === "bigint" ? `${value}n` : value,
  );

/** What formatting must keep, by the parsers' own account; undefined if there are syntax errors. */
function meaningOf(file: SourceFile) {
  const letters = file.text.replace(/[\s,;]/g, "");
  if (isModel(file)) {
    const log = new Log();
    const tree = withoutPlaces(parseModelFile(file, log));
    return log.failed ? undefined : { tree, letters, comments: file.text.match(/#.*\S|#/g) };
  }
  const { module, diagnostics } = parse(file);
  const comments = module.comments.map(({ start, end }) => file.text.slice(start, end).trimEnd());
  // An operator that ends a line moves past the comment there, so only the sorted letters stay the same.
  return diagnostics.length > 0
    ? undefined
    : { tree: withoutPlaces(module.items), letters: [...letters].sort().join(""), comments };
}

/** Gives whether the file parses. */
function holdsFor(file: SourceFile): boolean {
  const meaning = meaningOf(file);
  const context = `${file.path}\n${file.text}`;
  let text = "";
  expect(() => {
    text = format(file).text;
  }, context).not.toThrow();
  if (!meaning) expect(text, context).toBe(file.text);
  else {
    expect(meaningOf({ ...file, text }), context).toEqual(meaning);
    expect(format({ ...file, text }), context).toEqual({ text, diagnostics: [] });
    expect(text, context).not.toMatch(/[ \t]$|\n\n\n|^\t/m);
  }
  return meaning !== undefined;
}

const layouts = readdirSync("test/format/layouts")
  .filter((name) => name.includes(".in."))
  .map((name) => read(`test/format/layouts/${name}`));

const filesIn = (folder: string): string[] =>
  readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !/^(\.|node_modules$|dist$)/.test(name))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`));

const paths = filesIn(".");
const sources = paths.filter((path) => /\.(qn|vr|esq|kyn)$/.test(path)).map(read);
const codeBlocks = paths
  .filter((path) => path.endsWith(".md"))
  .flatMap((path) => [...read(path).text.matchAll(/^```(\w*)\n(.*?)^```/gms)])
  .filter(([, language]) => ["", "quoin", "qn", "kyn"].includes(language))
  // The library's page shows bare signatures, which a `;` makes whole.
  .flatMap(([, language, text]) => [text, `${text};`].map((text) => ({ path: `block.${language || "qn"}`, text })));
const explained = [...pages.values()].flatMap(({ failing, mended, language }) =>
  [failing, mended].map((text) => ({ path: `page.${language ?? "qn"}`, text })),
);
/** A test program's `#ok` lines are code too. */
const validForms = sources
  .filter(({ text }) => text.includes("#ok "))
  .map(({ path, text }) => ({ path, text: text.replace(/^.*#~.*$/gm, "").replace(/^(\s*)#ok /gm, "$1") }));

describe("layouts", () => {
  test.each(layouts)("$path", (file) => {
    expect(format(file).text).toBe(read(file.path.replace(".in.", ".out.")).text);
  });

  test.each(layouts)("$path keeps a byte-order mark and CRLF", ({ path, text }) => {
    const windows = (unix: string) => `\ufeff${unix.replaceAll("\n", "\r\n")}`;
    expect(formatText(windows(text), path)).toBe(windows(formatText(text, path)));
  });

  test("of files with no code", () => {
    expect(["", "\n\n", ";", "  # a"].map((text) => formatText(text))).toEqual(["", "", "", "# a\n"]);
    expect(["", "\n\n", "  # a"].map((text) => formatText(text, "a.kyn"))).toEqual(["", "", "# a\n"]);
  });

  test("of the deepest and longest expressions that parse", () => {
    const nested = (open: string, close: string, depth: number) => `${open.repeat(depth)}x${close.repeat(depth)};`;
    const deep = [nested("(", ")", 250), nested("f(a, ", ")", 200), nested("[", "]", 250), nested("g(|v| {", "})", 60)];
    const long = [`x${" + x".repeat(1000)};`, `x${" as T".repeat(1000)};`, `x${".f()".repeat(250)};`];
    for (const text of [...deep, ...long]) expect(holdsFor({ path: "a.qn", text })).toBe(true);
  });
});

test("a syntax error leaves the text alone", () => {
  const files = [
    { path: "a.qn", text: "let  x = (1;" },
    { path: "a.kyn", text: "train:\n  epochs =" },
  ];
  expect(files.map(format)).toMatchObject([
    { text: files[0].text, diagnostics: [{ code: "E1001" }] },
    { text: files[1].text, diagnostics: [{ code: "E1701" }] },
  ]);
});

test.each(Object.entries({ sources, validForms, codeBlocks, explained }))(
  "formatting keeps the tree and the comments of the %s, and twice equals once",
  (_, files) => {
    expect(files.filter(holdsFor).length).toBeGreaterThan(files.length / 3);
  },
);

describe("with comments and line breaks between tokens", () => {
  const insertions = ["\n", " # c\n", "\n\n# c\n\n", " //(c\n", "\n/// c\n", " /// c\n", "\n\n\n", "\t"];
  const token = /(#|\/\/(?!\()).*|"(?:[^"\\]|\\.)*"|[\p{L}\d_$]+|\S/gu;

  /** Also inside marks of several characters, which gives other programs. */
  const boundariesOf = (text: string) => Array.from(text.matchAll(token), ({ index }) => index);
  const indented = (file: SourceFile, inserted: string) => (isModel(file) ? `${inserted}         ` : inserted);

  test.each(layouts.filter(({ path }) => rounds > 1 || /grammar|model/.test(path)))(
    "at each place in $path",
    (file) => {
      // One item at a time, which keeps each trial short.
      const pieces = isModel(file)
        ? file.text.split(/^(?=\w.*:)/m)
        : parse(file).module.items.map(({ span }, position, items) => {
            const before = file.text.slice(items[position - 1]?.span.end ?? 0, span.end);
            return `${before.replace(/^;*( *(#|\/\/).*)?/, "")};`;
          });
      const trials = pieces.flatMap((text) =>
        boundariesOf(text).flatMap((at, position) =>
          insertions
            .filter((_, kind) => rounds > 1 || kind === 1 || kind === position % insertions.length)
            .map((inserted) => text.slice(0, at) + indented(file, inserted) + text.slice(at)),
        ),
      );
      expect(trials.filter((text) => holdsFor({ path: file.path, text })).length).toBeGreaterThan(trials.length / 3);
    },
  );

  test("at many places at once", () => {
    const files = [...layouts, ...sources].filter(({ text }) => rounds > 1 || text.length < 2000);
    const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...insertions)), { maxLength: 60, size: "max" });
    let parsed = 0;
    const trial = (file: SourceFile, wanted: readonly (readonly [number, string])[]) => {
      let { text } = file;
      for (const [place, inserted] of wanted) {
        const boundaries = boundariesOf(text);
        const at = boundaries[place % boundaries.length];
        const next = text.slice(0, at) + indented(file, inserted) + text.slice(at);
        if (
          isModel(file) ? meaningOf({ ...file, text: next }) : parse({ ...file, text: next }).diagnostics.length === 0
        )
          text = next;
      }
      if (holdsFor({ ...file, text })) parsed++;
    };
    fc.assert(fc.property(fc.constantFrom(...files), edits, trial), {
      numRuns: 40 * rounds,
      seed: rounds,
      endOnFailure: true,
    });
    expect(parsed).toBeGreaterThan(30 * rounds);
  });
});
