// The buffer plan. A buffer that outlives its region, changes hands or is written in place is *counted*: it has a handle,
// and each holder owns one reference. Any other is *planned*, as a slot in an arena that is allocated once, unless it
// is a constant of the module.
import type { TensorType } from "../../abi/layout.ts";
import { byteSize } from "../../base/dtype.ts";
import type { Span } from "../../base/source.ts";
import * as dims from "../../dims/dim.ts";
import type { Instruction, Value } from "../../ir/ops.ts";
import { tensorTypeOf } from "../../ir/types.ts";
import { type Lifetimes, passedIn, withHeirs } from "./heirs.ts";
import { definedBy, hasBuffer, isWork, type Region, readBy, type Step, takenBy, usedBy, type Work } from "./host-ir.ts";
import { vacatingReads } from "./vacating.ts";

export interface Plan {
  readonly body: Region;
  readonly counted: ReadonlySet<Value>;
  /** The `get`s that take their element out of a sequence that has no other holder, and leave nowhere in its place. */
  readonly vacating: ReadonlySet<Instruction>;
}

/** The instructions that fill a fresh buffer of their result's type, wherever it lies. */
const fillers = ["constant", "undefined", "cumulate", "argsort"];

const isConstant = (work: Work): boolean => work.kind === "instruction" && work.instruction.op.kind === "constant";

function findCounted({ parameters, steps, results }: Region, counted: Set<Value>): void {
  const add = (values: readonly Value[]) => {
    for (const value of values) if (hasBuffer(value)) counted.add(value);
  };
  add([...parameters, ...results]);
  for (const work of steps.filter(isWork)) {
    add(takenBy(work));
    if (work.kind === "write") add([work.result]);
    if (work.kind !== "instruction") continue;
    const { op, operands, results: defined } = work.instruction;
    add(fillers.includes(op.kind) ? defined.filter(({ type }) => type.kind !== "tensor") : [...operands, ...defined]);
    for (const region of work.regions) findCounted(region, counted);
  }
}

export const bytesOf = ({ dtype, shape }: TensorType) => dims.multiply(dims.product(shape), byteSize(dtype));

/** A size as a number times a dimension whose coefficients have no common factor. */
function factored(size: dims.Dim): { multiple: number; unit: dims.Dim } {
  const multiple = size.terms.reduce((common, { coefficient }) => dims.gcd(common, coefficient), 0) || 1;
  return { multiple, unit: dims.divideTerms(size, dims.constant(multiple)).quotient };
}

class ArenaPlanner {
  readonly arena = { slots: [] as TensorType[][], slotOf: new Map<Value, number>() };
  /** Latest freed last: that is the one most likely to be in cache. */
  private readonly vacant: number[] = [];
  /** The step after which none of its buffers is used. */
  end = 0;

  constructor(
    readonly start: number,
    readonly span: Span,
  ) {}

  place(value: Value): void {
    const type = tensorTypeOf(value);
    const { slots, slotOf } = this.arena;
    // Sizes that are no fixed multiple of one another are kept apart: a small buffer might pin a vast slot.
    const misfit = (slot: number): number => {
      const [have, want] = [slots[slot][0], type].map((each) => factored(bytesOf(each)));
      const ratio = have.multiple / want.multiple;
      return dims.equal(have.unit, want.unit) ? Math.max(ratio, 1 / ratio) : Number.POSITIVE_INFINITY;
    };
    const best = this.vacant
      .filter((slot) => misfit(slot) <= 4)
      .reduce((a, b) => (a < 0 || misfit(b) <= misfit(a) ? b : a), -1);
    if (best >= 0) this.vacant.splice(this.vacant.indexOf(best), 1);
    const slot = best >= 0 ? best : slots.push([]) - 1;
    if (!slots[slot].some((other) => dims.equal(bytesOf(other), bytesOf(type)))) slots[slot].push(type);
    slotOf.set(value, slot);
  }

  vacate(value: Value): void {
    const slot = this.arena.slotOf.get(value);
    if (slot !== undefined) this.vacant.push(slot);
  }
}

/** An arena is sized when it is reserved, so a new one starts wherever a size is defined or a requirement checked. */
function endsArena(work: Work): boolean {
  return (
    work.kind === "instruction" &&
    (work.regions.length > 0 || ["bindSize", "assert", "call"].includes(work.instruction.op.kind))
  );
}

function planArenas(work: readonly Work[], lastUse: ReadonlyMap<Value, number>, counted: ReadonlySet<Value>) {
  const planners: ArenaPlanner[] = [];
  let open: ArenaPlanner | undefined;
  for (const [place, step] of work.entries()) {
    const planned = isConstant(step) ? [] : definedBy(step).filter((value) => hasBuffer(value) && !counted.has(value));
    for (const value of planned) {
      if (!open) planners.push(new ArenaPlanner(place, step.span));
      open = planners[planners.length - 1];
      open.place(value);
      open.end = Math.max(open.end, lastUse.get(value) ?? place);
    }
    for (const value of new Set([...usedBy(step), ...planned])) if (lastUse.get(value) === place) open?.vacate(value);
    if (endsArena(step)) open = undefined;
  }
  return planners;
}

/** `inherited` are outer values whose last reference the region is given, because they die inside it. */
function planRegion(region: Region, inherited: readonly Value[], lifetimes: Lifetimes): Region {
  const { counted } = lifetimes;
  const work = region.steps.filter(isWork);
  const lastUse = new Map<Value, number>();
  for (const [place, step] of work.entries()) {
    for (const value of [...definedBy(step), ...usedBy(step)]) lastUse.set(value, place);
  }
  for (const value of region.results) lastUse.set(value, work.length);
  const arenas = planArenas(work, lastUse, counted);
  const owned = new Set([...region.parameters, ...inherited].filter(hasBuffer));
  const steps: Step[] = [];

  /** Hands on a reference to each value: the region's own, if it has no further need of it. */
  const handOn = (values: readonly Value[], isSpent: (value: Value) => boolean): void => {
    for (const value of values) if (!(isSpent(value) && owned.delete(value))) steps.push({ kind: "retain", value });
  };
  const release = (values: readonly Value[]): void => {
    for (const value of values) if (owned.delete(value)) steps.push({ kind: "release", value });
  };

  release([...owned].filter((value) => !lastUse.has(value)));
  for (const [place, step] of work.entries()) {
    const dies = (value: Value) => lastUse.get(value) === place;
    for (const { arena, start, span } of arenas) if (start === place) steps.push({ kind: "reserve", arena, span });
    handOn(takenBy(step), (value) => dies(value) && !readBy(step).has(value));
    if (step.kind === "instruction") {
      const isBranch = step.instruction.op.kind === "if";
      const bequeathed = isBranch ? [...readBy(step)].filter((value) => dies(value) && owned.delete(value)) : [];
      steps.push({ ...step, regions: step.regions.map((inner) => planRegion(inner, bequeathed, lifetimes)) });
    } else steps.push(withHeirs(step, lifetimes, (value) => dies(value) && owned.has(value)));
    for (const value of definedBy(step)) if (counted.has(value)) owned.add(value);
    release([...usedBy(step), ...definedBy(step)].filter(dies));
    for (const { arena, end } of arenas) if (end === place) steps.push({ kind: "free", arena });
  }
  handOn(region.results.filter(hasBuffer), () => true);
  return { ...region, steps };
}

export function planBuffers(body: Region): Plan {
  const counted = new Set<Value>();
  findCounted(body, counted);
  const planned = planRegion(body, [], { counted, passed: passedIn(body) });
  return { body: planned, counted, vacating: vacatingReads(planned) };
}
