// NumPy's `.npz` format: a zip archive of `.npy` files, each unpacked only when it is asked for.
import { notA } from "./impostors.ts";
import { readNpy } from "./npy.ts";
import {
  type ByteSource,
  DataError,
  type Entries,
  type Entry,
  ensureLength,
  head,
  latin1,
  sourceOf,
  viewOf,
} from "./source.ts";

const signatures = { end: 0x06054b50, largeEnd: 0x06064b50, locator: 0x07064b50, member: 0x02014b50 };
const methods = { stored: 0, deflated: 8 };
/** A 32-bit field with this value has its real one in the ZIP64 extension. */
const extended = 0xffffffff;

const damaged = () => new DataError("its zip directory is damaged or missing, as it is in a truncated file");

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
  if (end < 0) throw damaged();
  if (end < 20 || tail.getUint32(end - 20, true) !== signatures.locator) {
    return viewAt(source, tail.getUint32(end + 16, true), tail.getUint32(end + 12, true));
  }
  const large = viewAt(source, wide(tail, end - 12), 56);
  if (large.getUint32(0, true) !== signatures.largeEnd) throw damaged();
  return viewAt(source, wide(large, 48), wide(large, 40));
}

interface Member {
  readonly name: string;
  readonly method: number;
  readonly offset: number;
  readonly length: number;
}

function* membersOf(directory: DataView): Generator<Member> {
  for (let at = 0; at < directory.byteLength; ) {
    if (at + 46 > directory.byteLength || directory.getUint32(at, true) !== signatures.member) throw damaged();
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => directory.getUint16(at + field, true));
    const extraEnd = at + 46 + nameLength + extraLength;
    if (extraEnd > directory.byteLength) throw damaged();
    let extra = at + 46 + nameLength;
    while (extra + 4 <= extraEnd && directory.getUint16(extra, true) !== 1)
      extra += 4 + directory.getUint16(extra + 2, true);
    const [, length, offset] = [24, 20, 42].map((field) => {
      const value = directory.getUint32(at + field, true);
      if (value !== extended) return value;
      extra += 8;
      if (extra + 4 > extraEnd) throw damaged();
      return wide(directory, extra - 4);
    });
    const name = new TextDecoder().decode(new Uint8Array(directory.buffer, at + 46, nameLength));
    yield { name, method: directory.getUint16(at + 10, true), offset, length };
    at = extraEnd + commentLength;
  }
}

export function readNpz(source: ByteSource, inflate: (bytes: Uint8Array) => Uint8Array): Entries {
  if (latin1(head(source, 2)) !== "PK") throw notA("an npz file", source);
  const open = ({ name, method, offset, length }: Member): Entry => {
    const header = viewAt(source, offset, 30);
    const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
    ensureLength(source, start + length, name);
    if (method === methods.stored) return readNpy({ length, read: (from, count) => source.read(start + from, count) });
    if (method === methods.deflated) return readNpy(sourceOf(inflate(source.read(start, length))));
    throw new DataError(`${name} is compressed with zip method ${method}, and Quoin reads only "deflate"`);
  };
  const entries = new Map<string, Entry>();
  for (const member of membersOf(directoryOf(source))) {
    if (!member.name.endsWith(".npy")) continue;
    let opened: Entry | undefined;
    const entry = (): Entry => {
      opened ??= open(member);
      return opened;
    };
    entries.set(member.name.slice(0, -".npy".length), {
      get dtype() {
        return entry().dtype;
      },
      get stored() {
        return entry().stored;
      },
      get shape() {
        return entry().shape;
      },
      read: () => entry().read(),
    });
  }
  return entries;
}
