// The elementary functions against JavaScript's own, and against exact arithmetic, in units in the last place.
import { beforeAll, describe, expect, test } from "vitest";
import { arrayTypes, type Elements } from "../../src/base/dtype.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import { type MathFunction, mathFunctions, narrow, widen } from "../../src/codegen/math/index.ts";
import { type Float, operandsFor, references, ulpsApart } from "../support/math-cases.ts";
import { hasCompiler, nativeBackend } from "../support/native.ts";
import { type Call, compileProcedures, type LoopBackend, type Procedure } from "../support/procedures.ts";
import { wasmBackend } from "../support/wasm.ts";

type Element = Float | "i32" | "i64";

function valueOfHalf(bits: number, fractionBits: number): number {
  const top = 2 ** (15 - fractionBits) - 1;
  const [exponent, fraction] = [(bits >> fractionBits) & top, (bits % 2 ** fractionBits) / 2 ** fractionBits];
  const finite = (Math.min(exponent, 1) + fraction) * 2 ** (Math.max(exponent, 1) - (top >> 1));
  return (bits >> 15 ? -1 : 1) * (exponent < top ? finite : fraction === 0 ? Infinity : Number.NaN);
}

interface Variant {
  readonly index: number;
  readonly lanes: number;
  readonly result: Element;
}

/** Wasm has no fused multiply-add, and nearly every native target has. */
const backends: Record<string, LoopBackend | undefined> = {
  wasm: wasmBackend(),
  "native, which needs a C compiler": hasCompiler() ? nativeBackend() : undefined,
};

