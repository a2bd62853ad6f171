// Checks what JavaScript passes against a signature, and flattens it to leaves.
//
// A layout is turned into closures once. A call runs them, and only compares each extent with that of the last call.
// When one differs they are run again, this time noting where every extent came from, and the sizes are inferred afresh.
import { type Layout, leafTypes } from "../../abi/layout.ts";
import type { Parameter, Requirement, Signature } from "../../abi/signature.ts";
import { counted } from "../../base/counted.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { isObject, isSize } from "../../base/untyped.ts";
import { asConstant, constant, type Dim, type DimName, DimOverflow, evaluate, variable } from "../../dims/dim.ts";
import { isNatural } from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { usedAfterDonation } from "../error.ts";
import { nameOfField } from "../files/contents.ts";
import { showLayout } from "../files/load.ts";
import { type Extent, Inference } from "../sizes.ts";
import { fromHost, type StoredLeaf, type StoredTensor } from "../storage.ts";
import { scalar } from "../value.ts";
import { coerceIndices, coerceScalar, coerceTensor, describe, isStoredTensor } from "./coerce.ts";

/** Appends the leaves of a value. */
type Flattener = (value: unknown, leaves: StoredLeaf[]) => void;

/** Names the part of an argument that is being read. It is called only for errors and notes, so it may be slow. */
type Path = () => string;

interface Indices {
  readonly tensor: StoredTensor;
  readonly bound: Dim;
  readonly path: string;
}

const relations: Record<Requirement["relation"], (left: number, right: number) => boolean> = {
  "==": (left, right) => left === right,
  "!=": (left, right) => left !== right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
};

/** The first position that holds something outside `0..bound`. Halves are compared, since bigints are slow. */
function firstOutside({ storage }: StoredTensor, bound: number): number | undefined {
  const { buffer, byteOffset, length } = storage.read();
  const halves = new Uint32Array(buffer, byteOffset, 2 * length);
  for (let position = 0; position < length; position++) {
    if (halves[2 * position] + halves[2 * position + 1] * 2 ** 32 >= bound) return position;
  }
  return undefined;
}

/** What `load` gives has a file's own names, for which fields stand as they do in a program: `type_` for `type`. */
function fieldOf(record: Readonly<Record<string, unknown>>, field: string): unknown {
  const value = record[field];
  return value === undefined ? record[nameOfField(field, Object.keys(record)) ?? field] : value;
}

/** A file has nothing under the number of a `()`, so `load` gives a shorter array, or an object with numbers as names. */
function withGapsFilled(value: unknown, isGap: readonly boolean[]): unknown {
  const isPartial = Array.isArray(value) ? value.length < isGap.length : isObject(value) && !coerceTensor(value);
  return isPartial ? isGap.map((gap, position) => Object(value)[position] ?? (gap ? [] : undefined)) : value;
}

export function undetermined(entry: string, sizes: readonly string[]): ShapeError {
  const how = `give it with \`dims: { ${sizes[0]}: … }\` or \`--param ${sizes[0]}=…\``;
  return new ShapeError(`the arguments of \`${entry}\` do not determine ${sizes.join(", ")}: ${how}`);
}

export class Arguments {
  /** Of the last arguments that were read. It is a new map whenever their extents differ from those before. */
  sizes: ReadonlyMap<DimName, number> = new Map();
  /** Those of the last arguments that came through `donate`, if any did. */
  donated: StoredTensor[] | undefined;
  private readonly flatteners: readonly Flattener[];
  private lastExtents: readonly number[] | undefined;
  private position = 0;
  private hasChanged = false;
  private notes: Extent[] | undefined;
  private indices: Indices[] = [];

  /** `given` holds sizes by the names that users see. They apply to those that the arguments leave open. */
  constructor(
    private readonly signature: Signature,
    private readonly given: Readonly<Record<string, number>> = {},
  ) {
    this.flatteners = signature.parameters.map((parameter) => this.parameter(parameter));
  }

  /** Throws a `ShapeError` that names the parameter. */
  read(values: readonly unknown[]): StoredLeaf[] {
    if (values.length !== this.flatteners.length) throw this.wrongCount(values.length);
    try {
      let leaves = this.flatten(values, undefined);
      if (this.hasChanged || this.position !== this.lastExtents?.length) {
        const extents: Extent[] = [];
        leaves = this.flatten(values, extents);
        this.sizes = this.infer(extents);
        this.lastExtents = extents.map(({ size }) => size);
      }
      for (const indices of this.indices) this.checkRange(indices);
      return leaves;
    } catch (fault) {
      throw fault instanceof DimOverflow ? new ShapeError(`the sizes of \`${this.signature.name}\` pass 2^53`) : fault;
    } finally {
      if (this.indices.length > 0) this.indices = [];
    }
  }

