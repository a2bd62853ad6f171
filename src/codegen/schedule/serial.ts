// The two primitives that walk a line in order: running sums and sorting. Lines are shared out among tasks.
import { type DType, isFloat } from "../../base/dtype.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { convertElement, scalarOf, storedAs } from "./elements.ts";
import { shareOf, taskCount } from "./tasks.ts";

/** A dense tensor seen as `[outer, length, inner]`, and a result of the same shape. */
export interface Lines {
  readonly dtype: DType;
  readonly source: Expression;
  readonly result: Expression;
  readonly outer: Expression;
  readonly length: Expression;
  readonly inner: Expression;
}

function forEachLine(
  code: Code,
  name: string,
  lines: Lines,
  cost: number,
  body: (first: Expression, worker: Expression) => void,
): void {
  const { outer, length, inner } = lines;
  const count = code.let(e.multiply(outer, inner), "lines");
  const tasks = taskCount(code, e.multiply(e.convert(e.multiply(count, length), "f64"), cost), count);
  code.parallel(name, tasks, (task, worker) => {
    const [from, to] = shareOf(code, task, tasks, count, 1);
    code.for(
      from,
      to,
      1,
      (line) => {
        const above = code.let(e.divide(line, inner), "above");
        const first = e.add(e.multiply(above, e.multiply(e.subtract(length, 1), inner)), line);
        body(code.let(first, "first"), worker);
      },
      "line",
    );
  });
}

export function cumulate({ code }: Site, lines: Lines): void {
  const { dtype, source, result, length, inner } = lines;
  const totalType = isFloat(dtype) ? "f64" : dtype;
  forEachLine(code, "cumulate", lines, 32, (first) => {
    const total = code.variable(e.constant(e.typeOf(scalarOf(totalType)), 0), "total");
    code.for(0, length, 1, (k) => {
      const at = code.let(e.add(first, e.multiply(k, inner)), "at");
      code.set(total, e.add(total, convertElement(code, e.load(storedAs[dtype], source, at), dtype, totalType)));
      code.store(storedAs[dtype], result, at, convertElement(code, total, totalType, dtype));
    });
  });
}

/** A bottom-up merge sort of positions, which is stable. It passes between `order` and `spare`, and ends in `order`. */
function sortLine(
  code: Code,
  dtype: DType,
  descending: boolean,
  line: Record<"keys" | "order" | "spare" | "length", Expression>,
): void {
  code.routine(`sort_${dtype}_${descending ? "down" : "up"}`, line, ({ keys, order, spare, length }) => {
    const precedes = (first: Expression, second: Expression): Expression => {
      const positions = descending ? [second, first] : [first, second];
      const [a, b] = positions.map((at) => code.let(e.load(storedAs[dtype], keys, e.convert(at, "size")), "key"));
      return isFloat(dtype) ? e.or(e.less(a, b), e.and(e.equal(a, a), e.notEqual(b, b))) : e.less(a, b);
    };
    const [from, to, width] = [code.variable(order, "from"), code.variable(spare, "to"), code.variable(1, "width")];
    const merge = (start: Local): void => {
      const [middle, end] = [1, 2].map((runs) => code.let(e.min(e.add(start, e.multiply(width, runs)), length), "end"));
      const [left, right] = [code.variable(start, "left"), code.variable(middle, "right")];
      code.for(
        start,
        end,
        1,
        (k) => {
          const [a, b] = [left, right].map((at) =>
            code.let(e.load("i64", from, e.min(at, e.subtract(end, 1))), "head"),
          );
          const takesRight = code.let(
            e.or(e.equal(left, middle), e.and(e.less(right, end), precedes(b, a))),
            "takesRight",
          );
          code.store("i64", to, k, e.select(takesRight, b, a));
          code.set(right, e.add(right, e.convert(takesRight, "size")));
          code.set(left, e.add(left, e.convert(e.not(takesRight), "size")));
        },
        "k",
      );
    };
    code.for(0, length, 1, (k) => code.store("i64", order, k, e.convert(k, "i64")));
    code.loop(() => {
      code.breakIf(e.lessEqual(length, width));
      code.for(0, length, e.multiply(width, 2), merge, "start");
      const emptied = code.variable(from, "emptied");
      code.set(from, to);
      code.set(to, emptied);
      code.set(width, e.multiply(width, 2));
    });
    code.if(e.notEqual(from, order), () => code.copy(order, from, e.multiply(length, 8)));
  });
}

/** Sorts lines that are dense: `inner` is 1. */
export function argsort(site: Site, lines: Lines, descending: boolean): void {
  const { code } = site;
  const { dtype, source, result, outer, length } = lines;
  const hasManyLines = e.less(1, outer);
  site.withScratch(e.multiply(e.multiply(length, 8), e.select(hasManyLines, code.service("workers"), 1)), (scratch) =>
    forEachLine(code, "sort", lines, 512, (first, worker) =>
      sortLine(code, dtype, descending, {
        keys: e.elementAddress(storedAs[dtype], source, first),
        order: e.elementAddress("i64", result, first),
        spare: e.elementAddress("i64", scratch, e.multiply(worker, length)),
        length,
      }),
    ),
  );
}
