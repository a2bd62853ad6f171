// Branches, loops and jumps, as the IR's structured control flow.
//
// The evaluator runs straight through the code. Where a path leaves early, it notes a *fork* and goes on along the
// other path. When the enclosing region is finished, all that came after each fork is nested in an `if` at that fork.
import { present } from "../base/invariant.ts";
import { limits } from "../base/limits.ts";
import type { Binding, Expression, Statement } from "../check/tree.ts";
import type { Type } from "../check/types/type.ts";
import { asConstant, type Dim, subtract } from "../dims/dim.ts";
import { integerName, isNatural } from "../dims/proposition.ts";
import { freshSize } from "../ir/builder.ts";
import type { Instruction, Value } from "../ir/ops.ts";
import { absent, conform, type Datum, deal, fromSize, leafOf, leavesOf, storable, unit } from "./datum.ts";
import type { Emitter } from "./emitter.ts";
import { evaluate } from "./evaluate.ts";
import type { Frame } from "./frame.ts";
import { type JumpKind, type Usage, usageOf } from "./usage.ts";

/** How a path ended, as a number at run time. A path that stops is never seen to end, so it can say anything. */
const statuses: Record<JumpKind | "done", number> = { done: 0, stop: 0, continue: 1, break: 2, return: 3 };

interface Ending {
  readonly status: Value | number;
  /** The region's own value, on a path that reaches its end. */
  readonly value?: Datum;
  /** The function's result, on a path that may have returned. */
  readonly returned?: Datum;
}

/** Thrown to end the evaluation of a path. */
export class Jump extends Error {
  constructor(readonly ending: Ending) {
    super("a jump left its region");
  }
}

export const jump = (kind: JumpKind, returned?: Datum): Jump => new Jump({ status: statuses[kind], returned });

interface Path extends Ending {
  /** The leaves of the region's variables. */
  readonly variables: readonly Value[];
}

interface Trace {
  readonly instructions: readonly Instruction[];
  /** By the instruction that marks their place. */
  readonly forks: ReadonlyMap<Instruction, Fork>;
  readonly end: Path;
}

interface Fork {
  readonly condition: Value;
  readonly leavesWhen: boolean;
  readonly leaving: Trace;
}

export interface Region {
  /** The variables from outside that it assigns. */
  readonly variables: readonly Binding[];
  readonly forks: Map<Instruction, Fork>;
  readonly resultType: Type;
}

const regionOf = (frame: Frame): Region => present(frame.region, "region around a jump");

const readAll = (frame: Frame, bindings: readonly Binding[]): Datum[] => bindings.map((binding) => frame.read(binding));

/** Takes the variables' new values from the first leaves, and gives the leaves that are left. */
function writeAll(frame: Frame, bindings: readonly Binding[], leaves: readonly Value[]): Value[] {
  const types = readAll(frame, bindings).map(({ type }) => storable(frame.b, type));
  const data = deal(leaves, types);
  for (const [k, binding] of bindings.entries()) frame.locals.set(binding, data[k]);
  return leaves.slice(leavesOf(data).length);
}

/** Evaluates code without placing it, and then puts back the variables that it `assigned`. */
function trace(frame: Frame, region: Omit<Region, "forks">, assigned: readonly Binding[], run: () => Datum): Trace {
  const outer = frame.region;
  const before = leavesOf(readAll(frame, assigned));
  const forks = new Map<Instruction, Fork>();
  frame.region = { ...region, forks };
  let ending: Ending | undefined;
  const { instructions, results } = frame.b.block([], () => {
    try {
      ending = { status: statuses.done, value: run() };
    } catch (error) {
      if (!(error instanceof Jump)) throw error;
      ending = error.ending;
    }
    return leavesOf(readAll(frame, region.variables));
  });
  frame.region = outer;
  writeAll(frame, assigned, before);
  return { instructions, forks, end: { ...present(ending, "end of a path"), variables: results } };
}

/** Emits a trace. Every path through it gives the `outputs` of its end. */
function place(b: Emitter, traced: Trace, outputs: (path: Path) => Value[], from = 0): Value[] {
  for (let position = from; position < traced.instructions.length; position++) {
    const instruction = traced.instructions[position];
    const fork = traced.forks.get(instruction);
    if (fork) {
      const leave = (): Value[] => place(b, fork.leaving, outputs);
      const stay = (): Value[] => place(b, traced, outputs, position + 1);
      return fork.leavesWhen ? b.if(fork.condition, leave, stay) : b.if(fork.condition, stay, leave);
    }
    b.append(instruction);
  }
  return outputs(traced.end);
}

