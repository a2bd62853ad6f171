// One function's values as fusion sees them: each is either stored, or is computed afresh inside the kernels that use it.

import type { Block, Instruction, OpKind, Value } from "../../ir/ops.ts";
import { instructionsIn } from "../../ir/traverse.ts";
import { isScalar } from "../../ir/types.ts";

const viewKinds = ["reshape", "coerce", "permute", "broadcast", "slice", "window"] as const;
const computedKinds = ["iota", "size", "map", "convert", "gather", "reduce"] as const;

export type FusibleKind = (typeof viewKinds)[number] | (typeof computedKinds)[number] | "constant";

const views: ReadonlySet<OpKind> = new Set(viewKinds);
const fusible: ReadonlySet<OpKind> = new Set([...viewKinds, ...computedKinds]);

export const isView = ({ op }: Instruction): boolean => views.has(op.kind);

export function isFusible({ op, results }: Instruction): boolean {
  if (op.kind === "constant") return isScalar(results[0].type);
  return fusible.has(op.kind);
}

export class Graph {
  private readonly definitions = new Map<Value, Instruction>();
  private readonly stored = new Set<Value>();

  constructor(body: Block) {
    for (const instruction of instructionsIn(body)) {
      if (!isFusible(instruction)) continue;
      const [result] = instruction.results;
      this.definitions.set(result, instruction);
      // The host function computes each scalar once, in its place in the program.
      if (isScalar(result.type) && instruction.operands.length > 0) this.stored.add(result);
    }
  }

  get storedCount(): number {
    return this.stored.size;
  }

  /** The instruction that defines a value, if a kernel can compute it. */
  definitionOf(value: Value): Instruction | undefined {
    return this.definitions.get(value);
  }

  /** The same, unless the value is read from where it is stored. */
  fusedDefinitionOf(value: Value): Instruction | undefined {
    return this.stored.has(value) ? undefined : this.definitions.get(value);
  }

  /** The value whose memory this one shares, element for element. */
  storageOf(value: Value): Value {
    const definition = this.definitions.get(value);
    if (definition?.op.kind !== "reshape" && definition?.op.kind !== "coerce") return value;
    const [source] = definition.operands;
    return isScalar(value.type) || isScalar(source.type) ? value : this.storageOf(source);
  }

  /** The value that this one is a view of. */
  baseOf(value: Value): Value {
    const definition = this.fusedDefinitionOf(value);
    return definition && isView(definition) ? this.baseOf(definition.operands[0]) : value;
  }

  /** Decides that a value is kept in memory, and gives the value that owns that memory. */
  store(value: Value): Value {
    const storage = this.storageOf(value);
    if (this.definitions.has(storage)) this.stored.add(storage);
    return storage;
  }
}
