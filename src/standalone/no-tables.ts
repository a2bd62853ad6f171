// Stands in for runtime/files/tables.ts in builds whose program has no use for it, which halves their runtime.
import { DataError } from "../data/source.ts";
import type * as tables from "../runtime/files/tables.ts";

function refuse(): never {
  throw new DataError("this build has no table reader, because its program loads and saves no table", [
    "help: the `load` of the package `quoin` reads tables",
  ]);
}

export const tableContents: typeof tables.tableContents = refuse;
export const tableValue: typeof tables.tableValue = refuse;
export const writeTable: typeof tables.writeTable = refuse;
