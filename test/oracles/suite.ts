// Asks a Python program for cases: small Quoin functions, with samples of their arguments and of the right results.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { DType } from "../../src/index.ts";

export interface Leaf {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly values: Float32Array | Float64Array | BigInt64Array;
  /** An expected element `e` is met by any within `absolute + relative * |e|` of it. */
  readonly relative: number;
  readonly absolute: number;
  /** The places where NaN and both infinities are right too, for a reason that the docs give. */
  readonly unsettled: readonly number[];
}

export interface Sample {
  readonly label: string;
  readonly inputs: readonly Leaf[];
  /** The tensors of the result, in order. */
  readonly expected: readonly Leaf[];
}

export interface Case {
  readonly group: string;
  readonly name: string;
  readonly parameters: readonly (readonly [name: string, type: string])[];
  /** The sizes that the types name. */
  readonly sizes: readonly string[];
  readonly result: string;
  readonly where: string;
  readonly body: string;
  readonly samples: readonly Sample[];
}

const arrays = { f32: Float32Array, f64: Float64Array, i64: BigInt64Array };

interface StoredLeaf {
  readonly stored: keyof typeof arrays;
  readonly start: number;
  readonly end: number;
}

const isStoredLeaf = (value: unknown): value is StoredLeaf =>
  typeof value === "object" && value !== null && "stored" in value;

/** `More` is what the module writes beside its cases. */
export function readSuite<More = unknown>(python: string, module: string): { cases: readonly Case[] } & More {
  const folder = mkdtempSync(join(tmpdir(), "quoin-oracle-"));
  try {
    const cwd = fileURLToPath(new URL(".", import.meta.url));
    execFileSync(python, ["-B", "-m", module, folder], { cwd, stdio: ["ignore", "inherit", "pipe"] });
    const elements = readFileSync(join(folder, "elements"));
    const withValues = (leaf: StoredLeaf) => ({
      ...leaf,
      values: new arrays[leaf.stored](new Uint8Array(elements.subarray(leaf.start, leaf.end)).buffer),
    });
    const index = readFileSync(join(folder, "index.json"), "utf8");
    return JSON.parse(index, (_, value) => (isStoredLeaf(value) ? withValues(value) : value));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
