// The side of a campaign that tries the seeds. It writes down each before it starts, in case it never comes back.
import { openSync, writeSync } from "node:fs";
import { join } from "node:path";

export interface Orders {
  /** What to do, in the words of the program that does it. */
  readonly task: string;
  readonly first: number;
  /** The first seed that is not tried. */
  readonly end: number;
  /** As `Date.now` counts. */
  readonly deadline: number;
  /** Lasts as long as the campaign. */
  readonly folder: string;
}

export interface Find {
  readonly seed: number;
  readonly report: string;
}

export const orders: Orders = JSON.parse(process.argv[2]);

/** `trial` gives whether the seed passed every stage, and throws on a find. */
export async function work(trial: (seed: number) => boolean | Promise<boolean>): Promise<void> {
  const progress = openSync(join(orders.folder, "progress"), "r+");
  for (let [seed, accepted] = [orders.first, 0]; ; seed++) {
    writeSync(progress, Uint32Array.of(seed, accepted), 0, 8, 0);
    if (seed >= orders.end || Date.now() >= orders.deadline) return;
    try {
      if (await trial(seed)) accepted++;
    } catch (fault) {
      const find: Find = { seed, report: (fault instanceof Error && fault.stack) || `${fault}` };
      console.log(JSON.stringify(find));
    }
  }
}
