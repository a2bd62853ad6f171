import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Layout } from "../../src/abi/layout.ts";
import { type DType, dtypes, type HostTensor } from "../../src/base/dtype.ts";
import { decodeHalf, encodeHalf } from "../../src/base/half.ts";
import { convert, elementsFrom } from "../../src/data/elements.ts";
import { sourceOf } from "../../src/data/source.ts";
import { writeZip } from "../../src/data/zip.ts";
import { nodeEffectHost as host } from "../../src/driver/node/effects.ts";
import { RuntimeError } from "../../src/runtime/error.ts";
import { loadUntyped, naming, saveValue } from "../../src/runtime/files/index.ts";
import { headerFault, loadLeaves } from "../../src/runtime/files/load.ts";
import { showValue } from "../../src/runtime/format.ts";
import { fromLeaves, inMemory } from "../../src/runtime/value.ts";
import { readDim } from "../dims/read.ts";
import { scratchFolder } from "../support/folder.ts";

const scratch = scratchFolder();

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

function written(name: string, contents: Uint8Array | string): string {
  writeFileSync(join(scratch, name), contents);
  return join(scratch, name);
}

const hostTensor = (dtype: DType, shape: number[], values: number[]): HostTensor => ({
  dtype,
  shape,
  data: elementsFrom(dtype, values),
});
const counting = (dtype: DType) => hostTensor(dtype, [2, 3, 4], [...Array(24).keys()]);

const tensor = (dtype: DType, ...shape: string[]): Layout => ({ kind: "tensor", dtype, shape: shape.map(readDim) });
const index = (bound: string, size: string): Layout => ({
  kind: "tensor",
  dtype: "i64",
  shape: [readDim(size)],
  bound: readDim(bound),
});
const sized = (sizes: string, inner: Layout): Layout => ({ kind: "sized", sizes: [...sizes], inner });
const array = (element: Layout, length?: string): Layout => ({
  kind: "array",
  element,
  length: length ? readDim(length) : undefined,
});
const record = (fields: Record<string, Layout>): Layout => ({
  kind: "record",
  name: "R",
  fields: Object.entries(fields).map(([name, layout]) => ({ name, layout })),
});

const leavesOf = (path: string, layout: Layout) =>
  naming("load", undefined, () => loadLeaves(host, path, layout, new Map([["K", 3]])).map(inMemory));
const shown = (path: string, layout: Layout) => showValue(fromLeaves(layout, leavesOf(path, layout)), layout);

function complaint(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (error instanceof RuntimeError) return [error.code, error.message, ...error.notes].join("\n");
    throw error;
  }
  throw new Error("it did not fail");
}

