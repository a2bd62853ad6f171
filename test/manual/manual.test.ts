// The manual is true: its blocks do what it shows, its links lead somewhere, and it names what the product has.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { committed } from "../compatibility/listing.ts";
import { hasCompiler } from "../support/native.ts";
import { chromium, needing, pythonWith } from "../support/outside.ts";
import { hasWebGpu } from "../support/webgpu.ts";
import { faultsOf } from "./commands.ts";
import { commandsNotRun, exceptions, givenFiles } from "./exceptions.ts";
import { anchorsOf, type Block, codeSpansOf, linksOf, type Page, pages, parsePage } from "./pages.ts";
import { commandLinesOf, install, Reader, treatmentOf } from "./reader.ts";

let root: string;

beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), "quoin-manual-"));
  install(root);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

const outside: readonly { what: string; found: unknown; isNeededBy(block: Block): boolean }[] = [
  { what: "cc", found: hasCompiler("cc"), isNeededBy: ({ file }) => !!file?.endsWith(".c") },
  { what: "Chromium", found: chromium, isNeededBy: ({ file }) => !!file?.endsWith(".html") },
  { what: "PyTorch", found: pythonWith("torch", "safetensors"), isNeededBy: ({ file }) => !!file?.endsWith(".py") },
  { what: "a Vulkan driver", found: hasWebGpu, isNeededBy: ({ text }) => /"webgpu"|--target wgsl/.test(text) },
];

const missingFor = ({ blocks }: Page) =>
  outside.find(({ found, isNeededBy }) => !found && blocks.some(isNeededBy))?.what;

describe("a reader can follow", () => {
  for (const page of pages.filter(({ blocks }) => blocks.length > 0)) {
    const missing = missingFor(page);
    test.skipIf(missing)(needing(!missing, `${missing}`, page.path), () => new Reader(root, page).follow());
  }

  test("their TypeScript, with a strict tsc", () => {
    const compilerOptions = { strict: true, module: "NodeNext", target: "ES2022", noEmit: true, skipLibCheck: true };
    writeFileSync(join(root, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["*/*.ts"] }));
    const tsc = resolve("node_modules/typescript/bin/tsc");
    const { status, stdout } = spawnSync(process.execPath, [tsc], { cwd: root, encoding: "utf8" });
    expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
  });
});

test.each([
  ["a block of no known language", "```\nx\n```", "nothing runs"],
  ["a file that nothing uses", "```qn file=a.qn\nx\n```", "no later block"],
  ["a program with an error", "- item\n  ```qn\n  print(x);\n  ```", "to be undefined"],
  ["other output", "```qn\nprint(1);\n```\n```output\n2\n```", "'1' to be '2'"],
  ["another transcript", "```console\n$ echo a b\na … c\n```", "'a b' to be 'a … c'"],
  ["another comment", "```js\nconsole.log(1); // 2\n```", "'1' to be '2'"],
  ["a command that fails", "```sh\nfalse\n```", "true to be false"],
])("the reader refuses %s", async (path, markdown, message) => {
  await expect(new Reader(root, parsePage(path, markdown)).follow()).rejects.toThrow(message);
});

const shellBlocks = pages.flatMap((page) =>
  page.blocks.filter((block) => ["sh", "console"].includes(block.language) && !treatmentOf(page, block)),
);
const commandLines = shellBlocks.flatMap(commandLinesOf);

test("commands parse, and what they and the prose name exists", () => {
  const { status, stderr } = spawnSync("bash", ["-n"], { input: commandLines.join("\n"), encoding: "utf8" });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  const faults = [...commandLines, ...pages.flatMap(codeSpansOf)].flatMap((line) =>
    faultsOf(line).map((fault) => `${line}: ${fault}`),
  );
  expect(faults).toEqual([]);
  const wrong = ["quoin walk", "srun quoin run a --fast", "quoin run a --backend tpu", "npm run away", "cat src/none"];
  expect(wrong.map((line) => faultsOf(line).length)).toEqual([1, 1, 1, 1, 1]);
});

test("every command, option and environment variable is described", () => {
  const text = pages.flatMap((page) => [...codeSpansOf(page), ...page.blocks.map((block) => block.text)]).join(" ");
  const described = new Set(text.split(/[^\w-]+/));
  const names = [...committed("commands"), ...committed("environment")].map((line) => line.replace(/ [<[].*/, ""));
  expect(names.filter((name) => !described.has(name.split(" ").at(-1) ?? ""))).toEqual([]);
});

test("links lead to files and headings that exist, and the README leads to every page in docs/", () => {
  const anchors = new Map(pages.map((page) => [page.path, anchorsOf(page)]));
  const links = pages.flatMap((page) =>
    linksOf(page)
      .filter((link) => !/^https?:/.test(link))
      .map((link) => {
        const [path, anchor] = link.split("#");
        return { from: page.path, to: path ? join(dirname(page.path), path) : page.path, anchor };
      }),
  );
  expect(links.filter(({ to, anchor }) => !existsSync(to) || (anchor && !anchors.get(to)?.has(anchor)))).toEqual([]);
  const listed = links.filter(({ from }) => from === "README.md").map(({ to }) => to);
  expect([...anchors.keys()].filter((path) => path.startsWith("docs/") && !listed.includes(path))).toEqual([]);
});

test("every exception is still needed", () => {
  const blocksOf = (path: string) => pages.find((page) => page.path === path)?.blocks ?? [];
  expect([
    ...commandsNotRun.filter(([pattern]) => !commandLines.some((line) => pattern.test(line))),
    ...exceptions.filter(({ page, holding }) => !blocksOf(page).some(({ text }) => text.includes(holding))),
    ...Object.keys(givenFiles).filter((page) => blocksOf(page).length === 0),
  ]).toEqual([]);
});
