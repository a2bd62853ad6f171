// Runs seeds in a process of their own and watches it, so that a crash or a hang is a find and the run goes on.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { build, type Plugin } from "esbuild";
import type { Find, Orders } from "./worker.ts";

export interface Campaign extends Omit<Orders, "deadline" | "folder"> {
  /** No seed is started after this many. */
  readonly seconds: number;
  /** The program that tries the seeds, by way of `work`. */
  readonly entry: string;
  /** How many seconds one seed may take. */
  readonly patience: number;
  readonly variables?: Readonly<Record<string, string>>;
}

export interface Tally {
  readonly tried: number;
  /** Those that passed every stage. */
  readonly accepted: number;
  readonly finds: readonly Find[];
}

/** As under vitest, a file of src/ stands for the one in dist/. */
const built: Plugin = {
  name: "built",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/src\/.*\.ts$/ }, ({ path, resolveDir }) => ({
      path: resolve("dist", relative("src", resolve(resolveDir, path))).replace(/ts$/, "js"),
      external: true,
    })),
};

const heapMegabytes = 1024;

export async function supervise(campaign: Campaign, onFind: (find: Find) => void = () => {}): Promise<Tally> {
  const folder = mkdtempSync(join(tmpdir(), "quoin-fuzz-"));
  const [outfile, progress] = ["worker.mjs", "progress"].map((name) => join(folder, name));
  const readProgress = () => new Uint32Array(Uint8Array.from(readFileSync(progress)).buffer);
  const finds: Find[] = [];
  const found = (find: Find) => finds.push(find) && onFind(find);
  let [first, accepted] = [campaign.first, 0];
  try {
    const entryPoints = [campaign.entry];
    await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", plugins: [built] });
    const deadline = Date.now() + 1000 * campaign.seconds;
    while (first < campaign.end && Date.now() < deadline) {
      writeFileSync(progress, Uint32Array.of(first, 0));
      const orders: Orders = { ...campaign, first, deadline, folder };
      const child = spawn(
        process.execPath,
        [`--max-old-space-size=${heapMegabytes}`, outfile, JSON.stringify(orders)],
        {
          env: { ...process.env, ...campaign.variables },
          stdio: ["ignore", "pipe", "pipe"],
        },
      );
      let [said, last, stalled] = ["", first, 0];
      child.stderr.on("data", (text) => {
        said += text;
      });
      createInterface(child.stdout).on("line", (line) => found(JSON.parse(line)));
      const watchdog = setInterval(() => {
        const [seed] = readProgress();
        [last, stalled] = [seed, seed === last ? stalled + 1 : 0];
        if (stalled >= campaign.patience) child.kill("SIGKILL");
      }, 1000);
      const [status, signal] = await once(child, "close");
      clearInterval(watchdog);
      const [seed, passed] = readProgress();
      const reason = stalled >= campaign.patience ? `no answer in ${stalled} s` : `ended with ${signal ?? status}`;
      if (status !== 0) found({ seed, report: `${reason}\n${said}` });
      [first, accepted] = [status === 0 ? seed : seed + 1, accepted + passed];
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  return { tried: first - campaign.first, accepted, finds };
}
