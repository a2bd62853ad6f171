// The page's handle on a worker that holds the compiler. Checking, running and listing have one each, so that none
// waits for another.
import type { Answer, Detail, Question, Reply, Request } from "../worker/protocol.ts";
import type { Report } from "../worker/reporter.ts";

export type Result<Asked extends Question> =
  | { readonly kind: "answer"; readonly answer: Answer<Asked> }
  /** The compiler, or the way to it, is at fault, and not the program. */
  | { readonly kind: "fault"; readonly message: string }
  | { readonly kind: "stopped" };

export class Compiler {
  private worker: Worker | undefined;
  private readonly waiting: ((result: Exclude<Reply, { kind: "report" }> | { kind: "stopped" }) => void)[] = [];

  constructor(private readonly onReport?: (report: Report) => void) {}

  get isBusy(): boolean {
    return this.waiting.length > 0;
  }

  ask<Asked extends Question>(question: Asked, text: string, detail: Detail<Asked>): Promise<Result<Asked>> {
    this.worker ??= this.start();
    this.worker.postMessage({ question, text, detail } satisfies Request<Asked>);
    // A message has no type; the worker's table of handlers holds each answer to its question.
    return new Promise((resolve) => this.waiting.push((result) => resolve(result as Result<Asked>)));
  }

  /** Ends whatever the worker is doing, even an endless loop. The next question starts another. */
  stop(): void {
    this.discard({ kind: "stopped" });
  }

  private discard(result: Exclude<Result<Question>, { kind: "answer" }>): void {
    this.worker?.terminate();
    this.worker = undefined;
    for (const settle of this.waiting.splice(0)) settle(result);
  }

  private start(): Worker {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if (worker !== this.worker) return;
      if (data.kind === "report") this.onReport?.(data.report);
      else if (data.kind === "answer") this.waiting.shift()?.(data);
      // A worker remembers that a part of it failed to load, so only a new one can try again.
      else this.discard(data);
    };
    worker.onerror = ({ message }) => {
      if (worker === this.worker) this.discard({ kind: "fault", message: message || "it could not be loaded" });
    };
    return worker;
  }
}

/** Does a job again each time that it is asked to, but never two at once, and only for the latest request. */
export class Refresher {
  private timer: ReturnType<typeof setTimeout> | undefined;
  private startedAt: number | undefined;
  private isWanted = false;
  private patience = 5000;

  constructor(
    private readonly compiler: Compiler,
    private readonly job: () => Promise<void>,
  ) {}

  request(delay: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.begin(), delay);
  }

  private async begin(): Promise<void> {
    this.isWanted = true;
    if (this.startedAt !== undefined) return this.abandonIfSlow(performance.now() - this.startedAt);
    clearTimeout(this.timer);
    this.isWanted = false;
    this.startedAt = performance.now();
    try {
      await this.job();
    } finally {
      this.startedAt = undefined;
      if (this.isWanted) this.request(0);
    }
  }

  /** Patience grows, since the slow thing may be the network or the machine. */
  private abandonIfSlow(elapsed: number): void {
    if (elapsed < this.patience) this.request(this.patience - elapsed);
    else {
      this.patience *= 2;
      this.compiler.stop();
    }
  }
}
