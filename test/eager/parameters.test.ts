// Which tensors a gradient reaches, and how often, with expected values from arithmetic.
import { expect, test } from "vitest";
import { grad, jit, jvp, normal, ones, type Tensor, tensor, vmap } from "../../src/index.ts";
import { Dropout, Module, nextKey, SGD } from "../../src/nn/index.ts";

process.env.QUOIN_BACKEND ??= "wasm";

const leaf = (...values: number[]): Tensor => tensor(values, { requiresGrad: true });

class Holder extends Module {
  constructor(readonly weights: Tensor[]) {
    super();
  }

  forward(x: Tensor): Tensor {
    return x;
  }
}

// Before any other use of the stream.
test("the stream of keys moves on at each call, also if `jit` is the first to use it", () => {
  const draw = jit(() => normal(nextKey(), [1]));
  expect(new Set([draw().item(), draw().item(), normal(nextKey(), [1]).item()]).size).toBe(3);
});

test("a gradient that `jit` leaves through a view has the shape of the leaf", () => {
  const w = leaf(1, 2, 3);
  jit((x: Tensor) => x.mul(x).backward())(w.reshape([3, 1]));
  w.mul(10).backward();
  expect(w.grad.toVector()).toEqual([12, 14, 16]);
});

test.each([
  ["jit", jit],
  ["vmap", vmap],
  ["vmap within jit", (f: (...x: Tensor[]) => Tensor[]) => jit(vmap(f))],
] as const)("%s gives no gradient to what the result does not reach", (_, transform) => {
  const [used, unused, cut, other, captured] = [leaf(1), leaf(2), leaf(3), leaf(4), leaf(5)];
  const f = (...[a, , c, d]: Tensor[]): Tensor[] => [a.mul(c.detach()), d.mul(captured)];
  const [first, second] = (transform as (given: typeof f) => typeof f)(f)(used, unused, cut, other);
  first.backward();
  expect(used.grad.toVector()).toEqual([3]);
  expect([unused, cut, other, captured].map(({ hasGrad }) => hasGrad)).toEqual([false, false, false, false]);
  second.backward();
  expect([used, other, captured].map(({ grad }) => grad.item())).toEqual([3, 5, 4]);
});

test("a second derivative through `jit` reaches no more than the first", () => {
  const [a, b] = [leaf(2), leaf(3)];
  const heads = jit((x: Tensor) => [x.mul(x).mul(a), x.mul(b)]);
  grad((x: Tensor) => heads(x)[0])(tensor([5])).backward();
  expect([a.grad.item(), b.hasGrad]).toEqual([10, false]);
});

test("a leaf that is frozen and thawed keeps its gradient and its graphs, and gathers nothing between", () => {
  const w = leaf(1);
  const [first, second, third] = [w.mul(1), w.mul(10), w.mul(100)];
  first.backward();
  w.requiresGrad = false;
  second.backward();
  expect([w.grad, w.hasGrad]).toEqual([null, false]);
  w.requiresGrad = true;
  w.reshape([1, 1]).requiresGrad = false;
  third.backward();
  expect(w.grad.item()).toBe(101);
  w.requiresGrad = false;
  new Holder([w]).zeroGrad();
  w.requiresGrad = true;
  expect(w.hasGrad).toBe(false);
});

test("`jit` traces once a step that freezes and thaws, and again one that leaves a leaf frozen", () => {
  const [critic, maker] = [leaf(1), leaf(1)];
  const optimizer = new SGD([critic], 1);
  let traces = 0;
  const step = jit(() => {
    traces++;
    optimizer.zeroGrad();
    maker.zeroGrad();
    critic.mul(2).backward();
    critic.requiresGrad = false;
    maker.mul(critic).backward();
    critic.requiresGrad = true;
    optimizer.step();
  });
  for (let turn = 0; turn < 3; turn++) step();
  expect([critic.item(), maker.grad.item(), traces]).toEqual([-5, -3, 1]);
  const freeze = jit(() => {
    critic.requiresGrad = false;
  });
  for (let turn = 0; turn < 2; turn++) {
    critic.requiresGrad = true;
    freeze();
    expect(critic.requiresGrad).toBe(false);
  }
});

test("a parameter and a view of it are one parameter", () => {
  const w = leaf(5, 6);
  const both = [w, w.reshape([2, 1])];
  expect(new Holder(both).namedParameters().map(([name]) => name)).toEqual(["weights.0"]);
  w.mul(2).backward();
  new SGD(both, 1).step();
  expect(w.toVector()).toEqual([3, 4]);
});

test("`jvp` calls its function once, so the value and the tangent drop the same elements", () => {
  const dropout = new Dropout();
  const [value, tangent] = jvp((x: Tensor) => dropout.forward(x), ones([64]), ones([64]));
  expect(tangent.toVector()).toEqual(value.toVector());
  expect([value.requiresGrad, tangent.requiresGrad]).toEqual([false, false]);
});

test("a tangent of `jvp` passes a gradient to the direction and to what the function captured", () => {
  const [direction, w] = [leaf(2), leaf(7)];
  jvp((x: Tensor) => x.mul(x), tensor([3]), direction)[1].backward();
  jvp((x: Tensor) => x.mul(w), tensor([3]), tensor([2]))[1].backward();
  expect([direction.grad.item(), w.grad.item()]).toEqual([6, 2]);
});
