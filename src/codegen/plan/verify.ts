// Checks a buffer plan by playing it through: every buffer that a step uses is alive and holds its own value, and every
// reference is given up exactly once.
import { invariant } from "../../base/invariant.ts";
import type { Value } from "../../ir/ops.ts";
import type { Plan } from "./buffers.ts";
import { type Arena, definedBy, hasBuffer, type Region, readBy, takenBy, type Work } from "./host-ir.ts";

interface State {
  /** The references that the region holds. */
  readonly references: Map<Value, number>;
  /** What is alive without the region's doing: outer values, and constants. */
  readonly lent: Set<Value>;
  /** The value that is in each slot of each reserved arena. */
  readonly occupants: Map<Arena, Value[]>;
}

const held = ({ references }: State, value: Value): number => references.get(value) ?? 0;

const isAlive = (state: State, value: Value): boolean =>
  !hasBuffer(value) ||
  held(state, value) > 0 ||
  state.lent.has(value) ||
  [...state.occupants].some(([arena, slots]) => slots[arena.slotOf.get(value) ?? -1] === value);

function giveUp(state: State, value: Value): void {
  invariant(held(state, value) > 0, "a reference is given up that is not held");
  state.references.set(value, held(state, value) - 1);
}

function playWork(work: Work, state: State, plan: Plan): void {
  for (const value of takenBy(work)) giveUp(state, value);
  const defined = definedBy(work).filter(hasBuffer);
  for (const value of defined.filter((each) => !plan.counted.has(each))) {
    const arena = [...state.occupants.keys()].find(({ slotOf }) => slotOf.has(value));
    invariant(
      arena || (work.kind === "instruction" && work.instruction.op.kind === "constant"),
      "a buffer has no place",
    );
    if (arena) state.occupants.get(arena)?.splice(arena.slotOf.get(value) ?? 0, 1, value);
    else state.lent.add(value);
  }
  for (const value of readBy(work)) invariant(isAlive(state, value), "a buffer is read after its end");
  if (work.kind === "instruction") {
    const visible = [...readBy(work)].filter(hasBuffer);
    const spent = work.regions.map((region) => play(region, visible, plan));
    invariant(
      spent.every((values) => values.length === spent[0].length && values.every((value) => spent[0].includes(value))),
      "branches give up different references",
    );
    invariant(work.instruction.op.kind === "if" || !spent[0]?.length, "a loop gives up an outer reference");
    for (const value of spent[0] ?? []) giveUp(state, value);
  }
  for (const value of defined) if (plan.counted.has(value)) state.references.set(value, 1);
}

/** Gives the outer values of which the region uses up one reference. */
function play(region: Region, outer: readonly Value[], plan: Plan): Value[] {
  const given = [...region.parameters.filter(hasBuffer), ...outer.filter((value) => plan.counted.has(value))];
  const state: State = {
    references: new Map(given.map((value) => [value, 1])),
    lent: new Set(outer.filter((value) => !plan.counted.has(value))),
    occupants: new Map(),
  };
  for (const step of region.steps) {
    if (step.kind === "retain") {
      invariant(held(state, step.value) > 0, "a buffer is retained after its end");
      state.references.set(step.value, held(state, step.value) + 1);
    } else if (step.kind === "release") giveUp(state, step.value);
    else if (step.kind === "reserve") state.occupants.set(step.arena, new Array(step.arena.slots.length));
    else if (step.kind === "free") invariant(state.occupants.delete(step.arena), "an arena is freed twice");
    else playWork(step, state, plan);
  }
  for (const value of region.results.filter(hasBuffer)) giveUp(state, value);
  invariant(state.occupants.size === 0, "an arena is never freed");
  for (const [value, count] of state.references)
    invariant(count <= (outer.includes(value) ? 1 : 0), "a reference leaks");
  return outer.filter((value) => plan.counted.has(value) && held(state, value) === 0);
}

export function verifyPlan(plan: Plan): void {
  play(plan.body, [], plan);
}
