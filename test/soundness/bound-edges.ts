// Subscripts and slices at both ends of an axis. What an index can be is found by trying every value of its operands.
import { type Edge, grid, interval, typed } from "./edge.ts";

interface Index {
  readonly parameters: string;
  /** Stands around the read, as a loop does. */
  readonly around?: (read: string) => string;
  readonly expression: string;
  readonly values: readonly number[];
  /** The checker may know less than this, and refuse the axis that only just holds it. */
  readonly isLoose?: boolean;
}

/** The index is moved to start at 0 and read from an axis that only just holds it; then one lower, and from a shorter axis. */
function atBothEnds({ parameters, around = (read) => read, expression, values, isLoose }: Index): Edge[] {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const reading = (shift: number, size: number, holds: boolean): Edge => {
    const moved = shift === 0 ? expression : `(${expression}) ${shift < 0 ? "-" : "+"} ${Math.abs(shift)}`;
    return { code: `(x: f32[${size}], ${parameters}) { ${around(`let _read = x[${moved}];`)} }`, holds };
  };
  const room = isLoose ? 40 : 0;
  return [
    reading(room - low, high - low + 1 + 2 * room, true),
    reading(-low - 1, 100, false),
    reading(-low, high - low, false),
  ];
}

type Operation = readonly [written: string, compute: (a: number, b: number) => number, isLoose?: boolean];

const operations: readonly Operation[] = [
  ["a + b", (a, b) => a + b],
  ["a - b", (a, b) => a - b],
  ["a * b", (a, b) => a * b],
  ["a / b", (a, b) => Math.trunc(a / b), true],
  ["a % b", (a, b) => a % b],
  ["minimum(a, b)", Math.min],
  ["maximum(a, b)", Math.max],
  ["clamp(a, b, 8)", (a, b) => Math.min(Math.max(a, b), 8)],
  ["select(c, a, b)", (a, b) => ((a + b) % 2 === 0 ? a : b)],
];

const ofScalars: readonly Operation[] = [
  ["abs(a - 9 + b)", (a, b) => Math.abs(a - 9 + b)],
  ["(a - 7) / 2", (a) => Math.trunc((a - 7) / 2)],
  ["(a - 7) % 3", (a) => (a - 7) % 3],
  ["(a / 2 - 3) % 3", (a) => (Math.trunc(a / 2) - 3) % 3],
  ["if a < 7 { a } else { b }", (a, b) => (a < 7 ? a : b)],
  ["if a <= 7 { b } else { a }", (a, b) => (a <= 7 ? b : a)],
];

const [left, right] = [interval(1, 11), interval(3, 5)];

const combined = (parameters: string, start: string, [expression, compute, isLoose]: Operation): Edge[] =>
  atBothEnds({
    parameters: `${parameters}, c: bool`,
    around: (read) => `${start} ${read}`,
    expression,
    values: left.flatMap((a) => right.map((b) => compute(a, b))),
    isLoose,
  });

const given = (parameters: string, expression: string, low: number, high: number): Index => ({
  parameters,
  expression,
  values: [low, high],
});

const inLoop = (header: string, expression: string, low: number, high: number): Index => ({
  ...given("y: f32[7]", expression, low, high),
  around: (read) => `for ${header} { ${read} }`,
});

