// Programs of any length, for the benchmarks of the checker.
import { readFileSync } from "node:fs";

const model = readFileSync(new URL("gpt.qn", import.meta.url), "utf8").replace(/^import .*\n/m, "");

/** Copies of the GPT under names and head counts of their own, so that no copy's proofs serve another. */
export const copiesFor = (lines) =>
  Array.from({ length: Math.round(lines / (model.split("\n").length - 1)) }, (_, number) =>
    model
      .replace("Heads = 4", `Heads = ${number + 2}`)
      .replace(/\b(Heads|Block|Gpt|heads|block|loss|step)\b/g, `$1_${number}`),
  );
