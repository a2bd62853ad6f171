// Lets a counted target overwrite a source that ends with its step, as an optimiser's new weights can the old ones.
//
// Each target takes the source that it most likely succeeds. What a loop carries then stays in one buffer from turn to
// turn, and a GPU can replay the turn with no address changed.
import type { Value } from "../../ir/ops.ts";
import { sameType } from "../../ir/types.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, overlaps, rootsOf, sourcesOf, targetsOf } from "../kernel/kernel.ts";
import { isWork, type Region, type Work } from "./host-ir.ts";

/** The parameters of a region and of those inside it, and the elements of those that are sequences. */
export function passedIn({ parameters, steps }: Region, passed = new Set<Value>()): ReadonlySet<Value> {
  for (const parameter of parameters) passed.add(parameter);
  for (const work of steps.filter(isWork)) {
    if (work.kind !== "instruction") continue;
    const { op, operands, results } = work.instruction;
    if (op.kind === "get" && passed.has(operands[0])) passed.add(results[0]);
    for (const region of work.regions) passedIn(region, passed);
  }
  return passed;
}

/** The sources of what is stored in a target, those with the fewest operations in between first. */
function ancestorsOf({ stores }: Kernel, target: Value): Value[] {
  const met = new Set<Formula>(stores.flatMap(({ place, value }) => (place.source === target ? value : [])));
  for (const { operands } of met) for (const operand of operands) met.add(operand);
  return [...met].flatMap((each) => (each.kind === "load" ? each.source : []));
}

/** A kernel reads these before it starts, but an epilogue starts again for each tile. */
const readAtFixedPlaces = ({ stores }: Kernel): Value[] =>
  reachable(rootsOf(stores)).flatMap((each) => (each.kind === "load" && each.loops.size === 0 ? each.source : []));

export interface Lifetimes {
  readonly counted: ReadonlySet<Value>;
  readonly passed: ReadonlySet<Value>;
}

export function withHeirs(work: Work, { counted, passed }: Lifetimes, ends: (value: Value) => boolean): Work {
  if (work.kind !== "kernel" && work.kind !== "contraction") return work;
  const kernel = work.kind === "kernel" ? work.kernel : work.epilogue;
  if (!kernel) return work;
  const inUse =
    work.kind === "kernel" ? [] : [work.into, ...work.views.map(({ source }) => source), ...readAtFixedPlaces(kernel)];
  const spare = new Set([...sourcesOf(kernel)].filter((source) => ends(source) && !inUse.includes(source)));
  const inherit = (target: Value): Value | undefined => {
    if (spare.size === 0) return undefined;
    const ancestors = ancestorsOf(kernel, target);
    const source = [...ancestors.filter((each) => passed.has(each)), ...ancestors, ...spare].find(
      (each) => spare.has(each) && sameType(each.type, target.type) && !overlaps(kernel, each, target),
    );
    if (source) spare.delete(source);
    return source;
  };
  const targets = [...targetsOf(kernel)].filter((target) => counted.has(target));
  const heirs = new Map<Value, Value>();
  for (const target of targets.filter((each) => !inUse.includes(each))) {
    const source = inherit(target);
    if (source) heirs.set(target, source);
  }
  if (work.kind === "kernel" || !targets.includes(work.into)) return { ...work, heirs };
  return { ...work, heirs, spareForInto: inherit(work.into) };
}
