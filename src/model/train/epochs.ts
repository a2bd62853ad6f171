// Runs a whole epoch as one call of compiled code, which gathers each batch itself.
import type { HostTensor } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Backend, Host } from "../../driver/host.ts";
import { Effects } from "../../runtime/effects.ts";
import { processCount } from "../../runtime/world.ts";
import { encodeFeatures } from "../encode/encoding.ts";
import type { Prepared } from "../encode/prepare.ts";
import { ascending, shuffled } from "../encode/shuffle.ts";
import { encodeTarget, indexTensor } from "../encode/target.ts";
import type { Job } from "../job.ts";
import { networkSource } from "../write/network.ts";
import { indented } from "../write/text.ts";
import {
  asTensor,
  compileSource,
  fetched,
  type Held,
  isGpu,
  openFor,
  parameterCount,
  placed,
  type Where,
} from "./compiled.ts";

const noise = "epoch, done, steps, fold_in(noise, done)";

const ownStep = [`let (next_net, next_optimizer, batch_loss) = step(net, optimizer, x[rows], y[rows], ${noise});`];

const sharedStep = [
  "let own = shard(rows);",
  "let places = shard(arange(count));",
  "let first: Int = if places.shape[0] > 0 { places[0] as Int } else { 0 };",
  "require(first >= 0 && first + own.shape[0] <= count);",
  `let (next_net, next_optimizer, batch_loss) = step(net, optimizer, x[own], y[own], ${noise}, first, count);`,
];

/** A GPU does not stop at a loss that is no longer finite, since to look at each would make it wait at every step. */
const loopSource = ({ leastBatch }: Job, isShared: boolean, isOnGpu: boolean) => `
fn start(seed: Int) -> (Net, Optimizer) {
    let net = init(split_key(key(seed)).0);
    (net, init_optimizer(net))
}

fn run_epoch<N, M, T>(
    first_net: Net, first_optimizer: Optimizer, x: f32[N, Features], y: Targets<N>, order: index<N>[M], judged: index<N>[T],
    epoch: Int, epochs: Int, steps: Int, steps_per_report: Int, seed: Int,
) -> (Net, Optimizer, f64, f64) {
    let mut net = first_net;
    let mut optimizer = first_optimizer;
    let mut done = epoch * steps;
    let mut trained: f64 = 0.0;
    let mut seen: Int = 0;
    let noise = split_key(key(seed)).1;
    for rows in batches(order, Batch) {
        let count = rows.shape[0];
        if count >= ${leastBatch}${isOnGpu ? "" : " && trained < inf"} {
${indented(isShared ? sharedStep : ownStep, 3)}
            net = next_net;
            optimizer = next_optimizer;
            trained += (batch_loss as f64) * (count as f64);
            seen += count;
            done += 1;
            if done % steps_per_report == 0 || done == epochs * steps {
                progress(done, epochs * steps, format("epoch {}/{}  loss {:.4}", epoch + 1, epochs, trained / (seen as f64)));
            }
        }
    }
    let mut tested: f64 = 0.0;
    for rows in batches(shard(judged), 256) {
        tested += (loss(forward(net, x[rows]), y[rows]) as f64) * (rows.shape[0] as f64);
    }
    (net, optimizer, trained / (seen as f64), all_sum(tested) / (T as f64))
}
`;

/** The training rows, then the test rows, as the network takes them. */
export interface Examples {
  readonly x: HostTensor & { readonly data: Float32Array };
  readonly y: HostTensor;
  /** Where the rows start that judge the model: the test rows, or the training rows if there are none. */
  readonly firstJudged: number;
}

export function examplesOf(prepared: Prepared): Examples {
  const { encoding, features, train, test, width } = prepared;
  const rows = new Uint32Array(train.length + test.length);
  rows.set(train);
  rows.set(test, train.length);
  return {
    x: { dtype: "f32", shape: [rows.length, width], data: encodeFeatures(encoding.features, features, rows) },
    y: encodeTarget(prepared, encoding.target, rows),
    firstJudged: test.length > 0 ? train.length : 0,
  };
}

export interface Learner<Weights = Held> {
  readonly net: Weights;
  readonly optimizer: Weights;
}

export interface Epochs {
  readonly backend: Backend["name"];
  readonly start: Learner;
  run(learner: Learner, epoch: number): Promise<{ learner: Learner; trainLoss: number; testLoss: number }>;
  /** The loss on the rows that judge the model. */
  judge(learner: Learner): Promise<number>;
  /** Takes the progress bar off the screen. */
  finish(): void;
}

/** A multiplication and an addition for each row, forwards and twice backwards; then the optimiser's update. */
const operationsPerParameter = (batch: number) => 6 * batch + 60;
const operationsPerStep = 3e4;
const operationsPerReport = 1e8;
/** A report makes a GPU wait. */
const operationsPerGpuReport = 1e10;

function listOf(value: Held): readonly Held[] {
  invariant(Array.isArray(value), "generated code must give a tuple here");
  return value;
}

export async function openEpochs(host: Host, prepared: Prepared, examples: Examples, where: Where): Promise<Epochs> {
  const { job, width, train } = prepared;
  const { batch, epochs, seed } = job.train;
  const steps = Math.floor(train.length / batch) + Number(train.length % batch >= job.leastBatch);
  const perStep =
    parameterCount(job, width) * operationsPerParameter(Math.min(batch, train.length)) + operationsPerStep;
  const isShared = processCount() > 1;
  const effects = new Effects(host);
  const backend = await openFor(host, where, perStep * steps * epochs);
  const source = networkSource(job, width, isShared) + loopSource(job, isShared, isGpu(backend.name));
  const functions = await compileSource(host, backend, source, effects);
  // Random numbers are the same on every back end, so the first weights need not wait for a C compiler.
  const quick = backend.name === "native" && (await openFor(host, { ...where, backend: "auto" }, 0));
  const [net, optimizer] = listOf(
    await (quick ? await compileSource(host, quick, source, effects) : functions)("start")(seed),
  );
  const runEpoch = functions("run_epoch");
  const judgedRows = indexTensor(ascending(examples.x.shape[0]).subarray(examples.firstJudged));
  const [x, y, judged] = listOf(placed(backend, [examples.x, examples.y, judgedRows]));
  const stepsPerReport = Math.min(
    steps,
    Math.ceil((isGpu(backend.name) ? operationsPerGpuReport : operationsPerReport) / perStep),
  );

  async function call({ net, optimizer }: Learner, order: Uint32Array, epoch: number) {
    const counts = [epoch, epochs, steps, stepsPerReport, seed];
    const results = listOf(await runEpoch(net, optimizer, x, y, indexTensor(order), judged, ...counts));
    const losses = await Promise.all(results.slice(2).map(fetched));
    const [trainLoss, testLoss] = losses.map((loss) => Number(asTensor(loss).data[0]));
    return { learner: { net: results[0], optimizer: results[1] }, trainLoss, testLoss };
  }

  return {
    backend: backend.name,
    start: { net, optimizer },
    run: (learner, epoch) =>
      call(learner, job.dataset.shuffle ? shuffled(train.length, seed, epoch) : ascending(train.length), epoch),
    judge: async (learner) => (await call(learner, ascending(0), 0)).testLoss,
    finish: () => effects.finish(),
  };
}
