// What every back end must make of the loop IR. `testLoopIr` registers it all as tests, over one compiled module.
import { expect, test } from "vitest";
import { headerBytes } from "../../src/abi/memory.ts";
import type { Elements } from "../../src/base/dtype.ts";
import { indices } from "../../src/base/lists.ts";
import type { Code } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, Stored } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import { awkward, type Item, type OperatorCase, operatorCases, type Tested } from "./operator-cases.ts";
import { type Call, compileProcedures, type LoopBackend, type Procedure } from "./procedures.ts";

export interface LoopCase {
  /** Cases of one group are one test. */
  readonly group: string;
  readonly name: string;
  readonly procedure: Procedure;
  /** Gives what came out, and what should have. */
  run(call: Call): [actual: unknown, expected: unknown];
}

const arrays = {
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  f32: Float32Array,
  f64: Float64Array,
} as const;

/** Wraps or rounds each item, as storing it does. */
export function arrayOf(stored: Stored, items: readonly (Item | boolean)[]): Elements {
  if (stored === "i64") return BigInt64Array.from(items, BigInt);
  const numbers = items.map((item) => Number(typeof item === "bigint" ? BigInt.asIntN(32, item) : item));
  return new arrays[stored](numbers);
}

export const storedAs = (type: Tested): Stored => (type === "bool" || type === "size" ? "i32" : type);

export function loadAs(type: Tested, pointer: Expression, index: e.Operand, lanes: number): Expression {
  const loaded = e.load(storedAs(type), pointer, index, lanes);
  return type === "bool" ? e.notEqual(loaded, 0) : e.convert(loaded, type);
}

export function storeAs(code: Code, type: Tested, pointer: Expression, index: e.Operand, value: Expression): void {
  code.store(storedAs(type), pointer, index, e.convert(value, e.loadedAs(storedAs(type))));
}

function laneCounts({ vectorBytes }: Target, types: readonly string[]): number[] {
  if (types.includes("size")) return [1];
  return [1, vectorBytes / 8, ...(types.some((type) => type.endsWith("64")) ? [] : [vectorBytes / 4])];
}

function laneByLane(target: Target, group: string, test: OperatorCase): LoopCase[] {
  const { operands, result } = test;
  const combinations = operands.reduce<Item[][]>(
    (rows, type, at) => rows.flatMap((row) => (test.values?.[at] ?? awkward[type]).map((item) => [...row, item])),
    [[]],
  );
  const rows = indices(16 * Math.ceil(combinations.length / 16)).map((row) => combinations[row % combinations.length]);
  return (test.isScalarOnly ? [1] : laneCounts(target, [...operands, result])).map((lanes) => ({
    group,
    name: `${test.name}, ${lanes} lanes`,
    procedure: (code, given) =>
      code.for(0, given.size(0), lanes, (index) => {
        const loaded = operands.map((type, at) => code.let(loadAs(type, given.pointer(at + 2), index, lanes)));
        storeAs(code, result, given.pointer(1), index, test.write(...loaded));
      }),
    run: (call) => {
      const column = (at: number) => rows.map((row) => row[at]);
      const output = new arrays[storedAs(result)](rows.length);
      call(rows.length, output, ...operands.map((type, at) => arrayOf(storedAs(type), column(at))));
      const expected = rows.map((row) => test.expected(...row));
      return [output, arrayOf(storedAs(result), result === "bool" ? expected.map((x) => BigInt(x) & 1n) : expected)];
    },
  }));
}

const valueTypes = ["i32", "i64", "f32", "f64"] as const;

const vectorsOf = <Type extends string>(target: Target, types: readonly Type[]) =>
  types.flatMap((type) => laneCounts(target, [type]).flatMap((lanes) => (lanes > 1 ? [{ type, lanes }] : [])));

