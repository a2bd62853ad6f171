import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { folderWith } from "../support/folder.ts";

test("the import check finds each sort of fault, and nothing else", () => {
  const folder = folderWith({
    "base/upward.ts": 'import type { Dim } from "../dims/dim.ts";',
    "check/files.ts": 'const fs = await import("node:fs");',
    "driver/indirect.ts": 'import { host } from "./node-host.ts";',
    "ir/global.ts": "const home = process.env.HOME;",
    "other/stray.ts": "",
    "driver/node-host.ts": 'import "node:fs"; import "../base/source.ts"; process.exit();',
    "ir/fine.ts": '// One process. No `import "node:fs"`.\nconst text = "a Buffer";',
  });
  const { status, stdout } = spawnSync(process.execPath, ["scripts/check-imports.mjs", folder], { encoding: "utf8" });
  const blamed = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(" ")[0]);
  expect([status, blamed.sort()]).toEqual([
    1,
    ["base/upward.ts", "check/files.ts", "driver/indirect.ts", "ir/global.ts", "other/stray.ts"],
  ]);
});
