// What a worker thread does, and the words of memory through which it shares a launch with the caller.
import type { Exports, Services } from "./layout.ts";

/** Indices of 32-bit words. Those that different threads write at the same time are a cache line apart. */
export const words = {
  /** How many tasks no thread has claimed. Whoever lowers it owes a task, and the launch stays put until that is done. */
  unclaimed: 0,
  /** Workers take tasks from the end and the caller from the start, so each tends to meet the same data again. */
  lastTaken: 1,
  program: 2,
  kernel: 3,
  /** The size of the memory. */
  pages: 4,
  unfinished: 16,
  hasFailed: 17,
  callerSleeps: 18,
  sleepers: 32,
} as const;

/** A program that the workers will be asked to run. With no module, one that they can forget. */
export interface Message {
  readonly program: number;
  readonly module?: WebAssembly.Module;
  readonly constants?: number;
}

export interface WorkerSetup {
  readonly memory: WebAssembly.Memory;
  readonly control: Int32Array;
  readonly words: typeof words;
  readonly worker: number;
}

/** Waking a thread takes up to 0.1 ms, so a wait that may be no longer than that is better spent spinning. */
export function spinUntil(isOver: () => boolean): boolean {
  const deadline = performance.now() + 0.2;
  do {
    for (let turn = 0; turn < 64; turn++) if (isOver()) return true;
  } while (performance.now() < deadline);
  return false;
}

export function claim(control: Int32Array, unclaimed: number): boolean {
  for (let seen = Atomics.load(control, unclaimed); seen > 0; seen = Atomics.load(control, unclaimed)) {
    if (Atomics.compareExchange(control, unclaimed, seen, seen - 1) === seen) return true;
  }
  return false;
}

/** Gives the next message. It is called only for one that has been sent. */
type Receive = () => Message | undefined | Promise<Message>;

/** Never ends. It returns to the event loop only to take a message, which a browser delivers in no other way. */
async function serve({ memory, control, words, worker }: WorkerSetup, receive: Receive): Promise<void> {
  const programs = new Map<number, Exports["task"]>();
  const refuse = () => {
    throw new Error("a kernel asked for a service");
  };
  const services: Services = { allocate: refuse, free: refuse, effect: refuse, workers: refuse, launch: refuse };
  let pages = 0;

  async function learnProgram(): Promise<void> {
    while (!programs.has(control[words.program])) {
      const message = await receive();
      if (!message) throw new Error("a launch named a program that was never sent");
      const { program, module, constants = 0 } = message;
      const instance = module && new WebAssembly.Instance(module, { quoin: { ...services, memory, constants } });
      // The encoder gives every module this export.
      if (instance) programs.set(program, instance.exports.task as Exports["task"]);
      else programs.delete(program);
    }
  }

  function runTask(): void {
    // A thread learns of growth only at an interrupt, and until then `memory.copy` checks against the old size.
    if (pages < control[words.pages]) pages = memory.grow(0);
    programs.get(control[words.program])?.(control[words.kernel], Atomics.sub(control, words.lastTaken, 1) - 1, worker);
  }

  const hasWork = () => Atomics.load(control, words.unclaimed) > 0;
  for (;;) {
    while (claim(control, words.unclaimed)) {
      try {
        if (!programs.has(control[words.program])) await learnProgram();
        runTask();
      } catch {
        Atomics.store(control, words.hasFailed, 1);
      }
      const wasLast = Atomics.sub(control, words.unfinished, 1) === 1;
      if (wasLast && Atomics.load(control, words.callerSleeps)) Atomics.notify(control, words.unfinished);
    }
    if (spinUntil(hasWork)) continue;
    Atomics.add(control, words.sleepers, 1);
    Atomics.wait(control, words.unclaimed, 0);
    Atomics.sub(control, words.sleepers, 1);
  }
}

/**
 * An expression whose value is `serve`. A worker that starts from text needs no file beside a bundle, and loads no
 * module; the price is that these three functions may refer to nothing else in this file.
 */
export const workerSource = (): string => `(() => { ${spinUntil}; ${claim}; return ${serve}; })()`;
