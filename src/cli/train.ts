// `quoin train`, and what `quoin sweep` shares with it.
import { basename, join } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import type { BackendOptions } from "../driver/host.ts";
import { chosenBackend } from "../driver/node/backends.ts";
import { nodeHost } from "../driver/node/host.ts";
import { jobOf } from "../model/job.ts";
import { loadModule } from "../model/pipeline.ts";
import { RunFolder } from "../model/run/node-folder.ts";
import { type TrainSettings, trainRun } from "../model/run/node-train.ts";
import { showMetric } from "../model/run/summary.ts";
import { readModelFile } from "./model-source.ts";
import { exitStatus, reportDiagnostics, say } from "./report.ts";

export interface TrainFlags extends BackendOptions {
  readonly param?: ReadonlyMap<string, string>;
  readonly out?: string;
  readonly json?: boolean;
  readonly resume?: boolean;
}

export const usualFolder = (path: string): string => join("runs", basename(path).replace(/(?<=.)\.kyn$/i, ""));

/** Shows each warning once, however many runs have it. */
export function trainSettings(flags: TrainFlags): Omit<TrainSettings, "folder" | "exportsInside"> {
  const shown = new Set<string>();
  const isNew = ({ message }: Diagnostic) => !shown.has(message) && shown.add(message);
  return {
    backend: chosenBackend(flags),
    threads: flags.threads,
    resume: flags.resume ?? false,
    warn: (warnings) => reportDiagnostics(warnings.filter(isNew)),
    say,
  };
}

export async function trainCommand(path: string, flags: TrainFlags): Promise<number> {
  const settings = trainSettings(flags);
  const module = loadModule(nodeHost, readModelFile(path), flags.param);
  settings.warn(module.warnings.map(({ diagnostic }) => diagnostic));
  const folder = new RunFolder(flags.out || usualFolder(path));
  const manifest = await trainRun(jobOf(module), { ...settings, folder, exportsInside: false });
  if (flags.json) nodeHost.stdout(`${JSON.stringify(manifest)}\n`);
  else {
    const { loss, ...scores } = manifest.metrics;
    const metrics = Object.entries({ ...scores, loss }).map(([name, value]) => `${name} ${showMetric(name, value)}`);
    nodeHost.stdout(`on the ${manifest.rows.test > 0 ? "test" : "training"} rows: ${metrics.join(", ")}\n`);
    say(
      `open ${folder.pathOf("report")} to see how it went; \`quoin predict ${folder.path} NEW.csv\` answers new rows`,
    );
  }
  return exitStatus.success;
}
