// report.html, in a browser.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium as browsers } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../support/folder.ts";
import { chromium, needing } from "../support/outside.ts";
import { csvOf, trainIn } from "./runs.ts";

const title = "a report draws its charts, fits a phone, fetches nothing, and keeps names as text";

test.skipIf(!chromium)(needing(chromium, "Chromium", title), async () => {
  const [name, labels] = ["</script><i>a</i>", ["<b>p</b>", "q' & <!--"]];
  const folder = folderWith({ "t.csv": csvOf(`${name},y`, 20, (row) => [row % 2, labels[row % 2]]) });
  const dataset = { shuffle: false, normalize: true };
  const train = { loss: "cross_entropy", epochs: 20 };
  await trainIn(folder, { dataset, train, layers: ["input 1", "dense 2 linear"] }, { out: "classes" });
  await trainIn(folder, { dataset: { ...dataset, target: `"${name}"` } }, { out: "numbers" });

  const browser = await browsers.launch({ executablePath: chromium });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 360, height: 800 } });
  const surprises: string[] = [];
  page.on("pageerror", ({ message }) => surprises.push(message));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
  async function open(run: string) {
    await page.goto(pathToFileURL(join(folder, run, "report.html")).href);
    return page.evaluate(() => ({
      charts: document.querySelectorAll("canvas").length,
      injected: document.querySelectorAll("b, i").length,
      width: document.documentElement.scrollWidth,
    }));
  }

  expect(await open("classes")).toEqual({ charts: 1, injected: 0, width: 360 });
  expect(await page.locator(".matrix tbody :is(th, td)").allTextContents()).toEqual([
    labels[0],
    "2",
    "0",
    labels[1],
    "0",
    "2",
  ]);
  expect(await open("numbers")).toEqual({ charts: 3, injected: 0, width: 360 });
  expect(await page.locator("h2").allTextContents()).toContain(`Residuals: ${name}`);
  expect(surprises).toEqual([]);
});
