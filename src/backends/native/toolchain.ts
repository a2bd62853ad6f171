// Runs the C compiler, and keeps what it makes in a folder that many processes can share.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { RuntimeError } from "../../runtime/error.ts";
import { processorIdentity } from "./processor.ts";

/** The C compiler is missing or has failed. */
export class CompilerError extends RuntimeError {
  override readonly name = "CompilerError";
}

export interface CFile {
  readonly text: string;
  readonly isOptimised: boolean;
}

const advice =
  "help: install GCC or Clang (`apt install gcc`, `xcode-select --install`), name one in CC, or use `--backend wasm`";

const sourceFolder = fileURLToPath(new URL("c", import.meta.url));
const isMac = process.platform === "darwin";

// None of these changes a result: nothing reads `errno` or the floating-point status.
const compileFlags = [
  ...["-std=gnu11", "-pipe", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector", "-Wno-psabi"],
  ...["-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno", "-fno-trapping-math"],
  // Endless recursion must fill the stack and be reported, not become an endless loop.
  "-fno-optimize-sibling-calls",
  ...["-I", sourceFolder],
];

// The pool's threads outlive a Worker that loaded the addon, so its code must never be unmapped.
const addonFlags = isMac ? ["-pthread", "-undefined", "dynamic_lookup"] : ["-pthread", "-Wl,-z,nodelete", "-ldl"];

/** Tuning for some processors would have the compiler split every 512-bit vector in two. */
const processorFlags = process.arch === "x64" ? ["-march=native", "-mprefer-vector-width=512"] : [];

let starts = 0;

/** How often this thread has started the C compiler. */
export const compilerStarts = (): number => starts;

const digest = (...parts: readonly (string | Uint8Array)[]): string =>
  parts
    .reduce((hash, part) => hash.update(part).update("\0"), createHash("sha256"))
    .digest("hex")
    .slice(0, 32);

function locate(program: string): string | undefined {
  const folders = program.includes("/") ? [""] : (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(folder, program)).find((path) => fs.existsSync(path));
}

/** The words reach the shell as its arguments, so nothing in them is ever interpreted. */
function concurrently(commands: readonly (readonly string[])[]): string[] {
  let position = 0;
  const jobs = commands.map((words, job) => `${words.map(() => `"\${${++position}}"`).join(" ")} & job${job}=$!`);
  const waits = commands.map((_, job) => `wait $job${job} || status=$?`);
  return ["/bin/sh", "-c", ["status=0", ...jobs, ...waits, "exit $status"].join("\n"), "sh", ...commands.flat()];
}

// A compiler that has just been stopped may still be writing there.
const removeFolder = (path: string) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 3, retryDelay: 5 });

/** A command that has to succeed before a build goes on, and the folder that it works in. */
export interface Step {
  readonly command: readonly string[];
  readonly scratch: string;
}

/** Gives a file's name in the cache. Whoever runs its steps decides whether to wait for them. */
export type Build = Generator<Step, string, void>;

export class Toolchain {
  /** Changes with the compiler, its flags, the processor and the C that we ship. */
  readonly key: string;
  private readonly command: readonly string[];
  private readonly folder: string;

  /** `compiler` is a program and any flags of its own, as in `CC`. */
  constructor(
    readonly compiler: string,
    cacheFolder: string,
  ) {
    const [program, ...words] = compiler.trim().split(/\s+/);
    const path = program && locate(program);
    if (!path) throw new CompilerError(`the C compiler \`${compiler}\` was not found`, undefined, { notes: [advice] });
    const unless = (chosen: string, flags: string[]) => (words.some((word) => word.startsWith(chosen)) ? [] : flags);
    this.command = [path, ...unless("-O", ["-O2"]), ...words, ...compileFlags, ...unless("-march=", processorFlags)];
    this.folder = resolve(cacheFolder, "native");
    const { size, mtimeMs } = fs.statSync(path);
    const shipped = fs.readdirSync(sourceFolder).map((name) => fs.readFileSync(join(sourceFolder, name), "utf8"));
    const flags = this.command.filter((word) => word !== sourceFolder);
    this.key = digest(...flags, `${size} ${mtimeMs}`, processorIdentity(), ...shipped);
  }

  pathOf(name: string): string {
    return join(this.folder, name);
  }

  get addonName(): string {
    return `${this.key}.node`;
  }

