// Stable sorting of lines of any length. A block sorts a tile in shared memory with a bitonic network, which is stable
// because equal keys compare by position. Longer lines are then merged pairwise, one launch for each doubling.
import { byteSize, integerRanges } from "../../base/dtype.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import * as e from "../loop/expression.ts";
import { type Expression, narrowReach } from "../loop/ir.ts";
import {
  boundOf,
  divideUp,
  doublings,
  exceeds,
  fixedPowerOfTwoFor,
  powerOfTwoFor,
  unflatten,
  usualThreads,
} from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import type { Thread } from "./thread.ts";

/** An element that has found its place. */
export interface Ranked {
  readonly line: Expression;
  readonly rank: Expression;
  readonly key: Expression;
  /** Where it stood in its line. */
  readonly position: Expression;
}

export interface Sorting {
  readonly lines: Dim;
  readonly length: Dim;
  /** How many of the first in each line are wanted. */
  readonly count: Dim;
  readonly keyType: "i32" | "i64";
  key(thread: Thread, line: Expression, position: Expression): Expression;
  emit(thread: Thread, element: Ranked): void;
}

/** The narrowest integer that holds any number below `limit`. */
export const integerFor = ({ target }: Launcher, limit: Dim): "i32" | "i64" =>
  target.pointerBytes === 4 || boundOf(limit) <= narrowReach ? "i32" : "i64";

/** No line that fits in a device's memory is longer. */
const longestLine = 2 ** 36;

/**
 * Sorts pieces of `width` elements, a power of two; a tile holds one or more. Each is the whole of a line, or one of its
 * `pieces`, and then ranks are counted from the start of the line as if the pieces were already in order.
 */
function sortPieces(launcher: Launcher, sorting: Sorting, tile: number, width: Dim, pieces: Dim): void {
  const { lines, length, count, keyType } = sorting;
  const threads = Math.min(usualThreads, tile / 2);
  const blocks = divideUp(dims.product([lines, pieces, width]), tile);
  launcher.launch("sort", { threads, blocks }, (thread) => {
    const { code } = thread;
    const [keys, origins] = [thread.shared("keys", keyType, tile), thread.shared("origins", "i32", tile)];
    const eachSlot = (body: (slot: Expression, line: Expression, start: Expression, within: Expression) => void) =>
      code.for(thread.number, tile, threads, (slot) => {
        const lengths = [lines, pieces, width].map((size) => thread.dim(size));
        const [line, piece, within] = unflatten(code, e.multiplyAdd(thread.block, tile, slot), lengths);
        body(slot, line, code.let(e.multiply(piece, lengths[2]), "start"), within);
      });
    const isReal = (line: Expression, position: Expression) =>
      e.and(e.less(line, thread.dim(lines)), e.less(position, thread.dim(length)));
    eachSlot((slot, line, start, within) => {
      const position = code.let(e.add(start, within), "position");
      const key = code.variable(e.constant(e.typeOf(keyType), integerRanges[keyType][1]), "key");
      code.if(isReal(line, position), () => code.set(key, sorting.key(thread, line, position)));
      thread.store(keys, slot, key);
      thread.store(origins, slot, e.convert(within, "i32"));
    });
    thread.barrier();
    const compare = (distance: Expression, flip: Expression) => {
      code.for(thread.number, tile / 2, threads, (pair) => {
        const low = code.let(e.subtract(e.multiply(pair, 2), e.and(pair, e.subtract(distance, 1))), "low");
        const slots = [low, code.let(e.xor(low, flip), "high")];
        const [[a, b], [i, j]] = [keys, origins].map((array) => slots.map((slot) => thread.load(array, slot)));
        code.if(e.or(e.less(b, a), e.and(e.equal(a, b), e.less(j, i))), () => {
          for (const [k, slot] of slots.entries()) {
            thread.store(keys, slot, [b, a][k]);
            thread.store(origins, slot, [j, i][k]);
          }
        });
      });
      thread.barrier();
    };
    const sorted = code.variable(1, "sorted");
    code.loop(() => {
      code.breakIf(e.lessEqual(thread.dim(width), sorted));
      const distance = code.variable(sorted, "distance");
      // The first step of a merge mirrors the second half, so that every comparison can point the same way.
      const flip = code.variable(e.multiplyAdd(sorted, 2, -1), "flip");
      code.loop(() => {
        code.breakIf(e.equal(distance, 0));
        compare(distance, flip);
        code.set(distance, e.shiftRight(distance, 1));
        code.set(flip, distance);
      });
      code.set(sorted, e.multiply(sorted, 2));
    });
    eachSlot((slot, line, start, within) => {
      const rank = code.let(e.add(start, within), "rank");
      code.if(e.and(isReal(line, rank), e.less(within, thread.dim(count))), () => {
        const position = e.add(start, e.convert(thread.load(origins, slot), "size"));
        sorting.emit(thread, { line, rank, key: thread.load(keys, slot), position });
      });
    });
  });
}

