// Sends the page what a running program says, at a rate that the page can bear.
import { LossReader, type Point } from "./losses.ts";
import { type Excerpt, Tail } from "./tail.ts";

export interface Progress {
  readonly done: number;
  readonly total: number;
  readonly note: string;
}

/** What has happened since the last one. */
export interface Report {
  readonly output: Excerpt;
  readonly points: readonly Point[];
  readonly progress?: Progress;
}

// No timer fires while compiled code runs, so what is held back waits for the program to speak again. Hence an
// allowance: ordinary output leaves at once, and only a flood is gathered up.
const fullAllowance = 2000;
const allowancePerSecond = 100;
const charactersPerMessage = 2000;
const longestNote = 200;

export class Reporter {
  private output = new Tail();
  private points: Point[] = [];
  private progress: Progress | undefined;
  private readonly losses = new LossReader((point) => this.points.push(point));
  private allowance = fullAllowance;
  private countedAt: number;

  /** `now` is in seconds. */
  constructor(
    private readonly send: (report: Report) => void,
    private readonly now: () => number,
  ) {
    this.countedAt = now();
  }

  readonly write = (text: string): void => {
    this.output.append({ text, dropped: 0 });
    this.losses.readOutput(text);
    this.offer();
  };

  readonly showProgress = (done: number, total: number, note: string): void => {
    this.progress = { done, total, note: note.slice(0, longestNote) };
    this.losses.readLine(note, done);
    this.offer();
  };

  finish(): void {
    this.losses.finish();
    this.flush();
  }

  private offer(): void {
    const now = this.now();
    this.allowance = Math.min(fullAllowance, this.allowance + (now - this.countedAt) * allowancePerSecond);
    this.countedAt = now;
    if (this.allowance >= 1) this.flush();
  }

  private flush(): void {
    const output = this.output.read();
    this.send({ output, points: this.points, progress: this.progress });
    this.allowance -= 1 + output.text.length / charactersPerMessage;
    this.output = new Tail();
    this.points = [];
  }
}
