// Effects and loading with the web's own means: the console, `fetch`, and files in memory.

import { bytesOf } from "../base/bytes.ts";
import { messageOf } from "../base/invariant.ts";
import { memoryFiles, NoSuchFile } from "../data/memory.ts";
import { isNpy } from "../data/npy.ts";
import { startsAsSafetensors } from "../data/safetensors.ts";
import { head, latin1, sourceOf } from "../data/source.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import type { EffectHost } from "./effects.ts";
import { describe } from "./entry/coerce.ts";
import { RuntimeError } from "./error.ts";
import { loadUntyped } from "./files/index.ts";
import type { Value } from "./value.ts";

/** The console takes whole lines. One that is left unfinished is shown when the call has returned. */
function byLines(show: (line: string) => void): (text: string) => void {
  let unfinished = "";
  const flush = () => {
    if (unfinished !== "") show(unfinished);
    unfinished = "";
  };
  return (text) => {
    const lines = (unfinished + text).split("\n");
    if (unfinished === "" && lines.at(-1) !== "") queueMicrotask(flush);
    unfinished = lines.pop() ?? "";
    for (const line of lines) show(line);
  };
}

export const webEffectHost = (files: ReadonlyMap<string, Uint8Array>): EffectHost => ({
  ...memoryFiles(files),
  stdout: byLines((line) => console.log(line)),
  stderr: byLines((line) => console.info(line)),
  terminalWidth: () => undefined,
  now: () => performance.now() / 1000,
});

export async function fetchBytes(address: string | URL): Promise<Uint8Array> {
  try {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
    return new Uint8Array(await response.arrayBuffer());
  } catch (fault) {
    const shown = `${address}`.replace(/^(data:.{40}).+/s, "$1…");
    throw new RuntimeError(`cannot fetch "${shown}": ${messageOf(fault)}`);
  }
}

/** A buffer has no name, and an address need not end in the format's. */
function namedByContents(name: string, bytes: Uint8Array): string {
  if (/\.(npy|npz|safetensors|json|[ct]sv|gz)$/i.test(name)) return name;
  const source = sourceOf(bytes);
  if (isNpy(source)) return `${name}.npy`;
  if (latin1(head(source, 4)) === "PK\x03\x04") return `${name}.npz`;
  return startsAsSafetensors(source) ? `${name}.safetensors` : name;
}

export type WebSource = string | URL | ArrayBuffer | ArrayBufferView;

/** A file of no known format gives its bytes. With settings, it is a table. */
export async function loadFromWeb(source: WebSource, table?: LoadSettings): Promise<Value> {
  const options = { table, remark: (sentence: string) => console.info(`note: ${sentence}`) };
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) {
    const bytes = source instanceof ArrayBuffer ? new Uint8Array(source) : bytesOf(source);
    const name = namedByContents("buffer", bytes);
    return loadUntyped(memoryFiles(new Map([[name, bytes]])), name, options);
  }
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw new TypeError(`the source for \`load\` is ${describe(source)}, but it must be a string, a URL or a buffer`);
  }
  const bytes = await fetchBytes(source);
  const path = `${source}`.replace(/^data:.*|[?#].*/s, "");
  const folder = path.replace(/[^/]*$/, "");
  const name = namedByContents(path.slice(folder.length) || "download", bytes);
  const contents = new Map([[name, bytes]]);
  // The index of a sharded checkpoint asks for its shards one by one, and reading cannot wait for them.
  for (;;) {
    const files = memoryFiles(contents);
    let wanted: string | undefined;
    const open = (shard: string) => {
      if (contents.has(shard)) return files.open(shard);
      wanted = shard;
      throw new NoSuchFile(shard);
    };
    try {
      return loadUntyped({ ...files, open }, name, options);
    } catch (fault) {
      if (wanted === undefined) throw fault;
      contents.set(wanted, await fetchBytes(folder + wanted));
    }
  }
}
