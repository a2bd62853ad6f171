// The derivative of each elementwise function, with PyTorch's conventions at kinks and ties.
import type { Builder } from "../../ir/builder.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Value } from "../../ir/ops.ts";

/** One application of a function: `result = f(x, y)`, and the result's cotangent `g`. */
interface Point {
  readonly b: Builder;
  readonly x: Value;
  readonly y: Value;
  readonly result: Value;
  readonly g: Value;
}

/** For each operand, its cotangent; `null` where no derivative passes. */
type Partials = readonly (((point: Point) => Value) | null)[];

const times = (slope: (point: Point) => Value): Partials => [(point) => point.b.map("multiply", point.g, slope(point))];
const over = (divisor: (point: Point) => Value): Partials => [
  (point) => point.b.map("divide", point.g, divisor(point)),
];
const square = (b: Builder, x: Value): Value => b.map("multiply", x, x);
const passed = ({ g }: Point): Value => g;
const negated = ({ b, g }: Point): Value => b.map("negate", g);

/** Nothing for the operand that loses, which it does when `low < high`, and half for each at a tie. */
function unlessLess({ b, g }: Point, low: Value, high: Value): Value {
  const share = b.map("select", b.map("equal", low, high), b.map("multiply", g, 0.5), g);
  return b.map("select", b.map("less", low, high), 0, share);
}

export const partials: Record<Elementwise, Partials> = {
  add: [passed, passed],
  subtract: [passed, negated],
  multiply: [({ b, g, y }) => b.map("multiply", g, y), ({ b, g, x }) => b.map("multiply", g, x)],
  divide: [
    ({ b, g, y }) => b.map("divide", g, y),
    ({ b, g, y, result }) => b.map("negate", b.map("multiply", b.map("divide", g, y), result)),
  ],
  remainder: [
    passed,
    ({ b, g, x, y }) => {
      const ratio = b.map("divide", x, y);
      const truncated = b.map("select", b.map("less", ratio, 0), b.map("ceil", ratio), b.map("floor", ratio));
      return b.map("negate", b.map("multiply", g, truncated));
    },
  ],
  power: [
    ({ b, g, x, y }) => {
      const slope = b.map("multiply", y, b.map("power", x, b.map("subtract", y, 1)));
      return b.map("select", b.map("equal", y, 0), 0, b.map("multiply", g, slope));
    },
    ({ b, g, x, y, result }) => {
      const isFlat = b.map("and", b.map("equal", x, 0), b.map("lessEqual", 0, y));
      return b.map("multiply", g, b.map("select", isFlat, 0, b.map("multiply", result, b.map("log", x))));
    },
  ],
  minimum: [(point) => unlessLess(point, point.y, point.x), (point) => unlessLess(point, point.x, point.y)],
  maximum: [(point) => unlessLess(point, point.x, point.y), (point) => unlessLess(point, point.y, point.x)],
  negate: [negated],
  abs: [
    ({ b, g, x }) =>
      b.map("select", b.map("less", x, 0), b.map("negate", g), b.map("select", b.map("less", 0, x), g, 0)),
  ],
  sqrt: over(({ b, result }) => b.map("add", result, result)),
  rsqrt: times(({ b, result }) => b.map("multiply", b.map("multiply", result, -0.5), square(b, result))),
  exp: times(({ result }) => result),
  expm1: times(({ b, result }) => b.map("add", result, 1)),
  log: over(({ x }) => x),
  log1p: over(({ b, x }) => b.map("add", x, 1)),
  sin: times(({ b, x }) => b.map("cos", x)),
  cos: times(({ b, x }) => b.map("negate", b.map("sin", x))),
  tan: times(({ b, result }) => b.map("add", 1, square(b, result))),
  tanh: times(({ b, result }) => b.map("subtract", 1, square(b, result))),
  erf: times(({ b, x }) => b.map("multiply", b.map("exp", b.map("negate", square(b, x))), 2 / Math.sqrt(Math.PI))),
  sigmoid: times(({ b, result }) => b.map("multiply", result, b.map("subtract", 1, result))),
  select: [null, ({ b, g, x }) => b.map("select", x, g, 0), ({ b, g, x }) => b.map("select", x, 0, g)],
  floor: [],
  ceil: [],
  round: [],
  equal: [],
  notEqual: [],
  less: [],
  lessEqual: [],
  and: [],
  or: [],
  xor: [],
  not: [],
  randomBits: [],
};
