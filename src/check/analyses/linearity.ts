// Linear values: each is used exactly once on every path.
import type { Span } from "../../base/source.ts";
import { placeOf } from "../../base/source.ts";
import { type Checked, indicesOf, read, temporary } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import type { Binding, Expression, FunctionDefinition, Statement } from "../tree.ts";
import { describe } from "../types/show.ts";
import { containing, partsOf } from "../types/substitute.ts";
import type { Type } from "../types/type.ts";
import { childrenOf, descendantsOf, exitOf } from "./walk.ts";

export const isLinear = containing(
  (type) =>
    (type.kind === "record" && type.declaration.linear) || (type.kind === "tensor" && type.linear !== undefined),
);

/** A generic may come to stand for a linear type. */
export const mayBeLinear = (type: Type): boolean => isLinear(type) || holdsGeneric(type);

const holdsGeneric = containing(({ kind }) => kind === "variable");

/** The values that patterns and loops take apart. Each of their linear parts is read exactly once. */
const dismantled = new WeakSet<Binding>();

/** Uses a value up, and gives an expression from which its parts can be taken. */
export function takeApart(steps: Statement[], value: Checked): Checked {
  const binding = temporary(value.type, value.span);
  dismantled.add(binding);
  steps.push({ kind: "let", binding, value });
  return read(binding, value.span);
}

/** `read` has had a field read. That is a use if nothing else is, so that a function can end a value by reading it. */
type State = { readonly kind: "owned" | "read" | "lent" } | { readonly kind: "used"; readonly span: Span };

type States = Map<Binding, State>;

type Test = (type: Type) => boolean;
type Complain = (span: Span, message: string, ...notes: string[]) => void;

class Tracker {
  /** Absent after a jump. */
  private states: States | undefined = new Map();
  /** The variables that were declared outside the innermost loop or lambda. */
  private outer: ReadonlySet<Binding> = new Set();
  private outsideFunction: ReadonlySet<Binding> = new Set();
  private exits: States[] = [];

  constructor(
    private readonly isLinear: Test,
    private readonly complain: Complain,
    private readonly locate: (span: Span) => Span,
  ) {}

  declare(binding: Binding, kind: "owned" | "read" | "lent" = "owned"): void {
    if (!this.isLinear(binding.type) || (dismantled.has(binding) && kind !== "lent")) return;
    this.states?.set(binding, { kind: kind === "read" && !this.endsByReading(binding) ? "owned" : kind });
  }

  /** To end a value by reading it would drop the linear values inside it. */
  private endsByReading({ type }: Binding): boolean {
    return type.kind !== "variable" && !partsOf(type).some(this.isLinear);
  }

  private isOnLoan(node: Checked): boolean {
    if (node.kind === "local") return node.borrowed === true || this.states?.get(node.binding)?.kind === "lent";
    return (node.kind === "access" || node.kind === "coerce") && (node.borrowed === true || this.isOnLoan(node.value));
  }

  /** The variables go out of scope. */
  end(bindings: Iterable<Binding>): void {
    for (const binding of [...bindings]) {
      if (this.states?.get(binding)?.kind === "owned") this.unused(binding, "is never used");
      this.states?.delete(binding);
    }
  }

  private unused(binding: Binding, how: string): void {
    const type = describe(binding.type);
    const help = type.startsWith("DeviceTensor")
      ? `end it with \`${binding.name}.unmap()\``
      : "pass it on, return it, or take it apart with a pattern";
    this.complain(binding.span, `\`${binding.name}\` ${how}, and ${type} is linear`, `help: ${help}`);
  }

  private touch(binding: Binding, span: Span, how: "use" | "borrow" | "read"): void {
    const state = this.states?.get(binding);
    if (!state) return;
    const { name } = binding;
    if (state.kind === "used") {
      this.complain(
        span,
        `\`${name}\` is linear, and has been used already`,
        `note: it was used on line ${placeOf(this.locate(state.span)).line}`,
      );
    } else if (how === "read" && state.kind === "owned") this.declare(binding, "read");
    else if (how === "use" && state.kind === "lent")
      this.complain(span, `\`${name}\` is borrowed, so it cannot be used up`);
    else if (how === "use") {
      if (this.outsideFunction.has(binding))
        this.complain(span, `a lambda may run any number of times, so it cannot use up \`${name}\``);
      this.states?.set(binding, { kind: "used", span });
    }
  }

