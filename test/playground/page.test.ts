// The built playground in headless Chromium, served from a sub-path with no special headers.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Browser, chromium as launcher, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { buildSite } from "../../playground/site/build.ts";
import { type Served, serveSite } from "../../playground/site/serve.ts";
import { chromium, needing } from "../support/outside.ts";

describe.skipIf(!chromium)(needing(chromium, "Chromium", "the playground"), () => {
  let folder: string;
  let server: Served;
  let browser: Browser;
  let page: Page;
  let address: string;
  /** Errors in the page, and requests that left the site. */
  const mishaps: string[] = [];

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "quoin-playground-"));
    await buildSite(join(folder, "some/where"));
    [server, browser] = await Promise.all([
      serveSite(folder, 0, false),
      launcher.launch({ executablePath: chromium, args: ["--enable-unsafe-webgpu"] }),
    ]);
    address = `${server.address}some/where/`;
    const context = await browser.newContext({ viewport: { width: 1100, height: 700 } });
    context.setDefaultTimeout(0);
    context.on("weberror", (fault) => mishaps.push(fault.error().message));
    context.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
    context.on("request", (request) => request.url().startsWith(address) || mishaps.push(request.url()));
    page = await context.newPage();
    await page.goto(address);
  });

  afterEach(() => expect(mishaps.splice(0)).toEqual([]));

  afterAll(async () => {
    await browser?.close();
    await server?.close();
    rmSync(folder, { recursive: true, force: true });
  });

  const see = (selector: string, hasText?: string | RegExp) => page.locator(selector, { hasText }).first().waitFor();
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();

  async function write(text: string): Promise<void> {
    await page.getByRole("textbox", { name: "Program" }).press("ControlOrMeta+a");
    await page.keyboard.insertText(text);
    expect((await page.locator("#editor .cm-line").allTextContents()).join("\n")).toBe(text);
  }

  test("a wrong shape is typed, shown and fixed, and then the model trains", async () => {
    await see(".problem", "cannot multiply [2, 3] by [4, 3]");
    await page.getByLabel("Open a program").selectOption({ label: "New program" });
    await write(`let x = pairs(normal(key(0), [64]));
let y = x @ [2.0, -3.0];
fn loss<N>(w: f32[2], x: f32[N, 2], y: f32[N]) -> f32 = mse(x @ w, y)
let mut w = zeros([2]);
for step in 0..200 {
    let (value, slope) = value_and_grad(loss)(w, x, y);
    w = sgd(w, slope, lr=0.1);
    print("step", step, "loss", value);
}
print(format("{:.2}", w));
`);
    await page.keyboard.type("fn pairs<N>(v: f32[N]) -> f32[N / 2, 2] = v.reshape([N / 2, 2])");
    await see(".problem", "cannot reshape [N] into [N / 2, 2]");
    expect((await page.locator(".cm-lintRange-error").allTextContents()).join("")).toBe("v.reshape([N / 2, 2])");

    await page.locator(".fix", { hasText: "N % 2 == 0" }).click();
    await see("#verdict", "Every shape is proved");
    await see(".cm-line", "-> f32[N / 2, 2] where N % 2 == 0 = v");
    expect(await page.locator("[data-remark]").first().getAttribute("data-remark")).toBe("f32[32, 2]");

    await press("Run");
    await see("#run-status", "Finished");
    expect(await page.textContent("#printed")).toMatch(/\[2\.00, -3\.00\]\n$/);
    const [first, last] = `${await page.textContent("#legend b")}`.split(" → ").map(Number);
    expect(first).toBeGreaterThan(5);
    expect(last).toBeLessThan(1e-6);
    const [left, right] = await page.locator("#plot canvas").evaluate(heightsOfCurve);
    expect(right).toBeLessThan(left / 2);
  });

  test("hover, completion, formatting and the generated code", async () => {
    await write("let  größe=softm");
    await page.keyboard.type("a");
    await see(".cm-tooltip-autocomplete li[aria-selected]", /^softmax/);
    await page.locator(".cm-tooltip-autocomplete li[aria-selected]").click();
    await page.keyboard.insertText("(ones([3,50]));print(größe);");
    await page.keyboard.press("ControlOrMeta+s");
    await see(".cm-line", /^let größe = softmax\(ones\(\[3, 50\]\)\);$/);
    await see('[data-remark="f32[3, 50]"]');
    await page.locator(".token-function", { hasText: "ones" }).hover();
    await see(".cm-tooltip-hover", "fn ones");

    await page.getByRole("tab", { name: "Output" }).press("ArrowRight");
    await see("#listing-code", "f32[3, 50]");
    await page.keyboard.press("ArrowRight");
    await see("#listing-code", "kernel");
    await page.keyboard.press("ArrowRight");
    await see("#listing-code", "#include");
    await page.keyboard.press("ArrowRight");
    await see("#listing-code", "var<");
    await page.keyboard.press("ArrowRight");
    await see("#listing-code", /__global__|__device__/);
  });

  test("a program runs on WebGPU", async () => {
    await write("let x = arange(1000) as f32;\nprint(sum(x));");
    await page.getByLabel("Run on").selectOption("webgpu");
    await press("Run");
    await see("#printed", "499500");
    await write("print(exp(uniform(key(0), [5000]) as f64));");
    await press("Run");
    await see("#failure", /f64.*WebGPU|WebGPU.*f64/s);
    await page.getByLabel("Run on").selectOption("wasm");
  });

  test.for([
    ["an endless loop", 'print("begun");\nwhile true { i += 1; }', "#printed", "begun"],
    ["a flood", 'while true { i += 1; print("loss", i); }', "#dropped", "are not kept"],
  ])("checking goes on during %s, until it is stopped", async ([, loop, selector, sign]) => {
    await write(`let mut i = 0;\n${loop}\n`);
    await page.keyboard.press("ControlOrMeta+Enter");
    await see(selector, sign);
    if (selector === "#dropped") {
      const legend = `${await page.textContent("#legend b")}`;
      await page.locator("#legend b", { hasNotText: legend }).waitFor();
    }
    await page.keyboard.insertText("let z = ones([2]) + ones([3]);");
    await see(".problem", /\[2\].*\[3\]/);
    await press("Stop");
    await see("#run-status", "Stopped");
    expect((await page.textContent("#printed"))?.length).toBeLessThan(100_001);
  });

  test("edits outlast picking an example, a reload, and links both whole and damaged", async () => {
    await write("# shared ✓\n");
    await press("Share");
    const link = await page.getByLabel("Link", { exact: true }).inputValue();
    await page.keyboard.press("Escape");
    await write("# mine\n");

    await page.getByLabel("Open a program").selectOption("tour/sizes");
    await write("# my second step\n");
    await page.reload();
    await see(".cm-line", "# my second step");
    await press("Reset");
    await see(".cm-line", "fn with_ones");

    await page.goto(link.slice(0, -6));
    await see("#notice", "This link is damaged");
    await page.goto(link);
    await see(".cm-line", "# shared ✓");
    await page.getByLabel("Open a program").selectOption({ label: "mine" });
    await see(".cm-line", "# mine");
  });

  test("at a phone's width nothing sticks out, and a program finds its data", async () => {
    await page.setViewportSize({ width: 360, height: 700 });
    await write('type Birds<N> is { island: [str; N] };\nlet birds: Birds<?N> = load("data/penguins.csv");\nprint(N);');
    await press("Run");
    await see("#printed", "344");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });
});

/** Runs in the page. How far above the canvas's foot the coloured line begins, and ends. */
function heightsOfCurve(canvas: HTMLCanvasElement): number[] {
  const { width, height } = canvas;
  const pixels = canvas.getContext("2d")?.getImageData(0, 0, width, height).data ?? [];
  const heights: number[] = [];
  for (let x = 0; x < width; x++) {
    for (let y = 0; y < height; y++) {
      const at = 4 * (y * width + x);
      if (pixels[at + 3] > 200 && pixels[at + 2] > pixels[at] + 80) heights.push(height - y);
    }
  }
  return [heights[0], heights[heights.length - 1]];
}
