// Reads a `dataset` block.
import { DataError } from "../../data/source.ts";
import { tableSettingNames, tableSettings } from "../../data/table/settings.ts";
import { columnKey, type TableSettings } from "../../data/table/table.ts";
import { type Dataset, missingPolicies, type TableSource } from "../ir.ts";
import type { Log } from "../log.ts";
import type { Block, Word } from "../syntax/tree.ts";
import {
  callOf,
  count,
  type Field,
  flag,
  listOf,
  number,
  oneOf,
  optional,
  path,
  plainValue,
  type Reader,
  readArguments,
  readBlock,
  refuse,
  required,
  text,
  whole,
} from "./values.ts";

/** The table reader is the judge of its own settings. */
const setting =
  (name: string): Reader<TableSettings> =>
  (value, _, log) => {
    try {
      return value.kind === "invalid" ? undefined : tableSettings({ [name]: plainValue(value) });
    } catch (fault) {
      if (!(fault instanceof DataError)) throw fault;
      return log.report("E1703", value.span, fault.message, ...fault.notes);
    }
  };

const csv = callOf<TableSource>("source", {
  csv(call, log) {
    const settings: Record<string, Field<TableSettings>> = Object.fromEntries(
      tableSettingNames.map((name) => [name, optional(setting(name), {})]),
    );
    const { values } = readArguments(call, { path: required(path), ...settings }, log);
    if (!values) return undefined;
    const { path: found, ...given } = values;
    return { path: found, settings: Object.assign({}, ...Object.values(given)) };
  },
});

export const source: Reader<TableSource> = (value, what, log) => {
  if (value.kind === "call") return csv(value, what, log);
  log.guide?.choices("source", value.span, ["csv"]);
  return refuse(value, what, log, 'a table, as `csv("table.csv")`');
};

const columns = listOf(text, columnKey);

const fields = {
  source: required(source),
  target: required(columns),
  features: optional(columns, null),
  split: optional(
    number("the share of rows to train on: above 0, and at most 1", (share) => share > 0 && share <= 1),
    0.8,
  ),
  normalize: optional(flag, false),
  shuffle: optional(flag, true),
  missing: optional(oneOf("way with missing values", missingPolicies), "error"),
  num_workers: optional(whole(0, 1024), 0),
  pin_memory: optional(flag, false),
  prefetch: optional(count, null),
};

export function readDataset(block: Block, name: Word, log: Log): Dataset | undefined {
  const { values, at } = readBlock(block, fields, log);
  if (!values) return undefined;
  const { target: targets, num_workers: numWorkers, pin_memory: pinMemory, prefetch, ...plain } = values;
  const leaked = plain.features?.find((feature) => targets.some((target) => columnKey(target) === columnKey(feature)));
  if (leaked) {
    const message = `\`${leaked}\` is both a target and a feature, so the model would be given its answer`;
    log.report("E1708", at("features"), message, "help: take it out of `features`");
  }
  if (prefetch !== null && numWorkers === 0) {
    log.report("W2105", at("prefetch"), "`prefetch` has no effect unless `num_workers` is 1 or more");
  }
  return {
    ...plain,
    name: name.text,
    span: name.span,
    targets,
    loader: { numWorkers, pinMemory, prefetch },
    spans: {
      source: at("source"),
      target: at("target"),
      features: at("features"),
      split: at("split"),
      missing: at("missing"),
    },
  };
}
