// Bad input throws a typed error that names the operation and the shapes. The calls are text, since `tsc` refuses most.
import { expect, test } from "vitest";
import { AutogradError, ShapeError, TraceError } from "../../src/index.ts";
import { evaluate } from "./calls.ts";

test.each<[string, new (...values: never[]) => Error, ...string[]]>([
  ["a.matmul(w)", ShapeError, "matmul", "[2, 3]", "[4, 3]"],
  ["a.add(c)", ShapeError, "add", "[2, 3]", "[4]"],
  ["a.reshape([4, 2])", ShapeError, "reshape", "[2, 3]", "[4, 2]"],
  ["a.reshape([-1, 4])", ShapeError, "reshape", "[2, 3]", "[-1, 4]"],
  ["a.reshape([-1, -1])", ShapeError, "reshape", "[2, 3]"],
  ["a.sum(2)", ShapeError, "sum", "axis 2", "[2, 3]"],
  ["a.sum([0, -2])", ShapeError, "sum", "twice"],
  ["a.softmax(-3)", ShapeError, "softmax", "axis -3", "[2, 3]"],
  ["a.squeeze(0)", ShapeError, "squeeze", "[2, 3]"],
  ["a.expandDims(3)", ShapeError, "expandDims", "axis 3", "[2, 3]"],
  ["v.transpose()", ShapeError, "transpose", "[3]"],
  ["a.permute([0, 0])", ShapeError, "permute", "[2, 3]"],
  ["a.concat(w, 1)", ShapeError, "concat", "[2, 3]", "[4, 3]"],
  ["a.mse(v)", ShapeError, "mse", "[2, 3]", "[3]"],
  ["a.topK(4)", ShapeError, "topK", "[2, 3]"],
  ["a.crossEntropy([0, 3])", ShapeError, "crossEntropy", "3"],
  ["a.crossEntropy([0, 1, 2])", ShapeError, "crossEntropy", "[2, 3]", "[3]"],
  ["a.gather([-3])", ShapeError, "gather", "-3"],
  ["image.conv2d(spread)", ShapeError, "conv2d", "[2, 3, 6, 5]", "[3, 4, 2, 3]"],
  ["image.maxPool2d(7)", ShapeError, "maxPool2d", "[2, 3, 6, 5]"],
  ['q.einsum("ij,jk->ik", a, a)', ShapeError, "einsum", "[2, 3]"],
  ["q.zeros([2, -1])", ShapeError, "zeros", "-1"],
  ["q.zeros([1.5])", ShapeError, "zeros", "1.5"],
  ['q.zeros([2], "f64", { dtype: "i32" })', TypeError, "zeros", "twice"],
  ["new q.Tensor([[1, 2]], [1, 2])", ShapeError, "must be flat"],
  ["q.zeros([20]).chunk(9)", ShapeError, "chunk", "[20]"],
  ["mask.neg()", ShapeError, "neg", "bool"],
  ["a.add()", TypeError, "add"],
  ['a.add("1")', TypeError, "add"],
  ["a.matmul(null)", TypeError, "matmul"],
  ["a.sum(1, { keepDims: false })", TypeError, "keepDims", "keepdims"],
  ['a.to("float")', TypeError, "float", "f32", "cuda"],
  ['new q.Tensor([1], [1], "gpu")', TypeError, "gpu", "cuda"],
  ["a.sum().backward()", AutogradError, "backward", "requiresGrad"],
  ['q.tensor([1], { dtype: "i32", requiresGrad: true })', AutogradError, "i32"],
  ["q.ones([2], { requiresGrad: true }).exp().backward(v)", ShapeError, "backward", "[2]", "[3]"],
  ["q.grad((x) => x)(a)", ShapeError, "grad", "[2, 3]"],
  ["q.jit((x) => (x.sum().item() > 0 ? x : x.neg()))(a)", TraceError, "item"],
])("%s", (expression, kind, ...parts) => {
  expect(() => evaluate(expression)).toThrow(kind);
  for (const part of parts) expect(() => evaluate(expression)).toThrow(part);
});
