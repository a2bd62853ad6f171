import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CompilerError, compilerStarts, type NativeArtifact, openNative } from "../../../src/backends/native/index.ts";
import { printC } from "../../../src/backends/native/print/index.ts";
import { scratchFolder } from "../../support/folder.ts";
import { loopCases } from "../../support/loop-cases.ts";
import { cacheFolder, defaultCompiler, hasCompiler } from "../../support/native.ts";
import { moduleOf } from "../../support/procedures.ts";
import { effects, scaling, scalingModule } from "./scaling.ts";

const scratch = scratchFolder();

function failureOf(action: () => unknown): string {
  try {
    action();
  } catch (fault) {
    if (fault instanceof CompilerError) return [fault.message, ...fault.notes].join("\n");
    throw fault;
  }
  return "no failure";
}

const pair = { data: Float32Array.of(1, 2), shape: [2] };

test("a missing compiler is named, with what to install", () => {
  const failure = failureOf(() => openNative({ cacheFolder: scratch, compiler: "no-such-compiler" }));
  expect(failure).toMatch(/^the C compiler `no-such-compiler` was not found\nhelp: install GCC or Clang/);
});

describe.skipIf(!hasCompiler())("the toolchain (needs a C compiler)", () => {
  const open = (folder = cacheFolder) => openNative({ cacheFolder: folder, compiler: defaultCompiler });

  test("a failing compiler's own words are shown, and nothing is left in the cache", () => {
    const folder = join(scratch, "failing");
    const failure = failureOf(() => openNative({ cacheFolder: folder, compiler: `${defaultCompiler} --no-such-flag` }));
    expect(failure).toMatch(/` failed\nnote: .*no-such-flag/);
    expect(fs.readdirSync(join(folder, "native"))).toEqual([]);
  });

  test("a module is compiled once, and its artifact survives JSON", () => {
    const backend = open(join(scratch, `odd "name" $(false)`));
    const before = compilerStarts();
    const artifact: NativeArtifact = JSON.parse(JSON.stringify(backend.compile(scalingModule(backend.target, 1))));
    expect(compilerStarts()).toBe(before + 1);
    expect(backend.compile(scalingModule(backend.target, 1))).toEqual(artifact);
    expect(compilerStarts()).toBe(before + 1);
    expect(scaling(backend, artifact)(pair, 3).storage.data()).toEqual(Float32Array.of(4, 7));
  });

  test.each([
    ["cut short", (bytes: Buffer) => bytes.subarray(0, 2000)],
    ["overwritten", (bytes: Buffer) => Buffer.alloc(bytes.length, "x")],
  ])("a library that was %s is not loaded, and is built again", (name, damage) => {
    const [good, bad] = [open(), open(join(scratch, name))];
    const module = scalingModule(good.target, 2);
    const artifact = good.compile(module);
    const [from, to] = [join(cacheFolder, "native"), join(scratch, name, "native")];
    fs.mkdirSync(to, { recursive: true });
    for (const file of fs.readdirSync(from).filter((other) => other.startsWith(artifact.library)))
      fs.copyFileSync(join(from, file), join(to, file));
    fs.writeFileSync(join(to, artifact.library), damage(fs.readFileSync(join(from, artifact.library))));
    expect(bad.load(artifact, effects)).toBeUndefined();
    expect(scaling(bad, bad.compile(module))(pair, 3).storage.data()).toEqual(Float32Array.of(5, 8));
  });
});

// These processors' instructions cannot be run everywhere, but their use can be checked.
describe.each([
  { command: "gcc -march=skylake-avx512", vectorBytes: 64, needs: "x64", uses: /vfmadd\d+ps.*zmm/ },
  { command: "clang --target=x86_64-linux-gnu -march=skylake-avx512", vectorBytes: 64, uses: /vfmadd\d+ps.*zmm/ },
  { command: "clang --target=aarch64-linux-gnu", vectorBytes: 16, uses: /fmla\s+v\d+\.4s/ },
])("$command", ({ command, vectorBytes, needs = process.arch, uses }) => {
  const [program, ...words] = command.split(" ");
  test.skipIf(!hasCompiler(program) || process.arch !== needs)("compiles every vector operation (needs it)", () => {
    const target = {
      vectorBytes,
      vectorRegisters: 32,
      fusedMultiplyAdd: true,
      pointerBytes: 8,
      cacheBytes: [0, 0] as const,
    };
    const procedures = loopCases(target).flatMap(({ name, procedure }) => (name.endsWith(" 1 lanes") ? [] : procedure));
    const flags = ["-Werror", "-Wno-psabi", "-Isrc/backends/native/c", "-S", "-o-", "-xc", "-"];
    const input = printC(moduleOf(target, procedures), target);
    const { stdout, stderr } = spawnSync(program, [...words, ...flags], {
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 26,
    });
    expect(stderr).toBe("");
    expect(uses.test(stdout)).toBe(true);
  });
});