for (const [name, backend] of Object.entries(backends)) {
  describe.skipIf(!backend)(name, () => {
    const procedures: Procedure[] = [];
    let calls: Call[] = [];
    beforeAll(() => {
      if (backend) calls = compileProcedures(backend, procedures);
    }, 60_000);

    /** The function as a scalar and at each lane count that its elements allow. */
    function variants(write: MathFunction, element: Element, arity: number, result = element): Variant[] {
      const vectorBytes = backend?.target.vectorBytes ?? 16;
      const counts = new Set([1, vectorBytes / 8, vectorBytes / arrayTypes[element].BYTES_PER_ELEMENT]);
      return [...counts].map((lanes) => {
        procedures.push((code, given) => {
          const [length, output] = [given.size(0), given.pointer(1)];
          const inputs = Array.from({ length: arity }, (_, at) => given.pointer(2 + at));
          code.for(0, length, lanes, (i) => {
            const count = code.let(e.min(lanes, e.subtract(length, i)));
            const operands = inputs.map((input) => code.let(e.load(element, input, i, lanes, count)));
            code.store(result, output, i, write(code, ...operands), count);
          });
        });
        return { index: procedures.length - 1, lanes, result };
      });
    }

    function apply({ index, result }: Variant, ...operands: Elements[]): Elements {
      const output = new arrayTypes[result](operands[0].length);
      calls[index](output.length, output, ...operands);
      return output;
    }

    for (const [functionName, [reference, allowed]] of Object.entries(references)) {
      for (const float of ["f32", "f64"] as const) {
        const arity = functionName === "power" || functionName === "remainder" ? 2 : 1;
        // The keys of `references` are among those of `mathFunctions`.
        const all = variants(mathFunctions[functionName as keyof typeof references], float, arity);
        test(`${functionName} of ${float} is within ${allowed[float]} ulp`, () => {
          const operands = operandsFor(float, arity).map((values) => new arrayTypes[float](values));
          const exact = Array.from(operands[0], (x, at) => reference(x, operands[arity - 1][at]));
          for (const variant of all) {
            const actual = apply(variant, ...operands);
            const errors = exact.map((value, at) => ulpsApart(float, Number(actual[at]), value));
            const worst = errors.reduce((best, error, at) => (error > errors[best] ? at : best), 0);
            const where = `${variant.lanes} lanes: ${operands.map((values) => values[worst])} gave ${actual[worst]}`;
            expect(errors[worst], where).toBeLessThanOrEqual(allowed[float]);
          }
        });
      }
    }

    const doublePowers = variants(mathFunctions.power, "f64", 2);
    test("a power that f64 can hold is exact", () => {
      const pairs = [2, 3, 5, 7, 10, 11, 1000].flatMap((base) =>
        Array.from({ length: Math.floor(53 / Math.log2(base)) }, (_, exponent) => [base, exponent]),
      );
      const operands = [0, 1].map((side) => Float64Array.from(pairs, (pair) => pair[side]));
      const exact = Float64Array.from(pairs, ([base, exponent]) => Number(BigInt(base) ** BigInt(exponent)));
      for (const variant of doublePowers) expect(apply(variant, ...operands)).toEqual(exact);
    });

    for (const [integer, width] of [
      ["i32", 32],
      ["i64", 64],
    ] as const) {
      const all = variants(mathFunctions.power, integer, 2);
      test(`powers of ${integer} wrap, and reciprocals truncate`, () => {
        const pairs = [-7n, -2n, -1n, 0n, 1n, 2n, 3n].flatMap((x) =>
          [-3n, -2n, 0n, 1n, 5n, 31n, 70n].map((y) => [x, y]),
        );
        const stored = (values: bigint[]) =>
          integer === "i64" ? new BigInt64Array(values) : Int32Array.from(values, (value) => Number(value));
        const exact = pairs.map(([x, y]) => (y >= 0n ? BigInt.asIntN(width, x ** y) : x === 0n ? 0n : 1n / x ** -y));
        const operands = [0, 1].map((side) => stored(pairs.map((pair) => pair[side])));
        for (const variant of all) expect(apply(variant, ...operands)).toEqual(stored(exact));
      });
    }

    const generators = variants(mathFunctions.randomBits, "i32", 4);
    test("randomBits gives the known answers of Threefry-2x32-20", () => {
      const operands = [0x13198a2e, 0x03707344, 0x243f6a88, 0x85a308d3].map((word) => Int32Array.of(0, -1, word));
      const answers = Int32Array.of(0x6b200159 ^ 0x99ba4efe, 0x1cb996fc ^ 0xbb002be7, 0xc4923a9c ^ 0x483df7a0);
      for (const variant of generators) expect(apply(variant, ...operands)).toEqual(answers);
    });

    for (const [kind, fractionBits, infinity] of [
      ["f16", 10, 0x7c00],
      ["bf16", 7, 0x7f80],
    ] as const) {
      const decode = (bits: number) => valueOfHalf(bits, fractionBits);
      const widenings = variants((code, bits) => widen(code, bits, kind), "i32", 1, "f32");
      test(`every ${kind} widens exactly`, () => {
        const patterns = Int32Array.from({ length: 2 ** 16 }, (_, bits) => bits);
        for (const variant of widenings) {
          const actual = apply(variant, patterns);
          expect(patterns.find((bits) => !Object.is(actual[bits], decode(bits)))).toBeUndefined();
        }
      });

      const narrowings = variants((code, x) => narrow(code, x, kind), "f32", 1, "i32");
      test(`f32 narrows to the nearest ${kind}, and halves go to the even one`, () => {
        const cases: [number, number][] = [
          [Infinity, infinity],
          [3.4e38, infinity],
          [1e-44, 0],
        ];
        for (let bits = 0; bits < infinity; bits++) {
          const gap = bits + 1 < infinity ? decode(bits + 1) - decode(bits) : decode(bits) - decode(bits - 1);
          const rounded = [
            [0, bits],
            [0.499, bits],
            [0.5, bits + (bits % 2)],
            [0.501, bits + 1],
          ];
          for (const [part, nearest] of rounded) cases.push([decode(bits) + part * gap, nearest]);
        }
        for (const variant of narrowings) {
          for (const [sign, signBit] of [
            [1, 0],
            [-1, 0x8000],
          ]) {
            const actual = apply(
              variant,
              Float32Array.from(cases, ([x]) => sign * x),
            );
            expect(cases.find(([, bits], at) => actual[at] !== bits + signBit)).toBeUndefined();
          }
          expect(decode(Number(apply(variant, Float32Array.of(Number.NaN))[0]))).toBeNaN();
        }
      });
    }
  });
}
