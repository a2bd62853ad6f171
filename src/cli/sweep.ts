// `quoin sweep`.

import { join } from "node:path";
import { counted } from "../base/counted.ts";
import { limits } from "../base/limits.ts";
import { CompileError } from "../driver/errors.ts";
import { nodeHost } from "../driver/node/host.ts";
import type { SweepAxis } from "../model/ir.ts";
import { jobOf } from "../model/job.ts";
import { loadModule } from "../model/pipeline.ts";
import { RunFolder } from "../model/run/node-folder.ts";
import { trainRun } from "../model/run/node-train.ts";
import type { Run } from "../model/run/summary.ts";
import { RuntimeError } from "../runtime/error.ts";
import { printRuns } from "./compare.ts";
import { readModelFile } from "./model-source.ts";
import { exitStatus, reportFault, say } from "./report.ts";
import { type TrainFlags, trainSettings, usualFolder } from "./train.ts";

type Point = readonly (readonly [name: string, value: string])[];

function gridOf(axes: readonly SweepAxis[]): Point[] {
  const size = axes.reduce((count, { values }) => count * values.length, 1);
  if (size > limits.sweepRuns)
    throw new RuntimeError(`this sweep has ${size} runs, and the most is ${limits.sweepRuns}`);
  return axes.reduce<Point[]>(
    (points, { name, values }) => points.flatMap((point) => values.map((value): Point => [...point, [name, value]])),
    [[]],
  );
}

const showPoint = (point: Point) => point.map(([name, value]) => `${name}=${value}`).join(" ");

/** Named by their values, so that a wider grid finds the runs that it shares with an earlier one. */
function folderNames(grid: readonly Point[]): string[] {
  const taken = new Set<string>();
  return grid.map((point) => {
    const stem =
      showPoint(point)
        .replaceAll(" ", ",")
        .replace(/[^\p{L}\p{N}_.,=-]/gu, "")
        .slice(0, 80) || "run";
    let name = stem;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${stem}-${copy}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

export async function sweepCommand(path: string, flags: TrainFlags): Promise<number> {
  const settings = trainSettings(flags);
  const file = readModelFile(path);
  const fixed = flags.param ?? new Map<string, string>();
  const { sweep } = loadModule(nodeHost, file, fixed);
  if (sweep.length === 0) {
    const notes = ["help: add one with a line such as `width = [16, 32, 64]` for each param to vary"];
    throw new RuntimeError(`"${path}" has no \`sweep\` block`, undefined, { notes });
  }
  const grid = gridOf(
    sweep.map((axis) => ({ ...axis, values: fixed.has(axis.name) ? [`${fixed.get(axis.name)}`] : axis.values })),
  );
  // A mistake in the last run's model should not wait for all the others to train.
  const jobs = grid.map((point) => jobOf(loadModule(nodeHost, file, new Map([...fixed, ...point]))));
  const names = folderNames(grid);
  const runs: Run[] = [];
  let lastFault: string | undefined;
  for (const [place, job] of jobs.entries()) {
    say(`run ${place + 1} of ${jobs.length}: ${showPoint(grid[place])}`);
    settings.warn(job.module.warnings.map(({ diagnostic }) => diagnostic));
    const folder = new RunFolder(join(flags.out || `${usualFolder(path)}-sweep`, names[place]));
    try {
      runs.push({ folder: folder.path, manifest: await trainRun(job, { ...settings, folder, exportsInside: true }) });
    } catch (fault) {
      if (!(fault instanceof CompileError)) throw fault;
      if (fault.message === lastFault) say("this run has the same error");
      else reportFault(fault);
      lastFault = fault.message;
    }
  }
  if (runs.length > 0 || flags.json) printRuns(runs, flags);
  if (runs.length === jobs.length) return exitStatus.success;
  say(`${counted(jobs.length - runs.length, "run")} of ${jobs.length} failed`);
  return exitStatus.program;
}