describe("reads what others wrote", () => {
  test.each<[string, unknown]>([
    ["plain.npy", counting("f32")],
    ["fortran-big-endian.npy", counting("f64")],
    ["u16.npy", counting("i32")],
    ["f16.npy", counting("f16")],
    ["version2.npy", counting("i32")],
    ["scalar.npy", hostTensor("bool", [], [1])],
    ["shorts.idx", counting("i16")],
    ["labels-idx1-ubyte.gz", hostTensor("u8", [4], [9, 0, 3, 1])],
    ["stored.npz", { a: counting("f32"), b: hostTensor("i64", [2], [1, 2]) }],
    ["compressed.npz", { a: counting("f32"), b: hostTensor("i64", [2], [1, 2]) }],
  ])("%s", (name, expected) => {
    expect(loadUntyped(host, fixture(name))).toEqual(expected);
    if (name.endsWith(".gz")) return;
    expect(loadUntyped(host, written(`${name}.gz`, gzipSync(readFileSync(fixture(name)))))).toEqual(expected);
  });

  test.each(["model.safetensors", "sharded", "sharded/model.safetensors.index.json"])("%s", (name) => {
    expect(loadUntyped(host, fixture(name))).toEqual({
      blocks: [0, 6].map((start) => ({
        weight: hostTensor(
          "f32",
          [2, 3],
          [0, 1, 2, 3, 4, 5].map((n) => start + n),
        ),
      })),
      scale: hostTensor("bf16", [3], [0.1, -2.5, 1e10]),
      step: hostTensor("i64", [], [7]),
    });
  });

  test.each(["f16", "bf16"] as const)("%s converts as in PyTorch", (dtype) => {
    const file = loadUntyped(host, fixture("halves.safetensors")) as Record<string, HostTensor>;
    expect(convert(file.single, dtype)).toEqual(file[dtype]);
    expect(convert(file[dtype], "f32")).toEqual(file[`${dtype}_widened`]);
  });

  test.each(["f16", "bf16"] as const)("%s converts in bulk as it does one element at a time", (dtype) => {
    const every = Uint16Array.from({ length: 2 ** 16 }, (_, bits) => bits);
    const widened = convert({ dtype, shape: [every.length], data: every }, "f32").data;
    expect(Array.from(every).filter((bits) => !Object.is(widened[bits], decodeHalf(dtype, bits)))).toEqual([]);
    // Ties, and their neighbours, under every sign and exponent.
    for (const low of [0, 0x0fff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xf000]) {
      const data = new Float32Array(Uint32Array.from(every, (high) => high * 2 ** 16 + low).buffer);
      const narrowed = convert({ dtype: "f32", shape: [data.length], data }, dtype).data;
      expect(data.findIndex((value, at) => narrowed[at] !== encodeHalf(dtype, value))).toBe(-1);
    }
  });
});

describe("loads by type", () => {
  const blocks = (length: string, ...shape: string[]) =>
    record({ blocks: array(record({ weight: tensor("f32", ...shape) }), length) });
  const json = written(
    "settings.json",
    '{"name": "é", "rate": 0.5, "ids": [1, 2], "rows": [[1], [2, 3]], "on": true, "extra": null}',
  );

  test.each<[string, Layout, string]>([
    [fixture("labels-idx1-ubyte.gz"), sized("N", index("10", "N")), "[9, 0, 3, 1]"],
    [fixture("vector.npy"), tensor("i16", "K"), "[3, -1, 7]"],
    [
      fixture("model.safetensors"),
      record({ scale: tensor("f32", "3"), step: tensor("i32") }),
      "R { scale: [0.100097656, -2.5, 9999221000], step: 7 }",
    ],
    [written("notes.txt", "hé"), sized("N", tensor("u8", "N")), "[104, 195, 169]"],
    [written("notes.txt", "hé"), { kind: "text" }, "hé"],
    [
      json,
      record({
        name: { kind: "text" },
        rate: tensor("f32"),
        ids: index("3", "2"),
        rows: array(sized("N", tensor("f32", "N"))),
        on: tensor("bool"),
      }),
      'R { name: "é", rate: 0.5, ids: [1, 2], rows: [[1], [2, 3]], on: true }',
    ],
  ])("%#", (path, layout, expected) => expect(shown(path, layout)).toBe(expected));

  test("decides sizes from shapes, lengths and the greatest index", () => {
    const sizes = (name: string, layout: Layout, count: number) =>
      showValue(leavesOf(fixture(name), layout).slice(0, count));
    expect(sizes("model.safetensors", sized("LAB", blocks("L", "A * B", "2 * B + 1")), 3)).toBe("[2, 2, 1]");
    expect(sizes("labels-idx1-ubyte.gz", sized("CN", index("C", "N")), 2)).toBe("[10, 4]");
  });

  test.each<[string, Layout, ...string[]]>([
    [
      "model.safetensors",
      blocks("2", "3", "2"),
      "E1601",
      "`blocks.0.weight` is f32[2, 3], but f32[3, 2]",
      "transposed",
    ],
    ["model.safetensors", blocks("3", "2", "3"), "`blocks` has 2 entries, but 3"],
    ["model.safetensors", sized("N", blocks("2", "N", "N")), "N = 2"],
    ["model.safetensors", sized("AB", blocks("2", "A * B", "3")), "does not decide"],
    ["model.safetensors", record({ sacle: tensor("f32", "3") }), "no `sacle`", "did you mean `scale`"],
    ["model.safetensors", sized("L", record({ layers: array(tensor("f32"), "L") })), "did you mean `blocks`"],
    ["model.safetensors", tensor("f32", "3"), "not one value", "`blocks.0.weight`"],
    ["plain.npy", record({ a: tensor("f32") }), "one tensor, f32[2, 3, 4]"],
    ["plain.npy", tensor("i32", "2", "3", "4"), "convert it with `as i32`"],
    ["plain.npy", tensor("f32", "24"), "f32[2, 3, 4], but f32[24]"],
    ["complex.npy", tensor("f32", "2"), "'<c8'"],
    ["labels-idx1-ubyte.gz", index("9", "4"), "holds 9 at position 0", "index<9>"],
    ["vector.npy", index("9", "3"), "holds -1 at position 1"],
    ["vector.npy", tensor("u8", "3"), "holds -1", "0..=255"],
  ])("refuses %s, case %#", (name, layout, ...phrases) => {
    const text = complaint(() => leavesOf(fixture(name), layout));
    for (const phrase of phrases) expect(text).toContain(phrase);
  });

  test("checks a header without reading the elements, and with sizes left open", () => {
    const bytes = readFileSync(fixture("halves.safetensors"));
    let count = 0;
    const read = (offset: number, length: number) => {
      count += length;
      return sourceOf(bytes).read(offset, length);
    };
    const counted = { ...host, open: () => ({ length: bytes.length, read }) };
    expect(headerFault(counted, "a.safetensors", record({ single: tensor("f32", "N") }))).toBeUndefined();
    expect(count).toBeLessThan(500);
    expect(headerFault(counted, "a.safetensors", record({ single: tensor("f32", "5") }))?.code).toBe("E1601");
  });
});

