// What keeps a backward pass right: the guards on writes, and graphs of any depth.
import { expect, test } from "vitest";
import { AutogradError, grad, jit, noGrad, ones, type Tensor, tensor } from "../../src/index.ts";

const vector = (...values: number[]): Tensor => tensor(values);
const leaf = (...values: number[]): Tensor => tensor(values, { requiresGrad: true });

test("a write that a pending backward pass would see throws, through any view, and changes nothing", () => {
  const [w, x] = [leaf(1, 2), vector(3, 4)];
  const loss = w.mul(x).sum();
  expect(() => x.fill(0)).toThrow("`fill` cannot write to f32[2]: the pending backward pass of `mul` needs it");
  expect(() => x.reshape([2, 1]).copy(ones([2, 1]))).toThrow(AutogradError);
  expect(() => x.detach().expandDims(0).fill(0)).toThrow(AutogradError);
  expect(() => loss.fill(0)).toThrow(AutogradError);
  loss.backward();
  expect([w.grad.toVector(), x.fill(0).toVector()]).toEqual([
    [3, 4],
    [0, 0],
  ]);
  expect(() => loss.backward()).toThrow(/`mul` of f32\[2\], f32\[2\] needs f32\[2\], which has since been written to/);
});

test("what no derivative reads may be written", () => {
  const [w, x, b] = [leaf(1, 2), vector(3, 4), vector(5, 6)];
  const loss = w.mul(x).add(b).sum();
  b.fill(0);
  w.fill(0);
  loss.backward();
  expect(w.grad.toVector()).toEqual([3, 4]);
});

test("a tensor is free once every pass that needs it has run", () => {
  const w = leaf(2);
  const [first, second] = [w.mul(w), w.exp()];
  first.backward();
  expect(() => w.fill(1)).toThrow(AutogradError);
  second.backward();
  expect(w.fill(1).item()).toBe(1);
});

test("inside noGrad a write goes through, and the pass that it spoils throws and accumulates nothing", () => {
  const [w, b] = [leaf(2), leaf(1)];
  const abandoned = w.mul(w).add(b);
  noGrad(() => w.fill(3));
  expect(() => abandoned.backward()).toThrow(AutogradError);
  expect(b.hasGrad).toBe(false);
  w.mul(w).backward();
  expect([w.grad.item(), w.fill(4).item()]).toEqual([6, 4]);
});

test("the guard holds inside grad, inside jit, and for a jitted function's arguments", () => {
  const x = vector(3);
  const spoiling = (w: Tensor) => {
    const y = w.mul(x).sum();
    x.fill(1);
    return y;
  };
  expect(() => grad(spoiling)(vector(1))).toThrow(AutogradError);
  expect(() => jit(grad(spoiling))(vector(1))).toThrow(AutogradError);
  jit((w: Tensor, y: Tensor) => w.mul(y))(leaf(1), x);
  expect(() => x.fill(0)).toThrow(/backward pass of `jit`/);
});

test("grad leaves nothing pending, and gradients share no memory", () => {
  const x = vector(3);
  grad((w: Tensor) => w.mul(w).sum())(x);
  expect(x.fill(0).item()).toBe(0);
  const [a, b, seed] = [leaf(1), leaf(1), vector(5)];
  a.add(b).backward(seed);
  const alone = leaf(1);
  alone.backward(seed);
  a.grad.fill(0);
  alone.grad.fill(0);
  expect([b.grad.item(), seed.item()]).toEqual([5, 5]);
});

test("a metric and running statistics keep no graph, and so hold up no write", () => {
  const [logits, labels] = [
    tensor(
      [
        [1, 2],
        [4, 3],
      ],
      { requiresGrad: true },
    ),
    tensor([1n, 1n]),
  ];
  expect([logits.accuracy(labels).requiresGrad, labels.fill(0).toVector()]).toEqual([false, [0, 0]]);
  const results = logits.batchNormTrain(ones([2]), ones([2]), ones([2]), ones([2]));
  expect(results.map(({ requiresGrad }) => requiresGrad)).toEqual([true, false, false]);
});

test("a graph may be deeper than the stack, and have more paths than could be walked", () => {
  const w = leaf(1);
  let [deep, forked] = [w, w];
  for (let i = 0; i < 30_000; i++) deep = deep.add(w);
  for (let i = 0; i < 60; i++) forked = forked.add(forked);
  deep.backward();
  expect(w.grad.item()).toBe(30_001);
  w.zeroGrad();
  forked.backward();
  expect(w.grad.item()).toBe(2 ** 60);
});

test("memory that has been transferred away is refused", () => {
  const x = tensor(new Float32Array(64));
  const { buffer } = x.data();
  structuredClone(buffer, { transfer: [buffer] });
  expect(() => x.exp()).toThrow("`exp`: the memory of f32[64] has been transferred away");
});
