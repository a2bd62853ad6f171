// Expands `tabulate`, `vjp` and `jvp`, innermost first, so that each of them meets only plain ops and they nest freely.
import { Builder } from "../ir/builder.ts";
import type { Block, Instruction, Op, OpOf, Value } from "../ir/ops.ts";
import { blocksOf, instructionsIn, mapBlocks } from "../ir/traverse.ts";
import { expandTabulate } from "./batch/index.ts";
import { expandJvp, expandVjp } from "./derivatives.ts";
import type { Facts } from "./facts.ts";
import { simplify } from "./simplify/index.ts";

type Transformation = OpOf<"tabulate" | "vjp" | "jvp">;

const isTransformation = (op: Op): op is Transformation =>
  op.kind === "tabulate" || op.kind === "vjp" || op.kind === "jvp";

const holdsTransformation = (block: Block): boolean =>
  [...instructionsIn(block)].some(({ op }) => isTransformation(op));

function expansionOf(b: Builder, op: Transformation, { operands, results, span }: Instruction, facts: Facts): Value[] {
  const tidied = (body: Block): Block => simplify(body, { span, facts: facts.inside(op) });
  const body = holdsTransformation(op.body) ? tidied(expand(op.body, facts.inside(op))) : op.body;
  if (op.kind === "tabulate") return expandTabulate(b, { ...op, body }, results, facts);
  return (op.kind === "vjp" ? expandVjp : expandJvp)(b, body, operands);
}

function expandInstruction(instruction: Instruction, facts: Facts): readonly Instruction[] {
  const { op, results, span } = instruction;
  if (op.kind !== "undefined") facts.learn(results);
  if (blocksOf(op).length === 0) return [instruction];
  if (!isTransformation(op)) return [{ ...instruction, op: mapBlocks(op, (inner) => expand(inner, facts.inside(op))) }];
  const b = new Builder(span);
  const expansion = b.block([], () => expansionOf(b, op, instruction, facts));
  // The instructions that follow still name the old results, so these are defined again.
  const renamings = results.map(
    (result, k): Instruction => ({ op: { kind: "coerce" }, operands: [expansion.results[k]], results: [result], span }),
  );
  return [...expansion.instructions, ...renamings];
}

export function expand(block: Block, facts: Facts): Block {
  facts.learn(block.parameters);
  return { ...block, instructions: block.instructions.flatMap((instruction) => expandInstruction(instruction, facts)) };
}
