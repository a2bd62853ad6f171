// `run_manifest.json`: what a run was, how it went, and all that prediction needs besides the weights.

import { isObject } from "../../base/untyped.ts";
import { DataError } from "../../data/source.ts";
import { tableSettings } from "../../data/table/settings.ts";
import type { TableSettings } from "../../data/table/table.ts";
import { version } from "../../driver/version.generated.ts";
import type { Encoding } from "../encode/encoding.ts";
import type { Op } from "../graph.ts";
import { type Dataset, losses, type Metric, type Module, missingPolicies, type Train } from "../ir.ts";
import type { Job } from "../job.ts";
import type { History } from "../train/fit.ts";
import type { Notation } from "./notation.ts";

export const formatVersion = 1;

/** Every setting that the weights depend on, besides the data. */
export interface Recipe
  extends Pick<Train, "loss" | "optimizer" | "scheduler" | "earlyStop" | "epochs" | "batch" | "seed" | "precision">,
    Pick<Dataset, "split" | "shuffle" | "normalize" | "missing"> {
  /** The lines of the `model` block. */
  readonly layers: readonly string[];
}

export interface Manifest {
  readonly formatVersion: number;
  readonly quoinVersion: string;
  readonly file: string;
  readonly model: string;
  readonly params: Module["params"];
  readonly data: {
    readonly path: string;
    readonly settings: TableSettings;
    /** Of the encoded rows, so it stays the same however the table is saved. */
    readonly sha256: string;
    /** Of the right answers that the metrics were measured against, in their own words and units. Not every folder has it. */
    readonly answersSha256?: string;
    /** Not every folder has it. */
    readonly notation?: Notation;
  };
  readonly rows: { readonly train: number; readonly test: number };
  readonly rowsLeftOut: number;
  readonly features: readonly string[];
  readonly targets: readonly string[];
  readonly metrics: Readonly<{ loss: number } & Partial<Record<Metric, number>>>;
  readonly recipe: Recipe;
  readonly parameters: number;
  readonly backend: string;
  readonly seconds: number;
  readonly history: History;
  readonly encoding: Encoding;
}

function lineOf(op: Op, width: number): string {
  switch (op.kind) {
    case "InputOp":
      return `input ${op.size ?? width}`;
    case "LinearOp":
      return `dense ${op.outFeatures} ${op.activation}`;
    case "DropoutOp":
      return `dropout ${op.p}`;
    case "BatchNorm1dOp":
      return `batchnorm ${op.numFeatures ?? width}`;
  }
}

export function recipeOf({ graph, train, dataset }: Job, width: number): Recipe {
  const { loss, optimizer, scheduler, earlyStop, epochs, batch, seed, precision } = train;
  const { split, shuffle, normalize, missing } = dataset;
  const layers = graph.ops.map((op) => lineOf(op, width));
  return {
    layers,
    loss,
    optimizer,
    scheduler,
    earlyStop,
    epochs,
    batch,
    seed,
    precision,
    split,
    shuffle,
    normalize,
    missing,
  };
}

/** Gives the path of the first part that does not have its form, which is "" for the value itself. */
export type Form = (value: unknown) => string | undefined;

const holds =
  (test: (value: unknown) => boolean): Form =>
  (value) =>
    test(value) ? undefined : "";

const firstFault = (parts: readonly (readonly [name: string | number, fault: string | undefined])[]) =>
  parts.flatMap(([name, fault]) => (fault === undefined ? [] : [`.${name}${fault}`])).at(0);

export const text = holds((value) => typeof value === "string");
export const number = holds(Number.isFinite);
const oneOf = (words: readonly unknown[]) => holds((value) => words.includes(value));

const listOf =
  (item: Form): Form =>
  (value) =>
    Array.isArray(value) ? firstFault(value.map((entry, place) => [place, item(entry)])) : "";

export const record =
  (fields: Readonly<Record<string, Form>>): Form =>
  (value) =>
    isObject(value) ? firstFault(Object.entries(fields).map(([name, form]) => [name, form(value[name])])) : "";

const optional =
  (form: Form): Form =>
  (value) =>
    value === undefined ? undefined : form(value);

const byKind =
  (forms: Readonly<Record<string, Form>>): Form =>
  (value) =>
    isObject(value) && Object.hasOwn(forms, `${value.kind}`) ? forms[`${value.kind}`](value) : "";

const scaled = { name: text, shift: number, scale: holds((value) => Number.isFinite(value) && Number(value) > 0) };

export const historyForm = record({ untrained: number, train: listOf(number), test: listOf(number), kept: number });

/** Of what prediction, comparison and resumption read. */
export const recipeForm = record({
  layers: listOf(holds((line) => typeof line === "string" && /^[\w .+-]+$/.test(line))),
  loss: oneOf(losses),
  optimizer: record({ kind: text, lr: number }),
  missing: oneOf(missingPolicies),
});

const manifestForm = record({
  params: record({}),
  data: record({
    path: text,
    settings: record({}),
    sha256: text,
    notation: optional(record({ columns: number, percentages: listOf(text), hasDecimalComma: oneOf([true, false]) })),
  }),
  rows: record({ train: number, test: number }),
  metrics: holds((value) => isObject(value) && "loss" in value && Object.values(value).every(Number.isFinite)),
  recipe: recipeForm,
  history: historyForm,
  encoding: record({
    features: listOf(
      byKind({
        number: record({ ...scaled, mean: number }),
        category: record({ name: text, categories: listOf(text) }),
      }),
    ),
    target: byKind({
      classes: record({
        name: text,
        classes: listOf(holds((label) => typeof label === "string" || Number.isFinite(label))),
      }),
      numbers: record({ columns: listOf(record(scaled)) }),
    }),
  }),
});

/** Reads JSON that carries a `formatVersion`, and that has this form in the present one. Throws a `DataError`. */
export function parseVersioned<T>(json: string, form: Form): T {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new DataError("it is damaged: it is not valid JSON");
  }
  const found = isObject(value) ? value.formatVersion : undefined;
  if (typeof found === "number" && found > formatVersion) {
    const message = `it has formatVersion ${found}, and Quoin ${version} reads up to formatVersion ${formatVersion}`;
    throw new DataError(message, ["help: a newer Quoin wrote it; update this one"]);
  }
  const fault = found === formatVersion ? form(value) : ".formatVersion";
  if (fault !== undefined) throw new DataError(`it is damaged: \`${fault.slice(1)}\` is missing or wrong`);
  // The form has just been checked.
  return value as T;
}

export function parseManifest(json: string): Manifest {
  const manifest = parseVersioned<Manifest>(json, manifestForm);
  tableSettings({ ...manifest.data.settings });
  return manifest;
}
