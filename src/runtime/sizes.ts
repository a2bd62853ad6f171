// Infers sizes from extents: a signature's from its arguments, and a type's from the file that is loaded.
import { ShapeError } from "../base/shape-error.ts";
import {
  asConstant,
  asVariable,
  constant,
  type Dim,
  type DimName,
  linearIn,
  substitute,
  variablesOf,
} from "../dims/dim.ts";
import { showName } from "../dims/show.ts";

/** One axis of a tensor, the length of an array, or the value of a parameter that gives a size. */
export interface Extent {
  readonly dim: Dim;
  readonly size: number;
  /** Which part of which argument it was seen in, such as `p.blocks[2].weight`. */
  readonly path: string;
  /** What to say if it does not fit. */
  readonly complaint: string;
  /** Makes the error, where that is not a `ShapeError`. */
  refusal?(message: string, inference: Inference): Error;
}

export class Inference {
  readonly sizes = new Map<DimName, number>();
  private readonly origins = new Map<DimName, string>();
  /** The extents that do not yet decide anything. */
  waiting: readonly Extent[];

  /** Solves for `names` alone. Extents that mention other unknowns are left unchecked. */
  constructor(
    private readonly names: readonly DimName[],
    extents: readonly Extent[],
  ) {
    // Plain names go first, so that the blame for a misfit falls on the arithmetic that uses them.
    const isPlain = ({ dim }: Extent) => asVariable(dim) !== undefined;
    this.waiting = [...extents.filter(isPlain), ...extents.filter((extent) => !isPlain(extent))];
    this.settle();
  }

  give(name: DimName, size: number): void {
    this.sizes.set(name, size);
    this.origins.set(name, "as given");
    this.settle();
  }

  /** With the sizes that are known so far in their places. */
  reduced(dim: Dim): Dim {
    return substitute(dim, (name) => {
      const size = this.sizes.get(name);
      return size === undefined ? undefined : constant(size);
    });
  }

  /** A clause to end a message with, such as ", where K = 3 (from `a`)". */
  context(...dims: readonly Dim[]): string {
    const names = new Set(dims.flatMap((dim) => [...variablesOf(dim)]));
    const known = [...names].filter((name) => this.sizes.has(name));
    const facts = known.map((name) => `${showName(name)} = ${this.sizes.get(name)} (${this.origins.get(name)})`);
    return facts.length > 0 ? `, where ${facts.join(" and ")}` : "";
  }

  private settle(): void {
    for (let before = -1; before !== this.sizes.size; ) {
      before = this.sizes.size;
      this.waiting = this.waiting.filter((extent) => !this.solve(extent));
    }
  }

  /** False if the extent has to wait for others. */
  private solve({ dim, size, path, complaint, refusal }: Extent): boolean {
    const refused = (message: string) => refusal?.(message, this) ?? new ShapeError(message);
    const plain = asVariable(dim);
    if (plain !== undefined && this.names.includes(plain) && !this.sizes.has(plain))
      return this.learn(plain, size, path);
    const rest = this.reduced(dim);
    const [name, ...others] = variablesOf(rest);
    if (name === undefined) {
      if (asConstant(rest) === size) return true;
      throw refused(complaint + this.context(dim));
    }
    const line = others.length === 0 && this.names.includes(name) && linearIn(rest, name);
    if (!line) return false;
    const value = (size - (asConstant(line.offset) ?? 0)) / (asConstant(line.slope) ?? 1);
    if (!Number.isSafeInteger(value) || value < 0) {
      throw refused(`${complaint}${this.context(dim)}: no size ${showName(name)} gives ${size}`);
    }
    return this.learn(name, value + 0, path);
  }

  private learn(name: DimName, size: number, path: string): true {
    this.sizes.set(name, size);
    this.origins.set(name, `from \`${path}\``);
    return true;
  }
}
