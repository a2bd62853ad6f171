// Removes scratch files however this thread ends, by Ctrl-C and `kill -9` too.
//
// A handler for signals cannot: it would wait for the event loop, to which a running program may never return. So a
// shell outside our process group is told what there is to remove, and does that when the pipe from us closes.
import type { ChildProcess } from "node:child_process";
import { createRequire } from "node:module";
import { remove } from "./system.ts";

/** Each line is the whole list. The second try is for a folder that a dying compiler was still writing to. */
const script = `while read -r line; do paths=$line; done
for path in $paths; do
  path=$(printf %b "$path")
  rm -rf -- "$path" || { sleep 1; rm -rf -- "$path"; }
done`;

/** In octal, so that the shell finds no spaces or patterns in it. */
const spelled = (path: string): string => Array.from(Buffer.from(path), (byte) => `\\0${byte.toString(8)}`).join("");

const paths = new Set<string>();
let janitor: ChildProcess | "absent" | undefined;

function start(): ChildProcess | "absent" {
  process.on("exit", () => {
    paths.forEach(remove);
    if (janitor !== "absent") janitor?.kill();
  });
  try {
    const { spawn }: typeof import("node:child_process") = createRequire(import.meta.url)("node:child_process");
    const child = spawn("/bin/sh", ["-c", script, "quoin-janitor"], {
      stdio: ["pipe", "ignore", "ignore"],
      cwd: "/",
      detached: true,
    });
    child.on("error", () => {}).unref();
    child.stdin.on("error", () => {});
    return child.pid === undefined ? "absent" : child;
  } catch {
    // Where no process may be started, only an orderly exit tidies up.
    return "absent";
  }
}

function tell(): void {
  janitor ??= start();
  if (janitor !== "absent") janitor.stdin?.write(`${Array.from(paths, spelled).join(" ")}\n`);
}

/** Takes the absolute path of a file or folder of our own, best before it is made. Gives what removes it sooner. */
export function temporary(path: string): () => void {
  paths.add(path);
  tell();
  return () => {
    if (!paths.delete(path)) return;
    remove(path);
    tell();
  };
}
