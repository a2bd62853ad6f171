// Loads a file as a given type: matches its header against the layout, solves for the sizes that it decides, then reads.
import { type Layout, leafTypes, type TensorType, unsized } from "../../abi/layout.ts";
import { type DType, type Elements, integerRanges, isFloat, isInteger, showSizes } from "../../base/dtype.ts";
import { converting } from "../../data/elements.ts";
import { type FileSystem, openBytes, openData, plainBytes, textOf } from "../../data/open.ts";
import { DataError, type Entry, type Pour, showNames } from "../../data/source.ts";
import type { LoadSettings } from "../../data/table/settings.ts";
import {
  asConstant,
  asVariable,
  constant,
  type Dim,
  type DimName,
  substitute,
  variable,
  variablesOf,
} from "../../dims/dim.ts";
import { showDim, showShape } from "../../dims/show.ts";
import { type Extent, Inference } from "../sizes.ts";
import { type Leaf, pouredTensor, scalar } from "../value.ts";
import { nameAdvice, shapeAdvice } from "./advice.ts";
import { type Contents, contentsOf, joinNames } from "./contents.ts";
import { tableContents } from "./tables.ts";

type TensorLayout = TensorType & { readonly bound?: Dim };

/** What each size of a layout stands for here: a number, or an unknown of one instance of a `sized` layout. */
type Scope = ReadonlyMap<DimName, Dim>;

export interface LoadOptions {
  /** With any, the file is a table, whatever its name. */
  readonly table?: LoadSettings;
  /** Is told what was left out of a file. */
  remark?(sentence: string): void;
  /** Runs around each later reading of elements, to put the file's name into what that throws. */
  guard?(read: () => void): void;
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

const showEntry = ({ stored, shape }: Entry): string => showTensorType(stored, showSizes(shape).replace("NaN", "?"));

export const family = (dtype: DType): string => (isFloat(dtype) ? "float" : isInteger(dtype) ? "integer" : dtype);

/** The first element outside `low..=high`, or -1. */
function outlier(data: Elements, low: bigint, high: bigint): number {
  const [least, most] = data instanceof BigInt64Array ? [low, high] : [Number(low), Number(high)];
  for (let i = 0; i < data.length; i++) if (data[i] < least || data[i] > most) return i;
  return -1;
}

/** An entry's elements as a type of the same family. With a `limit`, they are indices below it. */
export function pourAs(entry: Entry, name: string, dtype: DType, limit?: number): Pour {
  const from = entry.dtype ?? dtype;
  if (isFloat(dtype) || (limit === undefined && dtype === from)) return converting(entry.pour, from, dtype);
  const [low, high] = limit === undefined ? integerRanges[dtype] : [0n, BigInt(limit) - 1n];
  const checked: Pour = (take) => {
    let done = 0;
    entry.pour((piece) => {
      const at = outlier(piece, low, high);
      if (at >= 0) {
        const found = entry.placeOf
          ? `${entry.placeOf(done + at)} holds ${piece[at]}`
          : `${subject(name)} holds ${piece[at]} at position ${done + at}`;
        throw mismatch(`${found}, but ${limit === undefined ? dtype : `index<${limit}>`} lies in ${low}..=${high}`);
      }
      take(piece);
      done += piece.length;
    });
  };
  return converting(checked, from, dtype);
}

class Match {
  private readonly asked = new Set<string>();
  private readonly missing: { readonly name: string; readonly layout: Layout }[] = [];
  private readonly bounds: { readonly bound: Dim; readonly entry: Entry }[] = [];
  private readonly emptyArrays: string[] = [];
  private readonly extents: Extent[] = [];
  private inference = new Inference([], []);
  private unknowns = 0;

  constructor(
    private readonly root: Contents,
    private readonly guard: (read: () => void) => void = (read) => read(),
  ) {}

  private sizeOf(dim: Dim): number {
    return asConstant(this.inference.reduced(dim)) ?? 0;
  }

