// The lines that have been typed at the prompt, kept from one run to the next.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { messageOf } from "../../base/invariant.ts";
import { makeFolders } from "../../disk/system.ts";
import { nodeHost } from "../../driver/node/host.ts";
import { reportWarning } from "../report.ts";

export const historySize = 1000;

export class History {
  /** Empty if none is kept. */
  private path =
    process.env.QUOIN_HISTORY ??
    join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "quoin", "history");

  /** The newest first. */
  read(): string[] {
    let lines: string[] = [];
    this.trying(() => {
      if (existsSync(this.path)) lines = readFileSync(this.path, "utf8").split("\n").filter(Boolean);
      if (lines.length <= 2 * historySize) return;
      nodeHost.writeFile(this.path, [Buffer.from(`${lines.slice(-historySize).join("\n")}\n`)]);
    });
    return lines.slice(-historySize).reverse();
  }

  /** At once, so that sessions side by side, and one that is killed, lose nothing. */
  add(line: string): void {
    this.trying(() => {
      makeFolders(dirname(this.path));
      appendFileSync(this.path, `${line}\n`, { mode: 0o600 });
    });
  }

  private trying(action: () => void): void {
    try {
      if (this.path) action();
    } catch (fault) {
      reportWarning(`cannot keep the history in "${this.path}"`, [`note: ${messageOf(fault)}`]);
      this.path = "";
    }
  }
}
