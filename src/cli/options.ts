// The options that every command that checks code takes.
import type { CheckSettings } from "../driver/check.ts";

export interface CheckFlags {
  readonly denyWarnings?: boolean;
  readonly maxRank?: number;
  readonly broadcast: boolean;
  readonly polymorphism: boolean;
}

export const checkSettings = ({ denyWarnings, maxRank, broadcast, polymorphism }: CheckFlags): CheckSettings => ({
  denyWarnings,
  shapes: { enableBroadcast: broadcast, enablePolymorphism: polymorphism, ...(maxRank !== undefined && { maxRank }) },
});
