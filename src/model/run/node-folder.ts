// The files of a run folder, and how a new run takes the place of an earlier one without losing it.
import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { textOf } from "../../data/open.ts";
import { nodeHost } from "../../driver/node-host.ts";
import { explaining } from "../../driver/node-effects.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { naming } from "../../runtime/files.ts";
import { type Manifest, parseManifest } from "./manifest.ts";

export const runFiles = {
  manifest: "run_manifest.json",
  weights: "model.safetensors",
  report: "report.html",
  /** The checkpoint that a finished run ended with, from which more epochs can follow. */
  lastState: "last_state.safetensors",
  /** There only while a run is unfinished. */
  checkpoint: "checkpoint.safetensors",
} as const;

const attempting = (what: string, action: () => void): void =>
  naming(what, undefined, () => explaining("there is no such file", action));

export function makeFolder(path: string): void {
  if (nodeHost.fileKind(path) === "file") throw new RuntimeError(`cannot write into "${path}": it is a file`);
  attempting(`write into "${path}"`, () => {
    mkdirSync(path, { recursive: true });
    accessSync(path, constants.W_OK);
  });
}

export function writeOut(path: string, contents: string | Uint8Array): void {
  makeFolder(dirname(path));
  const bytes = typeof contents === "string" ? new TextEncoder().encode(contents) : contents;
  naming(`write "${path}"`, undefined, () => nodeHost.writeFile(nodeHost.resolve(undefined, path), [bytes]));
}

export class RunFolder {
  constructor(readonly path: string) {}

  pathOf(file: keyof typeof runFiles): string {
    return join(this.path, runFiles[file]);
  }

  has(file: keyof typeof runFiles): boolean {
    return existsSync(this.pathOf(file));
  }

  manifest(): Manifest {
    const path = this.pathOf("manifest");
    if (!this.has("manifest")) {
      const reason = { folder: `it has no ${runFiles.manifest}`, file: "it is a file", none: "there is no such folder" };
      const help = this.has("checkpoint")
        ? "help: its run was interrupted; `quoin train --resume` finishes it"
        : "help: name the folder that `quoin train` wrote";
      const message = `"${this.path}" is not a finished run: ${reason[nodeHost.fileKind(this.path) ?? "none"]}`;
      throw new RuntimeError(message, undefined, { notes: [help] });
    }
    return naming(`read "${path}"`, undefined, () => parseManifest(textOf(nodeHost.open(path))));
  }

  /** Moves those of the names that exist, in order, to a new folder under `earlier`. Gives that folder, if any moved. */
  setAside(names: readonly string[]): string | undefined {
    const present = names.filter((name) => existsSync(join(this.path, name)));
    if (present.length === 0) return undefined;
    let number = 1;
    const shelf = () => join(this.path, "earlier", `${number}`);
    while (existsSync(shelf())) number++;
    makeFolder(shelf());
    for (const name of present) {
      attempting(`move "${join(this.path, name)}"`, () => renameSync(join(this.path, name), join(shelf(), name)));
    }
    return shelf();
  }

  removeCheckpoint(): void {
    attempting(`remove "${this.pathOf("checkpoint")}"`, () => rmSync(this.pathOf("checkpoint"), { force: true }));
  }
}
