// Runs once before the tests: embeds the current std/, and keeps compiled code out of the user's cache.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setup(): () => void {
  execFileSync(process.execPath, ["scripts/embed-library.mjs"]);
  const cache = mkdtempSync(join(tmpdir(), "quoin-test-cache-"));
  process.env.QUOIN_CACHE_DIR = cache;
  return () => rmSync(cache, { recursive: true, force: true });
}
