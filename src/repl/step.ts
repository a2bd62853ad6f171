// One statement at the prompt, as a function: it takes the variables that it mentions, and gives those that it makes or
// changes. Earlier statements are never run again, nor even checked.
import type { Span } from "../base/source.ts";
import { isLinear } from "../check/analyses/linearity.ts";
import { checkAttributes } from "../check/declarations/attributes.ts";
import { defineBody } from "../check/declarations/signatures.ts";
import { check } from "../check/expressions/index.ts";
import { bindPattern } from "../check/expressions/patterns.ts";
import { checkStatement } from "../check/expressions/statements.ts";
import type { Entry, Local } from "../check/items.ts";
import {
  block,
  type Checked,
  coerce,
  evaluate,
  hold,
  type Knowledge,
  read,
  sizeAt,
  temporary,
  tupleOf,
} from "../check/nodes.ts";
import type { Frame, Scope } from "../check/scope.ts";
import { holdsCall, namesAssignedIn, namesMentionedIn } from "../check/syntax-scan.ts";
import type { FunctionDefinition, Parameter, Statement } from "../check/tree.ts";
import { isIntegerScalar } from "../check/types/elements.ts";
import { opened } from "../check/types/run-time-sizes.ts";
import { containing, namesIn, sizesAs, substituteType, unrefined } from "../check/types/substitute.ts";
import { nothing, type Substitution, selfName, type Type } from "../check/types/type.ts";
import { mention } from "../check/values/integers.ts";
import { asVariable, constant, type DimName, variable } from "../dims/dim.ts";
import { holdsFunction } from "../elaborate/layout.ts";
import { isList, isTensor, type Value } from "../runtime/value.ts";
import type * as ast from "../syntax/ast.ts";
import type { Named, Names, Variable } from "./memory.ts";
import { Carrier } from "./records.ts";

export interface Outcome {
  readonly names: ReadonlyMap<string, Named | undefined>;
  /** Those of them that the statement declared, in order. */
  readonly declared: readonly string[];
  readonly result: { readonly type: Type; readonly value: Value };
}

const numbersIn = (value: Value): number[] =>
  isTensor(value) ? Array.from<number | bigint, number>(value.data, Number) : [];

/** A function exists only while code is compiled, and an endless loop gives nothing. */
export const hasNoValue = containing(({ kind }) => kind === "function" || kind === "never");

const isClosed = (type: Type) => [...namesIn(type)].every((name) => name === selfName);

/** A refinement that speaks of variables ends with the step. */
function settled(type: Type, sizes: Substitution): Type {
  const known = substituteType(type, sizes);
  return isClosed(known) ? known : unrefined(known);
}

function lasting(
  { binding: { type }, knowledge: { literal, known, axes }, tentative }: Local,
  value: Value,
): Knowledge {
  const holds = known && type.kind === "tensor" && isClosed({ ...type, shape: [], refinement: known });
  return {
    literal,
    known: holds ? known : undefined,
    axes: axes && numbersIn(value).map(constant),
    untyped: !!tentative,
  };
}

/** The name that a `let` binds is no mention. */
function mentionsOf(syntax: ast.Statement): Set<string> {
  if (syntax.kind !== "let") return namesMentionedIn(syntax);
  return namesMentionedIn({ ...syntax, pattern: { kind: "wildcard", span: syntax.span } });
}

export class Step {
  /** One for each parameter. */
  readonly arguments: Value[] = [];
  /** Of the expression that is shown, with its sizes not yet known. */
  type: Type = nothing;
  private readonly parameters: Parameter[] = [];
  private readonly mentioned: Names;
  private result: Type = nothing;
  private before = new Map<string, Entry>();
  private after = new Map<string, Entry>();
  /** The function gives the shown value, then these, then the sizes. */
  private given: Local[] = [];
  private sizes: DimName[] = [];

  constructor(
    private readonly names: Names,
    private readonly syntax: ast.Statement,
    /** Whether the value of an expression is wanted. */
    private readonly isShown: boolean,
    /** The linear variables that the statement uses up. Others are handed back. */
    private readonly spent: ReadonlySet<string>,
  ) {
    const mentions = mentionsOf(syntax);
    this.mentioned = new Map([...names].filter(([name]) => mentions.has(name)));
  }

  /** The linear variable that is handed back at this place, if any. */
  handedBackAt(span: Span): string | undefined {
    return this.given.find((local) => local.binding.span === span && this.isOld(local))?.binding.name;
  }

  define(file: Scope): FunctionDefinition {
    const resultType = () => this.result;
    const definition: FunctionDefinition = {
      name: "this entry",
      span: this.syntax.span,
      inLibrary: false,
      attributes: new Set(),
      generics: [],
      parameters: this.parameters,
      requirements: [],
      get result() {
        return resultType();
      },
    };
    defineBody(definition, file, () => this.checkBody(file));
    return definition;
  }

