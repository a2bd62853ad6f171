// What a host needs to know about compiled code in order to call it. Plain data: it survives JSON.
import type { Effect } from "./effect.ts";
import type { Signature } from "./signature.ts";

export interface Manifest {
  readonly signature: Signature;
  readonly effects: readonly Effect[];
  /** The most slots that the entry or any effect uses. */
  readonly frameSlots: number;
}
