// Keeps two runs on one machine from writing into the same folder at once.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { temporary } from "../../disk/janitor.ts";
import { attempting, writeOut } from "../../driver/node/output.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { RunFolder } from "./node-folder.ts";

function textAt(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}

/**
 * What tells a living process from an earlier one of its id: on Linux the time at which it started, and elsewhere nothing.
 * `undefined` once it has ended, even if its parent has yet to notice.
 */
function birthOf(id: number): string | undefined {
  if (textAt("/proc/self/stat") !== undefined) {
    const fields = textAt(`/proc/${id}/stat`)?.split(") ").at(-1)?.split(" ");
    return fields && fields[0] !== "Z" ? fields[19] : undefined;
  }
  try {
    process.kill(id, 0);
    return "";
  } catch {
    return undefined;
  }
}

const markOf = ({ path }: RunFolder, id: number) => join(path, `.running-${id}`);

/** The id of another process that trains into this folder. Clears away the marks of runs that were killed. */
function rivalIn(folder: RunFolder): number | undefined {
  const ids = readdirSync(folder.path).flatMap((name) => /^\.running-([1-9]\d*)$/.exec(name)?.[1] ?? []);
  for (const id of ids.map(Number).filter((id) => id !== process.pid)) {
    const birth = birthOf(id);
    if (birth !== undefined && birth === textAt(markOf(folder, id))) return id;
    rmSync(markOf(folder, id), { force: true });
  }
  return undefined;
}

/** A run that has just been killed may take a moment to end. */
const attempts = 5;

/** Each run leaves its mark before it looks for others, so of two that start together, at least one sees the other. */
export async function withClaim<T>(folder: RunFolder, work: () => Promise<T>): Promise<T> {
  const mark = markOf(folder, process.pid);
  for (let attempt = 1; ; attempt++) {
    let rival: number | undefined;
    const unmark = temporary(resolve(mark));
    try {
      writeOut(mark, birthOf(process.pid) ?? "");
      rival = attempting(`list "${folder.path}"`, () => rivalIn(folder));
      if (rival === undefined) return await work();
    } finally {
      unmark();
    }
    if (attempt === attempts) {
      throw new RuntimeError(`another run, process ${rival}, is training into "${folder.path}"`, undefined, {
        notes: [
          "help: wait for it to end, or name another folder with `--out`",
          `help: if that process is no run of Quoin's, delete "${markOf(folder, rival)}"`,
        ],
      });
    }
    // Unequal waits let one of two runs that saw each other go first.
    await setTimeout(50 + 100 * Math.random());
  }
}
