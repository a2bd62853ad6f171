// Lets a program's long loops reach optimised code. An engine starts each function in a baseline tier that is several
// times slower, and only a later call gets better code. So an outermost loop of a host function becomes a function of
// its own, which runs for some turns and is called again for twice as many.
import { Code } from "../../../codegen/loop/code.ts";
import * as e from "../../../codegen/loop/expression.ts";
import { handBack, handedBack, isLoop, type Loop, localsOf } from "../../../codegen/loop/extract.ts";
import type { Local, LoopFunction, Statement } from "../../../codegen/loop/ir.ts";
import { everyStatement, mapBodies } from "../../../codegen/loop/outline.ts";
import { addresses, wasmTarget } from "../layout.ts";

/** Why a loop's function came back. */
const outcomes = { paused: 0, finished: 1, returned: 2 } as const;

/** So many turns of a loop with no other inside take microseconds in any tier. */
const fewTurns = 4096;
const mostTurns = 2 ** 29;

/** A loop that uses more than this spends its time in kernels. */
const mostCaptured = 100;

// Values go back to the caller through the slots of a launch's operands, which are free between launches.
const slots = e.constant(e.pointerType, addresses.operands);

/** One turn of a loop, which ends in a `break` if it is the last. */
function turnOf(code: Code, loop: Loop): Statement[] {
  return code.collect(() => {
    for (const statement of loop.body) code.emit(statement);
    if (loop.kind === "loop") return;
    code.set(loop.counter, e.add(loop.counter, loop.step));
    code.breakIf(e.lessEqual(loop.to, loop.counter));
  });
}

/** Runs `turn` until it breaks or returns, or `turns` times, then hands back the locals that it `assigned`. */
function writeTurns(code: Code, turn: readonly Statement[], turns: Local, assigned: readonly Local[]): void {
  const handingBack = (statement: Statement): Statement[] =>
    code.collect(() => {
      if (statement.kind !== "return") return code.emit(mapBodies(statement, handingBack));
      if (statement.value) handBack(code, slots, 0, statement.value);
      code.return(e.size(outcomes.returned));
    });
  const left = code.variable(turns, "left");
  code.loop(() => {
    for (const statement of turn.flatMap(handingBack)) code.emit(statement);
    code.set(left, e.subtract(left, 1));
    code.breakIf(e.equal(left, 0));
  });
  for (const [position, local] of assigned.entries()) handBack(code, slots, position, local);
  code.return(e.select(e.equal(left, 0), outcomes.paused, outcomes.finished));
}

function resumable(code: Code, owner: LoopFunction, loop: Loop): Statement[] {
  const turn = turnOf(code, loop);
  const inside = everyStatement(turn);
  const isFlat = !inside.some((statement) => isLoop(statement) || statement.kind === "call");
  if (isFlat && loop.kind === "for" && (e.known(loop.to) ?? Infinity) <= fewTurns) return [loop];
  const { captured, assigned } = localsOf(turn);
  if (captured.length > mostCaptured || assigned.some(({ type }) => type.lanes > 1)) return [loop];

  return code.collect(() => {
    const name = `${owner.name}.loop${code.functions.length}`;
    const turns = code.variable(isFlat ? fewTurns : 1, "turns");
    const body = code.collect(() => writeTurns(code, turn, turns, assigned));
    code.functions.push({ name, role: "host", parameters: [turns, ...captured], result: e.sizeType, body });
    if (loop.kind === "for") code.emit({ kind: "declare", local: loop.counter, value: loop.from });
    code.loop(() => {
      if (loop.kind === "for") code.breakIf(e.lessEqual(loop.to, loop.counter));
      const outcome = code.call(name, [turns, ...captured], e.sizeType);
      code.if(e.equal(outcome, outcomes.returned), () =>
        code.return(owner.result && handedBack(slots, 0, owner.result)),
      );
      for (const [position, local] of assigned.entries()) code.set(local, handedBack(slots, position, local.type));
      code.breakIf(e.equal(outcome, outcomes.finished));
      code.set(turns, e.min(e.multiply(turns, 2), mostTurns));
    });
  });
}

export function withResumableLoops(functions: readonly LoopFunction[]): LoopFunction[] {
  const code = new Code(wasmTarget);
  const rewritten = functions.map((owner) => {
    const rewrite = (statement: Statement): Statement[] =>
      isLoop(statement) ? resumable(code, owner, statement) : [mapBodies(statement, rewrite)];
    const canHandBack = (owner.result?.lanes ?? 1) === 1;
    return owner.role === "host" && canHandBack ? { ...owner, body: owner.body.flatMap(rewrite) } : owner;
  });
  return [...rewritten, ...code.functions];
}
