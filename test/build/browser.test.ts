// Built modules, the package's browser entry and the examples, in headless Chromium and from C.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import { build as esbuild } from "esbuild";
import { type Browser, chromium as launcher } from "playwright-core";
import { build as vite } from "vite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hasCompiler } from "../support/native.ts";
import { chromium, needing } from "../support/outside.ts";
import { modelFolder, quoin, run } from "./building.ts";

const folder = modelFolder();

/** Copies the examples, and does what the README of one says, up to the line that starts with `last`. */
function followReadme(example: string, last: string): string[] {
  for (const name of [example, "garments", "fashion-mnist"])
    cpSync(`examples/${name}`, join(folder, name), { recursive: true });
  const lines = /```sh\n(.*?)\n```/s.exec(readFileSync(`examples/${example}/README.md`, "utf8"))?.[1].split("\n") ?? [];
  for (const line of lines.slice(0, -1)) {
    const [program, ...words] = line.split(" ");
    const cwd = join(folder, example);
    expect((program === "npx" ? quoin(cwd, words.slice(1).join(" ")) : run(cwd, program, ...words)).status).toBe(0);
  }
  expect(lines.at(-1)).toMatch(last);
  return lines[lines.length - 1].split(" ");
}

test.skipIf(!hasCompiler("cc"))(needing(hasCompiler("cc"), "cc", "examples/c classifies its images"), () => {
  const [program, ...words] = followReadme("c", "build/classify");
  const stdout = expect.stringMatching(/^boot\.pgm: ankle boot \(\d+%\)\ntrousers\.pgm: trousers \(\d+%\)\n$/);
  expect(run(join(folder, "c"), program, ...words)).toEqual({ status: 0, stdout, stderr: "" });
});

