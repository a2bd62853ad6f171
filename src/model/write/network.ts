// A model's network, loss and optimiser step as Quoin source. Training compiles it, and `compile --target quoin` shows it.
import { present } from "../../base/invariant.ts";
import type { Loss } from "../ir.ts";
import { type Job, type Layer, layersOf } from "../job.ts";
import { optimizerSource } from "./optimizer.ts";
import { float, indented, paragraphs, when } from "./text.ts";

const lossFunctions: Readonly<Record<Loss, string>> = {
  mse: "mse",
  mae: "mae",
  l1: "mae",
  huber: "huber",
  bce: "bce",
  cross_entropy: "cross_entropy",
  nll: "nll",
};

const denseSource = `type Dense<In, Out> is { weight: f32[Out, In], bias: f32[Out] };

fn new_dense<In, Out>(seed: Key) -> Dense<In, Out> {
    let bound = rsqrt(In as f32);
    Dense {
        weight: uniform(fold_in(seed, 0), [Out, In], -bound, bound),
        bias: uniform(fold_in(seed, 1), [Out], -bound, bound),
    }
}

fn dense<B, In, Out>(x: f32[B, In], layer: Dense<In, Out>) -> f32[B, Out] = linear(x, layer.weight, layer.bias)`;

const roundedSource = (type: string) => `/// Rounds to 16 bits, and lets the derivative pass at full width.
fn rounded<S>(x: Tensor<f32, S>) -> Tensor<f32, S> = x + stop_gradient(((x as ${type}) as f32) - x)

fn dense_rounded<B, In, Out>(x: f32[B, In], layer: Dense<In, Out>) -> f32[B, Out] =
    linear(rounded(x), rounded(layer.weight), layer.bias)`;

const batchNormSource = `type BatchNorm<C> is {
    weight: f32[C],
    bias: f32[C],
    @buffer running_mean: f32[C],
    @buffer running_var: f32[C],
    num_batches_tracked: i64,
};

fn new_batchnorm<C>() -> BatchNorm<C> = BatchNorm {
    weight: ones([C]),
    bias: zeros([C]),
    running_mean: zeros([C]),
    running_var: ones([C]),
    num_batches_tracked: 0,
}

fn batchnorm<B, C>(x: f32[B, C], layer: BatchNorm<C>) -> f32[B, C] =
    batch_norm_with(x, layer.running_mean, layer.running_var, layer.weight, layer.bias)`;

const ownBatchNormSource = `/// Normalises by the batch's own statistics, and moves the running ones towards them.
fn batchnorm_training<B, C>(x: f32[B, C], layer: BatchNorm<C>) -> (f32[B, C], BatchNorm<C>) where B >= 2 {
    let BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked } = layer;
    let (y, running_mean, running_var) = batch_norm_train(x, running_mean, running_var, weight, bias);
    (y, BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked: num_batches_tracked + 1 })
}`;

const sharedBatchNormSource = `/// Normalises by the statistics of the whole batch, and moves the running ones towards them.
fn batchnorm_training<B, C>(x: f32[B, C], layer: BatchNorm<C>, whole: Int) -> (f32[B, C], BatchNorm<C>) {
    let BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked } = layer;
    let centre = all_sum(sum_axis(x, 0)) / (whole as f32);
    let squares = all_sum(sum_axis((x - centre) ** 2.0, 0));
    let running_mean = 0.9 * running_mean + 0.1 * stop_gradient(centre);
    let running_var = 0.9 * running_var + 0.1 * stop_gradient(squares) / ((whole - 1) as f32);
    (
        batch_norm_with(x, centre, squares / (whole as f32), weight, bias),
        BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked: num_batches_tracked + 1 },
    )
}`;

const sharedDropoutSource = `/// Drops what one process would, in these rows of the whole batch.
fn dropout_share<B, C>(seed: Key, x: f32[B, C], rate: f32, first: Nat, whole: Nat) -> f32[B, C] where first + B <= whole =
    x * dropout(seed, ones([whole, C]), rate)[first..first + B]`;

/** What one layer adds to each part of the source. */
interface LayerSource {
  readonly field?: string;
  readonly initial?: string;
  readonly evaluating: readonly string[];
  readonly training: readonly string[];
}

function layerSource(layer: Layer<number | string>, index: number, { train }: Job, isShared: boolean): LayerSource {
  const { name } = layer;
  switch (layer.kind) {
    case "dense": {
      const activation = layer.activation === "linear" ? "" : `.${layer.activation}()`;
      const through = (dense: string) => [`let x = x.${dense}(net.${name})${activation};`];
      return {
        field: `${name}: Dense<${layer.inputs}, ${layer.outputs}>,`,
        initial: `${name}: new_dense(fold_in(seed, ${index})),`,
        evaluating: through("dense"),
        training: through(train.precision === "fp32" ? "dense" : "dense_rounded"),
      };
    }
    case "dropout": {
      const operands = `fold_in(seed, ${index}), x, ${float(layer.rate)}`;
      const call = isShared ? `dropout_share(${operands}, first, whole)` : `dropout(${operands})`;
      return { evaluating: [], training: [`let x = ${call};`] };
    }
    case "batchnorm":
      return {
        field: `${name}: BatchNorm<${layer.width}>,`,
        initial: `${name}: new_batchnorm(),`,
        evaluating: [`let x = x.batchnorm(net.${name});`],
        training: [
          `let (x, layer) = x.batchnorm_training(net.${name}${isShared ? ", whole" : ""});`,
          `moved.${name} = layer;`,
        ],
      };
  }
}

