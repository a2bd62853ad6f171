// The form of a typing rule of the library, and the ways in which it can take its arguments.
import { present } from "../../base/invariant.ts";
import type { Span } from "../../base/source.ts";
import { asConstant, type Dim, type DimLike, of } from "../../dims/dim.ts";
import type { Axes } from "../../shapes/axes.ts";
import type { Outcome } from "../../shapes/fault.ts";
import {
  type Argument,
  argumentOf,
  type Callable,
  type Given,
  matchArguments,
  type Site,
  shapeOfArgument,
  sizeOfArgument,
  takeSyntax,
} from "../calls/arguments.ts";
import { functionHeldBy, functionIn } from "../calls/callees.ts";
import { readClosed } from "../declarations/annotations.ts";
import { asAxis, obligeNatural, type Reader } from "../declarations/sizes.ts";
import { specialize } from "../expressions/lambdas.ts";
import type { IntrinsicName } from "../intrinsic-names.ts";
import { block, type Checked, intrinsic, isInvalid, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Expression, Statement } from "../tree.ts";
import { asTensor, commonElement, convertElements, type Tensor } from "../types/conversion.ts";
import { floatFor, isFloatElement } from "../types/elements.ts";
import { elementHint, type Goal, hintOf } from "../types/fit.ts";
import { hasHoles } from "../types/holes.ts";
import { quote, showElement } from "../types/show.ts";
import { type Element, plain, scalar, type Type, tensor } from "../types/type.ts";

export interface Rule {
  /** `axis?` may be left out. Last, `...` takes any more arguments by position, and `...named` any more by name. */
  readonly parameters: readonly string[];
  /** It may be given a type between `<` and `>`. */
  readonly takesType?: boolean;
  check(call: Call): Checked;
}

export type Rules = Readonly<Record<string, Rule>>;

/** One call of a rule. Each way of taking an argument ends the call if the argument has an error. */
export class Call {
  readonly span: Span;
  readonly goal: Goal | undefined;
  readonly rest: readonly Argument[];
  /** What has to run before the sizes among the arguments have values. */
  readonly prelude: Statement[] = [];
  private readonly named: ReadonlyMap<string, Argument>;

  constructor(
    readonly scope: Scope,
    readonly name: string,
    rule: Rule,
    private readonly site: Site,
  ) {
    this.span = site.span;
    this.goal = site.goal?.role?.discards ? undefined : site.goal;
    const names = rule.parameters.filter((parameter) => !parameter.startsWith("..."));
    const wanted = names.map((parameter) => ({ name: parameter.replace("?", ""), optional: parameter.endsWith("?") }));
    const others = rule.parameters.includes("...")
      ? "positional"
      : rule.parameters.includes("...named")
        ? "named"
        : undefined;
    const generics = (rule.takesType ? site.generics.slice(1) : site.generics).map(({ name: given, value, span }) => {
      const target =
        given?.text ?? wanted.find((parameter) => parameter.name === "shape" || parameter.name === "axis")?.name;
      return target && value
        ? argumentOf(scope, value, target)
        : scope.fail("E1103", span, `${this.user} takes no such generic argument`);
    });
    const { named, rest } = matchArguments(scope, name, wanted, [...site.arguments, ...generics], site.span, others);
    [this.named, this.rest] = [named, rest];
  }

  get user(): string {
    return `\`${this.name}\``;
  }

  get reader(): Reader {
    return { scope: this.scope, prelude: this.prelude, allowsMutable: true };
  }

  get hasType(): boolean {
    return this.site.generics.length > 0;
  }

  has(name: string): boolean {
    return this.named.has(name);
  }

  argument(name: string): Argument {
    return present(this.named.get(name), `argument ${name} of ${this.name}`);
  }

  value(name: string, goal?: Goal): Checked {
    const value = this.argument(name).check(goal);
    return isInvalid(value) ? abandon() : value;
  }

  /** An argument that must have this type. */
  fitted(name: string, type: Type): Checked {
    return this.value(name, { type, role: { what: `argument \`${name}\` of ${this.user}`, promotes: true } });
  }

  /** Bare numbers in it lean to the element type that is expected of the result. */
  tensor(name: string): Tensor {
    const hint = elementHint(this.goal);
    return asTensor(this.scope, this.value(name, hint && isFloatElement(hint) ? hintOf(hint) : undefined), this.user);
  }

