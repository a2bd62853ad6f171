// What an editor can learn from a dataset's table while its model file is half written.
import type { Fix } from "../../base/diagnostic.ts";
import type { Span } from "../../base/source.ts";
import { closestName } from "../../base/spelling.ts";
import { DataError } from "../../data/source.ts";
import { readTable } from "../../data/table/read.ts";
import { findColumn, type Table } from "../../data/table/table.ts";
import { findTable } from "../../model/encode/prepare.ts";
import { Log } from "../../model/log.ts";
import { source as readSource } from "../../model/read/dataset.ts";
import { type Block, showValue, type Value } from "../../model/syntax/tree.ts";
import type { EditorHost } from "../sources.ts";

/** `quoin check` reads a table of any size, which is too slow for every key that is pressed. */
const mostTableBytes = 2 ** 21;
/** Enough to tell the header from a title. */
const sampledRows = 100;

/** The entries of a dataset whose values name columns. */
export const columnEntries: ReadonlySet<string> = new Set(["target", "features"]);

/** A table that cannot be read gives nothing here, and the check of the data says why. */
function ifReadable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (fault) {
    if (fault instanceof DataError) return undefined;
    throw fault;
  }
}

export const isLarge = (host: EditorHost, path: string): boolean =>
  (ifReadable(() => host.open(host.resolve(undefined, path)).length) ?? 0) > mostTableBytes;

/** The file that a block reads, whatever is wrong with its other entries. Its params have been filled in. */
export function tableFileOf(host: EditorHost, { keyword, lines }: Block) {
  const line = keyword.text === "dataset" ? lines.findLast(({ key }) => key.text === "source") : undefined;
  if (line?.kind !== "entry") return undefined;
  const { span } = line.value;
  const source = readSource(line.value, "`source`", new Log());
  const path = source && findTable(host, { source, spans: { source: span } });
  return path === undefined ? undefined : { path: host.resolve(undefined, path), settings: source?.settings, span };
}

/** Its first rows. A compressed table would have to be unpacked whole for them. */
export function sampleOf(host: EditorHost, block: Block): Table | undefined {
  const file = tableFileOf(host, block);
  if (!file || (/\.gz$/i.test(file.path) && isLarge(host, file.path))) return undefined;
  return ifReadable(() => readTable(host, file.path, file.settings, { maxRows: sampledRows }));
}

/** A correction for each of these values that is nearly the name of a column. */
export function columnFixes(table: Table, values: readonly Value[]): Fix[] {
  const names = table.columns.map(({ name }) => name);
  return values.flatMap((value): Fix[] => {
    const isUnknown = (value.kind === "string" || value.kind === "word") && !findColumn(table, value.value);
    const meant = isUnknown && closestName(value.value, names);
    if (!meant) return [];
    const { span } = value;
    return [{ title: `Change to \`${meant}\``, edits: [{ span, text: quotedAt(span, meant) }] }];
  });
}

export const quotedAt = (span: Span, value: string): string => showValue({ kind: "string", value, span });
