// The Threefry-2x32 generator with 20 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011).
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { routineName } from "./float.ts";

const rotations = [13, 15, 26, 6, 17, 29, 16, 24];
const keyParity = 0x1bd11bda;

export function randomBits(code: Code, ...[key0, key1, counter0, counter1]: Expression[]): Expression {
  return code.routine(routineName("random_bits", key0.type), { key0, key1, counter0, counter1 }, (given) => {
    const keys = [given.key0, given.key1, code.let(e.xor(e.xor(given.key0, given.key1), keyParity), "key2")];
    const first = code.variable(e.add(given.counter0, keys[0]), "first");
    const second = code.variable(e.add(given.counter1, keys[1]), "second");
    for (let round = 0; round < 20; round++) {
      const by = rotations[round % rotations.length];
      code.set(first, e.add(first, second));
      code.set(second, e.xor(e.or(e.shiftLeft(second, by), e.shiftRightUnsigned(second, 32 - by)), first));
      if (round % 4 === 3) {
        const injection = (round + 1) / 4;
        code.set(first, e.add(first, keys[injection % 3]));
        code.set(second, e.add(second, e.add(keys[(injection + 1) % 3], injection)));
      }
    }
    return e.xor(first, second);
  });
}
