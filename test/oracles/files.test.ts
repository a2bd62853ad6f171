// The library's functions of files agree with one another. test/data judges the formats.
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.ts";
import { runSource } from "../support/programs.ts";

test("what is saved exists, has its tensors, and loads", async () => {
  const text = `
    type Layer is { weight: f32[2] };
    print(exists("layer.safetensors"));
    save("layer.safetensors", Layer { weight: [0.5, -2.0] });
    print(exists("layer.safetensors"), has_tensor("layer.safetensors", "weight"), has_tensor("layer.safetensors", "bias"));
    print(load<Layer>("layer.safetensors").weight);`;
  const outcome = await runSource({ path: join(folderWith(), "files.qn"), text }, { backend: "wasm" });
  expect(outcome).toEqual({ printed: "false\ntrue true false\n[0.5, -2]\n", status: 0 });
});
