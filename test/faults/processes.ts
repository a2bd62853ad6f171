// Starts processes that are to meet a fault, and sees what they leave.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { binary } from "../support/command.ts";

export interface Ending {
  readonly status: number | null;
  readonly signal: string | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Started {
  readonly child: ChildProcess;
  readonly ending: Promise<Ending>;
  /** As a terminal does it, to the whole process group. */
  pressControlC(): void;
}

/** Runs a line of the shell in `folder`, where `$NODE` is Node and `$QUOIN` the command. Its temporary folder is `folder` too. */
export function start(folder: string, line: string, variables: Readonly<Record<string, string>> = {}): Started {
  const ours = { NODE: process.execPath, QUOIN: binary, TMPDIR: folder, QUOIN_BACKEND: "wasm", QUOIN_DEBUG: "" };
  const child = spawn("/bin/sh", ["-c", line], {
    cwd: folder,
    env: { ...process.env, ...ours, ...variables },
    detached: true,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const said = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].on("data", (chunk) => {
      said[stream] += chunk;
    });
  }
  const ending = once(child, "close").then(([status, signal]) => {
    expect(said.stderr).not.toMatch(/^\s+at |internal error/m);
    return { status, signal, ...said };
  });
  return { child, ending, pressControlC: () => void (child.pid && process.kill(-child.pid, "SIGINT")) };
}

export const quoin = (words: string): string => `exec "$NODE" "$QUOIN" ${words}`;

/** The test's own time limit is the only one. */
export async function until(condition: () => unknown): Promise<void> {
  let isOver = false;
  onTestFinished(() => {
    isOver = true;
  });
  while (!isOver && !condition()) await setTimeout(10);
}

export const namesIn = (...path: string[]): string[] => readdirSync(join(...path)).sort();
