import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { applied, edits } from "./edits.ts";

test("each edit of `npm run test:mutants` still matches its file once, and changes one line", () => {
  for (const edit of edits) {
    const text = readFileSync(edit.file, "utf8");
    const lines = text.split("\n");
    const changed = applied(edit, text)
      .split("\n")
      .filter((line, row) => line !== lines[row]);
    expect(changed, edit.name).toHaveLength(1);
  }
});
