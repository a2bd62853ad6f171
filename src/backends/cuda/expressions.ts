// Prints the types and expressions of GPU kernels as CUDA C++.
import { InternalError, invariant, present } from "../../base/invariant.ts";
import { isFloatType } from "../../codegen/loop/expression.ts";
import {
  type Access,
  type Expression,
  type Local,
  narrowReach,
  type Operator,
  type Scalar,
  type Stored,
  type Type,
} from "../../codegen/loop/ir.ts";
import { literal } from "../native/print/expressions.ts";
import {
  bracketed,
  call,
  cast,
  type ExpressionPrinter,
  infix,
  loose,
  type Printed,
  tight,
} from "../native/print/syntax.ts";

type Operation = Extract<Expression, { kind: "operator" }>;
type Rule = (operands: readonly Printed[], operation: Operation) => Printed;

const vectorName = (element: string, lanes: number): string => `Vector<${element}, ${lanes}>`;
const unsignedOf = ({ scalar }: Type): string => (scalar === "size" ? "usize" : scalar.replace("i", "u"));

const typeName = ({ scalar, lanes }: Type): string => (lanes === 1 ? scalar : vectorName(scalar, lanes));

function constant({ scalar }: Type, value: number | bigint): Printed {
  if (scalar === "bool") return tight(value ? "true" : "false");
  if (typeof value === "number" && !Number.isFinite(value)) {
    const bits = Number.isNaN(value) ? "0x7fc00000" : value > 0 ? "0x7f800000" : "0xff800000";
    return tight(`${scalar === "f64" ? "(f64)" : ""}__uint_as_float(${bits}u)`);
  }
  const text = scalar === "size" ? `${value}` : literal({ scalar, lanes: 1 }, value);
  return { text, isLoose: text.startsWith("-") };
}

const vector = (lanes: readonly Printed[], type: Type): Printed =>
  tight(`(${typeName(type)}{{${lanes.map(({ text }) => text).join(", ")}}})`);

const splat = (value: Printed, type: Type): Printed =>
  type.lanes === 1 ? value : vector(new Array(type.lanes).fill(value), type);

/** Signed arithmetic wraps only if it is done on unsigned numbers. Sizes never overflow, which the compiler may use. */
const wrapping =
  (write: (operands: readonly Printed[]) => Printed): Rule =>
  (operands, { type }) =>
    type.scalar === "i32" || type.scalar === "i64"
      ? cast(type.scalar, write(operands.map((operand) => cast(unsignedOf(type), operand))))
      : write(operands);

const unsignedShift =
  (symbol: string): Rule =>
  ([value, count], { type }) =>
    cast(typeName(type), infix(symbol)([cast(unsignedOf(type), value), count]));

const floatFunction =
  (name: string): Rule =>
  (operands, { type }) =>
    call(type.scalar === "f32" ? `${name}f` : name, ...operands);

const extreme =
  (name: string): Rule =>
  (operands, { type }) =>
    call(`${name}<${typeName(type)}>`, ...operands);

const reinterpretations: Partial<Record<Scalar, string>> = {
  f32: "__int_as_float",
  i32: "__float_as_int",
  f64: "__longlong_as_double",
  i64: "__double_as_longlong",
};

const onlyOnCpus: Rule = (_, { operator }) => {
  throw new InternalError(`a GPU kernel has no \`${operator}\``);
};

