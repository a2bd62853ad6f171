// A session, as the prompt sees it. Compiled code cannot be interrupted, so it runs in a process of its own, which is
// ended to stop it. The memory is kept here as well, and the next process starts from it.
import { type ChildProcess, fork } from "node:child_process";
import type { Request } from "../../repl/evaluator.ts";
import { changed, emptyMemory, type Memory } from "../../repl/memory.ts";
import { OutputClosed, RuntimeError } from "../../runtime/error.ts";
import { exitStatus, say } from "../report.ts";
import { Channel } from "./channel.ts";
import type { Order, ReplFlags, Reply } from "./worker.ts";

interface Worker {
  readonly process: ChildProcess;
  readonly channel: Channel<Order, Reply>;
}

export class Session {
  memory: Memory = emptyMemory;
  private readonly entries = new Map<string, string>();
  private worker: Worker | undefined;
  private waiting: { resolve(status: number): void; reject(fault: Error): void } | undefined;

  constructor(private readonly flags: ReplFlags) {}

  /** Like `perform`, it gives an exit status, and a fault that it does not throw has been reported. */
  async start(): Promise<number> {
    const child = fork(process.argv[1], ["repl-worker"], {
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      serialization: "advanced",
    });
    const worker = { process: child, channel: new Channel<Order, Reply>(child, (reply) => this.hear(reply)) };
    const lose = (reason: string) => {
      if (this.worker !== worker) return;
      this.worker = undefined;
      const notes = ["note: the session is as it was before this statement"];
      if (!child.killed)
        this.waiting?.reject(new RuntimeError(`the process that runs the code ${reason}`, undefined, { notes }));
      else {
        say("\ninterrupted");
        this.waiting?.resolve(exitStatus.program);
      }
    };
    child.on("error", ({ message }) => lose(`failed: ${message}`));
    child.on("close", (status, signal) => lose(signal ? `was ended by ${signal}` : `ended with status ${status}`));
    this.worker = worker;
    const status = await this.order(worker, {
      kind: "start",
      flags: this.flags,
      memory: this.memory,
      entries: this.entries,
    });
    if (status !== exitStatus.success) this.close();
    return status;
  }

  async perform(request: Request): Promise<number> {
    this.entries.set(request.file.path, request.file.text);
    const status = this.worker ? exitStatus.success : await this.start();
    return this.worker ? this.order(this.worker, request) : status;
  }

  interrupt(): void {
    if (this.waiting) this.worker?.process.kill("SIGKILL");
  }

  close(): void {
    this.worker?.process.kill("SIGKILL");
    this.worker = undefined;
  }

  private async order({ channel }: Worker, order: Order): Promise<number> {
    const answer = new Promise<number>((resolve, reject) => {
      this.waiting = { resolve, reject };
    });
    try {
      return (await Promise.all([answer, channel.send(order)]))[0];
    } finally {
      this.waiting = undefined;
    }
  }

  private hear(reply: Reply): void {
    if (reply.kind === "change") this.memory = changed(this.memory, reply.change);
    else if (reply.isOutputClosed) this.waiting?.reject(new OutputClosed());
    // After an interruption, the end of the process is the answer.
    else if (!this.worker?.process.killed) this.waiting?.resolve(reply.status);
  }
}
