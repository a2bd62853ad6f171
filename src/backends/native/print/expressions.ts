// Prints the loop IR's types and expressions as C.
import { known } from "../../../codegen/loop/expression.ts";
import type { Access, Expression, Local, Operator, Type } from "../../../codegen/loop/ir.ts";
import type { Target } from "../../../codegen/target.ts";
import * as helpers from "./helpers.ts";
import { bitsOf, type Prelude, type Vector } from "./prelude.ts";
import { bracketed, call, cast, finiteLiteral, infix, loose, type Printed, tight } from "./syntax.ts";

type Operation = Extract<Expression, { kind: "operator" }>;

function floatLiteral(value: number, suffix: "f" | ""): string {
  if (Number.isNaN(value)) return `__builtin_nan${suffix}("")`;
  if (value < 0 || Object.is(value, -0)) return `-${floatLiteral(-value, suffix)}`;
  if (value === Infinity) return `__builtin_inf${suffix}()`;
  return finiteLiteral(value, suffix);
}

export function literal({ scalar }: Type, value: number | bigint): string {
  switch (scalar) {
    case "f32":
    case "f64":
      return floatLiteral(Number(value), scalar === "f32" ? "f" : "");
    // The least integer has no literal: its magnitude does not fit.
    case "i32":
      return value === -(2 ** 31) ? "-2147483647 - 1" : `${value}`;
    case "i64":
      return value === -(2n ** 63n) ? "-9223372036854775807LL - 1" : `${value}LL`;
    case "size":
      return `${value}L`;
    case "bool":
      return `${value}`;
    case "pointer":
      return "(pointer)0";
  }
}

export interface Spelling {
  data(index: number): string;
  /** Without `-fwrapv`, signed arithmetic wraps only if it is done on unsigned numbers. */
  readonly spellsOutWrapping: boolean;
}

export class Expressions {
  /** The module's constants that were mentioned. */
  readonly dataUsed = new Set<number>();

  constructor(
    private readonly prelude: Prelude,
    private readonly target: Target,
    private readonly spelling: Spelling,
    private readonly nameOf: (local: Local) => string,
  ) {}

  type(type: Type): string {
    if (type.scalar === "pointer") return "pointer";
    return type.scalar === "bool" && type.lanes === 1 ? "_Bool" : this.prelude.type(this.vector(type));
  }

  text(expression: Expression): string {
    return this.print(expression).text;
  }

  /** The text in a form that any operator can be applied to. */
  operand(expression: Expression): string {
    return bracketed(this.print(expression));
  }

  store(access: Access, value: Expression): string {
    const { prelude } = this;
    if (value.type.lanes === 1) return `${this.element(access)} = ${this.text(value)}`;
    const stored: Vector = { element: access.stored, lanes: value.type.lanes };
    const [address, narrowed] = [this.address(access), this.resize(this.print(value), this.vector(value.type), stored)];
    if (!access.count) return `AT(${prelude.type(stored)}, ${address.text}) = ${narrowed.text}`;
    const count = known(access.count);
    return count
      ? call(helpers.storeKnown(prelude, stored, count), address, narrowed).text
      : call(helpers.storeFirst(prelude, stored), address, narrowed, this.print(access.count)).text;
  }

  /** A mask fills a register, with all the bits of a lane set or clear. */
  private vector({ scalar, lanes }: Type): Vector {
    if (scalar === "bool") return { element: lanes * 8 === this.target.vectorBytes ? "i64" : "i32", lanes };
    return { element: scalar === "pointer" ? "size" : scalar, lanes };
  }

  private print(expression: Expression): Printed {
    switch (expression.kind) {
      case "local":
        return tight(this.nameOf(expression));
      case "constant": {
        const text = literal(expression.type, expression.value);
        return this.splat({ text, isLoose: text.startsWith("-") }, expression.type);
      }
      case "operator":
        return this.operators[expression.operator](
          expression.operands.map((operand) => this.print(operand)),
          expression,
        );
      case "shuffle": {
        const { operands, picks } = expression;
        const from = this.vector(operands[0].type);
        if (picks.length > 1) {
          return call(helpers.shuffle(this.prelude, from, picks), this.print(operands[0]), this.print(operands[1]));
        }
        return tight(`(${this.text(operands[picks[0] < from.lanes ? 0 : 1])})[${picks[0] % from.lanes}]`);
      }
      case "load":
        return this.load(expression.access, expression.type);
      case "data":
        this.dataUsed.add(expression.index);
        return tight(`(pointer)${this.spelling.data(expression.index)}`);
    }
  }

  private element({ stored, pointer, index }: Access): string {
    return `((${stored} *)${this.operand(pointer)})[${this.text(index)}]`;
  }

  private address({ stored, pointer, index }: Access): Printed {
    if (known(index) === 0) return this.print(pointer);
    return loose(`(${stored} *)${this.operand(pointer)} + ${this.operand(index)}`);
  }

  private load(access: Access, type: Type): Printed {
    if (type.lanes === 1) return tight(this.element(access));
    const stored: Vector = { element: access.stored, lanes: type.lanes };
    const loaded = access.count
      ? call(helpers.loadFirst(this.prelude, stored), this.address(access), this.print(access.count))
      : call("AT", tight(this.prelude.type(stored)), this.address(access));
    return this.resize(loaded, stored, this.vector(type));
  }

