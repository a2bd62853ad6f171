// Each example that trains, run as a user runs it, for just long enough to learn something.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readSourceFile } from "../../src/driver/node/host.ts";
import { check, compileFile, load, type Tensor } from "../../src/index.ts";
import { folderWith } from "../support/folder.ts";
import { needing, onPath } from "../support/outside.ts";
import { requireBackend, runSource } from "../support/programs.ts";

async function run(name: string, given: Record<string, string | number>, backend: "wasm" | "native" = "wasm") {
  const parameters = new Map(Object.entries(given).map(([key, value]) => [key, `${value}`]));
  const onWarnings = (warnings: unknown) => expect(warnings).toEqual([]);
  return runSource(readSourceFile(`examples/${name}.qn`), { backend, parameters, onWarnings });
}

async function numbersFrom(...how: Parameters<typeof run>): Promise<number[]> {
  const { printed, stopped } = await run(...how);
  expect(stopped).toBeUndefined();
  return Array.from(printed.matchAll(/-?\d+\.\d+/g), Number);
}

/** A folder with the first images of each set that the repository ships. */
function fashionSlice(count: number): string {
  const files = ["train", "t10k"].flatMap((set) => [`${set}-images-idx3-ubyte.gz`, `${set}-labels-idx1-ubyte.gz`]);
  const cut = (name: string) => {
    const whole = gunzipSync(readFileSync(join("examples/fashion-mnist", name)));
    whole.writeUInt32BE(count, 4);
    return gzipSync(whole.subarray(0, name.includes("images") ? 16 + count * 28 * 28 : 8 + count));
  };
  return folderWith(Object.fromEntries(files.map((name) => [name, cut(name)])));
}

test("the residual network learns, and a resumed run ends exactly where an unbroken one does", async (context) => {
  requireBackend("native", context);
  // Five whole batches, and one of a single image.
  const data = fashionSlice(5 * 96 + 1);
  const [whole, resumed] = ["whole", "resumed"].map((name) => join(data, `${name}.safetensors`));
  const train = (checkpoint: string, pause_after: number) =>
    run("resnet", { data, checkpoint, epochs: 8, pause_after }, "native");
  const lines = (await train(whole, 8)).printed.split(/(?<=\n)/);
  expect(Number(lines[7].split(" ").at(-1))).toBeGreaterThan(0.4);
  expect((await train(resumed, 7)).printed).toBe(lines.slice(0, 7).join(""));
  expect((await train(resumed, 8)).printed).toBe(`resuming after epoch 7\n${lines[7]}`);
  expect(readFileSync(resumed).equals(readFileSync(whole))).toBe(true);
  type Run = { state: { step: Tensor }; net: { low: { entry: { running_var: Tensor } } } };
  const { state, net } = await load<Run>(whole);
  expect(state.step.item()).toBe(8 * 6);
  expect(net.low.entry.running_var.toVector()).not.toContain(1);
});

test("the U-Net removes noise from a picture of another size than it was trained on", async () => {
  const [noisy, denoised] = await numbersFrom("unet", { steps: 40 });
  expect(noisy).toBeCloseTo(-20 * Math.log10(0.3), 0);
  expect(denoised).toBeGreaterThan(noisy + 2);
});

test("the U-Net needs its `where` clause, and holds its callers to it", async () => {
  const { text, path: file } = readSourceFile("examples/unet.qn");
  const codes = async (source: string) => (await check(source, { file })).map(({ code }) => code);
  const caller = (side: number) => `${text}fn f(net: Unet<8>) { denoise(net, zeros([1, 1, ${side}, 8])); }`;
  expect(await codes(caller(32))).toEqual([]);
  expect(await codes(caller(30))).toEqual(["E1314"]);
  expect(await codes(text.replace("H % 4 == 0, ", ""))).toContain("E1301");
});

const bible = onPath("bible");

test.skipIf(!bible)(needing(bible, "bible-kjv", "the GPT learns more than how common each letter is"), async () => {
  const genesis = execFileSync("bible", ["-l0", "gen1:1-gen50:26"]);
  const counts = new Map<number, number>();
  for (const byte of genesis) counts.set(byte, (counts.get(byte) ?? 0) + 1);
  const entropy = [...counts.values()].reduce((sum, n) => sum - (n / genesis.length) * Math.log(n / genesis.length), 0);
  const path = join(folderWith({ "genesis.txt": genesis }), "genesis.txt");
  const { printed } = await run("gpt", { path, steps: 60, layers: 1, length: 80 });
  const [, loss, written] = /^held-out loss: (.*?)\n(.*)\n$/s.exec(printed) ?? [];
  expect(Number(loss)).toBeLessThan(entropy - 0.3);
  expect([...Buffer.from(written)].filter((byte) => counts.has(byte))).toHaveLength(80);
  expect((await run("gpt", { path: "absent", steps: 1, layers: 1, length: 1 })).stopped).toContain("bible-kjv");
});

test("the LSTM does far better than a constant answer", async () => {
  const [error] = await numbersFrom("lstm", { length: 8, steps: 400 });
  expect(error).toBeLessThan(1 / 6 / 5);
});

test("the body learns to crawl", async () => {
  const [before, after] = await numbersFrom("physics", { steps: 70 });
  expect(Math.abs(before)).toBeLessThan(0.1);
  expect(after).toBeGreaterThan(0.5);
});

test("the simulation's gradient is the slope that finite differences find", async () => {
  const source = `import "${join(process.cwd(), "examples/physics.qn")}";
    fn slopes() -> (f32, f32) {
        let (gait, along) = (normal(key(1), [Springs, 2]), normal(key(2), [Springs, 2]));
        let at = |shift: f32| distance(gait + shift * along, ladder(), 200);
        (sum(grad(distance)(gait, ladder(), 200) * along), (at(0.01) - at(-0.01)) / 0.02)
    }`;
  const path = join(folderWith({ "slopes.qn": source }), "slopes.qn");
  const { functions } = await compileFile<{ slopes(): Tensor[] }>(path, { backend: "wasm" });
  const [derived, measured] = functions.slopes().map((slope) => slope.item());
  expect(derived / measured).toBeCloseTo(1, 1);
});
