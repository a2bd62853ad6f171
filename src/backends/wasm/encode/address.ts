// Splits an address into a part that is computed and a constant that a load or a store adds for nothing.
import * as e from "../../../codegen/loop/expression.ts";
import type { Access, Expression } from "../../../codegen/loop/ir.ts";
import { addresses } from "../layout.ts";

export interface Address {
  readonly base: Expression;
  readonly displacement: number;
}

/** Neighbouring accesses come out with equal bases, which the engine then computes once. */
function separate(x: Expression): Address {
  if (x.kind === "constant") return { base: e.constant(x.type, 0), displacement: Number(x.value) };
  const whole = { base: x, displacement: 0 };
  if (x.kind !== "operator") return whole;
  const [left, right] = x.operands;
  switch (x.operator) {
    case "add":
    case "subtract":
    case "offset": {
      const [a, b] = [separate(left), separate(right)];
      const base = { add: e.add, subtract: e.subtract, offset: e.offset }[x.operator](a.base, b.base);
      return { base, displacement: a.displacement + (x.operator === "subtract" ? -b.displacement : b.displacement) };
    }
    case "multiply": {
      const factor = e.known(right) ?? e.known(left);
      if (factor === undefined) return whole;
      const { base, displacement } = separate(right.kind === "constant" ? left : right);
      return { base: e.multiply(base, factor), displacement: displacement * factor };
    }
    default:
      return whole;
  }
}

export function addressOf({ stored, pointer, index }: Access): Address {
  const whole = e.elementAddress(stored, pointer, index);
  const { base, displacement } = separate(whole);
  // Wasm adds a displacement without wrapping, so it must be neither negative nor larger than the address.
  if (displacement >= 0 && displacement <= addresses.heap) return { base, displacement };
  return { base: e.offset(base, displacement), displacement: 0 };
}
