// NumPy's `.npz` format: a zip archive of `.npy` files, each unpacked only when it is asked for.

import type { HostTensor } from "../base/dtype.ts";
import { notA } from "./impostors.ts";
import { readNpy, writeNpy } from "./npy.ts";
import {
  type ByteSource,
  DataError,
  type Entries,
  type Entry,
  ensureName,
  head,
  latin1,
  showNames,
  within,
} from "./source.ts";
import { expandsTooFar, mostUnpacked } from "./unpacking.ts";
import { type Member, membersOf, openMember, writeZip } from "./zip.ts";

const extension = ".npy";

/** The name of the first member lies at byte 30. */
export const startsAsNpz = (source: ByteSource): boolean => /^PK.{28}[^\0]*?\.npy/s.test(latin1(head(source, 256)));

function entryOf(source: ByteSource, member: Member): Entry {
  let opened: Entry | undefined;
  const use = <T>(action: (entry: Entry) => T): T =>
    within(`its member "${member.name}"`, () => {
      opened ??= readNpy(openMember(source, member));
      return action(opened);
    });
  return {
    get dtype() {
      return use(({ dtype }) => dtype);
    },
    get stored() {
      return use(({ stored }) => stored);
    },
    get shape() {
      return use(({ shape }) => shape);
    },
    pour: (take) => use(({ pour }) => pour(take)),
    read: () => use((entry) => entry.read()),
  };
}

export function readNpz(source: ByteSource): Entries {
  if (latin1(head(source, 2)) !== "PK") throw notA("an npz file", source);
  const members = [...membersOf(source)];
  const arrays = members.filter(({ name }) => name.endsWith(extension));
  if (arrays.length === 0 && members.length > 0) {
    const { message, notes } = notA("an npz file", source);
    throw new DataError(message, [`note: it holds ${showNames(members.map(({ name }) => name))}`, ...notes]);
  }
  const unpacked = arrays.reduce((total, { length }) => total + length, 0);
  if (unpacked > mostUnpacked(source.length)) throw expandsTooFar("write it with `np.savez`, which does not compress");
  for (const { name } of arrays) ensureName(name.slice(0, -extension.length));
  return new Map(arrays.map((member) => [member.name.slice(0, -extension.length), entryOf(source, member)]));
}

/** The file, in pieces. */
export function writeNpz(values: ReadonlyMap<string, HostTensor | string>): Uint8Array[] {
  const members = Array.from(values, ([name, value]) => {
    if (typeof value !== "string") return [name + extension, writeNpy(value)] as const;
    throw new DataError(`\`${name}\` is text, and Quoin writes only tensors to an npz file`, [
      "help: a `.safetensors` file holds text too",
    ]);
  });
  return writeZip(new Map(members));
}
