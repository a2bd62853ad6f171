// Parts a program's run-time checks from its work. On a GPU a check is a wait, which should not cut the work in two.
import { nothing } from "../abi/effect.ts";
import type { Block, Instruction, Program, Value } from "../ir/ops.ts";
import { capturesOf, hasEffects, instructionsIn, usesOf } from "../ir/traverse.ts";

export interface Parted {
  /** Means what the whole did, provided that the checks hold. */
  readonly work: Program;
  /** Computes again what the checks look at, and gives nothing. `taken` are the positions of its parameters in the whole. */
  readonly checks?: { readonly program: Program; readonly taken: readonly number[] };
}

/** The instructions that are `wanted`, and those that they or the results need. */
function sliced(block: Block, wanted: (instruction: Instruction) => boolean): Block {
  const needed = new Set<Value>(block.results);
  const kept = block.instructions.toReversed().filter((instruction) => {
    const isKept = wanted(instruction) || instruction.results.some((result) => needed.has(result));
    if (isKept) for (const value of usesOf(instruction).values) needed.add(value);
    return isKept;
  });
  return { ...block, instructions: kept.reverse() };
}

/** For an entry whose parameters are tensors. One with other effects stays whole, since they must not happen twice. */
export function partChecks(program: Program): Parted {
  const { entry, signature } = program;
  const { body } = entry;
  const isCheck = (instruction: Instruction) => instruction.results.length === 0 && hasEffects(instruction);
  const mustStayWhole = [...instructionsIn(body)].some(({ op }) => op.kind === "effect" || op.kind === "call");
  const last = body.instructions.findLastIndex(
    (instruction) => instruction.op.kind !== "bindSize" && isCheck(instruction),
  );
  if (mustStayWhole || last < 0) return { work: program };

  const bindsSize = ({ op }: Instruction) => op.kind === "bindSize";
  const others = body.instructions.filter((instruction) => bindsSize(instruction) || !isCheck(instruction));
  const work = sliced({ ...body, instructions: others }, (each) => bindsSize(each) || hasEffects(each));
  const checking = sliced(
    { parameters: [], instructions: body.instructions.slice(0, last + 1), results: [] },
    (each) => bindsSize(each) || isCheck(each),
  );
  const { values } = capturesOf(checking);
  const taken = body.parameters.flatMap((parameter, position) => (values.has(parameter) ? [position] : []));
  const checks: Program = {
    ...program,
    signature: { ...signature, parameters: taken.map((position) => signature.parameters[position]), result: nothing },
    entry: { ...entry, body: { ...checking, parameters: taken.map((position) => body.parameters[position]) } },
  };
  return { work: { ...program, entry: { ...entry, body: work } }, checks: { program: checks, taken } };
}
