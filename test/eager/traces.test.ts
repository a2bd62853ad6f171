// What `jit` and `vmap` must tell apart: tensors that share memory but not a history, and all that a trace rests on.
import { describe, expect, test } from "vitest";
import { grad, jit, noGrad, sgd, type Tensor, tensor, vmap } from "../../src/index.ts";
import { Module, SGD } from "../../src/nn/index.ts";

const leaf = (...values: number[]) => tensor(values, { requiresGrad: true });

describe("a traced gradient goes by history, and not by memory", () => {
  test("none passes through a detached view that is met first", () => {
    const w = leaf(1, 2);
    jit(() => w.detach().mul(2).add(w.mul(3)).sum())().backward();
    expect(w.grad.toVector()).toEqual([3, 3]);
  });

  test("two leaves of one memory each get their own", () => {
    const a = leaf(1, 2);
    const b = a.detach();
    b.requiresGrad = true;
    jit(() => a.mul(2).add(b.mul(3)).sum())().backward();
    expect([a.grad.toVector(), b.grad.toVector()]).toEqual([
      [2, 2],
      [3, 3],
    ]);
  });

  test("the variable of `grad` is not the tensor that it came from", () => {
    const w = leaf(5);
    const slope = grad((x: Tensor) => vmap((row: Tensor) => w.mul(row).mul(x))(tensor([1, 2])).sum());
    expect(slope(w).toVector()).toEqual([15]);
  });

  test("none passes from a derivative at a detached point", () => {
    const w = leaf(1, 2);
    // 2yx at y = x, with y held constant.
    jit((x: Tensor) => grad((y: Tensor) => y.mul(y).mul(x).sum())(x.detach()).sum())(w).backward();
    expect(w.grad.toVector()).toEqual([2, 4]);
  });

  test("a tensor that was written to still gets one", () => {
    const w = leaf(1, 5);
    const total = jit(() => {
      noGrad(() => w.copy(w.clamp(-2, 2)));
      return w.mul(w).sum();
    })();
    total.backward();
    expect([total.item(), w.grad.toVector()]).toEqual([5, [2, 4]]);
  });

  test("a leaf that arrives twice gets the sum", () => {
    const w = leaf(1, 2);
    jit((a: Tensor, b: Tensor) => a.mul(2).add(b.mul(3)).sum().backward())(w, w);
    expect(w.grad.toVector()).toEqual([5, 5]);
  });
});

describe("`jit` traces again", () => {
  test("inside a derivative, which passes through an optimiser's step", () => {
    const step = jit((w: Tensor) => sgd(w, tensor([1, 1]), 0.5));
    step(leaf(1, 2).mul(1));
    expect(grad((w: Tensor) => step(w).mul(3).sum())(tensor([1, 2])).toVector()).toEqual([3, 3]);
  });

  test("once a parameter that it skipped requires a gradient", () => {
    const [a, b] = [leaf(1), tensor([1])];
    const optimizer = new SGD([a, b], 0.5);
    const step = jit(() => optimizer.step());
    step();
    b.requiresGrad = true;
    b.sum().backward();
    step();
    expect(b.toVector()).toEqual([0.5]);
  });

  test("for a mode that was read inside `vmap`, and it reads a gradient there anew", () => {
    class Scale extends Module {
      readonly weight = leaf(1);
      forward(x: Tensor): Tensor {
        return this.training ? x.mul(this.weight.grad) : x.neg();
      }
    }
    const scale = new Scale();
    const scaled = jit(vmap((row: Tensor) => scale.forward(row)));
    const next = () => {
      scale.weight.sum().backward();
      return scaled(tensor([3])).item();
    };
    expect([next(), next()]).toEqual([3, 6]);
    scale.eval();
    expect(next()).toBe(-3);
  });
});
