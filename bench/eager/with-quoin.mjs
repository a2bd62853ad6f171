// The jobs in Quoin: `eager`, under `jit`, or as the compiled programs of jobs.qn (`language`).
import { inputsOf, labelsOf, rate, report } from "./jobs.mjs";
import { quoin } from "./quoin.mjs";

const { compileFile, jit, noGrad, sgd, Tensor, valueAndGrad } = quoin;
const style = process.env.STYLE;

const chain = (x, scale, shift) => x.mul(scale).add(shift).tanh().mul(x);
const lossOf = ({ w1, b1, w2, b2 }, x, y) => x.matmul(w1).add(b1).relu().matmul(w2).add(b2).crossEntropy(y);
const plain = { add: (a, b) => a.add(b), chain, row: (x) => x.sum(1), matmul: (a, b) => a.matmul(b) };

function eagerStep(p, x, y) {
  const all = Object.values(p);
  for (const each of all) each.requiresGrad = true;
  return () => {
    for (const each of all) each.zeroGrad();
    const loss = lossOf(p, x, y);
    loss.backward();
    noGrad(() => {
      for (const each of all) each.copy(sgd(each, each.grad, rate));
    });
    return loss;
  };
}

const tracedStep = jit((p, x, y, lr) => {
  const [loss, gradient] = valueAndGrad(lossOf)(p, x, y);
  return [sgd(p, gradient, lr), loss];
});

const program = style === "language" ? await compileFile(new URL("jobs.qn", import.meta.url)) : undefined;

function runnerOf(job) {
  const [kind] = job.split("-");
  const made = inputsOf(job).map(({ data, shape }) => new Tensor(data, shape, "cpu", "f32"));
  const inputs = program?.place(made) ?? made;
  if (kind !== "step") {
    const traced = style === "jit" ? jit(plain[kind]) : plain[kind];
    const f = program ? program.functions[kind === "matmul" ? "product" : kind] : traced;
    return () => f(...inputs);
  }
  const [w1, b1, w2, b2, x] = inputs;
  const y = new Tensor(labelsOf(job).labels, [x.shape[0]], "cpu", "i64");
  let p = { w1, b1, w2, b2 };
  if (style === "eager") return eagerStep(p, x, y);
  const step = program?.functions.step ?? tracedStep;
  return () => {
    const [next, loss] = step(p, x, y, rate);
    p = next;
    return loss;
  };
}

await report((job) => {
  const run = runnerOf(job);
  const first = () => {
    if (job.startsWith("step")) run();
    return run().data();
  };
  return { run, first };
});
