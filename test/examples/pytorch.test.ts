// The examples beside the same models in PyTorch.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { loadLlama } from "../../examples/llama.ts";
import { present } from "../../src/base/invariant.ts";
import { Compilation } from "../../src/driver/pipeline.ts";
import { compileFile, donate, load, type Tensor } from "../../src/index.ts";
import { hasCuda, useCuda } from "../support/cuda.ts";
import { isWholeOnGpus, needing, pythonWith } from "../support/outside.ts";
import { requireBackend } from "../support/programs.ts";
import { hasWebGpu } from "../support/webgpu.ts";

const python = pythonWith("torch", "safetensors");

const widestGap = (ours: readonly number[], theirs: readonly number[]): number =>
  Math.max(...theirs.map((value, position) => Math.abs(ours[position] - value)));

describe.skipIf(!python)(needing(python, "PyTorch", "beside PyTorch"), () => {
  let folder = "";
  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "quoin-test-"));
    execFileSync(present(python, "Python"), ["test/examples/reference.py", folder]);
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  const expectedOf = (dtype: string) =>
    load<Record<"ids" | "logits" | "greedy", Tensor>>(join(folder, dtype, "expected.safetensors"));

  test.for(["native", "wasm"] as const)("the GPT's loss follows for 50 steps on %s", async (backend, context) => {
    requireBackend(backend, context);
    type Step = (p: object, state: object, windows: Tensor, lr: number) => [object, object, Tensor];
    const gpt = await compileFile<{ step: Step }>("examples/gpt.qn", { backend });
    const open = () => load<{ p: object; batches: Tensor[]; losses: Tensor }>(join(folder, "gpt.safetensors"));
    const [start, first, second] = await Promise.all([open(), open(), open()]);
    const zeroed = (tree: object): object => {
      for (const part of Object.values(tree)) "storage" in part ? part.fill(0) : zeroed(part);
      return tree;
    };
    let [p, state]: object[] = [start.p, { step: 0, m: zeroed(first.p), v: zeroed(second.p) }];
    const losses = start.batches.map((windows) => {
      const stepped = gpt.functions.step(donate(p), donate(state), windows, 0.004);
      [p, state] = stepped;
      return stepped[2].item();
    });
    expect(losses).toHaveLength(50);
    expect(losses[49]).toBeLessThan(0.7 * losses[0]);
    expect(widestGap(losses, start.losses.toVector())).toBeLessThan(1e-3);
  });

  const gpus = (["cuda", "webgpu"] as const).filter((name) => isWholeOnGpus && (name === "cuda" ? hasCuda : hasWebGpu));

  describe.for(["native", "wasm", "interp", ...gpus] as const)("the Llama decoder on %s", (backend) => {
    test.for(["f32", "bf16"])("gives the logits of a checkpoint in %s", async (dtype, context) => {
      if (backend === "cuda") await useCuda();
      else if (backend !== "webgpu") requireBackend(backend, context);
      const expected = await expectedOf(dtype);
      const [ids, logits] = [expected.ids.toVector(), expected.logits.toVector()];
      const read = (await loadLlama(join(folder, dtype), { backend })).start(ids.length);
      const [vocabulary] = expected.logits.shape.slice(1);
      let used = 0;
      for (const count of [7, 1, 1, 33, 2, ...Array(16).fill(1)]) {
        const ours = Array.from(await (await read(ids.slice(used, used + count))).read(), Number);
        used += count;
        expect(widestGap(ours, logits.slice((used - 1) * vocabulary, used * vocabulary))).toBeLessThan(1e-4);
      }
      await expect(read([0])).rejects.toThrow("requires `used + T <= Capacity`");
    });
  });

  test("decoding 500 tokens compiles once", async () => {
    const compiles = vi.spyOn(Compilation.prototype, "executable");
    onTestFinished(() => compiles.mockRestore());
    const greedy = (await expectedOf("f32")).greedy.toVector();
    const llama = await loadLlama(join(folder, "f32"), { backend: "wasm" });
    const made: number[] = [];
    for await (const id of llama.generate(greedy.slice(0, 5), 500)) made.push(id);
    expect(made).toHaveLength(500);
    expect(made.slice(0, 20)).toEqual(greedy.slice(5));
    expect(compiles.mock.calls.map(([{ name }]) => name)).toEqual(["decode", "sample"]);
  });

  test("generate.ts prints the text that PyTorch would write", async () => {
    const letters = [..."abcdefghijklmnopqrstuvwxyz"];
    const model = { type: "BPE", vocab: Object.fromEntries(letters.map((letter, id) => [letter, id])), merges: [] };
    const stages = { normalizer: null, pre_tokenizer: null, post_processor: null, decoder: { type: "Fuse" } };
    writeFileSync(join(folder, "bf16", "tokenizer.json"), JSON.stringify({ model, added_tokens: [], ...stages }));
    const text = (await expectedOf("bf16")).greedy
      .toVector()
      .map((id) => letters[id])
      .join("");
    const words = ["examples/generate.ts", join(folder, "bf16"), text.slice(0, 5), "--tokens=20", "--temperature=0"];
    const env = { ...process.env, QUOIN_BACKEND: "wasm" };
    expect(execFileSync("node_modules/.bin/tsx", words, { env, encoding: "utf8" })).toBe(`${text}\n`);
  });

  test("the LSTM gives torch.nn.LSTM's last state", async () => {
    type Lstm = (sequence: Tensor, p: Tensor) => Tensor;
    const { functions } = await compileFile<{ lstm: Lstm }>("examples/lstm.qn", { backend: "wasm" });
    const { sequence, p, hidden } = await load<Record<string, Tensor>>(join(folder, "lstm.safetensors"));
    expect(widestGap(functions.lstm(sequence, p).toVector(), hidden.toVector())).toBeLessThan(1e-6);
  });
});
