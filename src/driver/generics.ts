// Reads from a call's arguments the generics that are not sizes: element types, ranks and whole types.
import { type DType, isFloat, isInteger } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { isObject } from "../base/untyped.ts";
import type { FunctionDefinition } from "../check/tree.ts";
import { fieldsOf, namesIn, partsOf, substituteClaim, substituteType } from "../check/types/substitute.ts";
import {
  type Element,
  type Family,
  type GenericValue,
  plain,
  type Substitution,
  type TensorType,
  type Type,
  tensor,
  text,
  tuple,
} from "../check/types/type.ts";
import { asConstant, asVariable, constant } from "../dims/dim.ts";
import { conjunctsOf, holds, variablesIn } from "../dims/proposition.ts";
import { showName } from "../dims/show.ts";
import { axesOfRank } from "../elaborate/index.ts";
import { undetermined } from "../runtime/entry/arguments.ts";
import { coerceScalar, coerceTensor, describe } from "../runtime/entry/coerce.ts";
import { isRun, keyOfAxes } from "../shapes/axes.ts";

const keyOfElement = (element: Element): string =>
  element.kind === "dtype" ? element.dtype : element.kind === "index" ? `<${element.bound.key}>` : element.name;

function keyOfType(type: Type): string {
  if (type.kind === "tensor") return keyOfElement(type.element) + keyOfAxes(type.shape);
  const labels =
    type.kind === "record" ? fieldsOf(type).map(({ name }) => name) : type.kind === "array" && type.length.key;
  return `${JSON.stringify([type.kind, labels])}(${partsOf(type).map(keyOfType)})`;
}

export function keyOfValue(value: GenericValue): string {
  if (value.kind === "dim") return value.dim.key;
  if (value.kind === "axes") return keyOfAxes(value.axes);
  return value.kind === "element" ? keyOfElement(value.element) : keyOfType(value.type);
}

/** What one part of an argument showed. Calls whose sightings agree take the same code. */
export interface Sighting {
  readonly parameter: string;
  readonly type: Type;
  readonly value: unknown;
  /** A tensor's element type, a scalar's JavaScript type, the key of a whole type, or the number of an axis. */
  readonly sort: string;
  readonly rank: number;
  /** The size that it stands for, if it is an axis. */
  readonly axis?: string;
}

export const sameSightings = (a: readonly Sighting[], b: readonly Sighting[]): boolean =>
  a.length === b.length &&
  a.every(({ type, sort, rank }, i) => type === b[i].type && sort === b[i].sort && rank === b[i].rank);

export const families: Record<Family, (dtype: DType) => boolean> = {
  any: () => true,
  Num: (dtype) => dtype !== "bool",
  Float: isFloat,
  Int: isInteger,
};

const scalarTypes: Readonly<Record<string, DType | undefined>> = { number: "f32", bigint: "i64", boolean: "bool" };

const maxValueDepth = 32;

function nestingOf(value: unknown): number {
  let depth = 0;
  for (let inner = value; Array.isArray(inner) && depth < maxValueDepth; inner = inner[0]) depth++;
  return depth;
}

export class Generics {
  private readonly open: ReadonlySet<string>;
  private readonly mentions = new Map<Type, boolean>();

  constructor(
    private readonly definition: FunctionDefinition,
    private readonly dims: Readonly<Record<string, number>>,
  ) {
    if ("bounds" in definition && Array.isArray(definition.bounds) && definition.bounds.length > 0) {
      const how = "call it from a function whose parameters name their types";
      throw new ShapeError(`\`${definition.name}\` is generic over a protocol, which no outside value meets: ${how}`);
    }
    this.open = new Set(definition.generics.filter(({ kind }) => kind !== "dim").map(({ name }) => name));
  }

  get isEmpty(): boolean {
    return this.open.size === 0 && !this.definition.axisSizes?.size;
  }

  observe(values: readonly unknown[]): Sighting[] {
    const sightings: Sighting[] = [];
    for (const [position, { binding, default: fallback }] of this.definition.parameters.entries()) {
      const value = values[position];
      if (value === undefined && fallback) continue;
      const { name: parameter, type, size } = binding;
      if (!size || !this.definition.axisSizes?.has(size)) this.look(parameter, type, value, sightings);
      else sightings.push({ parameter, type, value, sort: `${this.axisIn(parameter, value)}`, rank: 0, axis: size });
    }
    return sightings;
  }

  /** An argument that cannot fit still gives some answer, so that the check on entry can say what is wrong with it. */
  solve(sightings: readonly Sighting[]): Substitution {
    const fixed = new Map<string, GenericValue>();
    for (const { axis, sort } of sightings) if (axis) fixed.set(axis, { kind: "dim", dim: constant(Number(sort)) });
    // Tensors go first: a bare number takes their type.
    const tensorsFirst = sightings.toSorted((a, b) => Number(!coerceTensor(a.value)) - Number(!coerceTensor(b.value)));
    for (let before = -1; before !== fixed.size; ) {
      before = fixed.size;
      for (const sighting of tensorsFirst) {
        const type = substituteType(sighting.type, fixed);
        if (type.kind === "variable")
          fixed.set(type.name, { kind: "type", type: this.typeOf(sighting.parameter, sighting.value) });
        if (type.kind === "tensor") this.solveTensor(type, sighting, fixed);
      }
    }
    const hasRuns = this.definition.generics.some(({ kind }) => kind === "axes");
    if (hasRuns || this.definition.axisSizes?.size) {
      this.solveRanksAndAxes(fixed);
      this.refuseBroken(fixed);
    }
    return fixed;
  }

