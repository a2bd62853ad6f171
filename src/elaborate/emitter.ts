// An IR builder that remembers what is known at compile time about the scalars, texts and boxes that it makes.
//
// An integer that is known as a dimension can be an offset of a view. A condition that is known picks its branch, which
// is more than an optimisation: with static sizes, the other branch may have shapes that make no sense.
import type { LeafType } from "../abi/layout.ts";
import { type Code, DiagnosticError } from "../base/diagnostic.ts";
import { type ComputeType, computeTypeOf, type DType, integerRanges, isFloat, isStoredOnly } from "../base/dtype.ts";
import * as dims from "../dims/dim.ts";
import { type Dim, type DimLike, DimOverflow } from "../dims/dim.ts";
import { integerName, isNatural, type Relation, relationHolds } from "../dims/proposition.ts";
import { Builder, freshSize } from "../ir/builder.ts";
import type { Elementwise } from "../ir/elementwise.ts";
import type { Value } from "../ir/ops.ts";
import { dtypeOf } from "../ir/types.ts";

const relations: Partial<Record<Elementwise, Relation>> = { equal: "==", notEqual: "!=", less: "<", lessEqual: "<=" };

const onSizes: Partial<Record<Elementwise, (a: Dim, b: Dim) => Dim>> = {
  add: (a, b) => dims.add(a, b),
  subtract: dims.subtract,
  multiply: dims.multiply,
  negate: (a) => dims.multiply(a, -1),
  minimum: dims.min,
  maximum: dims.max,
};

/** These differ from the operators of dimensions on negative operands, so only constants are folded. */
const onConstants: Partial<Record<Elementwise, (a: number, b: number) => number>> = {
  divide: (a, b) => (b === 0 ? 0 : (a - (a % b)) / b),
  remainder: (a, b) => (b === 0 ? 0 : a % b),
};

/** Arithmetic such as a hash would grow without end as a polynomial. */
const maxSizeSpelling = 200;

function fits(value: number, dtype: ComputeType): boolean {
  if (dtype === "f32" || dtype === "f64") return true;
  const [least, greatest] = integerRanges[dtype];
  return Number.isSafeInteger(value) && value >= least && value <= greatest;
}

export class Emitter extends Builder {
  private readonly sizes = new WeakMap<Value, Dim>();
  private readonly numbers = new WeakMap<Value, number>();
  private readonly texts = new WeakMap<Value, string>();
  private readonly hidden = new WeakMap<Value, Value>();

  /** How many derivatives enclose the code that is being emitted. */
  derivatives = 0;

  /** Refuses the user's program, at the current place. */
  refuse(code: Code, message: string, ...notes: readonly string[]): never {
    throw new DiagnosticError({ code, severity: "error", message, span: this.span, notes });
  }

  knownSize(value: Value): Dim | undefined {
    return this.sizes.get(value);
  }

  /** A `bool` is 0 or 1. */
  knownNumber(value: Value): number | undefined {
    return this.numbers.get(value);
  }

  knownText(value: Value): string | undefined {
    return this.texts.get(value);
  }

  /** What is in a box. */
  knownContent(value: Value): Value | undefined {
    return this.hidden.get(value);
  }

  /** The same number or text again, if it is known. */
  restated(value: Value): Value | undefined {
    const [number, text] = [this.knownNumber(value), this.knownText(value)];
    if (number !== undefined) return this.scalar(computeTypeOf(dtypeOf(value)), number);
    return text === undefined ? undefined : this.text(text);
  }

  /** An integer scalar as a dimension, which is a new size unless it is known already. */
  sizeOf(value: Value, hint = "n", natural = false): Dim {
    return this.knownSize(value) ?? this.bindSize(value, natural ? freshSize(hint) : integerName(freshSize(hint)));
  }

  /** The same integer, known to equal `size`. It is a new value, since the old one may outlive the size's scope. */
  equalTo(value: Value, size: Dim): Value {
    if (this.knownSize(value)?.key === size.key) return value;
    if (dims.asConstant(size) !== undefined) return this.convert(this.size(size), dtypeOf(value));
    const [alias] = this.emit({ kind: "coerce" }, [value], [value.type]);
    this.sizes.set(alias, size);
    return alias;
  }