  *addon(): Build {
    const name = this.addonName;
    if (this.has(name)) return name;
    const sources = fs.readdirSync(sourceFolder).filter((source) => source.endsWith(".c"));
    const scratch = this.newScratch();
    try {
      const paths = sources.map((file) => join(sourceFolder, file));
      yield this.step(scratch, [["-shared", "-o", join(scratch, name), ...paths, ...addonFlags]]);
      return this.publish(scratch, name);
    } finally {
      removeFolder(scratch);
    }
  }

  /**
   * A shared library of the given C files, which are compiled at the same time. The objects of the `reusable` ones are
   * kept for other libraries.
   */
  *library(files: readonly CFile[], reusable: readonly string[]): Build {
    const name = `${digest(this.key, ...files.map(({ text }) => text), ...reusable)}.so`;
    if (this.has(name)) return name;
    const scratch = this.newScratch();
    try {
      const objectOf = (text: string) => `${digest(this.key, text)}.o`;
      const sourceOf = (text: string) => {
        const path = join(scratch, `${objectOf(text)}.c`);
        fs.writeFileSync(path, text);
        return path;
      };
      const missing = reusable.filter((text) => !this.has(objectOf(text)));
      const isOneStep = files.length + missing.length === 1;
      if (!isOneStep) {
        const jobs = [...files, ...missing.map((text) => ({ text, isOptimised: true }))].map(
          ({ text, isOptimised }) => [
            ...(isOptimised ? [] : ["-O0"]),
            ...["-c", "-o", join(scratch, objectOf(text)), sourceOf(text)],
          ],
        );
        yield this.step(scratch, jobs);
        for (const text of missing) this.publish(scratch, objectOf(text));
      }
      const own = files.map(({ text }) => (isOneStep ? sourceOf(text) : join(scratch, objectOf(text))));
      const kept = reusable.map((text) => this.pathOf(objectOf(text)));
      yield this.step(scratch, [["-shared", "-o", join(scratch, name), ...own, ...kept, "-lm"]]);
      return this.publish(scratch, name);
    } finally {
      removeFolder(scratch);
    }
  }

  /** Waits for each step. */
  finish(build: Build): string {
    return this.writing(() => {
      try {
        for (;;) {
          const { done, value } = build.next();
          if (done) return value;
          this.run(value);
        }
      } finally {
        build.return("");
      }
    });
  }

  /** Whether the file is there just as it was built. Loading or linking a damaged one could kill the process. */
  has(name: string): boolean {
    try {
      return fs.existsSync(this.sealOf(name, this.pathOf(name)));
    } catch {
      return false;
    }
  }

  discard(name: string): void {
    this.writing(() => fs.rmSync(this.pathOf(name), { force: true }));
  }

  /** An empty file with the checksum in its name, so that processes which build at once cannot spoil each other's. */
  private sealOf(name: string, contentsPath: string): string {
    return this.pathOf(`${name}.${digest(fs.readFileSync(contentsPath))}`);
  }

  /** A rename is atomic, so no other process sees half a file. */
  private publish(scratch: string, name: string): string {
    const built = join(scratch, name);
    fs.writeFileSync(this.sealOf(name, built), "");
    fs.renameSync(built, this.pathOf(name));
    return name;
  }

  private newScratch(): string {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return fs.mkdtempSync(join(this.folder, "building-"));
  }

  private writing<T>(work: () => T): T {
    try {
      return work();
    } catch (fault) {
      if (!(fault instanceof Error && "syscall" in fault)) throw fault;
      const notes = [`note: ${fault.message}`, "help: set QUOIN_CACHE_DIR to a folder that can be written"];
      throw new CompilerError(`cannot write compiled code to ${this.folder}`, undefined, { notes });
    }
  }

  private step(scratch: string, jobs: readonly (readonly string[])[]): Step {
    starts += jobs.length;
    const commands = jobs.map((words) => [...this.command, ...words]);
    return { scratch, command: commands.length === 1 ? commands[0] : concurrently(commands) };
  }

  private run({ command: [program, ...words] }: Step): void {
    const { status, stderr, error } = spawnSync(program, words, {
      encoding: "utf8",
      stdio: ["ignore", "ignore", "pipe"],
    });
    if (status === 0) return;
    const said = (stderr || error?.message || "").split("\n").filter(Boolean);
    const complaints = said.filter((line) => /error/i.test(line));
    const notes = (complaints.length > 0 ? complaints : said).slice(0, 5).map((line) => `note: ${line}`);
    throw new CompilerError(`the C compiler \`${this.compiler}\` failed`, undefined, { notes: [...notes, advice] });
  }
}
