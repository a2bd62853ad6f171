// `quoin build --target cuda`: nvcc builds it, and the program that calls the C build calls it and sees the same.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { emulatorVariables, hasCuda, isRealGpu, needingCuda, nvcc } from "../support/cuda.ts";
import { expectedOfMain, modelFolder, quoin, run } from "./building.ts";

const folder = modelFolder();
const quiet = { status: 0, stdout: "", stderr: "" };

const keeping = `#include <stdio.h>
#include "model.h"

int main(void) {
  model_session *session = model_open(0);
  float numbers[] = {1, 2};
  model_f32_1d x = {numbers, {2}}, out;
  for (int turn = 0; turn < 4; turn++) {
    if (turn % 2 == 0 && model_keep_on_gpu(session, numbers, turn ? 0 : sizeof numbers)) return !!puts(model_error(session));
    if (model_bump(session, x, &out)) return !!puts(model_error(session));
    printf("%g ", out.data[0]);
    model_bump_free(&out);
    numbers[0] += 10;
  }
  model_close(session);
}
`;

const counting = `#include <stdio.h>
#include "far.h"

int main(void) {
  far_session *session = far_open(0);
  for (int64_t from = (1LL << 53) - 3, last; from < 1LL << 54; from += from) {
    if (far_last(session, from + 1, &last)) return !!puts(far_error(session));
    printf("%lld ", (long long)last);
  }
}
`;

describe.skipIf(!hasCuda || !nvcc)(needingCuda("a CUDA build", hasCuda && nvcc), () => {
  const compile = (...words: string[]) => expect(run(folder, nvcc ?? "nvcc", ...words)).toEqual(quiet);

  /** On the emulator, which has a runtime of its own. */
  async function linkAndRun(inputs: readonly string[]) {
    const emulator = isRealGpu ? undefined : await emulatorVariables();
    if (emulator)
      expect(
        run(folder, "c++", "-xc", inputs[0], "-xnone", ...inputs.slice(1), `${emulator.CUDA_HOME}/lib/libcuda.so.1`),
      ).toEqual(quiet);
    else compile(...inputs);
    const env = { ...process.env, ...emulator };
    const { status, stdout, stderr } = spawnSync("./a.out", { cwd: folder, env, encoding: "utf8" });
    return { status, stdout, stderr };
  }

  beforeAll(() => {
    expect(quoin(folder, "build source/model.qn --target cuda -o .").status).toBe(0);
    const second = "--entry any_rank --param S=[_,1] --param T=f64 --name second";
    expect(quoin(folder, `build source/model.qn --target cuda -o . ${second}`).status).toBe(0);
    writeFileSync(
      join(folder, "main.c"),
      readFileSync("test/build/fixtures/main.c", "utf8").replace("_open(2)", "_open(0)"),
    );
    writeFileSync(join(folder, "keeping.c"), keeping);
    const architecture = isRealGpu ? ["-arch=native"] : ["-gencode=arch=compute_90,code=compute_90", "--no-compress"];
    for (const name of ["model", "second"]) {
      compile("-c", `${name}.c`, "-Xcompiler=-Wall,-Wextra");
      compile("-c", `${name}.cu`, ...architecture, "-o", `${name}.cu.o`);
    }
  });

  const objects = ["model.o", "model.cu.o"];

  test("does what the C build does", async () => {
    expect(await linkAndRun(["main.c", ...objects, "second.o", "second.cu.o"])).toEqual({
      ...quiet,
      stdout: expectedOfMain,
    });
  });

  test("copies what is kept on the GPU once, until it is told otherwise", async () => {
    expect(await linkAndRun(["keeping.c", ...objects])).toEqual({ ...quiet, stdout: "2 2 22 32 " });
  });

  test("refuses a size that its doubles would round", async () => {
    const source = "fn last(n: Int) -> Int { let mut seen = 0; for i in n..n + 1 { seen = seen * seen + i; } seen }";
    writeFileSync(join(folder, "far.qn"), source);
    writeFileSync(join(folder, "counting.c"), counting);
    expect(quoin(folder, "build far.qn --target cuda -o .").status).toBe(0);
    compile("-c", "far.c");
    compile("-c", "far.cu", "-o", "far.cu.o");
    expect(await linkAndRun(["counting.c", "far.o", "far.cu.o"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^9007199254740990 far.qn:1:\d+: .* must stay below 2\^53\n$/),
    });
  });

  test("links with NVIDIA's own runtime, and says so if there is no GPU", () => {
    compile("keeping.c", ...objects, "-o", "real");
    const env = { CUDA_VISIBLE_DEVICES: "" };
    expect(spawnSync("./real", { cwd: folder, env, encoding: "utf8" })).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^keep_on_gpu: CUDA failed on GPU 0: .*(driver|device)/),
    });
  });
});
