// Answers after any series of edits equal fresh ones, and every prefix of every example has answers.
// `QUOIN_WHOLE=1` takes every program and every prefix, where the default is a seeded slice.
import { expect, test } from "vitest";
import type { Diagnostic } from "../../src/base/diagnostic.ts";
import { render } from "../../src/base/render.ts";
import { checkSource } from "../../src/driver/check.ts";
import { Workspace } from "../../src/ide/index.ts";
import { Dice } from "../support/dice.ts";
import { isWhole } from "../support/outside.ts";
import { type Files, hostWith, shown, sourcesUnder } from "./editor.ts";

const timeout = isWhole ? 3_600_000 : undefined;

const examples = sourcesUnder("examples");

const told = (diagnostics: readonly Diagnostic[]): string[] =>
  diagnostics
    .map((each) =>
      [
        render(each),
        ...(each.fixes ?? []).flatMap(({ edits }) => edits.map(({ span, text }) => shown(span) + text)),
      ].join(),
    )
    .sort();

/** Holds a workspace that has seen earlier texts to `quoin check`, and to one that has not. */
async function expectFresh(
  workspace: Workspace,
  files: Files,
  path: string,
  offsets: readonly number[],
): Promise<void> {
  const host = hostWith(files);
  const fresh = new Workspace(host);
  for (const each of [workspace, fresh]) for (const [name, text] of Object.entries(files)) each.edit(name, text);
  const answers = async (asked: Workspace) => {
    const places = offsets.map(async (offset) => {
      const [hover, definition] = [await asked.hover(path, offset), await asked.definition(path, offset)];
      const uses = (await asked.highlights(path, offset)).map(({ span }) => span.start);
      return [hover?.code, hover?.doc, definition && shown(definition), uses];
    });
    return [await asked.hints(path), await Promise.all(places)];
  };
  const { diagnostics } = await checkSource(host, { path, text: files[path] });
  expect(told(await workspace.diagnostics(path)), files[path]).toEqual(told(diagnostics));
  expect(await answers(workspace), files[path]).toEqual(await answers(fresh));
}

function edited(text: string, dice: Dice): string {
  const lines = text.split("\n");
  const words = [...text.matchAll(/[\p{L}_]\w*|\d+/gu)];
  const [line, offset, word] = [dice.below(lines.length), dice.below(text.length), words.at(dice.below(words.length))];
  const replaced = (by: string) =>
    word ? text.slice(0, word.index) + by + text.slice(word.index + word[0].length) : by;
  const edits = [
    () => lines.toSpliced(line, 0, "# a comment", "").join("\n"),
    () => lines.toSpliced(line, 1).join("\n"),
    () => lines.toSpliced(line, 0, lines[dice.below(lines.length)]).join("\n"),
    () => text.slice(0, offset) + text.slice(offset + 1 + dice.below(3)),
    () => `${text.slice(0, offset)} ${text.slice(offset)}`,
    () => replaced(words.at(dice.below(words.length))?.[0] ?? "x"),
    () => replaced(`${dice.below(5)}`),
    () => replaced(`${word?.[0]}s`),
  ];
  return edits[dice.below(edits.length)]();
}

async function editAtRandom(all: Files, path: string, steps: number, seed: number): Promise<void> {
  const dice = new Dice(seed);
  const workspace = new Workspace(hostWith(all));
  const imported = Array.from(all[path].matchAll(/^import "(?:\.\/)?(.*?)"/gm), ([, name]) =>
    path.replace(/[^/]*$/, name),
  );
  const paths = [path, path, ...imported.filter((each) => each in all)];
  const files = { ...all };
  for (let step = 0; step < steps; step++) {
    const changed = paths[dice.below(paths.length)];
    files[changed] = dice.below(4) === 0 ? all[changed] : edited(files[changed], dice);
    const offsets = Array.from({ length: 8 }, () => dice.below(files[path].length));
    await expectFresh(workspace, files, path, offsets);
    // A completion checks a text of its own, which must leave no trace.
    if (dice.below(3) === 0) await workspace.completions(path, offsets[0]);
  }
}

test(
  "answers after random edits equal fresh ones",
  async () => {
    for (const [seed, all] of [examples, ...(isWhole ? [sourcesUnder("test/programs")] : [])].entries()) {
      const paths = isWhole ? Object.keys(all).filter((path) => !path.endsWith(".kyn")) : ["lstm.qn"];
      for (const [at, path] of paths.entries())
        await editAtRandom(all, path, all === examples && isWhole ? 40 : 10, seed + at);
    }
  },
  timeout,
);

