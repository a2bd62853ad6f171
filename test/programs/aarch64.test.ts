// The programs as AArch64 code: built with `--target c`, and run under qemu-user. QUOIN_WHOLE=1 runs them all.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { quoin, run } from "../build/building.ts";
import { folderWith } from "../support/folder.ts";
import { isWhole, needing, onPath } from "../support/outside.ts";
import { names, readCase } from "./cases.ts";

const [compiler, emulator] = ["aarch64-linux-gnu-gcc", "qemu-aarch64"];
const isPresent = onPath(compiler) && onPath(emulator);

/** A C build has no files, and no defaults for the parameters of `main`. */
const unbuildable = /\b(save|exists|has_tensor|load)\(|fn main\(\w/;

const cases = names
  .map((name) => ({ name, ...readCase(name) }))
  .filter(({ runs, valid }) => runs && !unbuildable.test(valid.text));
const chosen = isWhole ? cases : cases.filter((_, number) => number % 16 === 0);

const main = (resultType: string | undefined) => `#include <stdio.h>
#include "program.h"
int main(void) {
  program_session *session = program_open(2);
  ${resultType ?? "int"} result = {0};
  if (program_main(session${resultType ? ", &result" : ""}) == PROGRAM_OK) return ${resultType === "int32_t" ? "result" : 0};
  fputs(program_error(session), stderr);
  return 1;
}`;

describe.skipIf(!isPresent)(needing(isPresent, `${compiler} and ${emulator}`, "as AArch64 code"), () => {
  test.for(chosen)("$name", ({ path, valid, judge }) => {
    const folder = folderWith();
    cpSync(dirname(path), folder, { recursive: true });
    writeFileSync(join(folder, basename(path)), valid.text);
    const made = quoin(folder, `build ${basename(path)} --target c --entry main --name program -o .`);
    // Some programs must be stopped by the compiler.
    if (made.status !== 0) return judge({ printed: "", status: made.status ?? -1, stopped: made.stderr });
    const resultType = readFileSync(join(folder, "program.h"), "utf8").match(/program_main\(.*, (\w+) \*\w+\);/)?.[1];
    writeFileSync(join(folder, "start.c"), main(resultType));
    const built = run(folder, compiler, "-O2", "-static", "-pthread", "start.c", "program.c", "-o", "program");
    expect(built).toMatchObject({ status: 0, stderr: "" });
    const { status, stdout, stderr } = run(folder, emulator, "./program");
    judge({ printed: stdout, status: status ?? -1, stopped: stderr || undefined });
  });
});