describe("names a bad file", () => {
  const cut = (name: string, count: number) =>
    written(`cut${count}-${name}`, readFileSync(fixture(name)).subarray(0, -count));

  test.each([
    [join(scratch, "absent.npy"), "no such file"],
    [scratch, "it is a folder"],
    [cut("plain.npy", 1), "truncated: its tensor, f32[2, 3, 4], needs 224 bytes, and the file has 223"],
    [cut("plain.npy", 200), "truncated: its header"],
    [cut("model.safetensors", 1), "truncated"],
    [cut("shorts.idx", 2), "truncated"],
    [cut("stored.npz", 30), "truncated"],
    [cut("labels-idx1-ubyte.gz", 9), "truncated"],
    [written("empty.npy", ""), "it is empty"],
    [written("pointer.safetensors", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS"],
    [written("page-idx3-ubyte.gz", "<!DOCTYPE html>"), "web page"],
    [written("renamed.safetensors", readFileSync(fixture("plain.npy"))), "it is an npy file"],
    [written("broken.json", '{\n"a": 1,,}'), "not valid JSON (line 2)"],
    [written("cut.json", '{"a": [1, '), "truncated"],
  ])("%#: %s", (path, phrase) => {
    const text = complaint(() => loadUntyped(host, path));
    expect(text).toContain(path);
    expect(text).toContain(phrase);
  });

  const zipOf = (name: string) => Buffer.concat(writeZip(new Map([[name, [Uint8Array.of(0x80, 2, 0x7d)]]])));
  test.each<[string, string | Uint8Array]>([
    ["it is empty", ""],
    ["Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"],
    ["web page", "\n<!doctype html>\n<html><title>404</title></html>"],
    ["server's error message", "Entry not found"],
    ["unfinished download", new Uint8Array(4096)],
    ["PyTorch pickle", zipOf("archive/data.pkl")],
    ["PyTorch pickle", Uint8Array.of(0x80, 2, 0x8a, 10, 0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20, 0x6a, 0xa8, 0x50, 0x19)],
    ["Excel workbook", zipOf("[Content_Types].xml")],
  ])("in every format: %s", (phrase, contents) => {
    const endings = ["npy", "npz", "safetensors", "safetensors.index.json", "json", "idx", "csv", "csv.gz", "pt"];
    for (const ending of endings) {
      expect(
        complaint(() => loadUntyped(host, written(`impostor.${ending}`, contents))),
        ending,
      ).toContain(phrase);
    }
  });

  test.each(["stored.npz", "compressed.npz"])("a changed element of %s", (name) => {
    const bytes = readFileSync(fixture(name));
    bytes[bytes.indexOf("PK", 4) - 6] ^= 4;
    expect(complaint(() => loadUntyped(host, written(name, bytes)))).toMatch(/member "a.npy".*damaged/);
  });

  test("one that is replaced while it is read", () => {
    const path = written("replaced.npy", readFileSync(fixture("plain.npy")));
    const leaves = loadLeaves(host, path, tensor("f32", "2", "3", "4"), new Map());
    saveValue(host, path, counting("f32"));
    expect(() => leaves.map(inMemory)).toThrow("changed while it was being read");
  });

  test("whichever bytes are damaged", () => {
    const names = ["fortran-big-endian.npy", "model.safetensors", "shorts.idx", "stored.npz", "compressed.npz"];
    const edits = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 0, max: 255 })), { minLength: 1, maxLength: 4 });
    const property = fc.property(fc.constantFrom(...names), edits, (name, changes) => {
      const bytes = readFileSync(fixture(name));
      for (const [position, byte] of changes) bytes[position % bytes.length] = byte;
      try {
        loadUntyped({ ...host, open: () => sourceOf(bytes) }, name);
      } catch (error) {
        expect(error).toBeInstanceOf(RuntimeError);
        expect(String(error)).not.toContain("too large (");
      }
    });
    fc.assert(property, { numRuns: 2000, seed: 1 });
  });
});