/** Each element finds its place by a binary search in the neighbouring run. Only the first `count` of a run take part. */
function sortByMerging(launcher: Launcher, sorting: Sorting, tile: number): void {
  const { lines, length, count, keyType } = sorting;
  const total = dims.multiply(lines, length);
  const positionType = integerFor(launcher, length);
  // Each has two halves, which the rounds read and write by turns.
  const [keys, positions] = [keyType, positionType].map((type) => launcher.temporary(type, dims.multiply(total, 2)));
  const startOf = (thread: Thread, half: e.Operand, line: Expression) =>
    thread.code.let(e.multiply(e.multiplyAdd(half, thread.dim(lines), line), thread.dim(length)), "start");
  const put = (thread: Thread, half: e.Operand, { line, rank, key, position }: Ranked) => {
    const at = thread.code.let(e.add(startOf(thread, half, line), rank), "at");
    thread.store(thread.buffer(keys), at, key);
    thread.store(thread.buffer(positions), at, e.convert(position, positionType));
  };
  const get = (thread: Thread, at: Expression) => ({
    key: thread.load(thread.buffer(keys), at),
    position: e.convert(thread.load(thread.buffer(positions), at), "size"),
  });
  const pieces = { ...sorting, emit: (thread: Thread, element: Ranked) => put(thread, 0, element) };
  sortPieces(launcher, pieces, tile, dims.of(tile), divideUp(length, tile));

  const rounds = launcher.site.named(dims.add(...doublings(tile, longestLine).map((width) => exceeds(length, width))));
  launcher.site.repeat(rounds, (round) =>
    launcher.launchEach("merge", total, (thread, number) => {
      const { code } = thread;
      const [line, at] = unflatten(code, number, [thread.dim(lines), thread.dim(length)]);
      const half = code.let(e.and(thread.dim(round), 1), "half");
      const width = code.let(e.shiftLeft(e.size(tile), e.convert(thread.dim(round), "i32")), "width");
      const within = code.let(e.and(at, e.subtract(width, 1)), "within");
      code.if(e.less(within, thread.dim(count)), () => {
        const start = startOf(thread, half, line);
        const element = get(thread, e.add(start, at));
        const own = code.let(e.subtract(at, within), "own");
        const other = code.let(e.xor(own, width), "other");
        const low = code.variable(0, "low");
        const high = code.variable(
          e.min(e.min(width, thread.dim(count)), e.subtract(thread.dim(length), other)),
          "high",
        );
        code.loop(() => {
          code.breakIf(e.lessEqual(high, low));
          const middle = code.let(e.shiftRight(e.add(low, high), 1), "middle");
          const key = thread.load(thread.buffer(keys), e.add(e.add(start, other), middle));
          code.if(
            e.or(e.less(key, element.key), e.and(e.equal(key, element.key), e.less(other, own))),
            () => code.set(low, e.add(middle, 1)),
            () => code.set(high, middle),
          );
        });
        put(thread, e.xor(half, 1), { ...element, line, rank: e.add(e.min(own, other), e.add(within, low)) });
      });
    }),
  );
  launcher.launchEach("sorted", dims.multiply(lines, count), (thread, number) => {
    const [line, rank] = unflatten(thread.code, number, [thread.dim(lines), thread.dim(count)]);
    const start = startOf(thread, e.and(thread.dim(rounds), 1), line);
    sorting.emit(thread, { line, rank, ...get(thread, e.add(start, rank)) });
  });
}

export function sortLines(launcher: Launcher, sorting: Sorting): void {
  const { length, keyType } = sorting;
  const longest = 2048 * (byteSize(keyType) + 4) <= launcher.target.sharedBytes ? 2048 : 1024;
  const inOneTile = () => {
    const tile = fixedPowerOfTwoFor(length, 2 * usualThreads, longest);
    sortPieces(launcher, sorting, tile, launcher.site.named(powerOfTwoFor(length, tile)), dims.one);
  };
  launcher.ifLess(longest, length, () => sortByMerging(launcher, sorting, longest), inOneTile);
}
