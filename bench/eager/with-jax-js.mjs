// The jobs in jax-js, on its Wasm back end: op by op (`eager`), or under its `jit`.
import { blockUntilReady, defaultDevice, init, jit, nn, numpy as np, valueAndGrad } from "@jax-js/jax";
import { inputsOf, labelsOf, rate, report } from "./jobs.mjs";

await init("wasm");
defaultDevice("wasm");

const styled = process.env.STYLE === "jit" ? jit : (f) => f;
const shared = (arrays) => arrays.map((array) => array.ref);

const plain = {
  add: (a, b) => a.add(b),
  chain: (x, scale, shift) => np.tanh(x.ref.mul(scale).add(shift)).mul(x),
  row: (x) => np.sum(x, 1, { keepdims: true }),
  matmul: (a, b) => np.matmul(a, b),
};

function lossOf([w1, b1, w2, b2], x, y) {
  const rows = x.shape[0];
  const logits = np.matmul(nn.relu(np.matmul(x, w1).add(b1)), w2).add(b2);
  return nn
    .logSoftmax(logits)
    .mul(y)
    .sum()
    .mul(-1 / rows);
}

function stepOf(job, inputs) {
  const { classes, labels } = labelsOf(job);
  const y = nn.oneHot(np.array(labels, { dtype: np.int32 }), classes);
  const step = styled((p, x, y) => {
    const [loss, gradient] = valueAndGrad(lossOf)(shared(p), x, y);
    return [p.map((each, position) => each.sub(gradient[position].mul(rate))), loss];
  });
  let p = inputs.slice(0, 4);
  return async () => {
    const [next, loss] = await blockUntilReady(step(p, inputs[4].ref, y.ref));
    p = next;
    return loss;
  };
}

// Its operations are lazy, and only waiting for a result makes them run.
await report(
  (job) => {
    const [kind] = job.split("-");
    const inputs = inputsOf(job).map(({ data, shape }) => np.array(data, { shape }));
    const f = kind === "step" ? undefined : styled(plain[kind]);
    const compute = f ? () => f(...shared(inputs)).blockUntilReady() : stepOf(job, inputs);
    const first = async () => {
      if (kind === "step") (await compute()).dispose();
      return (await compute()).dataSync();
    };
    return { run: async () => (await compute()).dispose(), first };
  },
  { isAsync: true },
);
