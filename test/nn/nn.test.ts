// Modules, state dicts and optimisers, with expected values from arithmetic.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import {
  clipGradNorm,
  jit,
  key,
  load,
  noGrad,
  normal,
  ones,
  ShapeError,
  save,
  type Tensor,
  tensor,
  zeros,
} from "../../src/index.ts";
import * as nn from "../../src/nn/index.ts";
import { agree } from "../support/compare.ts";
import { folderWith } from "../support/folder.ts";

process.env.QUOIN_BACKEND ??= "wasm";

const network = () =>
  new nn.Sequential(new nn.Linear(3, 4), new nn.BatchNorm1d(4), new nn.Dropout(0.25), new nn.Linear(4, 2, false));

const numbersOf = (module: { stateDict(): nn.StateDict }) =>
  Object.entries(module.stateDict()).map(([name, value]) => [name, value.toVector()]);

test("a module finds its tensors in fields, arrays and objects, and a shared parameter counts once", () => {
  class Tied extends nn.Module {
    readonly embedding = new nn.Embedding(5, 3);
    readonly blocks = [{ norm: new nn.RMSNorm(3) }];
    readonly head = new nn.Linear(3, 5, { bias: false });
    readonly scale = ones([]);
    readonly owner = this;
    readonly #hidden = zeros([3]);

    constructor() {
      super();
      this.head.weight = this.embedding.weight;
    }

    forward(ids: Tensor): Tensor {
      return this.head.forward(this.embedding.forward(ids).add(this.#hidden));
    }
  }
  const model = new Tied();
  expect(Object.keys(model.stateDict())).toEqual(["embedding.weight", "blocks.0.norm.weight", "head.weight", "scale"]);
  expect(model.namedParameters().map(([name]) => name)).toEqual(["embedding.weight", "blocks.0.norm.weight"]);
  expect(model.forward(tensor([[4n, 0n]])).shape).toEqual([1, 2, 5]);
  expect(
    model
      .eval()
      .modules()
      .map(({ training }) => training),
  ).toEqual([false, false, false, false]);
});

test("weights start uniform within 1 / sqrt(inputs), and follow the seed", () => {
  nn.manualSeed(1);
  const { weight } = new nn.Conv2d(4, 200, 5);
  expect(weight.abs().max().item()).toBeCloseTo(0.1, 3);
  expect(weight.variance().item()).toBeCloseTo(0.01 / 3, 3);
  const seeded = (seed: number) => {
    nn.manualSeed(seed);
    return numbersOf(network());
  };
  expect(seeded(1)).toEqual(seeded(1));
  expect(seeded(1)).not.toEqual(seeded(2));
  expect(seeded(1)).not.toEqual(numbersOf(network()));
});

test("dropout draws anew at each call, under `jit` too, and does nothing in evaluation", () => {
  const [layer, x] = [new nn.Dropout(0.75), ones([4000])];
  for (const drop of [() => layer.forward(x), jit(() => layer.forward(x))]) {
    const [first, second] = [drop().toVector(), drop().toVector()];
    expect(new Set(first)).toEqual(new Set([0, 4]));
    expect(first.filter(Boolean).length / first.length).toBeCloseTo(0.25, 1);
    expect(first).not.toEqual(second);
  }
  expect(layer.eval().forward(x).toVector()).toEqual(x.toVector());
});

test("`jit` follows and repeats `train` and `eval`, with one trace for each mode", () => {
  const [layer, x] = [new nn.Dropout(1), ones([1])];
  const forward = vi.fn(() => layer.forward(x));
  const [follows, evaluates] = [jit(forward), jit(() => layer.eval().forward(x))];
  for (let turn = 0; turn < 2; turn++) {
    layer.train();
    expect([follows, evaluates, follows].map((f) => f().item())).toEqual([0, 1, 1]);
  }
  expect(forward).toHaveBeenCalledTimes(2);
});

test("a backward pass goes through a `jit` of dropout and batch norms as through the layers themselves", () => {
  const [eager, fused] = [(f: () => Tensor) => f, (f: () => Tensor) => jit(f)].map((wrap) => {
    nn.manualSeed(4);
    const [model, x] = [network(), normal(key(1), [8, 3])];
    wrap(() => model.forward(x))()
      .pow(2)
      .backward();
    return model.parameters().map(({ grad }) => grad);
  });
  agree(fused, eager, "gradients", 1e-4);
});

test("a gradient that is set by hand after `zeroGrad` is stepped along, under `jit` too", () => {
  const w = zeros([2], { requiresGrad: true });
  const optimizer = new nn.SGD([w], 0.5);
  const step = (gradient: Tensor) => {
    optimizer.zeroGrad();
    w.grad.copy(gradient);
    optimizer.step();
  };
  const fused = jit(step);
  for (const f of [step, fused, fused]) f(tensor([2, 4]));
  expect(w.toVector()).toEqual([-3, -6]);
});

test("a state dict is a copy, and goes through `save` and `load`", async () => {
  const [first, second, path] = [network(), network(), join(folderWith(), "model.safetensors")];
  first.forward(normal(key(0), [5, 3]));
  const [state, before] = [first.stateDict(), numbersOf(first)];
  noGrad(() => first.layers[0].weight.fill(0));
  await save(path, state);
  second.loadStateDict(await load(path));
  expect(numbersOf(second)).toEqual(before);
});

test("a state dict that does not fit changes nothing", () => {
  const model = network();
  const before = numbersOf(model);
  const { "0.bias": bias, ...others } = network().stateDict();
  expect(() => model.loadStateDict({ ...others, extra: bias })).toThrow("missing 0.bias; unexpected extra");
  const turned = () => model.loadStateDict({ ...others, "0.bias": bias, "3.weight": zeros([4, 2]) });
  expect(turned).toThrow(ShapeError);
  expect(turned).toThrow("`3.weight` must have shape [2, 4], and has [4, 2]");
  expect(() => model.loadStateDict(Promise.resolve(others))).toThrow("await");
  expect(numbersOf(model)).toEqual(before);
  expect(model.loadStateDict(others, { strict: false })).toEqual({ missing: ["0.bias"], unexpected: [] });
  expect(model.layers[3].weight.toVector()).toEqual(others["3.weight"].toVector());
});

test("an optimiser skips what has no gradient, and follows a new learning rate", () => {
  const [used, unused] = [tensor([1, 2], { requiresGrad: true }), tensor([5], { requiresGrad: true })];
  const optimizer = new nn.SGD([used, unused], { lr: 0.5, weightDecay: 1 });
  const step = jit(() => {
    optimizer.zeroGrad();
    used.sum().backward();
    optimizer.step();
  });
  step();
  expect([used.toVector(), unused.toVector()]).toEqual([[0, 0.5], [5]]);
  optimizer.lr = 2;
  step();
  expect(used.toVector()).toEqual([-2, -2.5]);
});

test.each(["f16", "bf16"] as const)("%s parameters are updated in f32, and stay as narrow", (dtype) => {
  const [a, b] = [1, 2].map((value) => tensor([value], { dtype, requiresGrad: true }));
  a.add(b).mul(2).backward();
  new nn.Adam([a], 0.25).step();
  new nn.SGD([b], 0.25, 0.9).step();
  expect([a.dtype, a.item(), b.item()]).toEqual([dtype, 0.75, 1.5]);
});

test("the limit on `f64` gradients keeps all its digits", () => {
  const [clipped] = clipGradNorm([tensor([2], { dtype: "f64" })], 0.1);
  expect(clipped.item()).toBeCloseTo((2 * 0.1) / (2 + 1e-6), 14);
});

test("gradients are clipped together", () => {
  const [a, b] = [tensor([1], { requiresGrad: true }), tensor([1], { requiresGrad: true })];
  a.mul(3).add(b.mul(4)).backward();
  new nn.SGD([a, b]).clipGradNorm(1);
  agree([a.grad, b.grad], [tensor([0.6]), tensor([0.8])], "gradients");
});

function training() {
  nn.manualSeed(3);
  const model = network();
  const optimizer = new nn.AdamW(model, 0.01);
  const step = () => {
    optimizer.zeroGrad();
    model
      .forward(normal(key(0), [6, 3]))
      .crossEntropy([0, 1, 1, 0, 1, 0])
      .backward();
    optimizer.step();
  };
  return { model, optimizer, step };
}

test("steps under `jit`, and steps after a restart from state dicts, are the same steps", async () => {
  // The first bias is left out: before a batch norm, its gradient is all rounding, which Adam magnifies.
  const weightsOf = ({ layers }: ReturnType<typeof network>) => [
    layers[0].weight,
    layers[1].running_var,
    layers[3].weight,
  ];
  const path = join(folderWith(), "checkpoint.safetensors");
  const plain = training();
  plain.step();
  await save(path, { model: plain.model.stateDict(), optimizer: plain.optimizer.stateDict() });
  nn.manualSeed(4);
  plain.step();

  const fused = training();
  const step = jit(fused.step);
  step();
  nn.manualSeed(4);
  step();
  agree(weightsOf(fused.model), weightsOf(plain.model), "jit");

  const resumed = training();
  const { model, optimizer } = await load<Record<string, object>>(path);
  resumed.model.loadStateDict(model);
  resumed.optimizer.loadStateDict(optimizer);
  nn.manualSeed(4);
  resumed.step();
  agree(weightsOf(resumed.model), weightsOf(plain.model), "resumed");
});

test.each([
  ["new nn.Linear(3)", TypeError, "`Linear` needs `outputs` to be a whole number"],
  ["new nn.Linear(3, 2.5)", RangeError, "got 2.5"],
  ["new nn.Linear(3, 2, { biass: false })", TypeError, "no option `biass`: it takes bias, dtype"],
  ['new nn.Linear(3, 2, { dtype: "i32" })', TypeError, "a float type"],
  ["new nn.Conv2d(3, 4, 3, { groups: 2 })", RangeError, "2 groups must divide both 3 and 4"],
  ["new nn.Conv2d(3, 4, 3, 2, { stride: 2 })", TypeError, "`stride` twice"],
  ["new nn.Dropout(1.5)", RangeError, "from 0 to 1"],
  ["new nn.Sequential(new nn.ReLU(), nn.ReLU)", TypeError, "at position 1 got a function"],
  ["new nn.Linear(3, 2).forward([1, 2, 3])", TypeError, "`Linear.forward` needs a tensor"],
  ["new nn.Linear(3, 2).forward(zeros([5, 4]))", ShapeError, "[5, 4]"],
  ["new nn.BatchNorm2d(3).forward(zeros([5, 3]))", ShapeError, "needs rank 4, and got shape [5, 3]"],
  ["new nn.Adam([])", TypeError, "require a gradient, and got none"],
  ["new nn.Adam(new nn.Linear(1, 1).parameters)", TypeError, "require a gradient"],
  ["new nn.Adam(new nn.Linear(1, 1), { betas: [0.9, 1] })", TypeError, "`betas`"],
  ["new nn.SGD(new nn.Linear(1, 1), -1)", RangeError, "`lr`"],
])("%s is refused", (expression, kind, words) => {
  const run = () => new Function("nn", "zeros", expression)(nn, zeros);
  expect(run).toThrow(kind);
  expect(run).toThrow(words);
});
