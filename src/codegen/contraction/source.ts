// Reads an operand's elements as the type that a contraction computes in. Half-width ones are widened in registers.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Stored } from "../loop/ir.ts";
import { type Half, widen } from "../math/half.ts";

export type Element = "f32" | "f64";

export class Source {
  readonly lanes: number;
  readonly elementBytes: number;
  readonly isHalf: boolean;
  private readonly stored: Stored;

  constructor(
    readonly code: Code,
    readonly held: Element | Half,
  ) {
    this.stored = held === "f32" || held === "f64" ? held : "u16";
    this.elementBytes = e.storedBytes[this.stored];
    this.isHalf = this.stored === "u16";
    this.lanes = code.lanes(held === "f64" ? "f64" : "f32");
  }

  at(pointer: Expression, index: Operand): Expression {
    return e.elementAddress(this.stored, pointer, index);
  }

  scalar(pointer: Expression, index: Operand): Expression {
    return this.widened(e.load(this.stored, pointer, index));
  }

  vector(pointer: Expression, index: Operand, count?: Operand): Expression {
    return this.widened(e.load(this.stored, pointer, index, this.lanes, count));
  }

  private widened(loaded: Expression): Expression {
    return this.held === "f16" || this.held === "bf16" ? widen(this.code, loaded, this.held) : loaded;
  }
}
