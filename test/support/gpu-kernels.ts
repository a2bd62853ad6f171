// GPU kernels that are written by hand, for the tests of the printers and the devices.
import type { Elements } from "../../src/base/dtype.ts";
import type { GpuTarget } from "../../src/codegen/gpu/target.ts";
import { Code, newLocal } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, GpuKernel, Local, Scalar, Stored } from "../../src/codegen/loop/ir.ts";
import { arrayOf, loadAs, storeAs, storedAs } from "./loop-cases.ts";
import { type Item, type OperatorCase, operatorCases, type Tested } from "./operator-cases.ts";

export const threads = 64;

interface Given {
  /** The thread's number in the grid. */
  readonly index: Expression;
  readonly pointers: readonly Local[];
  readonly scalars: readonly Local[];
}

export type Writing = [
  stored: readonly Stored[],
  scalarTypes: readonly Scalar[],
  write: (code: Code, given: Given) => void,
];

export function handWritten(target: GpuTarget, ...[stored, scalarTypes, write]: Writing): GpuKernel {
  const code = new Code(target);
  const [thread, block] = ["thread", "block"].map((name) => newLocal(e.sizeType, name));
  const pointers = stored.map(() => newLocal(e.pointerType, "buffer"));
  const scalars = scalarTypes.map((type) => newLocal(e.typeOf(type), "scalar"));
  const body = code.collect(() =>
    write(code, { index: code.let(e.multiplyAdd(block, threads, thread)), pointers, scalars }),
  );
  const buffers = pointers.map((pointer, at) => ({ pointer, stored: stored[at], isWritten: true, mayAlias: true }));
  return { name: "test", threads, thread, block, buffers, scalars, shared: [], body, routines: code.functions };
}

type Values = Record<Tested, readonly Item[]>;

export interface OperatorTrial {
  readonly kernel: GpuKernel;
  /** How many threads it needs. */
  readonly rows: number;
  readonly arrays: readonly Elements[];
  /** Once the arrays have been read back: what is wrong by more than the relative slack of its case. */
  faults(slackOf: (name: string) => number): string[];
}

function trialOf(target: GpuTarget, values: Values, cases: readonly OperatorCase[]): OperatorTrial {
  const [{ operands, values: own }] = cases;
  const few = operands.length > 2;
  const rows = operands.reduce<Item[][]>(
    (made, type, at) =>
      made.flatMap((row) => (own?.[at] ?? values[type]).slice(0, few ? 14 : undefined).map((item) => [...row, item])),
    [[]],
  );
  const types = [...operands, ...cases.map(({ result }) => result)];
  const kernel = handWritten(target, types.map(storedAs), [], (code, { index, pointers }) =>
    code.if(e.less(index, rows.length), () => {
      const loaded = operands.map((type, at) => code.let(loadAs(type, pointers[at], index, 1)));
      for (const [at, { result, write }] of cases.entries()) {
        storeAs(code, result, pointers[operands.length + at], index, write(...loaded));
      }
    }),
  );
  const arrays = types.map((type, at) =>
    arrayOf(
      storedAs(type),
      rows.map((row) => row[at] ?? 0),
    ),
  );
  const faults: OperatorTrial["faults"] = (slackOf) =>
    cases.flatMap(({ name, result, expected }, at) => {
      const wanted = rows.map((row) => expected(...row)).map((x) => (result === "bool" ? BigInt(x) & 1n : x));
      const [got, exact, slack] = [arrays[operands.length + at], arrayOf(storedAs(result), wanted), slackOf(name)];
      const isRight = (row: number) =>
        Object.is(got[row], exact[row]) || Math.abs(Number(got[row]) / Number(exact[row]) - 1) < slack;
      const wrong = [...rows.keys()].filter((row) => !isRight(row));
      return wrong.slice(0, 3).map((row) => `${name}: ${rows[row]} gives ${got[row]}, not ${exact[row]}`);
    });
  return { kernel, rows: rows.length, arrays, faults };
}

/** Every operator on every type, unless `adapt` leaves a case out. Cases with the same operands share a kernel. */
export function operatorTrials(
  target: GpuTarget,
  values: Values,
  adapt: (one: OperatorCase) => OperatorCase | undefined = (one) => one,
): OperatorTrial[] {
  const groups = new Map<string, OperatorCase[]>();
  for (const [operator, cases] of Object.entries(operatorCases(target))) {
    for (const one of cases.flatMap((each) => adapt({ ...each, name: `${operator} ${each.name}` }) ?? [])) {
      const key = `${one.operands} ${one.values}`;
      groups.set(key, [...(groups.get(key) ?? []), one]);
    }
  }
  return [...groups.values()].map((cases) => trialOf(target, values, cases));
}
