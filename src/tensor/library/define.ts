// Makes a JavaScript function of an operation of the language.
import { elementCount } from "../../base/dtype.ts";
import { apply, viewOf } from "../apply.ts";
import { collapseAround, collapseElements } from "../engine/collapse.ts";
import type { Form } from "../engine/form.ts";
import { Memo } from "../engine/memo.ts";
import { Plan } from "../engine/plan.ts";
import { resultsOf } from "../engine/variant.ts";
import { isPlainObject } from "../nest.ts";
import { Tensor } from "../tensor.ts";
import { Call, isListOf, isWhole, type Role, Speller } from "./roles.ts";

type Texts = Readonly<Record<string, string>>;

export interface Operation {
  /** In the library's order, and by its names in camelCase. */
  readonly parameters: Readonly<Record<string, Role>>;
  /** By default, the call of the library's function of the same name. `call` writes that for the given arguments. */
  readonly body?: (texts: Texts, call: (changes?: Partial<Texts>) => string, taken: Call) => string;
  /**
   * - `elements`: the operands broadcast together, and their axes matter no further.
   * - `axes`: only the grouping of the first operand's axes around the parameter `axis` matters.
   * - `shape`: of the parameter `shape`, only the number of elements matters.
   * - `view`: only the shape changes, and nothing runs.
   */
  readonly treats?: "elements" | "axes" | "shape" | "view";
  /** How many of its results, from the first, gradients pass through. By default all do. */
  readonly differentiable?: number;
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const isAbsent = (value: unknown): boolean => value === undefined || value === null;

const mostBranches = 2048;

class Defined {
  private readonly names: readonly string[];
  private readonly roles: readonly Role[];
  private readonly memo = new Memo<Plan>(mostBranches);

  constructor(
    private readonly name: string,
    private readonly operation: Operation,
  ) {
    this.names = Object.keys(operation.parameters);
    this.roles = Object.values(operation.parameters);
  }

  perform(given: unknown[]): Tensor[] {
    const { roles } = this;
    const last = given[given.length - 1];
    const mayBeOptions = typeof last === "object" && !(last instanceof Tensor) && !roles[given.length - 1]?.isObject;
    const values = mayBeOptions && isPlainObject(last) ? this.withOptions(given.slice(0, -1), last) : given;
    if (values.length > roles.length && values.slice(roles.length).some((value) => value !== undefined))
      throw new TypeError(`\`${this.name}\` was given too many arguments: it takes ${this.names.join(", ")}`);
    const call = new Call(this.name, this.names, roles, values, this.memo.root);
    for (; call.position < roles.length; call.position++) {
      const value = values[call.position];
      if (isAbsent(value)) call.key(undefined);
      else roles[call.position].take(value, call);
    }
    call.branch.value ??= this.plan(call, values);
    const plan = call.branch.value;
    const { treats, differentiable } = this.operation;
    if (treats === "view" && plan.results) return [viewOf(call.operands[0], plan.results[0])];
    if (differentiable === undefined) return apply(plan, call.operands);
    const results = apply(plan, call.operands, differentiable > 0);
    return results.map((result, position) => (position < differentiable ? result : result.detach()));
  }

  private withOptions(values: unknown[], options: Readonly<Record<string, unknown>>): unknown[] {
    for (const option in options) {
      const position = this.names.indexOf(option);
      if (options[option] === undefined) continue;
      if (position < 0)
        throw new TypeError(`\`${this.name}\` has no option \`${option}\`: it takes ${this.names.join(", ")}`);
      if (values[position] !== undefined) throw new TypeError(`\`${this.name}\` was given \`${option}\` twice`);
      values[position] = options[option];
    }
    return values;
  }

  private spell(call: Call, values: readonly unknown[]): Form {
    const { names, roles } = this;
    const speller = new Speller(call);
    const texts: Record<string, string> = {};
    for (const [position, role] of roles.entries()) {
      call.position = position;
      if (!isAbsent(values[position])) texts[names[position]] = role.spell(values[position], speller);
      else if (!role.isOptional) call.wrongType("given");
    }
    const ordinary = (changes: Partial<Texts> = {}) => {
      const all = { ...texts, ...changes };
      const written = names.flatMap((name, position) => {
        const text = all[name];
        return text === undefined ? [] : [roles[position].isOptional ? `${snakeCase(name)}=${text}` : text];
      });
      return `${snakeCase(this.name)}(${written.join(", ")})`;
    };
    const body = this.operation.body?.(texts, ordinary, call) ?? ordinary();
    return { body, operands: call.operands.map(({ kind }) => kind), sizes: speller.sizes, device: call.device };
  }

  private plan(call: Call, values: readonly unknown[]): Plan {
    const form = this.spell(call, values);
    const results = resultsOf(this.name, form);
    return new Plan(this.name, form, results, this.collapse(call, values, form));
  }

  private collapse(call: Call, values: readonly unknown[], form: Form): Form {
    const { names, operation } = this;
    const valueNamed = (name: string) => values[names.indexOf(name)];
    const respell = (changes: Readonly<Record<string, unknown>>) =>
      this.spell(
        call,
        names.map((name) => (name in changes ? changes[name] : valueNamed(name))),
      );
    if (operation.treats === "elements") return { ...form, operands: collapseElements(form.operands) };
    const shape = valueNamed("shape");
    if (operation.treats === "shape" && isListOf(shape, isWhole) && shape.length > 1)
      return respell({ shape: [elementCount(shape)] });
    if (operation.treats !== "axes" || form.operands[0].shape.length === 0) return form;
    const given = valueNamed("axis") ?? (names.includes("keepdims") ? undefined : -1);
    const chosen = isWhole(given) ? [given] : isListOf(given, isWhole) ? given : undefined;
    const { kind, axes } = collapseAround(form.operands[0], chosen);
    return {
      ...respell({ axis: chosen && (axes.length === 1 ? axes[0] : axes), keepdims: undefined }),
      operands: [kind],
    };
  }
}

export type Several = (...values: unknown[]) => Tensor[];
export type Single = (...values: unknown[]) => Tensor;

/** For an operation that gives a tuple. */
export function defineSeveral(name: string, operation: Operation): Several {
  const defined = new Defined(name, operation);
  return (...values) => defined.perform(values);
}

export function define(name: string, operation: Operation): Single {
  const defined = new Defined(name, operation);
  return (...values) => defined.perform(values)[0];
}

/** Each under its own name. */
export function defineAll<Name extends string>(table: Readonly<Record<Name, Operation>>): Record<Name, Single> {
  const entries = Object.entries<Operation>(table).map(([name, operation]) => [name, define(name, operation)]);
  // It has the keys of the table.
  return Object.fromEntries(entries) as Record<Name, Single>;
}