const constants = (target: Target): LoopCase[] =>
  [...valueTypes, "bool" as const].flatMap((type) =>
    laneCounts(target, [type]).map((lanes) => ({
      group: "constants",
      name: `${type}, ${lanes} lanes`,
      procedure: (code, given) => {
        for (const [row, item] of awkward[type].entries()) {
          const value = code.variable(e.constant(e.typeOf(type, lanes), item));
          storeAs(code, type, given.pointer(0), row * lanes, value);
        }
      },
      run: (call) => {
        const expected = awkward[type].flatMap((item) => indices(lanes).map(() => item));
        const output = new arrays[storedAs(type)](expected.length);
        call(output);
        return [output, arrayOf(storedAs(type), expected)];
      },
    })),
  );

/** Each pattern says which of the input's elements, numbered from 0, goes to each lane. */
const acrossLanes = (target: Target): LoopCase[] =>
  vectorsOf(target, [...valueTypes, "bool"]).map(({ type, lanes }) => {
    const all = indices(lanes);
    const shuffles = [
      all.toReversed(),
      all.map((lane) => 2 * lane + 1),
      all.map((lane) => (lane >> 1) + (lane % 2) * lanes),
      [lanes - 1],
      [lanes + 1],
      ...(lanes * 4 === target.vectorBytes ? [all.slice(lanes / 2)] : []),
      ...(lanes * 8 === target.vectorBytes && type.endsWith("32") ? [indices(2 * lanes)] : []),
    ].filter(() => type !== "bool");
    const patterns = [all.map(() => 1), all.toReversed(), ...shuffles];
    const items = indices(2 * lanes).map((index) => (type === "bool" ? index % 2 : 3 * index - 5));
    return {
      group: "splat, build and shuffle",
      name: `${type}, ${lanes} lanes`,
      procedure: (code, given) => {
        const at = (index: number, count = 1) => loadAs(type, given.pointer(1), index, count);
        const values = [
          e.splat(at(1), lanes),
          e.build(all.toReversed().map((index) => at(index))),
          ...shuffles.map((picks) => e.shuffle(at(0, lanes), at(lanes, lanes), picks)),
        ];
        let written = 0;
        for (const value of values) {
          storeAs(code, type, given.pointer(0), written, value);
          written += value.type.lanes;
        }
      },
      run: (call) => {
        const expected = patterns.flat().map((index) => items[index]);
        const output = new arrays[storedAs(type)](expected.length);
        call(output, arrayOf(storedAs(type), items));
        return [output, arrayOf(storedAs(type), expected)];
      },
    };
  });

const anyLane = (target: Target): LoopCase[] =>
  vectorsOf(target, valueTypes).map(({ type, lanes }) => ({
    group: "any",
    name: `${type}, ${lanes} lanes`,
    procedure: (code, given) =>
      code.if(e.any(e.less(e.load(type, given.pointer(0), 0, lanes), 0)), () => code.return(i32(1))),
    run: (call) => {
      const negativeAt = (odd: number) => indices(lanes).map((lane) => (lane === odd ? -1 : 1));
      return [indices(lanes + 1).map((odd) => call(arrayOf(type, negativeAt(odd)))), [...indices(lanes).fill(1), 0]];
    },
  }));

/** From and to an odd address, for every count, whether it is known or not. */
const tails = (target: Target): LoopCase[] =>
  vectorsOf(target, ["u8", "i16", "u16", ...valueTypes]).flatMap(({ type: stored, lanes }) =>
    [undefined, lanes - 1].map((known) => {
      const wide = stored === "u8" || stored === "i16" || stored === "u16" ? "i32" : stored;
      const counts = known ? [known] : indices(lanes).map((lane) => lane + 1);
      const items = indices(lanes + 2).map((index) => 40000 - 9001 * index);
      return {
        group: "loads and stores",
        name: `${stored}, ${known ?? "any"} of ${lanes} lanes`,
        procedure: (code, given) => {
          const [count, narrow, widened] = [known ?? given.size(0), given.pointer(1), given.pointer(2)];
          code.store(wide, given.pointer(3), 0, e.load(stored, narrow, 1, lanes, count));
          code.store(wide, given.pointer(3), lanes, e.load(stored, narrow, 1, lanes));
          code.store(wide, given.pointer(3), 2 * lanes, e.load(stored, narrow, 0));
          code.store(stored, given.pointer(4), 0, e.load(wide, widened, 0));
          code.store(stored, given.pointer(4), 1, e.load(wide, widened, 1, lanes));
          code.store(stored, given.pointer(4), lanes + 1, e.load(wide, widened, 1, lanes), count);
        },
        run: (call) => {
          const held = [...arrayOf(stored, items)];
          const first = (count: number, from: readonly Item[], rest: number) =>
            indices(lanes).map((lane) => (lane < count ? from[lane + 1] : rest));
          const actual = counts.map((count) => {
            const outputs = [new arrays[wide](2 * lanes + 1), arrayOf(stored, indices(2 * lanes + 2).fill(9))];
            call(count, arrayOf(stored, items), arrayOf(wide, items), ...outputs);
            return outputs;
          });
          const expected = counts.map((count) => [
            arrayOf(wide, [...first(count, held, 0), ...first(lanes, held, 0), held[0]]),
            arrayOf(stored, [...items.slice(0, lanes + 1), ...first(count, items, 9), 9]),
          ]);
          return [actual, expected];
        },
      };
    }),
  );

