// The processes that run one program together. Without a launcher there is no world, and nothing here costs anything.
import type { Place } from "../base/source.ts";

/** What a process has come to do. All must have come for the same before any of them goes on. */
export interface Meeting {
  /** Completes "process 2 …", as in "calls `all_sum`". */
  readonly deed: string;
  /** Each part that must be alike everywhere: its name, which may be empty, and what it is. */
  readonly parts: readonly (readonly [name: string, description: string])[];
  /** For messages only: two branches may meet from different places. */
  readonly place?: Place;
  /** What to do about a disagreement, if not the usual. */
  readonly help?: string;
}

export type Summable = Float32Array | Float64Array | BigInt64Array;

/** Tells the user of a failure, and gives the exit status. */
export type Report = (haveAllFailed: boolean) => number;

/** Two processes or more. Every exchange starts with `meet`, which is what keeps them from waiting for ever. */
export interface World {
  readonly count: number;
  readonly index: number;
  /** This process' share of its host's cores. */
  readonly cores: number;
  /** Whether it prints and saves: process 0 does, and so does one that has a failure to report. */
  readonly isHeard: boolean;
  readonly description: string;
  /** Throws a `RuntimeError` on every process if they disagree. If another has failed, this one ends here. */
  meet(meeting: Meeting): void;
  /** In place. */
  sum(elements: Summable): void;
  /** Overwrites the bytes with those of process 0. */
  broadcast(bytes: Uint8Array): void;
  /** As `broadcast`, when only process 0 knows how many there are. */
  announce(bytes: Uint8Array): Uint8Array;
  /** Waits while another process on this host does the work of this name, whose result may then be in the cache. */
  inTurn<T>(name: readonly string[], work: () => T): T;
  /** Ends the job. Of the processes that fail together only one reports. */
  fail(report: Report): never;
}

let joined: World | undefined;

export function enterWorld(world: World): void {
  joined = world;
}

export const currentWorld = (): World | undefined => joined;

export const processCount = (): number => joined?.count ?? 1;

export const processIndex = (): number => joined?.index ?? 0;

export const inTurn = <T>(name: readonly string[], work: () => T): T => (joined ? joined.inTurn(name, work) : work());

/** Process 0's value, which must survive JSON. */
export function announceJson<T>(world: World, value: T): T {
  const bytes = new TextEncoder().encode(world.index === 0 ? JSON.stringify([value]) : "");
  return JSON.parse(new TextDecoder().decode(world.announce(bytes)))[0];
}