const sources: readonly Index[] = [
  given("i: index<5>", "i", 0, 4),
  given("i: index<5>[3]", "i", 0, 4),
  given("i: index<5>[3], j: index<3>[3]", "i + j", 0, 6),
  given("i: u8", "i as Int", 0, 255),
  given("c: bool", "c as Int", 0, 1),
  given("y: f32[7]", "argmax(y)", 0, 6),
  given("y: f32[2, 7]", "argmin(y, axis=1)", 0, 6),
  given("y: f32[7]", "argsort(y)", 0, 6),
  given("y: f32[7]", "(2..6)", 2, 5),
  given("y: f32[7]", "(2..=6)", 2, 6),
  given("y: f32[7]", "[4, 2, 9]", 2, 9),
  given("y: f32[7]", "concat(arange(3) + 2, [9, 4])", 2, 9),
  given("i: Int[3]", "clamp(i, 2, 6)", 2, 6),
  given("i: Int", "i as index<5>", 0, 4),
  given("i: Int", "(i as Int{self > 1 && self < 7})", 2, 6),
  given("i: Int{self > 1 && self < 7}[3]", "clamp(i, -50, 50)", 2, 6),
  given("i: Int{self >= 2 && self <= 6}[3]", "clamp(i, -50, 50)", 2, 6),
  given("i: Int{self >= 2}[3]", "minimum(i, 6)", 2, 6),
  given("i: Int{self <= 6}[3]", "maximum(i, 2)", 2, 6),
  given("c: bool[3]", "c as Int", 0, 1),
  given("c: bool[2, 3]", "sum(c)", 0, 6),
  given("c: bool[2, 3]", "sum(c, axis=1)", 0, 3),
  given("i: index<3>[2, 5]", "sum_axis(i, 1)", 0, 10),
  given("i: index<3>[2, 5]", "cumsum(i, 0)", 0, 4),
  given("i: index<5>[3]", "sort(flip(i + 3 - 1, 0))", 2, 6),
  given("i: index<5>[3]", "0 - i", -4, 0),
  given("i: index<5>[3]", "-(i as Int)", -4, 0),
  given("i: index<5>", "-(i as Int)", -4, 0),
  given("i: index<5>[3]", "abs(i - 3)", 0, 3),
  given("i: index<5>[3]", "abs(i - 1)", 0, 3),
  given("i: index<9>[3]", "i / 3", 0, 2),
  given("i: index<9>[3], j: index<3>[3]", "i / j", 0, 8),
  given("i: index<9>[3], j: index<4>[3]", "i % j", 0, 2),
  given("i: Int[3]", "i % 4", -3, 3),
  given("i: Nat[3]", "i % 4", 0, 3),
  given("i: index<4>[3]", "2 ** i", 1, 8),
  given("i: index<4>[3]", "i ** 2", 0, 9),
  given("i: index<5>", "full([2], i)", 0, 4),
  given("i: index<5>", "[i, 7]", 0, 7),
  given("y: f32[7]", "ones([2], dtype=Int) + (arange(2) as Int)", 1, 2),
  given("i: Int[3]", "minimum(maximum(i, 2), 6)", 2, 6),
  given("i: Int[3]", "maximum(minimum(i, 6), 2)", 2, 6),
  given("i: Nat[3]", "minimum(i % 9 + 1, 6)", 1, 6),
  given("i: index<5>[3], j: index<3>[3]", "(i + 1) % (j + 2)", 0, 3),
  given("i: Int[3], j: index<3>[3]", "i % (j + 2)", -3, 3),
  given("i: index<9>[3]", "(i - 2) % 3", -2, 2),
  given("i: index<5>[3]", "(i - 1) % 2", -1, 1),
  given("i: index<5>", "(i - 1) % 3", -1, 2),
  given("i: index<5>", "(i - 1) / 2", 0, 1),
  given("i: index<5>", "abs(i - 3)", 0, 3),
  given("i: index<5>, n: Nat", "i % minimum(n, 3)", 0, 2),
  given("i: index<2>[3]", "(i + 1) ** 3", 1, 8),
  given("i: index<1>[3], j: index<3>[3]", "i ** j", 0, 1),
  given("y: f32[7]", "[1, 2, 3, 4, 5, 6, 7, 8, 9]", 1, 9),
  given("y: f32[7]", "zeros([2], dtype=Int)", 0, 0),
  inLoop("i in -1..3", "i", -1, 2),
  inLoop("i in 2..6", "i", 2, 5),
  inLoop("i in 2..=6", "i", 2, 6),
  inLoop("part in batches(y, 3)", "len(part)", 1, 3),
  inLoop("part in batches(y, 9)", "len(part)", 1, 7),
  { ...given("y: f32[7]", "i", 0, 4), around: (read) => `let _all = tabulate(5, |i| { ${read} 0.0 });` },
];

/** Each with its greatest value. A cast leaves it as it is only if it cannot wrap. */
const narrowed = [
  ["i", 10],
  ["i * i", 100],
  ["n % 7", 6],
  ["i / 3", 3],
  ["minimum(n, 9)", 9],
  ["maximum(i, 4)", 10],
] as const;

const fromEnd = (written: number): number => (written < 0 ? 3 + written : written);

export const boundEdges: Record<string, readonly Edge[]> = {
  "a literal subscript": grid([interval(-4, 3)], (position) => {
    const isInside = position >= -3 && position < 3;
    return [
      typed("x: f32[3]", `x[${position}]`, isInside && "f32"),
      typed("x: f32[5, 3]", `x[.., ${position}]`, isInside && "f32[5]"),
      typed("x: [(f32, f32); 3]", `x[${position}].0`, isInside && "f32"),
      typed("x: f32[3]", `{ let mut y = x; y[${position}] = 0.0; y }`, isInside && "f32[3]"),
    ];
  }),
  "a slice": grid([interval(-4, 4), interval(-4, 4), ["..", "..="]], (start, end, dots) => {
    const [from, to] = [fromEnd(start), fromEnd(end) + (dots === ".." ? 0 : 1)];
    return typed("x: f32[3]", `x[${start}${dots}${end}]`, from >= 0 && from <= to && to <= 3 && `f32[${to - from}]`);
  }),
  "a choice with an operand of which nothing is known": grid([["", "[2]"]], (shape) =>
    (
      [
        ["minimum(i, j)", false],
        ["minimum(j, i)", false],
        ["maximum(i, j)", false],
        ["maximum(j, i)", false],
        ["select(j > 9, j, i)", false],
        ["clamp(i, j, 4)", true],
        ["clamp(i, 0, j)", false],
        ["clamp(j, j, 4)", false],
        ["maximum(minimum(j, i), 0)", true],
        ["minimum(4, maximum(i, j))", true],
      ] as const
    ).map(([index, holds]) =>
      typed(`x: f32[5], i: index<5>${shape}, j: Int${shape}`, `x[${index}]`, holds && `f32${shape}`),
    ),
  ),
  "the last value that a narrower type holds": grid([narrowed, [0, 1]], ([expression, greatest], excess) => {
    const value = `${expression} + ${255 - greatest + excess}`;
    return typed(
      "x: f32[1], n: Nat, i: index<11>",
      `x[(((${value}) as u8) as Int) - (${value})]`,
      excess === 0 && "f32",
    );
  }),
  "where an index comes from": sources.flatMap(atBothEnds),
  "arithmetic on one index": [...operations, ...ofScalars].flatMap((operation) =>
    combined("i: index<11>, j: index<3>", "let a = i as Int + 1; let b = j as Int + 3;", operation),
  ),
  "arithmetic on tensors of indices": operations.flatMap((operation) =>
    combined("i: index<11>[2], j: index<3>[2]", "let a = i + 2 - 1; let b = j + 4 - 1;", operation),
  ),
};
