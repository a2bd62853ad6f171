// Runs the C compiler, for what the store lacks.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { constants } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isSystemFault } from "../../../disk/system.ts";
import { RuntimeError } from "../../../runtime/error.ts";
import { processorIdentity } from "../processor.ts";
import { type Step, shellFor } from "./step.ts";
import { digest, type Scratch, Store } from "./store.ts";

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

const sourceFolder = fileURLToPath(new URL("../c", import.meta.url));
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

function locate(program: string): string | undefined {
  const folders = program.includes("/") ? [""] : (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(folder, program)).find((path) => fs.existsSync(path));
}

const noRoom = /No space left on device|Disk quota exceeded|File too large|File size limit exceeded/i;

/** The compiler could not write its output. */
class NoRoom extends Error {}

/** Gives a file's name in the cache. Whoever runs its steps decides whether to wait for them. */
export type Build = Generator<Step, string, void>;

export class Toolchain {
  /** Changes with the compiler, its flags, the processor and the C that we ship. */
  readonly key: string;
  private readonly command: readonly string[];
  readonly store: Store;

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
    this.store = new Store(resolve(cacheFolder));
    const { size, mtimeMs } = fs.statSync(path);
    const shipped = fs.readdirSync(sourceFolder).map((name) => fs.readFileSync(join(sourceFolder, name), "utf8"));
    const flags = this.command.filter((word) => word !== sourceFolder);
    this.key = digest(...flags, `${size} ${mtimeMs}`, processorIdentity(), ...shipped);
  }

  get addonName(): string {
    return `${this.key}.node`;
  }

  *addon(): Build {
    const name = this.addonName;
    if (this.store.find(name)) return name;
    const sources = fs.readdirSync(sourceFolder).filter((source) => source.endsWith(".c"));
    const scratch = this.store.newScratch();
    try {
      const paths = sources.map((file) => join(sourceFolder, file));
      yield this.step(scratch, [["-shared", "-o", join(scratch.path, name), ...paths, ...addonFlags]]);
      return this.publish(scratch, name);
    } finally {
      scratch.remove();
    }
  }

  /**
   * A shared library of the given C files, which are compiled at the same time. The objects of the `reusable` ones are
   * kept for other libraries.
   */
  *library(files: readonly CFile[], reusable: readonly string[]): Build {
    const name = `${digest(this.key, ...files.map(({ text }) => text), ...reusable)}.so`;
    if (this.store.find(name)) return name;
    const scratch = this.store.newScratch();
    try {
      const objectOf = (text: string) => `${digest(this.key, text)}.o`;
      const pathOf = (text: string) => join(scratch.path, objectOf(text));
      const sourceOf = (text: string) => {
        fs.writeFileSync(`${pathOf(text)}.c`, text);
        return `${pathOf(text)}.c`;
      };
      // The linker gets copies, since the cache may be trimmed before it starts.
      const missing = reusable.filter((text) => {
        const kept = this.store.find(objectOf(text));
        if (kept) fs.writeFileSync(pathOf(text), kept.contents);
        return !kept;
      });
      const isOneStep = files.length + missing.length === 1;
      if (!isOneStep) {
        const jobs = [...files, ...missing.map((text) => ({ text, isOptimised: true }))].map(
          ({ text, isOptimised }) => [...(isOptimised ? [] : ["-O0"]), "-c", "-o", pathOf(text), sourceOf(text)],
        );
        yield this.step(scratch, jobs);
      }
      const own = files.map(({ text }) => (isOneStep ? sourceOf(text) : pathOf(text)));
      yield this.step(scratch, [["-shared", "-o", join(scratch.path, name), ...own, ...reusable.map(pathOf), "-lm"]]);
      for (const text of missing) this.publish(scratch, objectOf(text));
      return this.publish(scratch, name);
    } finally {
      scratch.remove();
    }
  }

  /** Waits for each step. A build that the cache has no room for starts again in the spare folder. */
  finish(start: () => Build): string {
    try {
      try {
        return this.runAll(start());
      } catch (fault) {
        if (!isDiskFault(fault) || !this.store.hasSpareLeft) throw fault;
        this.store.giveUp(fault.message);
        return this.runAll(start());
      }
    } catch (fault) {
      if (!isDiskFault(fault)) throw fault;
      const notes = [`note: ${fault.message}`, "help: set QUOIN_CACHE_DIR to a folder that can be written"];
      const message = `cannot write compiled code to ${this.store.root}, nor to the temporary folder`;
      throw new CompilerError(message, undefined, { notes });
    }
  }

  private runAll(build: Build): string {
    try {
      for (;;) {
        const { done, value } = build.next();
        if (done) return value;
        this.run(value);
      }
    } finally {
      build.return("");
    }
  }

  private publish(scratch: Scratch, name: string): string {
    if (fs.existsSync(scratch.path) && !fs.existsSync(join(scratch.path, name))) throw this.failure("wrote nothing");
    return this.store.publish(scratch, name);
  }

  private step(scratch: Scratch, jobs: readonly (readonly string[])[]): Step {
    starts += jobs.length;
    return { scratch: scratch.path, commands: jobs.map((words) => [...this.command, ...words]) };
  }

  private run(step: Step): void {
    const { status, signal, stderr, error } = spawnSync(...shellFor(step, "pipe", "exit $status"));
    if (status === 0) return;
    const said = `${stderr ?? ""}\n${error?.message ?? ""}`.split("\n").filter(Boolean);
    const killer = signal ?? Object.entries(constants.signals).find(([, number]) => status === 128 + number)?.[0];
    const full = killer === "SIGXFSZ" ? "a file would be too large" : said.find((line) => noRoom.test(line));
    if (full) throw new NoRoom(full);
    // Throws if the cache was deleted from under the compiler, which is then not to blame.
    fs.accessSync(step.scratch);
    const complaints = said.filter((line) => /error/i.test(line));
    const notes = (complaints.length > 0 ? complaints : said).slice(0, 5).map((line) => `note: ${line}`);
    if (!killer || error) throw this.failure("failed", [...notes, advice]);
    throw this.failure(`was ended by ${killer}`, [
      ...notes,
      "help: it may have run out of memory; `--backend wasm` needs no compiler",
    ]);
  }

  private failure(what: string, notes = [advice]): CompilerError {
    return new CompilerError(`the C compiler \`${this.compiler}\` ${what}`, undefined, { notes });
  }
}

const isDiskFault = (fault: unknown): fault is Error => fault instanceof NoRoom || isSystemFault(fault);
