// What `quoin check` finds in a model file's table.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { CompileError } from "../../driver/errors.ts";
import type { Host } from "../../driver/host.ts";
import type { Module } from "../ir.ts";
import { jobOf } from "../job.ts";
import { findTable, prepare } from "./prepare.ts";

/** All that `quoin train` would say of the data. A module with no `train` block, or whose table is absent, has nothing. */
export function checkAgainstData(host: Host, module: Module): readonly Diagnostic[] {
  if (!module.train || !findTable(host, module.dataset(module.train.data))) return [];
  try {
    return prepare(host, jobOf(module)).warnings;
  } catch (fault) {
    if (fault instanceof CompileError) return fault.found;
    throw fault;
  }
}
