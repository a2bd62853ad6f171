// Rewrites the primitives that have no schedule of their own in terms of those that do.
import { isFloat } from "../../base/dtype.ts";
import * as dims from "../../dims/dim.ts";
import { type Builder, range, rangesAlong } from "../../ir/builder.ts";
import { type Block, type Instruction, readsViews, type Value } from "../../ir/ops.ts";
import { mapBlocks } from "../../ir/traverse.ts";
import { dtypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import type { Graph } from "../kernel/graph.ts";
import { asStencil } from "./stencil.ts";

function replacement(b: Builder, graph: Graph, { op, operands, results: [result] }: Instruction): Value | undefined {
  switch (op.kind) {
    case "pad": {
      const [x, fill] = operands;
      const inside = shapeOf(x).map((size, axis) => range(op.before[axis], size));
      return b.update(b.broadcast(fill, shapeOf(result)), inside, x);
    }
    case "concat": {
      let start = dims.zero;
      return operands.reduce((joined, part) => {
        const place = range(start, shapeOf(part)[op.axis]);
        start = dims.add(start, place.size);
        return b.update(joined, rangesAlong(shapeOf(result), op.axis, place), part);
      }, b.undefined(result.type));
    }
    case "slice": {
      // One element is read at once into a scalar, so that it holds no buffer alive while that is written.
      const shape = shapeOf(result);
      if (shape.length === 0 || !dims.equal(dims.product(shape), 1)) return undefined;
      return b.reshape(b.reshape(b.emit(op, operands, [result.type])[0], []), shape);
    }
    case "update":
      return isScalar(result.type) ? operands[1] : asStencil(b, graph, op, operands);
    case "dot": {
      if (isFloat(dtypeOf(result))) return undefined;
      const rank = shapeOf(result).length;
      const left = b.reshape(operands[0], [...shapeOf(operands[0]), dims.one]);
      const right = b.reshape(operands[1], shapeOf(operands[1]).toSpliced(rank - 2, 0, dims.one));
      return b.reshape(b.reduce("sum", b.map("multiply", left, right), [rank - 1]), shapeOf(result));
    }
    default:
      return undefined;
  }
}

const noBlock: Block = { parameters: [], instructions: [], results: [] };

export function legalize(b: Builder, graph: Graph, block: Block): Block {
  const { instructions } = b.block([], () => {
    for (const instruction of block.instructions) {
      b.span = instruction.span;
      const value = replacement(b, graph, instruction);
      if (value) b.append({ ...instruction, op: { kind: "coerce" }, operands: [value] });
      else {
        // A tiled composite has a schedule, so its meaning is not compiled.
        const rewrite = (inner: Block) => (readsViews(instruction.op) ? noBlock : legalize(b, graph, inner));
        b.append({ ...instruction, op: mapBlocks(instruction.op, rewrite) });
      }
    }
    return [];
  });
  return { ...block, instructions };
}
