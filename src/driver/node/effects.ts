// Files, output and the clock under Node. Everything is synchronous, because effects happen inside a compiled call.

import * as fs from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { viewOf } from "../../base/bytes.ts";
import { limits } from "../../base/limits.ts";
import { type ByteSource, DataError, ensureWithin, sourceOf } from "../../data/source.ts";
import { temporary } from "../../disk/janitor.ts";
import { codeOf, ifPossible, remove } from "../../disk/system.ts";
import type { EffectHost } from "../../runtime/effects.ts";
import { OutputClosed, RuntimeError } from "../../runtime/error.ts";
import { currentWorld } from "../../runtime/world.ts";

/** Loads a built-in module on first use, which spares most runs its start-up time. */
const builtIn = createRequire(import.meta.url);

/** The most that one system call moves. */
const maxTransfer = 2 ** 30;

const reasons: Readonly<Record<string, string | undefined>> = {
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EISDIR: "it is a folder",
  ENOTDIR: "a part of its path is not a folder",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "it would pass the limit on a file's size",
  EEXIST: "a part of its path is not a folder",
  EPIPE: "its reader has closed it",
  EROFS: "the disk is read-only",
  Z_BUF_ERROR: "it is truncated: its compressed data end too early",
  Z_DATA_ERROR: "its compressed data are damaged",
};

/** Puts the system's refusal in words. */
export function explaining<T>(ifAbsent: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof DataError || !(error instanceof Error) || code === undefined) throw error;
    throw new DataError(code === "ENOENT" ? ifAbsent : (reasons[code] ?? error.message));
  }
}

