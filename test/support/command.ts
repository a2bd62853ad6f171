// The built command, run as a user runs it.
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { expect } from "vitest";

export const binary = resolve("dist/cli/quoin.cjs");

export function quoin(cwd: string, line: string, variables: Record<string, string> = {}) {
  const env = { ...process.env, QUOIN_BACKEND: "wasm", QUOIN_DEBUG: "", ...variables };
  const { status, stdout, stderr } = spawnSync(process.execPath, [binary, ...line.split(" ").filter(Boolean)], {
    cwd,
    env,
    encoding: "utf8",
  });
  expect(stderr).not.toMatch(/^\s+at /m);
  return { status, stdout, stderr };
}

export const saying = (status: number, text: string) => ({ status, stdout: "", stderr: expect.stringContaining(text) });
