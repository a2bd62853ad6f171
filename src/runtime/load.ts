// Loads a file as a given type: matches its header against the layout, solves for the sizes that it decides, then reads.
import { type Layout, leafTypes, type TensorType } from "../abi/layout.ts";
import { type DType, type HostTensor, integerRanges, isFloat, isInteger } from "../base/dtype.ts";
import { closestName } from "../base/spelling.ts";
import { convert } from "../data/elements.ts";
import { type FileSystem, openBytes, openData, textOf } from "../data/open.ts";
import { DataError, type Entry, showSizes } from "../data/source.ts";
import {
  asConstant,
  asVariable,
  constant,
  type Dim,
  type DimName,
  linearIn,
  substitute,
  variable,
  variablesOf,
} from "../dims/dim.ts";
import { showDim, showName, showShape } from "../dims/show.ts";
import { type Contents, contentsOf, joinNames } from "./contents.ts";
import { type Leaf, scalar } from "./value.ts";

type TensorLayout = TensorType & { readonly bound?: Dim };

/** What each size of a layout stands for here: a number, or an unknown of one instance of a `sized` layout. */
type Scope = ReadonlyMap<DimName, Dim>;

interface Equation {
  readonly dim: Dim;
  readonly size: number;
  readonly name: string;
  fault(notes: readonly string[]): DataError;
}

const mismatch = (message: string, notes: readonly string[] = []) => new DataError(message, notes, "E1601");

const subject = (name: string): string => (name ? `\`${name}\`` : "the tensor");

const showTensorType = (element: string, shape: string): string => (shape === "[]" ? element : element + shape);

const elementOf = ({ dtype, bound }: TensorLayout): string => (bound ? `index<${showDim(bound)}>` : dtype);

export function showLayout(layout: Layout): string {
  if (layout.kind === "sized") return showLayout(layout.inner);
  if (layout.kind === "tensor") return showTensorType(elementOf(layout), showShape(layout.shape));
  return layout.kind === "record" ? layout.name : { text: "str", tuple: "a tuple", array: "an array" }[layout.kind];
}

const showEntry = ({ stored, shape }: Entry): string => showTensorType(stored, showSizes(shape));

const family = (dtype: DType): string => (isFloat(dtype) ? "float" : isInteger(dtype) ? "integer" : dtype);

/** The first element outside `low..=high`, if there is one. */
function outlier({ data }: HostTensor, low: bigint, high: bigint): number | undefined {
  const [least, most] = data instanceof BigInt64Array ? [low, high] : [Number(low), Number(high)];
  for (let i = 0; i < data.length; i++) if (data[i] < least || data[i] > most) return i;
  return undefined;
}

class Match {
  private readonly solved = new Map<DimName, { readonly size: Dim; readonly from: string }>();
  private readonly asked = new Set<string>();
  private readonly missing: { readonly name: string; readonly layout: Layout }[] = [];
  private readonly bounds: { readonly bound: Dim; readonly entry: Entry }[] = [];
  private readonly emptyArrays: string[] = [];
  private equations: Equation[] = [];
  private unknowns = 0;

  constructor(private readonly root: Contents) {}

  private valueOf(dim: Dim): Dim {
    return substitute(dim, (name) => this.solved.get(name)?.size);
  }

  /** Gives a function that reads the leaves, to be called once the sizes are settled. */
  walk(layout: Layout, contents: Contents, name: string, scope: Scope): () => Leaf[] {
    const walkChild = (inner: Layout, child: string | number) =>
      this.walk(inner, contents.child(`${child}`), joinNames(name, child), scope);
    const absent = () => {
      this.missing.push({ name, layout });
      return () => [];
    };
    this.asked.add(name);
    switch (layout.kind) {
      case "tensor": {
        const entry = contents.tensor(layout.dtype, layout.shape.length);
        return entry ? this.tensor(layout, entry, name, scope) : absent();
      }
      case "text": {
        const text = contents.text();
        return text === undefined ? absent() : () => [text];
      }
      case "record":
      case "tuple": {
        const parts =
          layout.kind === "tuple"
            ? layout.items.map(walkChild)
            : layout.fields.map((field) => walkChild(field.layout, field.name));
        return () => parts.flatMap((read) => read());
      }
      case "array": {
        const size = contents.length();
        if (size === undefined) return absent();
        const dim = layout.length && substitute(layout.length, (other) => scope.get(other));
        const fault = (notes: readonly string[]) =>
          mismatch(
            `${name ? `\`${name}\`` : "it"} has ${size} entries, but ${dim && showDim(dim)} are expected`,
            notes,
          );
        if (dim) this.equations.push({ dim, size, name, fault });
        if (size === 0) this.emptyArrays.push(name);
        const rows = Array.from({ length: size }, (_, row) => walkChild(layout.element, row));
        return () => {
          const read = rows.map((row) => row());
          return leafTypes(layout.element).map((_, column) => read.map((row) => row[column]));
        };
      }
      case "sized": {
        const own = layout.sizes.map((size) => variable(`${size}#${this.unknowns++}`));
        const inner = new Map([...scope, ...layout.sizes.map((size, position) => [size, own[position]] as const)]);
        const read = this.walk(layout.inner, contents, name, inner);
        return () => [...own.map((size) => scalar("i64", asConstant(this.valueOf(size)) ?? 0)), ...read()];
      }
    }
  }

