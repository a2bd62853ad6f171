// The fixed C of a build, joined into one text whose every name is private to its file.
import { shipped } from "../shipped.ts";

const native = (name: string): string => shipped(`backends/native/c/${name}`);
const own = (name: string): string => shipped(`build/c/runtime/${name}`);

const joined = (texts: readonly string[]): string =>
  texts
    .map((text) => text.replace(/^#(include ".*"|pragma once|define _GNU_SOURCE(?!\n#endif))\n/gm, "").trim())
    .join("\n\n");

/** A function that was first declared static stays so where it is defined. */
const madePrivate = (header: string): string =>
  header.replace(/^(?!typedef|static|enum)(?=\w[\w *]*\(.*\);$)/gm, "static ");

/** `more` may use all the rest. */
export function runtimeSources(more: readonly string[] = []) {
  return {
    /** Before any other header. */
    settings: joined([own("portable.h")]),
    /** After the tables of sizes. */
    runtime: joined([
      native("module.h"),
      madePrivate(native("heap.h")),
      madePrivate(native("pool.h")),
      ...["stack.h", "room.h", "heap.c", "pool.c"].map(native),
      ...["tables.h", "elements.c", "text.c", "arguments.c", "results.c", "session.c"].map(own),
      ...more,
      own("generated.h"),
    ]),
  };
}
