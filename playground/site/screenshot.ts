// Retakes the README's picture, docs/playground.png. Usage: npx tsx playground/site/screenshot.ts
import { chromium as launcher } from "playwright-core";
import { chromium } from "../../test/support/outside.ts";
import { buildSite, inProject, siteFolder } from "./build.ts";
import { serveSite } from "./serve.ts";

if (!chromium) throw new Error("this needs Chromium: put it on the path, or name it in CHROMIUM");

await buildSite(siteFolder);
const server = await serveSite(siteFolder, 0, false);
const browser = await launcher.launch({ executablePath: chromium });
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 810 } });
  page.setDefaultTimeout(0);
  await page.goto(`${server.address}#tour=images`);
  await page.locator("#verdict[data-state=good]").waitFor();
  await page.click("#run");
  await page.locator("#output[data-state=finished]").waitFor();
  // The picture shows a mistake as well as a run.
  await page.locator(".cm-line", { hasText: "const Pool" }).click();
  for (const key of ["End", "ArrowLeft", "Backspace", "3"]) await page.keyboard.press(key);
  await page.locator(".problem").waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: inProject("docs/playground.png") });
} finally {
  await browser.close();
  await server.close();
}
