// The files of a run folder, and how a new run takes the place of an earlier one without losing it.
import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { textOf } from "../../data/open.ts";
import { nodeHost } from "../../driver/node/host.ts";
import { attempting, makeFolder } from "../../driver/node/output.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { loadUntyped, naming } from "../../runtime/files/index.ts";
import type { Value } from "../../runtime/value.ts";
import { isFiniteTree } from "../train/fit.ts";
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

export function isSameFile(first: string, second: string): boolean {
  const [a, b] = [first, second].map((path) => existsSync(path) && statSync(path, { bigint: true }));
  return a && b && a.dev === b.dev && a.ino === b.ino;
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
      const reason = {
        folder: `it has no ${runFiles.manifest}`,
        file: "it is a file",
        none: "there is no such folder",
      };
      const help = this.has("checkpoint")
        ? "help: its run was interrupted; `quoin train --resume` finishes it"
        : "help: name the folder that `quoin train` wrote";
      const message = `"${this.path}" is not a finished run: ${reason[nodeHost.fileKind(this.path) ?? "none"]}`;
      throw new RuntimeError(message, undefined, { notes: [help] });
    }
    return naming(`read "${path}"`, undefined, () => parseManifest(textOf(nodeHost.open(path))));
  }

  weights(): Value {
    const weights = loadUntyped(nodeHost, this.pathOf("weights"));
    if (isFiniteTree(weights)) return weights;
    throw new RuntimeError(`cannot use "${this.pathOf("weights")}": it holds a number that is not finite`);
  }

  /** This folder, or if it only holds runs, as a sweep's does, those. */
  runs(): RunFolder[] {
    if (this.has("manifest") || nodeHost.fileKind(this.path) !== "folder") return [this];
    const names = attempting(`list "${this.path}"`, () => readdirSync(this.path)).sort();
    const inside = names.map((name) => new RunFolder(join(this.path, name))).filter((folder) => folder.has("manifest"));
    return inside.length > 0 ? inside : [this];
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
