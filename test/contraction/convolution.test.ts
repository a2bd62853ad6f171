// Convolutions and both of their gradients against plain loops.
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { elementCount } from "../../src/base/dtype.ts";
import { convolve } from "../../src/codegen/contraction/index.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import { type ConvolutionRole, convolutionRoles } from "../../src/ir/ops.ts";
import { type Call, compile, type Element, expectSame, fractions, integers, type Writer } from "./harness.ts";
import { platforms } from "./platforms.ts";

type Axis = Readonly<Record<"input" | "kernel" | "stride" | "padding" | "dilation", number>>;

interface Case {
  readonly counts: readonly [batch: number, groups: number, inChannels: number, outChannels: number];
  readonly axes: readonly [Axis, Axis];
}

const outputOf = ({ input, kernel, stride, padding, dilation }: Axis): number =>
  Math.max(Math.floor((input + 2 * padding - Math.max(kernel - 1, 0) * dilation - 1) / stride) + 1, 0);

const numbersOf = ({ counts, axes }: Case): number[] => [
  ...counts,
  ...(["input", "kernel", "stride", "padding", "dilation"] as const).flatMap((name) => axes.map((axis) => axis[name])),
  ...axes.map(outputOf),
];

function lengthsOf({ counts: [batch, groups, inChannels, outChannels], axes }: Case): Record<ConvolutionRole, number> {
  return {
    input: elementCount([batch, groups, inChannels, ...axes.map(({ input }) => input)]),
    weight: elementCount([groups, outChannels, inChannels, ...axes.map(({ kernel }) => kernel)]),
    output: elementCount([batch, groups, outChannels, ...axes.map(outputOf)]),
  };
}

/** The two operands in order, then the result. */
const orderFor = (solveFor: ConvolutionRole) => [...convolutionRoles.filter((role) => role !== solveFor), solveFor];

const schedule =
  (element: Element, solveFor: ConvolutionRole, constants?: readonly number[]): Writer =>
  (site, nextSize, arrays) => {
    const numbers = constants?.map(e.size) ?? Array.from({ length: 16 }, nextSize);
    const [batch, groups, inChannels, outChannels] = numbers;
    const [input, kernel, stride, padding, dilation, output] = [4, 6, 8, 10, 12, 14].map(
      (at) => [numbers[at], numbers[at + 1]] as const,
    );
    const array = (role: ConvolutionRole) => arrays[orderFor(solveFor).indexOf(role)];
    const tensors = { input: array("input"), weight: array("weight"), output: array("output") };
    const counts = { batch, groups, inChannels, outChannels };
    convolve(site, { element, solveFor, tensors, ...counts, input, kernel, output, stride, padding, dilation });
  };

function callOf(given: Case, solveFor: ConvolutionRole, firstSchedule: number, values = integers): Call {
  const [first, second, resultLength] = orderFor(solveFor).map((role) => lengthsOf(given)[role]);
  const index = firstSchedule + convolutionRoles.indexOf(solveFor);
  return { schedule: index, sizes: numbersOf(given), operands: [values(first, 1), values(second, 2)], resultLength };
}

/** Every output position and tap that meet inside the input, as indices in the order of `convolutionRoles`. */
const meetings = (axis: Axis): number[][] =>
  Array.from({ length: outputOf(axis) * axis.kernel }, (_, index) => {
    const [position, tap] = [Math.floor(index / axis.kernel), index % axis.kernel];
    return [position * axis.stride + tap * axis.dilation - axis.padding, tap, position];
  }).filter(([input]) => input >= 0 && input < axis.input);

