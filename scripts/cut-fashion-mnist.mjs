// Cuts the slice in examples/fashion-mnist from the full set: the first rows of each file, unchanged.
// Usage: node scripts/cut-fashion-mnist.mjs [FOLDER]
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const folder = process.argv[2] ?? "/usr/share/datasets/fashion-mnist";
const rowsToKeep = { train: 5000, t10k: 1000 };

for (const [part, rows] of Object.entries(rowsToKeep)) {
  for (const name of [`${part}-images-idx3-ubyte.gz`, `${part}-labels-idx1-ubyte.gz`]) {
    const whole = gunzipSync(readFileSync(join(folder, name)));
    const headerBytes = 4 + 4 * whole[3];
    const rowBytes = (whole.length - headerBytes) / whole.readUInt32BE(4);
    const slice = whole.subarray(0, headerBytes + rows * rowBytes);
    slice.writeUInt32BE(rows, 4);
    writeFileSync(new URL(`../examples/fashion-mnist/${name}`, import.meta.url), gzipSync(slice, { level: 9 }));
  }
}
