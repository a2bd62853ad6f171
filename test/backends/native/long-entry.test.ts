import { expect, test } from "vitest";
import { printFiles } from "../../../src/backends/native/print/files.ts";
import { wasmTarget } from "../../../src/backends/wasm/layout.ts";
import { present } from "../../../src/base/invariant.ts";
import { generate } from "../../../src/codegen/index.ts";
import { checkSource } from "../../../src/driver/check.ts";
import { nodeHost } from "../../../src/driver/node/host.ts";
import { lower } from "../../../src/driver/pipeline.ts";
import { requireBackend, runSource } from "../../support/programs.ts";

const padding = Array.from({ length: 400 }, (_, k) => `rows.push(arange(n + ${k}) as f32);`).join("\n");
const file = {
  path: "long.qn",
  text: `fn grow(x: f32[8], step: f32) -> f32[8] { let mut y = x; for i in 0..200 { y = y + step; } y }
  fn main(n: Nat = 27) {
    let mut rows: List<f32[?]> = List();
    ${padding}
    let (mut x, mut steps, mut odd, mut halves) = (n as Int, 0, false, 0.0);
    while x != 1 {
        odd = x % 2 == 1;
        x = if odd { 3 * x + 1 } else { x / 2 };
        steps += 1;
        halves += 0.5;
    }
    print(len(rows), steps, odd, halves);
    print(sum(grow(ones([8]), 2.0)), sum(grow(ones([8]), 3.0)));
    for i in 0..steps { assert(i < 100, "too far"); }
  }`,
};

test("a long entry is left unoptimised, but its busy loops are not", async () => {
  const { program } = await checkSource(nodeHost, file);
  const { files } = printFiles(generate(lower(present(program, "program"), {}), wasmTarget), wasmTarget, 1);
  const defining = (name: string) => files.filter(({ text }) => new RegExp(`quoin_${name}\\(.*\\{$`, "m").test(text));
  expect(defining("entry").map(({ isOptimised }) => isOptimised)).toEqual([false]);
  expect(defining("loop_0").map(({ isOptimised }) => isOptimised)).toEqual([true]);
});

test("such a loop launches its own kernels, and hands back what it assigns and its failure", async (context) => {
  requireBackend("native", context);
  const { printed, stopped } = await runSource(file, { backend: "native", parameters: new Map([["n", "27"]]) });
  expect(printed).toBe("400 111 false 55.5\n3208 4808\n");
  expect(stopped).toContain("too far");
});
