// What earlier releases offered and wrote still holds. CONTRIBUTING.md says how to renew the listing.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { load, type Tensor } from "../../src/index.ts";
import { readCase } from "../programs/cases.ts";
import { quoin, saying } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { runSource } from "../support/programs.ts";
import { differences } from "./listing.ts";
import { parts, surface } from "./surface.ts";

test.each(parts)("the listing of %s is the product's", async (part) => {
  const { lost, added } = differences(part, await surface[part]());
  expect(lost, "users may rely on these, which are gone or have changed").toEqual([]);
  expect(added, "these are new: run `npm run surface`").toEqual([]);
});

interface Expected {
  readonly probabilities: readonly number[][];
  readonly epochs: number;
  readonly resumed: Readonly<Record<string, number[]>>;
}

const near = (numbers: readonly number[]) => numbers.map((number) => expect.closeTo(number, 5));

describe.each(readdirSync("test/compatibility/stored"))("of release %s", (release) => {
  const stored = `test/compatibility/stored/${release}`;
  const expected: Expected = JSON.parse(readFileSync(`${stored}/tables/expected.json`, "utf8"));

  function tables(): string {
    const folder = folderWith();
    cpSync(`${stored}/tables`, folder, { recursive: true });
    return folder;
  }

  const programs = readdirSync(`${stored}/programs`).filter((name) => /^[^_].*\.qn$/.test(name));

  test.each(programs)("%s prints what it did", async (name) => {
    const { valid, judge } = readCase(`../compatibility/stored/${release}/programs/${name}`);
    judge(await runSource(valid, { backend: "interp" }));
  });

  test("a finished run predicts, and its model file still picks and encodes the same rows", () => {
    const folder = tables();
    const [header, ...rows] = quoin(folder, "predict finished new.csv --probabilities").stdout.trim().split("\n");
    expect(header).toMatch(/^kind,.*apple.*,.*pear.*,.*plum/);
    expect(rows.map((row) => row.split(",").slice(1).map(Number))).toEqual(expected.probabilities.map(near));
    expect(
      quoin(folder, "train finished.kyn --out finished --resume --param epochs=11 --backend interp"),
    ).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("resuming after 10 epochs"),
    });
  });

  test("a run that was killed goes on as PyTorch does from its checkpoint", async () => {
    const folder = tables();
    const line = `train unfinished.kyn --out unfinished --resume --param epochs=${expected.epochs}`;
    expect(quoin(folder, line).status).toBe(0);
    const weights = await load<Record<string, Record<string, Tensor>>>(join(folder, "unfinished/model.safetensors"));
    for (const [name, values] of Object.entries(expected.resumed)) {
      const [layer, part] = name.split(".");
      expect(weights[layer][part].toVector(), name).toEqual(near(values));
    }
  });

  test.each([
    ["finished/run_manifest.json", "predict finished new.csv"],
    ["finished/run_manifest.json", "inspect finished"],
    ["finished/run_manifest.json", "compare finished"],
    ["unfinished/checkpoint.safetensors", "train unfinished.kyn --out unfinished --resume --param epochs=2"],
  ])("%s in a newer format is refused by `%s`, and left as it is", (file, line) => {
    const folder = tables();
    const newer = readFileSync(join(folder, file), "latin1").replace(/(formatVersion\\?": ?)\d/, "$19");
    writeFileSync(join(folder, file), newer, "latin1");
    expect(quoin(folder, line)).toEqual(saying(1, "it has formatVersion 9"));
    expect(readFileSync(join(folder, file), "latin1")).toBe(newer);
  });
});
