// How far compressed data may expand: a small file must not be able to fill the memory.
import { Gunzip } from "fflate/browser";
import { limits, showBytes } from "../base/limits.ts";
import { DataError } from "./source.ts";

/** The longest array of bytes under Node 20. */
const longestArray = 2 ** 32;

export const mostUnpacked = (packedBytes: number): number =>
  Math.max(limits.unpackedBytes, limits.unpackedRatio * packedBytes);

export const expandsTooFar = (help: string): DataError =>
  new DataError(
    `it unpacks to more than ${showBytes(limits.unpackedBytes)} and ${limits.unpackedRatio} times its size, which is the limit`,
    [`help: if it is meant to, ${help}`],
    "E1002",
  );

/** `inflate` gives nothing if there would be more than `most` bytes. */
export function gunzip(gzip: Uint8Array, inflate: (gzip: Uint8Array, most: number) => Uint8Array | undefined) {
  const most = mostUnpacked(gzip.length);
  const bytes = inflate(gzip, Math.min(most, longestArray));
  if (bytes) return bytes;
  const help = "unpack it with `gunzip` first";
  throw most <= longestArray ? expandsTooFar(help) : new DataError(`it is too large to unpack in memory: ${help}`);
}

/** For where there is no zlib. It goes in steps, since fflate would otherwise believe the stated length. */
export function inflateInSteps(gzip: Uint8Array, most: number): Uint8Array | undefined {
  const [pieces, step] = [[] as Uint8Array[], 2 ** 14];
  let length = 0;
  const stream = new Gunzip((piece) => {
    pieces.push(piece);
    length += piece.length;
  });
  try {
    for (let at = 0; at < gzip.length && length <= most; at += step) {
      stream.push(gzip.subarray(at, at + step), at + step >= gzip.length);
    }
  } catch {
    throw new DataError("its compressed data are damaged or end too early");
  }
  if (length > most) return undefined;
  const bytes = new Uint8Array(length);
  for (const piece of pieces.reverse()) {
    length -= piece.length;
    bytes.set(piece, length);
  }
  return bytes;
}
