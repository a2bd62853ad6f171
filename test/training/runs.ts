// Model files for the tests, and training in this process.
import { join } from "node:path";
import { vi } from "vitest";
import { nodeHost } from "../../src/driver/node/host.ts";
import { jobOf } from "../../src/model/job.ts";
import { loadModule } from "../../src/model/pipeline.ts";
import { RunFolder } from "../../src/model/run/node-folder.ts";
import { type TrainSettings, trainRun } from "../../src/model/run/node-train.ts";

type Entries = Readonly<Record<string, string | number | boolean>>;

export interface Parts {
  readonly dataset?: Entries;
  readonly layers?: readonly string[];
  readonly train?: Entries;
  readonly rest?: string;
}

const block = (entries: Entries) =>
  Object.entries(entries)
    .map(([name, value]) => (value === "" ? `    ${name}` : `    ${name} = ${value}`))
    .join("\n");

/** By default, a linear regression of `y` in t.csv. An entry whose value is "" stands alone. */
export const modelFile = ({ dataset, layers = ["input auto", "dense 1 linear"], train, rest = "" }: Parts = {}) =>
  `dataset D:
${block({ source: 'csv("t.csv")', target: '"y"', ...dataset })}
model M:
${layers.map((layer) => `    ${layer}`).join("\n")}
train:
${block({ model: "M", data: "D", loss: "mse", optimizer: "sgd(lr=0.1)", epochs: 3, batch: 4, ...train })}
${rest}`;

export const csvOf = (header: string, count: number, row: (place: number) => readonly unknown[]): string =>
  `${[header, ...Array.from({ length: count }, (_, place) => row(place).join())].join("\n")}\n`;

export const jobIn = (folder: string, text: string) =>
  jobOf(loadModule(nodeHost, { path: join(folder, "m.kyn"), text }));

/** Trains into `run`, or the folder that `out` names. */
export async function trainIn(folder: string, parts: Parts, settings: Partial<TrainSettings> & { out?: string } = {}) {
  // Progress bars would fill the log.
  vi.spyOn(nodeHost, "stderr").mockImplementation(() => {});
  const said: string[] = [];
  const manifest = await trainRun(jobIn(folder, modelFile(parts)), {
    backend: "wasm",
    threads: 1,
    folder: new RunFolder(join(folder, settings.out ?? "run")),
    resume: false,
    exportsInside: true,
    warn: (warnings) => said.push(...warnings.map(({ code, message }) => `${code} ${message}`)),
    say: (line) => said.push(line),
    ...settings,
  });
  return { manifest, said: said.join("\n") };
}
