// Runs a build while JavaScript goes on. Its caller may be in a loop that never returns to the event loop, so no event
// tells of a step's end: the step leaves a file, and the caller looks for it now and then.
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Build, Step } from "./toolchain.ts";

/** The words reach the shell as its arguments, so nothing in them is ever interpreted. */
const script = 'folder=$1; shift; if "$@"; then : > "$folder/succeeded"; else : > "$folder/failed"; fi';

const running = new Set<BackgroundBuild>();

function stopAll(): void {
  for (const build of running) build.stop();
}

export type Progress = { readonly kind: "running" | "failed" } | { readonly kind: "built"; readonly name: string };

export class BackgroundBuild {
  private current: { readonly step: Step; readonly child: ChildProcess } | undefined;
  private hasFailed = false;

  constructor(private readonly build: Build) {
    if (running.size === 0) process.on("exit", stopAll);
    running.add(this);
  }

  /** Starts the next step if the last one is over. Not to be called again once the build is built or has failed. */
  advance(): Progress {
    try {
      if (this.current) {
        const { scratch } = this.current.step;
        this.hasFailed ||= !existsSync(scratch) || existsSync(join(scratch, "failed"));
        if (!this.hasFailed && !existsSync(join(scratch, "succeeded"))) return { kind: "running" };
        this.current = undefined;
        rmSync(join(scratch, "succeeded"), { force: true });
      }
      const next = this.hasFailed ? undefined : this.build.next();
      if (next && !next.done) return this.start(next.value);
      this.stop();
      return next ? { kind: "built", name: next.value } : { kind: "failed" };
    } catch (fault) {
      this.stop();
      if (isSystemFault(fault)) return { kind: "failed" };
      throw fault;
    }
  }

  /** Ends the compilers that are still at work, and removes what they wrote. */
  stop(): void {
    running.delete(this);
    if (running.size === 0) process.off("exit", stopAll);
    const child = this.current?.child;
    try {
      if (child?.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
    } catch {
      // They have ended by themselves.
    }
    try {
      this.build.return("");
    } catch (fault) {
      if (!isSystemFault(fault)) throw fault;
    }
  }

  private start(step: Step): Progress {
    // In a process group of its own, so that `stop` reaches the programs that the compiler starts.
    const child = spawn("/bin/sh", ["-c", script, "sh", step.scratch, ...step.command], {
      stdio: "ignore",
      detached: true,
    });
    child.on("error", () => {}).unref();
    this.hasFailed = child.pid === undefined;
    this.current = { step, child };
    return { kind: "running" };
  }
}

const isSystemFault = (fault: unknown): boolean => fault instanceof Error && "syscall" in fault;
