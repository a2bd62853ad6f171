// Settles the generics of an entry that a call would settle, since a build has no compiler to turn to later.
import { type DType, dtypes } from "../base/dtype.ts";
import { isSize } from "../base/untyped.ts";
import type { Expression, FunctionDefinition } from "../check/tree.ts";
import { type Generic, type GenericValue, plain, type Substitution } from "../check/types/type.ts";
import { asConstant, constant, type DimName, variable } from "../dims/dim.ts";
import { showName } from "../dims/show.ts";
import { UsageError } from "../driver/errors.ts";
import { families } from "../driver/generics.ts";
import type { TextParameters } from "../driver/parameters.ts";
import type { Literal } from "../standalone/description.ts";

/** A function cannot be an entry of this build. That is an error only if it was asked for by name. */
export class Unfit extends UsageError {
  constructor(
    entry: string,
    readonly reason: string,
  ) {
    super(`cannot build \`${entry}\`: ${reason}`);
  }
}

export function literalOf(value: Expression | undefined): Literal | undefined {
  if (value?.kind === "text") return value.value;
  if (value?.kind === "size") return asConstant(value.value);
  if (value?.kind !== "constant" || value.type.kind !== "tensor" || value.type.shape.length > 0) return undefined;
  const [number] = value.values;
  if (value.type.element.kind === "dtype" && value.type.element.dtype === "bool") return Boolean(number);
  return Number.isSafeInteger(Number(number)) ? Number(number) : number;
}

const wrong = (name: string, written: string, rule: string) =>
  new UsageError(`\`--param ${name}=${written}\`: ${rule}`);

function wholeNumber(name: string, written: string, maySign: boolean): number {
  const value = /^-?\d+$/.test(written) ? Number(written) : Number.NaN;
  if (isSize(maySign ? Math.abs(value) : value)) return value;
  throw wrong(name, written, `${maySign ? "an axis" : "a size"} is a whole number`);
}

function axesFrom(generic: DimName, written: string): GenericValue {
  const name = showName(generic);
  const list = /^\[\s*((?:(?:\d+|_)\s*(?:,\s*(?:\d+|_)\s*)*)?)\]$/.exec(written)?.[1];
  if (list === undefined) throw wrong(name, written, "a shape is written as `[_, 28]`, with `_` for any size");
  const sizes = list === "" ? [] : list.split(",").map((size) => size.trim());
  return {
    kind: "axes",
    axes: sizes.map((size, axis) =>
      size === "_" ? variable(`${name}[${axis}]#${generic}`) : constant(wholeNumber(name, size, false)),
    ),
  };
}

function elementFrom({ name, family }: Extract<Generic, { kind: "element" }>, written?: string): GenericValue {
  const usual: DType = family === "Int" ? "i32" : "f32";
  const admitted = dtypes.filter(families[family]);
  const dtype = admitted.find((candidate) => candidate === (written ?? usual));
  if (!dtype) throw wrong(showName(name), `${written}`, `it must be one of ${admitted.join(", ")}`);
  return { kind: "element", element: plain(dtype) };
}

/** What `--param` may name. */
export const fixableNames = (definition: FunctionDefinition): string[] => [
  ...definition.generics.flatMap(({ kind, name }) => (kind === "type" ? [] : showName(name))),
  ...definition.parameters.flatMap(({ binding }) => (binding.size === undefined ? [] : binding.name)),
];

export interface Fixing {
  readonly fixed: Substitution;
  /** The integer parameters whose sizes were fixed, each with that size and the one value that it may now have. */
  readonly pinned: ReadonlyMap<string, { readonly size: DimName; readonly value: number }>;
}

/** The generics that `--param` names. */
export function givenGenerics({ generics, axisSizes }: FunctionDefinition, given: TextParameters): Substitution {
  const fixed = new Map<string, GenericValue>();
  for (const generic of generics) {
    const name = showName(generic.name);
    const written = given.get(name);
    if (written === undefined) continue;
    if (generic.kind === "element") fixed.set(generic.name, elementFrom(generic, written));
    if (generic.kind === "axes") fixed.set(generic.name, axesFrom(generic.name, written));
    if (generic.kind === "dim") {
      const value = wholeNumber(name, written, axisSizes?.has(generic.name) ?? false);
      fixed.set(generic.name, { kind: "dim", dim: constant(value) });
    }
  }
  return fixed;
}

export function fixGenerics(definition: FunctionDefinition, given: TextParameters): Fixing {
  const fixed = new Map(givenGenerics(definition, given));
  const pinned = new Map<string, { size: DimName; value: number }>();
  const needs = (name: string, what: string, example: string) =>
    new Unfit(definition.name, `${name} is ${what}, which must be fixed, as with \`--param ${name}=${example}\``);

  for (const { binding, default: fallback } of definition.parameters) {
    const { name, size } = binding;
    if (size === undefined) continue;
    const isAxis = definition.axisSizes?.has(size) ?? false;
    const written = given.get(name) ?? (isAxis ? literalOf(fallback) : undefined);
    if (written === undefined && isAxis) throw needs(name, "an axis", "0");
    if (written === undefined) continue;
    const value = wholeNumber(name, `${written}`, isAxis);
    pinned.set(name, { size, value });
    fixed.set(size, { kind: "dim", dim: constant(value) });
  }
  for (const generic of definition.generics) {
    const name = showName(generic.name);
    if (fixed.has(generic.name)) continue;
    if (generic.kind === "type") {
      throw new Unfit(definition.name, `${name} may be any type; call it from a function that names the type`);
    }
    if (generic.kind === "axes") throw needs(name, "a shape of any rank", "[_,_]");
    if (definition.axisSizes?.has(generic.name)) throw needs(name, "an axis", "0");
    if (generic.kind === "element") fixed.set(generic.name, elementFrom(generic));
  }
  return { fixed, pinned };
}