describe("saves", () => {
  test.each(["plain.npy", "f16.npy", "scalar.npy", "vector.npy"])(
    "%s as NumPy does, but for the header's padding",
    (name) => {
      saveValue(host, name, loadUntyped(host, fixture(name)), scratch);
      const squeezed = (path: string) => readFileSync(path, "latin1").slice(10).replace(/ +\n/, "");
      expect(squeezed(join(scratch, name))).toBe(squeezed(fixture(name)));
    },
  );

  test("every element type, nested, with text", () => {
    const value = {
      all: dtypes.map((dtype) => hostTensor(dtype, [3], [1, 0, 1])),
      none: hostTensor("f32", [0, 2], []),
    };
    saveValue(host, "all.safetensors", { ...value, title: "é" }, scratch);
    expect(loadUntyped(host, join(scratch, "all.safetensors"))).toEqual(value);
    expect(shown(join(scratch, "all.safetensors"), record({ title: { kind: "text" } }))).toBe('R { title: "é" }');
  });

  test("nothing when it fails", () => {
    const path = written("kept.npy", "before");
    expect(complaint(() => saveValue(host, path, { a: counting("f32") }))).toContain("holds one tensor");
    expect(complaint(() => saveValue(host, "nowhere/a.npy", counting("f32"), scratch))).toContain("there is no folder");
    expect(complaint(() => saveValue(host, "a.pt", counting("f32"), scratch))).toContain(".safetensors");
    expect(() => host.writeFile(path, [new Uint8Array(4), null as never])).toThrow();
    expect(readFileSync(path, "utf8")).toBe("before");
    expect(readdirSync(scratch).filter((name) => name.endsWith(".tmp"))).toEqual([]);
  });
});
