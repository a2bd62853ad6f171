// Seeded random chains of operations, and their gradients, agree with the same program in the language.
import { expect, test } from "vitest";
import { grad, jit, type Shape, Tensor } from "../../src/index.ts";
import { agree, functionsOn } from "../support/compare.ts";
import { Dice } from "../support/dice.ts";
import { languageType } from "./calls.ts";

/** An operation on the value so far: how it is done eagerly, and how it is written. */
type Step = readonly [perform: (x: Tensor, inputs: readonly Tensor[]) => Tensor, write: (x: string) => string];

/** An operand that a step adds to the program's inputs. */
interface Input {
  readonly name: string;
  of(inputs: readonly Tensor[]): Tensor;
}

interface Place {
  readonly shape: Shape;
  readonly dice: Dice;
  /** One of the shape's axes, which may count from the end. */
  readonly axis: number;
  input(shape: Shape): Input;
}

const unary = ["tanh", "sin", "cos", "sigmoid", "relu", "gelu", "silu", "softplus", "abs", "erf"] as const;
const infix = { add: "+", sub: "-", mul: "*" } as const;

const last = (shape: Shape) => shape[shape.length - 1];

/** Each takes a shape of at least the rank beside it. */
const steps: readonly (readonly [rank: number, make: (place: Place) => Step])[] = [
  [
    0,
    ({ dice }) => {
      const name = dice.pick(unary);
      return [(x) => x[name](), (x) => `${name}(${x})`];
    },
  ],
  [
    0,
    ({ shape, dice, input }) => {
      const name = dice.pick(["add", "sub", "mul"] as const);
      const fitting = shape
        .slice(dice.below(shape.length + 1))
        .map((size) => (size === 1 ? dice.size() : dice.pick([size, size, 1])));
      const other = input(fitting);
      return [(x, inputs) => x[name](other.of(inputs)), (x) => `${x} ${infix[name]} ${other.name}`];
    },
  ],
  [0, () => [(x) => x.div(x.pow(2).add(1.5)), (x) => `${x} / (${x} ** 2.0 + 1.5)`]],
  [
    0,
    () => [
      (x) => x.gt(0.1).select(x.exp().log1p(), x.mul(-0.5)),
      (x) => `select(${x} > 0.1, log1p(exp(${x})), ${x} * -0.5)`,
    ],
  ],
  [
    0,
    ({ shape, dice }) => {
      const axis = dice.below(shape.length + 1);
      return [(x) => x.stack(x.cos(), axis), (x) => `stack(${x}, cos(${x}), axis=${axis})`];
    },
  ],
  [
    1,
    ({ dice, axis }) => {
      const [name, keepdims] = [
        dice.pick(["sum", "mean", "max", "min", "logsumexp", "variance"] as const),
        dice.below(2) > 0,
      ];
      return [(x) => x[name](axis, { keepdims }), (x) => `${name}(${x}, axis=${axis}, keepdims=${keepdims})`];
    },
  ],
  [1, ({ axis }) => [(x) => x.sub(x.mean(axis).tanh()), (x) => `${x} - tanh(mean(${x}, axis=${axis}))`]],
  [
    1,
    ({ dice, axis }) => {
      const name = dice.pick(["softmax", "cumsum", "flip", "sort"] as const);
      return [
        (x) => (name === "softmax" ? x.softmax(axis) : name === "sort" ? x.sort(axis) : x[name](axis)),
        (x) => `${name}(${x}, ${axis})`,
      ];
    },
  ],
  [
    1,
    ({ shape, dice, input }) => {
      const right = input([...(dice.below(3) === 0 ? shape.slice(0, -2) : []), last(shape), dice.size()]);
      return [(x, inputs) => x.matmul(right.of(inputs)), (x) => `${x} @ ${right.name}`];
    },
  ],
  [
    1,
    ({ shape, dice, input }) => {
      const outputs = dice.size();
      const [weight, bias] = [input([outputs, last(shape)]), input([outputs])];
      return [
        (x, inputs) => x.linear(weight.of(inputs), bias.of(inputs)),
        (x) => `linear(${x}, ${weight.name}, ${bias.name})`,
      ];
    },
  ],
  [
    1,
    ({ shape, input }) => {
      const weight = input([last(shape)]);
      return [(x, inputs) => x.rmsNorm(weight.of(inputs), 0.1), (x) => `rms_norm(${x}, ${weight.name}, 0.1)`];
    },
  ],
  [
    1,
    ({ shape, dice }) => {
      const to = dice.shuffled(shape);
      return [(x) => x.reshape([-1, ...to.slice(1)]), (x) => `reshape(${x}, [${to}])`];
    },
  ],
  [
    1,
    ({ shape, dice, axis, input }) => {
      const more = input(shape.with(axis, dice.size()));
      return [(x, inputs) => x.concat(more.of(inputs), axis), (x) => `concat(${x}, ${more.name}, axis=${axis})`];
    },
  ],
  [1, ({ axis }) => [(x) => x.pad(axis, 1, 0, 0.25), (x) => `pad(${x}, ${axis}, 1, 0, 0.25)`]],
  [1, ({ axis }) => [(x) => x.expandDims(0).squeeze(0).repeat(2, axis), (x) => `repeat(${x}, 2, ${axis})`]],
  [
    2,
    ({ shape, dice }) => {
      const order = dice.shuffled(shape.map((_, axis) => axis));
      return [(x) => x.permute(order), (x) => `permute(${x}, [${order}])`];
    },
  ],
  [2, () => [(x) => x.matmul(x.transpose()).tril().tanh(), (x) => `tanh(tril(${x} @ transpose(${x})))`]],
  [2, () => [(x) => x.attention(x, x, { causal: true }), (x) => `attention(${x}, ${x}, ${x}, causal=true)`]],
  [
    3,
    ({ shape, dice, input }) => {
      const [weight, to] = [
        input([dice.size(), shape[0], 2, 2]),
        [1, shape[0], shape[1], shape.slice(2).reduce((a, b) => a * b)],
      ];
      return [
        (x, inputs) => x.reshape(to).conv2d(weight.of(inputs), { padding: 1 }).avgPool2d(2).squeeze(0),
        (x) => `squeeze(avg_pool2d(conv2d(reshape(${x}, [${to}]), ${weight.name}, padding=1), 2), 0)`,
      ];
    },
  ],
];

