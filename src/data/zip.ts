// Zip archives, with ZIP64, read and written in pieces. fflate inflates. The directory is read here, because the
// libraries that can seek in an archive of any size are asynchronous, and a compiled program cannot wait for them.

import { Inflate } from "fflate/browser";
import { viewOf } from "../base/bytes.ts";
import { limits } from "../base/limits.ts";
import { crc32 } from "./crc.ts";
import { type ByteSource, DataError, ensureLength, ensureWithin, truncated } from "./source.ts";

const signatures = {
  local: 0x04034b50,
  member: 0x02014b50,
  end: 0x06054b50,
  largeEnd: 0x06064b50,
  locator: 0x07064b50,
};
const methods = { stored: 0, deflated: 8 };
/** A 32-bit field with this value has its real one in the ZIP64 extension. */
const extended = 0xffffffff;
/** Deflate shrinks nothing by more than this. */
const maxRatio = 1032;

const damaged = () => new DataError("its zip directory is damaged");

function viewAt(source: ByteSource, offset: number, length: number): DataView {
  ensureLength(source, offset + length, "the archive");
  return viewOf(source.read(offset, length));
}

const wide = (view: DataView, offset: number): number => Number(view.getBigUint64(offset, true));

function directoryOf(source: ByteSource): DataView {
  const tailLength = Math.min(source.length, 2 ** 16 + 42);
  const tail = viewAt(source, source.length - tailLength, tailLength);
  let end = tailLength - 22;
  while (end >= 0 && tail.getUint32(end, true) !== signatures.end) end--;
  if (end < 0) throw truncated("the directory at the end of the archive is missing");
  const directoryAt = (offset: number, length: number) => {
    if (offset + length <= source.length) ensureWithin(limits.directoryBytes, length, "its zip directory");
    return viewAt(source, offset, length);
  };
  if (end < 20 || tail.getUint32(end - 20, true) !== signatures.locator) {
    return directoryAt(tail.getUint32(end + 16, true), tail.getUint32(end + 12, true));
  }
  const large = viewAt(source, wide(tail, end - 12), 56);
  if (large.getUint32(0, true) !== signatures.largeEnd) throw damaged();
  return directoryAt(wide(large, 48), wide(large, 40));
}

export interface Member {
  readonly name: string;
  readonly method: number;
  readonly offset: number;
  readonly packedLength: number;
  readonly length: number;
  readonly checksum: number;
}

export function* membersOf(source: ByteSource): Generator<Member> {
  const directory = directoryOf(source);
  for (let at = 0; at < directory.byteLength; ) {
    if (at + 46 > directory.byteLength || directory.getUint32(at, true) !== signatures.member) throw damaged();
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => directory.getUint16(at + field, true));
    const extraEnd = at + 46 + nameLength + extraLength;
    if (extraEnd > directory.byteLength) throw damaged();
    let extra = at + 46 + nameLength;
    while (extra + 4 <= extraEnd && directory.getUint16(extra, true) !== 1)
      extra += 4 + directory.getUint16(extra + 2, true);
    const [length, packedLength, offset] = [24, 20, 42].map((field) => {
      const value = directory.getUint32(at + field, true);
      if (value !== extended) return value;
      extra += 8;
      if (extra + 4 > extraEnd) throw damaged();
      return wide(directory, extra - 4);
    });
    const name = new TextDecoder().decode(new Uint8Array(directory.buffer, at + 46, nameLength));
    yield {
      name,
      method: directory.getUint16(at + 10, true),
      checksum: directory.getUint32(at + 16, true),
      offset,
      packedLength,
      length,
    };
    at = extraEnd + commentLength;
  }
}

/** The first pieces are small, since often only a header is wanted. */
function* unpack(source: ByteSource, start: number, member: Member): Generator<Uint8Array, void> {
  const { method, packedLength } = member;
  const inflated: Uint8Array[] = [];
  const inflater = method === methods.deflated && new Inflate((piece) => void inflated.push(piece));
  const room = new Uint8Array(Math.min(packedLength, inflater ? 0 : 2 ** 19));
  let [checksum, length] = [0, 0];
  for (let done = 0, step = 2 ** 9; done < packedLength; step = Math.min(2 * step, inflater ? 2 ** 15 : room.length)) {
    const count = Math.min(step, packedLength - done);
    const packed = source.read(start + done, count, inflater ? undefined : room.subarray(0, count));
    done += count;
    try {
      if (inflater) inflater.push(packed, done === packedLength);
    } catch {
      throw new DataError("its compressed data are damaged");
    }
    for (const piece of inflater ? inflated.splice(0) : [packed]) {
      checksum = crc32(piece, checksum);
      length += piece.length;
      if (length >= member.length && checksum !== member.checksum)
        throw new DataError("it is damaged: its checksum is wrong");
      yield piece;
    }
  }
}