function byPlainLoops({ counts, axes }: Case, solveFor: ConvolutionRole, { operands, resultLength }: Call): number[] {
  const [batch, groups, inChannels, outChannels] = counts;
  const [heights, widths] = axes.map((axis) => [axis.input, axis.kernel, outputOf(axis)]);
  const [a, b, c] = orderFor(solveFor).map((role) => convolutionRoles.indexOf(role));
  const [rows, columns] = axes.map(meetings);
  const result = new Array<number>(resultLength).fill(0);
  for (let image = 0; image < batch * groups; image++) {
    for (let pair = 0; pair < outChannels * inChannels; pair++) {
      const [to, from] = [Math.floor(pair / inChannels), pair % inChannels];
      const planes = [
        image * inChannels + from,
        (image % groups) * outChannels * inChannels + pair,
        image * outChannels + to,
      ];
      for (const row of rows) {
        const starts = planes.map((plane, role) => (plane * heights[role] + row[role]) * widths[role]);
        for (const column of columns) {
          result[starts[c] + column[c]] += operands[0][starts[a] + column[a]] * operands[1][starts[b] + column[b]];
        }
      }
    }
  }
  return result;
}

const along = (input: number, kernel: number, padding = 0, stride = 1, dilation = 1): Axis => ({
  input,
  kernel,
  padding,
  stride,
  dilation,
});
const square = (counts: Case["counts"], axis: Axis): Case => ({ counts, axes: [axis, axis] });

const everyday: Record<string, Case> = {
  "one input channel": square([3, 1, 1, 16], along(28, 3, 1)),
  "strided and grouped": square([2, 2, 5, 9], along(14, 3, 1, 2)),
  "one tap": square([2, 2, 13, 18], along(9, 1)),
  "many channels": square([2, 1, 40, 70], along(7, 3, 1)),
  "one channel to a group": square([2, 6, 1, 1], along(19, 5, 2)),
  "patches that leave a remainder": square([2, 1, 3, 20], along(30, 4, 0, 4)),
  "an image of several bands": square([1, 1, 4, 7], along(70, 3, 1)),
  "rows longer than a band": { counts: [1, 1, 3, 10], axes: [along(3, 2, 1), along(2500, 5, 3, 2, 2)] },
};

const upTo = (max: number) => fc.oneof({ arbitrary: fc.integer({ min: 1, max }), weight: 30 }, fc.constant(0));
const anyAxis: fc.Arbitrary<Axis> = fc.record({
  input: upTo(24),
  kernel: upTo(4),
  stride: fc.constantFrom(1, 1, 1, 2, 2, 3, 5),
  padding: fc.constantFrom(0, 0, 1, 1, 2, 3, 6),
  dilation: fc.constantFrom(1, 1, 1, 2, 3),
});
const anyCase: fc.Arbitrary<Case> = fc.record({
  counts: fc.tuple(upTo(3), upTo(2), upTo(9), upTo(20)),
  axes: fc.tuple(anyAxis, anyAxis),
});

for (const platform of platforms) {
  const { name, machine, element } = platform;
  describe.skipIf(machine.missing)(`${name}, ${element} ${machine.missing ?? ""}`, () => {
    const constants = platform.triesConstants ? Object.entries(everyday).slice(0, 3) : [];
    let run: ReturnType<typeof compile>;
    beforeAll(() => {
      const known = [undefined, ...constants.map(([, given]) => numbersOf(given))];
      const schedules = known.flatMap((numbers) => convolutionRoles.map((role) => schedule(element, role, numbers)));
      run = compile(platform, schedules);
    });

    describe.each(convolutionRoles)("solved for the %s", (role) => {
      const check = (given: Case, firstSchedule = 0) => {
        const call = callOf(given, role, firstSchedule);
        expectSame(run(call), byPlainLoops(given, role, call));
      };

      test("any sizes at run time", () => {
        const numRuns = Number(process.env.CONTRACTION_RUNS ?? 80);
        fc.assert(
          fc.property(anyCase, (given) => check(given)),
          { numRuns, seed: 1 },
        );
      });

      test.each(Object.entries(everyday))("%s", (_, given) => check(given));

      for (const [index, [name, given]] of constants.entries()) {
        test(`constant sizes: ${name}`, () => check(given, (index + 1) * convolutionRoles.length));
      }

      test("the number of workers changes no bit", () => {
        const call = callOf(square([5, 1, 12, 20], along(14, 3, 1)), role, 0, fractions);
        const [alone, ...together] = [1, 2, 7].map((workers) => run({ ...call, workers }));
        expect(alone.every(Number.isFinite)).toBe(true);
        for (const result of together) expectSame(result, alone);
      });
    });
  });
}
