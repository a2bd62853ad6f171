// `quoin repl`: reads entries and commands.
import { readdirSync } from "node:fs";
import { closestName } from "../../base/spelling.ts";
import { UsageError } from "../../driver/errors.ts";
import { nodeHost, readSourceFile } from "../../driver/node/host.ts";
import { version } from "../../driver/version.generated.ts";
import { continues, isUnfinished } from "../../repl/entries.ts";
import { Hints } from "../../repl/hints.ts";
import { OutputClosed } from "../../runtime/error.ts";
import { exitStatus, reportFault } from "../report.ts";
import { isModelFile, isSourceFile } from "../sources.ts";
import { cancelled, type Input, PipedInput, TerminalInput } from "./input.ts";
import { Session } from "./session.ts";
import type { ReplFlags } from "./worker.ts";

const commands = ["type", "load", "help", "quit"] as const;

const help = `Enter statements, expressions, or definitions: fn, type, const, implement, import.
The last \`;\` may be left out. After an expression, a \`;\` hides its value.
An entry goes on while a bracket is open or its last line stops short, as after \`=\` or \`|>\`.

  :type EXPRESSION   shows its type, and runs nothing
  :load FILE         enters a file's definitions, and runs its top-level statements
  :help              shows this
  :quit              leaves, as does Ctrl-D

Tab completes, the arrows recall lines, and Ctrl-C drops the entry or stops it running.
`;

/** A command may be cut short, as in `:t`. */
function commandOf(entry: string) {
  const [, word, argument] = /^\s*:(\S*)\s*(.*)$/s.exec(entry) ?? [];
  return word === undefined
    ? undefined
    : { word, argument, name: commands.find((name) => word && name.startsWith(word)) };
}

/** The part of an entry that is Quoin, if any is. */
function codeOf(entry: string): string | undefined {
  const command = commandOf(entry);
  return !command ? entry : command.name === "type" ? command.argument : undefined;
}

function pathsStarting(word: string): string[] {
  const folder = word.slice(0, word.lastIndexOf("/") + 1);
  if (nodeHost.fileKind(folder || ".") !== "folder") return [];
  return readdirSync(folder || ".", { withFileTypes: true })
    .filter((entry) => entry.isDirectory() || (isSourceFile(entry.name) && !isModelFile(entry.name)))
    .map((entry) => folder + entry.name + (entry.isDirectory() ? "/" : ""));
}

class Prompt {
  readonly input: Input;
  private readonly hints = new Hints(nodeHost);
  /** The lines of the entry so far. */
  private lines: string[] = [];
  private count = 0;

  constructor(
    private readonly session: Session,
    isTerminal: boolean,
  ) {
    const complete = (line: string) => this.complete(line).catch(() => ({ word: "", choices: [] }));
    this.input = isTerminal ? new TerminalInput({ complete, interrupt: () => session.interrupt() }) : new PipedInput();
  }

  /** Undefined at the end of the input. */
  async readEntry(): Promise<string | undefined> {
    for (this.lines = []; ; ) {
      const line = await this.input.read(this.lines.length === 0 ? "quoin> " : "  ...> ");
      if (line === undefined) return this.lines.length > 0 ? this.lines.join("\n") : undefined;
      if (line === cancelled) this.lines = [];
      else if (line.trim() || this.lines.length > 0) {
        this.lines.push(line);
        const code = codeOf(this.lines.join("\n"));
        if (code === undefined || !(continues(this.input.ahead ?? "") || isUnfinished(code)))
          return this.lines.join("\n");
      }
    }
  }

  /** Gives an exit status. */
  async perform(entry: string): Promise<number> {
    const command = commandOf(entry);
    const code = codeOf(entry);
    if (code !== undefined) {
      const status = await this.session.perform({
        kind: command ? "type" : "entry",
        file: { path: `<entry ${++this.count}>`, text: code },
      });
      if (status !== exitStatus.success && /^\s*(exit|quit|help)(\(.*\))?\s*$/.test(entry))
        nodeHost.stderr("help: `:quit` leaves the prompt, and `:help` lists its commands\n");
      return status;
    }
    if (command?.name === "load") {
      const path = command.argument.trim().replace(/^"(.*)"$/, "$1");
      if (!path) throw new UsageError("`:load` takes the path of a file");
      if (isModelFile(path)) throw new UsageError(`"${path}" is a model file; \`quoin train\` runs those`);
      return this.session.perform({ kind: "load", file: readSourceFile(path) });
    }
    if (command?.name !== "help") {
      const meant = closestName(command?.word ?? "", commands);
      throw new UsageError(
        `unknown command \`:${command?.word}\`; ${meant ? `did you mean \`:${meant}\`?` : "`:help` lists them"}`,
      );
    }
    nodeHost.stdout(help);
    return exitStatus.success;
  }

  private async complete(line: string): Promise<{ word: string; choices: string[] }> {
    const among = (word: string, all: readonly string[]) => ({
      word,
      choices: all.filter((each) => each.startsWith(word)),
    });
    if (!line.trim()) return { word: "", choices: ["    "] };
    if (/^:\S*$/.test(line))
      return among(
        line,
        commands.map((name) => `:${name} `),
      );
    const entry = [...this.lines, line].join("\n");
    const [command, code] = [commandOf(entry), codeOf(entry)];
    if (code !== undefined) return this.hints.complete(this.session.memory, code);
    return command?.name === "load" ? among(command.argument, pathsStarting(command.argument)) : among("", []);
  }
}

/** With no terminal, the exit status says whether every entry succeeded. */
export async function replCommand(flags: ReplFlags): Promise<number> {
  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const session = new Session(flags);
  // Code that is running would outlive this process.
  process.on("exit", () => session.close());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => {
      session.close();
      process.kill(process.pid, signal);
    });
  }
  let status = await session.start();
  if (status !== exitStatus.success) return status;
  if (isTerminal) nodeHost.stdout(`Quoin ${version}. Type :help for help, and :quit to leave.\n`);
  const prompt = new Prompt(session, isTerminal);
  try {
    for (;;) {
      const entry = await prompt.readEntry();
      if (entry === undefined && isTerminal) nodeHost.stdout("\n");
      if (entry === undefined || commandOf(entry)?.name === "quit") return isTerminal ? exitStatus.success : status;
      const outcome = await prompt
        .perform(entry)
        .catch((fault) => (fault instanceof OutputClosed ? Promise.reject(fault) : reportFault(fault)));
      status = Math.max(status, outcome === exitStatus.usage ? exitStatus.program : outcome);
    }
  } finally {
    prompt.input.close();
    session.close();
  }
}
