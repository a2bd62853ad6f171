// Kernels count in 32 bits where they can, but a tensor that is never stored can have positions beyond those.
import { beforeAll, describe, expect, test } from "vitest";
import { useCuda } from "../support/cuda.ts";
import { runSource } from "../support/programs.ts";
import { devices } from "./devices.ts";

/** The element at `i * (n + 1) + j` is `i * 1000000 + j`. */
const pairs = `
  let n = (if clock() < 0.0 { 1 } else { 100000 as Int }) as Nat;
  let pairs = (arange(n).unsqueeze(1) * 1000000 + arange(n + 1).unsqueeze(0)).flatten();`;
const pairsAt = (...positions: number[]) =>
  `[${positions.map((at) => Math.floor(at / 100_001) * 1_000_000 + (at % 100_001)).join(", ")}]`;

for (const { device, title, isThere } of devices) {
  describe.skipIf(!isThere)(title, { timeout: 60_000 }, () => {
    if (device === "cuda") beforeAll(useCuda);
    const run = (text: string) => runSource({ path: "main.qn", text }, { backend: device });

    test("a position past 2^32 is divided exactly, if it is fixed or looked up", async () => {
      const { printed } = await run(`${pairs}
        require(n * (n + 1) >= 9000090002);
        print(pairs[9000089999..9000090002]);
        let rows = (arange(100000).unsqueeze(1) * 1000000 + arange(100001).unsqueeze(0)).reshape([2000020000, 5]);
        print(rows[([n as Int] + 1999919999) as index<2000020000>].flatten());`);
      const [sliced, lookedUp] = [
        pairsAt(9_000_089_999, 9_000_090_000, 9_000_090_001),
        pairsAt(...[0, 1, 2, 3, 4].map((column) => 2_000_019_999 * 5 + column)),
      ];
      expect(printed).toBe(`${sliced}\n${lookedUp}\n`);
    });

    test("one that passes 2^32 only at run time is divided exactly, or refused", async () => {
      const { printed, stopped } = await run(`${pairs}
        let step = (if clock() < 0.0 { 1 } else { 1500000007 as Int }) as Nat;
        require(step >= 1);
        require(n * (n + 1) >= 5 * step);
        print(pairs[0..5 * step].reshape([5, step])[.., 0]);`);
      if (device === "webgpu") expect(stopped).toContain("counts in 32 bits");
      else expect(printed).toBe(`${pairsAt(...[0, 1, 2, 3, 4].map((row) => row * 1_500_000_007))}\n`);
    });

    test("padding that is 2^32 wide is not taken for the image", async () => {
      const { printed } = await run(
        "print(conv2d(ones([1, 1, 1, 1]), ones([1, 1, 1, 1]), padding=4294967296, stride=4294967296));",
      );
      expect(printed).toBe("[[[[0, 0, 0], [0, 1, 0], [0, 0, 0]]]]\n");
    });
  });
}
