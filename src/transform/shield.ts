// Keeps work that runs where the source would not have run it from spoiling a derivative.
import { isFloat, isStoredOnly } from "../base/dtype.ts";
import type { Builder } from "../ir/builder.ts";
import type { Value } from "../ir/ops.ts";
import { dtypeOf } from "../ir/types.ts";

/**
 * `x`, to which no derivative passes unless the work is wanted. Its cotangent is otherwise 0, but its slope may be
 * infinite, as that of `sqrt(0)` is, and their product is NaN. When derivatives have been taken, this folds away.
 */
export const shield = (b: Builder, isWanted: Value, x: Value): Value =>
  isFloat(dtypeOf(x)) && !isStoredOnly(dtypeOf(x)) ? b.map("select", isWanted, x, b.stopGradient(x)) : x;