const operators: Record<Operator, Rule> = {
  add: wrapping(infix("+")),
  subtract: wrapping(infix("-")),
  multiply: (operands, operation) =>
    isFloatType(operation.type) ? call("times", ...operands) : wrapping(infix("*"))(operands, operation),
  divide: infix("/"),
  remainder: infix("%"),
  negate: wrapping(([a]) => loose(`-${bracketed(a)}`)),
  min: extreme("lesser"),
  max: extreme("greater"),
  multiplyAdd: floatFunction("fma"),
  abs: floatFunction("fabs"),
  sqrt: floatFunction("sqrt"),
  floor: floatFunction("floor"),
  ceil: floatFunction("ceil"),
  round: floatFunction("rint"),
  and: infix("&"),
  or: infix("|"),
  xor: infix("^"),
  not: ([a], { type }) => loose(`${type.scalar === "bool" ? "!" : "~"}${bracketed(a)}`),
  shiftLeft: unsignedShift("<<"),
  shiftRight: infix(">>"),
  shiftRightUnsigned: unsignedShift(">>"),
  equal: infix("=="),
  notEqual: infix("!="),
  less: infix("<"),
  lessEqual: infix("<="),
  select: ([condition, a, b], { type }) => {
    const choice = loose(`${bracketed(condition)} ? ${bracketed(a)} : ${bracketed(b)}`);
    // A choice between two literals would be an `int`.
    return type.scalar === "size" ? cast("size", choice) : choice;
  },
  // A cast of a float that is out of range is undefined, and these are not.
  convert: ([a], { type, operands: [source] }) =>
    isFloatType(source.type) && !isFloatType(type)
      ? call(`__${source.type.scalar === "f32" ? "float" : "double"}2${type.scalar === "i32" ? "int" : "ll"}_rz`, a)
      : cast(typeName(type), a),
  reinterpret: ([a], { type }) => call(present(reinterpretations[type.scalar], "reinterpretation"), a),
  splat: ([a], { type }) => splat(a, type),
  build: (lanes, { type }) => vector(lanes, type),
  any: onlyOnCpus,
  offset: onlyOnCpus,
};

export class Expressions implements ExpressionPrinter {
  readonly type = typeName;
  /** Whether a constant was met that a `size` of 32 bits is too narrow for. */
  isWide = false;

  constructor(private readonly nameOf: (local: Local) => string) {}

  text(expression: Expression): string {
    return this.print(expression).text;
  }

  operand(expression: Expression): string {
    return bracketed(this.print(expression));
  }

  store(access: Access, value: Expression): string {
    const { scalar, lanes } = value.type;
    const stored = lanes === 1 ? this.print(value) : this.converted(this.print(value), scalar, access.stored);
    return `${this.place(access, lanes, "")} = ${stored.text}`;
  }

  private converted(vector: Printed, from: Scalar | Stored, to: Scalar | Stored): Printed {
    return from === to ? vector : call(`converted<${to}>`, vector);
  }

  private place({ stored, pointer, index }: Access, lanes: number, qualifier: string): string {
    const element = `${this.operand(pointer)}[${this.text(index)}]`;
    return lanes === 1 ? element : `*(${qualifier}${vectorName(stored, lanes)} *)&${element}`;
  }

  private print(expression: Expression): Printed {
    const { type } = expression;
    switch (expression.kind) {
      case "local":
        return tight(this.nameOf(expression));
      case "constant": {
        this.isWide ||= type.scalar === "size" && Math.abs(Number(expression.value)) > narrowReach;
        return splat(constant(type, expression.value), type);
      }
      case "operator":
        return operators[expression.operator](
          expression.operands.map((operand) => this.print(operand)),
          expression,
        );
      case "shuffle": {
        const { operands, picks } = expression;
        const { lanes } = operands[0].type;
        invariant(picks.length === 1, "a GPU kernel only takes vectors apart");
        return tight(`${this.operand(operands[picks[0] < lanes ? 0 : 1])}.lane[${picks[0] % lanes}]`);
      }
      case "load": {
        const place = this.place(expression.access, type.lanes, "const ");
        if (type.lanes > 1) return this.converted(loose(place), expression.access.stored, type.scalar);
        return expression.access.stored === type.scalar ? tight(place) : cast(typeName(type), tight(place));
      }
      case "data":
        throw new InternalError("a GPU kernel has no constant data");
    }
  }
}
