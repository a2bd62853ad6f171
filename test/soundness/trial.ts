// One round of the soundness test: whatever passes the checker must run with no shape or bound broken.
import type * as Quoin from "../../src/index.ts";
import { type Candidate, Dice, generate, helpers, mutate, outOfReach, sourceOf } from "./generate.ts";

export interface Tally {
  programs: number;
  accepted: number;
  /** Calls that met the `where` clauses, and so entered the function. */
  runs: number;
  readonly violations: string[];
}

export const emptyTally = (): Tally => ({ programs: 0, accepted: 0, runs: 0, violations: [] });

const seedsPerRound = 24;
const mendings = 2;
const mutantsEach = 3;
const runsEach = 10;
const attemptsEach = 40;

/** The checks that the source shows, and that may stop a sound program. */
const visibleChecks = /require|zero/;

const sizes = [0, 0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 12];
const extremes = [-(2 ** 31), 2 ** 31 - 1, 255, 256, 65536];

function argumentsFor({ Tensor }: typeof Quoin, dice: Dice, { needsSmallIntegers }: Candidate): unknown[] {
  const [A, B] = [dice.pick(sizes), dice.pick(sizes)];
  const C = A === 0 ? 0 : dice.pick(sizes);
  const filled = (...shape: number[]) =>
    new Tensor(
      Array.from({ length: shape.reduce((a, b) => a * b) }, () => dice.below(7) - 3),
      shape,
      "cpu",
      "f32",
    );
  const ids = new Tensor(
    Array.from({ length: C }, () => dice.pick([0, A - 1])),
    [C],
    "cpu",
    "i64",
  );
  const integer = () =>
    !needsSmallIntegers && dice.oneIn(8) ? dice.pick(extremes) : dice.pick([-2, -1, 0, 1, 2, A - 1, A, B]);
  return [filled(A), filled(A, B), filled(B, C), ids, integer(), dice.pick(sizes), integer()];
}

const fileOf = (candidates: readonly Candidate[]): string =>
  [...candidates.map((candidate, at) => sourceOf(candidate, `f${at}`)), helpers].join("\n");

/** The candidates that pass, and those that do not, with the clauses that their errors suggest. */
async function sort(
  quoin: typeof Quoin,
  candidates: readonly Candidate[],
): Promise<[passed: Candidate[], mended: Candidate[]]> {
  const errors = (await quoin.check(fileOf(candidates))).filter(({ severity }) => severity === "error");
  const stray = errors.find(({ line, code }) => line > candidates.length || code === "E1001");
  if (stray)
    throw new Error(`the generator is at fault: ${stray.message}\n${fileOf(candidates).split("\n")[stray.line - 1]}`);
  const [passed, mended]: Candidate[][] = [[], []];
  for (const [at, candidate] of candidates.entries()) {
    const own = errors.filter(({ line }) => line === at + 1);
    const clauses = own.flatMap(({ notes }) => /`where ([^`]+)`/.exec(notes.join("\n"))?.[1] ?? []);
    if (own.length === 0) passed.push(candidate);
    else if (clauses.length > 0)
      mended.push({ ...candidate, clauses: [...new Set([...candidate.clauses, ...clauses])] });
  }
  return [passed, mended];
}

export async function trial(quoin: typeof Quoin, seed: number, tally: Tally): Promise<void> {
  const dice = new Dice(seed);
  const accepted: Candidate[] = [];
  const submit = async (candidates: readonly Candidate[]) => {
    const [passed, mended] = await sort(quoin, candidates);
    tally.programs += candidates.length;
    accepted.push(...passed);
    return mended;
  };
  // Following the checker's own advice gives clauses that are just enough, and their mutants are just short of that.
  const originals = Array.from({ length: seedsPerRound }, () => generate(dice));
  let waiting = originals;
  for (let round = 0; round <= mendings; round++) waiting = await submit(waiting);
  await submit(accepted.flatMap((candidate) => Array.from({ length: mutantsEach }, () => mutate(dice, candidate))));
  await submit(originals.map((candidate) => outOfReach(dice, candidate)));
  tally.accepted += accepted.length;

  const { functions } = await quoin.compile(fileOf(accepted), { backend: "interp" });
  for (const [at, candidate] of accepted.entries()) {
    for (let [attempt, runs] = [0, 0]; attempt < attemptsEach && runs < runsEach; attempt++) {
      const given = argumentsFor(quoin, dice, candidate);
      try {
        functions[`f${at}`](...given);
      } catch (error) {
        if (error instanceof quoin.ShapeError) continue;
        if (!(error instanceof Error && error.name === "RuntimeError" && visibleChecks.test(error.message))) {
          const shown = given.map((value) => (value instanceof quoin.Tensor ? `[${value.shape}]` : value)).join(" ");
          tally.violations.push(`seed ${seed}: ${error}\n  on ${shown}\n  ${sourceOf(candidate, "f")}`);
          break;
        }
      }
      runs++;
      tally.runs++;
    }
  }
}
