// What `jit` traces, when it traces again, and what it repeats at each call.
import { expect, test, vi } from "vitest";
import {
  AutogradError,
  grad,
  jit,
  noGrad,
  ones,
  sgd,
  type Tensor,
  TraceError,
  tensor,
  valueAndGrad,
  zeros,
} from "../../src/index.ts";

const vector = (...values: number[]): Tensor => tensor(values);
const leaf = (...values: number[]): Tensor => tensor(values, { requiresGrad: true });

test("nests go in and come out, and a function is traced once for each structure", () => {
  const body = vi.fn(({ pair }: { pair: Tensor[] }, scale: number) => ({
    total: pair[0].add(pair[1]).mul(scale),
    parts: [pair[0].reshape([-1, 1]), "text"] as const,
  }));
  const f = jit(body);
  expect(f({ pair: [vector(1, 2), vector(3, 4)] }, 2).total.toVector()).toEqual([8, 12]);
  const { total, parts } = f({ pair: [vector(5, 6), vector(1, 1)] }, 2);
  expect([total.toVector(), parts[0].toArray(), parts[1]]).toEqual([[12, 14], [[5], [6]], "text"]);
  expect(body).toHaveBeenCalledTimes(1);
  expect(f({ pair: [vector(1, 2), vector(3, 4)] }, 3).total.toVector()).toEqual([12, 18]);
  expect(f({ pair: [vector(1), vector(3)] }, 2).total.toVector()).toEqual([8]);
  expect(body).toHaveBeenCalledTimes(3);
});

test("one tensor passed twice does not tie two arguments together, and a result never shares an argument's memory", () => {
  const [x, f] = [vector(5), jit((a: Tensor, b: Tensor) => [a.sub(b), a])];
  f(x, x)[1].fill(0);
  expect([x.item(), f(x, vector(2))[0].item()]).toEqual([5, 3]);
});

test("a captured tensor is read at each call, also through a view and where no argument is involved", () => {
  const w = vector(1, 2);
  const view = w.reshape([2, 1]);
  const f = jit((x: Tensor) => x.mul(w.exp().log().round()).add(view.sum()));
  expect(f(vector(1, 1)).toVector()).toEqual([4, 5]);
  w.copy(vector(3, 4));
  expect(f(vector(1, 1)).toVector()).toEqual([10, 11]);
});

test("a write to a captured tensor or an argument is repeated, and one to the function's own tensor is not", () => {
  const count = vector(0);
  const f = jit((x: Tensor) => {
    const own = vector(10);
    own.copy(own.add(1));
    count.copy(count.add(1));
    x.fill(7);
    return own.add(count);
  });
  const x = vector(0, 0);
  expect([f(x).item(), f(x).item(), count.item(), x.toVector()]).toEqual([12, 13, 2, [7, 7]]);
});

const squares = (w: Tensor) => w.mul(w).sum();

test("derivatives are traced, to any order", () => {
  expect(jit(grad(squares))(vector(1, -2)).toVector()).toEqual([2, -4]);
  expect(grad(jit(squares))(vector(1, -2)).toVector()).toEqual([2, -4]);
  expect(grad(grad(jit((x: Tensor) => x.pow(3))))(tensor(2)).item()).toBe(12);
  const step = jit((p: { w: Tensor }, lr: number) => {
    const [loss, gradient] = valueAndGrad(({ w }: { w: Tensor }) => squares(w))(p);
    return [sgd(p, gradient, lr), loss] as const;
  });
  const [next, loss] = step(step({ w: vector(4, 8) }, 0.25)[0], 0.125);
  expect([next.w.toVector(), loss.item()]).toEqual([[1.5, 3], 20]);
});

test("a step that calls backward and updates its parameters does so at each call", () => {
  const w = leaf(4, 8);
  const step = jit(() => {
    w.zeroGrad();
    const loss = squares(w);
    loss.backward();
    noGrad(() => w.copy(w.sub(w.grad.mul(0.25))));
    return loss;
  });
  expect([step().item(), step().item(), w.toVector(), w.grad.toVector()]).toEqual([80, 20, [1, 2], [4, 8]]);
});

