// The compiler's host in the playground: the web's, with data files that are fetched when a program names them.
import { DataError } from "../../src/data/source.ts";
import type { Host } from "../../src/driver/host.ts";
import { webHost } from "../../src/driver/web-host.ts";
import { dataFiles } from "./data-files.ts";

const files = new Map<string, Uint8Array>();
const web = webHost(files);

/** Every check reads the header of each file that the program loads. */
const inflated = new WeakMap<ArrayBufferLike, Uint8Array>();

export const host: Host = {
  ...web,
  open(path) {
    if (files.has(path)) return web.open(path);
    throw new DataError("the playground has no such file", [`note: it has ${dataFiles.join(", ")}`]);
  },
  writeFile() {
    throw new DataError("the playground cannot write files", ["help: print the value, or use `quoin run`"]);
  },
  inflate(bytes, most) {
    const unpacked = inflated.get(bytes.buffer) ?? web.inflate(bytes, most);
    if (unpacked) inflated.set(bytes.buffer, unpacked);
    return unpacked;
  },
};

/** Compiled code cannot wait for a file, so each one whose name the text holds is fetched beforehand. */
export async function fetchNamedFiles(text: string, fetchFile: (path: string) => Promise<Uint8Array>): Promise<void> {
  const wanted = dataFiles.filter((path) => !files.has(path) && text.includes(path.replace(/.*\//, "")));
  await Promise.all(wanted.map(async (path) => files.set(path, await fetchFile(path))));
}