const isLinear = (layer: Layer<unknown>): boolean => layer.kind === "dense" && layer.activation === "linear";

/** Adam and RMSprop would scale the rounding errors of such a gradient up to whole steps, which differ on every back end. */
function cancellingSource(layers: readonly Layer<unknown>[]): readonly string[] {
  const cancelled = layers.filter(
    (layer, index) =>
      (isLinear(layer) || layer.kind === "batchnorm") &&
      layers.slice(index + 1).find((later) => !isLinear(later))?.kind === "batchnorm",
  );
  return when(
    cancelled.length > 0,
    "# A later batch norm subtracts these biases again, so their gradients are nothing but rounding errors.",
    "let mut gradient = gradient;",
    ...cancelled.map(({ name }) => `gradient.${name}.bias = zeros_like(gradient.${name}.bias);`),
  );
}

/**
 * With a `width` of `null`, `Features` is a generic of everything that depends on it, and else a constant. If a batch
 * `isShared` among processes, each trains on `B` of its `whole` rows, from row `first` on.
 */
export function networkSource(job: Job, width: number | null, isShared = false): string {
  const { train, graph, outputs, leastBatch } = job;
  const layers = layersOf(graph, "Features");
  const has = (kind: Layer["kind"]) => layers.some((layer) => layer.kind === kind);
  const parts = layers.map((layer, index) => layerSource(layer, index, job, isShared));
  const lines = (part: keyof LayerSource) => indented(parts.flatMap((source) => source[part] ?? []));
  const open = width === null ? "<Features>" : "";
  const net = `Net${open}`;
  const batched = width === null ? "<B, Features>" : "<B>";
  const claim = isShared ? "first + B <= whole" : leastBatch > 1 && `B >= ${leastBatch}`;
  const bound = claim ? `\n    where ${claim}\n` : " ";
  const [seed, seeded] = isShared ? ["seed: Key, first: Nat, whole: Nat", "seed, first, whole"] : ["seed: Key", "seed"];
  const objective = isShared
    ? "select(B > 0, loss(output, y) * ((B as f32) / (whole as f32)), 0.0)"
    : "loss(output, y)";
  const summing = isShared ? ["let (value, gradient) = all_sum((value, gradient));"] : [];
  const integerTargets = present(train.targetType, "target type").dtype === "int64";
  const optimizer = optimizerSource(train, open);

  return paragraphs(
    [
      ...(width === null ? [] : [`const Features = ${width};`]),
      `const Outputs = ${outputs};`,
      `const Epochs = ${train.epochs};`,
      `const Batch = ${train.batch};`,
    ].join("\n"),
    has("dense") && denseSource,
    has("dense") && train.precision !== "fp32" && roundedSource(train.precision === "fp16" ? "f16" : "bf16"),
    has("batchnorm") && batchNormSource,
    has("batchnorm") && (isShared ? sharedBatchNormSource : ownBatchNormSource),
    has("dropout") && isShared && sharedDropoutSource,
    `type ${net} is {
${lines("field")}
};

fn init${open}(seed: Key) -> ${net} = Net {
${lines("initial")}
}

fn forward${batched}(net: ${net}, x: f32[B, Features]) -> f32[B, Outputs] {
${lines("evaluating")}
    x
}

/// \`forward\` as it is while training. It also gives the network with any running statistics moved on.
fn forward_training${batched}(net: ${net}, x: f32[B, Features], ${seed}) -> (f32[B, Outputs], ${net})${bound}{
${has("batchnorm") ? "    let mut moved = net;\n" : ""}${lines("training")}
    (x, ${has("batchnorm") ? "moved" : "net"})
}

type Targets<B> is ${integerTargets ? "index<Outputs>[B]" : "f32[B, Outputs]"};

fn loss<B>(output: f32[B, Outputs], y: Targets<B>) -> f32 = ${lossFunctions[train.loss]}(output, y)

fn objective${batched}(net: ${net}, x: f32[B, Features], y: Targets<B>, ${seed}) -> (f32, ${net})${bound}{
    let (output, moved) = forward_training(net, x, ${seeded});
    (${objective}, moved)
}`,
    optimizer.declarations,
    `/// Learns from one batch, and gives its loss. \`epoch\` and \`done\`, the steps taken in the whole run, count from 0.
fn step${batched}(
    net: ${net}, optimizer: Optimizer${open}, x: f32[B, Features], y: Targets<B>,
    epoch: Int, done: Int, steps_per_epoch: Int, ${seed},
) -> (${net}, Optimizer${open}, f32)${bound}{
    let ((value, net), gradient) = value_and_grad(objective)(net, x, y, ${seeded});
${indented([...summing, ...cancellingSource(layers), ...optimizer.update])}
    (net, optimizer, value)
}`,
  );
}
