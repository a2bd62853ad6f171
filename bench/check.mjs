#!/usr/bin/env node
// Times `quoin check`: against the start of a bare `node`, and as a program grows. See README.md.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { copiesFor } from "./copies.mjs";

const rounds = Number(process.argv[2] ?? 7);
const lineCounts = [1000, 2000, 5000, 10000];

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const binary = beside(`../${JSON.parse(readFileSync(beside("../package.json"), "utf8")).bin.quoin}`);
const folder = mkdtempSync(join(tmpdir(), "quoin-check-"));

// Reading extra certificates slows every start of Node, which would flatter the ratio.
const { NODE_EXTRA_CA_CERTS, ...env } = process.env;

function programOf(lines) {
  const path = join(folder, `${lines}.qn`);
  writeFileSync(path, `import "./layers.qn";\n${copiesFor(lines).join("")}`);
  return path;
}

function milliseconds(args) {
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
  if (status !== 0 || stderr) throw new Error(`node ${args.join(" ")} failed:\n${stderr}`);
  return performance.now() - began;
}

try {
  cpSync(beside("layers.qn"), join(folder, "layers.qn"));
  const files = [beside("gpt.qn"), ...lineCounts.map(programOf)];
  const commands = [["-e", "0"], ...files.map((file) => [binary, "check", file])];
  const times = Array.from({ length: rounds }, () => commands.map(milliseconds));
  const [bare, gpt, ...grown] = commands.map((_, position) => Math.min(...times.map((round) => round[position])));
  const row = (name, time, remark = "") =>
    console.log(`${name.padEnd(13)}${time.toFixed(0).padStart(6)} ms   ${remark}`.trimEnd());
  row("bare node", bare);
  row("gpt.qn", gpt, `${(gpt / bare).toFixed(1)}x a bare node`);
  const perLine = (position) => (grown[position] - gpt) / lineCounts[position];
  for (const [position, lines] of lineCounts.entries()) {
    row(
      `${lines} lines`,
      grown[position],
      `${(perLine(position) / perLine(0)).toFixed(2)}x the first's time for a line`,
    );
  }
} finally {
  rmSync(folder, { recursive: true });
}
