// What a schedule is given by the host function that it writes into.
import type { Code } from "./loop/code.ts";
import type { Operand } from "./loop/expression.ts";
import type { Expression } from "./loop/ir.ts";
import type { Target } from "./target.ts";

export interface Site {
  readonly code: Code<Target>;
  /**
   * Lends uninitialised, 64-byte aligned memory to what `use` writes. Running out is reported at this site's place.
   * A number of bytes that grows with the operands must be worked out as an `i64`: a `size` of 32 bits could wrap.
   */
  withScratch(bytes: Operand, use: (memory: Expression) => void): void;
}
