// Model files on each GPU, against the processor.
import { beforeAll, describe, expect, test } from "vitest";
import { quoin, saying } from "../support/command.ts";
import { isRealGpu, useCuda } from "../support/cuda.ts";
import { folderWith } from "../support/folder.ts";
import { csvOf, modelFile, trainIn } from "../training/runs.ts";
import { devices } from "./devices.ts";

const table = { "t.csv": csvOf("a,b,y", 20, (row) => [row / 10, (row % 3) - 1, row / 5 - (row % 3)]) };

for (const { device, title, isThere } of devices) {
  describe.skipIf(!isThere)(title, () => {
    beforeAll(() => (device === "cuda" ? useCuda() : undefined));

    test("a run goes from the device to the processor, and ends where one on the processor does", async () => {
      const folder = folderWith(table);
      const { manifest: unbroken } = await trainIn(folder, { train: { epochs: 3 } }, { out: "unbroken" });
      const first = await trainIn(folder, { train: { epochs: 2, device } }, { backend: "auto" });
      const { manifest } = await trainIn(folder, { train: { epochs: 3 } }, { backend: "auto", resume: true });
      expect([first.manifest.backend, manifest.backend]).toEqual([device, "wasm"]);
      expect(manifest.history.test).toEqual(unbroken.history.test.map((loss) => expect.closeTo(loss, 4)));
    });
  });
}

test.skipIf(isRealGpu)("a device that is missing is an error at its line", () => {
  const folder = folderWith({ ...table, "m.kyn": modelFile({ train: { device: "cuda" } }) });
  const variables = { QUOIN_BACKEND: "", LD_LIBRARY_PATH: "", CUDA_VISIBLE_DEVICES: "" };
  const outcome = quoin(folder, "train m.kyn", variables);
  expect(outcome).toEqual(saying(1, "the device `cuda` cannot be used"));
  expect(outcome.stderr).toMatch(/E1758.*device = cuda/s);
});