/** Runs `leave`, which must jump, on the path where the condition is `leavesWhen`. */
function fork(frame: Frame, condition: Value, leavesWhen: boolean, leave: () => Datum, assigned: Binding[] = []): void {
  const known = frame.b.knownNumber(condition);
  if (known !== undefined) {
    if (Boolean(known) === leavesWhen) leave();
    return;
  }
  const region = regionOf(frame);
  if (region.forks.size >= limits.earlyExits) {
    frame.b.refuse("E1002", `a block may leave early in ${limits.earlyExits} places at most`);
  }
  const leaving = trace(frame, region, assigned, leave);
  const marker: Instruction = { op: { kind: "undefined" }, operands: [], results: [], span: frame.b.span };
  frame.b.append(marker);
  region.forks.set(marker, { condition, leavesWhen, leaving });
}

const leaving = (thrown: Jump) => (): never => {
  throw thrown;
};

const statusOf = (b: Emitter, { status }: Ending): Value =>
  typeof status === "number" ? b.scalar("i32", status) : status;

const orAbsent = (b: Emitter, datum: Datum | undefined, type: Type): readonly Value[] =>
  datum ? conform(b, datum.leaves, type).leaves : absent(b, type);

/** Evaluates the body of a function or of a lambda. */
export function functionBody(frame: Frame, body: Expression, resultType: Type): Datum {
  const { b } = frame;
  const run = (): Datum => evaluate(frame, body);
  if (usageOf(body).jumps.size === 0) {
    frame.region = { variables: [], forks: new Map(), resultType };
    return conform(b, run().leaves, resultType);
  }
  const traced = trace(frame, { variables: [], resultType }, [], run);
  if (traced.forks.size > 0) storable(b, resultType);
  return {
    type: resultType,
    leaves: place(b, traced, (path) => [...orAbsent(b, path.value ?? path.returned, resultType)]),
  };
}

/** What must pass out of a branch or a loop, besides its variables, for the jumps in it to carry on outside. */
class Exits {
  private readonly resultType?: Type;

  constructor(
    private readonly frame: Frame,
    private readonly jumps: readonly JumpKind[],
  ) {
    if (jumps.includes("return")) this.resultType = storable(frame.b, regionOf(frame).resultType);
  }

  outputs(ending: Ending): Value[] {
    const { b } = this.frame;
    if (this.jumps.length === 0) return [];
    return [statusOf(b, ending), ...(this.resultType ? orAbsent(b, ending.returned, this.resultType) : [])];
  }

  /** Forks where the `outputs` say that a jump was taken. */
  resume([status, ...leaves]: readonly Value[]): void {
    const { b } = this.frame;
    if (this.jumps.length === 0) return;
    const returned = this.resultType && { type: this.resultType, leaves };
    const least = Math.min(...this.jumps.map((kind) => statuses[kind]));
    const ending = { status: this.jumps.length === 1 ? least : status, returned };
    fork(this.frame, b.map("lessEqual", least, status), true, leaving(new Jump(ending)));
  }
}

export function branch(frame: Frame, node: Expression & { kind: "if" }): Datum {
  const { b } = frame;
  const { consequent, alternative } = node;
  const condition = leafOf(evaluate(frame, node.condition));
  const known = b.knownNumber(condition);
  if (known !== undefined) return evaluate(frame, known ? consequent : alternative);
  for (const [side, other] of [
    [consequent, alternative],
    [alternative, consequent],
  ]) {
    if (side.type.kind !== "never") continue;
    fork(frame, condition, side === consequent, () => evaluate(frame, side), [...usageOf(side).writes]);
    return evaluate(frame, other);
  }

  frame.at(node.span);
  const type = storable(b, frame.type(node.type));
  const { writes, jumps } = usageOf(consequent, alternative);
  const variables = [...writes];
  const exits = new Exits(
    frame,
    [...jumps].filter((kind) => kind !== "stop"),
  );
  const region = { ...regionOf(frame), variables };
  const sides = [consequent, alternative].map((side) => trace(frame, region, variables, () => evaluate(frame, side)));
  const outputs = (path: Path): Value[] => [
    ...path.variables,
    ...orAbsent(b, path.value, type),
    ...exits.outputs(path),
  ];
  frame.at(node.span);
  const results = b.if(
    condition,
    () => place(b, sides[0], outputs),
    () => place(b, sides[1], outputs),
  );
  const rest = writeAll(frame, variables, results);
  const [value] = deal(rest, [type]);
  exits.resume(rest.slice(value.leaves.length));
  return agreedTruth(b, sides, type) ?? value;
}

