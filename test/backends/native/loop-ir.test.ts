import { describe } from "vitest";
import { testLoopIr } from "../../support/loop-cases.ts";
import { defaultCompiler, hasCompiler, nativeBackend } from "../../support/native.ts";

describe.skipIf(!hasCompiler())("on this processor (needs a C compiler)", () => {
  testLoopIr(() => nativeBackend({ threads: 3 }));
});

describe.skipIf(!hasCompiler() || process.arch !== "x64")("on SSE2 alone (needs a C compiler and x86-64)", () => {
  testLoopIr(() => nativeBackend({ compiler: `${defaultCompiler} -march=x86-64` }));
});

describe.skipIf(!hasCompiler("clang"))("through Clang (needs it)", () => {
  testLoopIr(() => nativeBackend({ compiler: "clang" }));
});