  /** A size that no parameter shows may be a rank or an axis, and must then be known before the result has a type. */
  private solveRanksAndAxes(fixed: Map<string, GenericValue>): void {
    const { name: entry, generics, parameters } = this.definition;
    const shown = new Set(parameters.flatMap(({ binding }) => [binding.size, ...namesIn(binding.type)]));
    for (const { kind, name } of generics) {
      if (kind !== "dim" || shown.has(name)) continue;
      const [stated] = this.claims(fixed).flatMap(({ part }) =>
        part.kind === "compare" && part.relation === "==" && asVariable(part.right) === name
          ? (asConstant(part.left) ?? [])
          : [],
      );
      const value = stated ?? (Object.hasOwn(this.dims, showName(name)) ? this.dims[showName(name)] : undefined);
      if (value === undefined) throw undetermined(entry, [showName(name)]);
      fixed.set(name, { kind: "dim", dim: constant(value) });
    }
  }

  private claims(fixed: Substitution) {
    return this.definition.requirements.flatMap(({ claim, text }) =>
      conjunctsOf(substituteClaim(claim, fixed)).map((part) => ({ part, text })),
    );
  }

  /** With an axis out of range, the result would have no type. */
  private refuseBroken(fixed: Substitution): void {
    const entry = this.definition.name;
    const broken = this.claims(fixed).find(({ part }) => variablesIn(part).size === 0 && !holds(part, () => 0));
    if (broken) throw new ShapeError(`\`${entry}\` requires \`${broken.text}\`, which does not hold`);
  }

  private axisIn(parameter: string, value: unknown): number {
    const found = coerceScalar(value, "i64");
    const axis = found?.shape.length === 0 ? Number(found.storage.read()[0]) : Number.NaN;
    if (!Number.isSafeInteger(axis)) throw this.misfit(parameter, value, "it must be an axis: a whole number");
    return axis;
  }

  private solveTensor({ element, shape }: TensorType, sighting: Sighting, fixed: Map<string, GenericValue>): void {
    const runs = shape.filter(isRun);
    if (runs.length === 1 && runs[0].kind === "run") {
      fixed.set(runs[0].key, axesOfRank(runs[0].key, Math.max(0, sighting.rank - (shape.length - 1))));
    }
    if (element.kind !== "variable") return;
    const { parameter, value, sort } = sighting;
    const usual = element.family === "Int" && sort !== "bigint" ? "i32" : (scalarTypes[sort] ?? "f32");
    const dtype = coerceTensor(value)?.storage.dtype ?? usual;
    if (!families[element.family](dtype)) {
      throw this.misfit(parameter, value, `${showName(element.name)} must be \`${element.family}\``);
    }
    fixed.set(element.name, { kind: "element", element: plain(dtype) });
  }

  private look(parameter: string, type: Type, value: unknown, sightings: Sighting[]): void {
    if (!this.mentionsOpen(type)) return;
    if (type.kind === "tensor") {
      const found = coerceTensor(value);
      const [sort, rank] = found ? [found.storage.dtype, found.shape.length] : [typeof value, nestingOf(value)];
      sightings.push({ parameter, type, value, sort, rank });
    } else if (type.kind === "variable") {
      sightings.push({ parameter, type, value, sort: keyOfType(this.typeOf(parameter, value)), rank: 0 });
    } else if (type.kind === "record") {
      for (const field of fieldsOf(type))
        this.look(parameter, field.type, isObject(value) ? value[field.name] : undefined, sightings);
    } else if (type.kind === "sized") this.look(parameter, type.inner, value, sightings);
    else {
      const items: readonly unknown[] = Array.isArray(value) ? value : [];
      for (const [position, part] of partsOf(type).entries()) this.look(parameter, part, items[position], sightings);
    }
  }

  private mentionsOpen(type: Type): boolean {
    let mentions = this.mentions.get(type);
    if (mentions === undefined) {
      mentions = [...namesIn(type)].some((name) => this.open.has(name));
      this.mentions.set(type, mentions);
    }
    return mentions;
  }

  /** The type of a value that stands for a generic type: an array is a tuple, and every size is static. */
  private typeOf(parameter: string, value: unknown, depth = 0): Type {
    const found = coerceTensor(value);
    const dtype = found?.storage.dtype ?? scalarTypes[typeof value];
    if (dtype) return tensor(plain(dtype), found?.shape.map(constant) ?? []);
    if (typeof value === "string") return text;
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || depth > maxValueDepth) {
      throw this.misfit(parameter, value, "it must be a tensor, a string, or arrays and objects of them");
    }
    const inner = (part: unknown) => this.typeOf(parameter, part, depth + 1);
    if (Array.isArray(value)) return tuple(...value.map(inner));
    const fields = Object.entries(value).map(([name, field]) => ({ name, type: inner(field), buffer: false }));
    const declaration = { name: "Record", span: this.definition.span, generics: [], fields, linear: false };
    return { kind: "record", declaration, arguments: [] };
  }

  private misfit(parameter: string, value: unknown, rule: string): ShapeError {
    return new ShapeError(
      `argument \`${parameter}\` of \`${this.definition.name}\` is ${describe(value)}, but ${rule}`,
    );
  }
}