  /** `f16` and `bf16` as `f32`; any other type as it is. */
  widen(x: Value): Value {
    return this.convert(x, computeTypeOf(dtypeOf(x)));
  }

  override scalar(dtype: ComputeType, value: number | bigint): Value {
    const result = super.scalar(dtype, value);
    const number = dtype === "f32" ? Math.fround(Number(value)) : Number(value);
    if (fits(number, dtype)) {
      this.numbers.set(result, number);
      if (dtype !== "f32" && dtype !== "f64") this.sizes.set(result, dims.constant(number));
    }
    return result;
  }

  override size(size: DimLike): Value {
    const constant = dims.asConstant(dims.of(size));
    if (constant !== undefined) return this.scalar("i64", constant);
    const result = super.size(size);
    this.sizes.set(result, dims.of(size));
    return result;
  }

  override text(text: string): Value {
    const result = super.text(text);
    this.texts.set(result, text);
    return result;
  }

  override convert(x: Value, dtype: DType): Value {
    if (dtypeOf(x) === dtype) return x;
    const number = this.knownNumber(x);
    if (number !== undefined && !isStoredOnly(dtype) && fits(number, dtype)) {
      // Only floats have a negative zero.
      return this.scalar(dtype, isFloat(dtype) ? number : BigInt(number));
    }
    const result = super.convert(x, dtype);
    const size = this.knownSize(x);
    if (size && dtype === "i64") this.sizes.set(result, size);
    return result;
  }

  override map(name: Elementwise, ...operands: readonly (Value | number)[]): Value {
    const values = operands.filter((operand) => typeof operand !== "number");
    const dtype = dtypeOf(values[0]);
    const sizes = operands.flatMap((operand) => {
      if (typeof operand !== "number") return this.knownSize(operand) ?? [];
      return Number.isSafeInteger(operand) ? dims.constant(operand) : [];
    });
    const size = sizes.length === operands.length ? foldSizes(name, dtype, sizes) : undefined;
    const constant = size && dims.asConstant(size);
    const resultType = name in relations ? "bool" : computeTypeOf(dtype);
    if (constant !== undefined && fits(constant, resultType)) return this.scalar(resultType, constant);
    const negated = name === "negate" && isFloat(dtype) ? this.knownNumber(values[0]) : undefined;
    if (negated !== undefined) return this.scalar(resultType, -negated);
    const result = super.map(name, ...operands);
    if (size && resultType === "i64") this.sizes.set(result, size);
    return result;
  }

  override box(x: Value): Value {
    const result = super.box(x);
    this.hidden.set(result, x);
    return result;
  }

  override unbox(box: Value, type: LeafType): Value {
    const inner = this.knownContent(box);
    return inner ? this.coerce(inner, type) : super.unbox(box, type);
  }
}

/** The exact result of an operation on integers that are known as dimensions, if it has one as a dimension. */
function foldSizes(name: Elementwise, dtype: DType, [a, b = a]: readonly Dim[]): Dim | undefined {
  try {
    const relation = relations[name];
    if (relation) {
      // An arbitrary integer may have wrapped where its polynomial has not.
      const isExact = [...dims.variablesOf(b, dims.variablesOf(a))].every(isNatural);
      const gap = isExact ? dims.asConstant(dims.subtract(a, b)) : undefined;
      return gap === undefined ? undefined : dims.constant(Number(relationHolds[relation](gap)));
    }
    if (name === "not") return dtype === "bool" ? dims.subtract(1, a) : undefined;
    const [left, right] = [dims.asConstant(a), dims.asConstant(b)];
    const fold = onConstants[name];
    if (fold) return left === undefined || right === undefined ? undefined : dims.constant(fold(left, right));
    const size = onSizes[name]?.(a, b);
    return size && size.key.length <= maxSizeSpelling ? size : undefined;
  } catch (error) {
    if (error instanceof DimOverflow) return undefined;
    throw error;
  }
}