function withFile<T>(path: string, flags: string, use: (descriptor: number) => T, mode?: number): T {
  const descriptor = fs.openSync(path, flags, mode);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function inflate(bytes: Uint8Array, most: number): Uint8Array | undefined {
  const zlib: typeof import("node:zlib") = builtIn("node:zlib");
  // A gzip file ends with its unpacked length. With room for all of that in one chunk, nothing is joined afterwards.
  const length = bytes.length < 4 ? 0 : viewOf(bytes).getUint32(bytes.length - 4, true);
  const chunkSize = Math.max(2 ** 16, Math.min(length + 1, most + 1, maxTransfer * 2 - 1, 1000 * bytes.length));
  return explaining("", () => {
    try {
      return zlib.gunzipSync(bytes, { chunkSize, maxOutputLength: most });
    } catch (error) {
      if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") return undefined;
      throw error;
    }
  });
}

function readStream(descriptor: number, most: number): Uint8Array {
  const [pieces, room] = [[] as Uint8Array[], new Uint8Array(2 ** 16)];
  for (let length = 0; ; ) {
    const count = fs.readSync(descriptor, room);
    if (count === 0) return Buffer.concat(pieces);
    length += count;
    ensureWithin(most, length, "this stream");
    pieces.push(room.slice(0, count));
  }
}

/** A pipe or a device may never end, so no more than `streamBytes` are taken from one. */
export function openFile(path: string, streamBytes: number = limits.streamBytes): ByteSource {
  const absent = `there is no such file (looked for ${path})`;
  const status = explaining(absent, () => fs.statSync(path));
  // A pipe has no length, and can be read only once.
  if (!status.isFile() || status.size === 0) {
    return sourceOf(explaining(absent, () => withFile(path, "r", (descriptor) => readStream(descriptor, streamBytes))));
  }
  const read = (descriptor: number, offset: number, bytes: Uint8Array) => {
    // Pieces of two versions of a file must not make up one value.
    const { ino, mtimeMs } = fs.fstatSync(descriptor);
    if (ino !== status.ino || mtimeMs !== status.mtimeMs) throw new DataError("it changed while it was being read");
    for (let done = 0; done < bytes.length; ) {
      const count = fs.readSync(descriptor, bytes, done, Math.min(bytes.length - done, maxTransfer), offset + done);
      if (count === 0) throw new DataError("it became shorter while it was being read");
      done += count;
    }
    return bytes;
  };
  return {
    length: status.size,
    read: (offset, length, room = new Uint8Array(length)) =>
      explaining(absent, () => withFile(path, "r", (descriptor) => read(descriptor, offset, room))),
  };
}

function writeAll(descriptor: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += fs.writeSync(descriptor, bytes, done, Math.min(bytes.length - done, maxTransfer));
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      // A pipe that does not block is full: give its reader a moment.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** A file that replaces another takes its owner and, whatever the umask, its mode, as far as the system allows. */
function inherit(descriptor: number, { uid, gid, mode }: fs.Stats): void {
  for (const change of [() => fs.fchownSync(descriptor, uid, gid), () => fs.fchmodSync(descriptor, mode)]) {
    try {
      change();
    } catch {
      // Only root may give a file away, and some file systems keep neither.
    }
  }
}

/** Of several processes, only one prints and saves. */
const isSilent = (): boolean => currentWorld()?.isHeard === false;

let hasSaved = false;

/** The janitor takes longer to start than one small file takes to write. */
function scratchFile(path: string, pieces: readonly Uint8Array[]): () => void {
  const isBrief = !hasSaved && pieces.reduce((sum, { length }) => sum + length, 0) < 2 ** 20;
  hasSaved = true;
  return isBrief ? () => remove(path) : temporary(resolve(path));
}

/** A file's new contents, whole and on the disk beside it. */
export interface Draft {
  /** Puts them in the file's place, in one step. */
  commit(): void;
  /** Does nothing after `commit`. */
  discard(): void;
}

export function draftFile(path: string, pieces: readonly Uint8Array[]): Draft {
  if (isSilent()) return { commit() {}, discard() {} };
  const explained = <T>(action: () => T) => explaining(`there is no folder ${dirname(path)}`, action);
  const write = (descriptor: number) => {
    for (const piece of pieces) writeAll(descriptor, piece);
  };
  const old = explained(() => fs.statSync(path, { throwIfNoEntry: false }));
  if (old?.isDirectory()) throw new DataError("it is a folder");
  // A device or a pipe is written to, never replaced.
  if (old && !old.isFile()) return { commit: () => explained(() => withFile(path, "w", write)), discard() {} };
  const target = old ? explained(() => fs.realpathSync(path)) : path;
  const draft = join(dirname(target), `.${basename(target).slice(0, 64)}.${crypto.randomUUID()}.tmp`);
  const discard = scratchFile(draft, pieces);
  const writeDurably = (descriptor: number) => {
    if (old) inherit(descriptor, old);
    write(descriptor);
    fs.fsyncSync(descriptor);
  };
  try {
    explained(() => withFile(draft, "wx", writeDurably, old?.mode));
  } catch (fault) {
    discard();
    throw fault;
  }
  return { commit: () => explained(() => fs.renameSync(draft, target)), discard };
}

function writeFile(path: string, pieces: readonly Uint8Array[]): void {
  const draft = draftFile(path, pieces);
  try {
    draft.commit();
  } finally {
    draft.discard();
  }
}

/** For a file that must stay the same file. It takes the room that it needs first, so a full disk leaves it as it was. */
export function overwriteFile(path: string, bytes: Uint8Array): void {
  const { size } = fs.statSync(path);
  try {
    withFile(path, "a", (descriptor) => writeAll(descriptor, bytes.subarray(size)));
    withFile(path, "r+", (descriptor) => writeAll(descriptor, bytes.subarray(0, size)));
  } catch (fault) {
    fs.truncateSync(path, size);
    throw fault;
  }
  fs.truncateSync(path, bytes.length);
}

function print(text: string): void {
  if (isSilent()) return;
  try {
    writeAll(1, Buffer.from(text));
  } catch (error) {
    const code = codeOf(error) ?? "";
    // Where the output is a socket, as a parent in Node makes it, a reader that leaves data unread resets it.
    if (code === "EPIPE" || code === "ECONNRESET") throw new OutputClosed();
    throw new RuntimeError(`cannot write the output: ${reasons[code] ?? code}`);
  }
}

/** Work goes on when nobody reads its progress any more. */
function remark(text: string): void {
  if (!isSilent()) ifPossible(() => writeAll(2, Buffer.from(text)));
}

/** The path that a caller names, unless it is a buffer or an address that has to be fetched. */
export function localPath(source: unknown): string | undefined {
  const written = source instanceof URL ? source.href : source;
  if (typeof written !== "string" || /^(https?:\/\/|data:|blob:)/i.test(written)) return undefined;
  return /^file:\/\//i.test(written) ? fileURLToPath(written) : written;
}

export const nodeEffectHost: EffectHost = {
  resolve: (folder, path) => resolve(folder ?? ".", path),
  fileKind: (path) => (!fs.existsSync(path) ? undefined : fs.statSync(path).isDirectory() ? "folder" : "file"),
  open: openFile,
  writeFile,
  inflate,
  stdout: print,
  stderr: remark,
  terminalWidth: () => (process.stderr.isTTY && process.env.TERM !== "dumb" ? process.stderr.columns || 80 : undefined),
  now: () => performance.now() / 1000,
};
