// The disk cache. Entries carry a checksum and arrive by rename, so a damaged or half-written one is simply a miss.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { threadId } from "node:worker_threads";
import { processCount } from "../runtime/world.ts";
import type { CodeCache } from "./host.ts";
import { version } from "./version.generated.ts";

export function cacheFolder(): string {
  const { QUOIN_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const usual = process.platform === "darwin" ? "Library/Caches" : ".cache";
  return resolve(QUOIN_CACHE_DIR || join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), usual), "quoin"));
}

const checksumBytes = 32;
const checksum = (data: Uint8Array | string) => createHash("sha256").update(data).digest();

/** `scope` tells apart whatever cannot share entries. */
export function diskCache(scope: string): Pick<CodeCache, "read" | "write"> {
  const folder = join(cacheFolder(), "programs");
  // A compiler that has been built again is another compiler, whatever its version says.
  const built = fs.statSync(new URL(import.meta.url)).mtimeMs;
  const pathOf = (key: readonly string[]) =>
    join(folder, checksum(JSON.stringify([version, built, scope, processCount() > 1, key])).toString("hex", 0, 16));
  return {
    read(key) {
      try {
        const entry = fs.readFileSync(pathOf(key));
        const bytes = new Uint8Array(entry.subarray(checksumBytes));
        return checksum(bytes).equals(entry.subarray(0, checksumBytes)) ? bytes : undefined;
      } catch {
        return undefined;
      }
    },
    write(key, bytes) {
      const path = pathOf(key);
      const draft = `${path}.${process.pid}.${threadId}`;
      try {
        fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
        fs.writeFileSync(draft, Buffer.concat([checksum(bytes), bytes]));
        fs.renameSync(draft, path);
      } catch {
        // A full or read-only disk only costs the next run its head start.
        fs.rm(draft, { force: true }, () => {});
      }
    },
  };
}
