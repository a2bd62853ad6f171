// Writes a kernel's nest of loops, and the stores at each of its levels.

import { indices } from "../../base/lists.ts";
import * as dims from "../../dims/dim.ts";
import { rootsOf, type Store } from "../kernel/kernel.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { toMemory } from "./elements.ts";
import { storeInterleaved, storeScattered } from "./memory.ts";
import { fetchAhead, nextRows } from "./prefetch.ts";
import { copyOf, type Scope } from "./scope.ts";
import { chooseVector, constantSlopeOf, sweep } from "./vectors.ts";

export function writeStores(scope: Scope, stores: readonly Store[]): void {
  const { code, vector } = scope;
  scope.evaluate(rootsOf(stores));
  const pending = new Set(stores);
  for (const store of pending) {
    const { place } = store;
    const buffer = scope.bufferOf(place);
    const slope = vector ? constantSlopeOf(place, vector.loop) : 1;
    const isNext = ({ place: other }: Store) =>
      other.source === place.source && dims.equal(other.offset, dims.add(place.offset, 1));
    const partner = slope === 2 ? [...pending].find(isNext) : undefined;
    pending.delete(store);
    if (partner) pending.delete(partner);
    for (const copy of indices(vector?.copies ?? 1)) {
      const values = (partner ? [store, partner] : [store]).map(({ value }) => {
        const element = toMemory(place.dtype, copyOf(scope.evaluate([value])[0], copy));
        return code.let(e.splat(element, vector?.lanes ?? 1), "result");
      });
      if (!vector || slope === 1)
        code.store(buffer.stored, buffer.pointer, scope.at(place, copy, 0), values[0], vector?.count);
      else if (partner) storeInterleaved(code, buffer, code.let(scope.at(place, copy, 0), "at"), vector, values);
      else storeScattered(code, buffer, scope.laneOffsets(place, copy, vector), vector, values[0]);
    }
  }
}

export interface Part {
  readonly from: Expression;
  readonly to: Expression;
  /** Whether it starts at a multiple of `sweepAlignment`, and ends at one or at the loop's end. */
  readonly isAligned: boolean;
}

/** Writes what stands inside `depth` loops: the stores at that depth, then the next loop, or only `part` of it. */
export function writeLevel(scope: Scope, depth: number, part?: Part): void {
  const { code } = scope;
  const { kernel } = scope.nest;
  const deeper = kernel.stores.filter((store) => store.depth > depth);
  const loop = kernel.loops[depth];
  const here = kernel.stores.filter((store) => store.depth === depth);
  scope.hoist(rootsOf([...here, ...deeper]), kernel.loops.slice(depth));
  writeStores(scope, here);
  if (deeper.length === 0) return;

  const { from, to, isAligned } = part ?? {
    from: e.size(0),
    to: code.let(scope.size(scope.extentOf(loop)), "length"),
    isAligned: true,
  };
  const isInnermost = deeper.every((store) => store.depth === depth + 1);
  const vector =
    isInnermost && depth >= kernel.ordered ? chooseVector(code, kernel, rootsOf(deeper), loop, false) : undefined;
  if (!vector) {
    code.for(from, to, 1, (position) => writeLevel(scope.inside([[loop, position]]), depth + 1));
    return;
  }
  const extent = isAligned ? scope.extentOf(loop) : undefined;
  const rows = nextRows(scope, deeper, kernel.loops[depth - 1], loop);
  sweep(code, vector, [from, to], extent, (position, step) => {
    const inner = scope.inside([[loop, position]], step);
    for (const { load, stride } of rows) fetchAhead(inner, load, stride);
    writeStores(inner, deeper);
  });
}

/** Runs `body` for the points `from..to` of some loops in row-major order, counting like an odometer rather than dividing. */
export function writeFlattened(
  code: Code,
  lengths: readonly Expression[],
  [from, to]: readonly Expression[],
  body: (positions: readonly Expression[]) => void,
): void {
  if (lengths.length === 1) {
    code.for(from, to, 1, (position) => body([position]));
    return;
  }
  code.if(e.less(from, to), () => {
    const positions: Local[] = [];
    let rest = from;
    for (const length of lengths.slice(1).reverse()) {
      positions.unshift(code.variable(e.remainder(rest, length), "i"));
      rest = code.let(e.divide(rest, length), "rest");
    }
    positions.unshift(code.variable(rest, "i"));
    const advance = (level: number): void => {
      code.set(positions[level], e.add(positions[level], 1));
      if (level === 0) return;
      code.if(e.equal(positions[level], lengths[level]), () => {
        code.set(positions[level], 0);
        advance(level - 1);
      });
    };
    code.for(
      from,
      to,
      1,
      () => {
        body(positions);
        advance(lengths.length - 1);
      },
      "point",
    );
  });
}
