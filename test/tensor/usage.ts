// Ways of using tensors that must compile. types.test.ts compiles this file against the installed package, and it is
// never run. Each `@ts-expect-error` is a program that must not.
import { concat, type DType, grad, jit, load, type Shape, stack, Tensor, tensor, valueAndGrad, zeros } from "quoin";
import { Adam, Conv2d, Dropout, Flatten, Linear, MaxPool2d, Module, ReLU, Sequential } from "quoin/nn";

type Identical<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `is<T>()(value)` compiles if the value's type is exactly `T`. */
declare function is<Wanted>(): <Found>(
  value: Found,
  ...differs: Identical<Found, Wanted> extends true ? [] : [Found]
) => void;

declare const n: number;
declare const plain: Tensor;
const a = new Tensor([1, 2, 3, 4, 5, 6], [2, 3], "CPU", "Float32");
const w = tensor(
  [
    [1, 2],
    [3, 4],
    [5, 6],
  ],
  { dtype: "f32", requiresGrad: true },
);

// Literals.
is<Tensor<[2, 2], "f32">>()(a.matmul(w).relu());
is<Tensor<[2], "f64">>()(new Tensor([1, 2]));
is<Tensor<[3, 2], "f32">>()(w.grad);
is<readonly [2, 3]>()(a.shape);
is<number[][]>()(a.toArray());
is<Tensor<[1024, 12, 64], "f32">>()(zeros([1024, 768]).reshape([-1, 12, 64]));
is<Tensor<[6586171392], "f32">>()(
  zeros([128256, 4096, 1])
    .concat(zeros([1479696, 4096, 1]))
    .flatten(),
);
is<Tensor<[2, 2], "f32">>()(await load<{ x: Tensor<[2, 3], "f32"> }>("x.npz").then(({ x }) => x.matmul(w)));
// @ts-expect-error
is<Tensor<[number, 3], "f32">>()(a);
// @ts-expect-error
export const turned: Tensor<[3, 2]> = a;
// @ts-expect-error
export const whole: Tensor<[2, 3], "i32"> = a;
// @ts-expect-error
a.sum(1, { keepDims: false });

// What is not known is not an error, and what is known stays known.
is<Tensor<[number, 10], "f32">>()(zeros([n, 784]).matmul(zeros([784, 10])));
is<Tensor<[number, 28, 28], "f32">>()(zeros([n, 784]).reshape([-1, 28, 28]));
is<Tensor<[2, 3], "f32">>()(zeros([n, 1]).add(a));
is<Tensor<[number, number], "f32">>()(a.sum(n));
is<Tensor<[number, number], "f32">>()(tensor(Array.from({ length: n }, () => [1, 2].map(Math.sqrt))));
is<Tensor<[number], "f32">>()(tensor(new Float32Array(n)));
is<Tensor<[number, 2, 3], "f32">>()(stack([a, a].map((x) => x.exp())));
is<Tensor<[number, 3], "f32">>()(concat([a, zeros([n, 3])]));
is<Tensor<[2, 3], DType>>()(plain.reshape([2, 3]));
is<Tensor>()(plain.matmul(a).sum(7).transpose());
a.add(JSON.parse("1"))
  .add(tensor(JSON.parse("[1]")))
  .add(zeros(JSON.parse("[1]")));
a.sum(1, { keepdims: n > 0 }).add(zeros([n > 0 ? 3 : 1]));
a.add(n > 0 ? 1 : a).add(n > 0 ? zeros([3]) : zeros([2, 1]));
// @ts-expect-error
zeros([n, 784]).matmul(zeros([128, 10]));

// Annotations, in both directions.
export const forgotten: Tensor[] = [a, w, a.gt(0)];
export const partly: Tensor<[number, 3]> = a;
export const frozen: Tensor<readonly [2, 3], "f32"> = a;
export const vouched: Tensor<[2, 3], "f32"> = plain;

// Loops, and arrays of tensors of several shapes.
let state = zeros([2, 3]);
let total = tensor(0);
let growing: Tensor = a;
for (const batch of plain.batches(2)) {
  state = state.add(batch).tanh();
  total = total.add(state.sum());
  growing = growing.concat(state);
}
for (const parameter of [a, w, zeros([7])]) {
  parameter.copy(parameter.sub(parameter.grad.mul(0.1)));
  parameter.zeroGrad();
}

