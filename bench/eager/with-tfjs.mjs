// The jobs in TensorFlow.js, on its Wasm back end.
import * as tf from "@tensorflow/tfjs";
import "@tensorflow/tfjs-backend-wasm";
import { inputsOf, labelsOf, rate, report } from "./jobs.mjs";

tf.enableProdMode();
if (!(await tf.setBackend("wasm"))) throw new Error("the Wasm back end of TensorFlow.js did not start");

const plain = {
  add: (a, b) => tf.add(a, b),
  chain: (x, scale, shift) => tf.tidy(() => tf.mul(tf.tanh(tf.add(tf.mul(x, scale), shift)), x)),
  row: (x) => tf.sum(x, 1, true),
  matmul: (a, b) => tf.matMul(a, b),
};

function stepOf(job, inputs) {
  const [w1, b1, w2, b2] = inputs.slice(0, 4).map((input) => tf.variable(input));
  const { classes, labels } = labelsOf(job);
  const y = tf.cast(tf.oneHot(tf.tensor1d(labels, "int32"), classes), "float32");
  const logits = () => tf.add(tf.matMul(tf.relu(tf.add(tf.matMul(inputs[4], w1), b1)), w2), b2);
  const optimiser = tf.train.sgd(rate);
  return () => optimiser.minimize(() => tf.losses.softmaxCrossEntropy(y, logits()), true, [w1, b1, w2, b2]);
}

await report((job) => {
  const [kind] = job.split("-");
  const inputs = inputsOf(job).map(({ data, shape }) => tf.tensor(data, shape));
  const compute = kind === "step" ? stepOf(job, inputs) : () => plain[kind](...inputs);
  const first = () => {
    if (kind === "step") compute().dispose();
    return compute().dataSync();
  };
  return { run: () => compute().dispose(), first };
});
