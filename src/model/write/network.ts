// A model's network, loss and optimiser step as Quoin source. Training compiles it, and `compile --target quoin` shows it.
import { present } from "../../base/invariant.ts";
import type { Loss } from "../ir.ts";
import { type Job, type Layer, layersOf } from "../job.ts";
import { optimizerSource } from "./optimizer.ts";
import { float, indented, paragraphs } from "./text.ts";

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
    batch_norm_with(x, layer.running_mean, layer.running_var, layer.weight, layer.bias)

/// Normalises by the batch's own statistics, and moves the running ones towards them.
fn batchnorm_training<B, C>(x: f32[B, C], layer: BatchNorm<C>) -> (f32[B, C], BatchNorm<C>) where B >= 2 {
    let BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked } = layer;
    let (y, running_mean, running_var) = batch_norm_train(x, running_mean, running_var, weight, bias);
    (y, BatchNorm { weight, bias, running_mean, running_var, num_batches_tracked: num_batches_tracked + 1 })
}`;

/** What one layer adds to each part of the source. */
interface LayerSource {
  readonly field?: string;
  readonly initial?: string;
  readonly evaluating: readonly string[];
  readonly training: readonly string[];
}

function layerSource(layer: Layer<number | string>, index: number, { train }: Job): LayerSource {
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
    case "dropout":
      return { evaluating: [], training: [`let x = dropout(fold_in(seed, ${index}), x, ${float(layer.rate)});`] };
    case "batchnorm":
      return {
        field: `${name}: BatchNorm<${layer.width}>,`,
        initial: `${name}: new_batchnorm(),`,
        evaluating: [`let x = x.batchnorm(net.${name});`],
        training: [`let (x, layer) = x.batchnorm_training(net.${name});`, `moved.${name} = layer;`],
      };
  }
}

/** With a `width` of `null`, `Features` is a generic of everything that depends on it, and else a constant. */
export function networkSource(job: Job, width: number | null): string {
  const { train, graph, outputs, leastBatch } = job;
  const layers = layersOf(graph, "Features");
  const has = (kind: Layer["kind"]) => layers.some((layer) => layer.kind === kind);
  const parts = layers.map((layer, index) => layerSource(layer, index, job));
  const lines = (part: keyof LayerSource) => indented(parts.flatMap((source) => source[part] ?? []));
  const open = width === null ? "<Features>" : "";
  const net = `Net${open}`;
  const batched = width === null ? "<B, Features>" : "<B>";
  const bound = leastBatch > 1 ? `\n    where B >= ${leastBatch}\n` : " ";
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
fn forward_training${batched}(net: ${net}, x: f32[B, Features], seed: Key) -> (f32[B, Outputs], ${net})${bound}{
${has("batchnorm") ? "    let mut moved = net;\n" : ""}${lines("training")}
    (x, ${has("batchnorm") ? "moved" : "net"})
}

type Targets<B> is ${integerTargets ? "index<Outputs>[B]" : "f32[B, Outputs]"};

fn loss<B>(output: f32[B, Outputs], y: Targets<B>) -> f32 = ${lossFunctions[train.loss]}(output, y)

fn objective${batched}(net: ${net}, x: f32[B, Features], y: Targets<B>, seed: Key) -> (f32, ${net})${bound}{
    let (output, moved) = forward_training(net, x, seed);
    (loss(output, y), moved)
}`,
    optimizer.declarations,
    `/// Learns from one batch, and gives its loss. \`epoch\` and \`done\`, the steps taken in the whole run, count from 0.
fn step${batched}(
    net: ${net}, optimizer: Optimizer${open}, x: f32[B, Features], y: Targets<B>,
    epoch: Int, done: Int, steps_per_epoch: Int, seed: Key,
) -> (${net}, Optimizer${open}, f32)${bound}{
    let ((value, net), gradient) = value_and_grad(objective)(net, x, y, seed);
${indented(optimizer.update)}
    (net, optimizer, value)
}`,
  );
}
