#!/usr/bin/env node
// Times the language server's answer to an edit in a 2,000-line project, against a cold `quoin check`. See README.md.
import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createMessageConnection } from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { copiesFor } from "./copies.mjs";

const rounds = Number(process.argv[2] ?? 7);

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const binary = beside(`../${JSON.parse(readFileSync(beside("../package.json"), "utf8")).bin.quoin}`);
const layers = readFileSync(beside("layers.qn"), "utf8");
const copies = copiesFor(2000);

// Reading extra certificates slows every start of Node, which would flatter the ratio.
const { NODE_EXTRA_CA_CERTS, ...env } = process.env;

const importing = (name) => `import "./${name}";\n`;
const parts = Object.fromEntries(copies.map((copy, number) => [`${number}.qn`, importing("layers.qn") + copy]));
const projects = {
  "one file": { files: { "main.qn": importing("layers.qn") + copies.join("") }, edited: "main.qn" },
  [`${copies.length} files`]: {
    files: { ...parts, "main.qn": Object.keys(parts).map(importing).join("") },
    edited: "20.qn",
  },
};

/** Each puts its text after the first `after` that follows `from`. The next round takes it out again. */
const edits = [
  { name: "a mistake in a body", from: "fn block_20", after: ".gelu()", text: ".transpose()", errors: true },
  { name: "a half-written line", from: "fn loss_20", after: "[..T];\n", text: "    let y = h.\n", errors: true },
  { name: "a signature", from: "fn heads_20", after: "== 0", text: ", T >= 1", errors: true },
  { name: "a type", from: "type Block_20", after: "{\n", text: "    gain: f32,\n", errors: false },
  { name: "a new function", from: "const Heads_20", after: ";\n", text: "fn one() -> f32 = 1.0\n", errors: false },
  { name: "a shared layer's body", file: "layers.qn", from: "fn dense", after: "] =", text: " 2.0 *", errors: false },
];

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

async function milliseconds(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

function checkCold(path) {
  const { status, stderr } = spawnSync(process.execPath, [binary, "check", path], { env, encoding: "utf8" });
  if (status !== 0 || stderr) throw new Error(`quoin check failed:\n${stderr}`);
}

async function measure(folder, files, edited) {
  const server = spawn(process.execPath, [binary, "lsp"], { env, stdio: ["pipe", "pipe", "inherit"] });
  const connection = createMessageConnection(server.stdout, server.stdin);
  const published = new Map();
  let onSettled;
  connection.onNotification("textDocument/publishDiagnostics", (told) => void published.set(told.uri, told));
  // The server asks for this once it has checked every open file again, the importers too.
  connection.onRequest("workspace/inlayHint/refresh", () => onSettled() ?? null);
  connection.listen();
  const settledAfter = (method, parameters) =>
    new Promise((resolve) => {
      onSettled = resolve;
      connection.sendNotification(method, parameters);
    });
  await connection.sendRequest("initialize", { capabilities: { workspace: { inlayHint: { refreshSupport: true } } } });
  const documents = new Map();
  for (const name of new Set(["main.qn", "layers.qn", edited])) {
    const textDocument = {
      uri: pathToFileURL(join(folder, name)).href,
      languageId: "quoin",
      version: 0,
      text: files[name],
    };
    documents.set(name, TextDocument.create(textDocument.uri, "quoin", 0, files[name]));
    await settledAfter("textDocument/didOpen", { textDocument });
  }

  const times = new Map();
  const record = async (name, work) => times.set(name, [...(times.get(name) ?? []), await milliseconds(work)]);
  async function change(document, start, end, text, errors) {
    const contentChanges = [{ range: { start: document.positionAt(start), end: document.positionAt(end) }, text }];
    const { uri, version } = TextDocument.update(document, contentChanges, document.version + 1);
    await settledAfter("textDocument/didChange", { textDocument: { uri, version }, contentChanges });
    const told = published.get(uri);
    if (told.version !== version || told.diagnostics.length > 0 !== errors) throw new Error(JSON.stringify(told));
  }
  for (let round = 0; round < rounds; round++) {
    await record("cold", () => checkCold(join(folder, "main.qn")));
    for (const { name, file = edited, from, after, text, errors } of edits) {
      const document = documents.get(file);
      const start = files[file].indexOf(after, files[file].indexOf(from)) + after.length;
      await record(name, () => change(document, start, start, text, errors));
      if (text.endsWith(".\n")) {
        const place = { textDocument: { uri: document.uri }, position: document.positionAt(start + text.length - 1) };
        await record("  completion there", () => connection.sendRequest("textDocument/completion", place));
      }
      await change(document, start, start + text.length, "", false);
    }
  }
  server.stdin.end();
  connection.dispose();
  return times;
}

for (const [title, project] of Object.entries(projects)) {
  const folder = mkdtempSync(join(tmpdir(), "quoin-edit-"));
  const files = { ...project.files, "layers.qn": layers };
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const times = await measure(folder, files, project.edited);
    const cold = median(times.get("cold"));
    console.log(`${title}, ${Object.values(files).join("").split("\n").length} lines`);
    for (const [name, all] of times) {
      const [label, time] = [name === "cold" ? "a cold quoin check" : name, median(all)];
      console.log(`  ${label.padEnd(24)}${time.toFixed(0).padStart(6)} ms${(time / cold).toFixed(2).padStart(7)}`);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