  private flatten(values: readonly unknown[], notes: Extent[] | undefined): StoredLeaf[] {
    const leaves: StoredLeaf[] = [];
    this.position = 0;
    this.hasChanged = false;
    this.notes = notes;
    this.donated = undefined;
    if (notes) this.indices = [];
    for (let position = 0; position < values.length; position++) this.flatteners[position](values[position], leaves);
    return leaves;
  }

  private compare(size: number): void {
    if (this.lastExtents?.[this.position++] !== size) this.hasChanged = true;
  }

  private complaint(path: string, expected: string, value: unknown): string {
    return `argument \`${path}\` of \`${this.signature.name}\` is ${describe(value)}, but it must be ${expected}`;
  }

  private misfit(path: Path, expected: string, value: unknown): ShapeError {
    return new ShapeError(this.complaint(path(), expected, value));
  }

  private wrongCount(count: number): ShapeError {
    const { name, parameters } = this.signature;
    const names = parameters.map((parameter) => `\`${parameter.name}\``).join(", ");
    const takes = parameters.length === 0 ? "no arguments" : `${parameters.length} (${names})`;
    return new ShapeError(`\`${name}\` was given ${counted(count, "argument")}, but it takes ${takes}`);
  }

  private parameter({ name, layout, defines }: Parameter): Flattener {
    const flatten = this.flattener(layout, () => name);
    if (defines === undefined) return flatten;
    return (value, leaves) => {
      flatten(value, leaves);
      const leaf = leaves.at(-1);
      const size = isStoredTensor(leaf) ? Number(leaf.storage.read()[0]) : Number.NaN;
      const least = isNatural(defines) ? "0" : "-2^53";
      if (!isSize(isNatural(defines) ? size : Math.abs(size)))
        throw this.misfit(() => name, `a size: a whole number from ${least} to 2^53`, size);
      this.compare(size);
      const complaint = this.notes ? this.complaint(name, showName(defines), size) : "";
      this.notes?.push({ dim: variable(defines), size, path: name, complaint });
    };
  }

  private flattener(layout: Layout, path: Path): Flattener {
    switch (layout.kind) {
      case "tensor":
        return this.tensor(layout, path);
      case "text":
        return (value, leaves) => {
          if (typeof value !== "string") throw this.misfit(path, "a string", value);
          leaves.push(value);
        };
      case "record": {
        const names = layout.fields.map(({ name }) => name);
        const fields = layout.fields.map((field) => this.flattener(field.layout, () => `${path()}.${field.name}`));
        return (value, leaves) => {
          if (typeof value !== "object" || value === null || Array.isArray(value) || isStoredTensor(value)) {
            throw this.misfit(path, `${layout.name}: an object with ${names.join(", ") || "no fields"}`, value);
          }
          // Any object can be asked for any field.
          const record = value as Readonly<Record<string, unknown>>;
          for (let field = 0; field < names.length; field++) fields[field](fieldOf(record, names[field]), leaves);
        };
      }
      case "tuple": {
        const items = layout.items.map((item, position) => this.flattener(item, () => `${path()}[${position}]`));
        const isGap = layout.items.map((item) => item.kind === "tuple" && item.items.length === 0);
        return (given, leaves) => {
          const value = isGap.includes(true) ? withGapsFilled(given, isGap) : given;
          if (!Array.isArray(value) || value.length !== items.length) {
            throw this.misfit(path, `an array of ${items.length}`, value);
          }
          for (let position = 0; position < items.length; position++) items[position](value[position], leaves);
        };
      }
      case "array":
        return this.array(layout, path);
      case "sized":
        return this.sized(layout, path);
    }
  }

  private tensor(layout: Extract<Layout, { kind: "tensor" }>, path: Path): Flattener {
    const { dtype, shape: dims, bound } = layout;
    const [rank, expected] = [dims.length, showLayout(layout)];
    const coerce = (value: unknown) =>
      bound ? coerceIndices(value, rank) : rank === 0 ? coerceScalar(value, dtype) : coerceTensor(value, dtype);
    return (value, leaves) => {
      const isStored = isStoredTensor(value);
      if (isStored && value.storage.isSpent) usedAfterDonation(`argument \`${path()}\` of \`${this.signature.name}\``);
      if (isStored && value.isDonated) {
        this.donated ??= [];
        this.donated.push(value);
      }
      const tensor = isStored && value.storage.dtype === dtype ? value : coerce(value);
      if (!tensor || tensor.storage.dtype !== dtype || tensor.shape.length !== rank) {
        throw this.misfit(path, expected, value);
      }
      const { storage, shape } = tensor;
      let count = 1;
      for (let axis = 0; axis < rank; axis++) {
        count *= shape[axis];
        this.compare(shape[axis]);
      }
      // An array whose buffer has been transferred is empty, and compiled code must not read where it was.
      const length = storage.elements ? storage.elements.length : storage.length;
      if (length !== count) {
        throw new ShapeError(`argument \`${path()}\` is ${describe(value)}, but its data has ${length} elements`);
      }
      if (this.notes) {
        const seen = { path: path(), complaint: this.complaint(path(), expected, tensor) };
        for (const [axis, dim] of dims.entries()) this.notes.push({ dim, size: shape[axis], ...seen });
      }
      if (bound) this.indices.push({ tensor, bound, path: path() });
      leaves.push(tensor);
    };
  }

