// What is checked once every body has its types.
import { checkLinearity } from "../linearity.ts";
import type { Scope } from "../scope.ts";
import type { Expression, FunctionDefinition } from "../tree.ts";

export function analyze(scope: Scope, bodies: ReadonlyMap<FunctionDefinition, Expression>): void {
  for (const [definition, body] of bodies) checkLinearity(scope, definition, body);
}
