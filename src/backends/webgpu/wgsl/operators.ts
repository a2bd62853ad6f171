// The loop IR's constants and operators on scalars, as WGSL.
import { InternalError, present } from "../../../base/invariant.ts";
import { narrowReach, type Operator } from "../../../codegen/loop/ir.ts";
import { tooLargeSize, type ValueType } from "../shader.ts";

const bits = new DataView(new ArrayBuffer(8));
const word = (byte: number): string => `0x${bits.getUint32(byte).toString(16)}u`;

/** The driver is shown no float that it could fold: it would take `x * 0` for 0, and `x / 3` for `x * (1 / 3)`. */
function singleText(value: number): string {
  if (!Object.is(value, 0) && !(Math.abs(value) >= 2 ** -126 && Math.abs(value) < 2 ** 127)) {
    bits.setFloat32(0, value);
    return `f32_from_bits(${word(0)})`;
  }
  const candidates = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return `f32_opaque(${candidates.find((candidate) => Math.fround(candidate) === value)}f)`;
}

export function constantText(type: ValueType, value: number | bigint): string {
  if (type === "bool") return value ? "true" : "false";
  if (type === "f32") return singleText(Number(value));
  if (type === "size" && Math.abs(Number(value)) > narrowReach) tooLargeSize(value);
  // The least `i32` has no literal, since a minus sign is an operator.
  if (type === "i32" || type === "size") return value < 0 ? `i32(${value})` : `${value}i`;
  if (type === "f64") bits.setFloat64(0, Number(value));
  else bits.setBigInt64(0, BigInt(value));
  return `vec2u(${word(4)}, ${word(0)})`;
}

/** `size` is `i32` here. */
type Kind = Exclude<ValueType, "size">;
type Form = (...operands: string[]) => string;
type Forms = Partial<Record<Kind, Form>>;

const kindOf = (type: ValueType): Kind => (type === "size" ? "i32" : type);

const call =
  (name: string): Form =>
  (...operands) =>
    `${name}(${operands.join(", ")})`;

const each = (form: (kind: Kind) => Form, kinds: readonly Kind[]): Forms =>
  Object.fromEntries(kinds.map((kind) => [kind, form(kind)]));

const infix = (sign: string, ...kinds: Kind[]): Forms => each(() => (a, b) => `(${a} ${sign} ${b})`, kinds);
const builtIn = (name: string, ...kinds: Kind[]): Forms => each(() => call(name), kinds);
const ours = (name: string, ...kinds: Kind[]): Forms => each((kind) => call(`${kind}_${name}`), kinds);

const ofFloats = (name: string, builtInName = name): Forms => ({
  ...builtIn(builtInName, "f32"),
  ...ours(name, "f64"),
});
const extreme = (name: string): Forms => ({ ...builtIn(name, "i32"), ...ours(name, "i64", "f32", "f64") });
const comparison = (sign: string, name: string): Forms => ({
  ...infix(sign, "i32"),
  ...ours(name, "i64", "f32", "f64"),
});

type Lanewise = Exclude<Operator, "select" | "convert" | "reinterpret" | "splat" | "build" | "any" | "offset">;

/** By the type of the first operand. */
const forms: Record<Lanewise, Forms> = {
  add: { ...infix("+", "i32", "f32"), ...ours("add", "i64", "f64") },
  subtract: { ...infix("-", "i32"), ...ours("subtract", "i64", "f32", "f64") },
  multiply: { ...infix("*", "i32", "f32"), ...ours("multiply", "i64", "f64") },
  negate: { i32: (a) => `(-${a})`, ...ours("negate", "i64", "f32", "f64") },
  divide: { ...infix("/", "i32", "f32"), ...ours("divide", "i64", "f64") },
  remainder: { ...infix("%", "i32"), ...ours("remainder", "i64") },
  min: extreme("min"),
  max: extreme("max"),
  multiplyAdd: { ...builtIn("fma", "f32"), f64: (a, b, c) => `f64_add(f64_multiply(${a}, ${b}), ${c})` },
  abs: ofFloats("abs"),
  sqrt: ofFloats("sqrt"),
  floor: ofFloats("floor"),
  ceil: ofFloats("ceil"),
  round: ofFloats("round"),
  and: infix("&", "bool", "i32", "i64"),
  or: infix("|", "bool", "i32", "i64"),
  xor: { ...infix("!=", "bool"), ...infix("^", "i32", "i64") },
  not: { bool: (a) => `(!${a})`, ...each(() => (a) => `(~${a})`, ["i32", "i64"]) },
  shiftLeft: { i32: (a, by) => `(${a} << u32(${by}))`, i64: (a, by) => `i64_shift_left(${a}, u32(${by}))` },
  shiftRight: { i32: (a, by) => `(${a} >> u32(${by}))`, i64: (a, by) => `i64_shift_right(${a}, u32(${by}))` },
  shiftRightUnsigned: {
    i32: (a, by) => `i32(u32(${a}) >> u32(${by}))`,
    i64: (a, by) => `u64_shift_right(${a}, u32(${by}))`,
  },
  equal: comparison("==", "equal"),
  notEqual: {
    ...infix("!=", "i32"),
    ...each((kind) => (a, b) => `(!${kind}_equal(${a}, ${b}))`, ["i64", "f32", "f64"]),
  },
  less: comparison("<", "less"),
  lessEqual: comparison("<=", "less_equal"),
};

function converted(x: string, from: Kind, to: Kind): string {
  const isNative = (kind: Kind) => kind !== "i64" && kind !== "f64";
  if (from === to) return x;
  if (isNative(from) && isNative(to)) return `${to}(${x})`;
  if (from === "bool") return converted(`i32(${x})`, "i32", to);
  if ([from, to].includes("i32") && [from, to].includes("f64")) return converted(converted(x, from, "i64"), "i64", to);
  return `${to}_from_${from}(${x})`;
}

/** `from` is the type of the first operand, and `to` that of the result. */
export function operatorText(operator: Operator, from: ValueType, to: ValueType, operands: readonly string[]): string {
  const [a, b, c] = operands;
  switch (operator) {
    case "select":
      return `select(${c}, ${b}, ${a})`;
    case "convert":
      return converted(a, kindOf(from), kindOf(to));
    case "reinterpret":
      return to === "i64" || to === "f64" ? a : `bitcast<${to}>(${a})`;
    case "splat":
    case "build":
    case "any":
    case "offset":
      throw new InternalError(`a GPU kernel has no scalar ${operator}`);
    default:
      return present(forms[operator][kindOf(from)], `${operator} of ${from}`)(...operands);
  }
}
