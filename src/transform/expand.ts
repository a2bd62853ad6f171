// Expands `tabulate`, `vjp` and `jvp`, innermost first, so that each of them meets only plain ops and they nest freely.
// Loops whose turns are independent are batched on the way.
import { Builder } from "../ir/builder.ts";
import type { Block, Instruction, Value } from "../ir/ops.ts";
import { blocksOf, mapBlocks } from "../ir/traverse.ts";
import { expandLoop, mayBeIndependent } from "./batch/loops.ts";
import { expandTabulate } from "./batch/tabulate.ts";
import type { Facts } from "./facts.ts";
import { expandJvp } from "./forward.ts";
import { expandVjp } from "./reverse/index.ts";
import { simplify } from "./simplify/index.ts";

/** Emits what takes the place of an instruction, if anything does. `isUntidy` if something in it was just expanded. */
function expansionOf(
  b: Builder,
  { op, operands, results, span }: Instruction,
  facts: Facts,
  isUntidy: boolean,
): Value[] | undefined {
  const tidy = (body: Block): Block => simplify(body, { span, facts: facts.inside(op) });
  const tidied = (body: Block): Block => (isUntidy ? tidy(body) : body);
  switch (op.kind) {
    case "tabulate":
      return expandTabulate(b, { ...op, body: tidied(op.body) }, results, facts);
    case "for":
      return !op.isOrdered && mayBeIndependent(op.body)
        ? expandLoop(b, { ...op, body: tidied(op.body) }, operands, facts, tidy)
        : undefined;
    case "vjp":
      return expandVjp(b, tidied(op.body), operands);
    case "jvp":
      return expandJvp(b, tidied(op.body), operands);
    default:
      return undefined;
  }
}

function expandInstruction(source: Instruction, facts: Facts): readonly Instruction[] {
  const { op, results, span } = source;
  if (op.kind !== "undefined") facts.learn(results);
  if (blocksOf(op).length === 0) return [source];
  const inner = mapBlocks(op, (block) => expand(block, facts.inside(op)));
  const isChanged = blocksOf(inner).some((block, k) => block !== blocksOf(op)[k]);
  const instruction = isChanged ? { ...source, op: inner } : source;
  const b = new Builder(span);
  let copies: Value[] | undefined;
  const { instructions } = b.block([], () => {
    copies = expansionOf(b, instruction, facts, isChanged);
    return [];
  });
  // The instructions that follow still name the old results, so these are defined again.
  const renamings = copies?.map(
    (copy, k): Instruction => ({ op: { kind: "coerce" }, operands: [copy], results: [results[k]], span }),
  );
  return renamings ? [...instructions, ...renamings] : [instruction];
}

/** Gives the block itself if there is nothing to expand. */
export function expand(block: Block, facts: Facts): Block {
  facts.learn(block.parameters);
  const instructions = block.instructions.flatMap((instruction) => expandInstruction(instruction, facts));
  const isSame =
    instructions.length === block.instructions.length &&
    instructions.every((each, k) => each === block.instructions[k]);
  return isSame ? block : { ...block, instructions };
}
