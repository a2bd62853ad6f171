// Expands `jvp`.
import type { Builder } from "../ir/builder.ts";
import { Cloner } from "../ir/clone.ts";
import type { Block, Value } from "../ir/ops.ts";
import { expandVjp, linearize } from "./reverse/index.ts";

/**
 * Forward mode needs no rules of its own. The backward pass is the linear map `Jᵀ`, so its own backward pass is `J`.
 * Where a linear map is taken does not matter: the results stand in for the cotangents, and `Jᵀ` itself is dead code.
 */
export function expandJvp(b: Builder, body: Block, operands: readonly Value[]): Value[] {
  const [primals, tangents] = [operands.slice(0, body.parameters.length), operands.slice(body.parameters.length)];
  const { forward, backward } = linearize(b, body, body.results.length);
  const cloner = new Cloner(b);
  const results = cloner.inline(forward, primals);
  const transposed = expandVjp(b, cloner.block(backward), [...results, ...tangents]);
  return [...results, ...transposed.slice(primals.length)];
}