/** `c && N >= 3` is known to be false when its right side is, whatever `c` is. */
function agreedTruth(b: Emitter, sides: readonly Trace[], type: Type): Datum | undefined {
  if (type.kind !== "tensor" || type.element.kind !== "dtype" || type.element.dtype !== "bool") return undefined;
  const [first, second] = sides.map(({ end, forks }) =>
    end.value && forks.size === 0 ? b.knownNumber(leafOf(end.value)) : undefined,
  );
  return first !== undefined && first === second ? { type, leaves: [b.scalar("bool", first)] } : undefined;
}

/** With static sizes, the body of a loop that never runs may have shapes that make no sense, so it is not built. */
export const isEmptyRange = (from: Dim, to: Dim): boolean => (asConstant(subtract(to, from)) ?? 1) <= 0;

/** A counted loop that may end early: `step` gives whether to go on, and then the next carried values. */
export function loopWhile(
  b: Emitter,
  [from, to]: readonly [Dim, Dim],
  initial: readonly Value[],
  step: (index: Dim, carried: Value[]) => Value[],
  index = freshSize("i"),
): Value[] {
  if (b.derivatives > 0) {
    // Only counted loops have derivatives, so this one runs to its end and does nothing in the rounds that are left.
    const round = (at: Dim, state: Value[]): Value[] =>
      b.if(
        state[0],
        () => step(at, state.slice(1)),
        () => state,
      );
    return b.for(from, to, [b.scalar("bool", 1), ...initial], round, index).slice(1);
  }
  const [start, end] = [b.size(from), b.size(to)];
  const results = b.while(b.map("less", start, end), [start, ...initial], ([counter, ...carried]) => {
    const [go, ...next] = step(b.bindSize(counter, index), carried);
    const following = b.map("add", counter, 1);
    return [b.map("and", go, b.map("less", following, end)), following, ...next];
  });
  return results.slice(1);
}

type Round = (carried: readonly Value[], run: () => Datum) => Value[];

/** `repeat` emits the loop itself. A `round` gives whether to go on, and then the next carried values. */
function loop(frame: Frame, usage: Usage, repeat: (initial: Value[], round: Round) => Value[]): void {
  const { b } = frame;
  const { span } = b;
  const variables = [...usage.writes];
  const exits = new Exits(frame, usage.jumps.has("return") ? ["return"] : []);
  const region = { ...regionOf(frame), variables };
  const initial = [...leavesOf(readAll(frame, variables)), ...exits.outputs({ status: statuses.done })];
  const results = repeat(initial, (carried, run) => {
    writeAll(frame, variables, carried);
    const traced = trace(frame, region, variables, run);
    b.span = span;
    return place(b, traced, (path) => [
      b.map("less", statusOf(b, path), statuses.break),
      ...path.variables,
      ...exits.outputs(path),
    ]);
  });
  exits.resume(writeAll(frame, variables, results));
}

export function forLoop(frame: Frame, { binding, start, end, body, span }: Statement & { kind: "for" }): void {
  const { b } = frame;
  const [from, to] = [start, end].map((bound) => b.sizeOf(leafOf(evaluate(frame, bound))));
  if (isEmptyRange(from, to)) return;
  const isCount = (asConstant(from) ?? -1) >= 0 || (binding.size !== undefined && isNatural(binding.size));
  const index = isCount ? freshSize(binding.name) : integerName(freshSize(binding.name));
  const usage = usageOf(body);
  frame.at(span);
  loop(frame, usage, (initial, round) => {
    const step = (at: Dim, carried: Value[]): Value[] =>
      round(carried, () => {
        frame.bind(binding, fromSize(b, at));
        return evaluate(frame, body);
      });
    if (usage.jumps.has("break") || usage.jumps.has("return")) return loopWhile(b, [from, to], initial, step, index);
    return b.for(from, to, initial, (at, carried) => step(at, carried).slice(1), index);
  });
}

export function whileLoop(frame: Frame, { condition, body, span }: Statement & { kind: "while" }): void {
  const { b } = frame;
  frame.at(span);
  loop(frame, usageOf(condition, body), (initial, round) =>
    b.while(b.scalar("bool", 1), initial, (carried) =>
      round(carried, () => {
        fork(frame, leafOf(evaluate(frame, condition)), false, leaving(jump("break")));
        evaluate(frame, body);
        return unit;
      }),
    ),
  );
}
