// Follows a page from top to bottom, in a folder of its own. CONTRIBUTING.md says what each kind of block means.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { transformSync } from "esbuild";
import { chromium as launcher } from "playwright-core";
import { expect } from "vitest";
import { diagnose } from "../../src/model/index.ts";
import { binary } from "../support/command.ts";
import { chromium } from "../support/outside.ts";
import { runSource } from "../support/programs.ts";
import { commandsIn } from "./commands.ts";
import { commandsNotRun, exceptions, givenFiles, type Treatment } from "./exceptions.ts";
import type { Block, Page } from "./pages.ts";

/** Makes `root` a project that has Quoin installed. `npx` fetches nothing, and `python` is the one with PyTorch. */
export function install(root: string): void {
  const programs = {
    quoin: `exec "${process.execPath}" "${binary}" "$@"`,
    tsx: `exec "${resolve("node_modules/.bin/tsx")}" "$@"`,
    python: `exec "${process.env.PEER_PYTHON || "python3"}" "$@"`,
    npx: 'exec "$@"',
  };
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  for (const [name, line] of Object.entries(programs))
    writeFileSync(join(root, "node_modules/.bin", name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  symlinkSync(resolve("."), join(root, "node_modules/quoin"));
  symlinkSync(resolve("node_modules/webgpu"), join(root, "node_modules/webgpu"));
  writeFileSync(join(root, "package.json"), '{ "type": "module" }');
}

export const treatmentOf = (page: Page, block: Block): Treatment | undefined =>
  exceptions.find((each) => each.page === page.path && block.text.includes(each.holding))?.treatment;

const typedAtPrompt = /^(?:quoin>| {2}\.\.\.>) (.*\n)/gm;

/** The commands of a `console` block, each with the lines that are typed into it and those that it prints. */
const exchangesIn = (transcript: string) =>
  transcript.split(/^(?=\$ )/m).map((exchange) => {
    const [, command, rest] = /^\$ (.*?)\n(.*)/s.exec(exchange) ?? expect.fail(`no command above ${exchange}`);
    const input = Array.from(rest.matchAll(typedAtPrompt), ([, line]) => line).join("");
    return { command, input, shown: rest.replace(typedAtPrompt, "") };
  });

export const commandLinesOf = ({ language, text }: Block): string[] =>
  language === "console" ? exchangesIn(text).flatMap(({ command }) => commandsIn(command)) : commandsIn(text);

/** `…` stands for anything. */
function expectShown(printed: string, shown: string, place: string): void {
  const parts = shown.trim().split(/\s*…\s*/);
  const pattern = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(".*");
  if (!new RegExp(`^${pattern}$`, "s").test(printed.trim())) expect(printed.trim(), place).toBe(shown.trim());
}

/** The text of a page whose files lie in `folder`, once its scripts have written some. */
async function textInBrowser(folder: string, file: string): Promise<string> {
  const browser = await launcher.launch({ executablePath: chromium });
  try {
    const page = await browser.newPage();
    await page.route("**", (route) => {
      const path = join(folder, new URL(route.request().url()).pathname);
      return route.fulfill(existsSync(path) ? { path } : { status: 404 });
    });
    const failure = new Promise<never>((_, reject) => page.on("pageerror", reject));
    const written = page
      .goto(`http://localhost/${file}`)
      .then(() => page.waitForFunction("document.body.innerText", undefined, { timeout: 0 }));
    return `${await (await Promise.race([written, failure])).jsonValue()}`;
  } finally {
    await browser.close();
  }
}

export class Reader {
  private readonly folder: string;
  /** They wait for the end of the page, and share one process. */
  private readonly scripts: { readonly name: string; readonly block: Block }[] = [];
  /** What the last block gave, for an `output` block to compare. */
  private printed: string | undefined;

  constructor(
    private readonly root: string,
    private readonly page: Page,
  ) {
    this.folder = join(root, page.path.replace(/\W/g, "-"));
  }

  /** TypeScript is left in the folder, for one run of `tsc` over all pages. */
  async follow(): Promise<void> {
    const given = givenFiles[this.page.path] ?? {};
    mkdirSync(this.folder);
    symlinkSync(resolve("examples"), join(this.folder, "examples"));
    for (const [name, text] of Object.entries(given)) this.write(name, text);
    if (given["prepare.qn"]) await this.runProgram(given["prepare.qn"], `prepare.qn of ${this.page.path}`);
    for (const block of this.page.blocks) this.printed = await this.take(block);
    await this.runScripts();
  }

  private async take(block: Block): Promise<string | undefined> {
    const treatment = treatmentOf(this.page, block);
    switch (treatment?.kind) {
      case undefined:
        return block.file ? this.save(block, block.file) : this.run(block);
      case "fragment":
        return this.run({ ...block, text: `${treatment.before}\n${block.text}` });
      case "elsewhere":
        expect(readFileSync(treatment.file, "utf8").includes(treatment.evidence), block.place).toBe(true);
        return;
      case "read":
        for (const text of treatment.holds ?? []) expect(block.text, block.place).toContain(text);
        return;
    }
  }

  private async save(block: Block, file: string): Promise<string | undefined> {
    const { language, text, place } = block;
    this.write(file, language === "diff" ? this.patched(file, block) : text);
    if (language === "html") return textInBrowser(this.folder, file);
    const later = this.page.blocks.slice(this.page.blocks.indexOf(block) + 1);
    if (!later.some((each) => each.text.includes(file))) expect.fail(`${place}: no later block uses ${file}`);
    return undefined;
  }

  private patched(file: string, { text, place }: Block): string {
    const side = (other: string) => text.replace(new RegExp(`^[${other}].*\n`, "gm"), "").replace(/^./gm, "");
    const before = readFileSync(join(this.folder, file), "utf8");
    expect(before, place).toContain(side("+"));
    return before.replace(side("+"), () => side("-"));
  }

  private async run(block: Block): Promise<string | undefined> {
    const { language, text, place } = block;
    switch (language) {
      case "qn":
        return this.runProgram(text, place);
      case "kyn":
        expect(diagnose(text, { file: join(this.folder, "block.kyn") }), place).toEqual([]);
        return;
      case "ts":
      case "js": {
        const name = `line-${place.split(":")[1]}`;
        if (language === "ts") this.write(`${name}.ts`, text);
        this.write(`${name}.mjs`, transformSync(text, { loader: language }).code);
        this.scripts.push({ name, block });
        return;
      }
      case "sh":
        for (const command of commandsIn(text)) await this.shell(command, place);
        return;
      case "console":
        for (const { command, input, shown } of exchangesIn(text)) await this.shell(command, place, shown, input);
        return;
      case "output":
        expectShown(this.printed ?? expect.fail(`${place}: the block above gives no output`), text, place);
        return;
      default:
        expect.fail(
          `${place}: nothing runs a block of the language "${language}"; CONTRIBUTING.md lists those that run`,
        );
    }
  }

  private async runProgram(text: string, place: string): Promise<string> {
    const { printed, stopped } = await runSource({ path: join(this.folder, "block.qn"), text }, { backend: "interp" });
    expect(stopped, place).toBeUndefined();
    return printed;
  }

  private async runScripts(): Promise<void> {
    if (this.scripts.length === 0) return;
    this.write(
      "scripts.mjs",
      this.scripts.map(({ name }) => `await import("./${name}.mjs"); console.log("\\f");`).join("\n"),
    );
    const outputs = (await this.shell(`"${process.execPath}" scripts.mjs`, this.page.path))?.split("\f") ?? [];
    for (const [position, { block }] of this.scripts.entries()) {
      const calls = block.text.matchAll(/console\.log\(.*?\);(?: *\/\/ (.*))?$/gm);
      const said = Array.from(calls, ([, line = "…"]) => line);
      expectShown(outputs[position], said.join("\n"), block.place);
    }
  }

  /** The command must fail exactly if an error is shown. */
  private async shell(command: string, place: string, shown?: string, input = ""): Promise<string | undefined> {
    if (commandsNotRun.some(([pattern]) => pattern.test(command))) return;
    const PATH = [join(this.root, "node_modules/.bin"), process.env.PATH].join(delimiter);
    const env = { ...process.env, PATH, QUOIN_BACKEND: "wasm", QUOIN_DEBUG: "", QUOIN_HISTORY: "", FORCE_COLOR: "0" };
    const { failed, printed } = await new Promise<{ failed: boolean; printed: string }>((done) => {
      const child = execFile("sh", ["-c", `exec 2>&1\n${command}`], { cwd: this.folder, env }, (fault, printed) =>
        done({ failed: fault !== null, printed }),
      );
      if (input) child.stdin?.write(input);
      child.stdin?.end();
    });
    if (shown !== undefined) expectShown(printed, shown, place);
    expect(failed, `${place}: ${command}\n${printed}\n`).toBe(/^error\b|"severity":"error"/m.test(shown ?? ""));
    return printed;
  }

  private write(name: string, text: string): void {
    writeFileSync(join(this.folder, name), text);
  }
}
