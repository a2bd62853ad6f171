// The reference interpreter as a back end.
import { interpret } from "../../ir/interpreter/index.ts";
import type { Program } from "../../ir/ops.ts";
import type { Effects } from "../../runtime/effects.ts";
import type { Executable } from "../../runtime/executable.ts";
import { hostExecutable } from "./executable.ts";

export const interpreted = (program: Program, effects: Effects): Executable =>
  hostExecutable(program.signature, (sizes, leaves, given) => [
    ...interpret(
      program,
      sizes,
      leaves,
      (effect, effectSizes, operands) => effects.perform(effect, effectSizes, operands),
      given,
    ),
  ]);
