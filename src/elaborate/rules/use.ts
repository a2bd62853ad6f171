// One use of an intrinsic or of a primitive: what its rule is given.
import type { DType } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import type { Expression } from "../../check/tree.ts";
import type { Type } from "../../check/types/type.ts";
import type { Dim, Shape } from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { shapeOf } from "../../ir/types.ts";
import { type Datum, leafOf } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import type { Frame } from "../frame.ts";
import { tensorOf } from "../layout.ts";

/** Gives the result's leaves. A tensor may be of a wider element type, and its sizes may be spelled differently. */
export type Rule = (use: Use, b: Emitter) => Value | readonly Value[];

const plainName = (name: string): string => name.replace(/^\.\.\.|\?$/, "");

export class Use {
  constructor(
    readonly frame: Frame,
    /** Of the result. */
    readonly type: Type,
    private readonly names: readonly string[],
    private readonly operands: readonly (Datum | undefined)[],
    private readonly sources: readonly (Expression | undefined)[],
  ) {}

  run(rule: Rule): readonly Value[] {
    const result = rule(this, this.frame.b);
    return "type" in result ? [result] : result;
  }

  /** Of a result that is a tensor. */
  get shape(): Shape {
    return tensorOf(this.type).shape;
  }

  get dtype(): DType {
    return tensorOf(this.type).dtype;
  }

  private position(name: string): number {
    const position = this.names.findIndex((candidate) => plainName(candidate) === name);
    return present(position < 0 ? undefined : position, `operand ${name}`);
  }

  optional(name: string): Datum | undefined {
    return this.operands[this.position(name)];
  }

  datum(name: string): Datum {
    return present(this.optional(name), `operand ${name}`);
  }

  /** This operand and all those after it. */
  rest(name: string): Datum[] {
    return this.operands.slice(this.position(name)).filter((operand) => operand !== undefined);
  }

  /** The operand as it was written. */
  source(name: string): Expression | undefined {
    return this.sources[this.position(name)];
  }

  /** A tensor as it is stored, for moving it. */
  stored(name: string): Value {
    return leafOf(this.datum(name));
  }

  /** A tensor of a type that arithmetic is done in. */
  tensor(name: string): Value {
    return this.frame.b.widen(this.stored(name));
  }

  optionalTensor(name: string): Value | undefined {
    return this.optional(name) && this.tensor(name);
  }

  size(name: string): Dim {
    return this.frame.b.sizeOf(this.stored(name), name, true);
  }

  text(name: string): string {
    return present(this.frame.b.knownText(this.stored(name)), `literal ${name}`);
  }

  flag(name: string): boolean {
    return this.constant(this.stored(name), `\`${name}\``) !== 0;
  }

  private constant(value: Value, what: string): number {
    const { b } = this.frame;
    return b.knownNumber(value) ?? b.refuse("E1305", `${what} must be known at compile time`);
  }

  /** Axes of `x`, counted from its first. */
  axes(name: string, x: Value): number[] {
    return this.datum(name).leaves.map((leaf) => {
      const axis = this.constant(leaf, "an axis");
      const rank = shapeOf(x).length;
      // A generic axis passes the checker at any value in code that cannot be reached, where everything is proved.
      if (axis < -rank || axis >= rank) this.frame.b.refuse("E1302", `axis ${axis} is out of range for rank ${rank}`);
      return axis < 0 ? axis + rank : axis;
    });
  }

  axis(name: string, x: Value): number {
    return this.axes(name, x)[0];
  }
}