  /** A size of NaN is the number of rows of a table that has not been read to its end. */
  private expect(extent: Extent): void {
    if (!Number.isNaN(extent.size)) this.extents.push(extent);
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
        const entry = contents.tensor({ dtype: layout.dtype, rank: layout.shape.length, isIndex: !!layout.bound });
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
        const complaint = `${name ? `\`${name}\`` : "it"} has ${size} entries, but ${dim && showDim(dim)} are expected`;
        if (dim)
          this.expect({ dim, size, path: name || "the array", complaint, refusal: (message) => mismatch(message) });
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
        return () => [...own.map((size) => scalar("i64", this.sizeOf(size))), ...read()];
      }
    }
  }

  private tensor(layout: TensorLayout, entry: Entry, name: string, scope: Scope): () => Leaf[] {
    const inScope = (dim: Dim) => substitute(dim, (other) => scope.get(other));
    const expected = { ...layout, shape: layout.shape.map(inScope), bound: layout.bound && inScope(layout.bound) };
    const shard = entry.shard === undefined ? [] : [`note: it lies in the shard "${entry.shard}"`];
    if (!entry.dtype) {
      throw mismatch(`${subject(name)} has elements of type ${entry.stored}, which Quoin does not have`, shard);
    }
    const complaint = `${subject(name)} is ${showEntry(entry)}, but ${showLayout(expected)} is expected`;
    if (family(entry.dtype) !== family(layout.dtype)) {
      throw mismatch(complaint, [
        ...shard,
        `help: load it as ${entry.dtype}, and convert it with \`as ${elementOf(expected)}\``,
      ]);
    }
    const refusal = (message: string, inference: Inference) => {
      const sizes = expected.shape.map((dim) => asConstant(inference.reduced(dim)));
      return mismatch(message, [...shard, ...shapeAdvice(entry.shape, sizes)]);
    };
    if (entry.shape.length !== layout.shape.length) throw refusal(complaint, this.inference);
    const path = name || showEntry(entry);
    for (const [axis, dim] of expected.shape.entries())
      this.expect({ dim, size: entry.shape[axis], path, complaint, refusal });
    const { bound } = expected;
    if (bound) this.bounds.push({ bound, entry });
    return () => {
      const pour = pourAs(entry, name, layout.dtype, bound && this.sizeOf(bound));
      return [pouredTensor(layout.dtype, entry.shape, (take) => this.guard(() => pour(take)))];
    };
  }

  /** A misspelt array would otherwise load as an empty one. */
  private reportMisspeltArrays(): void {
    if (this.emptyArrays.length === 0) return;
    const names = this.root.names();
    const arrays = names.flatMap((other) => /^(.*?)\.\d+(\.|$)/.exec(other)?.[1] ?? []);
    const spare = [...new Set(arrays)].filter((other) => !this.asked.has(other));
    if (spare.length === 0) return;
    const advice = nameAdvice(this.emptyArrays, spare, names) ?? `help: did you mean \`${spare[0]}\`?`;
    throw mismatch(
      `it has no entries ${this.emptyArrays[0] ? `under \`${this.emptyArrays[0]}\`` : "that are numbered"}`,
      [advice],
    );
  }

  private reportMissing(): void {
    const [first] = this.missing;
    if (!first) return;
    const [names, missing] = [this.root.names(), this.missing.map(({ name }) => name)];
    const advice = nameAdvice(
      missing,
      names.filter((name) => !this.asked.has(name)),
      names,
    );
    const notes = [
      ...(missing.length > 1 ? [`note: also missing: ${showNames(missing.slice(1))}`] : []),
      ...(advice
        ? [advice]
        : [`note: it holds ${showNames(names) || "nothing"}`, "help: `quoin inspect` prints the type of a file"]),
    ];
    const type = showLayout(first.layout);
    throw mismatch(
      first.name ? `it has no \`${first.name}\` of type ${type}` : `it is not one value of type ${type}`,
      notes,
    );
  }

  /** Checks all that the header can show. */
  checkHeader(): void {
    this.reportMissing();
    this.reportMisspeltArrays();
    const unknowns = new Set<DimName>();
    for (const { dim } of this.extents) variablesOf(dim, unknowns);
    this.inference = new Inference([...unknowns], this.extents);
  }

  /** Decides the sizes that the header left open: a bound is one more than the greatest index under it. */
  settle(): void {
    const { inference } = this;
    const needs = new Map<DimName, number>();
    for (const { bound, entry } of this.bounds) {
      const unknown = asVariable(inference.reduced(bound));
      if (unknown === undefined) continue;
      let need = needs.get(unknown) ?? 0;
      entry.pour((piece) => {
        for (let i = 0; i < piece.length; i++) need = Math.max(need, Number(piece[i]) + 1);
      });
      needs.set(unknown, Math.min(need, Number.MAX_SAFE_INTEGER));
    }
    for (const [unknown, need] of needs) inference.give(unknown, need);
    const [open] = inference.waiting;
    if (!open) return;
    throw mismatch(open.complaint, [
      `note: ${open.size} does not decide the sizes in ${showDim(inference.reduced(open.dim))}`,
    ]);
  }
}

/** With no `sizes`, only the header is wanted, and any size may be left open. */
function matchFile(
  files: FileSystem,
  path: string,
  layout: Layout,
  sizes: ReadonlyMap<DimName, number> | undefined,
  { table, remark, guard }: LoadOptions,
): () => Leaf[] {
  const bare = unsized(layout);
  if (bare.kind === "text") {
    const source = plainBytes(openBytes(files, path));
    return () => [textOf(source)];
  }
  const isBytes = bare.kind === "tensor" && bare.dtype === "u8" && bare.shape.length === 1;
  const file = table ? ({ kind: "table", source: openBytes(files, path) } as const) : openData(files, path, isBytes);
  if (file.kind === "tensor" && bare.kind !== "tensor") {
    throw mismatch(`it holds one tensor, ${showEntry(file.entry)}, but ${showLayout(bare)} is expected`);
  }
  const contents =
    file.kind === "table"
      ? tableContents(file.source, { settings: table, remark, isGlance: !sizes })
      : contentsOf(file);
  if (!contents) return () => [];
  const match = new Match(contents, guard);
  const read = match.walk(
    layout,
    contents,
    "",
    new Map(Array.from(sizes ?? [], ([name, size]) => [name, constant(size)])),
  );
  match.checkHeader();
  return () => {
    match.settle();
    return read();
  };
}

/**
 * Throws a `DataError`. `sizes` gives every size that the layout does not decide itself. The elements stay in the file
 * until they are poured or asked for.
 */
export const loadLeaves = (
  files: FileSystem,
  path: string,
  layout: Layout,
  sizes: ReadonlyMap<DimName, number>,
  options: LoadOptions = {},
): Leaf[] => matchFile(files, path, layout, sizes, options)();

/** What is wrong with loading the file as this type, as far as its header shows. Any size may be left open. */
export function headerFault(
  files: FileSystem,
  path: string,
  layout: Layout,
  table?: LoadSettings,
): DataError | undefined {
  try {
    matchFile(files, path, layout, undefined, { table });
    return undefined;
  } catch (error) {
    if (error instanceof DataError) return error;
    throw error;
  }
}
