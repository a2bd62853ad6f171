// Edits of one line that each break a rule, and the test that must notice each.

export interface Edit {
  readonly kind: "shape" | "derivative" | "fusion" | "bounds";
  /** What goes wrong. */
  readonly name: string;
  readonly file: string;
  /** Text that the file holds exactly once. */
  readonly from: string;
  readonly to: string;
  readonly test: readonly [file: string, partOfTitle: string];
}

export function applied({ name, file, from, to }: Edit, text: string): string {
  const parts = text.split(from);
  if (parts.length !== 2)
    throw new Error(`"${name}" matches ${file} ${parts.length - 1} times: renew test/mutants/edits.ts`);
  return parts.join(to);
}

const edges = "test/soundness/edges.test.ts";
const derivatives = "test/transform/derivatives.test.ts";
const hazards = "test/codegen/hazards.test.ts";

export const edits: readonly Edit[] = [
  {
    kind: "shape",
    name: "a window may be one longer than its input",
    file: "src/shapes/windows.ts",
    from: 'compare(span, "<=", padded)',
    to: 'compare(span, "<=", add(padded, 1))',
    test: [edges, "about windows"],
  },
  {
    kind: "shape",
    name: "groups need not divide the output channels",
    file: "src/shapes/windows.ts",
    from: 'divideEvenly(context, outputs, groups, () => "the groups must divide the output channels")',
    to: 'divideEvenly(context, outputs, 1, () => "the groups must divide the output channels")',
    test: [edges, "about channels"],
  },
  {
    kind: "shape",
    name: "padding may make a transposed convolution's size negative",
    file: "src/shapes/windows.ts",
    from: 'compare(result, ">=", 0)',
    to: 'compare(full, ">=", 0)',
    test: [edges, "about windows"],
  },
  {
    kind: "shape",
    name: "key heads need not divide query heads",
    file: "src/check/library/layers.ts",
    from: "divideEvenly(scope, heads, groups, message)",
    to: "divideEvenly(scope, heads, 1, message)",
    test: [edges, "about attention"],
  },
  {
    kind: "shape",
    name: "top_k refuses to take nothing",
    file: "std/order.qn",
    from: "index<C>[..B, K]) where K <= C {",
    to: "index<C>[..B, K]) where K <= C, K >= 1 {",
    test: [edges, "sizes that must divide"],
  },
  {
    kind: "shape",
    name: "a pattern may name more axes than there are",
    file: "src/shapes/patterns.ts",
    from: "extra < -1",
    to: "extra < -2",
    test: [edges, "the ranks that a pattern takes"],
  },
  {
    kind: "derivative",
    name: "a remainder rounds a small negative quotient down",
    file: "src/transform/reverse/elements.ts",
    from: 'b.map("less", ratio, 0), b.map("ceil"',
    to: 'b.map("less", ratio, -1), b.map("ceil"',
    test: [derivatives, "remainder has the right slope"],
  },
  {
    kind: "derivative",
    name: "a product's second derivative is wrong at a zero",
    file: "src/transform/reverse/axes.ts",
    from: 'b.map("equal", otherZeros, 1)',
    to: 'b.map("equal", otherZeros, 2)',
    test: [derivatives, "a product has the right second"],
  },
  {
    kind: "derivative",
    name: "a maximum passes nothing to a NaN",
    file: "src/transform/reverse/axes.ts",
    from: 'b.map("or", isExtreme, isNan)',
    to: 'b.map("or", isExtreme, isExtreme)',
    test: [derivatives, "a shared max that is NaN"],
  },
  {
    kind: "derivative",
    name: "slices are joined that do not cover the other axes",
    file: "src/transform/reverse/cotangents.ts",
    from: "isUnit(step) && (k === axis || dims.equal(size, shape[k]))",
    to: "isUnit(step)",
    test: [derivatives, "slices that tile one axis"],
  },
  {
    kind: "derivative",
    name: "a loop reads its tape as if it started at 0",
    file: "src/transform/reverse/control.ts",
    from: "dims.subtract(position, from)",
    to: "dims.subtract(position, 0)",
    test: [derivatives, "carried values that swap"],
  },
  {
    kind: "derivative",
    name: "a loop that skips the first layer leaves its gradient unwritten",
    file: "src/transform/reverse/control.ts",
    from: "|| !dims.equal(from, 0)) return false",
    to: "|| false) return false",
    test: [derivatives, "takes only some"],
  },
  {
    kind: "fusion",
    name: "a read rises above its assertion",
    file: "src/codegen/plan/fusion.ts",
    from: '["assert", "bindSize", "effect", "call"].includes(work.instruction.op.kind)',
    to: '["bindSize", "effect", "call"].includes(work.instruction.op.kind)',
    test: [hazards, "above an assertion"],
  },
  {
    kind: "fusion",
    name: "a read sinks below a write",
    file: "src/codegen/plan/fusion.ts",
    from: 'return work.kind === "write";',
    to: "return false;",
    test: [hazards, "below a write"],
  },
  {
    kind: "fusion",
    name: "kernels join although one reads what other points compute",
    file: "src/codegen/plan/fusion.ts",
    from: "mustStore.length > 0 || crossesPoints || isTooLarge",
    to: "mustStore.length > 0 || isTooLarge",
    test: [hazards, "compute again, for other points"],
  },
  {
    kind: "fusion",
    name: "an element is taken out of a place that is not set again",
    file: "src/codegen/plan/vacating.ts",
    from: "operands[0] === sequence && dims.equal(op.index, read.op.index)",
    to: "operands[0] === sequence",
    test: [hazards, "is set after"],
  },
  {
    kind: "fusion",
    name: "a strided update is taken for a stencil",
    file: "src/codegen/plan/stencil.ts",
    from: "dims.equal(step, 1) && dims.asConstant(start) !== undefined &&",
    to: "dims.asConstant(start) !== undefined &&",
    test: [hazards, "a stencil over"],
  },
  {
    kind: "fusion",
    name: "an index that reaches the next row stays in its own",
    file: "src/codegen/kernel/axes.ts",
    from: "room >= 1",
    to: "room >= 0",
    test: [hazards, "a flattened transpose"],
  },
  {
    kind: "bounds",
    name: "a slice may start at -1",
    file: "src/check/expressions/subscripts.ts",
    from: 'claim: compare(start, ">=", 0)',
    to: 'claim: compare(start, ">=", -1)',
    test: [edges, "about a slice"],
  },
  {
    kind: "bounds",
    name: "a slice may start one past its end",
    file: "src/check/expressions/subscripts.ts",
    from: 'compare(start, "<=", end)',
    to: 'compare(start, "<=", add(end, 1))',
    test: [edges, "about a slice"],
  },
  {
    kind: "bounds",
    name: "a difference of indices is thought never to be as small as it can be",
    file: "src/check/values/arithmetic.ts",
    from: "[subtract(a[0], b[1]), subtract(a[1], b[0])]",
    to: "[subtract(a[0], b[0]), subtract(a[1], b[0])]",
    test: [edges, "arithmetic on tensors"],
  },
  {
    kind: "bounds",
    name: "a remainder is thought never to be negative",
    file: "src/check/values/arithmetic.ts",
    from: "between(subtract(1, b), subtract(b, 1))",
    to: "between(0, subtract(b, 1))",
    test: [edges, "arithmetic on one index"],
  },
  {
    kind: "bounds",
    name: "a cast to an index is not checked at the bound itself",
    file: "src/check/expressions/casts.ts",
    from: 'compare(each, "<", bound)',
    to: 'compare(each, "<=", bound)',
    test: [edges, "a check at run time"],
  },
  {
    kind: "bounds",
    name: "a check at run time lets -1 through",
    file: "src/elaborate/rules/effects.ts",
    from: 'b.map("lessEqual", 0, x)',
    to: 'b.map("lessEqual", -1, x)',
    test: [edges, "a check at run time"],
  },
];
