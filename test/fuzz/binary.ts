// Data files that are built field by field, now and then with a field that is wrong, and then perhaps damaged.
import { gzipSync, zipSync } from "fflate/browser";
import { viewOf } from "../../src/base/bytes.ts";
import { elementCount } from "../../src/base/dtype.ts";
import { writeZip } from "../../src/data/zip.ts";
import type { Dice } from "../support/dice.ts";
import { mutatedText } from "./text.ts";

const edges = [
  0,
  1,
  2,
  127,
  128,
  255,
  2 ** 15,
  2 ** 16 - 1,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
  2 ** 53,
  2 ** 63,
];

const rarely = <T>(dice: Dice, usual: T, odd: () => T): T => (dice.below(8) === 0 ? odd() : usual);

const shapeOf = (dice: Dice): number[] =>
  Array.from({ length: rarely(dice, dice.below(4), () => dice.pick([9, 70, 255])) }, (_, axis) =>
    rarely(dice, axis < 4 ? dice.below(5) : 1, () => dice.pick(edges)),
  );

/** As many bytes as the shape needs, where that is few. */
function elements(dice: Dice, shape: readonly number[], width: number): Uint8Array {
  const needed = elementCount(shape) * width;
  const length = rarely(dice, needed < 5000 ? needed : 0, () => dice.below(100));
  return Uint8Array.from({ length }, () => dice.below(256));
}

const text = (dice: Dice, header: string): Buffer =>
  Buffer.from(rarely(dice, header, () => mutatedText(dice, [header])));

function littleEndian(value: number, width: number): Uint8Array {
  const bytes = new Uint8Array(8);
  viewOf(bytes).setBigUint64(0, BigInt(value), true);
  return bytes.subarray(0, width);
}

const withLength = (dice: Dice, width: number, header: Uint8Array): Uint8Array[] => [
  littleEndian(
    rarely(dice, header.length, () => dice.pick(edges)),
    width,
  ),
  header,
];

export function npy(dice: Dice): Uint8Array {
  const [shape, version] = [shapeOf(dice), dice.pick([1, 1, 1, 2, 3])];
  const width = rarely(dice, dice.pick([1, 2, 4, 8]), () => dice.pick([0, 3, 16]));
  const type = `${dice.pick([..."<<>|="])}${dice.pick([..."fffiiuubcOU"])}${width}`;
  const header = `{'descr': '${type}', 'fortran_order': ${dice.pick(["True", "False"])}, 'shape': (${shape}), }\n`;
  return Buffer.concat([
    Buffer.from([0x93, ...Buffer.from("NUMPY"), version, 0]),
    ...withLength(dice, version === 1 ? 2 : 4, text(dice, header)),
    elements(dice, shape, width),
  ]);
}

export function idx(dice: Dice): Uint8Array {
  const shape = shapeOf(dice);
  const [code, width] = dice.pick([8, 9, 10, 11, 12, 13, 14].map((code, k) => [code, [1, 1, 1, 2, 4, 4, 8][k]]));
  const sizes = shape.map((size) => littleEndian(size, 4).reverse());
  return Buffer.concat([Uint8Array.of(0, 0, code, shape.length), ...sizes, elements(dice, shape, width)]);
}

const nameParts = ["a", "b", "0", "1", "", "__proto__", "constructor", "length", "data", "shape", "dtype", "é"];

const nameOf = (dice: Dice): string =>
  Array.from({ length: rarely(dice, 1 + dice.below(3), () => dice.pick([40, 40, 40, 3000])) }, () =>
    dice.pick(nameParts),
  ).join(".");

const widths = { BOOL: 1, U8: 1, I8: 1, I16: 2, U16: 2, F16: 2, BF16: 2, I32: 4, F32: 4, U64: 8, F64: 8, F8_E4M3: 1 };

export function safetensors(dice: Dice): Uint8Array {
  const [fields, pieces]: [[string, unknown][], Uint8Array[]] = [[], []];
  const orOdd = (value: unknown) =>
    dice.below(30) > 0 ? value : dice.pick([null, -1, 0.5, "F32", [], [[]], {}, [-8, 0], [8, 0]]);
  for (let [count, offset] = [dice.below(4), 0]; count > 0; count--) {
    const [[dtype, width], shape] = [dice.pick(Object.entries(widths)), shapeOf(dice)];
    const bytes = elements(dice, shape, width);
    const offsets = [offset, offset + bytes.length];
    fields.push([nameOf(dice), orOdd({ dtype: orOdd(dtype), shape: orOdd(shape), data_offsets: orOdd(offsets) })]);
    pieces.push(bytes);
    offset += bytes.length;
  }
  // Metadata may name a tensor, as it does for tied weights.
  if (dice.below(2)) fields.push(["__metadata__", orOdd({ [nameOf(dice)]: orOdd(fields[0]?.[0]) })]);
  return Buffer.concat([...withLength(dice, 8, text(dice, JSON.stringify(Object.fromEntries(fields)))), ...pieces]);
}

/** Checksums are right, so that a member's own faults are reached. Then a field of the archive may be changed. */
export function npz(dice: Dice): Uint8Array {
  const members = Array.from(
    { length: dice.below(4) },
    () => [nameOf(dice) + rarely(dice, ".npy", () => ".txt"), npy(dice)] as const,
  );
  const archive = dice.below(2)
    ? zipSync(Object.fromEntries(members), { level: dice.pick([0, 6] as const), mtime: "2000-01-02" })
    : Buffer.concat(writeZip(new Map(members.map(([name, bytes]) => [name, [bytes]]))));
  const records = [...archive.keys()].filter((at) => archive[at] === 0x50 && archive[at + 1] === 0x4b);
  if (dice.below(2)) overwrite(dice, archive, dice.pick(records) + 2 * dice.below(40));
  return archive;
}

function overwrite(dice: Dice, bytes: Uint8Array, at: number): void {
  const value = dice.pick([dice.pick(edges), dice.below(256), dice.below(bytes.length)]);
  if (at < bytes.length) bytes.set(littleEndian(value, Math.min(dice.pick([1, 2, 4, 8]), bytes.length - at)), at);
}

function cutOrChanged(dice: Dice, bytes: Uint8Array): Uint8Array {
  if (dice.below(4) === 0) overwrite(dice, bytes, dice.below(bytes.length));
  return rarely(dice, bytes, () => bytes.subarray(0, dice.below(bytes.length)));
}

/** Any file may be gzipped, and be damaged inside or outside of that. */
export function damaged(dice: Dice, whole: Uint8Array): Uint8Array {
  const bytes = cutOrChanged(dice, whole);
  return rarely(dice, bytes, () => cutOrChanged(dice, gzipSync(bytes, { mtime: 0 })));
}
