// The disk cache. Entries carry a checksum and arrive by rename, so a damaged or half-written one is simply a miss.
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { cacheFolder, privateFile, trustedPart } from "../../disk/cache-folder.ts";
import { noteGrowth, noteUse } from "../../disk/cache-size.ts";
import { ifPossible, moveOver, remove } from "../../disk/system.ts";
import { processCount } from "../../runtime/world.ts";
import type { CodeCache } from "../host.ts";
import { sourceDigest } from "../version.generated.ts";

const checksumBytes = 32;
const checksum = (data: Uint8Array | string) => createHash("sha256").update(data).digest();

/** `scope` tells apart whatever cannot share entries. */
export function diskCache(scope: string): Pick<CodeCache, "read" | "write"> {
  const root = cacheFolder();
  const pathOf = (key: readonly string[]) => {
    const folder = trustedPart("programs", root);
    const name = checksum(JSON.stringify([sourceDigest, scope, processCount() > 1, key])).toString("hex", 0, 16);
    return folder && join(folder, name);
  };
  return {
    read(key) {
      const path = pathOf(key);
      const entry = path && ifPossible(() => fs.readFileSync(path));
      if (!entry) return undefined;
      const bytes = new Uint8Array(entry.subarray(checksumBytes));
      if (!checksum(bytes).equals(entry.subarray(0, checksumBytes))) return undefined;
      noteUse(path);
      return bytes;
    },
    write(key, bytes) {
      const path = pathOf(key);
      if (!path) return;
      const draft = `${path}.${randomUUID()}.tmp`;
      // A full or read-only disk only costs the next run its head start.
      ifPossible(() => {
        fs.writeFileSync(draft, Buffer.concat([checksum(bytes), bytes]), { mode: privateFile });
        moveOver(draft, path);
        noteGrowth(root, checksumBytes + bytes.length);
      });
      remove(draft);
    },
  };
}
