// The two primitives that walk a line in order: running sums and sorting. Lines are shared out among tasks.
import { type DType, integerRanges, isFloat } from "../../base/dtype.ts";
import { count as exactly } from "../contraction/tasks.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { convertElement, scalarOf, sortKey, storedAs } from "./elements.ts";
import { shareOf, taskCount } from "./tasks.ts";
import { sweep } from "./vectors.ts";

/** A dense tensor seen as `[outer, length, inner]`, and a result of the same shape. */
export interface Lines {
  readonly dtype: DType;
  readonly source: Expression;
  readonly result: Expression;
  readonly outer: Expression;
  readonly length: Expression;
  readonly inner: Expression;
}

/** For lines that are dense: `inner` is 1. */
function forEachLine(
  code: Code,
  name: string,
  { outer, length }: Lines,
  cost: number,
  body: (first: Expression, worker: Expression, line: Expression) => void,
): void {
  const tasks = taskCount(code, e.multiply(e.convert(e.multiply(outer, length), "f64"), cost), outer);
  code.parallel(name, tasks, (task, worker) => {
    const [from, to] = shareOf(code, task, tasks, outer, 1);
    code.for(from, to, 1, (line) => body(code.let(e.multiply(line, length), "first"), worker, line), "line");
  });
}

/** Lines that lie side by side are summed together, so many in a run. Their totals then stay in the first level of cache. */
const linesAtOnce = 256;

export function cumulate(site: Site, lines: Lines): void {
  const { code } = site;
  const { dtype, source, result, outer, length, inner } = lines;
  const totalType = isFloat(dtype) ? "f64" : dtype;
  const zero = (lanes: number) => e.constant(e.typeOf(scalarOf(totalType), lanes), 0);
  const advance = (total: Expression, at: Expression, count?: Expression): Expression => {
    const element = e.load(storedAs[dtype], source, at, total.type.lanes, count);
    const next = code.let(e.add(total, convertElement(code, element, dtype, totalType)), "total");
    code.store(storedAs[dtype], result, at, convertElement(code, next, totalType, dtype), count);
    return next;
  };
  if (e.known(inner) === 1) {
    forEachLine(code, "cumulate", lines, 32, (first) => {
      const total = code.variable(zero(1), "total");
      code.for(first, e.add(first, length), 1, (at) => code.set(total, advance(total, at)));
    });
    return;
  }
  const [lanes, held] = [code.lanes("f64"), storedAs[totalType]];
  const runs = code.let(e.divideUp(inner, linesAtOnce), "runs");
  const units = code.let(e.multiply(outer, runs), "units");
  const tasks = taskCount(code, e.multiply(e.convert(e.multiply(e.multiply(outer, length), inner), "f64"), 12), units);
  site.withScratch(e.multiply(code.service("workers"), 8 * linesAtOnce), (scratch) =>
    code.parallel("cumulate", tasks, (task, worker) => {
      const totals = code.let(e.offset(scratch, e.multiply(worker, 8 * linesAtOnce)), "totals");
      const [from, to] = shareOf(code, task, tasks, units, 1);
      code.for(from, to, 1, (unit) => {
        const column = code.let(e.multiply(e.remainder(unit, runs), linesAtOnce), "column");
        const width = code.let(e.min(e.subtract(inner, column), linesAtOnce), "width");
        code.for(0, width, lanes, (line) => code.store(held, totals, line, zero(lanes)));
        code.for(0, length, 1, (k) => {
          const row = code.let(e.multiplyAdd(e.multiplyAdd(e.divide(unit, runs), length, k), inner, column), "row");
          sweep(code, { loop: "", lanes, copies: 1 }, [e.size(0), width], undefined, (line, { count }) =>
            code.store(held, totals, line, advance(e.load(held, totals, line, lanes), e.add(row, line), count)),
          );
        });
      });
    }),
  );
}

