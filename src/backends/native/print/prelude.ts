// The vector types and small functions that one C file needs, each written when it is first asked for.
import type { Stored } from "../../../codegen/loop/ir.ts";

export type Element = Stored | "u32" | "u64" | "size" | "char";

/** A type as C sees it: by now a mask is a vector of integers. */
export interface Vector {
  readonly element: Element;
  readonly lanes: number;
}

export const elementBytes: Record<Element, number> = {
  char: 1,
  u8: 1,
  i16: 2,
  u16: 2,
  i32: 4,
  u32: 4,
  f32: 4,
  i64: 8,
  u64: 8,
  f64: 8,
  size: 8,
};

export const bytesOf = ({ element, lanes }: Vector): number => elementBytes[element] * lanes;

export const withElement = ({ lanes }: Vector, element: Element): Vector => ({ element, lanes });

/** The integers of the same width, which is what comparing gives. */
export const bitsOf = (vector: Vector): Vector =>
  withElement(vector, elementBytes[vector.element] === 8 ? "i64" : "i32");

/** A body for the compilers and processors that meet a condition of the preprocessor. */
export interface Variant {
  readonly when: string;
  readonly body: string;
}

export interface Helper {
  readonly result: string;
  readonly parameters: string;
  /** The first that applies is used. */
  readonly variants?: readonly Variant[];
  /** Plain C, for every other case. */
  readonly body: string;
}

const indent = (body: string): string => body.replace(/^/gm, "  ");

export class Prelude {
  private readonly types = new Map<string, string>();
  private readonly helpers = new Map<string, string>();

  /** The helpers' names start with `prefix`. */
  constructor(private readonly prefix = "") {}

  type({ element, lanes }: Vector): string {
    if (lanes === 1) return element;
    const name = `${element}x${lanes}`;
    if (!this.types.has(name)) this.types.set(name, `VECTOR(${element}, ${lanes});`);
    return name;
  }

  /** Gives the name to call. Helpers that `write` asks for come before this one. */
  helper(stem: string, write: () => Helper): string {
    const name = this.prefix + stem;
    if (this.helpers.has(name)) return name;
    const { result, parameters, variants = [], body } = write();
    const branches = variants.map(({ when, body }, index) => `#${index ? "elif" : "if"} ${when}\n${indent(body)}\n`);
    const bodies = variants.length ? `${branches.join("")}#else\n${indent(body)}\n#endif` : indent(body);
    this.helpers.set(name, `INLINE ${result} ${name}(${parameters}) {\n${bodies}\n}`);
    return name;
  }

  sections(): string[] {
    return [[...this.types.values()].join("\n"), ...this.helpers.values()];
  }
}
