// The register tile for one element type on one target, and the small forms that all contraction schedules share.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import type { Target } from "../target.ts";
import { type Element, Source } from "./source.ts";

export const cacheLineBytes = 64;

/** A *strip* is a few rows of the left operand, a *panel* a few vectors of columns of the right. Together they make a tile. */
export class Tiling extends Source {
  readonly stripRows: number;
  readonly panelVectors: number;
  readonly panelColumns: number;
  /** How many elements the first and the second level of cache hold. */
  readonly cacheElements: readonly [number, number];

  constructor(
    code: Code<Target>,
    readonly element: Element,
  ) {
    super(code, element);
    const { vectorRegisters, fusedMultiplyAdd, cacheBytes } = code.target;
    this.panelVectors = vectorRegisters >= 32 ? 4 : 2;
    // Beside the sums live one row of the panel and one element of the strip. A target that cannot fuse also needs
    // the product, and is likely Wasm, whose engines keep some registers to themselves.
    const forSums = vectorRegisters - this.panelVectors - (fusedMultiplyAdd ? 1 : 4);
    // Each row needs an address register, and x86 has few.
    this.stripRows = forSums >= 6 * this.panelVectors ? 6 : 4;
    this.panelColumns = this.panelVectors * this.lanes;
    this.cacheElements = [cacheBytes[0] / this.elementBytes, cacheBytes[1] / this.elementBytes];
  }

  /** Calls the routine of this name for this element type. */
  routine<Name extends string>(
    name: string,
    operands: Record<Name, Operand>,
    write: (parameters: Record<Name, Local>) => void,
  ): void {
    this.code.routine(`${name}_${this.element}`, operands, (parameters) => {
      write(parameters);
    });
  }

  bytes(elements: Operand): Expression {
    return e.multiply(elements, this.elementBytes);
  }

  zero(lanes = this.lanes): Expression {
    return e.constant(e.typeOf(this.element, lanes), 0);
  }

  store(pointer: Expression, index: Operand, value: Expression, count?: Operand): void {
    this.code.store(this.element, pointer, index, value, count);
  }

  /** Writes `body` twice: for the whole vectors of `length` elements, and with a `count` for the rest. */
  forVectors(length: Operand, body: (index: Expression, count?: Expression) => void): void {
    const { code } = this;
    const whole = code.let(e.and(length, -this.lanes), "whole");
    code.for(0, whole, this.lanes, (index) => body(index));
    code.if(e.less(whole, length), () => body(whole, code.let(e.subtract(length, whole), "count")));
  }
}

export const truth = (value: boolean): Expression => e.constant(e.typeOf("bool"), Number(value));

/** Is constant as soon as one condition is known to fail, so that the code that it guards is not written. */
export function all(...conditions: readonly Expression[]): Expression {
  if (conditions.some((condition) => e.known(condition) === 0)) return truth(false);
  const open: Expression[] = conditions.filter((condition) => condition.kind !== "constant");
  return open.length === 0 ? truth(true) : open.reduce((a, b) => e.and(a, b));
}

/** Is constant as soon as one condition is known to hold. */
export const some = (...conditions: readonly Expression[]): Expression => e.not(all(...conditions.map(e.not)));

export const product = (...factors: readonly Operand[]): Expression =>
  factors.reduce<Expression>((a, b) => e.multiply(a, b), e.size(1));

export const sum = (...terms: readonly Operand[]): Expression =>
  terms.reduce<Expression>((a, b) => e.add(a, b), e.size(0));

export const clamp = (value: Operand, least: Operand, most: Operand): Expression => e.max(e.min(value, most), least);
