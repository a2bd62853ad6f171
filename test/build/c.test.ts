// `quoin build --target c`, compiled and called as a user would.
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { hasCompiler } from "../support/native.ts";
import { needing, onPath } from "../support/outside.ts";
import { expectedOfMain as expected, modelFolder, quoin, run } from "./building.ts";

const folder = modelFolder();
const quiet = { status: 0, stdout: "", stderr: "" };
const strict = ["-Wall", "-Wextra", "-pedantic"];

beforeAll(() => {
  expect(quoin(folder, "build source/model.qn --target c -o .").status).toBe(0);
  const second = "--entry any_rank --param S=[_,1] --param T=f64 --name second";
  expect(quoin(folder, `build source/model.qn --target c -o . ${second}`).status).toBe(0);
  cpSync("test/build/fixtures/main.c", join(folder, "main.c"));
  cpSync("test/build/fixtures/main.c", join(folder, "main.cpp"));
  for (const data of ["source/weights", "outside.npy"]) rmSync(join(folder, data), { recursive: true });
});

const hasGcc = hasCompiler("gcc") && hasCompiler("g++");

/** Both builds as GCC compiles them with no flags but warnings. */
function objects(): string[] {
  if (!existsSync(join(folder, "model.o")))
    expect(run(folder, "gcc", ...strict, "-c", "model.c", "second.c")).toEqual(quiet);
  return ["model.o", "second.o"];
}

test.skipIf(!hasGcc)(needing(hasGcc, "GCC", "two builds link with no flags, from C and from C++"), () => {
  for (const [compiler, main] of Object.entries({ gcc: "main.c", "g++": "main.cpp" })) {
    expect(run(folder, compiler, ...strict, main, ...objects(), "-o", "main")).toEqual(quiet);
    expect(run(folder, "./main")).toEqual({ ...quiet, stdout: expected });
  }
  const exported = run(folder, "nm", "--defined-only", "--extern-only", "model.o").stdout.trim().split("\n");
  expect(exported.filter((line) => !/ model_\w+$/.test(line))).toEqual([]);
});

const canEmulate = hasGcc && process.arch === "x64" && onPath("qemu-x86_64");

test.skipIf(!canEmulate)(needing(canEmulate, "qemu-user on x86", "it runs on a processor with no AVX"), () => {
  expect(run(folder, "gcc", "main.c", ...objects(), "-o", "main")).toEqual(quiet);
  expect(run(folder, "qemu-x86_64", "-cpu", "qemu64", "./main")).toMatchObject({ status: 0, stdout: expected });
});

const hasArm = onPath("aarch64-linux-gnu-gcc") && onPath("qemu-aarch64");

test.skipIf(!hasArm)(needing(hasArm, "an AArch64 compiler and qemu-user", "it runs as AArch64 code"), () => {
  const sources = ["main.c", "model.c", "second.c"];
  expect(run(folder, "aarch64-linux-gnu-gcc", ...strict, "-static", ...sources, "-o", "main")).toEqual(quiet);
  expect(run(folder, "qemu-aarch64", "./main")).toEqual({ ...quiet, stdout: expected });
});

const hasClang = hasCompiler("clang");

test.skipIf(!hasClang).for(["-O0", "-O2 -DQUOIN_PLAIN"])(
  needing(hasClang, "Clang", "Clang builds it with %s"),
  (flags) => {
    const sources = ["main.c", "model.c", "second.c"];
    expect(run(folder, "clang", ...strict, ...flags.split(" "), ...sources, "-o", "main")).toEqual(quiet);
    expect(run(folder, "./main")).toEqual({ ...quiet, stdout: expected });
  },
);

test("the header says what each function is", () => {
  expect(readFileSync(join(folder, "model.h"), "utf8")).toContain(
    [
      "/// Applies one layer. This must not end a comment: * /",
      "///",
      "/// `dense(x: f32[B, In], layer: Dense<In, Out>) -> f32[B, Out]`",
      "model_status model_dense(model_session *session, model_f32_2d x, const model_Dense *layer, model_f32_2d *result);",
      "void model_dense_free(model_f32_2d *result);",
    ].join("\n"),
  );
});
