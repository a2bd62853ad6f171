// The passes between elaboration and code generation.
import { InternalError } from "../base/invariant.ts";
import { mapFunctions } from "../ir/clone.ts";
import type { Block, IrFunction, Program } from "../ir/ops.ts";
import { verify } from "../ir/verify.ts";
import { expand } from "./expand.ts";
import { Facts } from "./facts.ts";
import { simplify } from "./simplify/index.ts";

type Pass = (source: IrFunction) => Block;

const tidy: Pass = ({ body, span }) => simplify(body, { span, facts: new Facts() });
const expandTransformations: Pass = ({ body }) => expand(body, new Facts());
const lower: Pass = ({ body, span }) => simplify(body, { span, facts: new Facts(), lowers: true });

/** The last `tidy` finds what hoisting and the removal of dead code have uncovered. */
const passes: readonly Pass[] = [tidy, expandTransformations, lower, tidy];

function verifyAfter(stage: string, program: Program): void {
  try {
    verify(program);
  } catch (error) {
    throw error instanceof InternalError ? new InternalError(`after ${stage}: ${error.message}`) : error;
  }
}

/**
 * Gives a program with no `vjp`, `jvp`, `tabulate` or `stopGradient`, and no composite but tiled ones. Throws a
 * `DiagnosticError` where a derivative cannot be taken.
 */
export function transform(source: Program, options: { readonly verify?: boolean } = {}): Program {
  if (options.verify) verifyAfter("elaboration", source);
  return passes.reduce((before, pass) => {
    const after = mapFunctions(before, (each) => ({ ...each, body: pass(each) }));
    if (options.verify) verifyAfter(pass.name, after);
    return after;
  }, source);
}
