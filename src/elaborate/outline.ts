// Calls that stay calls. The callee is built once for each set of ranks, axes, element types and function arguments;
// its sizes, its arguments and whatever its function arguments capture are passed at run time.
import { limits } from "../base/limits.ts";
import type { Binding, Expression, FunctionDefinition } from "../check/tree.ts";
import { substituteType, substituteValue } from "../check/types/substitute.ts";
import type { GenericValue, Type } from "../check/types/type.ts";
import { asConstant, type Dim, type DimName, variable } from "../dims/dim.ts";
import { integerName, isNatural } from "../dims/proposition.ts";
import type { Value } from "../ir/ops.ts";
import { isDim } from "../shapes/axes.ts";
import { Part } from "./constants.ts";
import { conform, type Datum, storable } from "./datum.ts";
import { functionBody } from "./flow.ts";
import { type Environment, Frame, type Unit } from "./frame.ts";
import { leafTypesOf } from "./layout.ts";

/** A recursion that calls itself with ever larger ranks or types would need functions without end. */
const maxKeyLength = 50_000;

const identities = new WeakMap<object, number>();
let identified = 0;

function identityOf(thing: object): number {
  const identity = identities.get(thing) ?? identified++;
  identities.set(thing, identity);
  return identity;
}

/** Replaces the sizes and the values in an environment by parameters, and notes what was there. */
class Abstraction {
  readonly sizes: Dim[] = [];
  readonly sizeParameters: DimName[] = [];
  readonly values: Value[] = [];
  readonly parameters: Value[] = [];
  /** What the parameters cannot carry. Calls with equal keys share a function. */
  readonly key: unknown[] = [];

  constructor(private readonly unit: Unit) {}

  private size(dim: Dim, natural: boolean): Dim {
    const name = `n${this.sizes.length}#call`;
    this.sizes.push(dim);
    this.sizeParameters.push(natural ? name : integerName(name));
    return variable(this.sizeParameters[this.sizes.length - 1]);
  }

  private generic(name: string, value: GenericValue): GenericValue {
    if (value.kind === "dim") return { kind: "dim", dim: this.size(value.dim, isNatural(name)) };
    if (value.kind === "axes") {
      return { kind: "axes", axes: value.axes.map((axis) => (isDim(axis) ? this.size(axis, true) : axis)) };
    }
    const renamed = new Map<DimName, Dim>();
    const get = (size: DimName): GenericValue => {
      const dim = renamed.get(size) ?? this.size(variable(size), isNatural(size));
      renamed.set(size, dim);
      return { kind: "dim", dim };
    };
    return substituteValue(value, { get });
  }

  private leaf(value: Value, type: Value["type"]): Value {
    const parameter = { type };
    const closure = this.unit.closures.get(value);
    if (closure) {
      this.key.push(identityOf(closure.lambda));
      this.unit.closures.set(parameter, { ...closure, environment: this.environment(closure.environment) });
    } else {
      this.values.push(value);
      this.parameters.push(parameter);
    }
    return parameter;
  }

  environment(source: Environment): Environment {
    const entries = Array.from(source.generics).sort(([a], [b]) => (a < b ? -1 : 1));
    // An axis must stay a number, and so becomes part of the key.
    const isAxis = (name: string, value: GenericValue) =>
      value.kind === "dim" &&
      asConstant(value.dim) !== undefined &&
      source.callers.at(-1)?.definition.axisSizes?.has(name);
    const generics = new Map(
      entries.map(([name, value]) => [name, isAxis(name, value) ? value : this.generic(name, value)]),
    );
    this.key.push([...generics]);
    const locals = new Map<Binding, Datum>();
    for (const [binding, { leaves }] of source.locals) {
      const type = substituteType(binding.type, generics);
      locals.set(binding, { type, leaves: leafTypesOf(type).map((leaf, k) => this.leaf(leaves[k], leaf)) });
    }
    return { ...source, generics, locals };
  }
}

/** `bound` is the callee's frame, with its parameters bound. */
export function callOutlined(bound: Frame, definition: FunctionDefinition, body: Expression, resultType: Type): Datum {
  const { unit, b } = bound;
  const abstraction = new Abstraction(unit);
  const abstracted = abstraction.environment(bound);
  const environment = { ...abstracted, callers: [{ definition, generics: abstracted.generics }] };
  const key = JSON.stringify(abstraction.key, (field, value) => (field === "declaration" ? identityOf(value) : value));
  const variants = unit.outlined.get(definition) ?? new Map<string, Part>();
  unit.outlined.set(definition, variants);
  if (variants.size >= limits.recursionVariants || key.length > maxKeyLength) {
    b.refuse("E1002", `\`${definition.name}\` calls itself with types or functions that grow without end`);
  }

  const known = variants.get(key);
  const part = known ?? new Part("function", definition, `${definition.name}#${unit.pending.size}`);
  const { name } = part;
  if (!known) {
    variants.set(key, part);
    unit.pending.set(part, () => {
      const frame = new Frame(unit, environment);
      const block = unit.build(part, () => functionBody(frame, body, frame.type(definition.result)).leaves);
      const { parameters, sizeParameters } = abstraction;
      return { name, sizes: sizeParameters, body: { ...block, parameters }, span: definition.span };
    });
  }
  const types = leafTypesOf(storable(b, bound.type(definition.result)));
  unit.part.uses.add(part);
  unit.part.calls.set(abstraction.values, part);
  const results = b.emit({ kind: "call", callee: name, sizes: abstraction.sizes }, abstraction.values, types);
  return conform(b, results, resultType);
}