  private resize(value: Printed, from: Vector, to: Vector): Printed {
    return from.element === to.element ? value : call(helpers.convert(this.prelude, from, to), value);
  }

  private lane(value: Printed, type: Type): Printed {
    return type.scalar === "bool" ? loose(`-${bracketed(value)}`) : value;
  }

  private splat(value: Printed, type: Type): Printed {
    return type.lanes === 1 ? value : call(helpers.splat(this.prelude, this.vector(type)), this.lane(value, type));
  }

  private readonly wrapping =
    (write: (operands: readonly Printed[]) => Printed) =>
    (operands: readonly Printed[], { type }: Operation): Printed => {
      if (!this.spelling.spellsOutWrapping || (type.scalar !== "i32" && type.scalar !== "i64")) return write(operands);
      const unsigned = this.prelude.type(helpers.unsignedOf(this.vector(type)));
      return cast(this.type(type), write(operands.map((operand) => cast(unsigned, operand))));
    };

  private readonly comparison =
    (symbol: string) =>
    (operands: readonly Printed[], { type, operands: [first] }: Operation): Printed => {
      const test = infix(symbol)(operands);
      if (type.lanes === 1) return test;
      const bits = bitsOf(this.vector(first.type));
      return this.resize(cast(this.prelude.type(bits), test), bits, this.vector(type));
    };

  private readonly unsignedShift =
    (symbol: string) =>
    ([value, count]: readonly Printed[], { type }: Operation): Printed => {
      const unsigned = cast(this.prelude.type(helpers.unsignedOf(this.vector(type))), value);
      return cast(this.type(type), infix(symbol)([unsigned, count]));
    };

  private readonly extreme =
    (name: "min" | "max") =>
    (operands: readonly Printed[], { type }: Operation): Printed =>
      call(helpers.extreme(this.prelude, this.vector(type), name), ...operands);

  private readonly floatFunction =
    (name: Parameters<typeof helpers.floatFunction>[2]) =>
    (operands: readonly Printed[], { type }: Operation): Printed =>
      call(helpers.floatFunction(this.prelude, this.vector(type), name), ...operands);

  private readonly operators: Record<Operator, (operands: readonly Printed[], operation: Operation) => Printed> = {
    add: this.wrapping(infix("+")),
    subtract: this.wrapping(infix("-")),
    multiply: this.wrapping(infix("*")),
    divide: infix("/"),
    remainder: infix("%"),
    negate: this.wrapping(([a]) => loose(`-${bracketed(a)}`)),
    min: this.extreme("min"),
    max: this.extreme("max"),
    multiplyAdd: ([a, b, c], operation) =>
      this.target.fusedMultiplyAdd
        ? this.floatFunction("multiplyAdd")([a, b, c], operation)
        : infix("+")([infix("*")([a, b]), c]),
    abs: this.floatFunction("abs"),
    sqrt: this.floatFunction("sqrt"),
    floor: this.floatFunction("floor"),
    ceil: this.floatFunction("ceil"),
    round: this.floatFunction("round"),
    and: infix("&"),
    or: infix("|"),
    xor: infix("^"),
    not: ([a], { type }) => loose(`${type.scalar === "bool" && type.lanes === 1 ? "!" : "~"}${bracketed(a)}`),
    shiftLeft: this.unsignedShift("<<"),
    shiftRight: infix(">>"),
    shiftRightUnsigned: this.unsignedShift(">>"),
    equal: this.comparison("=="),
    notEqual: this.comparison("!="),
    less: this.comparison("<"),
    lessEqual: this.comparison("<="),
    select: ([condition, a, b], { type, operands }) => {
      if (type.lanes === 1) return loose(`${bracketed(condition)} ? ${bracketed(a)} : ${bracketed(b)}`);
      const vector = this.vector(type);
      const mask = this.resize(condition, this.vector(operands[0].type), bitsOf(vector));
      return call(helpers.select(this.prelude, vector), mask, a, b);
    },
    convert: ([a], { type, operands: [source] }) => {
      if (type.lanes === 1) return cast(this.type(type), a);
      const [from, to] = [this.vector(source.type), this.vector(type)];
      if (source.type.scalar !== "bool") return this.resize(a, from, to);
      const [zero, one] = ["0", "1"].map((digit) => this.splat(tight(digit), type));
      return call(helpers.select(this.prelude, to), this.resize(a, from, bitsOf(to)), one, zero);
    },
    reinterpret: ([a], { type, operands: [source] }) =>
      type.lanes > 1
        ? cast(this.type(type), a)
        : call(helpers.reinterpret(this.prelude, this.vector(source.type), this.vector(type)), a),
    splat: ([a], { type }) => this.splat(a, type),
    build: (lanes, { type }) =>
      tight(`((${this.type(type)}){${lanes.map((lane) => this.lane(lane, type).text).join(", ")}})`),
    any: ([mask], { operands }) => call(helpers.any(this.prelude, this.vector(operands[0].type)), mask),
    offset: infix("+"),
  };
}