test.each([
  [
    "an effect below a derivative, whose line is in the note",
    "fn g(x: f32) -> f32 { §x }\nfn f(x: f32) -> f32 = g(x)\nprint(grad(f)(1.0));",
    "print(x); ",
  ],
  [
    "a size that a callee uses as an axis",
    "fn g<K>(x: f32[2, 2]) where K < 2 { § }\nfn f<K>(x: f32[2, 2]) where K < 2 { g<K=K>(x); }\nfor i in 0..2 { f<K=i>(zeros([2, 2])); }",
    "print(x.flip(K));",
  ],
  ["a name that an error suggests", "fn f() -> i32 = helper()\n§", "fn helpers() -> i32 = 1"],
  ["a type that makes a generic a misspelling", "fn f(x: Thing) {}\n§", "type Things is f32;"],
  ["a function that hides the library's", "fn f(x: f32) -> f32 = relu(x)\n§", "fn relu(x: i32) -> i32 = x"],
  ["a top-level variable that a function names", "fn f() -> i32 = v\n§", "let v = 1;"],
  ["a field of a field", "type A is { §w: f32 };\ntype B is { a: A };\nfn f(b: B) -> f32 = b.a.w", "w"],
  [
    "an implementation",
    "type P is protocol { fn m(self); };\ntype R is { v: f32 };\nfn f<T: P>(t: T) {}\nf(R { v: 1.0 });\n§",
    "implement P for R { fn m(self) {} }",
  ],
  ["a staged body", "@stage fn s(n: Nat) -> Nat = n§\nfn f() -> f32[s(2)] = zeros([2])", " + 1"],
  [
    "a silenced warning",
    "@allow(W2004)\nfn f(x: f32[2, 3], y: index<3>[2]) -> f32 { §cross_entropy(softmax(x), y) }",
    "no; ",
  ],
  [
    "a linear value's second use",
    "type linear L is { v: f32 };\nfn e(l: L) { let L { v } = l; }\nfn f(l: L) { e(l); § }",
    "e(l);",
  ],
])("an edit reaches %s", async (_, program, inserted) => {
  const workspace = new Workspace(hostWith({}));
  const [without, withIt] = [program.replace("§", ""), program.replace("§", inserted)];
  const found: string[] = [];
  for (const text of [without, withIt, `# moved\n\n${withIt}`, `\n${without}`]) {
    await expectFresh(workspace, { "main.qn": text }, "main.qn", [4]);
    found.push(told(await workspace.diagnostics("main.qn")).join());
  }
  expect(found[1]).not.toBe(found[0]);
});

test("an edit in a body checks that body alone", async () => {
  const workspace = new Workspace(hostWith({}));
  const notesAfter = async (body: string) => {
    workspace.edit("main.qn", `fn f(x: f32) -> f32 = ${body}\nfn g(x: f32[2]) -> f32[3] = x * f(1.0)`);
    return (await workspace.diagnostics("main.qn"))[0].notes;
  };
  expect(await notesAfter("x")).toBe(await notesAfter("x + x"));
});

test.for(Object.entries(examples))("every prefix of %s gets answers", { timeout }, async ([path, text]) => {
  const workspace = new Workspace(hostWith(examples));
  const dice = new Dice(text.length);
  const lengths = isWhole
    ? [...Array(text.length + 1).keys()]
    : Array.from({ length: 4 }, () => dice.below(text.length));
  for (const length of lengths.sort((a, b) => a - b)) {
    workspace.edit(path, text.slice(0, length));
    const offsets = [
      ...(await workspace.diagnostics(path)).flatMap(({ span }) =>
        span.file.path === path ? [span.start, span.end] : [],
      ),
      ...(await workspace.hints(path)).map(({ offset }) => offset),
      ...workspace.outline(path).map(({ span }) => span.end),
      (await workspace.hover(path, length))?.span.end ?? 0,
      ...(await workspace.highlights(path, length)).map(({ span }) => span.end),
    ];
    await workspace.definition(path, length);
    await workspace.rename(path, length);
    // These two check other files as well.
    if (length % (isWhole ? 40 : 4) === 0) {
      await workspace.rename(path, length, "renamed");
      await workspace.references(path, length);
    }
    await workspace.signatureHelp(path, length);
    workspace.formatted(path);
    const { span, items } = await workspace.completions(path, length);
    expect(offsets.filter((offset) => !(offset >= 0 && offset <= length))).toEqual([]);
    expect([span.end, items.filter(({ label }) => label.includes("__cursor"))]).toEqual([length, []]);
  }
});
