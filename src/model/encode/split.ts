// Picks a dataset's columns from its table, deals with missing cells, and splits the rows.
import { counted } from "../../base/counted.ts";
import { type ClearColumn, clearColumn, findColumn, requireColumn, type Table } from "../../data/table/table.ts";
import type { Job } from "../job.ts";
import { gapsIn, overflowIn } from "./cells.ts";
import { isMissing } from "./encoding.ts";
import type { Findings } from "./findings.ts";
import { ascending, picking } from "./shuffle.ts";

export interface Split {
  readonly job: Job;
  readonly findings: Findings;
  readonly table: Table;
  readonly features: readonly ClearColumn[];
  readonly targets: readonly ClearColumn[];
  /** The rows that train or test. Each of these three lists is in the file's order. */
  readonly kept: Uint32Array;
  readonly train: Uint32Array;
  readonly test: Uint32Array;
}

function chooseColumns({ dataset }: Job, table: Table, findings: Findings) {
  const { spans } = dataset;
  const named = (names: readonly string[], entry: "target" | "features") =>
    names.map((name) =>
      findings.reading(findColumn(table, name) ? "E1750" : "E1751", spans[entry], () => requireColumn(table, name)),
    );
  const targets = named(dataset.targets, "target");
  const others = () =>
    table.columns
      .filter((column) => !targets.some((target) => target === column))
      .map((column) => findings.reading("E1750", spans.source, () => clearColumn(column)));
  const isEmpty = (column: ClearColumn) => table.lines.every((_, row) => isMissing(column, row));
  const offered = dataset.features ? named(dataset.features, "features") : others();
  const empty = [...targets, ...offered].filter(isEmpty);
  for (const column of empty) {
    const [message, isTarget] = [`column \`${column.name}\` has no value in any row`, targets.includes(column)];
    if (isTarget || dataset.features) throw findings.error("E1752", isTarget ? spans.target : spans.features, message);
    findings.warn("W2151", spans.source, `${message}, so it is left out`);
  }
  const features = offered.filter((column) => !empty.includes(column));
  const all = [...targets, ...features];
  const repeated = all.find((column, position) => all.indexOf(column) < position);
  if (repeated) {
    const message = `column \`${repeated.name}\` is named twice among the targets and the features`;
    throw findings.error("E1751", features.includes(repeated) ? spans.features : spans.target, message);
  }
  if (features.length === 0) {
    throw findings.error("E1751", spans.source, "it has no column to learn from, besides the target");
  }
  return { features, targets };
}

/** The entry that would take every feature but this one. */
export function leavingOut({ features }: Pick<Split, "features">, column: ClearColumn): string {
  const others = features.filter((other) => other !== column).map(({ name }) => JSON.stringify(name));
  return `help: leave it out with \`features = [${others.length > 30 ? "…" : others.join(", ")}]\``;
}

/** A feature that most rows lack, as a column of remarks is: a sentence about it, and the remedy. */
function sparseFeature(table: Table, features: readonly ClearColumn[]): [fact: string, help: string] | undefined {
  for (const column of features.length > 1 ? features : []) {
    const filled = table.lines.reduce((count, _, row) => count + Number(!isMissing(column, row)), 0);
    if (filled >= table.rowCount / 2) continue;
    const fact = `column \`${column.name}\` has a value in only ${filled} of ${table.rowCount} rows`;
    return [fact, leavingOut({ features }, column)];
  }
  return undefined;
}

function usableRows(
  { dataset }: Job,
  table: Table,
  findings: Findings,
  { features, targets }: Pick<Split, "features" | "targets">,
): Uint32Array {
  // Nothing can stand in for the answer that a row is meant to teach.
  const needed = dataset.missing === "mean" ? targets : [...features, ...targets];
  const { complete, description, firstColumn } = gapsIn(table, needed, ascending(table.rowCount));
  const sparse = complete.length < table.rowCount / 2 ? sparseFeature(table, features) : undefined;
  if (sparse && dataset.missing === "drop") {
    findings.warn("W2151", dataset.spans.missing, `${sparse[0]}, so most rows are left out`, sparse[1]);
  }
  if (description && dataset.missing === "error") {
    const word = firstColumn?.kind === "text" && !dataset.source.settings.na && firstColumn.missingWord;
    throw findings.error(
      "E1752",
      dataset.spans.missing,
      description,
      "help: `missing = drop` leaves such rows out",
      "help: `missing = mean` gives a missing number the mean of its column",
      ...(word ? [`help: if ${JSON.stringify(word)} is a word like the others, write \`csv(path, na=[])\``] : []),
      ...(sparse ? [`note: ${sparse[0]}`, sparse[1]] : []),
    );
  }
  const overflow = overflowIn(table, [...features, ...targets], complete);
  if (overflow) {
    const help = "help: empty the cell, or name it as missing with `csv(path, na=[...])`";
    throw findings.error("E1750", dataset.spans.source, overflow, help);
  }
  return complete;
}

/** Lets 0.29 of 100 rows be 29, though the product falls just short. */
const roundingSlack = 1e-9;

export function splitTable(job: Job, table: Table, findings: Findings): Split {
  const { dataset, train: settings, leastBatch } = job;
  if (table.rowCount === 0) throw findings.error("E1756", dataset.spans.source, "it has a header and no rows");
  const columns = chooseColumns(job, table, findings);
  const kept = usableRows(job, table, findings, columns);
  const count = Math.floor(kept.length * dataset.split + roundingSlack);
  if (count < leastBatch) {
    const dropped = table.rowCount - kept.length;
    throw findings.error(
      "E1756",
      dataset.spans.split,
      `\`split = ${dataset.split}\` of ${counted(kept.length, "row")} leaves ${count} to train on`,
      ...(leastBatch > 1 ? ["note: `batchnorm` needs at least 2"] : []),
      ...(dropped > 0 ? [`note: ${counted(dropped, "row has", "rows have")} been left out for missing values`] : []),
    );
  }
  const trains = dataset.shuffle ? picking(count, kept.length, settings.seed) : (place: number) => place < count;
  const [train, test] = [new Uint32Array(count), new Uint32Array(kept.length - count)];
  for (let place = 0, trained = 0; place < kept.length; place++) {
    if (trains(place)) train[trained++] = kept[place];
    else test[place - trained] = kept[place];
  }
  return { job, findings, table, ...columns, kept, train, test };
}
