// Runs a build while JavaScript goes on. Its caller may be in a loop that never returns to the event loop, so no event
// tells of a step's end: the step leaves a file, and the caller looks for it now and then.
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { isSystemFault } from "../../../disk/system.ts";
import { type Build, CompilerError } from "./index.ts";
import { type Step, shellFor } from "./step.ts";

const leaveVerdict = 'if [ $status = 0 ]; then : > "$TMPDIR/succeeded"; else : > "$TMPDIR/failed"; fi';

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
        this.current.child.stdio[3]?.destroy();
        this.current = undefined;
        rmSync(join(scratch, "succeeded"), { force: true });
      }
      const next = this.hasFailed ? undefined : this.build.next();
      if (next && !next.done) return this.start(next.value);
      this.stop();
      return next ? { kind: "built", name: next.value } : { kind: "failed" };
    } catch (fault) {
      this.stop();
      if (isSystemFault(fault) || fault instanceof CompilerError) return { kind: "failed" };
      throw fault;
    }
  }

  /** Ends the compilers that are still at work, and removes what they wrote. */
  stop(): void {
    running.delete(this);
    if (running.size === 0) process.off("exit", stopAll);
    // The shell ends its process group as soon as this closes.
    this.current?.child.stdio[3]?.destroy();
    this.build.return("");
  }

  private start(step: Step): Progress {
    const child = spawn(...shellFor(step, "ignore", leaveVerdict));
    child.on("error", () => {}).unref();
    const lifeline = child.stdio?.[3];
    if (lifeline instanceof Socket) lifeline.on("error", () => {}).unref();
    this.hasFailed = child.pid === undefined;
    this.current = { step, child };
    return { kind: "running" };
  }
}