const [chainCount, chainLength, mostRank] = [24, 7, 4];

function randomChain(seed: number) {
  const dice = new Dice(seed);
  const inputs: Tensor[] = [];
  const input = (shape: Shape): Input => {
    const data = Array.from({ length: shape.reduce((a, b) => a * b, 1) }, () => dice.fraction() * 2 - 1);
    const place = inputs.push(new Tensor(data, shape)) - 1;
    return { name: `p.${place}`, of: (all) => all[place] };
  };
  let value = input(Array.from({ length: 1 + dice.below(3) }, () => dice.size())).of(inputs);
  const chosen: Step[] = [];
  while (chosen.length < chainLength) {
    const { shape, rank } = value;
    const [, make] = dice.pick(steps.filter(([least]) => rank >= least));
    const step = make({ shape, dice, axis: dice.below(2 * rank) - rank, input });
    const next = step[0](value, inputs);
    if (next.rank > mostRank) continue;
    chosen.push(step);
    value = next;
  }
  // Weights, so that no gradient vanishes as that of the sum of a softmax does.
  const weights = input(value.shape);
  const forward = (all: readonly Tensor[]) => chosen.reduce((x, [perform]) => perform(x, all), all[0]);
  const type = languageType(inputs);
  const lines = chosen.map(([, write], place) => `let x${place + 1} = ${write(`x${place}`)};`);
  const source = `fn forward(p: ${type}) -> ${languageType(value)} {\n let x0 = p.0;\n ${lines.join("\n ")}\n x${chainLength}\n}
fn gradient(q: ${type}) -> ${type} = grad(|p: ${type}| sum(forward(p) * ${weights.name}))(q)`;
  return { inputs, source, forward, loss: (all: readonly Tensor[]) => forward(all).mul(weights.of(all)).sum() };
}

test.each(Array.from({ length: chainCount }, (_, seed) => seed))("chain %i", async (seed) => {
  const { inputs, source, forward, loss } = randomChain(seed);
  const functions = await functionsOn("interp", source);
  const [value, gradients] = [functions.forward(inputs), functions.gradient(inputs)];
  const tolerance = 1e-9;
  agree(forward(inputs), value, source, tolerance);
  agree(grad(loss)(inputs), gradients, `grad of\n${source}`, tolerance);
  if (seed % 4 === 0) agree(jit(grad(loss))(inputs), gradients, `jit of\n${source}`, tolerance);

  for (const input of inputs) input.requiresGrad = true;
  loss(inputs).backward();
  expect(inputs[0].hasGrad).toBe(true);
  const accumulated = inputs.map((input) => (input.hasGrad ? input.grad : input.zerosLike()));
  agree(accumulated, gradients, `backward of\n${source}`, tolerance);
});