  /** Visits a value that is only looked at. */
  private inspect(node: Checked, how: "borrow" | "read"): void {
    if (node.kind === "local") this.touch(node.binding, node.span, how);
    else if (node.kind === "coerce") this.inspect(node.value, how);
    else if (node.kind === "access") {
      this.inspect(node.value, how);
      for (const index of indicesOf(node.step)) this.visit(index);
    } else {
      this.visit(node);
      if (how === "borrow" && this.isLinear(node.type))
        this.complain(
          node.span,
          `this ${describe(node.type)} is borrowed and never used`,
          "help: give it a name with `let`",
        );
    }
  }

  private merge(branches: readonly (States | undefined)[]): void {
    const [first, ...others] = branches.filter((states) => states !== undefined);
    this.states = first;
    for (const other of others) {
      for (const [binding, state] of first) {
        const kinds = [state.kind, other.get(binding)?.kind];
        if (kinds.includes("used") && kinds.includes("owned")) this.unused(binding, "is not used on every path");
        const merged = [state, other.get(binding) ?? state].sort(
          (a, b) => order.indexOf(a.kind) - order.indexOf(b.kind),
        )[0];
        first.set(binding, merged);
      }
    }
  }

  private loop(run: () => void): void {
    const before = new Map(this.states);
    const [outer, exits] = [this.outer, this.exits];
    [this.outer, this.exits] = [new Set(before.keys()), []];
    const isReached = this.states !== undefined;
    run();
    for (const [binding, state] of this.states ?? []) {
      if (state.kind === "used" && before.get(binding)?.kind !== "used") {
        this.complain(state.span, `\`${binding.name}\` is linear, and this loop may use it more than once, or never`);
        before.set(binding, state);
      }
    }
    if (isReached) this.merge([before, ...this.exits]);
    [this.outer, this.exits] = [outer, exits];
  }

  /** A loop that takes linear items out of an array must come to them all. */
  private insistOnEveryItem(body: Expression): void {
    const [first] = body.kind === "block" ? body.statements : [];
    const item = first?.kind === "let" && first.value.kind === "access" ? first.value : undefined;
    const whole = item?.step.kind === "item" && item.value.kind === "local" ? item.value.binding : undefined;
    if (!whole || !dismantled.has(whole) || !this.isLinear(whole.type) || this.states?.has(whole)) return;
    const exit = exitOf(body) ?? descendantsOf(body).find(({ kind }) => kind === "return");
    if (exit) this.complain(exit.span, `this leaves the rest of ${describe(whole.type)} unused, and it is linear`);
  }

  private perform(statement: Statement): void {
    if (statement.kind === "for" || statement.kind === "while") {
      if (statement.kind === "for") this.insistOnEveryItem(statement.body);
      if (statement.kind === "for") for (const bound of [statement.start, statement.end]) this.visit(bound);
      this.loop(() => {
        if (statement.kind === "while") this.visit(statement.condition);
        this.visit(statement.body);
      });
      return;
    }
    const { value } = statement;
    if (statement.kind === "let" && this.isLinear(value.type) && this.isOnLoan(value)) {
      this.inspect(value, "borrow");
      this.declare(statement.binding, "lent");
      return;
    }
    this.visit(value);
    if (statement.kind === "let") this.declare(statement.binding);
    else if (statement.kind === "evaluate" && this.isLinear(value.type) && value.kind !== "local") {
      this.complain(value.span, `this ${describe(value.type)} is linear, and is thrown away`);
    } else if (
      statement.kind === "evaluate" &&
      value.kind === "local" &&
      this.isLinear(value.type) &&
      value.type.kind !== "tensor"
    ) {
      this.complain(value.span, `\`${value.binding.name}\` is linear, and is thrown away`);
    } else if (statement.kind === "assign" && this.isLinear(value.type)) {
      const { binding, path, span } = statement;
      if (path.length > 0 || this.states?.get(binding)?.kind === "owned")
        this.complain(span, `this overwrites a linear value in \`${binding.name}\`, which is then never used`);
      this.declare(binding);
    } else if (statement.kind === "assign") this.touch(statement.binding, statement.span, "borrow");
  }

