// The loop over epochs: the history of losses, early stopping, divergence, and when to keep a checkpoint.
import { CompileError } from "../../driver/errors.ts";
import { isTensor, type Value } from "../../runtime/value.ts";
import { lastDense } from "../encode/target.ts";
import type { Activation } from "../graph.ts";
import type { Loss } from "../ir.ts";
import type { Job } from "../job.ts";
import { fetched, type Held } from "./compiled.ts";
import type { Epochs, Learner } from "./epochs.ts";

export interface History {
  /** The test loss before the first step. */
  readonly untrained: number;
  /** The mean loss of each epoch's batches. */
  readonly train: readonly number[];
  /** The loss on the test rows after each epoch. */
  readonly test: readonly number[];
  /** The epoch, from 1, whose weights are the model: the last, or under early stopping the best. */
  readonly kept: number;
}

/** All that the remaining epochs depend on. */
export interface State<Weights = Value> extends Learner<Weights> {
  readonly history: History;
  /** The weights after epoch `history.kept`. */
  readonly keptNet: Weights;
}

export const firstState = async (epochs: Epochs): Promise<State<Held>> => ({
  ...epochs.start,
  keptNet: epochs.start.net,
  history: { untrained: await epochs.judge(epochs.start), train: [], test: [], kept: 0 },
});

export const hasEnded = ({ train: { epochs, earlyStop } }: Job, { test, kept }: History): boolean =>
  test.length >= epochs || (earlyStop !== null && test.length > kept && test.length - kept >= earlyStop.patience);

export function isFiniteTree(value: Value): boolean {
  if (typeof value === "string") return true;
  if (!isTensor(value)) return Object.values(value).every(isFiniteTree);
  return !(value.data instanceof Float32Array) || value.data.every(Number.isFinite);
}

/** A loss this many times the untrained one does not come back. */
const hopelessGrowth = 1e6;

const neededActivations: Partial<Record<Loss, Activation>> = { bce: "sigmoid", nll: "log_softmax" };

/** What to try when a loss rises. */
export function calmingAdvice(job: Job): string[] {
  const { train, dataset } = job;
  const needed = neededActivations[train.loss];
  if (needed && lastDense(job)?.activation !== needed) {
    return [`help: loss '${train.loss}' needs the model to end with \`dense ${job.outputs} ${needed}\``];
  }
  const { optimizer, scheduler } = train;
  const lower = (rate: number) => Number(Math.min(rate / 10, 0.01).toPrecision(1));
  const rate = scheduler?.kind === "onecycle" ? `max_lr=${lower(scheduler.maxLr)}` : `lr=${lower(optimizer.lr)}`;
  return [
    ...(dataset.normalize ? [] : [`help: write \`normalize = true\` in \`dataset ${dataset.name}\``]),
    `help: lower the learning rate, say to \`${rate}\``,
  ];
}

function divergence(job: Job, epoch: number, what: string): CompileError {
  const message = `[train]: training diverged in epoch ${epoch + 1}: ${what}`;
  const notes = ["note: no model has been written", ...calmingAdvice(job)];
  return new CompileError([{ code: "E1757", severity: "error", message, span: job.train.spans.optimizer, notes }]);
}

const secondsPerCheckpoint = 0.2;
/** Training runs at least this many times as long as writing its checkpoints takes. */
const workPerWrite = 20;

async function fetchedState({ history, ...held }: State<Held>): Promise<State> {
  const [net, optimizer] = await Promise.all([fetched(held.net), fetched(held.optimizer)]);
  return { history, net, optimizer, keptNet: held.keptNet === held.net ? net : await fetched(held.keptNet) };
}

/** The weights come to the host only for a checkpoint, and at the end. */
export async function fitEpochs(
  job: Job,
  epochs: Epochs,
  from: State<Held>,
  keep: (state: State) => void,
  now: () => number,
): Promise<State> {
  const { earlyStop } = job.train;
  const { untrained } = from.history;
  const [train, test] = [[...from.history.train], [...from.history.test]];
  if (!Number.isFinite(untrained)) throw divergence(job, 0, `the loss is ${untrained} before the first step`);
  let state = from;
  let due = now();
  const sound = async () => {
    const found = await fetchedState(state);
    if ([found.net, found.keptNet].every(isFiniteTree)) return found;
    throw divergence(job, test.length - 1, "a weight is no longer a finite number");
  };
  while (!hasEnded(job, state.history)) {
    const epoch = test.length;
    const { learner, trainLoss, testLoss } = await epochs.run(state, epoch);
    const wild = [trainLoss, testLoss].find((loss) => !Number.isFinite(loss));
    // One outlying row can make either loss huge from the start, so both must be.
    const isHopeless =
      Math.min(Math.abs(trainLoss), Math.abs(testLoss)) > hopelessGrowth * Math.max(1, Math.abs(untrained));
    if (wild !== undefined || isHopeless) {
      throw divergence(
        job,
        epoch,
        `the loss went from ${untrained.toPrecision(3)} to ${(wild ?? trainLoss).toPrecision(3)}`,
      );
    }
    const { kept } = state.history;
    const isKept = !earlyStop || kept === 0 || testLoss < test[kept - 1] - earlyStop.minDelta;
    train.push(trainLoss);
    test.push(testLoss);
    state = {
      ...learner,
      keptNet: isKept ? learner.net : state.keptNet,
      history: { untrained, train, test, kept: isKept ? epoch + 1 : kept },
    };
    const before = now();
    if (before < due) continue;
    keep(await sound());
    due = now() + Math.max(secondsPerCheckpoint, workPerWrite * (now() - before));
  }
  return sound();
}
