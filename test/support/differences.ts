// Compares derivatives with central differences, in f64.
import type { LeafType } from "../../src/abi/layout.ts";
import type { HostTensor } from "../../src/base/dtype.ts";
import { product } from "../../src/dims/dim.ts";
import type { Builder } from "../../src/ir/builder.ts";
import type { Program, Value } from "../../src/ir/ops.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { type Build, numbersOf, programOf, run, tensorOf } from "./ir.ts";

const step = 1e-6;

/** Fixed weights that differ from element to element, so that no misplaced cotangent goes unseen. */
function weightsFor(b: Builder, type: LeafType, salt: number): Value {
  const sizes = shapeOf({ type });
  const position = b.convert(b.reshape(b.iota([product(sizes)]), sizes), "f64");
  return b.map("cos", b.map("add", b.map("multiply", position, 1.7), salt));
}

/** The gradients of a weighted sum of a function's results, as a function of the same inputs. */
export const reversed =
  (build: Build): Build =>
  (b, ...inputs) =>
    b.vjp(
      inputs,
      (primals) => [build(b, ...primals)].flat(),
      (types) => types.map((type, k) => weightsFor(b, type, k)),
    ).gradients;

const weighted =
  (build: Build): Build =>
  (b, ...inputs) =>
    [build(b, ...inputs)]
      .flat()
      .map((result, k) => b.reduceAll("sum", b.map("multiply", result, weightsFor(b, result.type, k))))
      .reduce((total, term) => b.map("add", total, term));

export interface Subject {
  readonly sizes: readonly string[];
  readonly types: readonly LeafType[];
  readonly build: Build;
  /** The passes that make a program fit to run. */
  prepare(program: Program): Program;
}

/**
 * Gives a function that measures the slope of the weighted sum of results along a direction in three ways: by central
 * differences, by reverse mode and by forward mode.
 */
export function slopes({ sizes, types, build, prepare }: Subject) {
  const value = prepare(programOf(sizes, types, weighted(build)));
  const gradient = prepare(programOf(sizes, types, reversed(build)));
  const tangent = prepare(
    programOf(sizes, [...types, ...types], (b, ...both) => {
      const [primals, tangents] = [both.slice(0, types.length), both.slice(types.length)];
      return b.jvp(primals, tangents, (inputs) => [weighted(build)(b, ...inputs)].flat()).tangents;
    }),
  );
  return (at: readonly number[], inputs: readonly HostTensor[], direction: readonly HostTensor[]) => {
    const along = direction.map(numbersOf);
    const valueAt = (distance: number): number => {
      const moved = inputs.map((x, k) => {
        const elements = numbersOf(x).map((element, offset) => element + distance * along[k][offset]);
        return tensorOf("f64", x.shape, elements);
      });
      return numbersOf(run(value, at, moved)[0])[0];
    };
    const terms = run(gradient, at, inputs).flatMap((x, k) => numbersOf(x).map((g, offset) => g * along[k][offset]));
    return {
      measured: (valueAt(step) - valueAt(-step)) / (2 * step),
      reverse: terms.reduce((total, term) => total + term, 0),
      forward: numbersOf(run(tangent, at, [...inputs, ...direction])[0])[0],
    };
  };
}
