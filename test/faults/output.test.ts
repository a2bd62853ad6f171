// A full disk and a closed pipe. A limit on the size of files stands in for the disk, since it takes no privileges.
import { existsSync, linkSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { saying } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { namesIn, quoin, start, until } from "./processes.ts";

const cramped = (folder: string, words: string, blocks = 1) =>
  start(folder, `ulimit -f ${blocks}; ${quoin(words)}`).ending;

const tooLarge = (name: string) => ({ status: 1, stderr: expect.stringMatching(`${name}": it would pass the limit`) });

function contentsOf(folder: string): Record<string, string> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name), "latin1")]));
}

const modelFiles = () => ({
  "m.kyn": readFileSync("examples/penguins.kyn"),
  "data/penguins.csv": readFileSync("examples/data/penguins.csv"),
});

describe("a full disk", () => {
  test("leaves every file as it was, and no other", async () => {
    const cramp = `let x=[${"1,".repeat(220)}1];`;
    const folder = folderWith({
      ...modelFiles(),
      "save.qn": 'save("x.npy", ones([1000]));',
      "x.npy": "old",
      "m.py": "old",
      "one.qn": cramp,
      "linked.qn": cramp.slice(0, -"1];".length).concat("2];"),
    });
    linkSync(join(folder, "linked.qn"), join(folder, "other name"));
    const before = contentsOf(folder);
    const lines = {
      "x.npy": "run save.qn",
      "m.py": "compile m.kyn -o m.py",
      "one.qn": "fmt one.qn",
      "linked.qn": "fmt linked.qn",
    };
    for (const [name, words] of Object.entries(lines))
      expect(await cramped(folder, words)).toMatchObject(tooLarge(name));
    expect(contentsOf(folder)).toEqual(before);
  });

  test("leaves an earlier build whole", async () => {
    const folder = folderWith({ "a.qn": "fn f(x: f32) -> f32 = x", "out/a.h": "// Made by Quoin earlier" });
    const before = contentsOf(folder);
    // The header would fit.
    expect(await cramped(folder, "build a.qn --target c -o out", 20)).toMatchObject(tooLarge("a.c"));
    expect(contentsOf(folder)).toEqual(before);
  });

  test("leaves a run that can be resumed, and earlier predictions", async () => {
    const folder = folderWith({ ...modelFiles(), "answers.csv": "old" });
    expect(await cramped(folder, "train m.kyn --out run", 80)).toMatchObject(tooLarge("report.html"));
    expect(namesIn(folder, "run")).toEqual(["checkpoint.safetensors", "last_state.safetensors", "model.safetensors"]);
    const resumed = await start(folder, quoin("train m.kyn --out run --resume")).ending;
    expect(resumed).toMatchObject({ status: 0, stderr: expect.stringContaining("resuming after") });
    expect(await cramped(folder, "predict run data/penguins.csv -o answers.csv")).toMatchObject(
      tooLarge("answers.csv"),
    );
    expect(namesIn(folder)).toEqual(["answers.csv", "data", "m.kyn", "run"]);
    expect(readFileSync(join(folder, "answers.csv"), "utf8")).toBe("old");
  });

  test("under standard output is an error, also for the help", async () => {
    const folder = folderWith({ "a.qn": "print(1);" });
    for (const words of ["run a.qn > out", "--help > out"]) {
      expect(await cramped(folder, words, 0)).toMatchObject(saying(1, "cannot write the output"));
    }
  });
});

test("a folder that cannot be made is an error, not a wait without end", async () => {
  const ending = await start(folderWith(modelFiles()), quoin("compile m.kyn -o /proc/no/such/m.py 2>&1")).ending;
  expect(ending).toMatchObject({ status: 1, stdout: expect.stringContaining('cannot write into "/proc/no/such"') });
});

test("Ctrl-C while a file is being saved leaves the last whole one, and no draft", async () => {
  const folder = folderWith({ "a.qn": 'let x = ones([1000000]);\nwhile true { save("x.npy", x); }' });
  const saving = start(folder, quoin("run a.qn"));
  await until(() => existsSync(join(folder, "x.npy")) && namesIn(folder).some((name) => name.endsWith(".tmp")));
  saving.pressControlC();
  expect(await saving.ending).toMatchObject({ signal: "SIGINT", stderr: "" });
  await until(() => namesIn(folder).length === 2);
  expect(statSync(join(folder, "x.npy")).size).toBe(128 + 4_000_000);
});

describe("a closed pipe", () => {
  const call = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}';
  const request = `Content-Length: ${call.length}\r\n\r\n${call}`;

  function closing(stream: "stdout" | "stderr", words: string) {
    const folder = folderWith({
      ...modelFiles(),
      "loop.qn": "while true { print(1); }",
      "bar.qn": "for i in 0..3 { progress(i + 1, 3); }\nprint(7);",
      "bad.qn": "let x=ones([2])+ones([3]);",
    });
    // The command starts only once the pipe is closed.
    const { child, ending } = start(folder, `read -r go; ${quoin(words)}`);
    const go = () => (words === "lsp" ? child.stdin?.write(`\n${request}`) : child.stdin?.end("\n1 + 1\n"));
    child[stream]?.on("close", go).destroy();
    return ending;
  }

  test.each([
    ["run loop.qn", 0],
    ["--help", 0],
    ["explain", 0],
    ["shapes loop.qn", 0],
    ["ast m.kyn", 0],
    ["inspect data/penguins.csv", 0],
    ["doctor", 0],
    ["repl", 0],
    ["lsp", 0],
    ["check --watch --json bad.qn", 0],
    ["check --json bad.qn", 1],
  ])("ends `%s` quietly, with %i", async (words, status) => {
    expect(await closing("stdout", words)).toMatchObject({ status, stderr: "" });
  });

  test("does not hide that a file is not formatted", async () => {
    expect(await closing("stdout", "fmt --check bad.qn")).toMatchObject(saying(1, "1 file would be changed"));
  });

  test("under standard error stops no work, and hides no failure", async () => {
    expect(await closing("stderr", "run bar.qn")).toMatchObject({ status: 0, stdout: "7\n" });
    expect(await closing("stderr", "check bad.qn")).toMatchObject({ status: 1 });
  });
});
