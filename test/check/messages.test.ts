// The errors of real shape bugs, as their authors see them.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { render } from "../../src/base/render.ts";
import { checkFiles } from "./checking.ts";

for (const folder of ["bugs", "soundness"]) {
  test(`the messages for ${folder}`, async () => {
    const directory = new URL(`../programs/${folder}/`, import.meta.url);
    const messages: string[] = [];
    for (const name of readdirSync(directory).sort()) {
      const text = readFileSync(new URL(name, directory), "utf8").replace(/ *#~.*/g, "");
      const { diagnostics } = await checkFiles({ [name]: text });
      if (folder === "bugs") {
        expect(diagnostics, name).not.toEqual([]);
        for (const { notes } of diagnostics) expect(notes, name).toContainEqual(expect.stringMatching(/^help: /));
      }
      messages.push(...diagnostics.map((diagnostic) => render(diagnostic)));
    }
    await expect(`${messages.join("\n\n")}\n`).toMatchFileSnapshot(`messages/${folder}.txt`);
  });
}