  private array({ element, length }: Extract<Layout, { kind: "array" }>, path: Path): Flattener {
    let row = 0;
    const flatten = this.flattener(element, () => `${path()}[${row}]`);
    const columns = leafTypes(element).length;
    const expected = length ? `an array of ${showDim(length)}` : "an array";
    return (value, leaves) => {
      if (!Array.isArray(value)) throw this.misfit(path, expected, value);
      const size = value.length;
      this.compare(size);
      const complaint = this.notes ? this.complaint(path(), expected, value) : "";
      this.notes?.push({ dim: length ?? constant(size), size, path: path(), complaint });
      const cells: StoredLeaf[] = [];
      for (row = 0; row < size; row++) flatten(value[row], cells);
      for (let column = 0; column < columns; column++) {
        leaves.push(Array.from({ length: size }, (_, item) => cells[item * columns + column]));
      }
    };
  }

  /** Its own sizes are inferred for each value, and then stand as numbers in what is noted for the signature. */
  private sized({ sizes, inner }: Extract<Layout, { kind: "sized" }>, path: Path): Flattener {
    const flatten = this.flattener(inner, path);
    return (value, leaves) => {
      const [outerNotes, outerIndices] = [this.notes, this.indices.length];
      const extents: Extent[] = [];
      const boxed: StoredLeaf[] = [];
      this.notes = extents;
      flatten(value, boxed);
      this.notes = outerNotes;
      const own = new Inference(sizes, extents);
      for (const extent of extents) outerNotes?.push({ ...extent, dim: own.reduced(extent.dim) });
      for (const indices of this.indices.splice(outerIndices)) {
        this.indices.push({ ...indices, bound: own.reduced(indices.bound) });
      }
      for (const name of sizes) {
        const size = own.sizes.get(name);
        if (size === undefined) throw new ShapeError(`argument \`${path()}\` does not show its size ${showName(name)}`);
        leaves.push(fromHost(scalar("i64", size)));
      }
      leaves.push(...boxed);
    };
  }

  private infer(extents: readonly Extent[]): ReadonlyMap<DimName, number> {
    const { name: entry, sizes: names, requirements } = this.signature;
    const inference = new Inference(names, extents);
    const isOpen = (name: DimName) => !inference.sizes.has(name);
    for (const name of names) {
      if (!isOpen(name) || !Object.hasOwn(this.given, showName(name))) continue;
      const size = this.given[showName(name)];
      if (!isSize(size)) throw new ShapeError(`${showName(name)} is given as ${size}, which is not a size`);
      inference.give(name, size);
    }
    const open = names.filter(isOpen).map(showName);
    if (open.length > 0) throw undetermined(entry, open);
    for (const { left, relation, right, text } of requirements) {
      const [a, b] = [left, right].map((side) => asConstant(inference.reduced(side)) ?? Number.NaN);
      if (relations[relation](a, b)) continue;
      throw new ShapeError(`\`${entry}\` requires \`${text}\`, which does not hold${inference.context(left, right)}`);
    }
    return inference.sizes;
  }

  private checkRange({ tensor, bound, path }: Indices): void {
    const limit = evaluate(bound, (name) => this.sizes.get(name) ?? 0);
    const { space } = tensor.storage;
    if ((space?.indexLimit ?? Number.POSITIVE_INFINITY) <= limit) return;
    const position = firstOutside(tensor, limit);
    if (position === undefined) {
      if (space?.device) space.indexLimit = limit;
      return;
    }
    const found = `holds ${tensor.storage.read()[position]}${tensor.shape.length > 0 ? ` at position ${position}` : ""}`;
    const rule = `an index<${showDim(bound)}> lies in 0..${limit}`;
    throw new ShapeError(`argument \`${path}\` of \`${this.signature.name}\` ${found}, but ${rule}`);
  }
}