/** Sorts pairs of a key and a position by a bottom-up merge, which is stable. Gives the one of the buffers that it ends in. */
function sortPairs(code: Code, line: Record<"pairs" | "spare" | "length", Expression>): Expression {
  return code.routine("sort_pairs", line, ({ pairs, spare, length }) => {
    const [from, to, width] = [code.variable(pairs, "from"), code.variable(spare, "to"), code.variable(1, "width")];
    const part = (pair: Expression, which: number) => e.load("i64", from, e.multiplyAdd(pair, 2, which));
    const merge = (start: Local): void => {
      const [middle, end] = [1, 2].map((runs) => code.let(e.min(e.multiplyAdd(width, runs, start), length), "end"));
      const [left, right] = [code.variable(start, "left"), code.variable(middle, "right")];
      code.for(start, end, 1, (k) => {
        const isSmaller = e.less(part(e.min(right, e.subtract(end, 1)), 0), part(e.min(left, e.subtract(end, 1)), 0));
        const takesRight = code.let(
          e.convert(e.or(e.equal(left, middle), e.and(e.less(right, end), isSmaller)), "size"),
          "takesRight",
        );
        // Arithmetic, since a branch here could not be predicted.
        const taken = code.let(e.multiplyAdd(e.subtract(right, left), takesRight, left), "taken");
        for (const which of [0, 1]) code.store("i64", to, e.multiplyAdd(k, 2, which), part(taken, which));
        code.set(right, e.add(right, takesRight));
        code.set(left, e.add(left, e.subtract(1, takesRight)));
      });
    };
    code.loop(() => {
      code.breakIf(e.lessEqual(length, width));
      code.for(0, length, e.multiply(width, 2), merge, "start");
      const emptied = code.variable(from, "emptied");
      code.set(from, to);
      code.set(to, emptied);
      code.set(width, e.multiply(width, 2));
    });
    return from;
  });
}

/** Room for candidates beyond twice the number wanted, so that a search for very few does not sort at every turn. */
const spareCandidates = 16;

/**
 * The first `count` places in the order of each line, which is dense: `inner` is 1. Candidates gather in a buffer. Each
 * time that it is full it is sorted and cut to `count`, and from then on only an element that beats the last gets in.
 */
export function argsort(site: Site, lines: Lines, descending: boolean, count: Expression): void {
  const { code } = site;
  const { dtype, source, result, length } = lines;
  const outer = code.let(e.select(e.equal(count, 0), 0, lines.outer), "outer");
  const capacity = code.let(e.min(length, e.multiplyAdd(count, 2, spareCandidates)), "capacity");
  const bufferBytes = code.let(e.multiply(capacity, 16), "bufferBytes");
  const workers = e.select(e.less(1, outer), code.service("workers"), 1);
  site.withScratch(exactly(capacity, 2 * 16, workers), (scratch) =>
    forEachLine(code, "sort", { ...lines, outer }, 512, (first, worker, line) => {
      const pairs = code.let(e.offset(scratch, e.multiply(bufferBytes, e.multiply(worker, 2))), "pairs");
      const filled = code.variable(0, "filled");
      const worst = code.variable(e.constant(e.typeOf("i64"), integerRanges.i64[1]), "worst");
      const sorted = () => sortPairs(code, { pairs, spare: e.offset(pairs, bufferBytes), length: filled });
      const cut = () => {
        const best = sorted();
        code.if(e.notEqual(best, pairs), () => code.copy(pairs, best, e.multiply(count, 16)));
        code.set(filled, count);
        code.set(worst, e.subtract(e.load("i64", pairs, e.multiplyAdd(count, 2, -2)), 1));
      };
      code.for(0, length, 1, (k) => {
        const rising = e.convert(sortKey(code, e.load(storedAs[dtype], source, e.add(first, k))), "i64");
        const key = code.let(descending ? e.not(rising) : rising, "key");
        code.if(e.lessEqual(key, worst), () => {
          code.if(e.equal(filled, capacity), cut);
          code.store("i64", pairs, e.multiply(filled, 2), key);
          code.store("i64", pairs, e.multiplyAdd(filled, 2, 1), e.convert(k, "i64"));
          code.set(filled, e.add(filled, 1));
        });
      });
      const order = sorted();
      code.for(0, count, 1, (k) =>
        code.store("i64", result, e.multiplyAdd(line, count, k), e.load("i64", order, e.multiplyAdd(k, 2, 1))),
      );
    }),
  );
}
