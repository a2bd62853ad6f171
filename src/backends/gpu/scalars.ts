// Computes on the host's scalars, with the interpreter's own arithmetic.
import type { ScalarLine } from "../../abi/device-program.ts";
import { arrayTypes, type Elements, isFloat } from "../../base/dtype.ts";
import { invariant, unreachable } from "../../base/invariant.ts";
import { isElementwise } from "../../ir/elementwise.ts";
import {
  type Cells,
  convertElement,
  elementFunction,
  readElement,
  writeElement,
} from "../../ir/interpreter/elements.ts";
import { type Frame, remembering, sizeOf } from "./frame.ts";
import type { Scalar } from "./references.ts";

/** Each line has a cell of its own type, which rounds and wraps what is put in it. */
export function computation(lines: readonly ScalarLine[]): (frame: Frame) => Scalar {
  const cells: Elements[] = lines.map(({ dtype }) => new arrayTypes[dtype](1));
  const read = (line: number) => readElement(lines[line].dtype, cells[line], 0);
  const steps = lines.flatMap((line, position): ((frame: Frame) => void) | [] => {
    const { dtype } = line;
    const cell: Cells = cells[position];
    const stored = dtype === "i64" ? BigInt : Number;
    switch (line.kind) {
      case "literal":
        cell[0] = stored(line.value);
        return [];
      case "register":
        return (frame) => {
          cell[0] = stored(frame.scalar(line.register));
        };
      case "size": {
        const [size, element] = [sizeOf(line.size), isFloat(dtype) ? Number : BigInt];
        return (frame) => writeElement(dtype, cell, 0, element(size(frame)));
      }
      case "map": {
        const { function: name, operands } = line;
        invariant(isElementwise(name), `there is no function ${name}`);
        const apply = elementFunction(name, lines[operands[operands.length - 1]].dtype);
        return () => writeElement(dtype, cell, 0, apply(...operands.map(read)));
      }
      case "convert":
        return () => writeElement(dtype, cell, 0, convertElement(read(line.operand), dtype));
      default:
        return unreachable(line);
    }
  });
  const result = cells[cells.length - 1];
  const compute = (frame: Frame) => {
    for (const step of steps) step(frame);
    return result[0];
  };
  const sizes = lines.flatMap((line) => (line.kind === "size" ? line.size : []));
  return lines.some(({ kind }) => kind === "register") ? compute : remembering(sizes, compute);
}