  private tensor(layout: TensorLayout, entry: Entry, name: string, scope: Scope): () => Leaf[] {
    const inScope = (dim: Dim) => substitute(dim, (other) => scope.get(other));
    const expected = { ...layout, shape: layout.shape.map(inScope), bound: layout.bound && inScope(layout.bound) };
    const fault = (notes: readonly string[]) => {
      const reversed = expected.shape.map((dim) => asConstant(this.valueOf(dim))).reverse();
      const fitsReversed =
        reversed.length === 2 &&
        entry.shape.length === 2 &&
        reversed.every((size, axis) => (size ?? entry.shape[axis]) === entry.shape[axis]);
      const isTransposed = fitsReversed && family(layout.dtype) === family(entry.dtype ?? layout.dtype);
      const hint = isTransposed
        ? ["help: it looks transposed: swap the two sizes in the type, and `.transpose()` it"]
        : [];
      return mismatch(`${subject(name)} is ${showEntry(entry)}, but ${showLayout(expected)} is expected`, [
        ...notes,
        ...hint,
      ]);
    };
    if (!entry.dtype)
      throw mismatch(`${subject(name)} has elements of type ${entry.stored}, which Quoin does not have`);
    if (family(entry.dtype) !== family(layout.dtype)) {
      throw fault([`help: load it as ${entry.dtype}, and convert it with \`as ${elementOf(expected)}\``]);
    }
    if (entry.shape.length !== layout.shape.length) throw fault([]);
    for (const [axis, dim] of expected.shape.entries())
      this.equations.push({ dim, size: entry.shape[axis], name, fault });
    const { bound } = expected;
    if (bound) this.bounds.push({ bound, entry });
    return () => {
      const tensor = entry.read();
      const { dtype } = layout;
      if (!isFloat(dtype) && (bound || dtype !== tensor.dtype)) {
        const limit = bound && (asConstant(this.valueOf(bound)) ?? 0);
        const [low, high] = limit === undefined ? integerRanges[dtype] : [0n, BigInt(limit) - 1n];
        const position = outlier(tensor, low, high);
        if (position !== undefined) {
          const type = limit === undefined ? dtype : `index<${limit}>`;
          const found = `${subject(name)} holds ${tensor.data[position]} at position ${position}`;
          throw mismatch(`${found}, but ${type} lies in ${low}..=${high}`);
        }
      }
      return [convert(tensor, dtype)];
    };
  }

  /** A misspelt array would otherwise load as an empty one. */
  private reportMisspeltArrays(): void {
    for (const name of this.emptyArrays) {
      const arrays = this.root.names().flatMap((other) => /^(.*?)\.\d+(\.|$)/.exec(other)?.[1] ?? []);
      const spare = [...new Set(arrays)].filter((other) => !this.asked.has(other));
      const near = closestName(name, spare) ?? spare[0];
      if (near) throw mismatch(`it has no entries under \`${name}\``, [`help: did you mean \`${near}\`?`]);
    }
  }

