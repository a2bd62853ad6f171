// What the driver needs of its surroundings. Node provides one host, and a browser can provide another.
import type { SourceFile } from "../base/source.ts";
import type { Solver } from "../dims/solver.ts";
import type { Program } from "../ir/ops.ts";
import type { EffectHost, Effects } from "../runtime/effects.ts";
import type { Place } from "../runtime/entry/ownership.ts";
import type { EventualExecutable, Executable } from "../runtime/executable.ts";

export const backendChoices = ["auto", "native", "wasm", "cuda", "webgpu", "interp"] as const;
export type BackendChoice = (typeof backendChoices)[number];

export interface BackendOptions {
  readonly backend?: BackendChoice;
  readonly threads?: number;
}

export interface Host extends EffectHost {
  /** Undefined if no such file can be read. */
  readSource(path: string): SourceFile | undefined;
  /** The path that `path` means when the file `from` holds it. */
  beside(from: SourceFile, path: string): string;
  /** Without one, what the prover leaves open is reported as undecided. */
  readonly solver?: Solver;
  /** A back end that is asked for by name and does not work is an error. */
  openBackend(options: BackendOptions): Promise<Backend>;
}

export type Artifact = Uint8Array<ArrayBuffer>;

export interface Backend {
  readonly name: Exclude<BackendChoice, "auto">;
  readonly description: string;
  /** Whether its calls give promises. */
  readonly isAsynchronous?: boolean;
  /** Loads the last stages of the compiler, which a run from the cache does without. */
  compiler(): Promise<Compiler<EventualExecutable>>;
  readonly place: Place;
  /** Absent if the back end makes nothing that could be kept. */
  readonly cache?: CodeCache<EventualExecutable>;
}

/** Takes a program that has been through every pass. */
export type Compiler<Code = Executable> = (
  program: Program,
  effects: Effects,
) => { executable: Code; artifact?: Artifact };

/** Keeps bytes for one back end, compiler version and processor. It may forget anything, and never fails. */
export interface CodeCache<Code = Executable> {
  read(key: readonly string[]): Artifact | undefined;
  write(key: readonly string[], bytes: Uint8Array): void;
  /** Undefined if something that the artifact needs has gone. */
  restore(artifact: Artifact, effects: Effects): Code | undefined;
}
