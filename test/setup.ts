// Runs once before the tests: builds what has changed, and keeps compiled code out of the user's cache.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setup(): () => void {
  execFileSync(process.execPath, ["scripts/build.mjs", "--if-stale"], { stdio: "inherit" });
  const cache = mkdtempSync(join(tmpdir(), "quoin-test-cache-"));
  process.env.QUOIN_CACHE_DIR = cache;
  return () => rmSync(cache, { recursive: true, force: true });
}
