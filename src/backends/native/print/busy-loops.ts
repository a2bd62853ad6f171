// A C compiler's time grows much faster than a function's length, and the entry of a training program is very long. Nearly
// all of it only waits for kernels, and is not worth optimising. This moves the loops that are into functions of their own.
import { Code } from "../../../codegen/loop/code.ts";
import * as e from "../../../codegen/loop/expression.ts";
import { handBack, handedBack, isLoop, type Loop, localsOf } from "../../../codegen/loop/extract.ts";
import type { LoopFunction, LoopModule, Statement } from "../../../codegen/loop/ir.ts";
import { everyStatement, mapBodies } from "../../../codegen/loop/outline.ts";
import type { Target } from "../../../codegen/target.ts";

/** More than a model has layers, so that its depth does not change how it is compiled. */
const fewTurns = 128;

/** Whether a loop may spend much of its time in its own statements. Work that is shared among threads dwarfs them. */
function isBusy(loop: Loop): boolean {
  const inside = everyStatement(loop.body);
  if (inside.some((statement) => statement.kind === "launch" && e.known(statement.tasks) !== 1)) return false;
  const isShort = loop.kind === "for" && (e.known(e.subtract(loop.to, loop.from)) ?? Infinity) <= fewTurns;
  return !isShort || inside.every(({ kind }) => kind !== "call" && kind !== "service" && kind !== "launch");
}

/** Such a loop gives the entry's status, and hands back what it assigns in slots beyond those that the frame had. */
export function withBusyLoopsApart(module: LoopModule, entry: LoopFunction, target: Target): LoopModule {
  const code = new Code(target);
  const [frame] = entry.parameters;
  const status = e.typeOf("i32");
  const firstSlot = module.manifest.frameSlots;
  let frameSlots = firstSlot;
  const names = new Map<string, string>();

  const callFor = (loop: Loop): Statement[] => {
    const { captured, assigned, key } = localsOf([loop], [frame]);
    if (captured.some(({ type }) => type.lanes > 1)) return [loop];
    const name = names.get(key) ?? `loop_${names.size}`;
    const parameters = [frame, ...captured];
    if (!names.has(key)) {
      names.set(key, name);
      frameSlots = Math.max(frameSlots, firstSlot + assigned.length);
      const body = code.collect(() => {
        code.emit(loop);
        for (const [position, local] of assigned.entries()) handBack(code, frame, firstSlot + position, local);
        code.return(e.constant(status, 0));
      });
      code.functions.push({ name, role: "host", parameters, result: status, body });
    }
    return code.collect(() => {
      const outcome = code.call(name, parameters, status);
      code.if(e.notEqual(outcome, 0), () => code.return(outcome));
      for (const [position, local] of assigned.entries()) {
        code.set(local, handedBack(frame, firstSlot + position, local.type));
      }
    });
  };

  const rewrite = (statement: Statement): Statement[] =>
    isLoop(statement) && isBusy(statement) ? callFor(statement) : [mapBodies(statement, rewrite)];
  const rest = { ...entry, body: entry.body.flatMap(rewrite) };
  const functions = [...module.functions.map((fn) => (fn === entry ? rest : fn)), ...code.functions];
  return { ...module, manifest: { ...module.manifest, frameSlots }, functions };
}