  private reportMissing(): void {
    const [first, ...others] = this.missing;
    if (!first) return;
    const names = this.root.names();
    const spare = names.filter((name) => !this.asked.has(name));
    const near = closestName(first.name, spare) ?? spare.find((name) => name.endsWith(`.${first.name}`));
    const some = (list: readonly string[]) =>
      list
        .slice(0, 6)
        .map((name) => `\`${name}\``)
        .join(", ") + (list.length > 6 ? ` and ${list.length - 6} more` : "");
    const notes = [
      ...(others.length > 0 ? [`note: also missing: ${some(others.map(({ name }) => name))}`] : []),
      near ? `help: did you mean \`${near}\`?` : `note: it holds ${some(names) || "nothing"}`,
    ];
    const type = showLayout(first.layout);
    throw mismatch(
      first.name ? `it has no \`${first.name}\` of type ${type}` : `it is not one value of type ${type}`,
      notes,
    );
  }

  /** False if the equation has to wait for others. */
  private solve({ dim, size, name, fault }: Equation): boolean {
    const fail = () =>
      fault(
        [...variablesOf(dim)].flatMap((unknown) => {
          const known = this.solved.get(unknown);
          return known ? [`note: ${showName(unknown)} is ${showDim(known.size)}, from ${subject(known.from)}`] : [];
        }),
      );
    const rest = this.valueOf(dim);
    const [unknown] = variablesOf(rest);
    if (unknown === undefined) {
      if (asConstant(rest) !== size) throw fail();
      return true;
    }
    const line = linearIn(rest, unknown);
    const [slope, offset] = line ? [asConstant(line.slope), asConstant(line.offset)] : [];
    if (slope === undefined || offset === undefined) return false;
    const value = (size - offset) / slope;
    if (!Number.isInteger(value) || value < 0) throw fail();
    this.solved.set(unknown, { size: constant(value), from: name });
    return true;
  }

  /** Checks all that the header can show. */
  checkHeader(): void {
    this.reportMissing();
    this.reportMisspeltArrays();
    for (let before = Infinity; this.equations.length < before; ) {
      before = this.equations.length;
      this.equations = this.equations.filter((equation) => !this.solve(equation));
    }
  }

  /** Decides the sizes that the header left open: a bound is one more than the greatest index under it. */
  settle(): void {
    const [open] = this.equations;
    if (open) throw open.fault([`note: ${open.size} does not decide the sizes in ${showDim(this.valueOf(open.dim))}`]);
    const needs = new Map<DimName, number>();
    for (const { bound, entry } of this.bounds) {
      const unknown = asVariable(this.valueOf(bound));
      if (unknown === undefined) continue;
      let need = needs.get(unknown) ?? 0;
      for (const index of entry.read().data) need = Math.max(need, Number(index) + 1);
      needs.set(unknown, Math.min(need, Number.MAX_SAFE_INTEGER));
    }
    for (const [unknown, need] of needs) this.solved.set(unknown, { size: constant(need), from: "" });
  }
}

const bareOf = (layout: Layout): Layout => (layout.kind === "sized" ? bareOf(layout.inner) : layout);

function matchFile(files: FileSystem, path: string, layout: Layout, sizes: ReadonlyMap<DimName, number>): () => Leaf[] {
  const bare = bareOf(layout);
  if (bare.kind === "text") {
    const source = openBytes(files, path);
    return () => [textOf(source)];
  }
  const file = openData(files, path, bare.kind === "tensor" && bare.dtype === "u8" && bare.shape.length === 1);
  if (file.kind === "tensor" && bare.kind !== "tensor") {
    throw mismatch(`it holds one tensor, ${showEntry(file.entry)}, but ${showLayout(bare)} is expected`);
  }
  const contents = contentsOf(file);
  const match = new Match(contents);
  const read = match.walk(layout, contents, "", new Map(Array.from(sizes, ([name, size]) => [name, constant(size)])));
  match.checkHeader();
  return () => {
    match.settle();
    return read();
  };
}

/** Throws a `DataError`. `sizes` gives every size that the layout does not decide itself. */
export const loadLeaves = (
  files: FileSystem,
  path: string,
  layout: Layout,
  sizes: ReadonlyMap<DimName, number>,
): Leaf[] => matchFile(files, path, layout, sizes)();

/** What is wrong with loading the file as this type, as far as its header shows. Any size may be left open. */
export function headerFault(files: FileSystem, path: string, layout: Layout): DataError | undefined {
  try {
    matchFile(files, path, layout, new Map());
    return undefined;
  } catch (error) {
    if (error instanceof DataError) return error;
    throw error;
  }
}