  /** What the function's result means for the session. */
  outcome(returned: Value): Outcome {
    const [value, ...rest] = isList(returned) ? returned : [];
    const numbers = rest.slice(this.given.length).flatMap(numbersIn);
    const sizes = sizesAs(this.sizes, numbers.map(constant));
    const names = new Map<string, Named | undefined>([...this.spent].map((name) => [name, undefined]));
    const news = [...this.after].filter(([name, entry]) => this.before.get(name) !== entry);
    for (const [name, entry] of news) {
      const size = entry.kind === "generic" && entry.value.kind === "dim" && asVariable(entry.value.dim);
      if (size) names.set(name, { kind: "size", value: numbers[this.sizes.indexOf(size)] });
      else if (this.syntax.kind === "let")
        names.set(name, { kind: "function", syntax: this.syntax, captured: this.mentioned });
    }
    for (const [position, local] of this.given.entries()) {
      const { name, span, mutable, type } = local.binding;
      const pattern = { kind: "binding", name: { text: name, span }, mutable, span } as const;
      const value = rest[position];
      names.set(name, {
        kind: "variable",
        pattern,
        type: settled(type, sizes),
        value,
        knowledge: lasting(local, value),
      });
    }
    return { names, declared: news.map(([name]) => name), result: { type: settled(this.type, sizes), value } };
  }

  private isOld(local: Local): boolean {
    return this.before.get(local.binding.name) === local;
  }

  /** It is checked again whenever an assignment widens a variable. */
  private checkBody(file: Scope): Checked {
    const { syntax } = this;
    const frame: Frame = { bounds: [] };
    const scope = file.child({ frame });
    const steps: Statement[] = [];
    this.parameters.length = this.arguments.length = 0;
    // The names that are not mentioned serve only as suggestions.
    for (const name of this.names.keys()) scope.names.set(name, { kind: "broken" });
    this.declare(scope, file, new Carrier(file), this.mentioned, steps);
    this.before = new Map(scope.names);
    let shown = tupleOf([], syntax.span);
    if (syntax.kind === "expression" && this.isShown) {
      checkAttributes(scope, syntax);
      shown = opened(scope, check(scope, syntax.expression));
      if (hasNoValue(shown.type)) steps.push(evaluate(shown));
      else shown = hold(steps, shown);
    } else scope.attempt(syntax.span, () => checkStatement(scope, syntax, steps));
    if (frame.result) scope.report("E1001", syntax.span, "`return` stands outside any function");
    this.after = scope.names;
    this.type = shown.type;
    this.given = [...scope.names.values()]
      .filter((entry) => entry.kind === "local")
      .filter((local) => this.isGiven(scope, local));
    const values = this.given.map(({ binding }) => read(binding, binding.span));
    const result = this.packed(scope, [hasNoValue(shown.type) ? tupleOf([], syntax.span) : shown, ...values]);
    this.result = result.type;
    return block(steps, result, syntax.span);
  }

  private isGiven(scope: Scope, local: Local): boolean {
    const { syntax } = this;
    const { name, type, span } = local.binding;
    if (!holdsFunction(type)) {
      if (!this.isOld(local)) return true;
      return isLinear(type) ? !this.spent.has(name) : local.binding.mutable && namesAssignedIn(syntax).has(name);
    }
    if (!this.isOld(local) && syntax.kind === "let" && syntax.value?.kind !== "lambda" && holdsCall(syntax)) {
      scope.report("E1102", span, "a function that a call has a part in cannot be kept from one entry to the next", {
        notes: ["help: give the function a `let` of its own, with no type, or declare it with `fn`"],
      });
    }
    return false;
  }

  private declare(scope: Scope, file: Scope, carrier: Carrier, names: Names, steps: Statement[]): void {
    for (const [name, named] of names) {
      if (named.kind === "size")
        scope.names.set(name, { kind: "generic", value: { kind: "dim", dim: constant(named.value) } });
      else if (named.kind === "variable") {
        const { pattern, knowledge } = named;
        const value = { ...knowledge, ...this.valueOf(named, carrier.carry(named.type)) };
        bindPattern(scope, pattern, value, steps, pattern.mutable && !knowledge.untyped);
      } else {
        const home = scope.child({ home: file });
        this.declare(home, file, carrier, named.captured, steps);
        home.attempt(named.syntax.span, () => checkStatement(home, named.syntax, steps));
        scope.names.set(name, home.names.get(name) ?? { kind: "broken" });
      }
    }
  }

  /** An integer is written in, so that it can serve as a size and prove a subscript. Other values are arguments. */
  private valueOf({ pattern: { span, name }, value }: Variable, type: Type): Checked {
    const [number] = isIntegerScalar(type) && !isLinear(type) ? numbersIn(value) : [];
    if (Number.isSafeInteger(number)) return { ...sizeAt(number, span), type };
    const binding = temporary(type, span, name.text);
    this.parameters.push({ binding, optional: false });
    this.arguments.push(value);
    return read(binding, span);
  }

  /** The values and all the sizes that the statement has decided, as one value. */
  private packed(scope: Scope, values: readonly Checked[]): Checked {
    const { span } = this.syntax;
    const plain = values.map((value) => coerce(value, unrefined(value.type)));
    const names = namesIn(tupleOf(plain, span).type);
    for (const entry of scope.names.values()) {
      const name = entry.kind === "generic" && entry.value.kind === "dim" && asVariable(entry.value.dim);
      if (name) names.add(name);
    }
    this.sizes = [...names];
    const sizes = this.sizes.map((name) => mention(scope, variable(name)));
    const value = tupleOf([...plain, ...sizes.map((size) => sizeAt(size, span))], span);
    if (sizes.length === 0) return value;
    const hidden = sizes.map(() => scope.session.fresh("?"));
    const inner = substituteType(value.type, sizesAs(this.sizes, hidden.map(variable)));
    return { kind: "pack", value, sizes, type: { kind: "sized", sizes: hidden, inner }, span };
  }
}