// Generic functions.
function normalised<S extends Shape, D extends DType>(x: Tensor<S, D>): Tensor<S, D> {
  let y = x.sub(x.mean(-1)).add(zeros(x.shape));
  for (let turn = 0; turn < x.shape.length; turn++) y = y.mul(x).add(1).softmax();
  return y;
}
function dense<B extends number, In extends number, Out extends number>(
  x: Tensor<[B, In]>,
  weight: Tensor<[In, Out]>,
): Tensor<[B, Out]> {
  return x.matmul(weight).add(zeros(weight.shape.slice(1)));
}
const features = <B extends number, Side extends number>(x: Tensor<[B, 1, Side, Side], "f32">) =>
  x
    .conv2d(zeros([8, 1, 3, 3]), { padding: 1 })
    .relu()
    .maxPool2d(2)
    .conv2d(zeros([4, 8, 3, 3]))
    .avgPool2d(2)
    .flatten(1);
const without = <S extends Shape, Axis extends number>(x: Tensor<S>, axis: Axis) => x.sum(axis).squeeze(axis);
const gram = <T extends Tensor>(x: T) => x.matmul(x.transpose());
is<Tensor<[2, 3], "f32">>()(normalised(a));
is<Tensor<[2, 2]>>()(dense(a, w));
is<Tensor<[5, 144], "f32">>()(features(zeros([5, 1, 28, 28])));
is<Tensor<[3, 3], "f32">>()(gram(w));
is<Tensor<[3]>>()(without(a, 0));
export function mistaken<B extends number>(x: Tensor<[B, 784]>): void {
  // @ts-expect-error
  x.relu().matmul(w);
  // @ts-expect-error
  x.add(a);
  // @ts-expect-error
  x.sum(2);
}
// @ts-expect-error
dense(a, zeros([3]));

// `jit` and `grad`.
const fused = jit((x: Tensor<[2, 3], "f32">, scale: number) => ({ y: x.matmul(w).mul(scale) }));
is<Tensor<[2, 2], "f32">>()(fused(a, 2).y);
is<Tensor<[2, 3], "f32">>()(jit(normalised)(a));
is<Tensor>()(jit((x, y) => x.add(y).relu())(a, w));
is<typeof w>()(grad((p: { w: typeof w }, x: typeof a) => x.matmul(p.w).sum())({ w }, a).w);
is<Tensor<[], "f32">>()(valueAndGrad((x: typeof a) => x.sum())(a)[0]);
grad((x) => x.sin().sum())(a).toVector();
// @ts-expect-error
fused(w, 2);

// Networks.
const network = new Sequential(
  new Conv2d(1, 8, 3, { padding: 1 }),
  new ReLU(),
  new MaxPool2d(2),
  new Flatten(),
  new Dropout(0.1),
  new Linear(8 * 14 * 14, 32),
  new Linear(32, 10),
);
is<Tensor<[64, 10]>>()(network.forward(zeros([64, 1, 28, 28])));
is<Tensor<[32, 10]>>()(new Sequential([new Flatten(), new Linear(784, 10)]).forward(zeros([32, 28, 28])));
is<Tensor<[10, 32]>>()(network.layers[6].weight);
network.forward(plain);
export const classify = <B extends number>(x: Tensor<[B, 1, 28, 28]>): Tensor<[B, 10]> => network.forward(x);
// @ts-expect-error
network.forward(zeros([64, 3, 28, 28]));

export class Residual extends Module {
  readonly inner = new Linear(3, 3);
  readonly blocks: Module[] = [network, new ReLU()];
  readonly head: Sequential = network;
  readonly dense: Linear = this.inner;
  readonly filters: Conv2d = network.layers[0];
  readonly pool: MaxPool2d = network.layers[2];

  forward(x: Tensor, scale = 1): Tensor {
    return this.blocks.reduce((y, block) => block.forward(y), x.add(this.inner.forward(x).mul(scale)));
  }
}
export const stacked = new Sequential(new Residual(), ...[1, 2].map(() => new Linear(n, n)));
export const optimizer = new Adam(stacked.parameters(), { lr: 0.01, betas: [0.9, 0.99] });
stacked.loadStateDict(await load("weights.safetensors"));
