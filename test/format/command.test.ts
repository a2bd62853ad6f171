// `quoin fmt`, as a user runs it.
import { spawnSync } from "node:child_process";
import { chmodSync, linkSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { binary, quoin } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";

const [untidy, tidy] = ["let x=1;", "let x = 1;\n"];

test("formats what it can in a folder, and keeps permissions and links", () => {
  const latin1 = Buffer.from("let x=1; # caf\xe9", "latin1");
  const folder = folderWith({
    "code/broken.qn": "let x=(1;",
    "code/done.vr": tidy,
    "code/hard.qn": untidy,
    "code/latin.qn": latin1,
    "code/mode.esq": `\ufeff${untidy}\r\n`,
    "code/sub/net.kyn": "train :\n\tepochs=1",
    "code/notes.txt": untidy,
    "target.txt": untidy,
  });
  const at = (name: string) => join(folder, name);
  const text = (name: string) => readFileSync(at(name), "utf8");
  chmodSync(at("code/mode.esq"), 0o777);
  symlinkSync("../target.txt", at("code/soft.qn"));
  linkSync(at("code/hard.qn"), at("twin.txt"));
  const [names, done] = [readdirSync(at("code")), statSync(at("code/done.vr"))];
  const listed = "code/hard.qn\ncode/mode.esq\ncode/soft.qn\ncode/sub/net.kyn\n";

  expect(quoin(folder, "fmt --check code/hard.qn code/done.vr")).toMatchObject({ status: 1, stdout: "code/hard.qn\n" });
  expect(text("code/hard.qn")).toBe(untidy);
  expect(quoin(folder, "fmt code code/notes.txt")).toEqual({
    status: 1,
    stdout: listed,
    stderr: expect.stringMatching(/E1001.*broken\.qn:1:9.*latin\.qn": it is not UTF-8.*notes\.txt" is not a \.qn/s),
  });
  expect(["target.txt", "twin.txt", "code/broken.qn", "code/notes.txt"].map(text)).toEqual([
    tidy,
    tidy,
    "let x=(1;",
    untidy,
  ]);
  expect([text("code/mode.esq"), text("code/sub/net.kyn")]).toEqual([
    "\ufefflet x = 1;\r\n",
    "train:\n    epochs = 1\n",
  ]);
  expect(readFileSync(at("code/latin.qn"))).toEqual(latin1);
  expect(statSync(at("code/mode.esq")).mode & 0o777).toBe(0o777);
  expect(lstatSync(at("code/soft.qn")).isSymbolicLink()).toBe(true);
  expect(statSync(at("code/done.vr"))).toMatchObject({ ino: done.ino, mtimeMs: done.mtimeMs });
  expect(readdirSync(at("code"))).toEqual(names);
});

test("formats standard input", () => {
  const format = (input: string, ...words: string[]) =>
    spawnSync(process.execPath, [binary, "fmt", ...words], { input, encoding: "utf8" });
  expect(format(untidy)).toMatchObject({ status: 0, stdout: tidy });
  expect(format("# A model.\nmodel  Net:\n input auto", "-").stdout).toBe("# A model.\nmodel Net:\n    input auto\n");
  expect(format(untidy, "--stdin-name", "a.kyn")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("a.kyn:1:1"),
  });
});

test("the library and the examples are formatted", () => {
  expect(quoin(".", "fmt --check std examples")).toEqual({ status: 0, stdout: "", stderr: "" });
});
