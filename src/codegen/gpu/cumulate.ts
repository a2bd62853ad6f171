// Running sums. A long line is cut into spans: one launch adds up each, a second makes running sums of those totals, and
// a third goes through each span again, starting from the total before it.
import { computeTypeOf, type DType } from "../../base/dtype.ts";
import { indices } from "../../base/lists.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf } from "../../ir/types.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { convertElement, identityOf } from "../schedule/elements.ts";
import { divideUp, unflatten, usualThreads } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import type { Thread } from "./thread.ts";
import { sharedAs } from "./totals.ts";

/** A dense tensor seen as `[outer, length, inner]`. */
export interface Lines {
  readonly source: Value;
  readonly outer: Dim;
  readonly length: Dim;
  readonly inner: Dim;
}

/** One launch over the spans of all lines. Totals are `[outer, parts, inner]`. */
interface Pass extends Lines {
  readonly parts: Dim;
  readonly span: Dim;
  /** Where the running sums go, or else the spans' totals. */
  readonly writes: { readonly sums: Value } | { readonly totals: Value };
  /** The running sums of the spans' totals. */
  readonly carries?: Value;
}

/** A block takes a tile of a dense line at a time: so many neighbours for each thread, in groups of so many threads. */
const neighbours = 4;
const group = 16;
const tile = usualThreads * neighbours;

/** A line no longer than this is one thread's. */
const shortLine = 64;

/** Neither a line nor its totals should take a thread or a block more turns than this. */
const mostTurns = 2048;

const totalTypeOf = (source: Value): DType => sharedAs(computeTypeOf(dtypeOf(source)));

/** The elements of one span. */
interface Span {
  readonly from: Expression;
  readonly to: Expression;
  readonly total: Local;
  read(position: Expression): Expression;
  write(position: Expression, sum: Expression): void;
}

/** Every thread adds up all that comes before its own elements: first within its group, then the groups before. */
function sumByBlock(thread: Thread, { from, to, total, read, write }: Span, stored: ReturnType<typeof sharedAs>): void {
  const { code } = thread;
  const [ofThreads, ofGroups] = [
    thread.shared("threads", stored, usualThreads),
    thread.shared("groups", stored, group),
  ];
  const [ownGroup, member] = unflatten(code, thread.number, [group, group]);
  const zero = e.constant(total.type, 0);
  code.for(from, to, tile, (start) => {
    const positions = indices(neighbours).map((k) =>
      code.let(e.multiplyAdd(thread.number, neighbours, e.add(start, k)), "position"),
    );
    const sums: Expression[] = [];
    for (const position of positions) {
      const element = e.select(e.less(position, to), read(e.min(position, e.subtract(to, 1))), zero);
      sums.push(code.let(e.add(sums.at(-1) ?? zero, element), "sum"));
    }
    thread.store(ofThreads, thread.number, sums[neighbours - 1]);
    thread.barrier();
    const before = code.variable(zero, "before");
    code.for(e.subtract(thread.number, member), thread.number, 1, (k) =>
      code.set(before, e.add(before, thread.load(ofThreads, k))),
    );
    code.if(e.equal(member, group - 1), () => thread.store(ofGroups, ownGroup, e.add(before, sums[neighbours - 1])));
    thread.barrier();
    const whole = code.variable(zero, "whole");
    code.unrolled(group, (k) => {
      code.if(e.equal(k, ownGroup), () => code.set(before, e.add(before, whole)));
      code.set(whole, e.add(whole, thread.load(ofGroups, k)));
    });
    for (const [k, position] of positions.entries())
      code.if(e.less(position, to), () => write(position, e.add(total, e.add(before, sums[k]))));
    code.set(total, e.add(total, whole));
  });
}

function launchPass(launcher: Launcher, pass: Pass, isByBlocks: boolean): void {
  const { source, outer, length, inner, parts, span, writes, carries } = pass;
  const [dtype, totalType] = [dtypeOf(source), totalTypeOf(source)];
  const spans = dims.product([outer, parts, inner]);
  const walk = (thread: Thread, number: Expression) => {
    const { code } = thread;
    const [line, part, column] = unflatten(
      code,
      number,
      [outer, parts, inner].map((size) => thread.dim(size)),
    );
    const at = (position: Expression) =>
      e.multiplyAdd(e.multiplyAdd(line, thread.dim(length), position), thread.dim(inner), column);
    const from = code.let(e.multiply(part, thread.dim(span)), "from");
    const total = code.variable(identityOf("sum", totalType), "total");
    if (carries)
      code.if(e.less(0, part), () =>
        code.set(total, thread.load(thread.buffer(carries), e.subtract(number, thread.dim(inner)))),
      );
    const elements: Span = {
      from,
      to: code.let(e.min(e.add(from, thread.dim(span)), thread.dim(length)), "to"),
      total,
      read: (position) => convertElement(code, thread.load(thread.buffer(source), at(position)), dtype, totalType),
      write(position, sum) {
        if ("sums" in writes)
          thread.store(thread.buffer(writes.sums), at(position), convertElement(code, sum, totalType, dtype));
      },
    };
    if (isByBlocks) sumByBlock(thread, elements, sharedAs(totalType));
    else {
      code.for(from, elements.to, 1, (position) => {
        code.set(total, e.add(total, elements.read(position)));
        elements.write(position, total);
      });
    }
    if ("totals" in writes)
      code.if(e.equal(isByBlocks ? thread.number : 0, 0), () =>
        thread.store(thread.buffer(writes.totals), number, total),
      );
  };
  if (isByBlocks)
    launcher.launch("cumulate", { threads: usualThreads, blocks: spans }, (thread) => walk(thread, thread.block));
  else launcher.launchEach("cumulate", spans, walk);
}

export function cumulate(launcher: Launcher, lines: Lines, result: Value): void {
  const { source, outer, length, inner } = lines;
  const whole = (given: Lines, sums: Value, isByBlocks: boolean) =>
    launchPass(launcher, { ...given, parts: dims.one, span: given.length, writes: { sums } }, isByBlocks);
  const long = (isByBlocks: boolean) => {
    const [step, busy] = isByBlocks ? [tile, launcher.target.busyBlocks] : [1, launcher.busyThreads];
    const wanted = dims.min(
      dims.divide(busy, dims.max(1, dims.multiply(outer, inner))),
      dims.divide(length, Math.max(tile * Number(isByBlocks), shortLine)),
    );
    const parts = launcher.site.named(dims.max(dims.min(wanted, mostTurns), divideUp(length, step * mostTurns)));
    const inSpans = () => {
      const span = launcher.site.named(dims.multiply(divideUp(length, dims.multiply(parts, step)), step));
      const [totals, carries] = [0, 1].map(() =>
        launcher.temporary(totalTypeOf(source), dims.product([outer, parts, inner])),
      );
      launchPass(launcher, { ...lines, parts, span, writes: { totals } }, isByBlocks);
      whole({ source: totals, outer, length: parts, inner }, carries, isByBlocks);
      launchPass(launcher, { ...lines, parts, span, writes: { sums: result }, carries }, isByBlocks);
    };
    launcher.ifLess(parts, 4, () => whole(lines, result, isByBlocks), inSpans);
  };
  launcher.ifLess(
    shortLine,
    length,
    () => long(dims.equal(inner, 1)),
    () => whole(lines, result, false),
  );
}
