// NumPy's `.npy` format.

import { bytePieces, viewOf } from "../base/bytes.ts";
import type { HostTensor } from "../base/dtype.ts";
import { limits } from "../base/limits.ts";
import { isSize } from "../base/untyped.ts";
import { convert } from "./elements.ts";
import { notA } from "./impostors.ts";
import {
  type ByteSource,
  DataError,
  type Entry,
  ensureLength,
  ensureWithin,
  head,
  latin1,
  startsWith,
} from "./source.ts";
import { entryAt, isStoredType, storedBytes, unreadableEntry } from "./stored.ts";

const magic = [0x93, ...new TextEncoder().encode("NUMPY")];
const alignment = 64;

export const isNpy = (source: ByteSource): boolean => startsWith(head(source, magic.length), magic);

export function readNpy(source: ByteSource): Entry {
  if (!isNpy(source)) throw notA("an npy file", source);
  ensureLength(source, 12, "its header");
  const start = viewOf(head(source, 12));
  const version = start.getUint8(6);
  if (version < 1 || version > 3) throw new DataError(`it is npy version ${version}, and Quoin reads versions 1 to 3`);
  const [offset, length] = version === 1 ? [10, start.getUint16(8, true)] : [12, start.getUint32(8, true)];
  ensureLength(source, offset + length, "its header");
  ensureWithin(limits.npyHeaderBytes, length, "its header");
  const header = latin1(source.read(offset, length));

  if (/['"]descr['"]:\s*\[/.test(header)) throw new DataError("it holds a structured array, not a tensor of numbers");
  const type = /['"]descr['"]:\s*['"]([<>|=]?)(\w)([^'"]*)['"]/.exec(header);
  const order = /['"]fortran_order['"]:\s*(True|False)/.exec(header);
  const sizes = /['"]shape['"]:\s*\(([\d\sL,]*)\)/.exec(header);
  const shape = (sizes?.[1].match(/\d+/g) ?? []).map(Number);
  if (!type || !order || !sizes || !shape.every(isSize)) throw new DataError("its npy header is damaged");

  const [, endianness, letter, width] = type;
  const stored = letter === "b" && width === "1" ? "bool" : `${letter}${Number(width) * 8}`;
  if (letter === "O") return unreadableEntry("object (a Python pickle)", shape);
  if (!isStoredType(stored)) return unreadableEntry(`'${endianness}${letter}${width}'`, shape);
  const encoding = { stored, shape, isBigEndian: endianness === ">", isColumnMajor: order[1] === "True" };
  return entryAt(source, offset + length, encoding);
}

/** The file, in pieces. NumPy has no `bf16`, so that is written as `f32`. */
export function writeNpy(tensor: HostTensor): Uint8Array[] {
  const { dtype, shape, data } = tensor.dtype === "bf16" ? convert(tensor, "f32") : tensor;
  const width = storedBytes(dtype);
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const fields = `{'descr': '${width === 1 ? "|" : "<"}${dtype[0]}${width}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const length = Math.ceil((fields.length + 11) / alignment) * alignment - 10;
  const start = Uint8Array.of(...magic, 1, 0, length % 256, length >> 8);
  return [start, new TextEncoder().encode(`${fields.padEnd(length - 1)}\n`), ...bytePieces(data)];
}
