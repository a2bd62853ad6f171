// The cache's privacy and its bound.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { openPart } from "../../src/disk/cache-folder.ts";
import { cacheBound, cacheSize, noteGrowth } from "../../src/disk/cache-size.ts";
import { diskCache } from "../../src/driver/node/cache.ts";
import { folderWith } from "../support/folder.ts";
import { namesIn } from "./processes.ts";

function cacheIn(root: string) {
  vi.stubEnv("QUOIN_CACHE_DIR", root);
  return diskCache("test");
}

function age(path: string, hours: number): void {
  const then = new Date(Date.now() - hours * 3_600_000);
  fs.utimesSync(path, then, then);
}

const bytes = Uint8Array.of(1, 2, 3);

test("only its user can read it", () => {
  const root = join(folderWith(), "new/cache");
  cacheIn(root).write(["a"], bytes);
  const paths = [root, join(root, "programs"), join(root, "programs", namesIn(root, "programs")[0])];
  expect(paths.map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o700, 0o600]);
});

test.each(["cache/programs", "cache", "."])("it is neither read nor written if others can write to %s", (open) => {
  const root = join(folderWith(), "cache");
  const cache = cacheIn(root);
  cache.write(["a"], bytes);
  fs.chmodSync(join(dirname(root), open), 0o777);
  cache.write(["b"], bytes);
  expect(cache.read(["a"])).toBeUndefined();
  fs.chmodSync(join(dirname(root), open), 0o755);
  expect([cache.read(["a"]), cache.read(["b"])]).toEqual([bytes, undefined]);
});

test("another user's is refused", () => {
  const root = folderWith();
  // Root can give a folder away, and anyone else can pretend to be a third user.
  if (process.geteuid?.() === 0) fs.chownSync(root, 4321, 4321);
  else vi.spyOn(process, "geteuid").mockReturnValue(fs.statSync(root).uid + 1);
  expect(openPart("native", root)).toEqual({ kind: "refused", reason: `${root} belongs to another user` });
});

test("an entry that has become a folder is replaced", () => {
  const root = folderWith();
  const cache = cacheIn(root);
  cache.write(["a"], bytes);
  const path = join(root, "programs", namesIn(root, "programs")[0]);
  fs.rmSync(path);
  fs.mkdirSync(join(path, "inside"), { recursive: true });
  expect(cache.read(["a"])).toBeUndefined();
  cache.write(["a"], bytes);
  expect(cache.read(["a"])).toEqual(bytes);
});

test("it stays within its bound, and keeps what is in use", () => {
  vi.stubEnv("QUOIN_CACHE_SIZE", "100K");
  const root = folderWith();
  const cache = cacheIn(root);
  for (let key = 0; key < 60; key++) {
    cache.write([`${key}`], new Uint8Array(4000));
    for (const path of namesIn(root, "programs").map((name) => join(root, "programs", name))) {
      age(path, 1 + (Date.now() - fs.statSync(path).mtimeMs) / 3_600_000);
    }
    expect(cache.read(["0"])).toBeDefined();
    expect(cacheSize(root)).toBeLessThanOrEqual(100 * 1024);
  }
  const kept = Array.from({ length: 60 }, (_, key) => key).filter((key) => cache.read([`${key}`]));
  expect(kept.length).toBeGreaterThan(20);
  expect(kept.slice(1)).toEqual(kept.slice(1).map((_, place, all) => 60 - all.length + place));
});

test("a trim takes a library with its seal and abandoned scratch, but nothing in use and nothing of the user's", () => {
  vi.stubEnv("QUOIN_CACHE_SIZE", "0");
  const [old, fresh] = ["a", "b"].map((digit) => `${digit.repeat(32)}.so`);
  const hours = { [old]: 2, [`${old}.seal`]: 2, [fresh]: 0, [`${fresh}.seal`]: 99, "notes.txt": 99 };
  const scratch = { "building-gone00": 25, "building-busy00": 2 };
  const files = [...Object.keys(hours), ...Object.keys(scratch).map((name) => `${name}/a.c`)];
  const root = folderWith(Object.fromEntries(files.map((name) => [`native/${name}`, "x"])));
  for (const [name, idle] of Object.entries({ ...hours, ...scratch })) age(join(root, "native", name), idle);
  noteGrowth(root, 1);
  expect(namesIn(root, "native")).toEqual([fresh, `${fresh}.seal`, "building-busy00", "notes.txt"]);
});

test.each([
  ["", 2 ** 30],
  ["5000", 5000],
  ["500M", 500 * 2 ** 20],
  ["1.5 GiB", 1.5 * 2 ** 30],
])("QUOIN_CACHE_SIZE=%s", (written, bound) => {
  vi.stubEnv("QUOIN_CACHE_SIZE", written);
  expect(cacheBound()).toBe(bound);
});
