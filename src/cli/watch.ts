// Runs a piece of work again whenever a file that it read, or looked for in vain, has changed.
//
// It polls. That sees a save by rename, a folder that is replaced, a link and a network drive all alike, and the
// systems' own notices each miss some of those.
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../driver/host.ts";

const leastPause = 100;
/** A pause is this many times as long as the look before it, so that a large tree takes little of a processor. */
const idleRatio = 20;
/** A file that is being written to all the while is waited for only so many pauses. */
const mostRestless = 10;

function stampOf(path: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return `${ino} ${size} ${mtimeNs} ${ctimeNs}`;
  } catch {
    return "absent";
  }
}

/** The things that some work has looked at, each as it was just before. */
export class Inputs {
  private readonly seen = new Map<string, { readonly look: () => string; readonly before: string }>();

  note(name: string, look = () => stampOf(name)): void {
    if (!this.seen.has(name)) this.seen.set(name, { look, before: look() });
  }

  /** A host that notes each file that is asked for. */
  through(host: Host): Host {
    const noting =
      <Result>(read: (path: string) => Result) =>
      (path: string) => {
        this.note(path);
        return read(path);
      };
    return { ...host, readSource: noting(host.readSource), open: noting(host.open), fileKind: noting(host.fileKind) };
  }

  /** Ends once something has changed and come to rest, since a save may take several steps. */
  async changed(): Promise<void> {
    const all = [...this.seen.values()];
    const first = all.map(({ before }) => before).join();
    for (let [last, pause, restless] = [first, leastPause, 0]; ; ) {
      await sleep(pause);
      const began = performance.now();
      const now = all.map(({ look }) => look()).join();
      if (now !== first && (now === last || ++restless > mostRestless)) return;
      [last, pause] = [now, Math.max(leastPause, idleRatio * (performance.now() - began))];
    }
  }
}