  visit(node: Checked): void {
    const all = (states: States | undefined) => [...(states?.keys() ?? [])];
    if (node.borrowed && (node.kind === "local" || node.kind === "access" || node.kind === "coerce")) {
      this.inspect(node, "borrow");
      return;
    }
    switch (node.kind) {
      case "local":
        this.touch(node.binding, node.span, "use");
        break;
      case "access":
        if (!this.isLinear(node.type)) this.inspect(node, "read");
        else if (node.value.kind !== "local" || !dismantled.has(node.value.binding) || this.isOnLoan(node.value)) {
          const siblings = partsOf(node.value.type).filter(this.isLinear).length;
          if (node.step.kind !== "field" || siblings > 1)
            this.complain(node.span, "a linear part can only be taken out by a pattern, with all the others");
          this.visit(node.value);
        }
        break;
      case "call": {
        const { borrowed } = node.callee;
        const lends = (position: number) => borrowed?.has(node.callee.parameters[position].binding);
        for (const [position, argument] of node.arguments.entries())
          if (argument && !lends(position)) this.visit(withoutLoan(argument));
        for (const [position, argument] of node.arguments.entries())
          if (argument && lends(position)) this.inspect(argument, "borrow");
        break;
      }
      case "block": {
        for (const statement of node.statements) this.perform(statement);
        this.visit(node.result);
        this.end(node.statements.flatMap((statement) => (statement.kind === "let" ? [statement.binding] : [])));
        break;
      }
      case "if": {
        this.visit(node.condition);
        const before = this.states && new Map(this.states);
        this.visit(node.consequent);
        const after = this.states;
        this.states = before;
        this.visit(node.alternative);
        this.merge([after, this.states]);
        break;
      }
      case "lambda": {
        const [states, outsideFunction] = [this.states, this.outsideFunction];
        [this.states, this.outsideFunction] = [states && new Map(states), new Set(all(states))];
        for (const parameter of node.parameters) this.declare(parameter);
        this.visit(node.body);
        this.end(node.parameters);
        for (const [binding, state] of this.states ?? []) if (states?.has(binding)) states.set(binding, state);
        [this.states, this.outsideFunction] = [states, outsideFunction];
        break;
      }
      case "return":
        this.visit(node.value);
        this.end(all(this.states).filter((binding) => !this.outsideFunction.has(binding)));
        this.states = undefined;
        break;
      case "break":
      case "continue":
        this.end(all(this.states).filter((binding) => !this.outer.has(binding)));
        if (this.states) this.exits.push(this.states);
        this.states = undefined;
        break;
      case "placeholder":
        // It may stand for any use.
        for (const [binding, { kind }] of this.states ?? [])
          if (kind === "owned" && node.type.kind !== "never") this.states?.set(binding, { kind: "read" });
        break;
      default:
        for (const child of childrenOf(node)) this.visit(child);
    }
  }
}

/** A callee that does not borrow its argument uses it up, whatever the call says. */
const withoutLoan = (argument: Checked): Checked => ({ ...argument, borrowed: false });

/** Where paths meet, the state that comes first here stands. */
const order = ["used", "owned", "read", "lent"];

/** Reports each fault of a body, in which the types that `isLinear` picks count as linear. */
export function trackUses(
  { session }: Scope,
  definition: FunctionDefinition,
  body: Expression,
  isLinear: Test,
  complain: Complain,
): void {
  const tracker = new Tracker(isLinear, complain, session.locate);
  const parameters = definition.parameters.map(({ binding }) => binding);
  const { borrowed } = definition;
  // A method that takes `self` by value is how its type says that a value ends.
  for (const binding of parameters)
    tracker.declare(binding, borrowed?.has(binding) ? "lent" : binding.name === "self" ? "read" : "owned");
  tracker.visit(body);
  tracker.end(parameters);
}

export const checkLinearity = (scope: Scope, definition: FunctionDefinition, body: Expression): void =>
  trackUses(scope, definition, body, isLinear, (span, message, ...notes) =>
    scope.report("E1402", span, message, { notes }),
  );
