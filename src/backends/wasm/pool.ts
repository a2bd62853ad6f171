// Shares the tasks of a launch between the calling thread and whichever workers are ready.
import type { Heap } from "./heap.ts";
import { addresses, type Exports, pageBytes } from "./layout.ts";
import { claim, type Message, spinUntil, type WorkerSetup, words, workerSource } from "./worker.ts";

/**
 * Starts a thread that evaluates `source` to a function, and calls it with the setup and with a function that takes the
 * next message. The thread must not keep the process alive.
 */
export type StartWorker = (source: string, setup: WorkerSetup) => StartedWorker;

export interface StartedWorker {
  send(message: Message): void;
  /** Where a thread needs its parent's event loop in order to start: settles once it has started, or failed to. */
  readonly started?: Promise<void>;
}

/** A module as the workers need it. */
export type Program = Required<Message>;

/** A worker takes some 30 ms to start, so none is started for a program whose launches take less than this in all. */
const worthWorkersMilliseconds = 5;

/** A page's main thread may not sleep, and says so even when there is nothing to wait for. */
function maySleep(control: Int32Array): boolean {
  try {
    Atomics.wait(control, words.callerSleeps, 1, 0);
    return true;
  } catch {
    return false;
  }
}

export class Pool {
  private readonly control: Int32Array;
  private readonly workers: StartedWorker[] = [];
  private readonly sent = new Set<number>();
  private hasStarted: boolean;
  private maySleep = false;
  private millisecondsAlone = 0;

  constructor(
    private readonly heap: Heap,
    readonly threads: number,
    private readonly startWorker: StartWorker,
  ) {
    this.control = new Int32Array(heap.memory.buffer, addresses.control, words.sleepers + 1);
    this.hasStarted = threads === 1;
  }

  launch(program: Program, run: Exports["task"], kernel: number, tasks: number): void {
    let task = 0;
    for (; !this.hasStarted && task < tasks; task++) {
      const start = performance.now();
      run(kernel, task, 0);
      this.millisecondsAlone += performance.now() - start;
      if (this.millisecondsAlone > worthWorkersMilliseconds) this.start();
    }
    if (this.workers.length > 0 && task < tasks) this.share(program, run, kernel, task, tasks);
    else for (; task < tasks; task++) run(kernel, task, 0);
  }

  forget(program: number): void {
    if (this.sent.delete(program)) for (const { send } of this.workers) send({ program });
  }

  /** Starts the workers now, and not when there has been work enough for them. */
  async ready(): Promise<void> {
    if (!this.hasStarted) this.start();
    await Promise.all(this.workers.map(({ started }) => started));
  }

  private start(): void {
    const { heap, control } = this;
    this.hasStarted = true;
    this.maySleep = maySleep(control);
    for (let worker = 1; worker < this.threads; worker++) {
      this.workers.push(this.startWorker(workerSource(), { memory: heap.memory, control, words, worker }));
    }
  }

  private share(program: Program, run: Exports["task"], kernel: number, first: number, end: number): void {
    const { control } = this;
    if (!this.sent.has(program.program)) {
      for (const { send } of this.workers) send(program);
      this.sent.add(program.program);
    }
    control[words.program] = program.program;
    control[words.kernel] = kernel;
    control[words.pages] = this.heap.capacity / pageBytes;
    control[words.lastTaken] = end;
    control[words.unfinished] = end - first;
    control[words.hasFailed] = 0;
    Atomics.store(control, words.unclaimed, end - first);
    let task = first;
    try {
      if (Atomics.load(control, words.sleepers) > 0) Atomics.notify(control, words.unclaimed, end - first - 1);
      while (claim(control, words.unclaimed)) run(kernel, task++, 0);
    } finally {
      // After a trap, too, no worker may be left running in memory that is about to be reused.
      Atomics.sub(control, words.unfinished, task - first + Atomics.exchange(control, words.unclaimed, 0));
      this.join();
    }
    if (control[words.hasFailed]) throw new WebAssembly.RuntimeError("a task failed on a worker thread");
  }

  private readonly isFinished = (): boolean => Atomics.load(this.control, words.unfinished) === 0;

  private join(): void {
    do if (this.isFinished() || spinUntil(this.isFinished)) return;
    while (!this.maySleep);
    const { control } = this;
    Atomics.store(control, words.callerSleeps, 1);
    for (let left = Atomics.load(control, words.unfinished); left > 0; left = Atomics.load(control, words.unfinished)) {
      Atomics.wait(control, words.unfinished, left);
    }
    Atomics.store(control, words.callerSleeps, 0);
  }
}