test("parameters that come out of an optimiser are new leaves, so steps do not chain their graphs", () => {
  const step = jit((w: Tensor) => sgd(w, grad(squares)(w), 0.25));
  const first = leaf(8);
  const last = step(step(first));
  last.mul(3).backward();
  expect([last.item(), last.grad.item(), first.hasGrad]).toEqual([2, 3, false]);
});

test("without zeroGrad, gradients accumulate from call to call, in captured leaves and in arguments", () => {
  const [w, x] = [leaf(3), leaf(5)];
  const f = jit((given: Tensor) => given.mul(w).backward());
  for (let call = 0; call < 3; call++) f(x);
  expect([w.grad.item(), x.grad.item()]).toEqual([15, 9]);
  w.zeroGrad();
  f(x);
  expect([w.grad.item(), x.grad.item()]).toEqual([5, 12]);
});

test("backward passes through a jitted function, but not through what it detached", () => {
  const [w, x] = [vector(3), leaf(5)];
  const f = jit((given: Tensor) => [given.mul(w.reshape([])).mul(given.detach()), noGrad(() => given.mul(2))]);
  expect(f(x)[1].requiresGrad).toBe(false);
  w.requiresGrad = true;
  f(x)[0].backward();
  expect([x.grad.item(), w.grad.item()]).toEqual([15, 25]);
  expect(noGrad(() => f(x))[0].requiresGrad).toBe(false);
});

test("what a compiled program could not repeat is a clear error, and leaves no trace behind", () => {
  const [x, w] = [vector(1, 2), leaf(1)];
  expect(() => jit((y: Tensor) => (y.sum().item() > 0 ? y : y.neg()))(x)).toThrow(/`item` reads .* while `jit` traces/);
  expect(() => jit(() => x.toVector())()).toThrow(TraceError);
  expect(() => jit((y: Tensor) => y.filter(y.gt(0)))(x)).toThrow(/`filter` .* its elements decide/);
  expect(() => jit((y: Tensor) => y.matmul(ones([3, 3])))(x)).toThrow(/cannot multiply \[2\] by \[3, 3\]/);
  let escaped = x;
  const failing = jit((y: Tensor) => {
    escaped = y.mul(w);
    escaped.backward();
    throw new Error("stop");
  });
  expect(() => failing(x)).toThrow("stop");
  expect(() => escaped.add(1)).toThrow(TraceError);
  expect([w.hasGrad, x.add(1).toVector()]).toEqual([false, [2, 3]]);
});

test("a long chain does not overflow the compiler's stack", () => {
  const f = jit((x: Tensor) => Array.from({ length: 1200 }).reduce((y: Tensor) => y.add(1), x));
  expect(f(zeros([3])).toVector()).toEqual([1200, 1200, 1200]);
});

test("a write is seen through another argument, or a captured tensor, with the same memory", () => {
  const f = jit((a: Tensor, b: Tensor) => b.add(a.fill(5)));
  const [x, y] = [vector(1), vector(1)];
  expect([f(x, x.reshape([])).item(), f(vector(1), vector(1)).item()]).toEqual([10, 6]);
  expect(jit((a: Tensor) => y.add(a.fill(5)))(y).item()).toBe(10);
});

test("a write that a pending backward pass would see is refused at any call, and loses nothing", () => {
  const [w, clear] = [leaf(3), jit((x: Tensor) => void x.fill(0))];
  clear(leaf(1));
  const square = w.mul(w);
  expect(() => clear(w)).toThrow(AutogradError);
  square.backward();
  expect([w.item(), w.grad.item()]).toEqual([3, 6]);
});

test("gradients pass through a function that also updates its state", () => {
  const [w, count] = [leaf(3), vector(1)];
  const f = jit(() => w.mul(count.copy(count.add(1))));
  f().add(f()).backward();
  expect([count.item(), w.grad.item()]).toEqual([3, 2 + 3]);
});

test("arguments that would look the same to the cache are told apart, or refused", () => {
  const inverse = jit((x: Tensor, divisor: number) => x.div(divisor));
  expect([inverse(vector(1), 0).item(), inverse(vector(1), -0).item()]).toEqual([Infinity, -Infinity]);
  const pick = jit((x: Tensor, ids: Int32Array) => x.gather(tensor(ids, { dtype: "i32" })));
  expect(() => pick(vector(1), new Int32Array(1))).toThrow("`jit` was given a bare Int32Array");
});