const i32 = (value: e.Operand): Expression => e.convert(e.size(value), "i32");
const allocate = (code: Code, bytes: bigint) => code.service("allocate", e.constant(e.typeOf("i64"), bytes));
const isNull = (pointer: Expression) => e.equal(pointer, e.constant(e.pointerType, 0));

const statement = (name: string, procedure: Procedure, run: LoopCase["run"]): LoopCase => ({
  group: name,
  name,
  procedure,
  run,
});

const statements: readonly LoopCase[] = [
  statement(
    "loop, if and break",
    (code, given) => {
      const [value, steps] = [code.variable(given.size(0)), code.variable(0)];
      code.loop(() => {
        code.breakIf(e.equal(value, 1));
        code.if(
          e.equal(e.remainder(value, 2), 0),
          () => code.set(value, e.divide(value, 2)),
          () => code.set(value, e.add(e.multiply(value, 3), 1)),
        );
        code.set(steps, e.add(steps, 1));
      });
      code.return(i32(steps));
    },
    // The lengths of these Collatz sequences.
    (call) => [[1, 6, 27].map((start) => call(start)), [0, 8, 111]],
  ),
  statement(
    "a break leaves only the inner for",
    (code, given) => {
      const total = code.variable(0);
      code.for(1, given.size(0), 2, (row) =>
        code.for(0, 100, 1, (column) => {
          code.breakIf(e.equal(column, row));
          code.set(total, e.add(total, 1));
        }),
      );
      code.return(i32(total));
    },
    (call) => [[-3, 1, 2, 8].map((end) => call(end)), [0, 0, 1, 1 + 3 + 5 + 7]],
  ),
  statement(
    "routines, recursion and names that C has",
    (code, given) => {
      const lanes = code.lanes("f32");
      const countDown = (to: Expression, from: e.Operand): void =>
        void code.routine("free", { int: to, double: from }, ({ int, double }) => {
          code.store("f32", int, double, e.convert(double, "f32"));
          code.if(e.less(0, double), () => countDown(int, e.subtract(double, 1)));
        });
      countDown(given.pointer(0), 15);
      code.for(0, 16, lanes, (index) => {
        const x = e.load("f32", given.pointer(0), index, lanes);
        const square = code.routine("exp", { x }, (parameters) => e.multiply(parameters.x, parameters.x));
        code.store("f32", given.pointer(0), index, square);
      });
    },
    (call) => {
      const output = new Float32Array(16);
      call(output);
      return [[...output], indices(16).map((index) => index ** 2)];
    },
  ),
  statement(
    "constant data, offset, copy and prefetch",
    (code, given) => {
      code.constantData(Uint8Array.of(1));
      const data = code.constantData(Uint8Array.from(indices(256)));
      code.emit({ kind: "prefetch", address: e.offset(data, 1 << 28) });
      code.copy(e.offset(given.pointer(0), 1), data, given.size(1));
      code.return(e.convert(e.and(e.convert(data, "i64"), 63), "i32"));
    },
    (call) => {
      const output = new Uint8Array(258).fill(7);
      return [
        [call(output, 256), ...output],
        [0, 7, ...indices(256), 7],
      ];
    },
  ),
  statement(
    "allocate and free",
    (code) => {
      const faults = code.variable(0);
      const faultIf = (condition: Expression) => code.if(condition, () => code.set(faults, e.add(faults, 1)));
      const sizes = [64n, 65n, 128n, 321n, 4160n, 100000n, 3000001n];
      code.for(0, 3, 1, () => {
        const blocks = sizes.map((bytes) => ({ block: allocate(code, bytes + 1n), last: Number(bytes) }));
        for (const [mark, { block, last }] of blocks.entries()) {
          faultIf(e.or(isNull(block), e.notEqual(e.and(e.convert(block, "i64"), headerBytes - 1), 0)));
          code.for(headerBytes, last + 1, 1, (byte) => code.store("u8", block, byte, i32(mark)));
        }
        for (const [mark, { block, last }] of blocks.entries()) {
          for (const byte of [headerBytes, last]) faultIf(e.notEqual(e.load("u8", block, byte), mark));
          code.service("free", block);
        }
      });
      for (const absurd of [-1n, 2n ** 50n, 2n ** 63n - 1n]) faultIf(e.not(isNull(allocate(code, absurd))));
      code.return(i32(faults));
    },
    (call) => [call(), 0],
  ),
  statement(
    "effects",
    (code, given) => code.return(code.service("effect", i32(given.size(0)))),
    (call) => [indices(3).map((index) => call(index)), [0, 1, 0]],
  ),
  statement(
    "a launch runs each task once, on a worker that is doing no other",
    (code, given) => {
      const [counts, owners, scale] = [given.pointer(1), given.pointer(2), code.let(e.convert(given.size(3), "f64"))];
      const workers = code.service("workers");
      code.for(0, 50, 1, () =>
        code.parallel("count", given.size(0), (task, worker) => {
          code.store("i32", owners, worker, i32(task));
          code.for(0, 20, 1, () => code.store("f64", counts, task, e.add(e.load("f64", counts, task), scale)));
          const isAlone = e.and(e.less(worker, workers), e.equal(e.load("i32", owners, worker), i32(task)));
          code.if(e.not(isAlone), () => code.store("f64", counts, task, e.constant(e.typeOf("f64"), NaN)));
        }),
      );
    },
    (call) => {
      const taskCounts = [0, 1, 2, 3, 1001];
      const actual = taskCounts.map((tasks) => {
        const counts = new Float64Array(tasks + 1);
        call(tasks, counts, new Int32Array(256), 3);
        return [...counts];
      });
      return [actual, taskCounts.map((tasks) => [...indices(tasks).fill(50 * 20 * 3), 0])];
    },
  ),
];

