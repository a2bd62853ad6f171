// Joins the job that a launcher has started, if one has, and sees that it ends when this process does.
import { fstatSync, writeSync } from "node:fs";
import { RuntimeError } from "../runtime/error.ts";
import { enterWorld } from "../runtime/world.ts";
import { Channel } from "./channel.ts";
import { awaitOutput, Job } from "./job.ts";
import type { Launcher } from "./launcher.ts";
import { libraryFor } from "./library.ts";

/** Shows a fault to the user, and gives the exit status for it. */
export type Reporter = (fault: unknown) => number;

function isSocket(descriptor: number): boolean {
  try {
    return fstatSync(descriptor).isSocket();
  } catch {
    return false;
  }
}

/**
 * UCX, which both MPIs may use, patches the C library's memory calls and moves the end of the heap to test them. Node's
 * other threads allocate meanwhile, so now and then that corrupts the heap. It also takes the signal that V8 traps with.
 */
const ucxDefaults = {
  UCX_MEM_EVENTS: "no",
  UCX_MEM_MALLOC_HOOKS: "no",
  UCX_MEM_MALLOC_RELOC: "no",
  UCX_MEM_MMAP_HOOK_MODE: "none",
  UCX_ERROR_SIGNALS: "SIGILL,SIGBUS,SIGFPE",
};

/** In seconds. A larger job takes longer to start. */
function patienceWith({ count = 0 }: Launcher): number {
  const written = process.env.QUOIN_MPI_WAIT;
  if (!written) return 60 + count;
  if (/^\d{1,9}$/.test(written)) return Number(written);
  throw new RuntimeError(`QUOIN_MPI_WAIT must be a whole number of seconds, and is "${written}"`);
}

function channelFor(launcher: Launcher): Channel {
  if (launcher.descriptor !== undefined && !isSocket(launcher.descriptor)) {
    throw new RuntimeError(`the connection to ${launcher.name} was closed before it reached Quoin`, undefined, {
      notes: [
        "note: a program in between, such as `npx`, `npm run` or `tsx`, does not pass it on",
        "help: start `node_modules/.bin/quoin` or `node --import tsx` directly, or give `mpirun` the option `-pmi-port`",
      ],
    });
  }
  for (const [name, value] of Object.entries(ucxDefaults)) process.env[name] ??= value;
  const library = libraryFor(launcher, process.env);
  const channel = new Channel(library, patienceWith(launcher));
  if (launcher.count === undefined || launcher.count === channel.count) return channel;
  const message = `${launcher.name} started ${launcher.count} processes, but the library "${library.file}" sees ${channel.count}`;
  const help = "help: give the path of the library that belongs to this launcher in QUOIN_MPI";
  throw new RuntimeError(message, undefined, { notes: [help] });
}

/** MPICH's launcher takes no notice of a process that exits before it has joined, and leaves the others waiting for it. */
function abandon({ descriptor, listensOnPort }: Launcher, status: number): never {
  awaitOutput();
  if (descriptor !== undefined && isSocket(descriptor)) writeSync(descriptor, `cmd=abort exitcode=${status}\n`);
  else if (listensOnPort) process.kill(process.pid, "SIGKILL");
  process.exit(status);
}

function jobOf(launcher: Launcher, report: Reporter): Job {
  try {
    return new Job(channelFor(launcher));
  } catch (fault) {
    return abandon(launcher, report(fault));
  }
}

/** Ends the process if it cannot. */
export function joinJob(launcher: Launcher, report: Reporter): void {
  const job = jobOf(launcher, report);
  // A child process inherits the launcher's variables, but has no place in the job.
  process.env.QUOIN_MPI = "off";
  enterWorld(job);
  let uncaught: { readonly fault: unknown } | undefined;
  process.on("uncaughtExceptionMonitor", (fault) => {
    uncaught = process.listenerCount("uncaughtException") === 0 ? { fault } : undefined;
  });
  process.on("exit", (status) => {
    if (job.isOver) return;
    if (uncaught) job.fail(() => report(uncaught?.fault));
    if (status !== 0) {
      job.fail((haveAllFailed) => {
        if (!haveAllFailed) report(new RuntimeError(`it ended with the exit status ${status}`));
        return status;
      });
    }
    try {
      job.end();
    } catch (fault) {
      job.fail(() => report(fault));
    }
  });
}