/** A member is unpacked as it is read, so to go back in it is to start again. */
export function openMember(source: ByteSource, member: Member): ByteSource {
  const { method, offset, packedLength, length } = member;
  const header = viewAt(source, offset, 30);
  if (header.getUint32(0, true) !== signatures.local || length > maxRatio * packedLength) throw damaged();
  if (header.getUint16(6, true) & 1) throw new DataError("it is encrypted");
  if (!Object.values(methods).includes(method)) {
    throw new DataError(`it is compressed with zip method ${method}, and Quoin reads only "deflate"`);
  }
  const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
  ensureLength(source, start + packedLength, "it");
  let cursor: { readonly pieces: Iterator<Uint8Array, void>; piece: Uint8Array; start: number } | undefined;
  return {
    length,
    read(from, count, room = new Uint8Array(count)) {
      if (!cursor || from < cursor.start)
        cursor = { pieces: unpack(source, start, member), piece: new Uint8Array(), start: 0 };
      for (let done = 0; done < count; ) {
        const part = cursor.piece.subarray(from + done - cursor.start, from + count - cursor.start);
        room.set(part, done);
        done += part.length;
        if (done === count) break;
        const next = cursor.pieces.next();
        if (next.done) throw new DataError("its compressed data end too early");
        cursor.start += cursor.piece.length;
        cursor.piece = next.value;
      }
      if (from + count === length) cursor = undefined;
      return room;
    },
  };
}

type Field = readonly [bytes: 2 | 4 | 8, value: number];

function record(...fields: readonly Field[]): Uint8Array {
  const bytes = fields.flatMap(([width, value]) =>
    Array.from({ length: width }, (_, byte) => (value / 256 ** byte) % 256),
  );
  return Uint8Array.from(bytes);
}

const lengthOf = (pieces: readonly Uint8Array[]): number => pieces.reduce((sum, { length }) => sum + length, 0);

/** Members are stored as they are, and always with ZIP64 sizes, so that large and small archives take one path. */
export function writeZip(members: ReadonlyMap<string, readonly Uint8Array[]>): Uint8Array[] {
  const [version, namesAreUtf8, firstDayOf1980] = [45, 0x800, 0x21];
  const [body, directory]: Uint8Array[][] = [[], []];
  let offset = 0;
  for (const [text, pieces] of members) {
    const [name, length] = [new TextEncoder().encode(text), lengthOf(pieces)];
    const checksum = pieces.reduce((sum, piece) => crc32(piece, sum), 0);
    const kind: Field[] = [
      [2, version],
      [2, namesAreUtf8],
      [2, methods.stored],
      [2, 0],
      [2, firstDayOf1980],
    ];
    const common: Field[] = [...kind, [4, checksum], [4, extended], [4, extended], [2, name.length]];
    const local = [
      record([4, signatures.local], ...common, [2, 20]),
      name,
      record([2, 1], [2, 16], [8, length], [8, length]),
    ];
    body.push(...local, ...pieces);
    directory.push(
      record([4, signatures.member], [2, version], ...common, [2, 28], [2, 0], [2, 0], [2, 0], [4, 0], [4, extended]),
      name,
      record([2, 1], [2, 24], [8, length], [8, length], [8, offset]),
    );
    offset += lengthOf(local) + length;
  }
  const [count, length] = [members.size, lengthOf(directory)];
  const [fewCount, nearOffset] = [Math.min(count, 0xffff), Math.min(offset, extended)];
  const end = record([4, signatures.end], [4, 0], [2, fewCount], [2, fewCount], [4, length], [4, nearOffset], [2, 0]);
  // NumPy knows an archive with no members only by its plain end.
  if (count === 0) return [end];
  return [
    ...body,
    ...directory,
    record(
      [4, signatures.largeEnd],
      [8, 44],
      [2, version],
      [2, version],
      [8, 0],
      [8, count],
      [8, count],
      [8, length],
      [8, offset],
    ),
    record([4, signatures.locator], [4, 0], [8, offset + length], [4, 1]),
    end,
  ];
}
