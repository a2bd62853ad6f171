// The world of an MPI job. Whatever a process does next, be it a collective, to end or to fail, it first says so in a
// roll call, a reduction of a few integers. So a process that waits learns when the one that it waits for will not come.
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { counted } from "../base/counted.ts";
import { temporary } from "../disk/janitor.ts";
import { codeOf } from "../disk/system.ts";
import { announceJson, type Meeting, type Report, type Summable, type World } from "../runtime/world.ts";
import { type Channel, ChannelError, sleep } from "./channel.ts";
import { ownSeat, type Seat, shareOfCores } from "./cores.ts";
import { disagreement, type Party } from "./disagreement.ts";

/** How long a process that has failed waits for the others to stop, before it has the launcher kill them. */
const patienceMilliseconds = 3000;
const turnMilliseconds = 5;

/** A launcher that is told to kill a job drops the output that it has yet to pass on. */
export const awaitOutput = (): void => sleep(200);

const digestOf = (value: unknown): Buffer => createHash("sha1").update(JSON.stringify(value)).digest();

const ending: Meeting = { deed: "has ended", parts: [] };

export class Job implements World {
  readonly count: number;
  readonly index: number;
  readonly cores: number;
  readonly description: string;
  isHeard: boolean;
  private readonly host: string;
  private readonly id: string;
  /** Two words of a digest, their complements, and a mark of the first process to have failed. */
  private readonly roll = new Int32Array(new ArrayBuffer(20));
  private state: "open" | "broken" | "over" = "open";

  constructor(private readonly channel: Channel) {
    [this.count, this.index, this.isHeard] = [channel.count, channel.index, channel.index === 0];
    const seats = channel.gather(JSON.stringify(ownSeat())).map((text): Seat => JSON.parse(text));
    this.host = seats[this.index].host;
    this.cores = shareOfCores(seats[this.index], seats);
    this.id = announceJson(this, randomUUID());
    const hosts = counted(new Set(seats.map(({ host }) => host)).size, "host");
    this.description = `${this.count} processes on ${hosts}, with ${channel.version}`;
  }

  meet(meeting: Meeting): void {
    const { roll, channel } = this;
    const digest = digestOf([meeting.deed, meeting.parts]);
    const [high, low] = [digest.readInt32LE(0), digest.readInt32LE(4)];
    roll.set([high, low, ~high, ~low, 0]);
    this.guarded(() => channel.greatest(roll));
    if (roll[4] > 0) this.endFailed();
    // The greatest complement is that of the least.
    if (roll[0] === ~roll[2] && roll[1] === ~roll[3]) return;
    const first = this.partyOf(0, meeting);
    const differs = Int32Array.of(digestOf([first.meeting.deed, first.meeting.parts]).equals(digest) ? 0 : this.mark);
    channel.greatest(differs);
    throw disagreement(first, this.partyOf(this.count - differs[0], meeting));
  }

  sum(elements: Summable): void {
    this.guarded(() => this.channel.sum(elements));
  }

  broadcast(bytes: Uint8Array): void {
    this.guarded(() => this.channel.broadcast(bytes, 0));
  }

  announce(bytes: Uint8Array): Uint8Array {
    return this.guarded(() => this.channel.announce(bytes, 0));
  }

  /** The lock belongs to this job, and a process that dies with it takes the job along, so it is never stale. */
  inTurn<T>(name: readonly string[], work: () => T): T {
    const lock = resolve(tmpdir(), `quoin-turn-${digestOf([this.id, this.host, name]).toString("hex")}`);
    for (;;) {
      try {
        mkdirSync(lock);
        break;
      } catch (fault) {
        // With nowhere to put a lock the work is done twice, which the cache allows.
        if (codeOf(fault) !== "EEXIST") return work();
        sleep(turnMilliseconds);
      }
    }
    const unlock = temporary(lock);
    try {
      return work();
    } finally {
      unlock();
    }
  }

  get isOver(): boolean {
    return this.state === "over";
  }

  /** Waits for the others to end too. Throws if one of them is in a collective. */
  end(): void {
    this.meet(ending);
    this.state = "over";
    this.channel.close();
  }

  fail(report: Report): never {
    this.roll.set([0, 0, 0, 0, this.mark]);
    if (this.state === "open" && this.haveAllStopped()) this.endFailed(report);
    this.state = "over";
    const status = this.speak(report, 1) || 1;
    awaitOutput();
    this.channel.abort(status);
    process.exit(status);
  }

  /** The greatest belongs to the first process. */
  private get mark(): number {
    return this.count - this.index;
  }

  private haveAllStopped(): boolean {
    try {
      return this.channel.greatest(this.roll, patienceMilliseconds);
    } catch {
      return false;
    }
  }

  /** After a roll call in which some have failed. The first of those speaks, and then all end with its status. */
  private endFailed(report?: Report): never {
    const { channel } = this;
    this.state = "over";
    const failures = Float64Array.of(report ? 1 : 0);
    channel.sum(failures);
    const status = Int32Array.of(0);
    if (report && this.roll[4] === this.mark) status[0] = this.speak(report, failures[0]);
    channel.greatest(status);
    channel.close();
    process.exit(status[0]);
  }

  private speak(report: Report, failures: number): number {
    this.isHeard = true;
    const others = failures > 1 ? `, as ${counted(failures - 1, "other has", "others have")}` : "";
    try {
      if (failures < this.count)
        writeSync(2, `process ${this.index} of ${this.count}, on ${this.host}, has failed${others}:\n`);
    } catch {
      // The job must end even if nobody can be told why.
    }
    return report(failures === this.count);
  }

  private partyOf(index: number, own: Meeting): Party {
    const bytes = this.channel.announce(new TextEncoder().encode(JSON.stringify(own)), index);
    return { index, meeting: JSON.parse(new TextDecoder().decode(bytes)) };
  }

  private guarded<T>(exchange: () => T): T {
    try {
      return exchange();
    } catch (fault) {
      if (fault instanceof ChannelError) this.state = "broken";
      throw fault;
    }
  }
}