  /** Tensors in the one element type that they promote to, which is a float if `asFloats`. */
  promoted(operands: readonly Tensor[], asFloats = false): { element: Element; values: Tensor[] } {
    const { scope, user, span } = this;
    const common = commonElement(scope, operands, user, span);
    const element = asFloats ? floatFor(common) : common;
    if (!element) {
      const notes = [`help: declare it as \`${showElement(common)}: Float\``];
      return scope.fail("E1106", span, `${user} needs floats, and \`${showElement(common)}\` may be an integer`, {
        notes,
      });
    }
    return { element, values: operands.map((operand) => convertElements(scope, operand, element)) };
  }

  integer(name: string, fallback?: DimLike): Dim {
    return fallback !== undefined && !this.has(name) ? of(fallback) : sizeOfArgument(this.reader, this.argument(name));
  }

  size(name: string, fallback?: DimLike): Dim {
    return obligeNatural(this.reader, this.integer(name, fallback), this.named.get(name)?.span ?? this.span);
  }

  /** An integer that is known when the program is compiled: a number, or a generic. */
  axisOf(argument: Argument): Dim {
    return asAxis(this.scope, sizeOfArgument(this.reader, argument), argument.span);
  }

  axis(name: string, fallback?: number): Dim {
    return fallback !== undefined && !this.has(name) ? of(fallback) : this.axisOf(this.argument(name));
  }

  /** The items of an argument that is written as a list, or else the argument alone. */
  items(name: string): Argument[] {
    const argument = this.argument(name);
    if (argument.syntax?.kind !== "list") return [argument];
    argument.isTaken = true;
    return argument.syntax.elements.map((element) => argumentOf(this.scope, element));
  }

  number(argument: Argument): number {
    const value = asConstant(sizeOfArgument(this.reader, argument));
    return (
      value ??
      this.scope.fail(
        "E1102",
        argument.span,
        `${this.user} needs a number here, and \`${quote(argument.span)}\` is not one`,
      )
    );
  }

  flag(name: string, fallback: boolean): boolean {
    if (!this.has(name)) return fallback;
    const value = this.fitted(name, scalar("bool"));
    if (value.kind === "constant") return value.values[0] === 1n;
    return this.scope.fail(
      "E1102",
      value.span,
      `\`${name}\` decides a shape, so it must be written \`true\` or \`false\``,
    );
  }

  text(name: string): string {
    const value = this.fitted(name, { kind: "text" });
    return value.kind === "text"
      ? value.value
      : this.scope.fail("E1102", value.span, `the \`${name}\` of ${this.user} must be written out as a text`);
  }

  /** The `shape` argument, or else the shape that is expected of the result. */
  shape(): Axes {
    if (this.has("shape")) return shapeOfArgument({ scope: this.scope, prelude: this.prelude }, this.argument("shape"));
    const expected = this.goal?.type;
    if (expected?.kind === "invalid") abandon();
    if (expected?.kind === "tensor" && !hasHoles(tensor(plain("f32"), expected.shape))) return expected.shape;
    return this.scope.fail("E1305", this.span, `cannot infer the shape of this ${this.user}`, {
      notes: ["help: pass `shape`, or give the result a type"],
    });
  }

  /** The type between `<` and `>`, or else the one that is expected of the result. */
  type(example: string): Type {
    const [given] = this.site.generics;
    if (given)
      return readClosed(
        { scope: this.scope },
        given.type ?? this.scope.fail("E1102", given.span, `${this.user} takes a type here`),
      );
    const expected = this.goal?.type;
    if (expected?.kind === "invalid") abandon();
    if (expected && !hasHoles(expected)) return expected;
    return this.scope.fail("E1305", this.span, `cannot infer the type of this ${this.user}`, {
      notes: [`help: say what it is, as in \`${example}\``],
    });
  }

  callable(name: string): Callable {
    const argument = this.argument(name);
    const syntax = takeSyntax(argument);
    return syntax ? functionIn(this.scope, syntax) : functionHeldBy(this.scope, argument.check());
  }

  /** A function argument, as a lambda with these parameters. */
  lambda(name: string, given: readonly Given[], result?: Goal): Checked {
    return specialize(this.scope, this.callable(name), given, this.argument(name).span, result);
  }

  accept<T>(outcome: Outcome<T>): T {
    return this.scope.accept(outcome, this.span);
  }

  /** A size as an operand. */
  operand(size: DimLike): Checked {
    return sizeAt(size, this.span);
  }

  node(name: IntrinsicName, type: Type, ...operands: readonly (Expression | undefined)[]): Checked {
    return intrinsic(name, type, operands, this.span);
  }
}

export function callableOfRule(name: string, rule: Rule): Callable {
  return {
    call(scope, site) {
      const call = new Call(scope, name, rule, site);
      const value = rule.check(call);
      return block(call.prelude, value);
    },
  };
}
