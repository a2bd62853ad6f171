// `quoin build --target wgsl` and the command under Node, and training in headless Chromium.
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build as esbuild } from "esbuild";
import { chromium as launcher } from "playwright-core";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { modelFolder, quoin, run } from "../build/building.ts";
import { chromium, needing } from "../support/outside.ts";
import { hasWebGpu, needingWebGpu } from "../support/webgpu.ts";

const folder = modelFolder();

const link = (name: string, to: string) => {
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(resolve(to), join(folder, "node_modules", name));
};

/** Runs a script that has the module's exports. */
function script(body: string) {
  const text = `import assert from "node:assert/strict";
    import { donate, init, load, RuntimeError, ShapeError } from "./built/index.js";
    const floats = (shape, ...values) => ({ data: new Float32Array(values), shape });
    ${body}`;
  writeFileSync(join(folder, "script.mjs"), text);
  return run("/", process.execPath, join(folder, "script.mjs"));
}

describe("a built module", () => {
  beforeAll(() => {
    const entries = ["dense", "stored", "scaled", "positive", "pick", "renamed", "bump"].map(
      (name) => `--entry ${name}`,
    );
    expect(quoin(folder, `build source/model.qn --target wgsl -o built ${entries.join(" ")}`).status).toBe(0);
  });

  test("has the files of --target js, and types whose functions return promises", () => {
    const names = ["index.d.ts", "index.js", "package.json", "runtime.js", "weights"];
    expect(readdirSync(join(folder, "built")).sort()).toEqual(names);
    writeFileSync(
      join(folder, "uses.mts"),
      `import { init, type Tensor } from "./built/index.js";
      const { functions, resident, read } = await init();
      const x = { data: new Float32Array(2), shape: [2] } as const;
      export const later: Promise<Tensor<[3], Float32Array>> = functions.stored(x);
      export const copy: Tensor<[2], Float32Array> = await read(await resident.bump(x));
      // @ts-expect-error
      functions.stored(x).data;
      // @ts-expect-error
      functions.stored(await later);`,
    );
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "uses.mts"];
    const checked = run(folder, process.execPath, resolve("node_modules/typescript/bin/tsc"), ...flags);
    expect(checked).toEqual({ status: 0, stdout: "", stderr: "" });
  });

  test("says what to install where there is no WebGPU", () => {
    const body = "await init().catch((error) => console.log(error instanceof RuntimeError, ...error.notes));";
    expect(script(body)).toEqual({ status: 0, stdout: "true help: run `npm install webgpu`\n", stderr: "" });
  });

  test.skipIf(!hasWebGpu)(
    needingWebGpu("runs under Node with only the package `webgpu`, and lets the process end"),
    () => {
      link("webgpu", "node_modules/webgpu");
      const outcome = script(`
      const { functions: f, resident, place, read } = await init();
      const two = floats([2], 1, -2);
      const layer = place(await load(new URL("built/weights/layer.safetensors", import.meta.url)));
      assert.deepEqual(await f.dense(floats([1, 2], 1, 1), layer), floats([1, 3], 3.5, 7.5, 11.5));
      assert.deepEqual(await f.stored(two), floats([3], -2.5, -4.5, -6.5));
      const scaled = await Promise.all([f.scaled(two), f.scaled(two, 3), f.scaled(two, undefined, 1)]);
      assert.deepEqual(scaled, [[0, -6], [0, -9], [3, -3]].map((values) => floats([2], ...values)));
      assert.deepEqual(await f.positive(two), floats([1], 1));
      assert.deepEqual(await f.pick(two, [1, 1, 0]), floats([3], -2, -2, 1));
      assert.equal((await f.renamed({ class: 1, errno: true, größe: 2 })).größe.data[0], Math.SQRT2);

      const first = place(two);
      let cache = first;
      for (let turn = 0; turn < 3; turn++) cache = await resident.bump(donate(cache));
      assert.throws(() => cache.data, /program.read/);
      assert.deepEqual(await read({ cache, two }), { cache: floats([2], 4, 1), two });
      await assert.rejects(f.bump(first), /donated/);
      await assert.rejects(f.stored(floats([1], 1)), ShapeError);
      await assert.rejects(f.positive(floats([1], 1)), (error) => error instanceof RuntimeError && error.place.line === 30);
      // Work that nobody waits for must not bring the process down.
      resident.bump(cache);
      process.exit(7);`);
      expect(outcome).toMatchObject({ status: 7, stdout: "" });
    },
  );
});

test.runIf(process.platform === "linux")("with no driver, the command says what to install, and nothing else", () => {
  vi.stubEnv("VK_DRIVER_FILES", join(folder, "absent.json"));
  writeFileSync(join(folder, "one.qn"), "print(1);");
  const { status, stdout, stderr } = quoin(folder, "run one.qn --backend webgpu");
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toMatch(/^error: WebGPU found no device\n(.*(note|help): .*\n)+$/);
});

test.skipIf(!chromium)(
  needing(chromium, "Chromium", "a model trains in a page, built and compiled there"),
  async () => {
    for (const name of ["rings.qn", "train.js"]) cpSync(`test/webgpu/fixtures/${name}`, join(folder, name));
    expect(
      quoin(folder, "build rings.qn --target wgsl -o rings --entry start --entry step --entry classify").status,
    ).toBe(0);
    link("quoin", ".");
    const entryPoints = [join(folder, "train.js")];
    const { warnings } = await esbuild({ entryPoints, outfile: join(folder, "page.js"), bundle: true, format: "esm" });
    expect(warnings).toEqual([]);
    writeFileSync(join(folder, "index.html"), '<!doctype html><script type="module" src="page.js"></script>');

    const browser = await launcher.launch({ executablePath: chromium, args: ["--enable-unsafe-webgpu"] });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.route("**", (route) => route.fulfill({ path: join(folder, new URL(route.request().url()).pathname) }));
    const failure = new Promise<never>((_, reject) => page.on("pageerror", reject));
    // The page is served from the folder, by a name to which browsers offer WebGPU.
    await page.goto("http://localhost/index.html", { waitUntil: "commit" });
    await Promise.race([failure, page.waitForFunction("globalThis.outcome", undefined, { timeout: 0 })]);
    const runs: Record<string, Record<"first" | "last" | "right", number>> = await page.evaluate("globalThis.outcome");
    expect(Object.keys(runs)).toEqual(["built", "compiled"]);
    for (const { first, last, right } of Object.values(runs)) {
      expect(last).toBeLessThan(first / 3);
      expect(right).toBeGreaterThan(0.9);
    }
  },
);
