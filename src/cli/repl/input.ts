// Where the prompt's lines come from: a terminal, with editing, or else a pipe or a file.
import { createInterface, type Interface } from "node:readline";
import { PassThrough } from "node:stream";
import { History, historySize } from "./history.ts";

/** Ctrl-C while a line is being typed. */
export const cancelled = Symbol("cancelled");

/** Undefined at the end of the input. */
type Line = string | typeof cancelled | undefined;

export abstract class Input {
  /** What has arrived and has not been asked for yet. */
  protected held = "";
  protected hasEnded = false;
  protected answer: ((line: Line) => void) | undefined;

  constructor() {
    process.stdin.setEncoding("utf8");
    process.stdin.on("data", (text: string) => this.arrive(text));
    for (const event of ["end", "error"]) process.stdin.on(event, () => this.end());
  }

  /** The next line, if it is there already, as in a file or a paste. */
  get ahead(): string | undefined {
    return /^[^\r\n]+/.exec(this.held)?.[0];
  }

  read(prompt: string): Promise<Line> {
    return new Promise((answer) => {
      this.answer = answer;
      this.ask(prompt);
      this.pump();
    });
  }

  close(): void {
    process.stdin.destroy();
  }

  protected ask(_prompt: string): void {}

  /** Goes on with a waiting `read`, as far as what is held allows. */
  protected abstract pump(): void;

  protected arrive(text: string): void {
    this.held += text;
    this.pump();
  }

  protected end(): void {
    this.hasEnded = true;
    this.pump();
  }

  /** Up to and with the first line break, or all if there is none. */
  protected takeLine(): string {
    const [line] = /^[^\r\n]*(\r\n?|\n)?/.exec(this.held) ?? [""];
    this.held = this.held.slice(line.length);
    return line;
  }

  protected give(line: Line): void {
    const { answer } = this;
    this.answer = undefined;
    answer?.(line);
  }
}

export class PipedInput extends Input {
  protected pump(): void {
    if (!this.answer || !(this.hasEnded || this.held.includes("\n"))) return;
    this.give(this.held ? this.takeLine().replace(/[\r\n]+$/, "") : undefined);
  }
}

export interface TerminalHooks {
  complete(line: string): Promise<{ word: string; choices: string[] }>;
  /** Ctrl-C while no line is being read. */
  interrupt(): void;
}

const controlC = "\x03";

/** The line editor gets one line at a time, so that what is pasted or typed ahead appears after its own prompt. */
export class TerminalInput extends Input {
  private readonly keys = Object.assign(new PassThrough(), {
    setRawMode: (isRaw: boolean) => process.stdin.setRawMode(isRaw),
  });
  private readonly editor: Interface;
  /** Whether the editor has been given the end of the line that is being read. */
  private hasLine = false;

  constructor(private readonly hooks: TerminalHooks) {
    super();
    const history = new History();
    this.editor = createInterface({
      input: this.keys,
      output: process.stdout,
      terminal: true,
      history: history.read(),
      historySize,
      completer: (line: string, done: (fault: null, result: [string[], string]) => void) =>
        void hooks.complete(line).then(({ word, choices }) => done(null, [choices, word])),
    });
    this.editor.on("line", (line) => {
      if (line.trim()) history.add(line);
      this.give(line);
    });
    this.editor.on("SIGINT", () => {
      this.editor.write(null, { ctrl: true, name: "e" });
      process.stdout.write("^C\n");
      Object.assign(this.editor, { line: "", cursor: 0, prevRows: 0 });
      this.give(cancelled);
    });
    this.editor.on("SIGCONT", () => this.editor.prompt(true));
    this.editor.on("close", () => {
      this.held = "";
      this.end();
    });
  }

  override close(): void {
    this.editor.close();
    super.close();
  }

  protected override ask(prompt: string): void {
    this.hasLine = false;
    if (this.hasEnded) return;
    this.editor.setPrompt(prompt);
    this.editor.prompt();
  }

  protected override arrive(text: string): void {
    if (this.answer || !text.includes(controlC)) super.arrive(text);
    else {
      this.held = text.slice(text.lastIndexOf(controlC) + 1);
      this.hooks.interrupt();
    }
  }

  protected pump(): void {
    if (this.hasEnded) this.give(undefined);
    if (!this.answer || this.hasLine || !this.held) return;
    const keys = this.takeLine();
    const cut = keys.indexOf(controlC) + 1 || keys.length;
    this.held = keys.slice(cut) + this.held;
    this.hasLine = cut < keys.length || ["\r", "\n", controlC].some((end) => keys.endsWith(end));
    this.keys.write(keys.slice(0, cut).replace(/\r\n|\n/, "\r"));
  }
}
