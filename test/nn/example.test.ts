// examples/classifier.ts, run as its header says.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { load, type Tensor } from "../../src/index.ts";
import { repository } from "../support/consumer.ts";
import { folderWith } from "../support/folder.ts";

test("the classifier learns, and saves its weights", async () => {
  const path = join(folderWith(), "weights.safetensors");
  const command = ["--import", "tsx", "examples/classifier.ts", path];
  const printed = execFileSync(process.execPath, command, { cwd: repository, encoding: "utf8" });
  expect(Number(/epoch 5: .*accuracy (\S+)/.exec(printed)?.[1])).toBeGreaterThan(0.78);
  expect((await load<Record<string, { weight: Tensor }>>(path))[4].weight.shape).toEqual([10, 128]);
});
