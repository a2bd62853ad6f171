// Scatters, without atomics, so that their sums repeat from run to run. The parts are sorted by where they go; then each
// place has one thread, which takes the last part for it or adds them all up in order.
import * as dims from "../../dims/dim.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import type { Formula } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { applyFunction, fromMemory, identityOf, toMemory } from "../schedule/elements.ts";
import type { Scope } from "../schedule/scope.ts";
import { pointsOf, unflatten } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import { positionsOf, Run } from "./runs.ts";
import { integerFor, sortLines } from "./sort.ts";
import type { Thread } from "./thread.ts";
import { scopeOf } from "./totals.ts";

/** So many parts are written one after another in less time than it takes to sort them. */
const fewParts = 32;

/** Many parts for one place are added up in chunks: at least so many in each, and at most so many chunks. */
const leastChunk = 32;
const mostChunks = 2048;

class Scatter {
  private readonly ordered: readonly string[];
  private readonly inner: readonly string[];
  /** How many parts there are, and how many elements each has. */
  readonly parts: dims.Dim;
  private readonly width: dims.Dim;

  constructor(
    private readonly launcher: Launcher,
    private readonly kernel: Kernel,
  ) {
    [this.ordered, this.inner] = [kernel.loops.slice(0, kernel.ordered), kernel.loops.slice(kernel.ordered)];
    [this.parts, this.width] = [pointsOf(kernel, this.ordered), pointsOf(kernel, this.inner)];
  }

  private columnAt(thread: Thread, element: Expression): Scope {
    return scopeOf(thread, this.kernel).inside(positionsOf(thread, this.kernel, this.inner, element));
  }

  private partAt(thread: Thread, column: Scope, part: Expression): Run {
    return Run.at(thread, column, positionsOf(thread, this.kernel, this.ordered, part));
  }

  inOrder(): void {
    this.launcher.launchEach("scatter", this.width, (thread, element) => {
      const column = this.columnAt(thread, element);
      thread.code.for(0, thread.dim(this.parts), 1, (part) =>
        this.partAt(thread, column, part).store(this.kernel.stores),
      );
    });
  }

  bySorting(): void {
    const { launcher, kernel, parts, width } = this;
    const [{ place, value }] = kernel.stores;
    const keyType = integerFor(launcher, dims.product(shapeOf(place.source)));
    const [keys, order] = [keyType, integerFor(launcher, parts)].map((type) => launcher.temporary(type, parts));
    sortLines(launcher, {
      lines: dims.min(1, width),
      length: parts,
      count: parts,
      keyType,
      key: (thread, _, part) =>
        e.convert(this.partAt(thread, scopeOf(thread, kernel), part).scopes[0].at(place, 0, 0), keyType),
      emit(thread, { rank, key, position }) {
        thread.store(thread.buffer(keys), rank, key);
        thread.store(thread.buffer(order), rank, e.convert(position, integerFor(launcher, parts)));
      },
    });
    const sorted: Sorted = {
      sameAs: (thread, rank, other) => {
        const isInside = e.and(e.lessEqual(0, other), e.less(other, thread.dim(parts)));
        const [a, b] = [rank, e.select(isInside, other, rank)].map((at) => thread.load(thread.buffer(keys), at));
        return thread.code.let(e.and(isInside, e.equal(a, b)), "isSame");
      },
      part: (thread, column, rank) =>
        this.partAt(thread, column, e.convert(thread.load(thread.buffer(order), rank), "size")),
    };
    if (value.kind === "map" && value.operands[0] === place) this.add(sorted, value.operands[1]);
    else {
      this.launchColumns("scatter", parts, (thread, rank, column) =>
        thread.code.if(e.not(sorted.sameAs(thread, rank, e.add(rank, 1))), () =>
          sorted.part(thread, column, rank).store(kernel.stores),
        ),
      );
    }
  }

  /** A thread for each element of each of `count` rows. */
  private launchColumns(
    name: string,
    count: dims.Dim,
    write: (thread: Thread, row: Expression, column: Scope, element: Expression) => void,
  ): void {
    this.launcher.launchEach(name, dims.multiply(count, this.width), (thread, number) => {
      const [row, element] = unflatten(thread.code, number, [thread.dim(count), thread.dim(this.width)]);
      write(thread, row, this.columnAt(thread, element), element);
    });
  }

  private add(sorted: Sorted, addend: Formula): void {
    const { launcher, parts, width } = this;
    const [{ place }] = this.kernel.stores;
    const dtype = dtypeOf(place.source);
    const chunk = launcher.site.named(dims.max(leastChunk, dims.divide(parts, mostChunks)));
    const chunks = dims.divide(parts, chunk);
    const sums = launcher.temporary(dtype, dims.multiply(chunks, width));
    const sumAt = (thread: Thread, number: Expression, element: Expression) =>
      e.multiplyAdd(number, thread.dim(width), element);
    const addTo = ({ code }: Thread, total: Local, x: Expression) =>
      code.set(total, applyFunction(code, "add", dtype, [total, x]));
    const addPart = (thread: Thread, total: Local, column: Scope, rank: Expression) =>
      addTo(thread, total, sorted.part(thread, column, rank).evaluate([addend])[0][0]);

    this.launchColumns("chunks", chunks, (thread, number, column, element) => {
      const { code } = thread;
      const [start, end] = [0, 1].map((next) => code.let(e.multiply(e.add(number, next), thread.dim(chunk)), "rank"));
      code.if(sorted.sameAs(thread, start, e.subtract(end, 1)), () => {
        const total = code.variable(identityOf("sum", dtype), "total");
        code.for(start, end, 1, (rank) => addPart(thread, total, column, rank), "rank");
        thread.store(thread.buffer(sums), sumAt(thread, number, element), toMemory(dtype, total));
      });
    });
    this.launchColumns("scatter", parts, (thread, first, column, element) => {
      const { code } = thread;
      code.if(e.not(sorted.sameAs(thread, first, e.subtract(first, 1))), () => {
        const head = sorted.part(thread, column, first);
        const total = code.variable(head.evaluate([place])[0][0], "total");
        const [rank, size] = [code.variable(first, "rank"), thread.dim(chunk)];
        code.loop(() => {
          const fillsChunk = sorted.sameAs(thread, first, e.add(rank, e.subtract(size, 1)));
          const takeChunk = () => {
            const sum = thread.load(thread.buffer(sums), sumAt(thread, e.divide(rank, size), element));
            addTo(thread, total, fromMemory(dtype, sum));
            code.set(rank, e.add(rank, size));
          };
          code.if(e.and(fillsChunk, e.equal(e.remainder(rank, size), 0)), takeChunk, () => {
            addPart(thread, total, column, rank);
            code.set(rank, e.add(rank, 1));
          });
          code.breakIf(e.not(sorted.sameAs(thread, first, rank)));
        });
        head.provide(this.kernel.stores[0].value, [total]);
        head.store(this.kernel.stores);
      });
    });
  }
}

/** The parts, by their rank in the order of their places. */
interface Sorted {
  /** Whether there is a part of rank `other`, and it goes to the same place. */
  sameAs(thread: Thread, rank: Expression, other: Expression): Expression;
  part(thread: Thread, column: Scope, rank: Expression): Run;
}

/** For a kernel with ordered loops, one store and no reductions. */
export function scheduleScatter(launcher: Launcher, kernel: Kernel): void {
  const scatter = new Scatter(launcher, kernel);
  launcher.ifLess(
    fewParts,
    scatter.parts,
    () => scatter.bySorting(),
    () => scatter.inOrder(),
  );
}