export const loopCases = (target: Target): LoopCase[] => [
  ...Object.entries(operatorCases(target)).flatMap(([operator, tests]) =>
    tests.flatMap((operatorCase) => laneByLane(target, operator, operatorCase)),
  ),
  ...[constants, acrossLanes, anyLane, tails].flatMap((family) => family(target)),
  ...statements,
];

/** The back end is opened, and the module compiled, by the first test that runs. */
export function testLoopIr(open: () => LoopBackend): void {
  let compiled: { readonly loopCase: LoopCase; readonly call: Call }[] | undefined;
  const compile = () => {
    const backend = open();
    const cases = loopCases(backend.target);
    const procedures = cases.map(({ procedure }) => procedure);
    const calls = compileProcedures(backend, procedures, (index) => index % 2);
    return cases.map((loopCase, index) => ({ loopCase, call: calls[index] }));
  };
  const anyTarget: Target = {
    vectorBytes: 16,
    vectorRegisters: 16,
    fusedMultiplyAdd: false,
    pointerBytes: 8,
    cacheBytes: [0, 0],
  };
  test.each([...new Set(loopCases(anyTarget).map(({ group }) => group))])("%s", (group) => {
    compiled ??= compile();
    for (const { loopCase, call } of compiled.filter(({ loopCase }) => loopCase.group === group)) {
      const [actual, expected] = loopCase.run(call);
      expect.soft(actual, loopCase.name).toEqual(expected);
    }
  });
}
