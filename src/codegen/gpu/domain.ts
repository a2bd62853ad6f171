// States contractions as formulas over named loops, so that they are scheduled by the same means as any other kernel.
import type { DType } from "../../base/dtype.ts";
import type { Dim, DimName, Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Reduction, Value } from "../../ir/ops.ts";
import { dtypeOf } from "../../ir/types.ts";
import type { View } from "../kernel/describe.ts";
import { type Formula, type FormulaOf, Formulas, loopName } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";

/** The loops among some positions, in order. */
export const loopsIn = (positions: readonly Dim[]): DimName[] => positions.flatMap((at) => dims.asVariable(at) ?? []);

export class Domain {
  readonly formulas = new Formulas();
  readonly extents = new Map<DimName, Dim>();

  /** `element` is the type in which it computes. */
  constructor(readonly element: DType) {}

  /** The position along a new axis: a loop, or 0 if the axis has one element. */
  axis(extent: Dim): Dim {
    if (dims.equal(extent, 1)) return dims.zero;
    const name = loopName(`c${this.extents.size}`);
    this.extents.set(name, extent);
    return dims.variable(name);
  }

  axes(shape: Shape): Dim[] {
    return shape.map((extent) => this.axis(extent));
  }

  literal(value: number): Formula {
    return this.formulas.make({ kind: "literal", value }, this.element);
  }

  /** For a position that is far from 2^31. */
  index(index: Dim): Formula {
    return this.formulas.make({ kind: "index", index }, "i32");
  }

  /** The result has the type of the last operand. */
  map(name: Elementwise, ...operands: Formula[]): Formula {
    return this.formulas.make({ kind: "map", function: name }, operands[operands.length - 1].dtype, operands);
  }

  compare(name: "equal" | "less" | "lessEqual", a: Formula, b: Formula): Formula {
    return this.formulas.make({ kind: "map", function: name }, "bool", [a, b]);
  }

  convert(x: Formula): Formula {
    return x.dtype === this.element ? x : this.formulas.make({ kind: "convert" }, this.element, [x]);
  }

  place(source: Value, offset: Dim): FormulaOf<"load"> {
    return this.formulas.load(source, dtypeOf(source), offset);
  }

  read({ source, start, strides }: View, index: readonly Dim[]): Formula {
    const offset = dims.add(start, ...index.map((at, axis) => dims.multiply(at, strides[axis])));
    return this.convert(this.place(source, offset));
  }

  reduce(reduction: Reduction, positions: readonly Dim[], body: Formula): Formula {
    const over = loopsIn(positions);
    return over.length === 0 ? body : this.formulas.make({ kind: "reduce", reduction, over }, body.dtype, [body]);
  }

  /** A kernel over these positions with one store. */
  storing(index: readonly Dim[], place: FormulaOf<"load">, value: Formula): Kernel {
    const loops = loopsIn(index);
    return { loops, ordered: 0, extents: this.extents, stores: [{ place, value, depth: loops.length }] };
  }
}
