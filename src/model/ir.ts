// The typed IR of a model file. Every default is filled in, so no back end has one of its own.
import type { Diagnostic } from "../base/diagnostic.ts";
import { type DiagnosticJson, toJson } from "../base/render.ts";
import type { SourceFile, Span } from "../base/source.ts";
import type { TableSettings } from "../data/table/table.ts";
import type { Graph, TypeShape } from "./graph.ts";

export const losses = ["mse", "mae", "l1", "huber", "bce", "cross_entropy", "nll"] as const;
export type Loss = (typeof losses)[number];

export type Task = "regression" | "binary" | "multiclass";

export const taskOf: Readonly<Record<Loss, Task>> = {
  mse: "regression",
  mae: "regression",
  l1: "regression",
  huber: "regression",
  bce: "binary",
  cross_entropy: "multiclass",
  nll: "multiclass",
};

export const metrics = ["accuracy", "mae", "mse", "rmse", "r2", "f1"] as const;
export type Metric = (typeof metrics)[number];

export const devices = ["auto", "cpu", "cuda", "webgpu"] as const;
export const precisions = ["fp32", "fp16", "bf16"] as const;
export const missingPolicies = ["error", "drop", "mean"] as const;
export const exportFormats = ["safetensors", "onnx", "js", "torch", "torchscript"] as const;
export type ExportFormat = (typeof exportFormats)[number];

/** Where each entry's value is written. An entry that was left out has the span of its block's header. */
export type Spans<Entry extends string> = Readonly<Record<Entry, Span>>;

export interface TableSource {
  /** As written. It is looked for beside the file of `spans.source`, then in the working folder. */
  readonly path: string;
  readonly settings: TableSettings;
}

export interface Dataset {
  readonly name: string;
  readonly span: Span;
  readonly source: TableSource;
  readonly targets: readonly string[];
  /** `null` for every column that is not a target. */
  readonly features: readonly string[] | null;
  /** The share of rows that train: above 0, and at most 1. */
  readonly split: number;
  readonly normalize: boolean;
  readonly shuffle: boolean;
  readonly missing: (typeof missingPolicies)[number];
  /** For the `DataLoader` of the PyTorch script. */
  readonly loader: { readonly numWorkers: number; readonly pinMemory: boolean; readonly prefetch: number | null };
  readonly spans: Spans<"source" | "target" | "features" | "split" | "missing">;
}

export type Optimizer = { readonly lr: number; readonly weightDecay: number } & (
  | { readonly kind: "sgd"; readonly momentum: number; readonly nesterov: boolean }
  | { readonly kind: "adam" | "adamw"; readonly beta1: number; readonly beta2: number; readonly eps: number }
  | { readonly kind: "rmsprop"; readonly alpha: number; readonly eps: number; readonly momentum: number }
);

/** `step` and `cosine` move after each epoch, and `onecycle` after each batch. */
export type Scheduler =
  | { readonly kind: "step"; readonly stepSize: number; readonly gamma: number }
  | { readonly kind: "cosine"; readonly tMax: number; readonly etaMin: number }
  | {
      readonly kind: "onecycle";
      readonly maxLr: number;
      readonly pctStart: number;
      readonly divFactor: number;
      readonly finalDivFactor: number;
      readonly cycleMomentum: boolean;
    };

/** Training stops once the test loss has not fallen by more than `minDelta` for `patience` epochs in a row. */
export interface EarlyStop {
  readonly patience: number;
  readonly minDelta: number;
}

export interface Train {
  readonly span: Span;
  /** The name of a graph. */
  readonly model: string;
  /** The name of a dataset. */
  readonly data: string;
  readonly loss: Loss;
  readonly optimizer: Optimizer;
  readonly epochs: number;
  readonly batch: number;
  readonly device: (typeof devices)[number];
  /** Below 2^32. */
  readonly seed: number;
  readonly deterministic: boolean;
  readonly precision: (typeof precisions)[number];
  readonly scheduler: Scheduler | null;
  readonly earlyStop: EarlyStop | null;
  /** Filled in by inference, for a multiclass loss. */
  readonly nClasses: number | null;
  /** Filled in by inference. */
  readonly targetType: TypeShape | null;
  readonly spans: Spans<"model" | "data" | "loss" | "optimizer" | "epochs" | "batch" | "device" | "earlyStop">;
}

export interface Evaluate {
  readonly span: Span;
  /** Each fits the loss. */
  readonly metrics: readonly Metric[];
}

export interface Export {
  readonly span: Span;
  readonly format: ExportFormat;
  /** As written; `null` for the format's usual name in the run folder. */
  readonly path: string | null;
  readonly spans: Spans<"format" | "path">;
}

export type ParamValue = number | string | boolean | readonly ParamValue[];

/** One param of a grid. */
export interface SweepAxis {
  readonly name: string;
  readonly span: Span;
  /** Each as source text, which is what `--param` takes. */
  readonly values: readonly string[];
}

/** Plain data to the API's users, and a `Diagnostic` to the command line. */
export class ModelWarning implements DiagnosticJson {
  declare readonly code: DiagnosticJson["code"];
  declare readonly severity: DiagnosticJson["severity"];
  declare readonly message: string;
  declare readonly file: string;
  declare readonly line: number;
  declare readonly column: number;
  declare readonly endLine: number;
  declare readonly endColumn: number;
  declare readonly notes: readonly string[];
  readonly #diagnostic: Diagnostic;

  constructor(diagnostic: Diagnostic) {
    Object.assign(this, toJson(diagnostic));
    this.#diagnostic = diagnostic;
  }

  /** @internal */
  get diagnostic(): Diagnostic {
    return this.#diagnostic;
  }

  toString(): string {
    return `${this.file}:${this.line}:${this.column} ${this.message} (${this.code})`;
  }
}

export interface Module {
  readonly file: SourceFile;
  /** The values in force, after any overrides. */
  readonly params: Readonly<Record<string, ParamValue>>;
  readonly sweep: readonly SweepAxis[];
  readonly datasets: readonly Dataset[];
  readonly graphs: readonly Graph[];
  readonly train: Train | null;
  readonly evaluate: Evaluate | null;
  readonly exports: readonly Export[];
  readonly inferred: boolean;
  readonly warnings: readonly ModelWarning[];
  /** Throws a `RangeError` if there is none of that name. */
  graph(name: string): Graph;
  dataset(name: string): Dataset;
}
