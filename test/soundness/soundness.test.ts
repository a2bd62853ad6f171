import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import * as quoin from "../../src/index.ts";
import { emptyTally, trial } from "./trial.ts";

/** For a long run: `QUOIN_PROGRAMS=100000 QUOIN_SEED=1 npx vitest run test/soundness --reporter=verbose`. */
const programs = Number(process.env.QUOIN_PROGRAMS ?? 150);
const firstSeed = Number(process.env.QUOIN_SEED ?? 1);

test(`of ${programs} generated programs, none that passes the checker breaks a shape or a bound`, {
  timeout: 0,
}, async ({ annotate }) => {
  const tally = emptyTally();
  for (let seed = firstSeed; tally.programs < programs; seed++) {
    await trial(quoin, seed, tally);
    // A long run must let the test runner hear from its worker.
    await setImmediate();
  }
  await annotate(`${tally.programs} programs, ${tally.accepted} accepted, ${tally.runs} runs`);
  expect(tally.violations).toEqual([]);
  expect(tally.accepted).toBeGreaterThan(tally.programs / 5);
  expect(tally.runs).toBeGreaterThan(tally.accepted * 5);
});
