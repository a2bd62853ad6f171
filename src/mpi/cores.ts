// Divides a host's cores among the processes on it, whether or not the launcher has bound them.
import { availableParallelism, hostname } from "node:os";
import { allowedCores, boundCores } from "../backends/native/processor.ts";
import { indices } from "../base/lists.ts";

export interface Seat {
  readonly host: string;
  /** The numbers of the cores that the process may run on. */
  readonly cores: readonly number[];
  /** The cores' worth of time that its container allows, to all the processes in it together. */
  readonly quota: number | null;
}

export function ownSeat(): Seat {
  const [quota, length] = [allowedCores(), availableParallelism()];
  return {
    host: hostname(),
    // The binding may also list cores that are switched off.
    cores: boundCores()?.slice(0, length) ?? indices(length),
    quota: Number.isFinite(quota) ? quota : null,
  };
}

/** Each core counts for an equal part to each process that may use it. */
export function shareOfCores(own: Seat, all: readonly Seat[]): number {
  const neighbours = all.filter(({ host }) => host === own.host).map(({ cores }) => new Set(cores));
  const parts = own.cores.map((core) => 1 / neighbours.filter((cores) => cores.has(core)).length);
  const share = parts.reduce((total, part) => total + part, 0);
  // Thirds must add up to wholes.
  return Math.max(1, Math.floor(Math.min(share, (own.quota ?? Infinity) / neighbours.length) + 1e-6));
}
