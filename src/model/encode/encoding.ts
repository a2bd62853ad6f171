// How cells become a network's inputs, and its outputs become answers. An encoding is plain data: it travels with a model.
import { invariant } from "../../base/invariant.ts";
import { type ClearColumn, missingCode, plainSpelling } from "../../data/table/table.ts";

/** The network sees `(value - shift) / scale`. */
export interface Scaled {
  readonly name: string;
  readonly shift: number;
  readonly scale: number;
}

export type Feature =
  /** `mean` stands in for a missing cell. */
  | ({ readonly kind: "number"; readonly mean: number } & Scaled)
  /** One input for each category. A missing cell, or another word, sets none of them. */
  | { readonly kind: "category"; readonly name: string; readonly categories: readonly string[] };

export type Target =
  /** Output `i` scores class `i`. A lone output is the probability of the second class. */
  | { readonly kind: "classes"; readonly name: string; readonly classes: readonly string[] | readonly number[] }
  | { readonly kind: "numbers"; readonly columns: readonly Scaled[] };

export interface Encoding {
  readonly features: readonly Feature[];
  readonly target: Target;
}

const widthOf = (feature: Feature): number => (feature.kind === "number" ? 1 : feature.categories.length);

export const totalWidth = (features: readonly Feature[]): number =>
  features.reduce((total, feature) => total + widthOf(feature), 0);

export const targetNames = (target: Target): string[] =>
  target.kind === "classes" ? [target.name] : target.columns.map(({ name }) => name);

export const isMissing = (column: ClearColumn, row: number): boolean =>
  column.kind === "number" ? Number.isNaN(column.values[row]) : column.codes[row] === missingCode;

export const noCategory = -1;

/** The place of each label among the categories, or `noCategory`. Spelling counts only where it tells two apart. */
export function placesAmong(categories: readonly string[], labels: readonly string[]): Int32Array {
  const exact = new Map(categories.map((category, place) => [category, place]));
  const folded = new Map<string, number>();
  for (const [category, place] of exact) {
    const key = plainSpelling(category);
    folded.set(key, folded.has(key) ? noCategory : place);
  }
  return Int32Array.from(labels, (label) => exact.get(label) ?? folded.get(plainSpelling(label)) ?? noCategory);
}

/** The inputs for these rows, one after another. `columns` are those of the features, in order and of their kinds. */
export function encodeFeatures(
  features: readonly Feature[],
  columns: readonly ClearColumn[],
  rows: Uint32Array,
): Float32Array {
  const width = totalWidth(features);
  const inputs = new Float32Array(rows.length * width);
  let offset = 0;
  for (const [position, feature] of features.entries()) {
    const column = columns[position];
    if (feature.kind === "number") {
      invariant(column.kind === "number", "a number feature needs a number column");
      writeScaled(inputs.subarray(offset), width, feature, column.values, rows, feature.mean);
    } else {
      invariant(column.kind === "text", "a category feature needs a text column");
      const { codes } = column;
      const places = placesAmong(feature.categories, column.labels);
      for (let row = 0; row < rows.length; row++) {
        const code = codes[rows[row]];
        if (code !== missingCode && places[code] !== noCategory) inputs[row * width + offset + places[code]] = 1;
      }
    }
    offset += widthOf(feature);
  }
  return inputs;
}

export function writeScaled(
  into: Float32Array,
  stride: number,
  { shift, scale }: Scaled,
  values: Float64Array,
  rows: Uint32Array,
  ifMissing: number,
): void {
  for (let row = 0; row < rows.length; row++) {
    const value = values[rows[row]];
    into[row * stride] = ((Number.isNaN(value) ? ifMissing : value) - shift) / scale;
  }
}

/** One column of outputs, in its target's own units. */
export const unscaled = (outputs: Float32Array, columns: readonly Scaled[], position: number): Float64Array =>
  Float64Array.from(
    { length: outputs.length / columns.length },
    (_, row) => outputs[row * columns.length + position] * columns[position].scale + columns[position].shift,
  );

/** The class that each row of `width` outputs chooses. Outputs beyond the classes have no meaning. */
export function chosenClasses(outputs: Float32Array, width: number, classCount: number): Int32Array {
  return Int32Array.from({ length: outputs.length / width }, (_, row) => {
    if (width === 1) return outputs[row] > 0.5 ? 1 : 0;
    let best = 0;
    for (let other = 1; other < classCount; other++) {
      if (outputs[row * width + other] > outputs[row * width + best]) best = other;
    }
    return best;
  });
}