describe.skipIf(!chromium)(needing(chromium, "Chromium", "in a browser"), () => {
  let browser: Browser;
  let origin: string;
  /** What lies under /isolated/ is the same, but cross-origin isolated. */
  const server = createServer(({ url = "" }, response) => {
    const path = new URL(url, origin).pathname;
    const isolating = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
    const type = { ".js": "text/javascript", ".html": "text/html" }[extname(path)] ?? "application/octet-stream";
    try {
      const body = readFileSync(join(folder, path.replace(/^\/isolated/, "")));
      response.writeHead(200, { "Content-Type": type, ...(path.startsWith("/isolated/") && isolating) }).end(body);
    } catch {
      response.writeHead(path === "/favicon.ico" ? 204 : 404).end();
    }
  });

  beforeAll(async () => {
    browser = await launcher.launch({ executablePath: chromium });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = server.address();
    origin = `http://127.0.0.1:${typeof address === "object" && address?.port}`;
    const entries = ["dense", "stored", "offset", "show", "positive"].map((name) => `--entry ${name}`).join(" ");
    expect(quoin(folder, `build source/model.qn --target js -o built ${entries}`).status).toBe(0);
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(resolve("."), join(folder, "node_modules/quoin"));
    for (const name of ["uses-build", "uses-package"]) {
      cpSync(`test/build/fixtures/${name}.js`, join(folder, `${name}.js`));
      writeFileSync(join(folder, `${name}.html`), `<!doctype html><script type="module" src="./${name}.js"></script>`);
    }
  });

  afterAll(async () => {
    await browser?.close();
    server.close();
  });

  async function open(address: string) {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const [lines, workers]: string[][] = [[], []];
    page.on("console", (message) => lines.push(message.text()));
    page.on("worker", (worker) => workers.push(worker.url()));
    const failure = new Promise<never>((_, reject) => page.on("pageerror", reject));
    await page.goto(address, { waitUntil: "commit" });
    return { page, lines, workers, failure };
  }

  /** What the page's script leaves in `outcome`. */
  async function outcomeOf(path: string) {
    const { page, lines, workers, failure } = await open(`${origin}/${path}`);
    const outcome = await Promise.race([
      failure,
      page.waitForFunction("globalThis.outcome", undefined, { timeout: 0 }),
    ]);
    return { outcome: await outcome.jsonValue(), lines, workers: workers.length };
  }

  /** Each takes the name of a script, and gives the path of a page that runs its bundle. */
  const bundlers = {
    async esbuild(name: string) {
      const outdir = join(folder, `esbuild-${name}`);
      const { warnings } = await esbuild({
        entryPoints: [join(folder, `${name}.js`)],
        outdir,
        bundle: true,
        minify: true,
        format: "esm",
      });
      expect(warnings).toEqual([]);
      // It takes no file along.
      for (const file of [`${name}.html`, "built/weights", "built/outside.npy"]) {
        cpSync(join(folder, file), join(outdir, file.replace("built/", "")), { recursive: true });
      }
      return `esbuild-${name}/${name}.html`;
    },
    async vite(name: string) {
      const build = { outDir: `vite-${name}`, rollupOptions: { input: join(folder, `${name}.html`) } };
      await vite({ root: folder, base: "./", configFile: false, logLevel: "error", build });
      return `vite-${name}/${name}.html`;
    },
  };

  const ofBuild = (threads: number) => ({
    outcome: {
      threads,
      stored: [-2.5, -4.5, -6.5],
      offset: [11, 18],
      fetched: [3.5, 7.5, 11.5],
      large: [404],
      errors: ["ShapeError", "RuntimeError"],
    },
    lines: [expect.stringMatching(/^\[0\.1, /), expect.stringMatching(/^0\.12 /), expect.stringMatching(/^Dense /)],
    workers: threads - 1,
  });

  test("a built module runs as it is, on one thread unless the page is isolated", async () => {
    expect(await outcomeOf("uses-build.html")).toEqual(ofBuild(1));
    expect(await outcomeOf("isolated/uses-build.html")).toEqual(ofBuild(3));
  });

  test.for(["esbuild", "vite"] as const)("a built module runs through %s", async (bundler) => {
    expect(await outcomeOf(`isolated/${await bundlers[bundler]("uses-build")}`)).toEqual(ofBuild(3));
  });

  test.for([
    ["esbuild", "", 0],
    ["vite", "isolated/", 1],
  ] as const)("the package runs through %s", async ([bundler, place, workers]) => {
    const { outcome, ...seen } = await outcomeOf(place + (await bundlers[bundler]("uses-package")));
    expect(seen).toEqual({ lines: ["rows 2"], workers });
    const underNode = run(
      folder,
      process.execPath,
      "-e",
      'import("quoin").then((all) => console.log(...Object.keys(all)))',
    );
    const exported = underNode.stdout
      .trim()
      .split(" ")
      .filter((name) => !["compileFile", "save"].includes(name));
    expect(outcome).toEqual({
      exported: exported.sort(),
      gradient: [5, 5, 7, 7, 9, 9],
      layer: [true, 2, 4],
      compiled: [3, 0],
      large: [[300 * 300], [300 * 300]],
      loaded: [10, 20],
      mismatch: expect.stringMatching(/^E13/),
      undecided: ["E1316", expect.stringContaining("Z3 is not available")],
      native: "the back end `native` does not run in a browser",
    });
  });

  test("examples/web classifies the test images", async () => {
    const [, script] = followReadme("web", "node serve.mjs");
    const serving = spawn(process.execPath, [script, "0"], { cwd: join(folder, "web") });
    onTestFinished(() => void serving.kill());
    const { page, lines, failure } = await open(`${await once(serving.stdout, "data")}`.trim());
    const summary = await Promise.race([failure, page.getByText("test images right").textContent({ timeout: 0 })]);
    expect(Number(/gets (\d+) of 1000/.exec(summary ?? "")?.[1])).toBeGreaterThan(850);
    expect(await page.textContent("#verdict")).toBe("Guess: ankle boot. Label: ankle boot.");
    await page.getByLabel("Image 3", { exact: true }).click();
    expect(await page.textContent("#verdict")).toBe("Guess: trousers. Label: trousers.");
    expect(lines).toEqual([]);
  });
});
